//! What NATS is to a cluster, and what each replica does with it: the partitions, the log, and the leases.

use bytes::Bytes;
use matchspool_aggregator::{
    replica::{Admission, BatchTraits, FollowError, Input, PARTITIONS, Replica, WantedEvents, partition_of},
    simulation,
};
use matchspool_queue::Error;

use crate::{
    node::{Node, SINKS},
    world::{Scene, Spell},
};

pub(crate) const REPLICAS: usize = 3;

/// What the log and the stream of batches are called.
const LOG_ID: u64 = 7;
const INPUT_ID: u64 = 8;

#[derive(Default)]
pub(crate) struct Broker {
    partitions: [Vec<Bytes>; PARTITIONS as usize],
    /// The entry with sequence number 1 comes first.
    log: Vec<Bytes>,
    /// The entries that are on their way to the log, each with its author.
    delayed: Vec<(usize, Bytes)>,
    /// By replica: the entry of its own that it must have applied before it makes another step.
    awaited: [u64; REPLICAS],
    /// Moves all leases on to the next replica.
    shift: usize,
    /// While it lasts, the shared object store fails.
    outage: Spell,
    /// By replica: its last turn found nothing to do about shared segments.
    have_tidy_segments: [bool; REPLICAS],
}

impl Broker {
    pub(crate) fn publish(&mut self, batches: &[Bytes]) {
        batches.iter().for_each(|batch| self.partitions[partition_of(batch) as usize].push(batch.clone()));
    }

    pub(crate) fn append(&mut self, entry: Bytes) -> u64 {
        self.log.push(entry);
        self.log.len() as u64
    }

    /// The replica that delivers the sink with this index.
    pub(crate) fn holder_of(&self, sink: usize) -> usize {
        (sink + self.shift) % REPLICAS
    }

    /// Whether every replica has applied all of the log, and the log has all of the batches.
    pub(crate) fn is_drained(&self, nodes: &[Node]) -> bool {
        let is_at_end = |replica: Replica| {
            replica.position().is_ok_and(|position| {
                let has_taken = |(partition, batches): (u32, &Vec<Bytes>)| {
                    position.cursor(partition).sequence == batches.len() as u64
                };
                position.sequence == self.log.len() as u64 && (0..).zip(&self.partitions).all(has_taken)
            })
        };
        let is_tidy = |(node, is_tidy): (&Node, bool)| {
            let has_retired = node.engine().is_some_and(|it| it.store().table_bytes("retired_shared_segments") > 0);
            node.shared.is_none() || (is_tidy && !has_retired)
        };
        self.delayed.is_empty()
            && nodes.iter().zip(self.have_tidy_segments).all(is_tidy)
            && nodes.iter().all(|node| node.replica().is_some_and(is_at_end))
    }

    pub(crate) fn step(&mut self, scene: &mut Scene<'_>, nodes: &mut [Node]) -> Result<(), String> {
        if scene.strikes("leases move", 12) {
            self.shift += 1;
        }
        if let Some(shared) = nodes[0].shared.as_ref().filter(|_| !self.outage.lasts(scene)) {
            shared.heal();
            if scene.strikes("the shared object store is down", 40) {
                shared.fail_after(scene.random.u32(..6), scene.random.bool());
                self.outage = scene.spell(3_000);
            }
        }
        for (author, entry) in std::mem::take(&mut self.delayed) {
            self.send(scene, author, entry);
        }
        for index in 0..nodes.len() {
            if scene.strikes("a replica loses its disk", 300) {
                nodes[index].machine.replace_disk(scene);
            }
            let Some(replica) = nodes[index].replica().filter(|replica| replica.trouble().is_none()) else { continue };
            let outcome = self.take_turn(scene, &replica, index, nodes);
            nodes[index].machine.survive(scene, outcome)?;
            nodes[index].check_ledger(scene)?;
        }
        Ok(())
    }

    fn take_turn(
        &mut self,
        scene: &mut Scene<'_>,
        replica: &Replica,
        index: usize,
        nodes: &[Node],
    ) -> Result<(), Error> {
        let now_ms = nodes[index].machine.clock_ms(scene);
        self.have_tidy_segments[index] = false;
        if replica.position()?.log != LOG_ID {
            return self.enter(scene, replica, &nodes[(index + 1) % REPLICAS], now_ms);
        }
        if !scene.strikes("a replica lags", 5) {
            self.follow(replica, now_ms)?;
        }

        let position = replica.position()?;
        if position.sequence < self.awaited[index] || self.delayed.iter().any(|(author, _)| *author == index) {
            return Ok(());
        }
        let claims_all = scene.strikes("two replicas own a partition", 10);
        let owned = (0..PARTITIONS).filter(|partition| claims_all || self.holder_of(*partition as usize) == index);
        let inputs = Vec::from_iter(owned.map(|partition| {
            let mut cursor = position.cursor(partition);
            let batches = self.partitions[partition as usize][cursor.sequence as usize..].to_vec();
            (cursor.input, cursor.sequence) = (INPUT_ID, cursor.sequence + batches.len() as u64);
            Input { partition, cursor, batches }
        }));

        let started_ms = nodes[index].machine.service.as_ref().unwrap().started_ms;
        let mut entries = match replica.bulk_interval() {
            None => vec![replica.step(&inputs, started_ms, now_ms)?],
            Some(_) => {
                // A damaged replica leaves the shared segments alone, until it has a copy or an operator has spoken.
                if replica.needs_copy()? && scene.random.u32(..20) == 0 {
                    nodes[index].engine().unwrap().store().acknowledge_loss()?;
                }
                let partitions = Vec::from_iter(inputs.iter().map(|input| input.partition));
                let all_read_from =
                    nodes.iter().filter_map(|node| node.replica()?.reads_from().ok()).min().unwrap_or(0);
                let segment_step = replica.segment_step(&partitions, all_read_from, now_ms)?;
                self.have_tidy_segments[index] = segment_step.is_none();
                vec![self.take_in_two_lanes(scene, replica, index, inputs, started_ms, now_ms)?, segment_step]
            }
        };
        if self.holder_of(0) == index {
            entries.push(replica.due_ageing(now_ms)?);
        }
        for (sink, name) in SINKS.iter().enumerate().filter(|_| scene.now_ms % 1000 == 0) {
            entries.push(replica.delivery(name, self.holder_of(sink) == index, now_ms)?);
        }
        entries.into_iter().flatten().for_each(|entry| _ = self.send(scene, index, entry));
        Ok(())
    }

    /// Sends the prompt step, and returns the bulk step. There is none unless the prompt batches are in the log.
    fn take_in_two_lanes(
        &mut self,
        scene: &mut Scene<'_>,
        replica: &Replica,
        index: usize,
        mut inputs: Vec<Input>,
        started_ms: i64,
        now_ms: i64,
    ) -> Result<Option<Bytes>, Error> {
        let partitions = Vec::from_iter(inputs.iter().map(|input| input.partition));
        let has_any = inputs.iter().any(|input| !input.batches.is_empty());
        let prompt =
            inputs.iter_mut().flat_map(|input| input.batches.extract_if(.., |it| BatchTraits::of(it).is_prompt));
        let (step, has_taken) = replica.prompt_step(&partitions, &Vec::from_iter(prompt), started_ms, now_ms)?;
        let is_in_log = step.is_none_or(|entry| self.send(scene, index, entry));
        if !(has_any && has_taken && is_in_log) || scene.strikes("bulk records wait", 2) {
            return Ok(None);
        }
        let step = replica.bulk_step(&inputs, &WantedEvents::default(), now_ms)?;
        if step.as_ref().is_some_and(|entry| entry.windows(8).any(|bytes| bytes == b".parquet")) {
            scene.note("a shared segment is written");
        }
        Ok(step)
    }

    /// Says whether the entry is in the log by now.
    fn send(&mut self, scene: &mut Scene<'_>, author: usize, entry: Bytes) -> bool {
        if scene.strikes("an entry is delayed", 6) {
            self.delayed.push((author, entry));
            return false;
        }
        let is_lost = scene.strikes("an entry is lost", 15);
        if !is_lost {
            self.awaited[author] = self.append(entry);
        }
        !is_lost
    }

    fn follow(&self, replica: &Replica, now_ms: i64) -> Result<(), Error> {
        let applied = replica.position()?.sequence;
        let entries = Vec::from_iter((1..).zip(self.log.iter().cloned()).skip(applied as usize));
        match simulation::follow(replica, entries, now_ms) {
            Ok(()) => Ok(()),
            Err(FollowError::Store(error)) => Err(error),
            Err(other) => panic!("{other}"),
        }
    }

    /// Gives a replica its place in the log, by replaying all of it or by copying `peer`.
    fn enter(&mut self, scene: &mut Scene<'_>, replica: &Replica, peer: &Node, now_ms: i64) -> Result<(), Error> {
        if self.log.is_empty() {
            self.append(replica.founding(now_ms)?);
        }
        let admission = replica.admission(self.log.first().cloned())?;
        assert!(matches!(admission, Admission::Adopt | Admission::Replay), "{admission:?}");

        // A fault of the peer's disk is none of this replica's, and only leaves it without a copy.
        let mut pieces = Vec::new();
        let may_break_off = peer.outage.lasts(scene);
        let peer = peer
            .replica()
            .filter(|peer| peer.position().is_ok_and(|position| position.log == LOG_ID && position.sequence > 1));
        let keep = |piece| {
            pieces.push(piece);
            true
        };
        if !peer.is_some_and(|peer| scene.random.bool() && peer.export(10_000, keep).is_ok()) {
            return replica.adopt(LOG_ID);
        }
        scene.note("a replica copies another");
        let mut import = replica.import()?;
        pieces.iter().try_for_each(|piece| import.take(piece))?;
        assert!(import.finish()? || may_break_off, "a whole copy was taken for a part");
        Ok(())
    }
}
