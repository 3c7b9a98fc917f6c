//! Taking one batch through intake.

use matchspool_model::{
    Origin,
    command::{Ingest, Sealed},
    prepared::PreparedBatch,
};
use matchspool_proto::v1::KindCount;
use matchspool_queue::{Key, Result, WriteTxn};

use super::{
    held::{self, UNKNOWN_KINDS},
    open_matches,
    sources::{self, SOURCES, Source},
    tombstones,
    write_offs::WriteOffs,
};
use crate::{cached::Cached, context::Context, ledger::Fate};

/// A dead server's spool is delivered along with its crash, so its last records are at most moments behind.
const SETTLE_MS: i64 = 3_000;

/// The sources that a transaction is changing.
pub(crate) struct Intake {
    sources: Cached<Source>,
    /// They are read for the first batch. A write-off comes before any batch of its transaction.
    write_offs: Option<WriteOffs>,
}

/// A batch that is new, less its match logs.
pub(crate) struct Accepted {
    pub(crate) batch: PreparedBatch,
    /// How many erasures there had been when it came, which for a held batch is long ago.
    pub(crate) erasures_before: u64,
    pub(crate) bulk: Bulk,
}

/// Where a batch's events, heartbeats and frame details are.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Bulk {
    /// Only in the batch, so they are to be stored.
    Unsealed,
    /// In a shared segment, so they are only counted and passed on.
    Sealed,
}

impl Intake {
    pub(crate) fn new() -> Self {
        Self { sources: Cached::new(SOURCES), write_offs: None }
    }

    /// Accounts for a batch, and stores its match logs. Returns the rest of it, unless it has come before.
    pub(crate) fn take(&mut self, mut context: Context<'_>, mut ingest: Ingest) -> Result<Option<Accepted>> {
        let Some(key) = ingest.releases.take() else { return self.take_new(context, ingest) };

        match held::release(context.txn, &ingest.batch.origin.project, &key[..].into())? {
            Some(erasures_before) => context.erasures_before = erasures_before,
            // Without a header, nothing else would tell that these records have been applied.
            None if ingest.batch.header.is_none() => return Ok(None),
            None => {}
        }
        let accepted = self.take_new(context, ingest)?;
        held::forget_erasures_if_none_is_held(context.txn)?;
        Ok(accepted)
    }

    /// The ledger has forgotten what this source sent before, so its totals tell nothing of what is on its way.
    pub(crate) fn note_return(&mut self, txn: &WriteTxn<'_>, origin: &Origin) -> Result<()> {
        let source = self.sources.change(txn, sources::key(&origin.project, &origin.session_id))?;
        source.has_returned |= source.seen_ms == 0;
        Ok(())
    }

    pub(crate) fn save(&mut self, txn: &WriteTxn<'_>) -> Result<()> {
        self.sources.save(txn)
    }

    fn take_new(&mut self, context: Context<'_>, ingest: Ingest) -> Result<Option<Accepted>> {
        let Ingest { mut batch, match_grace_ms, max_open_matches, max_held_bytes, sealed, .. } = ingest;
        let Context { txn, tally, now_ms, erasures_before, .. } = context;
        let is_new = self.note_header(context, &batch)?;
        if let Some(Sealed { folded }) = &sealed {
            let Origin { project, session_id, .. } = &batch.origin;
            self.sources.change(txn, sources::key(project, session_id))?.note_folded(tally, project, folded);
            // Its sender has given its number to a batch of another kind too, which came in between. Both are stored by now.
            let counts = batch.header.iter().filter(|_| !is_new).map(|header| &header.counts);
            for (counts, fate) in counts.flat_map(|it| [(it, Fate::Announced), (it, Fate::Arrived)]) {
                count_all(context, &batch.origin, counts, fate);
            }
        } else if !is_new {
            return Ok(None);
        }

        let origin = &batch.origin;
        for dropped in &batch.dropped {
            tally.add(&origin.project, dropped.kind, Fate::Dropped(dropped.reason), dropped.count);
        }
        count_all(context, origin, &batch.unknown, Fate::Applied);
        let has_room = txn.table_bytes(UNKNOWN_KINDS.name()) < max_held_bytes;
        if let Some(batch) = batch.held.take().filter(|held| held.newer_format.is_some() || has_room) {
            held::hold(txn, batch, erasures_before)?;
        }

        for log in std::mem::take(&mut batch.match_logs) {
            let deadline_ms =
                self.deadline(context, sources::key(&origin.project, &origin.session_id), match_grace_ms)?;
            open_matches::add(context, origin, log, deadline_ms, max_open_matches)?;
        }
        for session_id in &batch.ended_sessions {
            let key = sources::key(&origin.project, session_id);
            let source = self.sources.change(txn, key.clone())?;
            source.is_gone = true;
            source.note_heard(now_ms);
            open_matches::hasten(txn, &key, self.deadline(context, key.clone(), match_grace_ms)?)?;
        }
        Ok(Some(Accepted { batch, erasures_before, bulk: sealed.map_or(Bulk::Unsealed, |_| Bulk::Sealed) }))
    }

    /// Enters the batch's header in the ledger, and says whether there is more to do about the batch.
    fn note_header(&mut self, context: Context<'_>, batch: &PreparedBatch) -> Result<bool> {
        let PreparedBatch { origin, header: Some(header), .. } = batch else { return Ok(true) };
        let source = self.sources.change(context.txn, sources::key(&origin.project, &origin.session_id))?;
        let write_offs = match &mut self.write_offs {
            Some(write_offs) => write_offs,
            unread => unread.insert(WriteOffs::load(context.txn)?),
        };
        if !source.note_batch(context, write_offs, batch, header) {
            count_all(context, origin, &header.counts, Fate::RepeatedBatch);
            let Some(reason) = tombstones::take_back(context.txn, origin, header)? else { return Ok(false) };
            count_all(context, origin, &header.counts, Fate::Revived(reason));
        }
        if header.is_tombstone() {
            tombstones::keep(context.txn, origin, header)?;
            count_all(context, origin, &header.counts, Fate::Dropped(header.tombstone));
        }
        Ok(!header.is_tombstone())
    }

    /// Until when a match of this source waits for its next record.
    fn deadline(&mut self, context: Context<'_>, source_key: Key, grace_ms: i64) -> Result<i64> {
        let has_said_all = self.sources.get(context.txn, source_key)?.has_said_all_about_matches();
        Ok(context.now_ms.saturating_add(if has_said_all { grace_ms.min(SETTLE_MS) } else { grace_ms }))
    }
}

fn count_all(context: Context<'_>, origin: &Origin, counts: &[KindCount], fate: Fate) {
    counts.iter().for_each(|count| context.tally.add(&origin.project, count.kind, fate, count.count));
}
