//! Fetching another aggregator's data through NATS, for a start that the results stream does not reach back to.
//!
//! The receiver asks on a subject that all aggregators in step share. One answers with a subject of its own, on which
//! the receiver then asks for piece after piece until one is empty.

use std::time::Duration;

use async_nats::{Message, Request, RequestErrorKind};
use bytes::Bytes;
use futures_util::StreamExt;
use tokio::{
    sync::mpsc,
    time::{sleep, timeout},
};

use crate::{
    error::{Error, Result, blocking, failed_to},
    node::Node,
    session::{COPIES, MESSAGE_BYTES, Session},
};

/// How long one side waits for the other, whose disk may be busy.
const PATIENCE: Duration = Duration::from_secs(60);

const DAMAGE_CHECK_INTERVAL: Duration = Duration::from_secs(2);

/// Like [`fetch`], when there is no other way.
pub(crate) async fn need(node: &Node, session: &Session) -> Result<()> {
    if fetch(node, session).await? {
        return Ok(());
    }
    Err(Error::Mismatch(
        "the results stream does not reach back far enough, and no other aggregator offers its data: \
         start one, or restore a recent backup, or delete the stream MATCHSPOOL_RESULTS to go on with what is here"
            .into(),
    ))
}

/// Replaces this aggregator's data with another's. Returns false, with nothing changed, if none offers any.
pub(crate) async fn fetch(node: &Node, session: &Session) -> Result<bool> {
    let Some(subject) = find_offer(session).await? else { return Ok(false) };
    take(node, session, subject).await.map(|()| true)
}

/// Replaces this aggregator's data with what another offers on `subject`.
pub(crate) async fn take(node: &Node, session: &Session, subject: String) -> Result<()> {
    let next = async || {
        let answer = session.client.send_request(subject.clone(), Request::new().timeout(Some(PATIENCE))).await;
        answer.map(|answer| answer.payload).map_err(failed_to("copy another aggregator's data"))
    };
    let mut piece = next().await?;
    tracing::info!("copying another aggregator's data");
    node.link.note_out_of_step("copying another aggregator's data");

    let (mut import, mut bytes) = (node.with_replica(|replica| replica.import()).await?, 0);
    while !piece.is_empty() {
        bytes += piece.len();
        import = blocking(move || import.take(&piece).map(|()| import)).await?;
        piece = next().await?;
    }
    if !blocking(|| import.finish()).await? {
        return Err(Error::Mismatch("the other aggregator broke off the copy".into()));
    }
    tracing::info!(bytes, "copied another aggregator's data");
    Ok(())
}

/// Offers this aggregator's data while that is sound. While it is damaged, this looks for another's instead, and ends with
/// [`Error::Damaged`] once it has found some. Until then the aggregator works on with what it has.
pub(crate) async fn offer_unless_damaged(node: &Node, session: &Session) -> Result<()> {
    let is_damaged = || node.with_replica(|replica| replica.needs_copy());
    let until_damaged = async || -> Result<()> {
        while !is_damaged().await? {
            sleep(DAMAGE_CHECK_INTERVAL).await;
        }
        Ok(())
    };
    loop {
        if !is_damaged().await? {
            tokio::select! {
                ended = offer(node, session) => return ended,
                damaged = until_damaged() => damaged?,
            }
        }
        // The wait also lets NATS learn that this aggregator's own offer is withdrawn.
        sleep(DAMAGE_CHECK_INTERVAL).await;
        if is_damaged().await?
            && let Some(subject) = find_offer(session).await?
        {
            return Err(Error::Damaged(subject));
        }
    }
}

/// Gives this aggregator's data to whoever asks, one at a time, from when it is in step.
async fn offer(node: &Node, session: &Session) -> Result<()> {
    node.link.until_in_step().await;
    let subscribing = session.client.queue_subscribe(offers(session), "aggregators".into());
    let mut requests = subscribing.await.map_err(failed_to("subscribe in NATS"))?;
    while let Some(request) = requests.next().await {
        give(node, session, request).await?;
    }
    Ok(())
}

async fn give(node: &Node, session: &Session, request: Message) -> Result<()> {
    let answer = async |request: Message, payload: Bytes| match request.reply {
        Some(reply) => session.client.publish(reply, payload).await.map_err(failed_to("publish to NATS")),
        None => Ok(()),
    };
    let subject = format!("{}.{}", offers(session), fastrand::u64(..));
    let mut requests = session.client.subscribe(subject.clone()).await.map_err(failed_to("subscribe in NATS"))?;
    answer(request, subject.into()).await?;
    // Requests that queued up behind a long copy have been given up by now.
    let Ok(Some(mut request)) = timeout(Duration::from_secs(2), requests.next()).await else { return Ok(()) };

    let (sender, mut pieces) = mpsc::channel(2);
    let replica = node.replica.clone();
    // The store logs a failure, and the receiver finds the copy short.
    tokio::task::spawn_blocking(move || replica.export(MESSAGE_BYTES, |piece| sender.blocking_send(piece).is_ok()));
    while let Some(piece) = pieces.recv().await {
        answer(request, piece).await?;
        let Ok(Some(next)) = timeout(PATIENCE, requests.next()).await else { return Ok(()) };
        request = next;
    }
    answer(request, Bytes::new()).await
}

/// The subject on which another aggregator gives its data, if any does.
async fn find_offer(session: &Session) -> Result<Option<String>> {
    for copies in COPIES {
        match session.client.request(format!("{copies}.{}", session.results.id), Bytes::new()).await {
            Ok(offer) => return Ok(Some(String::from_utf8_lossy(&offer.payload).into_owned())),
            Err(error) if error.kind() == RequestErrorKind::NoResponders => {}
            Err(error) => return Err(failed_to("ask for another aggregator's data")(error)),
        }
    }
    Ok(None)
}

/// The subject on which this aggregator offers its data.
fn offers(session: &Session) -> String {
    format!("{}.{}", COPIES[0], session.results.id)
}
