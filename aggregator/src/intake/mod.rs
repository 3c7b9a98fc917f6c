//! The first stage: everything that depends only on one source's batches.

mod assembly;
mod open_matches;
mod partitions;
mod rows;
mod sources;
mod tombstones;
mod vetting;

use std::sync::Arc;

use bytes::Bytes;
use matchspool_proto::{
    BatchError, kind_name,
    limits::MAX_BATCH_AGE_MS,
    reason_name,
    v1::{AdmittedBatch, Batch, BatchHeader, DropReason, KindCount, RecordKind, Records},
};
use matchspool_queue::Result;
use matchspool_scoring::Report;
pub(crate) use open_matches::erase_player;
pub(crate) use partitions::Scope;
pub use partitions::{PARTITIONS, partition_of};
use prost::Message;
pub(crate) use rows::{adopt_rows, has_chores};
pub(crate) use sources::forget_idle_sources;

use crate::{
    Origin,
    cached::Cached,
    engine::Context,
    intake::sources::{SOURCES, Source},
    ledger::Entry,
};

/// What intake hands to the results stage.
pub(crate) enum Finding {
    /// A new batch's records, vetted, less its match logs.
    Records(Box<Accepted>),
    /// A match that was put together from this many records.
    Match(Arc<Origin>, Box<Report>, u64),
    /// Input that is set aside whole.
    DeadLetter(DeadLetter),
}

pub(crate) struct Accepted {
    pub(crate) origin: Arc<Origin>,
    /// See `BatchHeader.item_key`.
    pub(crate) item_key: String,
    pub(crate) records: Records,
    /// The batch as it came, if `records` is still all that it holds.
    pub(crate) untouched: Option<Batch>,
}

pub(crate) struct DeadLetter {
    pub(crate) origin: Arc<Origin>,
    pub(crate) reason: String,
    pub(crate) detail: String,
    pub(crate) input: Bytes,
}

pub(crate) struct Intake<'a> {
    context: Context<'a>,
    scope: Scope,
    sources: Cached<Source>,
}

impl<'a> Intake<'a> {
    pub(crate) fn new(context: Context<'a>, scope: Scope) -> Self {
        Self { context, scope, sources: Cached::new(SOURCES) }
    }

    /// Takes one encoded [`AdmittedBatch`]. Whatever is wrong with it, only a storage failure is an error.
    pub(crate) fn take(&mut self, entry: &Bytes) -> Result<Vec<Finding>> {
        let Context { txn, tally, now_ms, .. } = self.context;
        let (origin, batch, header) = match unwrap(entry) {
            Ok(parts) => parts,
            Err((project, error)) => {
                let origin = Origin { project, received_unix_ms: now_ms, ..Origin::default() };
                return Ok(vec![dead_letter(&Arc::new(origin), error.reason(), error.to_string(), entry)]);
            }
        };
        let count_all =
            |entry| header.counts.iter().for_each(|it| tally.add(&origin.project, it.kind, entry, it.count));

        let too_old = origin.created_unix_us / 1000 < now_ms.saturating_sub(MAX_BATCH_AGE_MS);
        let source = self.sources.change(txn, sources::key(&origin.project, &origin.session_id))?;
        if !source.note_batch(&origin, &header, too_old, self.context) {
            count_all(Entry::RepeatedBatch);
            let Some(reason) = tombstones::take_back(txn, &origin, &header)? else { return Ok(Vec::new()) };
            count_all(Entry::Revived(reason));
        }
        if header.is_tombstone() {
            tombstones::keep(txn, &origin, &header)?;
            count_all(Entry::Dropped(header.tombstone));
            return Ok(Vec::new());
        }

        let opened = match too_old {
            true => Err((DropReason::TooOld, "the batch was made over 30 days ago".into())),
            false => open(&batch, &header).map_err(|error| (error.reason(), error.to_string())),
        };
        match opened {
            Ok(records) => self.accept(origin, batch, &header, records, entry),
            Err((reason, detail)) => {
                count_all(Entry::Dropped(reason.into()));
                Ok(vec![dead_letter(&origin, reason, detail, entry)])
            }
        }
    }

    pub(crate) fn finish(self) -> Result<()> {
        self.sources.save(self.context.txn)
    }

    fn accept(
        &mut self,
        origin: Arc<Origin>,
        batch: Batch,
        header: &BatchHeader,
        mut records: Records,
        entry: &Bytes,
    ) -> Result<Vec<Finding>> {
        let Context { config, tally, .. } = self.context;
        let mut findings = Vec::new();

        let unknown: Vec<&KindCount> = header.counts.iter().filter(|count| !is_known(count.kind)).collect();
        if let Some(first) = unknown.first() {
            unknown.iter().for_each(|count| tally.add(&origin.project, count.kind, Entry::Applied, count.count));
            findings.push(Finding::DeadLetter(DeadLetter {
                origin: origin.clone(),
                reason: "unknown_kind".into(),
                detail: format!(
                    "kept for a release that knows {}; the batch's other records were applied",
                    kind_name(first.kind)
                ),
                input: entry.clone(),
            }));
        }

        let vetted = vetting::vet(&mut records, &config.project(&origin.project).namespace);
        for (kind, count, cause) in &vetted.invalid {
            tally.add(&origin.project, *kind, Entry::Dropped(DropReason::Invalid.into()), *count);
            tracing::debug!(origin.project, server = origin.server.id, count, cause, "dropped invalid records");
        }
        if let Some((kind, _, cause)) = vetted.invalid.first() {
            let detail = format!("{}: {cause}; the batch's valid records were applied", kind_name((*kind).into()));
            // The input may hold ids that were never hashed, so only the cause is kept.
            findings.push(dead_letter(&origin, DropReason::Invalid, detail, &Bytes::new()));
        }
        let untouched = vetted.untouched() && unknown.is_empty() && records.match_logs.is_empty();

        for log in std::mem::take(&mut records.match_logs) {
            findings.extend(self.add_to_match(&origin, log)?);
        }
        let ended = records.sessions.iter().filter(|session| session.ended).map(|_| "");
        let died = records.crashes.iter().filter(|crash| crash.fatal).map(|crash| crash.session_id.as_str());
        for session_id in ended.chain(died) {
            self.report_session_gone(
                &origin.project,
                if session_id.is_empty() { &origin.session_id } else { session_id },
            )?;
        }

        let accepted =
            Accepted { origin, item_key: header.item_key.clone(), records, untouched: untouched.then_some(batch) };
        findings.push(Finding::Records(Box::new(accepted)));
        Ok(findings)
    }
}

/// The error comes with the project, where that much could be read.
fn unwrap(entry: &Bytes) -> std::result::Result<(Arc<Origin>, Batch, BatchHeader), (String, BatchError)> {
    let mut admitted = AdmittedBatch::decode(entry.clone())
        .map_err(|error| ("default".to_owned(), BatchError::Undecodable(error.to_string())))?;
    let batch = admitted.batch.take().unwrap_or_default();
    match batch.read_header() {
        Ok(header) => Ok((Arc::new(Origin::new(&admitted, &batch, &header)), batch, header)),
        Err(error) => Err((admitted.project, error)),
    }
}

fn open(batch: &Batch, header: &BatchHeader) -> std::result::Result<Records, BatchError> {
    let records = batch.open(header)?;
    let mut stated: Vec<KindCount> =
        header.counts.iter().filter(|it| is_known(it.kind) && it.count > 0).copied().collect();
    stated.sort_by_key(|count| count.kind);
    if stated != records.counts() {
        return Err(BatchError::Undecodable("the payload does not hold the records that the header counts".into()));
    }
    Ok(records)
}

fn is_known(kind: i32) -> bool {
    RecordKind::try_from(kind).is_ok_and(|kind| kind != RecordKind::Unspecified)
}

fn dead_letter(origin: &Arc<Origin>, reason: DropReason, detail: String, input: &Bytes) -> Finding {
    Finding::DeadLetter(DeadLetter {
        origin: origin.clone(),
        reason: reason_name(reason.into()),
        detail,
        input: input.clone(),
    })
}
