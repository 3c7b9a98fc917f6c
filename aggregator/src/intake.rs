//! Taking a collector's batches, in an aggregator that runs alone.
//!
//! A request is cut into slices, which are prepared on all cores. One writer commits the slices of all requests together.

use std::{
    num::NonZero,
    sync::Arc,
    time::{Duration, Instant},
};

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use matchspool_model::command::{Command, Entry};
use matchspool_prepare::Arrival;
use matchspool_queue::{Commit, GroupCommit};
use matchspool_state::{Queued, State};
use prost::Message;
use tokio::sync::Semaphore;

use crate::{
    clock::now_ms,
    committer::{ALONE, Committer},
    engine::Engine,
    errors::{Error, blocking},
    planner::Planner,
    upkeep::Upkeep,
};

/// Commits start this far apart when many collectors forward a little each.
const COMMIT_SPACING: Duration = Duration::from_millis(20);

/// How often the store is looked after.
const TENDING_INTERVAL: Duration = Duration::from_secs(1);

/// How much input, once decompressed, one core prepares at a time.
const SLICE_BYTES: usize = 256 << 10;

pub(crate) struct Intake {
    state: Arc<State>,
    planner: Arc<Planner>,
    committer: Arc<Committer>,
    upkeep: Arc<Upkeep>,
    waiting: GroupCommit<Queued>,
    /// How many slices may be prepared at once, which also bounds the memory that they take.
    cores: usize,
    free_cores: Arc<Semaphore>,
}

impl Intake {
    pub(crate) fn new(engine: &Engine, committer: Arc<Committer>, upkeep: Arc<Upkeep>) -> Self {
        let cores = std::thread::available_parallelism().map_or(1, NonZero::get).max(2);
        Self {
            state: engine.state.clone(),
            planner: engine.planner.clone(),
            committer,
            upkeep,
            waiting: GroupCommit::default(),
            cores,
            free_cores: Arc::new(Semaphore::new(cores)),
        }
    }

    /// Succeeds once `batches` are committed, and the matches that they complete are scored. So a collector cannot send
    /// matches faster than they are closed.
    pub(crate) async fn take(&self, batches: Vec<Bytes>) -> Result<(), Error> {
        if let Some(trouble) = self.state.trouble() {
            return Err(trouble.into());
        }
        let mut rest = &batches[..];
        let arrivals = std::iter::from_fn(|| (!rest.is_empty()).then(|| Arrival::take_from(&mut rest, SLICE_BYTES)));
        let mut slices = stream::iter(arrivals).map(|arrivals| self.prepare(arrivals)).buffered(self.cores);

        // Slices that are ready within one spacing go to the writer together. Otherwise the first would start a commit
        // by itself, and the others would have to wait for the next.
        let (mut ready, mut ready_since) = (Vec::new(), Instant::now());
        let (mut commits, mut may_complete_matches) = (Vec::new(), false);
        while let Some(commands) = slices.next().await.transpose()? {
            may_complete_matches |= commands.iter().any(has_match_records);
            ready.extend(commands);
            if ready_since.elapsed() >= COMMIT_SPACING {
                commits.push(self.submit(std::mem::take(&mut ready)).await);
                ready_since = Instant::now();
            }
        }
        if !ready.is_empty() {
            commits.push(self.submit(ready).await);
        }
        for commit in commits {
            commit.wait().await?;
        }

        if may_complete_matches {
            let planner = self.planner.clone();
            let whole_matches = blocking(move || planner.whole_matches()).await?;
            if let Some(whole_matches) = whole_matches {
                while self.upkeep.close(whole_matches).await?.has_backlog {}
            }
        }
        Ok(())
    }

    /// Is the writer, and blocks until [`close`](Self::close).
    pub(crate) fn write(&self) {
        let mut tended = Instant::now();
        self.waiting.run(COMMIT_SPACING, TENDING_INTERVAL, |queue| {
            if tended.elapsed() >= TENDING_INTERVAL {
                tended = Instant::now();
                // The store logs a failure, and it shows as trouble.
                let _ = self.state.store().tend_briefly();
            }
            self.committer.commit(queue.into(), ALONE, now_ms(), |_, _| {})
        });
    }

    /// Refuses further batches. The writer returns once it has committed those that it has.
    pub(crate) fn close(&self) {
        self.waiting.close();
    }

    async fn prepare(&self, arrivals: Vec<Arrival>) -> Result<Vec<Command>, Error> {
        let core = self.free_cores.clone().acquire_owned().await.map_err(|_| Error::Died)?;
        let planner = self.planner.clone();
        blocking(move || {
            let _core = core;
            planner.ingest(arrivals, now_ms())
        })
        .await
    }

    /// Hands `commands` to the writer, once it has room for them.
    async fn submit(&self, commands: Vec<Command>) -> Commit {
        let entry = Entry::new(now_ms(), commands);
        let bytes = entry.encoded_len();
        self.waiting.submit(Queued::own(entry), bytes).await
    }
}

fn has_match_records(command: &Command) -> bool {
    matches!(command, Command::Ingest(ingest) if !ingest.batch.match_logs.is_empty())
}
