//! Making commands. The planner reads the state and does the heavy work, but never writes and has no clock.

use std::{collections::BTreeSet, sync::Arc};

use matchspool_export::status::LOSS_TIME_GAUGE;
use matchspool_model::{
    Origin, Partitions,
    command::{Command, Erase},
    corrections::{Bar, Correct, Correction, Merge, Void},
};
use matchspool_prepare::{Arrival, Preparer, Present};
use matchspool_proto::{
    hash_player_id,
    limits::MAX_BATCH_AGE_MS,
    v1::{CollectorStatus, NamedCount},
};
use matchspool_queue::Result;
use matchspool_state::{
    Erasures, State, forgetting,
    intake::{
        closing::{self, Due, Watch},
        held,
        write_offs::REMEMBERED_LOSSES,
    },
    purge, ratings, recovery,
    views::stored_matches,
};
use matchspool_web::Moderation;
use parking_lot::{Mutex, RwLock};

use crate::spans;

#[derive(Debug)]
pub(crate) struct Planner {
    state: Arc<State>,
    preparer: RwLock<Arc<Preparer>>,
    /// The times of the losses that collectors have reported lately. They repeat a report every few seconds.
    reported_losses: Mutex<BTreeSet<i64>>,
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
        Self { state, preparer: RwLock::new(Arc::new(preparer)), reported_losses: Mutex::default() }
    }

    pub(crate) fn preparer(&self) -> Arc<Preparer> {
        self.preparer.read().clone()
    }

    /// Changes the settings by which input is prepared from now on.
    pub(crate) fn reconfigure(&self, change: impl FnOnce(&mut Preparer)) {
        change(Arc::make_mut(&mut self.preparer.write()));
    }

    pub(crate) fn ingest(&self, arrivals: Vec<Arrival>, now_ms: i64) -> Result<Vec<Command>> {
        let _span = spans::prepare(arrivals.len()).entered();
        let timeline = self.state.timeline();
        let oldest_batch_ms = timeline.reaches_back(MAX_BATCH_AGE_MS).then(|| timeline.oldest_ms(MAX_BATCH_AGE_MS));
        let present = Present { now_ms, oldest_batch_ms };
        let mut commands = Vec::with_capacity(arrivals.len());
        for arrival in arrivals {
            let entry = arrival.entry().clone();
            let command = self.preparer().ingest(arrival, present);
            let erasures = match &command {
                Command::Ingest(ingest) => {
                    let Origin { project, received_unix_ms, .. } = &ingest.batch.origin;
                    recovery::erasures_after(&self.state, project, *received_unix_ms, &entry)?
                }
                _ => Vec::new(),
            };
            // A player who is in many of the batches is erased once, after the last.
            if !erasures.is_empty() {
                commands.retain(|earlier| !erasures.contains(earlier));
            }
            commands.extend([command].into_iter().chain(erasures));
        }
        Ok(commands)
    }

    /// A collector has said how it is doing, which may be that it has lost batches.
    pub(crate) fn note_collector(&self, status: &CollectorStatus) {
        let mut losses = self.reported_losses.lock();
        let is_loss = |gauge: &&NamedCount| gauge.name == LOSS_TIME_GAUGE && gauge.count > 0;
        if let Some(gauge) = status.gauges.iter().find(is_loss).filter(|_| losses.len() < REMEMBERED_LOSSES) {
            losses.insert(gauge.count.cast_signed());
        }
    }

    /// `player_id` is raw or hashed.
    pub(crate) fn erase(&self, project: String, player_id: &str) -> Command {
        let player_id = self.hashed_id(&project, player_id);
        Command::Erase(Erase { project, player_id })
    }

    pub(crate) fn hashed_id(&self, project: &str, raw_or_hashed_id: &str) -> String {
        hash_player_id(&self.preparer().project(project).namespace, raw_or_hashed_id)
    }

    /// The command that makes an operator's correction.
    pub(crate) fn moderate(&self, project: &str, moderation: Moderation) -> Result<Command> {
        let correction = match moderation {
            Moderation::Merge { player_id, into } => Correction::Merge(Merge { player_id, into }),
            Moderation::Bar { player_id, is_barred } => Correction::Bar(Bar { player_id, is_barred }),
            Moderation::Void { match_id, is_void } => {
                let store = self.state.store();
                let stored =
                    store.read(|txn| stored_matches::get(txn, &Erasures::pending(txn)?, project, &match_id))?;
                let players = stored.iter().flat_map(|stored| &stored.scored.players);
                let names = players.filter_map(|it| Some((it.player_id.clone(), it.display_name.clone()?))).collect();
                let rewrite = stored.map(|stored| stored.voided(is_void));
                Correction::Void(Box::new(Void { match_id, is_void, rewrite, names }))
            }
        };
        Ok(Command::Correct(Correct::new(project, correction)))
    }

    pub(crate) fn begin_rescore(project: &str) -> Command {
        Command::Correct(Correct::new(project, Correction::BeginRescore(())))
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
        let watch = Watch { partitions, listening_since_ms, until_ms, grace_ms: self.preparer().match_grace_ms };
        // The snapshot ends before the scoring begins.
        let (all_due, has_more) =
            self.state.store().read(|txn| closing::due(txn, watch, self.state.settings().budget))?;
        let has_backlog = has_more && matches!(all_due.last(), Some(Due::Close(open)) if open.has_all);

        let _span = (!all_due.is_empty()).then(|| spans::close(all_due.len()).entered());
        let commands = all_due.into_iter().map(|due| match due {
            Due::Close(open) => self.preparer().close(*open, now_ms),
            Due::Postpone(postpone) => Command::PostponeMatch(postpone),
        });
        Ok(Closings { commands: commands.collect(), has_backlog })
    }

    /// The next steps of the work on shared state that no batch causes: applying the held batches that this release
    /// can read, writing off what collectors have lost, forgetting, the long work on ratings, and purges. In a cluster, one
    /// aggregator does it for all.
    pub(crate) fn ageing(&self, now_ms: i64) -> Result<Vec<Command>> {
        /// A batch is held compressed, and can be many times its size once opened.
        const HELD_BYTES_DIVISOR: usize = 16;

        let (settings, space) = (self.state.settings(), self.state.space());
        let losses = std::mem::take(&mut *self.reported_losses.lock());
        let (held, write_offs, forgets, purges) = self.state.store().read(|txn| {
            let readable = |batch: &_| self.preparer().abilities.can_release(batch);
            let held = held::releasable(txn, readable, settings.budget.entry_bytes / HELD_BYTES_DIVISOR)?;
            let forgets = forgetting::due(txn, &settings, &space, &self.state.timeline(), now_ms)?;
            Ok((held, recovery::due_write_offs(txn, losses)?, forgets, purge::due_steps(txn)?))
        })?;
        if !held.is_empty() {
            tracing::info!(batches = held.len(), "applying batches that an earlier release could not read");
            // Their sources are not forgotten in the meantime, since those tell which of them are second copies.
            return Ok(held.into_iter().map(|(key, batch)| self.preparer().release(key, &batch)).collect());
        }
        Ok(write_offs
            .into_iter()
            .chain(forgets.into_iter().map(Command::Forget))
            .chain(ratings::due_steps(&self.state, &self.preparer())?)
            .chain(purges)
            .collect())
    }

    /// A step of each job that is due. They are this aggregator's own, and never go through a cluster's log.
    pub(crate) fn job_steps(&self, now_ms: i64) -> Result<Vec<Command>> {
        let due_jobs = self.state.store().read(|txn| self.state.due_jobs(txn, now_ms))?;
        Ok(due_jobs
            .into_iter()
            .filter(|due| !due.waits_for_segments)
            .map(|due| Command::Work(due.job.into()))
            .collect())
    }
}
