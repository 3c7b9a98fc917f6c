//! Running reads: off the async threads, and only a few at a time.

use std::{num::NonZero, sync::Arc};

use matchspool_export::Export;
use matchspool_sealing::Sealer;
use matchspool_state::State;
use tokio::sync::Semaphore;

use crate::{
    access::Access,
    error::{Error, Result},
    snapshot::{Snapshot, Sources},
    spans,
};

/// With two at a time, one long read never holds up all the others.
const MIN_TURNS: usize = 2;

/// Reads an aggregator's state. Clones are the same reader.
///
/// Reads take turns on half of the cores. That leaves the rest to ingest, and bounds the memory that reads take however
/// many are asked for.
#[derive(Clone)]
pub struct Reader {
    pub(crate) sources: Arc<Sources>,
    turns: Arc<Semaphore>,
}

impl Reader {
    /// A reader of `state`, of the segments that its `sealer` keeps, and of how its `export` is doing.
    pub fn new(state: Arc<State>, sealer: Arc<Sealer>, export: Arc<Export>) -> Self {
        let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
        let turns = Semaphore::new((cores / 2).max(MIN_TURNS));
        Self { sources: Arc::new(Sources::new(state, sealer, export)), turns: Arc::new(turns) }
    }

    /// Runs `look` on a snapshot, once it is its turn. Whatever else is costly about an answer, such as writing it out,
    /// belongs in `look` too.
    pub async fn read<T: Send + 'static>(
        &self,
        access: Access,
        look: impl FnOnce(&Snapshot<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (sources, span) = (self.sources.clone(), spans::query());
        let read = move || {
            let answer = span.in_scope(|| read_snapshot(&sources, access, look));
            answer.inspect_err(|_| spans::mark_failed(&span))
        };
        self.take_turn(read).await?
    }

    /// Runs `work` as if it were a read, for what is as costly and needs no snapshot.
    pub async fn take_turn<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
        // This fails only for a semaphore that has been closed, which this one never is.
        let turn = self.turns.clone().acquire_owned().await;
        // The work goes on if its caller gives up, so the turn must end with the work and not with the caller.
        let running = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            work()
        });
        Ok(running.await?)
    }

    /// The names of the sinks, in the order of the settings.
    pub fn sink_names(&self) -> Vec<&str> {
        let sinks = &self.sources.state.settings().sinks;
        sinks.iter().map(|subscription| subscription.sink.as_str()).collect()
    }
}

fn read_snapshot<T>(sources: &Sources, access: Access, look: impl FnOnce(&Snapshot<'_>) -> Result<T>) -> Result<T> {
    let _pin = sources.sealer.files().pin();
    sources.state.store().read(|txn| {
        let now_ms = jiff::Timestamp::now().as_millisecond();
        match Snapshot::open(sources, txn, access, now_ms).and_then(|snapshot| look(&snapshot)) {
            // The store must hear of its own errors, so that it opens its file again.
            Err(Error::Store(error)) => Err(error),
            Err(Error::Segments(error)) => {
                error.suspect_path().into_iter().for_each(|path| sources.sealer.suspect(path));
                Ok(Err(error.into()))
            }
            answer => Ok(answer),
        }
    })?
}
