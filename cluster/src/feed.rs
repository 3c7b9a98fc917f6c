//! A stream's messages in order, from an ordered consumer.
//!
//! A feed has one subject or all. A consumer with several skips the messages of the others when one of them is purged.

use std::{fmt::Display, pin::Pin, time::Duration};

use async_nats::jetstream::consumer::{DeliverPolicy, pull};
use bytes::Bytes;
use futures_util::{
    FutureExt, StreamExt,
    future::{select_all, try_join_all},
    stream::{FuturesUnordered, Peekable},
};
use tokio::time::{sleep, timeout};

use crate::{
    error::{Error, Result, failed_to},
    session::Stream,
};

/// It tells a feed's consumer from one that an operator has made.
pub(crate) const NAME_PREFIX: &str = "matchspool_";

/// A consumer sends no more than so many messages ahead, which bounds the memory that they take.
const MESSAGES_AHEAD: i64 = 16;

/// A consumer with nothing to send says so twice in this time, and one that fails to is replaced.
const REQUEST_TIME: Duration = Duration::from_secs(4);

/// How long a message that the consumer has announced is waited for, before the earlier ones go on without it.
const FOLLOW_UP_TIME: Duration = Duration::from_millis(50);

/// NATS gives a new consumer to any of a stream's servers, also to one whose loss it has yet to notice, and then never answers. So
/// further attempts start this far apart, and the earlier ones go on in case the servers are only busy.
const ATTEMPT_SPACING: Duration = Duration::from_millis(500);
const ATTEMPTS: u32 = 12;

/// It is less than the client's own limit, whose error would pass for an answer.
const ATTEMPT_TIME: Duration = Duration::from_secs(4);

pub(crate) struct Feed {
    pub(crate) stream: Stream,
    /// Empty for all of the stream's.
    subject: String,
    /// That of the last message which it has handed out.
    pub(crate) sequence: u64,
    consumer: Option<Peekable<pull::Ordered>>,
}

/// One message of a stream.
pub(crate) struct Delivered {
    pub(crate) sequence: u64,
    pub(crate) subject: async_nats::Subject,
    pub(crate) payload: Bytes,
}

impl Feed {
    pub(crate) fn after(sequence: u64, stream: &Stream, subject: String) -> Self {
        Self { stream: stream.clone(), subject, sequence, consumer: None }
    }

    /// The messages that are there, up to about `max_bytes`. Call [`wait_for_any`] first.
    pub(crate) async fn take(&mut self, max_bytes: usize) -> Vec<Delivered> {
        let (mut taken, mut bytes, mut patience) = (Vec::new(), 0, Duration::ZERO);
        while let Some(consumer) = self.consumer.as_mut().filter(|_| bytes < max_bytes) {
            let next = if patience.is_zero() {
                consumer.next().now_or_never()
            } else {
                timeout(patience, consumer.next()).await.ok()
            };
            let Some(next) = next else { break };
            let message = next.and_then(|it| it.ok());
            let place = message.as_ref().and_then(|it| it.info().ok()).map(|info| (info.stream_sequence, info.pending));
            // A consumer that is lost before its first message starts over by itself, from the stream's beginning.
            let Some((message, (sequence, pending))) = message.zip(place.filter(|place| place.0 > self.sequence))
            else {
                self.start_over();
                break;
            };
            (self.sequence, bytes) = (sequence, bytes + message.length);
            patience = if pending > 0 { FOLLOW_UP_TIME } else { Duration::ZERO };
            taken.push(Delivered { sequence, subject: message.message.subject, payload: message.message.payload });
        }
        taken
    }

    /// Gives up its consumer, whose server may be cut off. The next wait makes another.
    pub(crate) fn start_over(&mut self) {
        self.consumer = None;
    }

    async fn open_if_closed(&mut self) -> Result<()> {
        let Self { stream, subject, sequence, consumer: consumer @ None } = self else { return Ok(()) };
        let attempt = || async {
            let config = pull::OrderedConfig {
                name: Some(format!("{NAME_PREFIX}{:016x}", fastrand::u64(..))),
                filter_subject: subject.clone(),
                deliver_policy: DeliverPolicy::ByStartSequence { start_sequence: *sequence + 1 },
                max_batch: MESSAGES_AHEAD,
                max_expires: REQUEST_TIME,
                ..Default::default()
            };
            Ok::<_, async_nats::Error>(stream.nats.create_consumer(config).await?.messages().await?)
        };
        *consumer = Some(with_new_consumer("read from NATS", attempt).await?.peekable());
        Ok(())
    }
}

/// Returns once one of `feeds` has a message, or after `patience`.
pub(crate) async fn wait_for_any(feeds: &mut [Feed], patience: Duration) -> Result<()> {
    try_join_all(feeds.iter_mut().map(Feed::open_if_closed)).await?;
    let consumers = Vec::from_iter(feeds.iter_mut().filter_map(|feed| Some(Pin::new(feed.consumer.as_mut()?).peek())));
    if !consumers.is_empty() && !patience.is_zero() {
        let _ = timeout(patience, select_all(consumers)).await;
    }
    Ok(())
}

/// Makes `attempt`s at something for which NATS makes a consumer, as it does for a watch.
pub(crate) async fn with_new_consumer<T, E: Display, F: Future<Output = std::result::Result<T, E>>>(
    action: &'static str,
    attempt: impl Fn() -> F,
) -> Result<T> {
    let attempt = &attempt;
    let mut attempts = FuturesUnordered::from_iter((0..ATTEMPTS).map(|number| async move {
        sleep(ATTEMPT_SPACING * number).await;
        timeout(ATTEMPT_TIME, attempt()).await
    }));
    while let Some(outcome) = attempts.next().await {
        if let Ok(answer) = outcome {
            return answer.map_err(failed_to(action));
        }
    }
    let cause = "no consumer was made; its user may lack the permissions that this release needs".into();
    Err(Error::Nats { action, cause })
}
