//! Finding the open matches whose time has come. It only reads: they are scored outside any transaction.

use matchspool_model::{
    Partitions,
    command::{MatchName, MatchRecords, PostponeMatch},
};
use matchspool_proto::limits::MAX_CLOCK_SKEW_MS;
use matchspool_queue::{Key, KeyRange, Read, Result};

use super::{
    open_matches::{self, DEADLINES, GIVEN_UP, MATCHES, OpenMatch, PARTS, WHOLE_COUNTER},
    sources::{self, SOURCES},
};
use crate::{
    context::continue_if,
    erasures::{self, Erasures},
    settings::Budget,
};

/// Whose matches are looked at, and by what clock.
#[derive(Debug, Clone, Copy)]
pub struct Watch {
    /// Those that this aggregator answers for.
    pub partitions: Partitions,
    /// Time before this does not count as a server's silence, since collectors may have been holding what it sent.
    pub listening_since_ms: i64,
    /// How long a match waits for a silent server, or for missing records.
    pub grace_ms: i64,
    /// Only the deadlines up to this are looked at. It is the present, or a [`last_whole_deadline`].
    pub until_ms: i64,
}

/// What is to be done about a deadline that has passed.
#[derive(Debug)]
pub enum Due {
    /// The match is to be scored from these records.
    Close(Box<MatchRecords>),
    /// It is to have another deadline.
    Postpone(PostponeMatch),
}

impl Watch {
    /// A deadline from this on was set by a clock that was far ahead. It is `None` unless the watch is of the present.
    fn latest_deadline_ms(self) -> Option<i64> {
        let is_of_present = open_matches::waits_for_records(self.until_ms);
        is_of_present.then(|| self.until_ms.saturating_add(self.grace_ms).saturating_add(MAX_CLOCK_SKEW_MS))
    }
}

/// A time after the deadline of every match that has all its records by now, and before that of any other.
pub fn last_whole_deadline(txn: &impl Read) -> Result<i64> {
    Ok(open_matches::whole_deadline(txn.last_number(WHOLE_COUNTER)?))
}

/// The first deadlines that have passed, as many as fit in one step, and whether there may be more.
pub fn due(txn: &impl Read, watch: Watch, budget: Budget) -> Result<(Vec<Due>, bool)> {
    /// Whole matches must be closed as fast as they come, so a step takes as much of them as it would of batches. It
    /// takes less of any others, since a request that has completed a match waits for the step that is under way.
    const EXPIRED_COST_FACTOR: usize = 16;

    let (mut deadlines, max_deadlines) = (Vec::new(), budget.rows() as usize);
    let mut take = |key: Key, ()| {
        let mut parts = key.parts();
        let deadline_ms = parts.signed();
        let name = MatchName { project: parts.text(), session_id: parts.text(), match_id: parts.text() };
        if watch.partitions.contains_source(&name.project, &name.session_id) {
            deadlines.push((deadline_ms, name));
        }
        continue_if(deadlines.len() < max_deadlines)
    };
    DEADLINES.scan(txn, &passed(watch.until_ms), &mut take)?;
    if let Some(latest_ms) = watch.latest_deadline_ms() {
        DEADLINES.scan(txn, &KeyRange::all().from(Key::default().signed(latest_ms)), &mut take)?;
    }

    let (has_more, mut all, mut bytes) = (deadlines.len() >= max_deadlines, Vec::new(), 0);
    for (deadline_ms, name) in deadlines {
        if !all.is_empty() && bytes >= budget.entry_bytes {
            return Ok((all, true));
        }
        let due = judge(txn, watch, deadline_ms, name)?;
        if let Due::Close(open) = &due {
            let record_bytes: usize = open.records.iter().map(|record| record.len()).sum();
            bytes += record_bytes * if open.has_all { 1 } else { EXPIRED_COST_FACTOR };
        }
        all.push(due);
    }
    Ok((all, has_more))
}

/// How many deadlines have passed, up to `limit`.
pub fn count_due(txn: &impl Read, now_ms: i64, limit: u64) -> Result<u64> {
    let mut count = 0;
    DEADLINES.scan(txn, &passed(now_ms), |_, ()| {
        count += 1;
        continue_if(count < limit)
    })?;
    Ok(count)
}

fn passed(until_ms: i64) -> KeyRange {
    KeyRange::all().before(Key::default().signed(until_ms.saturating_add(1)))
}

fn judge(txn: &impl Read, watch: Watch, deadline_ms: i64, name: MatchName) -> Result<Due> {
    let postpone = |name, until_ms| Ok(Due::Postpone(PostponeMatch { name, from_ms: deadline_ms, until_ms }));
    let stored = MATCHES.get(txn, &open_matches::key(&name))?;
    // After damage, a deadline can be left without its match. Postponing such a deadline removes it.
    let Some(open) = stored.filter(|open| open.deadline_ms == Some(deadline_ms)) else {
        return postpone(name, deadline_ms);
    };

    if deadline_ms > watch.until_ms {
        return postpone(name, watch.until_ms.saturating_add(watch.grace_ms));
    }
    if !open.is_whole() {
        let source = SOURCES.get(txn, &sources::key(&name.project, &name.session_id))?.unwrap_or_default();
        // A server that is still heard from is still playing, however quiet its match, unless it has sent the end.
        let heard_ms = if open.end_index.is_none() { source.seen_ms } else { i64::MIN };
        let is_past = |time_ms: &i64| *time_ms < watch.until_ms.saturating_add(MAX_CLOCK_SKEW_MS);
        let silent_since_ms = [heard_ms, watch.listening_since_ms].into_iter().filter(is_past).max();
        let until_ms = silent_since_ms.unwrap_or(i64::MIN).saturating_add(watch.grace_ms);
        if until_ms > watch.until_ms && !source.has_said_all_about_matches() {
            return postpone(name, until_ms);
        }
    }
    Ok(Due::Close(Box::new(records_of(txn, name, open)?)))
}

fn records_of(txn: &impl Read, name: MatchName, open: OpenMatch) -> Result<MatchRecords> {
    let erasures = Erasures::pending(txn)?;
    let mut records = Vec::new();
    let key = open_matches::key(&name);
    if GIVEN_UP.get(txn, &key)?.is_none() {
        PARTS.scan(txn, &KeyRange::under(&key), |_, mut part| {
            for erasure in erasures.reaching(&name.project, part.erasures_before) {
                part.erase(erasure);
            }
            records.append(&mut part.records);
            continue_if(true)
        })?;
    }
    let (has_all, erasures) = (open.is_whole(), txn.last_number(erasures::COUNTER)?);
    Ok(MatchRecords { name, origin: open.origin, records, count: open.records, has_all, erasures })
}
