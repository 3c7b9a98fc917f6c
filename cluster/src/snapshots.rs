//! Keeping a snapshot in the object store that the results stream reaches back to.
//!
//! With one, an aggregator can start empty even if no other is running. It belongs to no partition, so the owner of the first makes it.

use std::time::Duration;

use async_nats::jetstream::stream::Info;
use matchspool_aggregator::replica::{Replica, Snapshot, Snapshots};
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use crate::{
    error::{Error, Result, blocking},
    node::Node,
    now_ms,
    presence::Taking,
    session::Session,
};

const CHECK_INTERVAL: Duration = Duration::from_secs(2);

/// After a snapshot, the next waits for so many times as long as that took.
const REST_FACTOR: u32 = 9;

const RETRY_INTERVAL: Duration = Duration::from_secs(15);

/// The latest snapshot, as far as this aggregator knows.
struct Kept {
    snapshot: Snapshot,
    has_deleted_earlier: bool,
}

/// Renews the snapshot until something in NATS fails.
pub(crate) async fn keep(node: &Node, session: &Session) -> Result<()> {
    let Some(snapshots) = node.replica.snapshots(session.results.id) else { return std::future::pending().await };
    let mut kept = None;
    loop {
        sleep(CHECK_INTERVAL).await;
        let is_fit = |replica: &Replica| Ok(!replica.needs_copy()? && replica.object_store_mismatch()?.is_none());
        if !node.link.has_common_work() || !node.with_replica(is_fit).await? {
            kept = None;
            continue;
        }
        match renew_if_due(node, session, &snapshots, kept.take()).await {
            Ok(latest) => kept = Some(latest),
            Err(Error::Snapshot(error)) => {
                tracing::warn!(%error, "cannot store a snapshot");
                sleep(RETRY_INTERVAL).await;
            }
            Err(error) => return Err(error),
        }
    }
}

async fn renew_if_due(node: &Node, session: &Session, snapshots: &Snapshots, mut kept: Option<Kept>) -> Result<Kept> {
    if kept.is_none() {
        let snapshots = snapshots.clone();
        kept =
            blocking(move || snapshots.latest()).await?.map(|snapshot| Kept { snapshot, has_deleted_earlier: false });
    }
    let (log, started) = (session.results.info().await?, Instant::now());
    let (mut kept, rest) = match kept.filter(|kept| !is_outdated(&kept.snapshot, &log, now_ms())) {
        Some(kept) => (kept, Duration::ZERO),
        None => {
            let (writer, sequence, stopped) =
                (snapshots.clone(), *node.link.applied.borrow(), CancellationToken::new());
            let _stop_with_the_session = stopped.clone().drop_guard();
            let snapshot = blocking(move || writer.write(sequence, now_ms(), || !stopped.is_cancelled())).await?;
            tracing::debug!(sequence, "stored a snapshot");
            (Kept { snapshot, has_deleted_earlier: false }, started.elapsed() * REST_FACTOR)
        }
    };
    let is_any_read = node.link.members_once_known().await.iter().any(|member| member.taking == Some(Taking::Stored));
    if !kept.has_deleted_earlier && !is_any_read {
        let (snapshots, latest) = (snapshots.clone(), kept.snapshot.clone());
        blocking(move || snapshots.delete_before(&latest)).await?;
        kept.has_deleted_earlier = true;
    }
    sleep(rest).await;
    Ok(kept)
}

/// Whether the `log` has gone half of the way to dropping what follows `snapshot`, by its size or by its age.
fn is_outdated(snapshot: &Snapshot, log: &Info, now_ms: i64) -> bool {
    let later_messages = log.state.last_sequence.saturating_sub(snapshot.sequence);
    let later_bytes = later_messages.saturating_mul(log.state.bytes / log.state.messages.max(1));
    let age = Duration::from_millis(now_ms.abs_diff(snapshot.time_ms));
    log.state.first_sequence > snapshot.sequence + 1
        || u64::try_from(log.config.max_bytes).is_ok_and(|max_bytes| later_bytes > max_bytes / 2)
        || (later_messages > 0 && !log.config.max_age.is_zero() && age > log.config.max_age / 2)
}
