//! The messages of the batches stream that an owner has been given, and that no step has taken yet.

use std::collections::VecDeque;

use bytes::Bytes;
use matchspool_aggregator::replica::{BatchTraits, Cursor, Input};

use crate::{feed::Delivered, uplink::unbundle};

/// What one step aims at, once decompressed.
pub(crate) const STEP_BYTES: usize = 8 << 20;

/// What a message weighs besides its batches, so that empty ones are bounded too.
const MESSAGE_WEIGHT: usize = 256;

/// Each partition's messages are in the order of the stream.
#[derive(Default)]
pub(crate) struct Inbox {
    bundles: VecDeque<Bundle>,
    bytes: usize,
}

/// One message.
pub(crate) struct Bundle {
    partition: u32,
    sequence: u64,
    batches: Vec<(Bytes, BatchTraits)>,
}

impl Bundle {
    /// There is none for a subject that names no partition.
    pub(crate) fn of(Delivered { sequence, subject, payload }: Delivered) -> Option<Self> {
        let batches = unbundle(payload).into_iter().map(|batch| (batch.clone(), BatchTraits::of(&batch))).collect();
        Some(Self { partition: subject.rsplit('.').next()?.parse().ok()?, sequence, batches })
    }

    fn bytes(&self) -> usize {
        MESSAGE_WEIGHT + self.batches.iter().map(|(_, traits)| traits.plain_bytes).sum::<usize>()
    }
}

impl Inbox {
    pub(crate) fn is_empty(&self) -> bool {
        self.bundles.is_empty()
    }

    /// Whether it has enough for so many `steps`.
    pub(crate) fn has_enough_for(&self, steps: usize) -> bool {
        self.bytes >= steps * STEP_BYTES
    }

    pub(crate) fn push(&mut self, bundle: Bundle) {
        self.bytes += bundle.bytes();
        self.bundles.push_back(bundle);
    }

    /// Forgets the messages that the log has taken, whoever wrote the entries. Each of `cursors` has its partition.
    pub(crate) fn forget_taken(&mut self, cursors: &[(u32, Cursor)]) {
        let has_passed = |it: &Bundle, (partition, cursor): &(u32, Cursor)| {
            it.partition == *partition && it.sequence <= cursor.sequence
        };
        self.bundles.retain(|bundle| !cursors.iter().any(|cursor| has_passed(bundle, cursor)));
        self.bytes = self.bundles.iter().map(Bundle::bytes).sum();
    }

    /// The first step's worth, for the partitions that have these `cursors`.
    pub(crate) fn inputs(&self, cursors: &[(u32, Cursor)]) -> Vec<Input> {
        let mut inputs =
            Vec::from_iter(cursors.iter().map(|&(partition, cursor)| Input { partition, cursor, batches: Vec::new() }));
        for bundle in self.first_step() {
            if let Some(input) = inputs.iter_mut().find(|input| input.partition == bundle.partition) {
                input.cursor.sequence = bundle.sequence;
                input.batches.extend(bundle.batches.iter().map(|(batch, _)| batch.clone()));
            }
        }
        inputs
    }

    /// The prompt batches in the first step's worth.
    pub(crate) fn prompt_batches(&self) -> Vec<Bytes> {
        let batches = self.first_step().flat_map(|bundle| &bundle.batches);
        batches.filter(|(_, traits)| traits.is_prompt).map(|(batch, _)| batch.clone()).collect()
    }

    /// Moves the first step's worth to `bulk`, less its prompt batches.
    pub(crate) fn pass_on(&mut self, bulk: &mut Self) {
        for mut bundle in self.bundles.drain(..self.first_step().count()) {
            self.bytes -= bundle.bytes();
            bundle.batches.retain(|(_, traits)| !traits.is_prompt);
            bulk.push(bundle);
        }
    }

    fn first_step(&self) -> impl Iterator<Item = &Bundle> {
        let mut bytes = 0;
        self.bundles.iter().take_while(move |bundle| {
            let has_room = bytes < STEP_BYTES;
            bytes += bundle.bytes();
            has_room
        })
    }
}
