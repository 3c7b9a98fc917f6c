//! How much room the state has, and what must go to stay within it.
//!
//! Every size here is a footprint: the pages that rows take in the file. The tables fall into four classes.
//!
//! | Class | Is | When room is short |
//! |---|---|---|
//! | Data | The kinds that have a retention limit, with their indexes, and players' histories | The oldest goes |
//! | Waiting | The records of open matches, and held batches | Intake stops if they take half of the room |
//! | Lasting | Ratings, running totals, and what tells a second copy | It stays, but the oldest outcomes of matches [settle](crate::ratings) |
//! | Sinks | Outboxes and dead letters | They have quotas of their own, and count only against the disk |

use std::cmp::Reverse;

use matchspool_model::{DataKind, Retention};
use matchspool_queue::{DiskSpace, Usage};

use crate::{
    disk,
    intake::{
        held::{NEWER_FORMATS, UNKNOWN_KINDS},
        open_matches::PARTS,
    },
    outbox::is_sink_table,
    reprieve::Reprieve,
    views::{
        documents::{ARRIVALS, INDEX, LOCATORS},
        events,
        players::HISTORY,
        shares::Share,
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
    quota_bytes: u64,
    /// Whether the quota and the kinds' sizes are enforced. The disk's size always is.
    has_limits: bool,
    disk: Option<DiskSpace>,
    data_bytes: u64,
    held_bytes: u64,
    sink_bytes: u64,
    charged_bytes: u64,
}

/// How much each kind of data takes.
#[derive(Debug)]
pub struct KindSizes([u64; DataKind::ALL.len()]);

impl Space {
    pub(crate) fn new(usage: Usage, quota_bytes: u64, has_limits: bool, disk: Option<DiskSpace>) -> Self {
        let sum = |tables: &mut dyn Iterator<Item = &str>| tables.map(|table| usage.footprint(table)).sum::<u64>();
        let with_data = [INDEX.name(), LOCATORS.name(), ARRIVALS.name(), events::SUMMARIES.name(), HISTORY.name()];
        let data_bytes = sum(&mut DataKind::ALL.map(DataKind::table).into_iter().chain(with_data));
        let held_bytes = sum(&mut [NEWER_FORMATS.name(), UNKNOWN_KINDS.name()].into_iter());
        let sink_bytes = sum(&mut usage.tables().filter(|table| is_sink_table(table)));
        let charged_bytes = usage.total_footprint() - sink_bytes;
        Self { usage, quota_bytes, has_limits, disk, data_bytes, held_bytes, sink_bytes, charged_bytes }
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
        KindSizes(sizes)
    }

    /// The kinds that should give up their oldest, each with how much is too much. The first goes first.
    pub(crate) fn excesses(
        &self,
        sizes: &KindSizes,
        retention: &Retention,
        reprieve: &Reprieve,
    ) -> Vec<(DataKind, u64)> {
        let max_bytes = |kind| retention.limit(kind).max_bytes.max(reprieve.bytes_of(kind));
        let mut excesses = Vec::new();
        if self.has_limits {
            excesses.extend(DataKind::ALL.map(|kind| (kind, sizes.of(kind).saturating_sub(max_bytes(kind)))));
        }

        let room_bytes = self.room_for_data(reprieve);
        if self.data_bytes > room_bytes {
            // Bulk data goes first, but keeps a quarter of the room, or a store full of matches would show no new event.
            let bulk_bytes: u64 = DataKind::ALL.into_iter().filter(|kind| kind.is_bulk()).map(|it| sizes.of(it)).sum();
            let bulk_goes_first = bulk_bytes > room_bytes / 4;
            let fullness = |kind| (u128::from(sizes.of(kind)) << u64::BITS) / u128::from(max_bytes(kind).max(1));

            let mut kinds = DataKind::ALL;
            kinds.sort_by_key(|kind| Reverse((kind.is_bulk() == bulk_goes_first, fullness(*kind))));
            excesses.extend(kinds.map(|kind| (kind, sizes.of(kind).min(self.data_bytes - room_bytes))));
        }
        excesses.retain(|(_, bytes)| *bytes > 0);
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
        let percent = |total: u64, percent: u64| (u128::from(total) * u128::from(percent) / 100) as u64;
        let left = |total, fixed: u64| percent(total, FULL_PERCENT) - fixed.min(percent(total, MAX_FIXED_PERCENT));
        let fixed_bytes = self.charged_bytes - self.data_bytes;
        let by_quota = self.has_limits.then(|| left(self.quota_bytes, fixed_bytes).max(reprieve.data_bytes));
        let by_disk = self.capacity_bytes().map(|capacity| left(capacity, fixed_bytes + self.sink_bytes));
        by_quota.into_iter().chain(by_disk).min().unwrap_or(u64::MAX)
    }

    fn capacity_bytes(&self) -> Option<u64> {
        disk::capacity_bytes(self.disk?, self.charged_bytes + self.sink_bytes)
    }
}

impl KindSizes {
    /// What one kind takes, with its indexes. For matches, that includes the players' histories.
    pub fn of(&self, kind: DataKind) -> u64 {
        self.0[kind as usize]
    }
}
