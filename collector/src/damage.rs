//! The tasks that look for damage in the queue's file, and that tell of it.

use std::{sync::Arc, time::Duration};

use tokio::time::{Instant, sleep};

use crate::Shared;

const CHECK_INTERVAL: Duration = Duration::from_millis(500);
const REMINDER_INTERVAL: Duration = Duration::from_hours(1);

/// It returns only if a task has died.
pub(crate) async fn scrub(shared: Arc<Shared>) {
    loop {
        let shared = shared.clone();
        let Ok(rest) = tokio::task::spawn_blocking(move || shared.backlog.store().scrub_in_turn()).await else {
            return;
        };
        sleep(rest).await;
    }
}

/// Logs a loss when it arises, and once an hour until it is acknowledged. It never returns.
pub(crate) async fn log_loss(shared: &Shared) {
    let (mut logged, mut logged_at) = (None, Instant::now());
    loop {
        let loss = shared.metrics.loss();
        if let Some(loss) = loss.as_ref().filter(|_| loss != logged || logged_at.elapsed() >= REMINDER_INTERVAL) {
            tracing::error!("the collector has an unacknowledged loss: {loss}");
            logged_at = Instant::now();
        }
        logged = loss;
        sleep(CHECK_INTERVAL).await;
    }
}
