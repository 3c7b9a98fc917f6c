//! The life of the process.

use std::{io, num::NonZero, panic::AssertUnwindSafe, sync::Arc};

use futures_util::FutureExt;
use matchspool_tables::exchange::{Order, Says};

use crate::{aggregator::Aggregator, confinement, explaining::refusal, session};

/// More threads than this gain little, and each costs memory.
const MAX_THREADS: usize = 16;

/// A thread that reads from an object store mostly waits.
const MIN_THREADS_FOR_BUCKET: usize = 8;

/// Runs the statement that comes on the standard input. It ends the process if the aggregator goes away.
pub fn run() -> io::Result<()> {
    confinement::step_back();
    let aggregator = Arc::new(Aggregator::connect()?);
    let order: Order = aggregator.listen()?;
    confinement::limit_memory(order.max_memory_bytes)?;

    let cores = std::thread::available_parallelism().map_or(1, NonZero::get).min(MAX_THREADS);
    let threads = if order.bucket_url.is_some() { cores.max(MIN_THREADS_FOR_BUCKET) } else { cores };
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(threads).enable_time().build()?;
    let answering = AssertUnwindSafe(session::answer(&order, aggregator.clone(), threads)).catch_unwind();
    let outcome = runtime.block_on(answering).unwrap_or_else(|panic| {
        let words = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(refusal(format!("the statement cannot be run: {}", words.unwrap_or("DataFusion gave up")), None))
    });
    aggregator.say(outcome.map_or_else(Says::Failure, Says::Answer))?;
    runtime.shutdown_background();
    Ok(())
}
