//! Removing the servers, builds, crash groups and encounter statistics that nothing has touched for long.

use matchspool_model::DataKind;
use matchspool_queue::{Read, Result};

use crate::{
    ages::Ages,
    context::Context,
    sweep::{self, remove_expired},
    views::{crash_groups, encounters, fleet, slices},
};

#[derive(Clone, Copy)]
pub(super) enum Summary {
    Servers,
    Builds,
    Slices,
    CrashGroups,
    Encounters,
}

/// The first table that may have something to remove.
pub(super) fn next(txn: &impl Read, ages: Ages<'_>) -> Result<Option<Summary>> {
    for summary in [Summary::Servers, Summary::Builds, Summary::Slices, Summary::CrashGroups, Summary::Encounters] {
        if sweep::is_due(txn, summary.table(), summary.oldest_ms(ages), ages.now_ms)? {
            return Ok(Some(summary));
        }
    }
    Ok(None)
}

impl Summary {
    pub(super) fn step(self, context: Context<'_>) -> Result<()> {
        let oldest_ms = self.oldest_ms(context.ages());
        let rows = context.settings.budget.rows();
        match self {
            Self::Servers => remove_expired(context, &fleet::SERVERS, oldest_ms, rows, |row| row.totals.touched_ms),
            Self::Builds => remove_expired(context, &fleet::BUILDS, oldest_ms, rows, |row| row.touched_ms),
            Self::Slices => remove_expired(context, &slices::SLICES, oldest_ms, rows, |row| row.touched_ms),
            Self::CrashGroups => remove_expired(context, &crash_groups::GROUPS, oldest_ms, rows, |row| row.touched_ms),
            Self::Encounters => remove_expired(context, &encounters::SUMMARIES, oldest_ms, rows, |row| row.touched_ms),
        }
    }

    fn table(self) -> &'static str {
        match self {
            Self::Servers => fleet::SERVERS.name(),
            Self::Builds => fleet::BUILDS.name(),
            Self::Slices => slices::SLICES.name(),
            Self::CrashGroups => crash_groups::GROUPS.name(),
            Self::Encounters => encounters::SUMMARIES.name(),
        }
    }

    /// Each is kept for as long as the data that it sums up.
    fn oldest_ms(self, ages: Ages<'_>) -> i64 {
        let oldest_of = |kind| ages.oldest_ms(kind);
        match self {
            Self::Servers => oldest_of(DataKind::Rollups).min(oldest_of(DataKind::Heartbeats)),
            Self::Builds | Self::Slices => oldest_of(DataKind::Rollups),
            Self::CrashGroups => oldest_of(DataKind::Crashes),
            Self::Encounters => oldest_of(DataKind::Encounters),
        }
    }
}
