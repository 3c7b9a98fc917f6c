//! Each server's heartbeats over time. As they age, they are merged into one per ten minutes.

use std::collections::BTreeMap;

use matchspool_proto::v1::{Heartbeat, Server};
use matchspool_queue::{Key, KeyRange, Read, Result, Table};

use crate::{
    Item, Limit, Origin,
    cached::Cached,
    engine::Context,
    ledger::raise,
    render,
    retention::sweep,
    views::{Page, Query, fleet::SERVERS, query::after},
};

/// By project, server id, time and item key.
pub(crate) const RECENT: Table<Point> = Table::new("heartbeats");
/// By project, server id, the start of the ten minutes, and build.
pub(crate) const ROLLED_UP: Table<Point> = Table::new("heartbeat_rollups");

const ROLLUP_US: i64 = 600_000_000;

/// The most rows that ageing takes from one server at a time. It is far more than a server adds between visits.
const ROWS_PER_VISIT: usize = 256;

/// The most rows that one request merges.
pub(super) const SCAN_BUDGET: usize = 20_000;

#[derive(Clone, PartialEq, prost::Message)]
pub(crate) struct Point {
    /// Its time is in Unix microseconds.
    #[prost(message, required, tag = "1")]
    heartbeat: Heartbeat,
    #[prost(string, tag = "2")]
    build: String,
    #[prost(string, tag = "3")]
    session_id: String,
}

pub(super) fn add(context: Context<'_>, item: &Item, heartbeat: &Heartbeat) -> Result<()> {
    let Origin { project, server, session_id, .. } = &*item.origin;
    let point = Point {
        heartbeat: Heartbeat { time_us: item.time_unix_us, ..heartbeat.clone() },
        build: server.build.clone(),
        session_id: session_id.clone(),
    };
    RECENT.put(context.txn, &Key::of(project).text(&server.id).signed(item.time_unix_us).text(&item.key), &point)
}

/// One server's heartbeats, newest first. With a `step_us`, those within each such stretch are merged into one.
pub(crate) fn list(txn: &impl Read, query: &Query, server_id: &str, step_us: Option<i64>) -> Result<Page> {
    let prefix = Key::of(&query.project).text(server_id);
    let wanted = if step_us.is_some() { SCAN_BUDGET } else { query.limit + 1 };
    let mut points = RECENT.list(txn, &query.newest_first(&prefix), wanted)?;
    points.extend(ROLLED_UP.list(txn, &query.newest_first(&prefix), wanted)?);
    points.sort_unstable_by(|a, b| b.0.cmp(&a.0));
    let cut_short = points.len() >= wanted;
    points.truncate(wanted);
    let mut rows: Vec<(Key, Point)> = points.into_iter().map(|(key, point)| (after(&prefix, &key), point)).collect();

    let last = rows.last().map(|(key, _)| key.clone());
    if let Some(step_us) = step_us {
        let mut merged: BTreeMap<i64, Point> = BTreeMap::new();
        for (key, point) in rows {
            merged.entry(key.parts().signed() / step_us * step_us).or_default().absorb(point);
        }
        rows = merged.into_iter().rev().map(|(start_us, point)| (Key::default().signed(start_us), point)).collect();
    }

    let page = Page::of(query, rows, |Point { heartbeat, build, session_id }| {
        let server = Server { id: server_id.into(), build: build.clone(), ..Server::default() };
        let (project, session_id) = (query.project.clone(), session_id.clone());
        let origin = Origin { project, session_id, server, received_unix_ms: i64::MAX, ..Origin::default() };
        render::heartbeat(&origin, &heartbeat.time_us.to_string(), heartbeat)
    });
    Ok(match last {
        Some(last) if cut_short && page.next.is_none() => page.continued_at(&last),
        _ => page,
    })
}

/// Visits some servers: rolls up their heartbeats that are past `recent`, removes the roll-ups that are past
/// `rolled_up`, and forgets a server that has nothing left. Says whether that was all there was to do for them.
pub(crate) fn age(context: Context<'_>, recent: Limit, rolled_up: Limit) -> Result<bool> {
    let Context { txn, now_ms, .. } = context;
    let past = |table: &Table<Point>, limit: Limit, server: &Key| {
        let all = KeyRange::under(server);
        let expired = all.clone().before(server.clone().signed(limit.oldest_ms(now_ms).saturating_mul(1000)));
        match txn.table_bytes(table.name()) > limit.max_bytes {
            // A few from every server, so that all keep about the same span.
            true => table.list(txn, &all, ROWS_PER_VISIT / 16),
            false => table.list(txn, &expired, ROWS_PER_VISIT),
        }
    };

    let mut finished = true;
    for (server, state) in sweep(txn, &SERVERS)? {
        let old = past(&RECENT, recent, &server)?;
        finished &= old.len() < ROWS_PER_VISIT;
        let mut rollups = Cached::new(ROLLED_UP);
        for (key, point) in old {
            RECENT.remove(txn, &key)?;
            let start_us = point.heartbeat.time_us / ROLLUP_US * ROLLUP_US;
            rollups.change(txn, server.clone().signed(start_us).text(&point.build))?.absorb(point);
        }
        rollups.save(txn)?;

        for (key, _) in past(&ROLLED_UP, rolled_up, &server)? {
            ROLLED_UP.remove(txn, &key)?;
        }
        if state.touched_ms() < rolled_up.oldest_ms(now_ms).min(recent.oldest_ms(now_ms)) {
            RECENT.remove_range(txn, &KeyRange::under(&server))?;
            ROLLED_UP.remove_range(txn, &KeyRange::under(&server))?;
            SERVERS.remove(txn, &server)?;
        }
    }
    Ok(finished)
}

impl Point {
    /// Histograms and counts add up. Gauges, and all else that is a state, are the later point's.
    fn absorb(&mut self, mut other: Self) {
        if other.heartbeat.time_us >= self.heartbeat.time_us {
            std::mem::swap(self, &mut other);
        }
        let (later, earlier) = (&mut self.heartbeat, other.heartbeat);
        for (sum, part) in [(&mut later.frame_time, earlier.frame_time), (&mut later.busy_time, earlier.busy_time)] {
            part.inspect(|part| sum.get_or_insert_default().merge(part));
        }
        raise(&mut later.interval_us, earlier.interval_us);
        raise(&mut later.frames_over_budget, earlier.frames_over_budget);
        raise(&mut later.invalid_frames, earlier.invalid_frames);
        for (name, count) in earlier.counters {
            raise(later.counters.entry(name).or_default(), count);
        }
        for pass in earlier.passes {
            match later.passes.iter_mut().find(|it| it.name == pass.name) {
                Some(sum) => {
                    raise(&mut sum.count, pass.count);
                    sum.total_seconds += pass.total_seconds;
                    sum.max_seconds = sum.max_seconds.max(pass.max_seconds);
                }
                None => later.passes.push(pass),
            }
        }
    }
}
