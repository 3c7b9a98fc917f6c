//! Keeping an aggregator in step with the results stream.

use std::time::Duration;

use bytes::Bytes;
use matchspool_aggregator::replica::Admission;
use tokio::time::{Instant, timeout};

use crate::{
    copy,
    error::{Error, Result, blocking},
    node::Node,
    now_ms,
    results::{self, Reader},
    session::Session,
};

/// How long an aggregator that is in step waits before it looks for another's results.
const POLL_INTERVAL: Duration = Duration::from_millis(100);

/// How often the stream's leader is asked where the stream ends.
const CHECK_INTERVAL: Duration = Duration::from_secs(1);

/// Gives the aggregator a place in the stream, if it has none from which it can go on.
pub(crate) async fn enter(node: &Node, session: &Session) -> Result<()> {
    let (first, _) = session.results.bounds().await?;
    let position = node.with_replica(|replica| replica.position()).await?;
    if position.log == session.results.id {
        return Ok(());
    }
    let founding = match results::first(&session.results).await? {
        None if first <= 1 => Some(found(node, session).await?),
        founding => founding,
    };
    match node.with_replica(|replica| replica.admission(founding)).await? {
        Admission::Adopt => {}
        // A copy is quicker, and has the scores of the entries that carried none.
        Admission::Replay if copy::fetch(node, session).await? => return Ok(()),
        Admission::Replay => {}
        Admission::Copy => return copy::need(node, session).await,
        Admission::Refuse => {
            let advice =
                "start it with an empty data folder, or delete the stream MATCHSPOOL_RESULTS and start it first";
            return Err(Error::Mismatch(format!("this aggregator holds data that is not the cluster's: {advice}")));
        }
    }
    let log = session.results.id;
    node.with_replica(move |replica| replica.adopt(log)).await
}

/// Applies results until something fails.
pub(crate) async fn run(node: &Node, session: &Session) -> Result<()> {
    let position = node.with_replica(|replica| replica.position()).await?;
    let mut reader = Reader::after(position.sequence, session.results.clone());
    node.link.applied.send_replace(position.sequence);
    loop {
        let checked = Instant::now();
        let end = check(node, session, reader.sequence).await?;
        loop {
            if let Some(trouble) = node.replica.trouble() {
                return Err(Error::Mismatch(trouble));
            }
            let before = reader.sequence;
            let entries = reader.read(end).await?;
            if !entries.is_empty() {
                let replica = node.replica.clone();
                blocking(move || replica.follow(entries)).await?;
            }
            node.link.applied.send_replace(reader.sequence);
            let is_stalled = reader.sequence == before;
            if reader.sequence >= end {
                node.link.note_in_step(checked);
            } else if is_stalled {
                confirm(session, reader.sequence + 1, checked).await?;
            }
            if reader.sequence >= end && checked.elapsed() >= CHECK_INTERVAL {
                break;
            }
            if is_stalled || reader.sequence >= end {
                let _ = timeout(POLL_INTERVAL, node.link.appended.notified()).await;
            }
        }
    }
}

/// Offers this aggregator's data as the start of the log, and returns the offer that came first, which may be another's.
async fn found(node: &Node, session: &Session) -> Result<Bytes> {
    results::append(session, node.with_replica(|replica| replica.founding(now_ms())).await?).await?;
    let missing = || Error::Nats { action: "read from NATS", cause: "the first result has not come yet".into() };
    results::first(&session.results).await?.ok_or_else(missing)
}

/// Returns where the stream ends.
async fn check(node: &Node, session: &Session, applied: u64) -> Result<u64> {
    let (_, end) = session.results.bounds().await?;
    node.link.note_end(end);
    if end < applied {
        return Err(Error::Mismatch(format!(
            "NATS has lost results: it ends at {end}, and this aggregator has applied {applied}; \
             if that lasts, delete the stream MATCHSPOOL_RESULTS"
        )));
    }
    Ok(end)
}

/// The leader has had the message at `sequence` since `checked`, and it was not found. Fails unless it may yet be.
async fn confirm(session: &Session, sequence: u64, checked: Instant) -> Result<()> {
    let is_gone = session.results.bounds().await?.0 > sequence || checked.elapsed() >= crate::session::TIMEOUT;
    if is_gone { Err(Error::AgedOut(sequence)) } else { Ok(()) }
}
