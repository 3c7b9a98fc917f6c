//! How much of its file system the state plans to use.

use matchspool_queue::DiskSpace;

/// The state does not plan to use the last of its file system, since on a full one even a removal can fail.
const RESERVE_BYTES: u64 = 64 << 20;

/// With less than this free, the file can no longer count on growing.
const MIN_FREE_BYTES: u64 = 16 << 20;

/// The state cannot work in less than this.
const MIN_CAPACITY_BYTES: u64 = 8 << 20;

/// A file that cannot grow goes on within its own free pages, as long as its rows take no more of it than this. That is
/// a little more than retention leaves, so that a full store does not stop and start with each commit.
const MAX_USED_PERCENT: u64 = 85;

/// The rows of all outboxes may come to one part in so many of the disk. Their footprint is up to twice that.
const OUTBOX_SHARE: u64 = 5;

/// How large the file can grow, given the `footprint` of all its rows. It is `None` if the disk is too full to go on.
/// No data is removed for that, since it would not give the file system any room back.
pub(crate) fn capacity_bytes(disk: DiskSpace, footprint: u64) -> Option<u64> {
    let capacity_bytes = planned_bytes(disk);
    let is_large_enough = capacity_bytes >= MIN_CAPACITY_BYTES.max(disk.occupied_bytes / 2);
    let has_room = disk.free_bytes >= MIN_FREE_BYTES || footprint <= capacity_bytes / 100 * MAX_USED_PERCENT;
    (is_large_enough && has_room).then_some(capacity_bytes)
}

/// The quota of one of so many `sinks`, lowered if need be so that an outage cannot fill a small disk and stop ingest.
pub(crate) fn outbox_quota(quota_bytes: u64, sinks: usize, disk: Option<DiskSpace>) -> u64 {
    // A disk that is full already says nothing about the room that the outboxes should have.
    let Some(disk) = disk.filter(|disk| disk.free_bytes >= MIN_FREE_BYTES) else { return quota_bytes };
    quota_bytes.min(planned_bytes(disk).max(MIN_CAPACITY_BYTES) / OUTBOX_SHARE / sinks.max(1) as u64)
}

fn planned_bytes(disk: DiskSpace) -> u64 {
    disk.occupied_bytes.saturating_add(disk.free_bytes).saturating_sub(RESERVE_BYTES)
}
