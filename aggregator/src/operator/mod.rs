//! What operators ask of a running aggregator through its API, apart from reading.
//!
//! A change and its line in the audit log are one entry, so there is never one without the other.

mod correcting;
mod disposing;
mod erasing;
mod purging;

use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use matchspool_export::{Export, sinks::Trial};
use matchspool_model::{
    Item,
    alerts::Silence,
    audit::{Action, AuditEntry},
    command::{Command, Disposal, Entry, Job, Selection},
    diagnosis::{Decision, Triage, Upload, UploadStep, Verdict},
};
use matchspool_query::{Permit, may};
use matchspool_queue::ReadTxn;
use matchspool_state::{Answer, State, ratings::preview::DryRun};
use matchspool_web::{Control, ControlError, ErasureReport, Moderation, Pending};
use tokio::{sync::broadcast, time::timeout};

use crate::{
    clock::now_ms,
    committer::Committer,
    errors::{Error, blocking},
    membership::Membership,
    planner::Planner,
    upkeep::Upkeep,
};

/// How long an answer waits for the audit of something that is already done.
const RECORD_PATIENCE: Duration = Duration::from_secs(5);

pub(crate) struct Operator {
    pub(crate) state: Arc<State>,
    pub(crate) planner: Arc<Planner>,
    pub(crate) committer: Arc<Committer>,
    pub(crate) upkeep: Arc<Upkeep>,
    pub(crate) export: Arc<Export>,
    /// It is set if the aggregator is one of a cluster.
    pub(crate) membership: Arc<OnceLock<Arc<Membership>>>,
}

type Result<T> = std::result::Result<T, ControlError>;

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

    fn metric_names(&self, permit: &Permit<may::Read>) -> Vec<String> {
        self.planner.preparer().rules_of(permit.project()).metric_names().map(String::from).collect()
    }

    fn rules_version(&self, permit: &Permit<may::Read>) -> String {
        self.planner.preparer().rules_of(permit.project()).version().into()
    }

    fn subscribe(&self, _: &Permit<may::Read>) -> broadcast::Receiver<Arc<[Item]>> {
        let commits = self.committer.subscribe();
        self.membership.get().iter().for_each(|membership| membership.cluster.note_tail());
        commits
    }

    fn erase_player(&self, permit: Permit<may::Administer>, raw_or_hashed_id: String) -> Pending<'_, ErasureReport> {
        Box::pin(self.erase(permit, raw_or_hashed_id))
    }

    fn hashed_id(&self, permit: &Permit<may::Read>, raw_or_hashed_id: &str) -> String {
        self.planner.hashed_id(permit.project(), raw_or_hashed_id)
    }

    fn moderate(&self, permit: Permit<may::Moderate>, moderation: Moderation) -> Pending<'_, bool> {
        Box::pin(async move {
            self.correct(&permit, moderation).await?;
            self.wait_for_ratings(permit.project()).await
        })
    }

    fn begin_rescore(&self, permit: Permit<may::Administer>, is_dry_run: bool) -> Pending<'_, ()> {
        Box::pin(async move {
            let (project, preparer) = (permit.project(), self.planner.preparer());
            if is_dry_run {
                return self.committer.dry_runs.begin(&self.state, preparer, project.into());
            }
            let audit = permit.audit(Action::Rescore, preparer.rules_of(project).version());
            self.request(Planner::begin_rescore(project), Some(audit)).await?;
            self.upkeep.wake();
            Ok(())
        })
    }

    fn dry_run(&self, permit: &Permit<may::Read>) -> Option<DryRun> {
        self.committer.dry_runs.latest(permit.project())
    }

    fn upload(&self, permit: Permit<may::Upload>, step: Upload) -> Pending<'_, ()> {
        Box::pin(async move {
            if let Some(trouble) = self.state.trouble() {
                return Err(Error::from(trouble).into());
            }
            let audit = match &step.step {
                Some(UploadStep::Finish(whole)) => {
                    Some(permit.audit(Action::UploadSymbols, &format!("{} ({})", step.build_id, whole.name)))
                }
                _ => None,
            };
            let (is_last, step) = (audit.is_some(), Upload { project: permit.project().into(), ..step });
            let Some(Answer::Uploaded(outcome)) = self.request(Command::Upload(step), audit).await? else {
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

    fn triage(&self, permit: Permit<may::Moderate>, fingerprint: String, decision: Decision) -> Pending<'_, ()> {
        let action = match decision.verdict() {
            Verdict::Open => Action::ReopenCrashGroup,
            Verdict::Resolved => Action::ResolveCrashGroup,
            Verdict::Ignored => Action::IgnoreCrashGroup,
        };
        let audit = permit.audit(action, &fingerprint);
        self.change(Command::Triage(Triage { project: permit.project().into(), fingerprint, decision }), audit)
    }

    fn dispose(&self, permit: Permit<may::Administer>, selection: Selection, disposal: Disposal) -> Pending<'_, u64> {
        Box::pin(self.dispose_in_steps(permit, selection, disposal))
    }

    fn add_silence(&self, permit: Permit<may::Moderate>, silence: Silence) -> Pending<'_, ()> {
        let audit = permit.audit(Action::Silence, &format!("{}: {}", silence.id, silence.scope()));
        self.change(Command::Silence(Box::new(Silence { project: permit.scope().map(Into::into), ..silence })), audit)
    }

    fn lift_silence(&self, permit: Permit<may::Moderate>, silence: Silence) -> Pending<'_, ()> {
        let audit = permit.audit(Action::LiftSilence, &format!("{}: {}", silence.id, silence.scope()));
        self.change(Command::LiftSilence(silence.id), audit)
    }

    fn test_sink(&self, permit: Permit<may::Administer>, name: String) -> Pending<'_, Trial> {
        Box::pin(async move {
            let trial = self.export.test_sink(&name).await;
            let trial = trial.ok_or_else(|| ControlError::NotFound(format!("there is no sink {name:?}")))?;
            self.record(permit.audit(Action::TestSink, &name)).await;
            Ok(trial)
        })
    }

    fn purge(&self, permit: Permit<may::Administer>) -> Pending<'_, bool> {
        Box::pin(self.begin_purge_and_wait(permit))
    }
}

impl Operator {
    /// Adds to the audit log what has been done outside the state. That cannot be taken back, and may be the very cure
    /// for a store that takes nothing, so the process's log has to do if this fails.
    pub(crate) async fn record(&self, audit: AuditEntry) {
        let recorded = timeout(RECORD_PATIENCE, self.request(Command::Nothing(()), Some(audit.clone()))).await;
        if let Err(cause) = recorded.unwrap_or_else(|_| Err(ControlError::Unavailable("it is slow to answer".into()))) {
            audit.log();
            tracing::warn!(%cause, action = audit.action, "this may be missing from the audit log");
        }
    }

    fn change(&self, command: Command, audit: AuditEntry) -> Pending<'_, ()> {
        Box::pin(async move { self.request(command, Some(audit)).await.map(drop) })
    }

    /// Applies `command` on every replica, and returns what it had to say here.
    async fn request(&self, command: Command, audit: Option<AuditEntry>) -> Result<Option<Answer>> {
        let mut entry = Entry::new(now_ms(), [command]);
        entry.audit = audit.clone().map(Box::new);
        let answer = match self.membership.get() {
            Some(membership) => Some(membership.request(entry).await?),
            None => self.upkeep.commit_entry_in_turn(entry).await?,
        };
        audit.iter().filter(|_| !answer.as_ref().is_some_and(Answer::is_refusal)).for_each(AuditEntry::log);
        match answer {
            Some(Answer::Purging) => Err(ControlError::Impossible("the project is being purged".into())),
            answer => Ok(answer),
        }
    }

    async fn read<T: Send + 'static>(
        &self,
        look: impl FnOnce(&State, &ReadTxn<'_>) -> matchspool_queue::Result<T> + Send + 'static,
    ) -> Result<T> {
        let state = self.state.clone();
        Ok(blocking(move || state.store().read(|txn| look(&state, txn))).await?)
    }
}

impl From<Error> for ControlError {
    fn from(error: Error) -> Self {
        Self::Unavailable(error.to_string())
    }
}
