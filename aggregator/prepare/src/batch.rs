//! Preparing one batch.

use bytes::Bytes;
use matchspool_model::{
    Origin,
    command::{Command, Ingest},
    documents::{DeadBatch, DeadReason},
    events::EventBatch,
    prepared::{HeldBatch, PreparedBatch, PreparedEvents, PreparedLog, PreparedRecord, PreparedRecords},
};
use matchspool_proto::{
    BatchError, kind_name,
    v1::{Batch, BatchHeader, DropCount, DropReason, KindCount, MatchLog, RecordKind, Records, match_record::Change},
};
use prost::Message;

use crate::{
    arrival::{Arrival, Envelope},
    documents::{self, dead_batch},
    holding,
    present::Present,
    settings::Preparer,
    vetting,
};

impl Preparer {
    /// The command that applies a batch. Whatever is wrong with the batch, the command accounts for it.
    pub fn ingest(&self, arrival: Arrival, present: Present) -> Command {
        self.command(self.batch(arrival, None, present), None)
    }

    /// The command that applies what can now be read of the batch that is `held` under `key`.
    pub fn release(&self, key: Vec<u8>, held: &HeldBatch) -> Command {
        let only_kinds = held.newer_format.is_none().then_some(&held.unknown_kinds[..]);
        let mut batch = self.batch(Arrival::new(held.entry.clone()), only_kinds, Present::by_clock(held.held_ms));
        if only_kinds.is_some() {
            (batch.header, batch.is_counted) = (None, true);
            // The batch's item key was claimed when its other records were applied.
            batch.records.iter_mut().for_each(|records| records.item_key.clear());
        }
        self.command(batch, Some(key))
    }

    /// The command that applies a `batch` that was prepared by other means.
    pub fn command(&self, batch: PreparedBatch, releases: Option<Vec<u8>>) -> Command {
        let Self { match_grace_ms, max_open_matches, max_held_bytes, .. } = *self;
        Command::Ingest(Box::new(Ingest {
            batch,
            match_grace_ms,
            max_open_matches,
            max_held_bytes,
            releases,
            sealed: None,
        }))
    }

    /// Prepares vetted `records`, less their match logs. `as_it_came` is their batch, if it holds just these.
    pub fn records(
        &self,
        origin: &Origin,
        mut records: Records,
        as_it_came: Option<(&BatchHeader, Bytes)>,
        now_ms: i64,
    ) -> PreparedRecords {
        let mut prepared = PreparedRecords { counts: records.counts(), ..PreparedRecords::default() };
        for sent in std::mem::take(&mut records.match_reports) {
            match self.report(origin, &sent) {
                Ok(scored) => prepared.matches.push(scored),
                Err(error) => {
                    let (reason, detail) = (DeadReason::Dropped(DropReason::Invalid), format!("match_report: {error}"));
                    prepared.invalid_reports.push(dead_batch(origin, reason, detail, now_ms));
                }
            }
        }
        let stops = records.sessions.extract_if(.., |session| !session.stopped_session_id.is_empty());
        prepared.stopped_session_ids = stops.map(|session| session.stopped_session_id).collect();
        prepared.documents = documents::take_from(origin, &mut records);
        prepared.heartbeats = std::mem::take(&mut records.heartbeats);

        let is_event = |count: &KindCount| count.kind() == RecordKind::Event;
        if prepared.counts.iter().any(is_event) {
            let batch = match as_it_came.filter(|_| prepared.counts.iter().all(is_event)) {
                Some((header, payload)) => EventBatch::as_it_came(header, payload, &records),
                None => EventBatch::pack(&records),
            };
            prepared.events = Some(PreparedEvents::new(origin, &records, batch));
        }
        prepared
    }

    /// With `only_kinds`, records of other kinds are left out.
    fn batch(&self, arrival: Arrival, only_kinds: Option<&[i32]>, present: Present) -> PreparedBatch {
        let (Arrival { entry, project, opened }, now_ms) = (arrival, present.now_ms);
        let readable = opened.and_then(|envelope| match envelope.header.format_version {
            format if format > self.abilities.format => Err(BatchError::NewerFormat(format)),
            _ => Ok(envelope),
        });
        let Envelope { mut origin, mut header, batch } = match readable {
            Ok(envelope) => envelope,
            Err(error) => return unreadable(entry, project, &error, now_ms),
        };

        self.privacy(&origin.project).scrub_labels(&mut origin.server);
        present.undo_absurd_correction(&mut origin);
        let is_too_old = present.is_too_late_for(&origin);
        let mut prepared = PreparedBatch { origin, is_too_old, ..PreparedBatch::default() };
        if !header.is_tombstone() {
            let opened = match is_too_old {
                true => Err((DropReason::TooOld, "the batch was made over 30 days ago".into())),
                false => open(&batch, &header).map_err(|error| (error.reason(), error.to_string())),
            };
            match opened {
                Ok(records) => {
                    let is_wanted = |kind: i32| only_kinds.is_none_or(|kinds| kinds.contains(&kind));
                    self.hold_unknown_kinds(&mut prepared, &header, is_wanted, &entry, &records, now_ms);
                    let is_kept = |kind: i32| is_wanted(kind) && self.abilities.knows(kind);
                    self.accept(&mut prepared, &header, batch.payload, records, is_kept, now_ms);
                }
                Err((reason, detail)) => {
                    header.counts = counts_of_dropped(&batch, &header);
                    let dropped =
                        |all: &KindCount| DropCount { kind: all.kind, reason: reason.into(), count: all.count };
                    prepared.dropped = header.counts.iter().map(dropped).collect();
                    prepared.dead.push(dead_batch(&prepared.origin, DeadReason::Dropped(reason), detail, now_ms));
                }
            }
        }

        let BatchHeader { counts, totals, drops, tombstone, .. } = header;
        prepared.header = Some(BatchHeader { counts, totals, drops, tombstone, ..BatchHeader::default() });
        prepared
    }

    fn hold_unknown_kinds(
        &self,
        prepared: &mut PreparedBatch,
        header: &BatchHeader,
        is_wanted: impl Fn(i32) -> bool,
        entry: &Bytes,
        records: &Records,
        now_ms: i64,
    ) {
        let is_unknown = |count: &&KindCount| is_wanted(count.kind) && !self.abilities.knows(count.kind);
        prepared.unknown = header.counts.iter().filter(is_unknown).copied().collect();
        let Some(first) = prepared.unknown.first() else { return };

        let kind = kind_name(first.kind);
        let detail = format!("kept for a release that knows {kind}; the batch's other records were applied");
        let origin = &prepared.origin;
        let entry = holding::without_raw_ids(entry, records.clone(), &self.privacy(&origin.project));
        let dead = DeadBatch::new(origin, DeadReason::UnknownKind, detail, entry.clone(), now_ms);
        prepared.dead.push(documents::pack_dead_batch(origin, dead));
        let unknown_kinds = prepared.unknown.iter().map(|count| count.kind).collect();
        prepared.held = Some(HeldBatch { entry, held_ms: now_ms, newer_format: None, unknown_kinds });
    }

    fn accept(
        &self,
        prepared: &mut PreparedBatch,
        header: &BatchHeader,
        payload: Bytes,
        mut records: Records,
        is_kept: impl Fn(i32) -> bool,
        now_ms: i64,
    ) {
        let origin = &prepared.origin;
        let is_all_kept = header.counts.iter().all(|count| is_kept(count.kind));
        if !is_all_kept {
            keep_only(&mut records, is_kept);
        }

        let vetted = vetting::vet(&mut records, &self.privacy(&origin.project));
        let reason = DropReason::Invalid;
        for invalid in &vetted.invalid {
            let (count, cause) = (invalid.count, invalid.cause);
            tracing::debug!(origin.project, server = origin.server.id, count, cause, "dropped invalid records");
            match prepared.dropped.iter_mut().find(|dropped| dropped.kind() == invalid.kind) {
                Some(dropped) => dropped.count += count,
                None => prepared.dropped.push(DropCount { kind: invalid.kind.into(), reason: reason.into(), count }),
            }
        }
        if let Some(first) = vetted.invalid.first() {
            let kind = kind_name(first.kind.into());
            let detail = format!("{kind}: {}; the batch's valid records were applied", first.cause);
            prepared.dead.push(dead_batch(origin, DeadReason::Dropped(reason), detail, now_ms));
        }
        let is_as_it_came = is_all_kept && vetted.is_untouched() && records.match_logs.is_empty();

        prepared.match_logs = records.match_logs.drain(..).map(|log| match_log(origin, log)).collect();
        prepared.ended_sessions = ended_sessions(origin, &records);
        let records = self.records(origin, records, is_as_it_came.then_some((header, payload)), now_ms);
        prepared.records = Some(PreparedRecords { item_key: header.item_key.clone(), ..records });
    }
}

/// A batch of which not even the header makes sense to this release.
fn unreadable(entry: Bytes, project: String, error: &BatchError, now_ms: i64) -> PreparedBatch {
    let origin = Origin { project, received_unix_ms: now_ms, ..Origin::default() };
    let (dead, held) = match *error {
        BatchError::NewerFormat(format) => {
            let detail = format!("{error}; it is kept, and applied after an upgrade");
            let held = HeldBatch { entry, held_ms: now_ms, newer_format: Some(format), unknown_kinds: Vec::new() };
            (dead_batch(&origin, DeadReason::NewerFormat, detail, now_ms), Some(held))
        }
        _ => (dead_batch(&origin, DeadReason::Dropped(error.reason()), error.to_string(), now_ms), None),
    };
    PreparedBatch { origin, dead: vec![dead], held, ..PreparedBatch::default() }
}

fn open(batch: &Batch, header: &BatchHeader) -> Result<Records, BatchError> {
    let records = batch.open(header)?;
    let is_in_payload = |count: &&KindCount| count.count > 0 && count.kind() != RecordKind::Unspecified;
    let mut stated: Vec<KindCount> = header.counts.iter().filter(is_in_payload).copied().collect();
    stated.sort_by_key(|count| count.kind);
    if stated != records.counts() {
        return Err(BatchError::Undecodable("the payload does not hold the records that the header counts".into()));
    }
    Ok(records)
}

/// What the ledger counts for a batch that is dropped whole: of each kind, what its header says or what it holds,
/// whichever is more. If neither tells of anything, a payload counts as one record, so that it shows all the same.
fn counts_of_dropped(batch: &Batch, header: &BatchHeader) -> Vec<KindCount> {
    let mut counts = header.counts.clone();
    for held in batch.open(header).unwrap_or_default().counts() {
        let stated = counts.iter().filter(|it| it.kind == held.kind).fold(0, |sum, it| it.count.saturating_add(sum));
        counts.extend((held.count > stated).then(|| KindCount { count: held.count - stated, ..held }));
    }
    if counts.iter().all(|stated| stated.count == 0) && !batch.payload.is_empty() {
        counts.push(KindCount { kind: RecordKind::Unspecified.into(), count: 1 });
    }
    counts
}

fn keep_only(records: &mut Records, is_kept: impl Fn(i32) -> bool) {
    for count in records.counts().into_iter().filter(|count| !is_kept(count.kind)) {
        match count.kind() {
            RecordKind::Event => (records.event_blocks, records.events) = Default::default(),
            RecordKind::Heartbeat => records.heartbeats.clear(),
            RecordKind::Session => records.sessions.clear(),
            RecordKind::MatchRecord => records.match_logs.clear(),
            RecordKind::MatchReport => records.match_reports.clear(),
            RecordKind::Run => records.runs.clear(),
            RecordKind::FrameDetail => records.frame_details.clear(),
            RecordKind::Crash => records.crashes.clear(),
            RecordKind::Diagnostic => records.diagnostics.clear(),
            RecordKind::Encounter => records.encounters.clear(),
            RecordKind::Unspecified => {}
        }
    }
}

fn match_log(origin: &Origin, log: MatchLog) -> PreparedLog {
    let records = log.records.into_iter().map(|mut record| {
        record.time_us = origin.by_senders_clock(record.time_us);
        let is_end = matches!(record.change, Some(Change::End(_)));
        PreparedRecord { index: record.index, is_end, encoded: record.encode_to_vec().into() }
    });
    PreparedLog { match_id: log.match_id, records: records.collect() }
}

fn ended_sessions(origin: &Origin, records: &Records) -> Vec<String> {
    let or_own = |id: &String| if id.is_empty() { origin.session_id.clone() } else { id.clone() };
    let ended =
        records.sessions.iter().filter(|session| session.ended).map(|session| or_own(&session.stopped_session_id));
    let fatal = records.crashes.iter().filter(|crash| crash.fatal);
    let mut ids: Vec<String> = ended.chain(fatal.map(|crash| or_own(&crash.session_id))).collect();
    ids.sort_unstable();
    ids.dedup();
    ids
}
