//! Each server's heartbeats over time. As they age, they are merged into one roll-up for each ten minutes.

use matchspool_model::{DataKind, Item, Origin, add_to};
use matchspool_proto::v1::Heartbeat;
use matchspool_queue::{Key, Result, Table, WriteTxn};
use prost::Message;

/// By project, server id, time and item key.
pub const RECENT: Table<Point> = Table::new(DataKind::Heartbeats.table());
/// By project, server id, the start of the ten minutes, and build.
pub const ROLLED_UP: Table<Point> = Table::new(DataKind::Rollups.table());

const ROLLUP_US: i64 = 600_000_000;

/// One heartbeat, or several that were merged.
#[derive(Clone, PartialEq, Message)]
pub struct Point {
    /// Its time is in Unix microseconds.
    #[prost(message, required, tag = "1")]
    pub heartbeat: Heartbeat,
    /// The server's build at the time.
    #[prost(string, tag = "2")]
    pub build: String,
    /// Its session at the time.
    #[prost(string, tag = "3")]
    pub session_id: String,
}

pub(crate) fn add(txn: &WriteTxn<'_>, item: &Item, heartbeat: &Heartbeat) -> Result<()> {
    let Origin { project, server, session_id, .. } = &*item.origin;
    let point = Point {
        heartbeat: Heartbeat { time_us: item.time_unix_us, ..heartbeat.clone() },
        build: server.build.clone(),
        session_id: session_id.clone(),
    };
    RECENT.put(txn, &Key::of(project).text(&server.id).signed(item.time_unix_us).text(&item.key), &point)
}

impl Point {
    /// Histograms and counts add up. Gauges, and all else that is a state, are the later point's. A secondary
    /// loop gives the main one only its counters, and the gauges that that lacks.
    pub fn absorb(&mut self, mut other: Self) {
        // A point that has nothing yet has no time either.
        let weight = |Heartbeat { time_us, secondary, .. }: &Heartbeat| (*time_us != 0, !secondary, *time_us);
        if weight(&other.heartbeat) >= weight(&self.heartbeat) {
            std::mem::swap(self, &mut other);
        }
        let (later, earlier) = (&mut self.heartbeat, other.heartbeat);
        for (name, count) in earlier.counters {
            add_to(later.counters.entry(name).or_default(), count);
        }
        if earlier.secondary && !later.secondary {
            return earlier.gauges.into_iter().for_each(|(name, value)| _ = later.gauges.entry(name).or_insert(value));
        }
        for (sum, part) in [(&mut later.frame_time, earlier.frame_time), (&mut later.busy_time, earlier.busy_time)] {
            if let Some(part) = part {
                sum.get_or_insert_default().merge(&part);
            }
        }
        add_to(&mut later.interval_us, earlier.interval_us);
        add_to(&mut later.frames_over_budget, earlier.frames_over_budget);
        add_to(&mut later.invalid_frames, earlier.invalid_frames);
        for pass in earlier.passes {
            match later.passes.iter_mut().find(|sum| sum.name == pass.name) {
                Some(sum) => {
                    add_to(&mut sum.count, pass.count);
                    sum.total_seconds += pass.total_seconds;
                    sum.max_seconds = sum.max_seconds.max(pass.max_seconds);
                }
                None => later.passes.push(pass),
            }
        }
    }

    /// The key of the roll-up that it belongs in. `server` is its project and server id.
    pub(crate) fn rollup_key(&self, server: &Key) -> Key {
        server.clone().signed(self.heartbeat.time_us / ROLLUP_US * ROLLUP_US).text(&self.build)
    }
}
