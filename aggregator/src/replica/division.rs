//! The steps of a replica whose cluster has an object store.
//!
//! An owner then takes its partitions' batches in two lanes. A *prompt* step applies those without bulk records at once, and moves no
//! cursor. A *bulk* step seals the others into shared segments, and only its entry moves the cursors. So NATS keeps a batch until its
//! records are in the object store. After a takeover the last prompt batches are read again, and intake knows them.

use std::{collections::BTreeSet, time::Duration};

use bytes::Bytes;
use matchspool_model::{ItemKind, Partitions};
use matchspool_prepare::Arrival;
use matchspool_queue::Result;
use matchspool_sealing::cluster::{Duty, Snapshots};
use serde::{Deserialize, Serialize};

use super::{Input, Replica};

/// Heartbeats wait for a bulk step too, and a server that sends none for long looks silent.
const MAX_BULK_INTERVAL: Duration = Duration::from_secs(5);

/// What an owner must know of a batch before it is prepared.
#[derive(Debug, Clone, Copy)]
pub struct BatchTraits {
    /// See [`plain_bytes`](super::plain_bytes).
    pub plain_bytes: usize,
    /// Whether it belongs in a prompt step.
    pub is_prompt: bool,
}

/// The projects whose events must go through the log although they are sealed, since a sink or a tail takes them from there.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct WantedEvents {
    all: bool,
    projects: BTreeSet<String>,
}

impl BatchTraits {
    /// Those of an encoded `AdmittedBatch`.
    pub fn of(batch: &Bytes) -> Self {
        let arrival = Arrival::new(batch.clone());
        Self { plain_bytes: arrival.plain_bytes(), is_prompt: arrival.is_prompt() }
    }
}

impl WantedEvents {
    /// Adds what another aggregator wants.
    pub fn add(&mut self, other: &Self) {
        self.all |= other.all;
        self.projects.extend(other.projects.iter().cloned());
    }
}

#[doc(hidden)]
impl Replica {
    /// How far apart its bulk steps are, unless they are full. Without an object store it has none, and takes whole
    /// [steps](Self::step).
    pub fn bulk_interval(&self) -> Option<Duration> {
        self.shared.can_share().then(|| self.sealer.interval().min(MAX_BULK_INTERVAL))
    }

    /// Like [`step`](Self::step), for prompt `batches` of these `partitions`. It also says whether it has taken them.
    pub fn prompt_step(
        &self,
        partitions: &[u32],
        batches: &[Bytes],
        listening_since_ms: i64,
        now_ms: i64,
    ) -> Result<(Option<Bytes>, bool)> {
        let partitions = Partitions::of(partitions.iter().copied());
        let (commands, has_taken) = self.close_and_ingest(partitions, batches.iter(), listening_since_ms, now_ms)?;
        Ok(((!commands.is_empty()).then(|| self.encode(commands, now_ms)), has_taken))
    }

    /// Seals `inputs`, which lack the batches that prompt steps have applied, and returns the step to append. There is none while
    /// the store has no room. `others` is what the other aggregators want.
    pub fn bulk_step(&self, inputs: &[Input], others: &WantedEvents, now_ms: i64) -> Result<Option<Bytes>> {
        if self.state.trouble().is_some() {
            return Ok(None);
        }
        let mut wanted = self.wanted_events();
        wanted.add(others);
        let commands = self.ingest(inputs.iter().flat_map(|input| &input.batches), now_ms)?;
        let partitions = Partitions::of(inputs.iter().map(|input| input.partition));
        let wants = |project: &str| wanted.all || wanted.projects.contains(project);
        Ok(Some(self.encode_step(self.shared.seal(commands, partitions, wants, now_ms)?, inputs, now_ms)))
    }

    /// The next step in looking after the shared segments, for the owner of `partitions`. `all_read_from` is the lowest
    /// [`reads_from`](Self::reads_from) of the aggregators that are in step.
    pub fn segment_step(&self, partitions: &[u32], all_read_from: u64, now_ms: i64) -> Result<Option<Bytes>> {
        let duty = Duty { partitions: Partitions::of(partitions.iter().copied()), all_read_from };
        let commands = self.shared.due_step(duty, now_ms)?;
        Ok((!commands.is_empty()).then(|| self.encode(commands, now_ms)))
    }

    /// The entry of the log before which no read of this aggregator's looks. The files that were retired by then can go.
    pub fn reads_from(&self) -> Result<u64> {
        self.shared.reads_from()
    }

    /// What its sinks and its tails want.
    pub fn wanted_events(&self) -> WantedEvents {
        let mut wanted = WantedEvents { all: self.committer.has_subscribers(), ..WantedEvents::default() };
        for sink in self.state.settings().sinks.iter().filter(|sink| sink.kinds.contains(&ItemKind::Event)) {
            wanted.all |= sink.projects.is_empty();
            wanted.projects.extend(sink.projects.iter().cloned());
        }
        wanted
    }

    /// Why it cannot reach the shared segments, if its settings are the reason.
    pub fn object_store_mismatch(&self) -> Result<Option<String>> {
        self.shared.mismatch()
    }

    /// The snapshots of `log` in the object store, if it has one.
    pub fn snapshots(&self, log: u64) -> Option<Snapshots> {
        self.shared.snapshots(log)
    }
}
