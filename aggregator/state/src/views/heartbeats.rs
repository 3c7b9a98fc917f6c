//! Each server's heartbeats over time. As they age, they are merged into one roll-up for each ten minutes.

use matchspool_model::{DataKind, Origin, heartbeats::Point};
use matchspool_proto::v1::Heartbeat;
use matchspool_queue::{Key, Result, Table, WriteTxn};

/// By project, server id, time and item key.
pub const RECENT: Table<Point> = Table::new(DataKind::Heartbeats.table());
/// By project, server id, the start of the ten minutes, and build.
pub const ROLLED_UP: Table<Point> = Table::new(DataKind::Rollups.table());

pub(crate) fn add(txn: &WriteTxn<'_>, origin: &Origin, item_key: &str, heartbeat: &Heartbeat) -> Result<()> {
    let point = Point::of(origin, heartbeat);
    RECENT.put(
        txn,
        &Key::of(&origin.project).text(&origin.server.id).signed(point.heartbeat.time_us).text(item_key),
        &point,
    )
}

/// The key of the roll-up that `point` belongs in. `server` is its project and server id.
pub(crate) fn rollup_key(server: &Key, point: &Point) -> Key {
    server.clone().signed(point.rollup_start_us()).text(&point.build)
}
