//! How much room the state has, and what must go to stay within it.
//!
//! Every size here is a footprint: the pages that rows take in the file, or the size of a segment. Segments count
//! against the limits and the quota wherever they are, so an object store changes nothing about what is kept. The tables
//! fall into four classes.
//!
//! | Class | Is | When room is short |
//! |---|---|---|
//! | Data | The kinds that have a retention limit, with their indexes and segments, and players' histories | The oldest goes |
//! | Waiting | The records of open matches, and held batches | Intake stops if they take half of the room |
//! | Lasting | Ratings, running totals, and what tells a second copy | It stays, but the oldest outcomes of matches [settle](crate::ratings) |
//! | Sinks | Outboxes and dead letters | They have quotas of their own, and count only against the disk |

use std::cmp::Reverse;

use matchspool_model::{DataKind, Retention, segments::SegmentKind};
use matchspool_queue::{DiskSpace, Usage};

use crate::{
    disk,
    intake::{
        held::{NEWER_FORMATS, UNKNOWN_KINDS},
        open_matches::PARTS,
    },
    outbox::is_sink_table,
    reprieve::Reprieve,
    segments::{carried, totals::Totals},
    views::{
        documents::{ARRIVALS, INDEX, LOCATORS},
        events,
        players::HISTORY,
        shares::{Share, Size},
    },
};

/// Data is removed once this much of the room is taken. The rest is for the pages that a commit copies or a reader
/// holds, and for the error in a footprint.
const FULL_PERCENT: u64 = 80;

/// What cannot be removed counts for no more of the room than this, so it never leaves new data without any.
const MAX_FIXED_PERCENT: u64 = 60;

/// Why no batch should be taken just now.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Trouble {
    /// The store has failed, for this reason.
    #[error("{0}")]
    Store(String),
    /// The disk has too little room, and removing data would not make more.
    #[error("the disk is full")]
    DiskFull,
    /// Open matches take half of the room. They close in time, and intake then goes on.
    #[error("the aggregator is at its disk quota: open matches take half of it")]
    OpenMatches,
    /// Held batches take half of the room, until the aggregator is upgraded.
    #[error("the aggregator is at its disk quota: batches that wait for a newer release take half of it")]
    HeldBatches,
}

/// What an operator should know about the room, although ingest goes on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum SpaceWarning {
    /// Data is removed before its retention says so.
    #[error("the store is full, so its oldest data makes way for new data")]
    Full,
    /// The file outgrows its quota.
    #[error("ratings and other lasting data take over {MAX_FIXED_PERCENT}% of the room, so the store will outgrow it")]
    MostlyLasting,
    /// Only the week's grace after an upgrade keeps some data.
    #[error(
        "sizes now count indexes, and what an earlier release stored is over its limits; \
         the oldest goes in {days} days unless --state-quota or its max_size is raised"
    )]
    OverLimits {
        /// How long that lasts.
        days: u64,
    },
}

/// How the tables stand with the quota and the disk.
#[derive(Debug)]
pub struct Space {
    usage: Usage,
    segments: Totals,
    quota_bytes: u64,
    /// Whether the quota and the kinds' sizes are enforced. The disk's size always is.
    has_limits: bool,
    disk: Option<DiskSpace>,
    data_bytes: u64,
    held_bytes: u64,
    sink_bytes: u64,
    charged_bytes: u64,
}

/// How much of one kind of data is too much.
pub(crate) struct Excess {
    pub(crate) kind: DataKind,
    pub(crate) bytes: u64,
    /// It is the disk that is short, so removing what is in the object store would not help.
    pub(crate) is_on_disk: bool,
}

/// How much each kind of data takes.
#[derive(Debug)]
pub struct KindSizes([u64; DataKind::ALL.len()]);

impl Space {
    pub(crate) fn new(
        usage: Usage,
        segments: Totals,
        quota_bytes: u64,
        has_limits: bool,
        mut disk: Option<DiskSpace>,
    ) -> Self {
        let sealed = segments.sum();
        disk.iter_mut().for_each(|disk| disk.occupied_bytes += sealed.folder_bytes);

        let sum = |tables: &mut dyn Iterator<Item = &str>| tables.map(|table| usage.footprint(table)).sum::<u64>();
        let with_data = [INDEX.name(), LOCATORS.name(), ARRIVALS.name(), events::SUMMARIES.name(), HISTORY.name()];
        let data_bytes = sum(&mut DataKind::ALL.map(DataKind::table).into_iter().chain(with_data)) + sealed.bytes;
        let held_bytes = sum(&mut [NEWER_FORMATS.name(), UNKNOWN_KINDS.name()].into_iter());
        let sink_bytes = sum(&mut usage.tables().filter(|table| is_sink_table(table)));
        // A carried file counts as the segment that it is, and not as rows too.
        let charged_bytes = usage.total_footprint() - sink_bytes - usage.footprint(carried::PIECES) + sealed.bytes;
        Self { usage, segments, quota_bytes, has_limits, disk, data_bytes, held_bytes, sink_bytes, charged_bytes }
    }

    /// What the segments come to.
    pub fn segments(&self) -> &Totals {
        &self.segments
    }

    /// What the rows take that have yet to be sealed, less their indexes.
    pub fn unsealed_bytes(&self) -> u64 {
        SegmentKind::ALL.into_iter().map(|kind| self.usage.bytes(kind.data().table())).sum()
    }

    /// What counts against the quota. Sinks do not, since they have quotas of their own.
    pub fn charged_bytes(&self) -> u64 {
        self.charged_bytes
    }

    /// The part of that which no retention removes.
    pub fn lasting_bytes(&self) -> u64 {
        self.charged_bytes - self.data_bytes - self.held_bytes - self.open_match_bytes()
    }

    /// What the batches that wait for a newer release take.
    pub fn held_bytes(&self) -> u64 {
        self.held_bytes
    }

    /// The quota, or what the disk has if that is less.
    pub fn room_bytes(&self) -> u64 {
        self.quota_bytes.min(self.capacity_bytes().unwrap_or(u64::MAX))
    }

    pub(crate) fn table_bytes(&self, table: &str) -> u64 {
        self.usage.footprint(table)
    }

    pub(crate) fn trouble(&self) -> Option<Trouble> {
        if self.is_disk_full() {
            return Some(Trouble::DiskFull);
        }
        let open_bytes = self.open_match_bytes();
        let is_crowded = open_bytes + self.held_bytes > self.room_bytes() / 2;
        is_crowded.then_some(if open_bytes > self.held_bytes { Trouble::OpenMatches } else { Trouble::HeldBatches })
    }

    pub(crate) fn is_disk_full(&self) -> bool {
        self.disk.is_some() && self.capacity_bytes().is_none()
    }

    /// How much closed matches should give up of the records that they keep for a later revision. They do so only when
    /// those are about to stop intake, or take more than an eighth of a store that is full.
    pub(crate) fn excess_match_record_bytes(&self) -> u64 {
        let eighth = self.room_bytes() / 8;
        let max_bytes = if self.is_full() { eighth } else { (3 * eighth).saturating_sub(self.held_bytes) };
        self.open_match_bytes().saturating_sub(max_bytes)
    }

    /// How much the outcomes of matches may take, which now take `outcome_bytes`. That is a quarter of the room. They give
    /// way to the other lasting data when all of it would take over half, but keep enough for a recent match to be corrected.
    pub(crate) fn room_for_outcomes(&self, outcome_bytes: u64) -> u64 {
        let (room_bytes, other_bytes) = (self.room_bytes(), self.lasting_bytes().saturating_sub(outcome_bytes));
        (room_bytes / 2).saturating_sub(other_bytes).clamp(room_bytes / 16, room_bytes / 4)
    }

    pub(crate) fn kind_sizes(&self, shares: &[Share]) -> KindSizes {
        let mut sizes = DataKind::ALL.map(|kind| self.usage.footprint(kind.table()));
        sizes[DataKind::Matches as usize] += self.usage.footprint(HISTORY.name());
        sizes[DataKind::Events as usize] += self.usage.footprint(events::SUMMARIES.name());
        for share in shares {
            sizes[share.kind as usize] += share.size.index_footprint;
        }
        for kind in SegmentKind::ALL {
            sizes[kind.data() as usize] += self.segments.by_project(kind).map(|(_, bytes)| bytes).sum::<u64>();
        }
        KindSizes(sizes)
    }

    /// What one project takes of one kind, of which its rows have this `size`. They are taken to leave as much slack in
    /// their pages as the table's rows do on the whole.
    pub(crate) fn project_bytes(&self, project: &str, kind: DataKind, size: Size) -> u64 {
        let (footprint, bytes) = (self.usage.footprint(kind.table()), self.usage.bytes(kind.table()));
        let in_rows = u128::from(size.bytes) * u128::from(footprint) / u128::from(bytes.max(1));
        let all_sealed = SegmentKind::of(kind).into_iter().flat_map(|kind| self.segments.by_project(kind));
        let sealed: u64 = all_sealed.filter(|(name, _)| *name == project).map(|(_, bytes)| bytes).sum();
        in_rows as u64 + size.index_footprint + sealed
    }

    /// The kinds that should give up their oldest, each with how much is too much. The first goes first.
    pub(crate) fn excesses(&self, sizes: &KindSizes, retention: &Retention, reprieve: &Reprieve) -> Vec<Excess> {
        let max_bytes = |kind| retention.limit(kind).max_bytes.max(reprieve.bytes_of(kind));
        let mut excesses = Vec::new();
        if self.has_limits {
            let past_limit = |kind| sizes.of(kind).saturating_sub(max_bytes(kind));
            excesses.extend(DataKind::ALL.map(|kind| Excess { kind, bytes: past_limit(kind), is_on_disk: false }));
        }

        let room_bytes = self.room_for_data(reprieve);
        if self.data_bytes > room_bytes {
            // Bulk data goes first, but keeps a quarter of the room, or a store full of matches would show no new event.
            let bulk_bytes: u64 = DataKind::ALL.into_iter().filter(|kind| kind.is_bulk()).map(|it| sizes.of(it)).sum();
            let bulk_goes_first = bulk_bytes > room_bytes / 4;
            let fullness = |kind| (u128::from(sizes.of(kind)) << u64::BITS) / u128::from(max_bytes(kind).max(1));

            let mut kinds = DataKind::ALL;
            kinds.sort_by_key(|kind| Reverse((kind.is_bulk() == bulk_goes_first, fullness(*kind))));
            let (bytes, is_on_disk) = (self.data_bytes - room_bytes, self.data_bytes <= self.room_by_quota(reprieve));
            excesses.extend(kinds.map(|kind| Excess { kind, bytes: sizes.of(kind).min(bytes), is_on_disk }));
        }
        excesses.retain(|excess| excess.bytes > 0);
        excesses
    }

    /// Whether some data is past the sizes in the settings.
    pub(crate) fn is_over_limits(&self, sizes: &KindSizes, retention: &Retention) -> bool {
        !self.excesses(sizes, retention, &Reprieve::default()).is_empty()
    }

    /// Retention frees a little more than it must, so a store that is nearly full counts as full.
    pub(crate) fn is_full(&self) -> bool {
        let room_bytes = self.room_for_data(&Reprieve::default());
        self.data_bytes >= room_bytes - room_bytes / 16
    }

    pub(crate) fn is_mostly_lasting(&self) -> bool {
        self.lasting_bytes() > self.room_bytes() / 100 * MAX_FIXED_PERCENT
    }

    pub(crate) fn data_bytes(&self) -> u64 {
        self.data_bytes
    }

    fn open_match_bytes(&self) -> u64 {
        self.usage.footprint(PARTS.name())
    }

    fn room_for_data(&self, reprieve: &Reprieve) -> u64 {
        let fixed_bytes = self.charged_bytes - self.data_bytes + self.sink_bytes;
        let by_disk = |capacity| left_for_data(capacity, fixed_bytes) + self.segments.sum().bucket_bytes;
        self.capacity_bytes().map_or(u64::MAX, by_disk).min(self.room_by_quota(reprieve))
    }

    fn room_by_quota(&self, reprieve: &Reprieve) -> u64 {
        let left_bytes = left_for_data(self.quota_bytes, self.charged_bytes - self.data_bytes);
        if self.has_limits { left_bytes.max(reprieve.data_bytes) } else { u64::MAX }
    }

    fn capacity_bytes(&self) -> Option<u64> {
        let on_disk_bytes = (self.charged_bytes + self.sink_bytes).saturating_sub(self.segments.sum().bucket_bytes);
        disk::capacity_bytes(self.disk?, on_disk_bytes)
    }
}

/// What data may take of `room_bytes`, beside `fixed_bytes` that cannot be removed.
fn left_for_data(room_bytes: u64, fixed_bytes: u64) -> u64 {
    let percent = |percent: u64| (u128::from(room_bytes) * u128::from(percent) / 100) as u64;
    percent(FULL_PERCENT) - fixed_bytes.min(percent(MAX_FIXED_PERCENT))
}

impl KindSizes {
    /// What one kind takes, with its indexes. For matches, that includes the players' histories.
    pub fn of(&self, kind: DataKind) -> u64 {
        self.0[kind as usize]
    }
}
