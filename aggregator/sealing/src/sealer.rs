//! The one that runs all jobs on segments, and speaks for the files.

use std::{collections::BTreeSet, fs::File, sync::Arc, time::Duration};

use bytes::Bytes;
use matchspool_model::{
    DataKind,
    segments::{Segment, SegmentFile},
};
use matchspool_queue::Losses;
use matchspool_segments::Files;
use matchspool_state::{State, backup, copy, recovery, segments::identity};
use matchspool_tables::events;
use parking_lot::Mutex;

use crate::{
    Error, Result,
    checking::{self, Scrubber},
    erasing, merging, moving, rolling_up,
    sealing::Passes,
    sweeping::Sweeper,
    unsealed::MAX_STRETCH_BYTES,
    workshop::{Commit, Scope, Workshop, open},
};

/// After a failure of the files, nothing is tried for so long.
const RETRY_MS: u64 = 2_000;

/// A request that failed can still take effect much later, so the files are audited this often whatever happens.
pub(crate) const AUDIT_INTERVAL_MS: u64 = 60 * 60 * 1000;

/// Keeps one aggregator's segments. Without anywhere to put files, it seals nothing and only ends erasures.
#[derive(Debug)]
pub struct Sealer {
    pub(crate) state: Arc<State>,
    files: Files,
    interval: Duration,
    /// It is held for a whole round.
    jobs: Mutex<Jobs>,
    /// The paths of the files that a read could not make sense of.
    suspects: Mutex<BTreeSet<String>>,
    /// The same paths, for the jobs on a cluster's segments.
    pub(crate) shared_suspects: Mutex<BTreeSet<String>>,
    /// When the last round failed for the files' sake, and why.
    failure: Mutex<Option<(i64, String)>>,
}

/// What the jobs remember between rounds. After a restart they find it out again.
#[derive(Debug, Default)]
struct Jobs {
    passes: Passes,
    sweeper: Sweeper,
    scrubber: Scrubber,
    /// When the files were last audited, and how the store stood then. It is `None` while there may be files that nothing names.
    audited: Option<(i64, Standing)>,
}

/// Any change in this calls for an audit.
#[derive(Debug, Clone, Copy, PartialEq)]
struct Standing {
    generation: u64,
    has_loss: bool,
}

impl Sealer {
    /// One that seals what `state` has into `files`, at each `interval`.
    pub fn new(state: Arc<State>, files: Files, interval: Duration) -> Self {
        let (jobs, suspects, shared_suspects, failure) = Default::default();
        Self { state, files, interval, jobs, suspects, shared_suspects, failure }
    }

    /// How long records wait to be sealed, at most.
    pub fn interval(&self) -> Duration {
        self.interval
    }

    /// The files, for reading.
    pub fn files(&self) -> &Files {
        &self.files
    }

    /// Why nothing is being sealed just now, if there is a reason.
    pub fn trouble(&self) -> Option<String> {
        self.files.outage().or_else(|| Some(self.failure.lock().as_ref()?.1.clone()))
    }

    /// Has the file at `path` looked at, which a read has found missing or damaged.
    pub fn suspect(&self, path: &str) {
        self.suspects.lock().insert(path.into());
        self.shared_suspects.lock().insert(path.into());
    }

    /// Whether there may be enough events for a full stretch. It does not block.
    pub fn has_backlog(&self) -> bool {
        self.state.store().table_bytes(DataKind::Events.table()) >= MAX_STRETCH_BYTES
    }

    /// Has the next rounds seal all that there is, however new.
    pub fn hasten(&self) {
        self.jobs.lock().passes.hasten();
    }

    /// Takes a step of each job that is due, and says whether any was. A failure of the files is its [`trouble`](Self::trouble).
    pub fn round(&self, now_ms: i64, commit: Commit<'_>) -> matchspool_queue::Result<bool> {
        let mut jobs = self.jobs.lock();
        if self.failure.lock().as_ref().is_some_and(|(failed_ms, _)| now_ms.abs_diff(*failed_ms) < RETRY_MS) {
            return Ok(false);
        }
        // A failure that the jobs on a cluster's segments meet during this round is not cured by it.
        let had_failed = self.failure.lock().is_some();
        match self.take_steps(&mut jobs, now_ms, commit).inspect_err(|_| jobs.audited = None) {
            Ok(has_worked) => {
                if had_failed && self.failure.lock().take().is_some() {
                    tracing::info!("sealing again");
                }
                Ok(has_worked)
            }
            Err(Error::Store(error)) => Err(error),
            Err(Error::Files(error)) => {
                self.note_failure(&error, now_ms);
                Ok(false)
            }
        }
    }

    /// See [`recovery::recover`].
    pub fn recover(&self, now_ms: i64) -> matchspool_queue::Result<()> {
        let _pin = self.files.pin();
        recovery::recover(&self.state, &|segment| self.players_in(segment), now_ms)
    }

    /// See [`recovery::recover_fully`].
    pub fn recover_fully(&self, now_ms: i64) -> matchspool_queue::Result<()> {
        let _pin = self.files.pin();
        recovery::recover_fully(&self.state, &|segment| self.players_in(segment), now_ms)
    }

    /// Writes a backup, segments included, into the empty `file`.
    pub fn back_up(&self, file: File) -> matchspool_queue::Result<()> {
        let _pin = self.files.pin();
        backup::write(&self.state, file, |file| Ok(self.fetch(file)?))
    }

    /// See [`copy::export`].
    pub fn export(&self, piece_bytes: usize, send: impl FnMut(Bytes) -> bool) -> matchspool_queue::Result<bool> {
        let _pin = self.files.pin();
        let fetch = |file: &_| self.fetch(file).inspect_err(|error| tracing::warn!(%error, "breaking off a copy")).ok();
        copy::export(&self.state, piece_bytes, fetch, send)
    }

    /// The files have failed, which is its trouble until an audit succeeds.
    pub(crate) fn note_failure(&self, error: &matchspool_segments::Error, now_ms: i64) {
        error.suspect_path().into_iter().for_each(|path| self.suspect(path));
        if self.failure.lock().replace((now_ms, error.to_string())).is_none() {
            tracing::warn!(%error, "cannot seal; records stay in the store meanwhile");
        }
    }

    fn take_steps(&self, jobs: &mut Jobs, now_ms: i64, commit: Commit<'_>) -> Result<bool> {
        let (is_partial, standing) = self.state.store().read(|txn| {
            let (generation, has_loss) = (identity::generation(txn)?, Losses::load(txn)?.unacknowledged.is_some());
            Ok((identity::is_being_copied(txn)?, Standing { generation, has_loss }))
        })?;
        if is_partial {
            return Ok(false);
        }
        let Standing { generation, has_loss } = standing;
        let workshop = Workshop {
            state: &self.state,
            files: &self.files,
            now_ms,
            scope: Scope::Own,
            generation,
            has_loss,
            commit,
        };

        // Reads do not ask an object store that has failed, so the audit is also what finds out that it is back.
        let is_fresh =
            |(audited_ms, then): (i64, _)| then == standing && now_ms.abs_diff(audited_ms) < AUDIT_INTERVAL_MS;
        let mut has_new_loss = false;
        if !jobs.audited.is_some_and(is_fresh) || self.trouble().is_some() {
            has_new_loss = checking::audit(workshop)?;
            jobs.audited = Some((now_ms, standing));
        }
        for path in std::mem::take(&mut *self.suspects.lock()) {
            has_new_loss |= checking::examine(workshop, &path)?;
        }
        // The jobs must know of it, or they would give up what an operator can still put back.
        if has_new_loss {
            return Ok(true);
        }

        // What frees room or ends an erasure comes first, since it must not wait for a write that keeps failing.
        let mut has_worked = jobs.sweeper.step(workshop)?;
        has_worked |= erasing::finish(workshop)?;
        has_worked |= rolling_up::step(workshop)?;
        has_worked |= erasing::step(workshop)?;
        let merges = merging::due(workshop)?;
        let are_merges_behind = merges.are_behind();
        has_worked |= merges.step(workshop)?;
        if !are_merges_behind {
            has_worked |= jobs.passes.step(workshop, u64::try_from(self.interval.as_millis()).unwrap_or(u64::MAX))?;
        }
        has_worked |= moving::step(workshop)?;
        jobs.scrubber.step(workshop)?;
        Ok(has_worked)
    }

    fn fetch(&self, file: &SegmentFile) -> Result<Bytes> {
        Ok(self
            .files
            .content(file)
            .inspect_err(|error| error.suspect_path().into_iter().for_each(|it| self.suspect(it)))?)
    }

    /// A file that is missing or damaged shows nobody.
    fn players_in(&self, segment: &Segment) -> matchspool_queue::Result<Vec<String>> {
        let ids = open(&self.state, &self.files, &segment.file).and_then(|file| Ok(events::player_ids(&file)?));
        match ids {
            Err(Error::Files(error)) if error.suspect_path().is_some() => Ok(Vec::new()),
            other => Ok(other?.into_iter().collect()),
        }
    }
}
