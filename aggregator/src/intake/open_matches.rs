//! Matches whose records are still coming in, and when to stop waiting for them.
//!
//! A match that closes with all its records is forgotten here. One that closes without keeps its records for as long
//! as its source is remembered, so that late ones can open it again and make a new revision.

use std::{ops::ControlFlow, sync::Arc};

use matchspool_proto::v1::{DropReason, MatchLog, RecordKind, match_record::Change};
use matchspool_queue::{Key, KeyRange, Read, Result, Table, WriteTxn};

use crate::{
    Origin,
    engine::Context,
    erasure::ERASED_NAME,
    intake::{Finding, Intake, Scope, assembly, dead_letter, sources},
    ledger::Entry,
    seen::Seen,
};

/// By project, session and match id.
const MATCHES: Table<OpenMatch> = Table::new("open_matches");
/// By the match's key and a number. The records' times are by the sender's clock, and get one correction when the match
/// closes, so that its length does not depend on which collector took which part.
const PARTS: Table<MatchLog> = Table::new("open_match_parts");
/// By deadline and the match's key.
pub(super) const DEADLINES: Table<()> = Table::new("open_match_deadlines");
/// By project.
pub(super) const OPEN_COUNTS: Table<u64> = Table::new("open_match_counts");

/// Bounds the memory that assembling one match takes.
const MAX_RECORDS: u64 = 500_000;
const MAX_BYTES: u64 = 32 << 20;

/// A dead server's spool is delivered along with its crash, so its last records are at most moments behind.
const SETTLE_MS: i64 = 3_000;

const CLOSED_PER_TRANSACTION: usize = 256;

#[derive(Clone, PartialEq, prost::Message)]
struct OpenMatch {
    /// That of its latest batch.
    #[prost(message, required, tag = "1")]
    origin: Origin,
    #[prost(message, required, tag = "2")]
    indexes: Seen,
    #[prost(uint64, tag = "3")]
    records: u64,
    #[prost(uint64, optional, tag = "4")]
    end_index: Option<u64>,
    /// `None` once it has been closed.
    #[prost(int64, optional, tag = "5")]
    deadline_ms: Option<i64>,
    #[prost(uint64, tag = "6")]
    bytes: u64,
}

impl Intake<'_> {
    /// Stores a log's records, and returns the match if they complete it.
    pub(super) fn add_to_match(&mut self, origin: &Origin, mut log: MatchLog) -> Result<Option<Finding>> {
        let Context { txn, config, tally, .. } = self.context;
        let count = |entry, records| tally.add(&origin.project, RecordKind::MatchRecord, entry, records);
        let capped = Entry::Dropped(DropReason::Capped.into());

        let source_key = sources::key(&origin.project, &origin.session_id);
        let key = source_key.clone().text(&log.match_id);
        let stored = MATCHES.get(txn, &key)?;
        if stored.is_none() && OPEN_COUNTS.get(txn, &Key::of(&origin.project))?.unwrap_or(0) >= config.max_open_matches
        {
            count(capped, log.records.len() as u64);
            return Ok(None);
        }

        let mut open = stored.unwrap_or_default();
        if origin.sequence > open.origin.sequence {
            open.origin = origin.clone();
        }
        log.records.retain_mut(|record| {
            let is_end = matches!(record.change, Some(Change::End(_))) && open.end_index.is_none();
            let entry = if !is_end && (open.records >= MAX_RECORDS || open.bytes >= MAX_BYTES) {
                capped
            } else if open.indexes.insert(record.index) {
                Entry::Applied
            } else {
                Entry::RepeatedItem
            };
            count(entry, 1);
            let keep = matches!(entry, Entry::Applied);
            if keep {
                record.time_us = origin.by_senders_clock(record.time_us);
                open.records += 1;
                open.bytes += prost::Message::encoded_len(record) as u64;
                open.end_index = open.end_index.or(is_end.then_some(record.index));
            }
            keep
        });
        if log.records.is_empty() {
            return Ok(None);
        }
        PARTS.put(txn, &key.clone().number(open.records), &log)?;

        if open.is_whole() {
            return self.close(&key, open);
        }
        let deadline_ms = self.deadline_from_now(source_key)?;
        schedule(txn, &key, open, Some(deadline_ms))?;
        Ok(None)
    }

    /// The session's open matches need no longer wait for their ends.
    pub(super) fn note_session_gone(&mut self, project: &str, session_id: &str) -> Result<()> {
        let Context { txn, now_ms, .. } = self.context;
        let source_key = sources::key(project, session_id);
        let source = self.sources.change(txn, source_key.clone())?;
        (source.gone, source.seen_ms) = (true, source.seen_ms.max(now_ms));

        let deadline_ms = self.deadline_from_now(source_key.clone())?;
        for (key, open) in MATCHES.list(txn, &KeyRange::under(&source_key), usize::MAX)? {
            if open.deadline_ms.is_some() {
                schedule(txn, &key, open, Some(deadline_ms))?;
            }
        }
        Ok(())
    }

    /// Closes the matches whose deadline has passed. Time before `started_ms` does not count as silence, since
    /// collectors may be holding what was sent while the aggregator was down.
    pub(crate) fn close_due_matches(&mut self, started_ms: i64) -> Result<Vec<Finding>> {
        let Context { txn, config, now_ms, .. } = self.context;
        let mut findings = Vec::new();
        for deadline_key in due(txn, self.scope, now_ms, CLOSED_PER_TRANSACTION)? {
            DEADLINES.remove(txn, &deadline_key)?;
            let mut parts = deadline_key.parts();
            parts.signed();
            let key = parts.rest();
            let Some(open) = MATCHES.get(txn, &key)? else { continue };

            let source = self.sources.get(txn, sources::key(&open.origin.project, &open.origin.session_id))?;
            // A server that is still heard from is still playing, however quiet its match.
            let heard_ms = if open.end_index.is_none() { source.seen_ms.max(started_ms) } else { started_ms };
            let wait_until_ms = heard_ms.saturating_add(config.match_grace_ms());
            if wait_until_ms > now_ms && !source.has_said_all_about_matches() {
                schedule(txn, &key, open, Some(wait_until_ms))?;
            } else {
                findings.extend(self.close(&key, open)?);
            }
        }
        Ok(findings)
    }

    fn deadline_from_now(&mut self, source_key: Key) -> Result<i64> {
        let Context { txn, config, now_ms, .. } = self.context;
        let settled = self.sources.get(txn, source_key)?.has_said_all_about_matches();
        Ok(now_ms.saturating_add(config.match_grace_ms().min(if settled { SETTLE_MS } else { i64::MAX })))
    }

    fn close(&self, key: &Key, open: OpenMatch) -> Result<Option<Finding>> {
        let Context { txn, config, .. } = self.context;
        let parts = PARTS.list(txn, &KeyRange::under(key), usize::MAX)?;
        let match_id = parts.first().map(|(_, log)| log.match_id.clone()).unwrap_or_default();
        let mut records: Vec<_> = parts.into_iter().flat_map(|(_, log)| log.records).collect();
        records.iter_mut().for_each(|record| record.time_us = open.origin.corrected(record.time_us));

        let (origin, count) = (Arc::new(open.origin.clone()), open.records);
        // A part that was quarantined leaves the match short, whatever has come.
        let whole = open.is_whole() && records.len() as u64 == count;
        schedule(txn, key, open, None)?;
        if whole {
            MATCHES.remove(txn, key)?;
            PARTS.remove_range(txn, &KeyRange::under(key))?;
        }

        let privacy = config.project(&origin.project).privacy();
        Ok(match assembly::assemble(&match_id, &origin.server, records, whole, &privacy) {
            Ok(report) => report.map(|report| Finding::Match(origin, Box::new(report), count)),
            Err(error) => {
                let detail = format!("match {match_id:?} makes no report: {error}");
                Some(dead_letter(&origin, DropReason::Invalid, detail, &Default::default()))
            }
        })
    }
}

impl OpenMatch {
    fn is_whole(&self) -> bool {
        self.end_index.is_some_and(|end| self.indexes.has_all_through(end))
    }
}

/// The keys of the first deadlines in `scope` that have passed.
pub(super) fn due(txn: &impl Read, scope: Scope, now_ms: i64, limit: usize) -> Result<Vec<Key>> {
    let mut keys = Vec::new();
    DEADLINES.scan(txn, &KeyRange::all().before(Key::default().signed(now_ms.saturating_add(1))), |key, ()| {
        let mut parts = key.parts();
        parts.signed();
        keys.extend(scope.holds(parts).then_some(key));
        if keys.len() < limit { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    })?;
    Ok(keys)
}

/// Puts `stand_in` in a player's place in the matches that are not finished, and returns in how many parts.
pub(crate) fn erase_player(txn: &WriteTxn<'_>, project: &str, player_id: &str, stand_in: &str) -> Result<usize> {
    let mut changed = Vec::new();
    PARTS.scan(txn, &KeyRange::under(&Key::of(project)), |key, before| {
        let mut log = before.clone();
        for record in &mut log.records {
            match &mut record.change {
                Some(Change::Join(join)) if join.player_id == player_id => {
                    (join.player_id, join.display_name) = (stand_in.into(), ERASED_NAME.into());
                }
                Some(Change::Event(event)) => event.attributes.retain(|_, value| *value != player_id.into()),
                _ => {}
            }
        }
        changed.extend((log != before).then_some((key, log)));
        ControlFlow::Continue(())
    })?;
    changed.iter().try_for_each(|(key, log)| PARTS.put(txn, key, log))?;
    Ok(changed.len())
}

pub(super) fn forget_matches_of(txn: &WriteTxn<'_>, source_key: &Key) -> Result<()> {
    let range = KeyRange::under(source_key);
    for (key, open) in MATCHES.list(txn, &range, usize::MAX)? {
        schedule(txn, &key, open, None)?;
    }
    MATCHES.remove_range(txn, &range)?;
    PARTS.remove_range(txn, &range)
}

/// Saves a match with its new deadline, or as closed.
fn schedule(txn: &WriteTxn<'_>, key: &Key, mut open: OpenMatch, deadline_ms: Option<i64>) -> Result<()> {
    let deadline_key = |deadline_ms| Key::default().signed(deadline_ms).join(key);
    if let Some(old) = open.deadline_ms {
        DEADLINES.remove(txn, &deadline_key(old))?;
    }
    if let Some(new) = deadline_ms {
        DEADLINES.put(txn, &deadline_key(new), &())?;
    }
    let opened = i64::from(deadline_ms.is_some()) - i64::from(open.deadline_ms.is_some());
    if opened != 0 {
        OPEN_COUNTS
            .update(txn, &Key::of(&open.origin.project), |count| *count = count.saturating_add_signed(opened))?;
    }
    open.deadline_ms = deadline_ms;
    MATCHES.put(txn, key, &open)
}
