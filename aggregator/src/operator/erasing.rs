//! Erasing a player, and waiting a while for the stored data to follow.

use std::time::{Duration, Instant};

use matchspool_model::{
    Cursor,
    audit::{Action, AuditEntry},
    command::{Command, Job},
};
use matchspool_query::{Permit, may};
use matchspool_state::{Answer, Erasures, PendingErasure, membership::position, ratings::accounts::Player};
use matchspool_web::{ControlError, ErasureReport};
use tokio::time::timeout;

use super::{Operator, Result};
use crate::errors::Error;

/// How long a request to erase a player waits for the stored data to be rewritten.
const ERASURE_PATIENCE: Duration = Duration::from_secs(5);

/// How long it rests when that must wait, such as for a query that is reading an old file.
const ERASURE_POLL: Duration = Duration::from_millis(20);

/// How long an erasure waits for the batches that a cluster had before it. They wait for up to 5 s to be sealed.
const BATCH_PATIENCE: Duration = Duration::from_secs(7);

/// Every read passes through the pending erasures, so there may be only so many.
const MAX_PENDING_ERASURES: usize = 1000;

impl Operator {
    pub(super) async fn erase(
        &self,
        permit: Permit<may::Administer>,
        raw_or_hashed_id: String,
    ) -> Result<ErasureReport> {
        if self.read(|_, txn| Erasures::pending(txn)).await?.count() >= MAX_PENDING_ERASURES {
            let cause = format!("{MAX_PENDING_ERASURES} erasures are under way; try again when some have finished");
            return Err(ControlError::TooMany(cause));
        }
        if let Ok(outcome) = timeout(BATCH_PATIENCE, self.await_waiting_batches()).await {
            outcome?;
        }
        let (project, player_id) =
            (permit.project().to_owned(), self.planner.hashed_id(permit.project(), &raw_or_hashed_id));
        let audit = permit.audit(Action::ErasePlayer, AuditEntry::short_id(&player_id));
        let merged_ids = self.read(move |_, txn| Player::other_ids(txn, &project, &player_id)).await?;
        match self.request(self.planner.erase(permit.project().into(), &raw_or_hashed_id), Some(audit)).await? {
            Some(Answer::Erasing(begun)) => self.see_through(begun, merged_ids).await,
            _ => Err(Error::Behind.into()),
        }
    }

    /// An erasure reaches only what comes before it in a cluster's log, and a player's last events may not be there yet.
    async fn await_waiting_batches(&self) -> Result<()> {
        let Some(membership) = self.membership.get() else { return Ok(()) };
        for (partition, end) in membership.cluster.partition_ends().await {
            let has_taken = |cursor: Cursor| cursor.input == end.input && cursor.sequence >= end.sequence;
            while !has_taken(self.read(|state, _| position(state)).await?.cursor(partition)) {
                tokio::time::sleep(ERASURE_POLL).await;
            }
        }
        Ok(())
    }

    /// Takes steps of the erasure's job for a while, since most erasures need only one.
    async fn see_through(&self, mut latest: PendingErasure, merged_ids: Vec<String>) -> Result<ErasureReport> {
        let (number, started) = (latest.erasure.number, Instant::now());
        let finished = loop {
            if !latest.has_left_rows {
                self.upkeep.commit_in_turn(vec![Command::Work(Job::Erasure.into())]).await?;
            } else if !timeout(ERASURE_PATIENCE.saturating_sub(started.elapsed()), self.upkeep.seal())
                .await
                .unwrap_or(Ok(true))?
            {
                tokio::time::sleep(ERASURE_POLL).await;
            }
            let Some(progress) = self.read(move |_, txn| PendingErasure::load(txn, number)).await? else { break true };
            latest = progress;
            if started.elapsed() >= ERASURE_PATIENCE {
                break false;
            }
        };
        // Another task may have taken the last step, and has told the committer once that task's turn is over.
        self.upkeep.wait_for_turn().await;
        let PendingErasure { erasure, counts, .. } = self.committer.take_finished_erasure(number).unwrap_or(latest);
        Ok(ErasureReport { player_id: erasure.player_id, merged_ids, erased: counts, finished })
    }
}
