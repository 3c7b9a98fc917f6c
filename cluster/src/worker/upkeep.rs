//! What the owner of some partitions does from time to time, besides taking their batches.

use std::{collections::BTreeMap, time::Duration};

use matchspool_aggregator::replica::Cursor;
use parking_lot::Mutex;
use tokio::time::sleep;

use super::{IDLE_SPACING, Tenure};
use crate::{
    error::{Result, failed_to},
    now_ms,
    session::subject_of,
};

const SEGMENT_SPACING: Duration = Duration::from_secs(2);
const TRIM_INTERVAL: Duration = Duration::from_secs(5);

impl Tenure<'_> {
    /// Ageing belongs to no partition.
    pub(super) async fn age(&self) -> Result<()> {
        if !self.node.link.has_common_work() {
            return Ok(());
        }
        self.repeat(IDLE_SPACING, || self.append(|replica| replica.due_ageing(now_ms()))).await
    }

    pub(super) async fn look_after_segments(&self) -> Result<()> {
        if self.node.replica.bulk_interval().is_none() {
            return Ok(());
        }
        let step = || async {
            let (members, partitions) = (self.node.link.members_once_known().await, self.partitions.clone());
            let all_read_from = members.iter().filter(|it| it.in_step).map(|it| it.reads_from).min().unwrap_or(0);
            self.append(move |replica| replica.segment_step(&partitions, all_read_from, now_ms())).await
        };
        self.repeat(SEGMENT_SPACING, step).await
    }

    /// Removes the batches that the log has taken. This is the ack that NATS gets.
    pub(super) async fn trim(&self) -> Result<()> {
        let trimmed = Mutex::new(BTreeMap::new());
        let round = || async {
            let (cursors, (_, end)) = (self.cursors().await?, self.session.batches.bounds().await?);
            for (partition, Cursor { sequence, .. }) in cursors {
                if (1..=end).contains(&sequence) && trimmed.lock().insert(partition, sequence) != Some(sequence) {
                    let purging =
                        self.session.batches.nats.purge().filter(subject_of(partition)).sequence(sequence + 1);
                    purging.await.map_err(failed_to("trim the batches in NATS"))?;
                }
            }
            Ok(false)
        };
        self.repeat(TRIM_INTERVAL, round).await
    }

    /// Calls `step` until the tenure ends, with a `rest` after each that found no work.
    async fn repeat<F: Future<Output = Result<bool>>>(&self, rest: Duration, step: impl Fn() -> F) -> Result<()> {
        while !self.ended.is_cancelled() {
            if !step().await? {
                self.ended.run_until_cancelled(sleep(rest)).await;
            }
        }
        Ok(())
    }
}
