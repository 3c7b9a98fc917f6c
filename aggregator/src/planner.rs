//! Making commands. The planner reads the state and does the heavy work, but never writes and has no clock.

use std::sync::Arc;

use matchspool_model::{
    Partitions,
    command::{Command, Erase},
};
use matchspool_prepare::{Arrival, Preparer};
use matchspool_proto::hash_player_id;
use matchspool_queue::Result;
use matchspool_state::{
    State, forgetting,
    intake::{
        closing::{self, Due, Watch},
        held,
    },
};

use crate::spans;

#[derive(Debug)]
pub(crate) struct Planner {
    state: Arc<State>,
    preparer: Preparer,
}

/// Which open matches are to be closed.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Closable {
    pub(crate) partitions: Partitions,
    /// See [`Watch::listening_since_ms`].
    pub(crate) listening_since_ms: i64,
    /// Only those whose deadline is no later than this.
    pub(crate) until_ms: i64,
}

/// One step in closing matches.
pub(crate) struct Closings {
    pub(crate) commands: Vec<Command>,
    /// Whether further matches that have all their records may be waiting.
    pub(crate) has_backlog: bool,
}

impl Planner {
    pub(crate) fn new(state: Arc<State>, preparer: Preparer) -> Self {
        Self { state, preparer }
    }

    pub(crate) fn preparer(&self) -> &Preparer {
        &self.preparer
    }

    pub(crate) fn ingest(&self, arrivals: Vec<Arrival>, now_ms: i64) -> Vec<Command> {
        let _span = spans::prepare(arrivals.len()).entered();
        arrivals.into_iter().map(|arrival| self.preparer.ingest(arrival, now_ms)).collect()
    }

    /// `player_id` is raw or hashed.
    pub(crate) fn erase(&self, project: String, player_id: &str) -> Command {
        let player_id = hash_player_id(&self.preparer.project(&project).namespace, player_id);
        Command::Erase(Erase { project, player_id })
    }

    /// The matches that have all their records by now, if there are any, for an aggregator that runs alone.
    pub(crate) fn whole_matches(&self) -> Result<Option<Closable>> {
        self.state.store().read(|txn| {
            let until_ms = closing::last_whole_deadline(txn)?;
            let has_any = closing::count_due(txn, until_ms, 1)? > 0;
            Ok(has_any.then_some(Closable { partitions: Partitions::ALL, listening_since_ms: 0, until_ms }))
        })
    }

    /// Scores or postpones the first of the `closable` matches, as many as fit in one step.
    pub(crate) fn closings(&self, closable: Closable, now_ms: i64) -> Result<Closings> {
        let Closable { partitions, listening_since_ms, until_ms } = closable;
        let watch = Watch { partitions, listening_since_ms, until_ms, grace_ms: self.preparer.match_grace_ms };
        // The snapshot ends before the scoring begins.
        let (all_due, has_more) =
            self.state.store().read(|txn| closing::due(txn, watch, self.state.settings().budget))?;
        let has_backlog = has_more && matches!(all_due.last(), Some(Due::Close(open)) if open.has_all);

        let _span = (!all_due.is_empty()).then(|| spans::close(all_due.len()).entered());
        let commands = all_due.into_iter().map(|due| match due {
            Due::Close(open) => self.preparer.close(*open, now_ms),
            Due::Postpone(postpone) => Command::PostponeMatch(postpone),
        });
        Ok(Closings { commands: commands.collect(), has_backlog })
    }

    /// The next steps of the work on shared state that no batch causes: applying the held batches that this release
    /// can read, and forgetting. In a cluster, one aggregator does it for all.
    pub(crate) fn ageing(&self, now_ms: i64) -> Result<Vec<Command>> {
        /// A batch is held compressed, and can be many times its size once opened.
        const HELD_BYTES_DIVISOR: usize = 16;

        let settings = self.state.settings();
        let (held, forgets) = self.state.store().read(|txn| {
            let readable = |batch: &_| self.preparer.abilities.can_release(batch);
            let held = held::releasable(txn, readable, settings.budget.entry_bytes / HELD_BYTES_DIVISOR)?;
            Ok((held, forgetting::due(txn, settings, now_ms)?))
        })?;
        if !held.is_empty() {
            tracing::info!(batches = held.len(), "applying batches that an earlier release could not read");
            // Their sources are not forgotten in the meantime, since those tell which of them are second copies.
            return Ok(held.into_iter().map(|(key, batch)| self.preparer.release(key, &batch)).collect());
        }
        Ok(forgets.into_iter().map(Command::Forget).collect())
    }

    /// A step of each job that is due. They are this aggregator's own, and never go through a cluster's log.
    pub(crate) fn job_steps(&self, now_ms: i64) -> Result<Vec<Command>> {
        let due_jobs = self.state.store().read(|txn| self.state.due_jobs(txn, now_ms))?;
        Ok(due_jobs.into_iter().map(|due| Command::Work(due.job.into())).collect())
    }
}
