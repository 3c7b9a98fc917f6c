//! What each build's frames have cost: in all, and by map, mode, number of players and label.

use std::collections::BTreeMap;

use matchspool_model::{Origin, add_to};
use matchspool_proto::v1::{FrameHistogram, Heartbeat};
use matchspool_queue::{Key, Result, Table, WriteTxn};
use prost::Message;

use crate::{cached::Cached, context::Context};

/// By project, build, what it is sliced by, and the value. The last two are empty for the whole build.
pub const SLICES: Table<Slice> = Table::new("build_slices");

/// What a dimension begins with if it is a label.
pub const LABEL: &str = "label:";

/// A build is sliced by the first so many labels, and by the first so many values of anything. A label such as a pod's name
/// has no end of them.
const MAX_LABELS: usize = 8;
const MAX_VALUES: u32 = 64;
const MAX_PASSES: usize = 64;

/// Each band of players ends at one of these.
const PLAYER_BANDS: [u32; 9] = [0, 1, 2, 4, 8, 16, 32, 64, 128];

/// The sum of some of a build's heartbeats.
#[derive(Clone, PartialEq, Message)]
#[allow(missing_docs, reason = "the fields are those of a heartbeat")]
pub struct Slice {
    #[prost(message, required, tag = "1")]
    pub frame_time: FrameHistogram,
    #[prost(message, required, tag = "2")]
    pub busy_time: FrameHistogram,
    #[prost(btree_map = "string, message", tag = "3")]
    pub passes: BTreeMap<String, PassTotal>,
    #[prost(int64, tag = "4")]
    pub(crate) touched_ms: i64,
    /// Of the whole build: how many slices it has of each kind.
    #[prost(btree_map = "string, uint32", tag = "5")]
    values_by_dimension: BTreeMap<String, u32>,
}

/// The time that one pass has taken.
#[derive(Clone, Copy, PartialEq, Message)]
#[allow(missing_docs, reason = "the names say all")]
pub struct PassTotal {
    #[prost(double, tag = "1")]
    pub total_seconds: f64,
    #[prost(double, tag = "2")]
    pub max_seconds: f64,
    #[prost(uint64, tag = "3")]
    pub count: u64,
}

/// The slices that a transaction is changing.
pub(crate) struct Slices(Cached<Slice>);

impl Slices {
    pub(crate) fn new() -> Self {
        Self(Cached::new(SLICES))
    }

    pub(crate) fn add(&mut self, context: Context<'_>, origin: &Origin, heartbeat: &Heartbeat) -> Result<()> {
        if heartbeat.frame_time.is_none() {
            return Ok(());
        }
        let (txn, build) = (context.txn, Key::of(&origin.project).text(&origin.server.build));
        let whole = build.clone().text("").text("");
        self.0.change(txn, whole.clone())?.add(heartbeat, context.now_ms);

        let players = heartbeat.player_count.map(player_band).unwrap_or_default();
        let own = [("map", &heartbeat.map), ("mode", &heartbeat.mode), ("players", &players)];
        let labels = origin.server.labels.iter().map(|(name, value)| (format!("{LABEL}{name}"), value));
        for (dimension, value) in own.map(|(name, value)| (name.to_owned(), value)).into_iter().chain(labels) {
            if value.is_empty() {
                continue;
            }
            let key = build.clone().text(&dimension).text(value);
            let is_known = self.0.get(txn, key.clone())?.touched_ms != 0;
            if is_known || self.0.change(txn, whole.clone())?.admit(dimension) {
                self.0.change(txn, key)?.add(heartbeat, context.now_ms);
            }
        }
        Ok(())
    }

    pub(crate) fn save(&mut self, txn: &WriteTxn<'_>) -> Result<()> {
        self.0.save(txn)
    }
}

impl Slice {
    fn add(&mut self, heartbeat: &Heartbeat, now_ms: i64) {
        heartbeat.frame_time.iter().for_each(|frames| self.frame_time.merge(frames));
        heartbeat.busy_time.iter().for_each(|frames| self.busy_time.merge(frames));
        for pass in heartbeat.passes.iter().filter(|pass| pass.total_seconds.is_finite() && pass.total_seconds >= 0.0) {
            if self.passes.len() < MAX_PASSES && !self.passes.contains_key(&pass.name) {
                self.passes.insert(pass.name.clone(), PassTotal::default());
            }
            if let Some(total) = self.passes.get_mut(&pass.name) {
                total.total_seconds += pass.total_seconds;
                total.max_seconds = total.max_seconds.max(pass.max_seconds);
                add_to(&mut total.count, pass.count);
            }
        }
        self.touched_ms = now_ms;
    }

    /// Counts a new slice of the build, if there is room for it.
    fn admit(&mut self, dimension: String) -> bool {
        let labels = self.values_by_dimension.keys().filter(|known| known.starts_with(LABEL)).count();
        if dimension.starts_with(LABEL) && labels >= MAX_LABELS && !self.values_by_dimension.contains_key(&dimension) {
            return false;
        }
        let values = self.values_by_dimension.entry(dimension).or_default();
        let has_room = *values < MAX_VALUES;
        *values += u32::from(has_room);
        has_room
    }
}

/// Such as `5-8`.
fn player_band(players: u32) -> String {
    let first = PLAYER_BANDS.iter().rfind(|&&end| end < players).map_or(0, |end| end + 1);
    match PLAYER_BANDS.iter().find(|&&end| end >= players) {
        Some(&end) if end == first => end.to_string(),
        Some(end) => format!("{first}-{end}"),
        None => format!("{first}+"),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn bands_of_players_double() {
        assert_eq!(
            [0, 1, 2, 3, 8, 9, 128, 500].map(super::player_band),
            ["0", "1", "2", "3-4", "5-8", "9-16", "65-128", "129+"]
        );
    }
}
