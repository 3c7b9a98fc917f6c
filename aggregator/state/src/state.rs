//! The state as its owner holds it: a store, and the settings that it is kept by.

use std::{collections::VecDeque, sync::Arc};

use matchspool_model::command::{Command, Entry, Job, Settlement};
use matchspool_queue::{Disk, KeyRange, Read, Result, Store, Timeline, WriteTxn};
use parking_lot::{Mutex, RwLock};

use crate::{
    ages::Ages,
    commit::{Applied, Queued, Surroundings, commit},
    erasure_list::ErasureList,
    intake::sources::SOURCES,
    jobs::{self, DueJob},
    position::POSITION,
    ratings::replay::Memories,
    reprieve::Reprieve,
    segments::{manifest, totals::Totals},
    settings::Settings,
    space::{KindSizes, Space, SpaceWarning, Trouble},
    version::FORMAT,
    views::shares,
};

/// Sources are stored in no order of time, so among this many is one that was heard from lately.
const SAMPLED_SOURCES: usize = 10_000;

/// An aggregator's stored state.
#[derive(Debug)]
pub struct State {
    store: Store,
    settings: RwLock<Arc<Settings>>,
    /// It is ahead of the stored one by a few seconds.
    timeline: Mutex<Timeline>,
    erasure_list: ErasureList,
    replays: Memories,
}

impl State {
    /// Opens or creates the state on `disk`. A file of an earlier version is served at once, and upgraded by a job.
    pub fn open(disk: impl Disk, erasure_list: ErasureList, settings: Settings, now_ms: i64) -> Result<Self> {
        let store = Store::open(disk, FORMAT)?;
        store.scrub_at_start()?;
        let timeline = store.read(|txn| Timeline::load(txn)?.map_or_else(|| guess_timeline(txn), Ok))?;
        let (settings, timeline) = (RwLock::new(Arc::new(settings)), Mutex::new(timeline));
        let state = Self { store, settings, timeline, erasure_list, replays: Memories::default() };
        if state.store.tables().is_empty() {
            // There is nothing to upgrade, and this says so before the first batch is stored.
            let step = Entry::new(now_ms, [Command::Work(Job::Upgrade.into())]);
            state.commit(&mut [Queued::own(step)].into(), now_ms)?;
        }
        if [manifest::OWN, manifest::SHARED].iter().any(|table| state.store.table_bytes(table.name()) > 0) {
            state.store.write(manifest::recount)?;
        }
        state.erasure_list.report_loss(&state.store)?;
        // No record waits yet, so this is the time to shrink a large file that is nearly empty. The store logs a
        // failure, and it shows as trouble.
        let _ = state.store.tend();
        Ok(state)
    }

    /// Lets stored data age. See [`Timeline::tick`].
    pub fn tick(&self, now_ms: i64, elapsed_ms: i64) -> Option<i64> {
        self.timeline.lock().tick(now_ms, elapsed_ms)
    }

    /// Lets stored data age. See [`Timeline::believe`].
    pub fn believe(&self, now_ms: i64) {
        self.timeline.lock().believe(now_ms);
    }

    /// The time that it has seen pass.
    pub fn timeline(&self) -> Timeline {
        self.timeline.lock().clone()
    }

    /// Stores the timeline, if `is_last_chance` or no commit has lately.
    pub fn save_timeline(&self, is_last_chance: bool) -> Result<()> {
        if is_last_chance || self.store.read(|txn| self.timeline().needs_saving(txn))? {
            self.store.write(|txn| self.timeline().save(txn))?;
        }
        Ok(())
    }

    /// Whether the store follows a cluster's log, or is on its way to.
    pub fn is_member(&self) -> bool {
        self.store.table_bytes(POSITION.name()) > 0
    }

    /// The file, for reading.
    pub fn store(&self) -> &Store {
        &self.store
    }

    /// The settings as they are now.
    pub fn settings(&self) -> Arc<Settings> {
        self.settings.read().clone()
    }

    /// Changes the settings from the next commit on.
    pub fn reconfigure(&self, change: impl FnOnce(&mut Settings)) {
        change(Arc::make_mut(&mut self.settings.write()));
    }

    /// Applies commands from the front of `queue` in one transaction, as many as its budget allows and at least one.
    /// `now_ms` is this aggregator's own time. After an error the commands may or may not have been applied, and the
    /// queue is of no more use.
    pub fn commit(&self, queue: &mut VecDeque<Queued>, now_ms: i64) -> Result<Vec<Applied>> {
        let timeline = {
            let mut timeline = self.timeline.lock();
            queue.iter().filter_map(Queued::stamp_ms).chain([now_ms]).for_each(|stamp_ms| timeline.note(stamp_ms));
            timeline.clone()
        };
        let Self { store, erasure_list, replays, .. } = self;
        let surroundings = Surroundings { settings: &self.settings(), timeline: &timeline, erasure_list, replays };
        commit(store, surroundings, queue, now_ms).inspect_err(|_| replays.clear())
    }

    /// The jobs that have work to do. Each gets on by a [`Command::Work`].
    pub fn due_jobs(&self, txn: &impl Read, now_ms: i64) -> Result<Vec<DueJob>> {
        let settings = self.settings();
        let ages = Ages { retention: &settings.retention, timeline: &self.timeline(), now_ms };
        jobs::due(txn, &settings, &self.store.usage(), self.store.disk_space(), ages)
    }

    /// Whether the rows are fit to be sealed. They are not during an upgrade, nor right after damage.
    pub fn can_seal(&self, txn: &impl Read) -> Result<bool> {
        jobs::are_rows_in_order(txn, &self.store.usage())
    }

    /// How the tables stand with the quota and the disk.
    pub fn space(&self) -> Space {
        // A store that cannot be read says so as its trouble.
        let segments = self.store.read(|txn| Totals::load(txn)).unwrap_or_default();
        jobs::space(self.store.usage(), segments, &self.settings(), self.store.disk_space())
    }

    /// How much each kind of data takes.
    pub fn kind_sizes(&self, txn: &impl Read) -> Result<KindSizes> {
        Ok(self.space().kind_sizes(&shares::all(txn)?))
    }

    /// What an operator should know about the room.
    pub fn space_warnings(&self, txn: &impl Read) -> Result<Vec<SpaceWarning>> {
        let timeline = self.timeline();
        let (space, days) = (self.space(), Reprieve::current(txn, &timeline)?.days_left(&timeline));
        let mut warnings = Vec::new();
        if days > 0 && space.is_over_limits(&self.kind_sizes(txn)?, &self.settings().retention) {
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

    pub(crate) fn erasure_list(&self) -> &ErasureList {
        &self.erasure_list
    }

    /// The store has been given another aggregator's rows, and with them its timeline, unless that was of version 1.
    pub(crate) fn adopt_timeline(&self, txn: &WriteTxn<'_>, theirs: Option<Timeline>) -> Result<()> {
        let timeline = theirs.map_or_else(|| guess_timeline(txn), Ok)?;
        timeline.save(txn)?;
        *self.timeline.lock() = timeline;
        self.replays.clear();
        Ok(())
    }
}

/// Commits what a sink has taken or refused. That depends on no setting, so a courier needs only the store.
pub fn settle(store: &Store, settlement: Settlement, now_ms: i64) -> Result<()> {
    let entry = Entry::new(now_ms, [Command::Settle(settlement)]);
    let (settings, timeline, erasure_list, replays) = &Default::default();
    commit(store, Surroundings { settings, timeline, erasure_list, replays }, &mut [Queued::own(entry)].into(), now_ms)
        .map(drop)
}

/// For rows that have no timeline, goes by about when they last took a batch. A time that is too early only keeps them longer.
fn guess_timeline(txn: &impl Read) -> Result<Timeline> {
    let sources = SOURCES.list(txn, &KeyRange::all(), SAMPLED_SOURCES)?;
    Ok(sources.into_iter().map(|(_, source)| source.seen_ms).max().map(Timeline::resumed_at).unwrap_or_default())
}
