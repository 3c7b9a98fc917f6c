//! Gathers the work of many tasks into few transactions, since an fsync costs the same for one job as for a thousand.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::{Condvar, Mutex};
use tokio::sync::{Semaphore, SetOnce};

use crate::{Error, Result};

/// The most that may be waiting or in a transaction. Past it, submitters wait their turn.
const CAPACITY_BYTES: usize = 16 << 20;

/// A group this large is worth committing without waiting for more.
const FULL_BYTES: usize = 2 << 20;

/// What a job weighs at least, so that empty ones are bounded too.
const MIN_JOB_BYTES: usize = 256;

/// A bounded queue from any number of tasks to one writer thread.
#[derive(Debug)]
pub struct GroupCommit<J> {
    open: Mutex<Group<J>>,
    wake_writer: Condvar,
    room: Semaphore,
}

/// The outcome of the transaction that a job joined.
#[derive(Debug, Clone, Default)]
pub struct Commit(Arc<SetOnce<Result<()>>>);

#[derive(Debug)]
struct Group<J> {
    jobs: Vec<J>,
    bytes: usize,
    commit: Commit,
}

impl<J> GroupCommit<J> {
    /// Adds `job` to the next transaction, first waiting for room.
    pub async fn submit(&self, job: J, bytes: usize) -> Commit {
        let bytes = bytes.clamp(MIN_JOB_BYTES, CAPACITY_BYTES);
        let room = self.room.acquire_many(bytes as u32).await;
        let mut open = self.open.lock();
        let (Ok(room), false) = (room, self.room.is_closed()) else {
            return Commit(Arc::new(SetOnce::new_with(Some(Err(Error::Closed)))));
        };
        // The writer gives it back after the commit.
        room.forget();
        if open.jobs.is_empty() || (open.bytes < FULL_BYTES && open.bytes + bytes >= FULL_BYTES) {
            self.wake_writer.notify_one();
        }
        open.jobs.push(job);
        open.bytes += bytes;
        open.commit.clone()
    }

    /// Refuses further jobs. [`run`](Self::run) returns once it has committed those that it has.
    pub fn close(&self) {
        let _open = self.open.lock();
        self.room.close();
        self.wake_writer.notify_one();
    }

    /// Is the writer, and blocks until [`close`](Self::close). Calls to `commit` start at least `spacing` apart
    /// unless a group is full, so a lone job waits for nothing and a crowd shares its fsyncs. When there is no
    /// work for `idle`, and at the end, `commit` is called with no jobs.
    pub fn run(&self, spacing: Duration, idle: Duration, mut commit: impl FnMut(Vec<J>) -> Result<()>) {
        let mut not_before = Instant::now();
        loop {
            let mut open = self.open.lock();
            self.wake_writer.wait_while_for(&mut open, |open| open.jobs.is_empty() && !self.room.is_closed(), idle);
            self.wake_writer.wait_while_until(&mut open, |open| open.bytes < FULL_BYTES, not_before);
            let group = std::mem::take(&mut *open);
            let last = group.jobs.is_empty() && self.room.is_closed();
            drop(open);

            if !group.jobs.is_empty() {
                not_before = Instant::now() + spacing;
            }
            // Nothing else sets it.
            let _ = group.commit.0.set(commit(group.jobs));
            self.room.add_permits(group.bytes);
            if last {
                return;
            }
        }
    }
}

impl Commit {
    /// Waits until the transaction is fsynced or has failed.
    pub async fn wait(&self) -> Result<()> {
        self.0.wait().await.clone()
    }

    /// The outcome, if there is one yet.
    pub fn outcome(&self) -> Option<&Result<()>> {
        self.0.get()
    }
}

impl<J> Default for GroupCommit<J> {
    fn default() -> Self {
        Self { open: Mutex::default(), wake_writer: Condvar::new(), room: Semaphore::new(CAPACITY_BYTES) }
    }
}

impl<J> Default for Group<J> {
    fn default() -> Self {
        Self { jobs: Vec::new(), bytes: 0, commit: Commit::default() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn waiting_jobs_share_one_commit_and_its_outcome() {
        let queue = GroupCommit::default();
        let commits = [queue.submit('a', 1).await, queue.submit('b', 1).await];
        assert!(commits[0].outcome().is_none());
        queue.close();

        let mut groups = Vec::new();
        queue.run(Duration::ZERO, Duration::ZERO, |jobs| {
            groups.push(String::from_iter(jobs));
            Err(Error::Io("no room".into()))
        });
        assert_eq!(groups, ["ab", ""]);
        for commit in commits {
            assert_eq!(commit.wait().await.unwrap_err().to_string(), "no room");
        }
        assert!(matches!(queue.submit('c', 1).await.wait().await, Err(Error::Closed)));
    }
}
