//! Sealing the bulk records of some batches before they are applied.

use std::collections::{BTreeMap, btree_map::Entry};

use matchspool_model::{
    Origin, Partitions,
    command::{Command, Sealed},
    documents::Document,
    heartbeats::Point,
    prepared::{PreparedBatch, PreparedRecords},
    segments::{Arrival, Segment, SegmentChange, SegmentKind, SegmentStep, Share},
};
use matchspool_proto::v1::RecordKind;
use matchspool_queue::{Read, Result};
use matchspool_state::forecast::Forecast;
use matchspool_tables::records::Record;
use prost::Message;

use super::{Footing, SharedSealer, folding};
use crate::{gathering::Gathering, unsealed::Stretch, workshop::put};

/// The bulk records of the batches so far.
struct Gathered<'a, R> {
    txn: &'a R,
    /// All of the step's, whether or not they have been added.
    batches: Vec<&'a PreparedBatch>,
    now_ms: i64,
    /// By project.
    events: BTreeMap<String, Gathering<'a, R>>,
    records: BTreeMap<(String, SegmentKind), Vec<Record>>,
    full: Vec<Stretch>,
}

impl SharedSealer {
    /// Seals the bulk records of the new batches among `commands`, which are from these `partitions`, and returns the commands for
    /// the log. Events stay in those only for the projects whose events some sink or tail `wants`.
    ///
    /// While the object store fails, `commands` come back as they are. Every aggregator then stores those records for itself, so that
    /// the fleet's health and alerts do not wait for it.
    pub fn seal(
        &self,
        mut commands: Vec<Command>,
        partitions: Partitions,
        wants: impl Fn(&str) -> bool,
        now_ms: i64,
    ) -> Result<Vec<Command>> {
        let footing = self.footing()?.filter(|_| self.sealer.trouble().is_none());
        // The segments are spread over the partitions, so that their upkeep stays divided when those change hands.
        let partition = fastrand::Rng::with_seed(now_ms.cast_unsigned()).choice(Vec::from_iter(partitions.iter()));
        let (Some(Footing { url, folder, sharing, .. }), Some(partition)) = (footing, partition) else {
            return Ok(commands);
        };

        let (stretches, are_sealed) =
            self.sealer.state.store().read(|txn| gather(txn, &commands, partition, now_ms))?;
        let files = self.sealer.files();
        let stored = files.for_each(stretches.into_iter().flat_map(Stretch::encode), |encoded| {
            Ok(Segment { partition: Some(partition), ..put(files, encoded?, Some(&folder))? })
        });
        let Some(segments) = self.unless_files_fail(stored, now_ms)?.filter(|segments| !segments.is_empty()) else {
            return Ok(commands);
        };

        let mut are_sealed = are_sealed.into_iter();
        let sealed = commands.extract_if(.., |_| are_sealed.next() == Some(true)).filter_map(|command| {
            let Command::Ingest(mut ingest) = command else { return None };
            ingest.sealed = Some(Sealed::default());
            Some(ingest)
        });
        let sealed = folding::fold(sealed.collect(), wants).into_iter().map(Command::Ingest);
        let step = Some(SegmentStep::Share(Share { url, segments }));
        let share = Command::SharedSegments(Box::new(SegmentChange { generation: sharing.generation, step }));
        // The others come last, since they may be second copies of the sealed ones.
        Ok([share].into_iter().chain(sealed).chain(commands).collect())
    }
}

/// Returns what there is to seal, and for each command whether its records are in that.
fn gather(txn: &impl Read, commands: &[Command], partition: u32, now_ms: i64) -> Result<(Vec<Stretch>, Vec<bool>)> {
    let (mut forecast, mut are_sealed) = (Forecast::new(txn, now_ms)?, vec![false; commands.len()]);
    let batches = commands
        .iter()
        .filter_map(|it| if let Command::Ingest(ingest) = it { Some(&ingest.batch) } else { None })
        .collect();
    let mut gathered =
        Gathered { txn, batches, now_ms, events: BTreeMap::new(), records: BTreeMap::new(), full: Vec::new() };
    for (index, command) in commands.iter().enumerate() {
        if let Command::Ingest(ingest) = command
            && let Some(records) = &ingest.batch.records
            && forecast.is_new(ingest)?
        {
            gathered.add(&ingest.batch.origin, Arrival::in_cluster(now_ms, partition, index), records)?;
            are_sealed[index] = true;
        }
    }
    Ok((gathered.finish(), are_sealed))
}

impl<R: Read> Gathered<'_, R> {
    fn add(&mut self, origin: &Origin, arrival: Arrival, records: &PreparedRecords) -> Result<()> {
        if let Some(events) = &records.events {
            let mut gathering = match self.events.entry(origin.project.clone()) {
                Entry::Occupied(open) => open,
                Entry::Vacant(none) => {
                    let mut gathering = Gathering::new(self.txn, &origin.project)?;
                    let of_project = self.batches.iter().filter(|batch| batch.origin.project == origin.project);
                    of_project.for_each(|batch| gathering.circumstances.learn_places(batch));
                    none.insert_entry(gathering)
                }
            };
            gathering.get_mut().add(origin, arrival, &events.batch.open())?;
            if gathering.get().is_full() {
                self.full.push(Stretch::of_events(&origin.project, gathering.remove(), self.now_ms));
            }
        }
        for (index, heartbeat) in records.heartbeats.iter().enumerate() {
            let point = Point::of(origin, heartbeat);
            let (server_id, id, encoded) =
                (origin.server.id.clone(), origin.record_id(index), point.encode_to_vec().into());
            let record = Record { server_id, time_unix_us: point.heartbeat.time_us, id, encoded, number: 0 };
            self.records.entry((origin.project.clone(), SegmentKind::Heartbeats)).or_default().push(record);
        }
        for document in records.documents.iter().filter(|document| document.record() == RecordKind::FrameDetail) {
            let Some(Document::FrameDetail(detail)) = document.packed.open(&document.key, 1) else { continue };
            let frames = self.records.entry((origin.project.clone(), SegmentKind::Frames)).or_default();
            // The number only orders the details of one microsecond.
            let number = arrival.number().cast_unsigned() + frames.len() as u64;
            let (time_unix_us, encoded) = (document.time_unix_us, detail.encode_to_vec().into());
            frames.push(Record { time_unix_us, number, encoded, ..Record::default() });
        }
        Ok(())
    }

    fn finish(self) -> Vec<Stretch> {
        let Self { now_ms, events, records, mut full, .. } = self;
        full.extend(events.into_iter().map(|(project, gathering)| Stretch::of_events(&project, gathering, now_ms)));
        full.extend(records.into_iter().map(|((project, kind), it)| Stretch::of_records(&project, kind, it, now_ms)));
        full
    }
}
