//! How the aggregator's tasks end.

use std::time::Duration;

/// How long a task goes on sending after it has been told to stop.
pub(crate) const DRAIN_TIME: Duration = Duration::from_secs(2);

/// One of the aggregator's own tasks died, so the process should end.
#[derive(Debug, thiserror::Error)]
#[error("the aggregator's {0} died")]
pub struct TaskDied(&'static str);

/// The error that says that the task called `name` has died.
pub fn task_died(name: &'static str) -> TaskDied {
    TaskDied(name)
}
