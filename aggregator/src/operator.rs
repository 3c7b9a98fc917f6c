//! What operators ask of a running aggregator through its API, apart from reading.

use std::{
    sync::{Arc, OnceLock},
    time::{Duration, Instant},
};

use matchspool_model::{
    Item,
    command::{Command, Disposal, Dispose, Job, Selection},
    diagnosis::{Triage, Upload, UploadStep},
};
use matchspool_queue::ReadTxn;
use matchspool_state::ratings::accounts::Player;
use matchspool_state::{
    Answer, Erasures, PendingErasure, State,
    outbox::dead_letters,
    ratings::{Refusal, league::League, preview::DryRun},
};
use matchspool_web::{Control, ControlError, ErasureReport, Moderation, Pending};
use tokio::{sync::broadcast, time::timeout};

use crate::{
    clock::now_ms,
    committer::Committer,
    dry_runs::DryRuns,
    errors::{Error, blocking},
    membership::Membership,
    planner::Planner,
    upkeep::Upkeep,
};

/// How long a request to erase a player waits for the stored data to be rewritten.
const ERASURE_PATIENCE: Duration = Duration::from_secs(5);

/// How long it rests when that must wait, such as for a query that is reading an old file.
const ERASURE_POLL: Duration = Duration::from_millis(20);

/// How long a correction waits for the ratings to follow, and how often it looks.
const REPLAY_PATIENCE: Duration = Duration::from_secs(5);
const REPLAY_POLL: Duration = Duration::from_millis(20);

/// How often a correction is made anew because its match has changed since it was read.
const MAX_ATTEMPTS: usize = 5;

/// Every read passes through the pending erasures, so there may be only so many.
const MAX_PENDING_ERASURES: usize = 1000;

pub(crate) struct Operator {
    pub(crate) state: Arc<State>,
    pub(crate) planner: Arc<Planner>,
    pub(crate) committer: Arc<Committer>,
    pub(crate) upkeep: Arc<Upkeep>,
    /// It is set if the aggregator is one of a cluster.
    pub(crate) membership: Arc<OnceLock<Arc<Membership>>>,
    pub(crate) dry_runs: Arc<DryRuns>,
}

impl Control for Operator {
    fn trouble(&self) -> Option<String> {
        let own = self.state.trouble().map(|trouble| trouble.to_string());
        own.or_else(|| self.membership.get()?.cluster.trouble())
    }

    fn cluster_status(&self) -> Option<serde_json::Value> {
        Some(self.membership.get()?.cluster.status())
    }

    fn is_configured(&self, project: &str) -> bool {
        self.planner.preparer().projects.contains_key(project)
    }

    fn metric_names(&self) -> Vec<String> {
        self.planner.preparer().rules.metric_names().map(String::from).collect()
    }

    fn subscribe(&self) -> broadcast::Receiver<Arc<[Item]>> {
        self.committer.subscribe()
    }

    fn erase_player(&self, project: String, raw_or_hashed_id: String) -> Pending<'_, ErasureReport> {
        Box::pin(async move {
            if self.read(|_, txn| Erasures::pending(txn)).await?.count() >= MAX_PENDING_ERASURES {
                let cause = format!("{MAX_PENDING_ERASURES} erasures are under way; try again when some have finished");
                return Err(ControlError::TooMany(cause));
            }
            let (name, player_id) = (project.clone(), self.planner.hashed_id(&project, &raw_or_hashed_id));
            let merged_ids = self.read(move |_, txn| Player::other_ids(txn, &name, &player_id)).await?;
            match self.request(self.planner.erase(project, &raw_or_hashed_id)).await? {
                Some(Answer::Erasing(begun)) => Ok(self.see_through(begun, merged_ids).await?),
                _ => Err(Error::Behind.into()),
            }
        })
    }

    fn hashed_id(&self, project: &str, raw_or_hashed_id: &str) -> String {
        self.planner.hashed_id(project, raw_or_hashed_id)
    }

    fn moderate(&self, project: String, moderation: Moderation) -> Pending<'_, bool> {
        Box::pin(async move {
            self.correct(&project, moderation).await??;
            Ok(self.wait_for_ratings(project).await?)
        })
    }

    fn begin_rescore(&self, project: String, is_dry_run: bool) -> Pending<'_, ()> {
        Box::pin(async move {
            if is_dry_run {
                return self.dry_runs.begin(&self.state, self.planner.preparer(), project);
            }
            self.request(Planner::begin_rescore(&project)).await?;
            self.upkeep.wake();
            Ok(())
        })
    }

    fn dry_run(&self, project: &str) -> Option<DryRun> {
        self.dry_runs.latest(project)
    }

    fn rules_version(&self) -> String {
        self.planner.preparer().rules.version().into()
    }

    fn upload(&self, step: Upload) -> Pending<'_, ()> {
        Box::pin(async move {
            if let Some(trouble) = self.state.trouble() {
                return Err(Error::from(trouble).into());
            }
            let is_last = matches!(step.step, Some(UploadStep::Finish(_)));
            let Some(Answer::Uploaded(outcome)) = self.request(Command::Upload(step)).await? else {
                return Err(Error::Behind.into());
            };
            outcome.map_err(|incomplete| ControlError::Impossible(incomplete.to_string()))?;
            if is_last {
                // One step names the few crashes that most modules have, so they have their names when the upload ends.
                self.upkeep.commit_in_turn(vec![Command::Work(Job::Symbolication.into())]).await?;
            }
            Ok(())
        })
    }

    fn triage(&self, triage: Triage) -> Pending<'_, ()> {
        Box::pin(async move { Ok(self.request(Command::Triage(triage)).await.map(drop)?) })
    }

    fn dispose(&self, selection: Selection, disposal: Disposal) -> Pending<'_, u64> {
        Box::pin(async move { Ok(self.dispose_in_steps(selection, disposal).await?) })
    }
}

impl Operator {
    /// Applies `command` on every replica, and returns what it had to say here.
    async fn request(&self, command: Command) -> Result<Option<Answer>, Error> {
        if let Some(membership) = self.membership.get() {
            return membership.request(command, now_ms()).await.map(Some);
        }
        self.upkeep.commit_in_turn(vec![command]).await
    }

    async fn correct(&self, project: &str, moderation: Moderation) -> Result<Result<(), ControlError>, Error> {
        for _ in 0..MAX_ATTEMPTS {
            let (planner, project, moderation) = (self.planner.clone(), project.to_owned(), moderation.clone());
            let command = blocking(move || planner.moderate(&project, moderation)).await?;
            let Some(Answer::Corrected(verdict)) = self.request(command).await? else { return Err(Error::Behind) };
            if verdict != Err(Refusal::Overtaken) {
                return Ok(verdict.map_err(refused));
            }
        }
        Ok(Err(refused(Refusal::Overtaken)))
    }

    /// Says whether the project's ratings came up to date in time.
    async fn wait_for_ratings(&self, project: String) -> Result<bool, Error> {
        let started = Instant::now();
        loop {
            let project = project.clone();
            let league = self.read(move |_, txn| League::load(txn, &project)).await?;
            if league.is_up_to_date() || league.is_rescoring() || started.elapsed() >= REPLAY_PATIENCE {
                return Ok(league.is_up_to_date());
            }
            self.upkeep.wake();
            tokio::time::sleep(REPLAY_POLL).await;
        }
    }

    /// Takes steps of the erasure's job for a while, since most erasures need only one.
    async fn see_through(&self, mut latest: PendingErasure, merged_ids: Vec<String>) -> Result<ErasureReport, Error> {
        let (number, started) = (latest.erasure.number, Instant::now());
        let finished = loop {
            if !latest.has_left_rows {
                self.upkeep.commit_in_turn(vec![Command::Work(Job::Erasure.into())]).await?;
            } else if !timeout(ERASURE_PATIENCE.saturating_sub(started.elapsed()), self.upkeep.seal())
                .await
                .unwrap_or(Ok(true))?
            {
                tokio::time::sleep(ERASURE_POLL).await;
            }
            let Some(progress) = self.read(move |_, txn| PendingErasure::load(txn, number)).await? else { break true };
            latest = progress;
            if started.elapsed() >= ERASURE_PATIENCE {
                break false;
            }
        };
        // Another task may have taken the last step, and has told the committer once that task's turn is over.
        self.upkeep.wait_for_turn().await;
        let PendingErasure { erasure, counts, .. } = self.committer.take_finished_erasure(number).unwrap_or(latest);
        Ok(ErasureReport { player_id: erasure.player_id, merged_ids, erased: counts, finished })
    }

    async fn dispose_in_steps(&self, selection: Selection, disposal: Disposal) -> Result<u64, Error> {
        // A letter that is replayed and refused again gets a new id, and must not be replayed for ever.
        let newest_id = self.read(|_, txn| dead_letters::last_id(txn)).await?;
        let (mut from_id, last_id) = selection.id.map_or((0, newest_id), |id| (id, id));
        let mut disposed = 0;
        loop {
            let selected = selection.clone();
            let span = self
                .read(move |state, txn| dead_letters::next_span(txn, state.settings(), &selected, from_id..=last_id));
            let Some(span) = span.await? else { return Ok(disposed) };

            let (selection, disposal) = (selection.clone(), disposal.into());
            let step = Dispose { selection, disposal, first_id: *span.start(), last_id: *span.end() };
            if let Some(Answer::Disposed(letters)) = self.request(Command::Dispose(step)).await? {
                disposed += letters;
            }
            if *span.end() == last_id {
                return Ok(disposed);
            }
            from_id = span.end() + 1;
        }
    }

    async fn read<T: Send + 'static>(
        &self,
        look: impl FnOnce(&State, &ReadTxn<'_>) -> matchspool_queue::Result<T> + Send + 'static,
    ) -> Result<T, Error> {
        let state = self.state.clone();
        blocking(move || state.store().read(|txn| look(&state, txn))).await
    }
}

fn refused(refusal: Refusal) -> ControlError {
    match refusal {
        Refusal::UnknownMatch(_) | Refusal::UnknownPlayer(_) => ControlError::NotFound(refusal.to_string()),
        Refusal::Settled(_) | Refusal::TooManyIds | Refusal::Overtaken => ControlError::Impossible(refusal.to_string()),
    }
}

impl From<Error> for ControlError {
    fn from(error: Error) -> Self {
        Self::Unavailable(error.to_string())
    }
}
