//! The ingest stream: batches in, acks out, in the same order.
//!
//! It is served without tonic, whose buffers would take a quarter of the memory of each stream.

mod messages;
mod responses;

use std::{collections::VecDeque, net::SocketAddr, pin::pin, sync::Arc, time::Duration};

use axum::{
    Router,
    extract::{ConnectInfo, Request, State},
    response::Response,
    routing::post,
};
use matchspool_proto::{
    KEY_ID_METADATA, SOURCE_BYTES,
    limits::{MAX_BATCH_BYTES, MAX_UNCOMPRESSED_BYTES},
    reason_name,
    v1::{Ack, Limits, StreamRequest, StreamResponse, Verdict},
};
use matchspool_queue::Commit;
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore},
    time::{Instant, sleep_until},
};
use tonic::{Code, Status, metadata::MetadataValue, service::Routes};

use self::{messages::Messages, responses::Responses};
use crate::{Admission, Credential, Retry, Shared, admit, memory::Budget, now_ms};

const PATH: &str = "/matchspool.v1.IngestService/Stream";

const MAX_IN_FLIGHT: usize = 1024;

/// What the large messages of all streams may take, from when each begins to be read until it has a place in a commit.
const MESSAGE_BYTES: u32 = 64 << 20;

/// A key's id is no secret, so a stream may hold a slot only this long before it shows a good signature.
const UNPROVEN_IDLE_TIME: Duration = Duration::from_secs(30);

pub(crate) fn routes(shared: Arc<Shared>) -> Router {
    let slots = Arc::new(Semaphore::new(shared.config.max_streams.min(Semaphore::MAX_PERMITS)));
    let ingest = Arc::new(Ingest { shared, slots, budget: Budget::new(MESSAGE_BYTES) });
    let stream =
        async |State(ingest): State<Arc<Ingest>>, request| ingest.open(request).unwrap_or_else(Status::into_http);
    // These routes answer any other method as gRPC says.
    Routes::default().into_axum_router().route(PATH, post(stream).with_state(ingest))
}

struct Ingest {
    shared: Arc<Shared>,
    slots: Arc<Semaphore>,
    budget: Budget,
}

/// One open stream.
struct Session {
    shared: Arc<Shared>,
    key_id: String,
    peer: Option<SocketAddr>,
    responses: Responses,
    /// Each ack goes out once its commit, if it has one, has ended.
    pending: VecDeque<(Ack, Option<Commit>)>,
    warned_of_namespace: bool,
    _slot: OwnedSemaphorePermit,
}

impl Ingest {
    fn open(&self, request: Request) -> Result<Response, Status> {
        let header = |name| request.headers().get(name).and_then(|value| value.to_str().ok());
        if header("grpc-encoding").is_some_and(|encoding| encoding != "identity") {
            let mut status =
                Status::unimplemented("this service takes no compressed messages; compress the batch's payload");
            status.metadata_mut().insert("grpc-accept-encoding", MetadataValue::from_static("identity"));
            return Err(status);
        }
        let (shared, key_id) = (self.shared.clone(), header(KEY_ID_METADATA).unwrap_or("").to_owned());
        let peer = request.extensions().get::<ConnectInfo<SocketAddr>>().map(|info| info.0);
        identify(&shared, &key_id, peer)?;
        if shared.draining.is_cancelled() {
            return Err(Status::unavailable("the collector is draining"));
        }
        let slot = self.slots.clone().try_acquire_owned().map_err(|_| {
            shared.metrics.refused("too_many_streams");
            Status::resource_exhausted(format!(
                "the collector is at its limit of {} streams",
                shared.config.max_streams
            ))
        })?;

        let (responses, response) = Responses::start();
        let session = Session {
            shared,
            key_id,
            peer,
            responses,
            pending: VecDeque::new(),
            warned_of_namespace: false,
            _slot: slot,
        };
        tokio::spawn(Box::new(session).run(Box::new(Messages::new(request.into_body(), self.budget.clone()))));
        Ok(response)
    }
}

/// Runs for every batch too, so that revoking a key ends the streams that use it.
fn identify(shared: &Shared, key_id: &str, peer: Option<SocketAddr>) -> Result<Arc<Credential>, Status> {
    let Some(credential) = shared.keyring().by_id(key_id) else {
        shared.metrics.refused("unknown_key");
        return Err(Status::unauthenticated(match key_id {
            "" => format!("unknown key: the stream has no {KEY_ID_METADATA}"),
            _ => "unknown key: this collector has no key with that id".into(),
        }));
    };
    if !credential.allows(peer.map(|peer| peer.ip())) {
        shared.metrics.refused("address_not_allowed");
        return Err(Status::permission_denied("this key may not be used from this address"));
    }
    Ok(credential)
}

impl Session {
    /// A collector has thousands of these, which nearly all wait. So what one needs only for a moment is boxed.
    async fn run(mut self: Box<Self>, mut requests: Box<Messages>) {
        self.shared.metrics.streams.inc();
        let ending = self.exchange(&mut requests).await;
        drop(requests);
        // Whatever ended the stream, the batches that it brought are owed their acks.
        while !self.pending.is_empty() {
            front_settled(&self.pending).await;
            if Box::pin(self.send_acks()).await.is_err() {
                break;
            }
        }
        if let Err(status) = &ending {
            tracing::debug!(peer = ?self.peer, cause = status.message(), "a stream ended");
        }
        self.responses.end(&ending.err().unwrap_or_else(|| Status::ok("")));
        self.shared.metrics.streams.dec();
    }

    async fn exchange(&mut self, requests: &mut Messages) -> Result<(), Status> {
        let limits = Limits {
            max_batch_bytes: MAX_BATCH_BYTES as u32,
            max_uncompressed_bytes: MAX_UNCOMPRESSED_BYTES as u32,
            max_batches_in_flight: MAX_IN_FLIGHT as u32,
        };
        Box::pin(self.send(StreamResponse { limits: Some(limits), ..Default::default() })).await?;

        let shared = self.shared.clone();
        // The jitter keeps a fleet that connected together from reconnecting together.
        let too_old = Instant::now() + shared.config.max_stream_age.mul_f64(0.9 + fastrand::f64() / 5.0);
        let mut leave_at = too_old.min(Instant::now() + UNPROVEN_IDLE_TIME.min(shared.config.stream_idle_time));
        let mut timer = pin!(sleep_until(leave_at));
        let mut draining = pin!(shared.draining.cancelled());
        loop {
            tokio::select! {
                biased;
                () = front_settled(&self.pending) => Box::pin(self.send_acks()).await?,
                () = &mut draining => break,
                () = &mut timer => {
                    if leave_at <= Instant::now() {
                        break;
                    }
                    timer.as_mut().reset(leave_at);
                }
                request = requests.next(), if self.pending.len() < MAX_IN_FLIGHT => {
                    let Some((request, _share)) = request.inspect_err(|status| self.count_unreadable(status))? else {
                        return Ok(());
                    };
                    Box::pin(self.receive(request)).await?;
                    leave_at = too_old.min(Instant::now() + shared.config.stream_idle_time);
                }
            }
        }
        Box::pin(self.send(StreamResponse { go_away: true, ..Default::default() })).await
    }

    async fn receive(&mut self, request: StreamRequest) -> Result<(), Status> {
        let credential = identify(&self.shared, &self.key_id, self.peer)?;
        let mut ack = Ack { verdict: Verdict::Stored.into(), ..Ack::default() };
        if let Some(batch) = &request.batch {
            // A copy, so that a waiting ack does not keep the whole request alive.
            ack.source = batch.source.iter().take(SOURCE_BYTES).copied().collect();
            ack.sequence = batch.sequence;
        }

        let now_ms = now_ms();
        let to_store = match admit(&credential, request, now_ms) {
            Admission::Accept(admitted) => Some(admitted),
            Admission::Refuse(error, tombstone) => {
                tracing::warn!(project = credential.project.name, peer = ?self.peer, %error, "refused a batch");
                self.shared.metrics.refused(&reason_name(error.reason().into()));
                ack.set_verdict(Verdict::Refused);
                ack.set_reason(error.reason());
                ack.detail = error.to_string();
                tombstone
            }
            Admission::Retry(retry) => {
                self.shared.metrics.retried(&retry);
                ask_again(&mut ack, &retry);
                None
            }
            Admission::BadSignature => {
                self.shared.metrics.refused("bad_signature");
                return Err(Status::unauthenticated(format!("bad signature on batch {}", ack.sequence)));
            }
        };

        let mut commit = None;
        if let Some(admitted) = to_store {
            if admitted.namespace_mismatch && !std::mem::replace(&mut self.warned_of_namespace, true) {
                let project = &credential.project.name;
                tracing::warn!(project, peer = ?self.peer, "a server hashes player ids in another namespace than its project's");
            }
            match self.shared.enqueue(&credential, admitted, now_ms).await {
                Ok(joined) => commit = Some(joined),
                Err(retry) => ask_again(&mut ack, &retry),
            }
        }
        self.pending.push_back((ack, commit));
        Ok(())
    }

    /// Sends every ack at the front that no longer waits for anything.
    async fn send_acks(&mut self) -> Result<(), Status> {
        let mut acks = Vec::new();
        while let Some((mut ack, commit)) =
            self.pending.pop_front_if(|(_, commit)| commit.as_ref().is_none_or(|commit| commit.outcome().is_some()))
        {
            if let Some(Err(error)) = commit.as_ref().and_then(Commit::outcome) {
                ask_again(&mut ack, &Retry::Unavailable(format!("cannot store: {error}")));
            }
            acks.push(ack);
        }
        if self.pending.is_empty() {
            self.pending.shrink_to_fit();
        }
        self.send(StreamResponse { acks, ..Default::default() }).await
    }

    async fn send(&mut self, response: StreamResponse) -> Result<(), Status> {
        self.responses.send(&StreamResponse { server_unix_ms: now_ms(), ..response }).await
    }

    fn count_unreadable(&self, status: &Status) {
        if status.code() == Code::OutOfRange {
            self.shared.metrics.refused("too_large");
        }
    }
}

/// Resolves once the oldest pending ack can go out, and never if there is none.
async fn front_settled(pending: &VecDeque<(Ack, Option<Commit>)>) {
    match pending.front() {
        Some((_, Some(commit))) => drop(commit.wait().await),
        Some((_, None)) => {}
        None => std::future::pending().await,
    }
}

fn ask_again(ack: &mut Ack, retry: &Retry) {
    ack.set_verdict(Verdict::Retry);
    (ack.reason, ack.detail, ack.retry_after_ms) = (0, retry.to_string(), retry.wait_ms());
}
