//! Heartbeats as they are stored, and how they merge.

use matchspool_proto::v1::Heartbeat;
use prost::Message;

use crate::{Origin, add_to};

/// Old heartbeats are merged into one roll-up for each stretch of this length.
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

impl Point {
    /// That of a `heartbeat` in a batch from `origin`.
    pub fn of(origin: &Origin, heartbeat: &Heartbeat) -> Self {
        Self {
            heartbeat: Heartbeat { time_us: origin.unix_us(heartbeat.time_us), ..heartbeat.clone() },
            build: origin.server.build.clone(),
            session_id: origin.session_id.clone(),
        }
    }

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

    /// When the roll-up that it belongs in begins.
    pub fn rollup_start_us(&self) -> i64 {
        self.heartbeat.time_us / ROLLUP_US * ROLLUP_US
    }
}
