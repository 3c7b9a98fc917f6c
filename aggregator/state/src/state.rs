//! The state as its owner holds it: a store, and the settings that it is kept by.

use std::collections::VecDeque;

use matchspool_model::command::{Command, Entry, Job, Settlement};
use matchspool_queue::{Disk, Read, Result, Store};

use crate::{
    commit::{Applied, Queued, commit},
    jobs::{self, DueJob},
    reprieve::Reprieve,
    settings::Settings,
    space::{KindSizes, Space, SpaceWarning, Trouble},
    version::FORMAT,
    views::shares,
};

/// An aggregator's stored state.
#[derive(Debug)]
pub struct State {
    store: Store,
    settings: Settings,
}

impl State {
    /// Opens or creates the state on `disk`. A file of an earlier version is served at once, and upgraded by a job.
    pub fn open(disk: impl Disk, settings: Settings, now_ms: i64) -> Result<Self> {
        let state = Self { store: Store::open(disk, FORMAT)?, settings };
        if state.store.tables().is_empty() {
            // There is nothing to upgrade, and this says so before the first batch is stored.
            let step = Entry::new(now_ms, [Command::Work(Job::Upgrade.into())]);
            state.commit(&mut [Queued::own(step)].into(), now_ms)?;
        }
        // No record waits yet, so this is the time to shrink a large file that is nearly empty. The store logs a
        // failure, and it shows as trouble.
        let _ = state.store.tend();
        Ok(state)
    }

    /// The file, for reading.
    pub fn store(&self) -> &Store {
        &self.store
    }

    /// The settings that it was opened with.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Applies commands from the front of `queue` in one transaction, as many as its budget allows and at least one.
    /// `now_ms` is this aggregator's own time. After an error the commands may or may not have been applied, and the
    /// queue is of no more use.
    pub fn commit(&self, queue: &mut VecDeque<Queued>, now_ms: i64) -> Result<Vec<Applied>> {
        commit(&self.store, &self.settings, queue, now_ms)
    }

    /// The jobs that have work to do. Each gets on by a [`Command::Work`].
    pub fn due_jobs(&self, txn: &impl Read, now_ms: i64) -> Result<Vec<DueJob>> {
        jobs::due(txn, &self.settings, &self.store.usage(), self.store.disk_space(), now_ms)
    }

    /// How the tables stand with the quota and the disk.
    pub fn space(&self) -> Space {
        jobs::space(self.store.usage(), &self.settings, self.store.disk_space())
    }

    /// How much each kind of data takes.
    pub fn kind_sizes(&self, txn: &impl Read) -> Result<KindSizes> {
        Ok(self.space().kind_sizes(&shares::all(txn)?))
    }

    /// What an operator should know about the room.
    pub fn space_warnings(&self, txn: &impl Read, now_ms: i64) -> Result<Vec<SpaceWarning>> {
        let (space, days) = (self.space(), Reprieve::current(txn, now_ms)?.days_left(now_ms));
        let mut warnings = Vec::new();
        if days > 0 && space.is_over_limits(&self.kind_sizes(txn)?, &self.settings.retention) {
            warnings.push(SpaceWarning::OverLimits { days });
        } else if space.is_full() {
            warnings.push(SpaceWarning::Full);
        }
        warnings.extend(space.is_mostly_lasting().then_some(SpaceWarning::MostlyLasting));
        Ok(warnings)
    }

    /// Why no batch should be taken just now, if there is a reason.
    pub fn trouble(&self) -> Option<Trouble> {
        self.store.failure().map(Trouble::Store).or_else(|| self.space().trouble())
    }
}

/// Commits what a sink has taken or refused. That depends on no setting, so a courier needs only the store.
pub fn settle(store: &Store, settlement: Settlement, now_ms: i64) -> Result<()> {
    let entry = Entry::new(now_ms, [Command::Settle(settlement)]);
    commit(store, &Settings::default(), &mut [Queued::own(entry)].into(), now_ms).map(drop)
}
