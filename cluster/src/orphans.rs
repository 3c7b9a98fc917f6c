//! Deleting the consumers that NATS has lost track of.
//!
//! NATS deletes a consumer that is no longer used. But if the consumer's server was cut off or lost at the time, it can stay on the
//! cluster's list for good, and that server then fails its own `/healthz`.

use std::time::Duration;

use futures_util::{TryStreamExt, future::join_all};
use tokio::time::{sleep, timeout};

use crate::{feed::NAME_PREFIX, handover, leases, node::Node, session::Session};

const INTERVAL: Duration = Duration::from_secs(15);
const PATIENCE: Duration = Duration::from_secs(3);

/// Looks for them again and again, while this aggregator has the work that belongs to no partition.
pub(crate) async fn delete_all(node: &Node, session: &Session) {
    // The library names the consumers of a bucket itself, and nobody else has any there.
    let buckets = [format!("KV_{}", leases::BUCKET), format!("OBJ_{}", handover::BUCKET)].map(|stream| (stream, ""));
    let streams =
        [&session.batches, &session.results].map(|it| (it.nats.cached_info().config.name.clone(), NAME_PREFIX));
    let is_due = || session.client.server_info().cluster.is_some() && node.link.has_common_work();
    loop {
        sleep(INTERVAL).await;
        for (stream, prefix) in streams.iter().chain(&buckets).filter(|_| is_due()) {
            if let Err(error) = delete_from(session, stream, prefix).await {
                tracing::debug!(stream, %error, "cannot look for lost consumers");
            }
        }
    }
}

/// Should one be deleted that is only slow to answer, its reader makes another.
async fn delete_from(session: &Session, stream: &str, prefix: &str) -> Result<(), async_nats::Error> {
    let stream = &session.jetstream.get_stream(stream).await?;
    let names: Vec<String> = stream.consumer_names().try_collect().await?;
    let delete_if_lost = async |name: &String| {
        // A server that was given the consumer and never made it answers too, but names no leader.
        let info = timeout(PATIENCE, stream.consumer_info(name)).await;
        if !matches!(info, Ok(Ok(info)) if info.cluster.as_ref().is_some_and(|it| it.leader.is_some())) {
            // The answer would have to come from the consumer, so there may be none although it is deleted.
            let _ = timeout(PATIENCE, stream.delete_consumer(name)).await;
        }
    };
    join_all(names.iter().filter(|name| name.starts_with(prefix)).map(delete_if_lost)).await;
    Ok(())
}
