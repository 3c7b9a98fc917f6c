//! One stream of the load. Like the SDK, it keeps each batch until it is acked, and sends it again after a failure.

use std::{collections::VecDeque, sync::Arc, time::Duration};

use anyhow::{anyhow, bail};
use matchspool_proto::{
    Backoff, KEY_ID_METADATA, Key,
    v1::{Batch, FrameHistogram, StreamResponse, Verdict, ingest_service_client::IngestServiceClient},
};
use prost::Message;
use tokio::{
    sync::mpsc,
    time::{Instant, sleep, sleep_until, timeout_at},
};
use tokio_stream::wrappers::UnboundedReceiverStream;
use tonic::{Code, Request, Status, transport::Channel};

use crate::commands::load::events::Source;

const BACKOFF: Backoff = Backoff::new(Duration::from_millis(50), Duration::from_secs(1));

pub(super) struct Plan {
    pub(super) key: Key,
    pub(super) batch: u64,
    /// The most batches unacked.
    pub(super) window: usize,
    /// The time between batches, if they are paced.
    pub(super) interval: Option<Duration>,
    pub(super) timeout: Duration,
}

#[derive(Default)]
pub(super) struct Totals {
    /// The size of the messages sent, with gRPC's framing.
    pub(super) bytes: u64,
    pub(super) reconnects: u64,
    pub(super) ack_seconds: FrameHistogram,
}

struct Stream {
    plan: Arc<Plan>,
    source: Source,
    records_left: u64,
    next_batch: Instant,
    /// A collector that answered "retry" is left alone until then.
    paused_until: Instant,
    to_resend: VecDeque<Batch>,
    in_flight: VecDeque<(Batch, Instant)>,
    last_stored: Instant,
    /// Why nothing is being stored, as far as is known.
    obstacle: String,
    totals: Totals,
}

pub(super) async fn run(
    plan: Arc<Plan>,
    channel: Channel,
    source: Source,
    records: u64,
    start: Instant,
) -> anyhow::Result<Totals> {
    let mut stream = Stream {
        plan,
        source,
        records_left: records,
        next_batch: start,
        paused_until: start,
        to_resend: VecDeque::new(),
        in_flight: VecDeque::new(),
        last_stored: start,
        obstacle: "the collector does not answer".into(),
        totals: Totals::default(),
    };
    sleep_until(start).await;
    let mut failures: u32 = 0;
    while !stream.is_done() {
        match stream.connect_and_send(IngestServiceClient::new(channel.clone())).await {
            Ok(()) => failures = 0,
            Err(status) if is_final(&status) => bail!("the collector refused: {}", status.message()),
            Err(status) => {
                let cause = std::iter::successors(std::error::Error::source(&status), |error| error.source()).last();
                stream.obstacle = cause.map_or_else(|| status.message().to_owned(), ToString::to_string);
                stream.totals.reconnects += 1;
                failures = failures.saturating_add(1);
                sleep(BACKOFF.wait(failures, fastrand::u64(..))).await;
            }
        }
        stream.to_resend.extend(stream.in_flight.drain(..).map(|(batch, _)| batch));
        if Instant::now() >= stream.give_up_at() && !stream.is_done() {
            return Err(anyhow!("no ack for {} s: {}", stream.plan.timeout.as_secs(), stream.obstacle));
        }
    }
    Ok(stream.totals)
}

fn is_final(status: &Status) -> bool {
    matches!(
        status.code(),
        Code::Unauthenticated | Code::PermissionDenied | Code::InvalidArgument | Code::Unimplemented
    )
}

impl Stream {
    fn is_done(&self) -> bool {
        self.records_left == 0 && self.to_resend.is_empty() && self.in_flight.is_empty()
    }

    fn give_up_at(&self) -> Instant {
        self.last_stored + self.plan.interval.unwrap_or_default() + self.plan.timeout
    }

    /// Returns when all is acked, the collector ends the stream, or it is time to give up.
    async fn connect_and_send(&mut self, mut client: IngestServiceClient<Channel>) -> Result<(), Status> {
        // The channel needs no bound of its own, since at most `window` batches are in flight.
        let (sender, receiver) = mpsc::unbounded_channel();
        let mut request = Request::new(UnboundedReceiverStream::new(receiver));
        let key_id = self.plan.key.id().parse().map_err(|_| Status::invalid_argument("the key has no id"))?;
        request.metadata_mut().insert(KEY_ID_METADATA, key_id);
        let Ok(response) = timeout_at(self.give_up_at(), client.stream(request)).await else { return Ok(()) };
        let mut responses = response?.into_inner();

        while !self.is_done() && Instant::now() < self.give_up_at() {
            while self.next_send().is_some_and(|due| due <= Instant::now()) {
                let now = jiff::Timestamp::now();
                let batch = self.to_resend.pop_front().unwrap_or_else(|| self.new_batch(now.as_microsecond()));
                let request = self.plan.key.sign(batch.clone(), now.as_millisecond(), 0);
                self.totals.bytes += 5 + request.encoded_len() as u64;
                self.in_flight.push_back((batch, Instant::now()));
                // If the stream has ended, the responses say why.
                let _ = sender.send(request);
            }
            let wake = self.next_send().map_or(self.give_up_at(), |due| due.min(self.give_up_at()));
            match timeout_at(wake, responses.message()).await {
                Ok(response) => match response? {
                    Some(response) => self.take_acks(response)?,
                    None => break,
                },
                Err(_) => continue,
            }
        }
        Ok(())
    }

    fn next_send(&self) -> Option<Instant> {
        if self.in_flight.len() >= self.plan.window {
            None
        } else if self.to_resend.is_empty() {
            (self.records_left > 0).then(|| self.next_batch.max(self.paused_until))
        } else {
            Some(self.paused_until)
        }
    }

    fn new_batch(&mut self, now_unix_us: i64) -> Batch {
        let events = self.plan.batch.min(self.records_left);
        self.records_left -= events;
        self.next_batch += self.plan.interval.unwrap_or_default();
        self.source.batch(events, now_unix_us)
    }

    fn take_acks(&mut self, response: StreamResponse) -> Result<(), Status> {
        let now = Instant::now();
        for ack in response.acks {
            let sent = self.in_flight.pop_front_if(|(batch, _)| batch.sequence == ack.sequence);
            let (batch, sent) = sent.ok_or_else(|| Status::internal("an ack came out of order"))?;
            match ack.verdict() {
                Verdict::Stored => {
                    self.last_stored = now;
                    self.totals.ack_seconds.record((now - sent).as_secs_f64());
                }
                Verdict::Refused => return Err(Status::invalid_argument(ack.detail)),
                Verdict::Retry | Verdict::Unspecified => {
                    self.paused_until = now + Duration::from_millis(ack.retry_after_ms.max(10).into());
                    self.obstacle = ack.detail;
                    self.to_resend.push_back(batch);
                }
            }
        }
        Ok(())
    }
}

impl Totals {
    pub(super) fn add(&mut self, other: &Self) {
        self.bytes += other.bytes;
        self.reconnects += other.reconnects;
        self.ack_seconds.merge(&other.ack_seconds);
    }
}
