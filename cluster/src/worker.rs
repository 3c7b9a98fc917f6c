//! Turning the batches of an aggregator's own partitions into results.

use std::{collections::BTreeMap, time::Duration};

use futures_util::future::try_join_all;
use matchspool_aggregator::replica::{Cursor, Input, plain_bytes};
use tokio::time::{Instant, sleep_until};

use crate::{
    error::{Result, failed_to},
    node::Node,
    now_ms,
    session::{BATCHES, Session},
    uplink::unbundle,
};

/// Steps that are not full start this far apart, since each costs every aggregator a commit.
const SPACING: Duration = Duration::from_millis(100);
const IDLE_SPACING: Duration = Duration::from_millis(400);

/// What one step aims at once decompressed, over all its partitions, and the most messages that it takes from one.
const STEP_BYTES: usize = 8 << 20;
const MAX_MESSAGES: usize = 256;

const TRIM_INTERVAL: Duration = Duration::from_secs(5);

/// Makes steps until something fails.
pub(crate) async fn run(node: &Node, session: &Session) -> Result<()> {
    let mut worker = Worker { node, session, owned: Vec::new(), listening_since_ms: 0, trimmed: BTreeMap::new() };
    let mut next_trim = Instant::now();
    let mut batches_end = u64::MAX;
    loop {
        let started = Instant::now();
        worker.look_at_leases();
        if started >= next_trim {
            next_trim = started + TRIM_INTERVAL;
            batches_end = worker.trim().await?;
        }
        let mut has_aged = worker.age().await?;
        let next_step = started + worker.step(std::mem::replace(&mut batches_end, u64::MAX)).await?;
        // A replay of ratings has many steps, and they fill the time between those of intake.
        while has_aged && Instant::now() < next_step {
            has_aged = worker.age().await?;
        }
        sleep_until(next_step).await;
    }
}

struct Worker<'a> {
    node: &'a Node,
    session: &'a Session,
    owned: Vec<u32>,
    /// Before this, collectors or the stream may have been holding back what servers sent.
    listening_since_ms: i64,
    /// By partition: the last message that this worker has had removed.
    trimmed: BTreeMap<u32, u64>,
}

impl Worker<'_> {
    fn look_at_leases(&mut self) {
        let owned = self.node.link.partitions();
        if owned.iter().any(|partition| !self.owned.contains(partition)) {
            self.listening_since_ms = now_ms();
        }
        if owned != self.owned {
            tracing::info!(partitions = ?owned, "this aggregator's share has changed");
        }
        self.owned = owned;
    }

    /// Takes a step of ageing, and says whether there was one. That belongs to no partition, so the owner of the first does it.
    async fn age(&self) -> Result<bool> {
        if self.owned.contains(&0)
            && let Some(entry) = self.node.with_replica(|replica| replica.due_ageing(now_ms())).await?
        {
            return self.node.append_and_apply(self.session, entry).await.map(|_| true);
        }
        Ok(false)
    }

    /// Makes a step if there is one to make, and returns how long after its start the next should be.
    async fn step(&self, batches_end: u64) -> Result<Duration> {
        if self.owned.is_empty() {
            return Ok(SPACING);
        }
        let fetching = self.cursors(batches_end).await?.into_iter().map(|(it, cursor)| self.fetch(it, cursor));
        let (inputs, full): (Vec<Input>, Vec<bool>) = try_join_all(fetching).await?.into_iter().unzip();

        // After a jump back, the time at which it took its partitions lies in the future, and is passed over.
        let took_over_ms = Some(self.listening_since_ms).filter(|took_over_ms| *took_over_ms <= now_ms());
        let since_ms = self.node.replica.clock_steady_since_ms().max(took_over_ms.unwrap_or(i64::MIN));
        let step = self.node.with_replica(move |replica| replica.step(&inputs, since_ms, now_ms())).await?;
        let Some(step) = step else { return Ok(IDLE_SPACING) };
        self.node.append_and_apply(self.session, step).await?;
        Ok(if full.contains(&true) { Duration::ZERO } else { SPACING })
    }

    /// Also says whether it stopped at a limit.
    async fn fetch(&self, partition: u32, cursor: Cursor) -> Result<(Input, bool)> {
        let (mut input, mut bytes) = (Input { partition, cursor, batches: Vec::new() }, 0);
        let subject = subject(partition);
        for _ in 0..MAX_MESSAGES {
            let Some(message) = self.session.batches.next(&subject, input.cursor.sequence).await? else {
                return Ok((input, false));
            };
            input.cursor.sequence = message.sequence;
            for batch in unbundle(message.payload) {
                bytes += plain_bytes(&batch);
                input.batches.push(batch);
            }
            if bytes >= STEP_BYTES / self.owned.len() {
                break;
            }
        }
        Ok((input, true))
    }

    /// Removes the batches whose results are in the results stream, and returns where the batches stream ends.
    async fn trim(&mut self) -> Result<u64> {
        let cursors = self.cursors(u64::MAX).await?;
        let (_, end) = self.session.batches.bounds().await?;
        for (partition, Cursor { sequence, .. }) in cursors {
            if (1..=end).contains(&sequence) && self.trimmed.insert(partition, sequence) != Some(sequence) {
                let purging = self.session.batches.nats.purge().filter(subject(partition)).sequence(sequence + 1);
                purging.await.map_err(failed_to("trim the batches in NATS"))?;
            }
        }
        Ok(end)
    }

    /// A cursor starts over if NATS has lost its stream, or the end of it, and so will use its numbers again.
    async fn cursors(&self, batches_end: u64) -> Result<Vec<(u32, Cursor)>> {
        let position = self.node.with_replica(|replica| replica.position()).await?;
        let cursors = self.owned.iter().map(|&partition| {
            let mut cursor = position.cursor(partition);
            if cursor.input != self.session.batches.id || cursor.sequence > batches_end {
                (cursor.input, cursor.sequence) = (self.session.batches.id, 0);
            }
            (partition, cursor)
        });
        Ok(cursors.collect())
    }
}

fn subject(partition: u32) -> String {
    format!("{BATCHES}.{partition}")
}
