//! Telling the other aggregators how far the sinks that this one delivers have got.

use std::time::Duration;

use crate::{error::Result, node::Node, now_ms, session::Session};

/// After a takeover, a sink is sent again what it took in about this time.
const INTERVAL: Duration = Duration::from_secs(1);

/// Shares until something fails.
pub(crate) async fn run(node: &Node, session: &Session) -> Result<()> {
    loop {
        tokio::time::sleep(INTERVAL).await;
        for sink in node.replica.sinks().into_iter().filter(|_| node.link.is_in_step()) {
            let is_holder = node.link.presence().sinks.contains(&sink);
            if let Some(entry) = node.with_replica(move |replica| replica.delivery(&sink, is_holder, now_ms())).await? {
                node.append_and_apply(session, entry).await?;
            }
        }
    }
}

/// Stops delivering, gives the requests under way a moment, and shares once more.
pub(crate) async fn finish(node: &Node, session: &Session) -> Result<()> {
    let sinks = node.link.presence().sinks;
    sinks.iter().for_each(|sink| node.replica.lease_sink(sink, 0));
    if !sinks.is_empty() {
        tokio::time::sleep(Duration::from_millis(300)).await;
    }
    for sink in sinks {
        if let Some(entry) = node.with_replica(move |replica| replica.delivery(&sink, true, now_ms())).await? {
            node.link.append_in(session, entry).await?;
        }
    }
    Ok(())
}
