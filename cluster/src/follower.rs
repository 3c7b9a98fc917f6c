//! Keeping an aggregator in step with the results stream.

use bytes::Bytes;
use matchspool_aggregator::replica::Admission;

use crate::{
    catching_up,
    error::{Error, Result},
    node::Node,
    now_ms,
    results::{self, Reader},
    session::Session,
};

/// Gives the aggregator a place in the stream, if it has none from which it can go on.
pub(crate) async fn enter(node: &Node, session: &Session) -> Result<()> {
    let position = node.with_replica(|replica| replica.position()).await?;
    let (first, end) = session.results.bounds().await?;
    if position.log == session.results.id {
        // A backup that the log does not reach back to has the only copy of its segments, and keeps them.
        if first > position.sequence + 1 || end < position.sequence {
            return Ok(());
        }
        return node.with_replica(|replica| replica.resume()).await;
    }
    let founding = match results::first(&session.results).await? {
        None if first <= 1 => Some(found(node, session).await?),
        founding => founding,
    };
    match node.with_replica(|replica| replica.admission(founding)).await? {
        Admission::Adopt => {}
        // A snapshot is quicker, and has the scores of the entries that carried none.
        Admission::Replay if catching_up::if_possible(node, session).await? => return Ok(()),
        Admission::Replay => {}
        Admission::Copy => return catching_up::or_fail(node, session).await,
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
    let mut reader = Reader::after(position.sequence, session);
    loop {
        node.link.applied.send_replace(reader.sequence());
        node.link.note_end(reader.end());
        reader.caught_up_at().into_iter().for_each(|checked| node.link.note_in_step(checked));
        node.follow(reader.read().await?).await?;
    }
}

/// Offers this aggregator's data as the start of the log, and returns the offer that came first, which may be another's.
async fn found(node: &Node, session: &Session) -> Result<Bytes> {
    results::append(session, node.with_replica(|replica| replica.founding(now_ms())).await?).await?;
    let missing = || Error::Nats { action: "read from NATS", cause: "the first result has not come yet".into() };
    results::first(&session.results).await?.ok_or_else(missing)
}
