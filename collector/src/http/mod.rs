//! HTTP ingest and OTLP, for servers that do not embed the SDK.
//!
//! Each request is authenticated, read, hashed and wrapped in a batch under the collector's own source. From there it
//! takes the same way as a batch that came over gRPC.

mod answer;
mod attributes;
mod auth;
mod body;
mod fields;
mod large_json;
mod matches;
mod openapi;
mod otlp;
mod parcel;
mod plain_values;
mod records;
mod room;
mod samples;

use std::sync::Arc;

use axum::{
    Json, Router,
    extract::Request,
    http::{HeaderMap, StatusCode},
    middleware,
    response::{IntoResponse, Response},
    routing::{any, get, post},
};
use matchspool_scoring::Privacy;
use tokio::sync::Semaphore;

pub(crate) use self::room::Room;
use self::{
    answer::{Answer, Rejection},
    auth::AuthFailureLog,
    parcel::{Parcel, Sources},
    room::Slot,
};
use crate::{Credential, Shared, memory::Budget, spans};

const MAX_PARSERS: usize = 4;

/// What the requests of both listeners share.
pub(crate) struct Ingest {
    shared: Arc<Shared>,
    sources: Sources,
    auth_failures: AuthFailureLog,
    room: Room,
    parsing_budget: Budget,
    parsers: Arc<Semaphore>,
}

/// Reads one route's body.
type Parser = fn(&[u8], &Privacy) -> Result<Parcel, Rejection>;

/// Checks a request's headers and its body, as that was sent, on the terms of its key.
type Verifier = fn(&Credential, &HeaderMap, &[u8], i64) -> Result<(), Rejection>;

/// A request whose sender is known, and whose body has arrived.
struct Received {
    credential: Arc<Credential>,
    slot: Slot,
    headers: HeaderMap,
    body: Vec<u8>,
}

pub(crate) fn routes(ingest: Arc<Ingest>) -> Router {
    let no_ghosts = || async { Rejection::new(StatusCode::NOT_FOUND, "ghost laps are not stored here") };

    Router::new()
        .route("/v1/matches", post(matches::post))
        .route("/v1/matches/{match_id}", get(matches::get))
        .route("/v1/pings", post(samples::post_ping))
        .route("/v1/encounters", post(samples::post_encounter))
        .route("/v1/records", post(records::post))
        .route("/v1/logs", post(otlp::over_http::post))
        .route("/v1/metrics", post(otlp::over_http::refuse_other_signal))
        .route("/v1/traces", post(otlp::over_http::refuse_other_signal))
        // Q3Rally's reporter posts below `sv_ladderUrl`, which its documentation ends in `/api/v1` or `/index.php`.
        .route("/api/v1/matches", post(matches::post_q3rally))
        .route("/api/v1/ghosts", any(no_ghosts))
        .route("/index.php/matches", post(matches::post_q3rally_legacy))
        .route("/index.php/ghosts", any(no_ghosts))
        .route_layer(middleware::from_fn(spans::http_request))
        .route("/openapi.json", get(async || Json(openapi::document())))
        .with_state(ingest)
}

/// OTLP's `LogsService`, for the gRPC listener.
pub(crate) fn grpc_routes(ingest: Arc<Ingest>) -> Router {
    Router::new()
        .route(otlp::over_grpc::PATH, post(otlp::over_grpc::export))
        .route_layer(middleware::from_fn(spans::http_request))
        .with_state(ingest)
}

/// Stores the records that `parse` finds in a request. Reports have their own way, since they get a receipt.
async fn take_records(ingest: Arc<Ingest>, request: Request, parse: Parser) -> Response {
    let idempotency_key = idempotency_key(request.headers());
    let route = request.uri().path().to_owned();

    let taken = async {
        let (credential, _slot, mut parcel) = ingest.receive(request, move |body, it| parse(body, &it.privacy)).await?;
        if let Some(key) = idempotency_key {
            parcel.item_key = format!("{route}:key:{}", parcel::digest(&key));
        }

        let (match_id, warnings) = (parcel.match_id.take(), std::mem::take(&mut parcel.warnings));
        let now_ms = ingest.store(&credential, parcel, None).await?;
        Ok(Answer { match_id, queued: !ingest.shared.forwarding_is_healthy(), ingested_unix_ms: now_ms, warnings })
    };
    ingest.respond(taken.await)
}

fn idempotency_key(headers: &HeaderMap) -> Option<Vec<u8>> {
    headers.get("idempotency-key").filter(|key| !key.is_empty()).map(|key| key.as_bytes().to_vec())
}

impl Ingest {
    pub(crate) fn new(shared: Arc<Shared>) -> Self {
        Self {
            shared,
            sources: Sources::default(),
            auth_failures: AuthFailureLog::default(),
            room: Room::of_collector(),
            parsing_budget: room::parsing_budget(),
            parsers: Arc::new(Semaphore::new(MAX_PARSERS)),
        }
    }

    fn slot(&self, credential: &Credential) -> Result<Slot, Rejection> {
        Slot::take([&credential.room, &self.room])
    }

    /// Authenticates a request, and reads its JSON with `parse`.
    async fn receive<T: Send + 'static>(
        &self,
        request: Request,
        parse: impl FnOnce(&[u8], &Credential) -> Result<T, Rejection> + Send + 'static,
    ) -> Result<(Arc<Credential>, Slot, T), Rejection> {
        let received = self.read(request, auth::verify).await?;
        let is_gzip = body::is_gzip(&received.headers, &received.body)?;
        let received = self.decompress(received, is_gzip).await?;
        self.parse(received, room::parsed_json_bytes, parse).await
    }

    async fn read(&self, request: Request, verify: Verifier) -> Result<Received, Rejection> {
        let (parts, body) = request.into_parts();
        let log_failure = |rejection: &Rejection| self.auth_failures.note(&parts, rejection);

        let admitted = auth::identify(&self.shared.keyring(), &parts).inspect_err(log_failure);
        let (mut slot, credential) = match admitted.and_then(|credential| Ok((self.slot(&credential)?, credential))) {
            Ok(admitted) => admitted,
            Err(rejection) => {
                body::discard(body).await;
                return Err(rejection);
            }
        };
        let body = body::read(body, &mut slot).await?;
        verify(&credential, &parts.headers, &body, crate::now_ms()).inspect_err(log_failure)?;
        Ok(Received { credential, slot, headers: parts.headers, body })
    }

    async fn decompress(&self, mut received: Received, is_gzip: bool) -> Result<Received, Rejection> {
        if is_gzip {
            let sent = std::mem::take(&mut received.body);
            received.body = self.blocking(|| body::gunzip(sent)).await??;
            received.slot.hold_body(received.body.len())?;
        }
        Ok(received)
    }

    /// Waits for the `parsed_bytes` of memory that `parse` may take, and runs that.
    async fn parse<T: Send + 'static>(
        &self,
        Received { credential, mut slot, body, .. }: Received,
        parsed_bytes: fn(&[u8]) -> usize,
        parse: impl FnOnce(&[u8], &Credential) -> Result<T, Rejection> + Send + 'static,
    ) -> Result<(Arc<Credential>, Slot, T), Rejection> {
        slot.hold_parsed(&body, parsed_bytes, &self.parsing_budget).await;
        // The slot goes along, so that it is held for as long as the work lasts, even if the sender hangs up.
        let sender = credential.clone();
        let (parsed, slot) = self.blocking(move || (parse(&body, &sender), slot)).await?;
        Ok((credential, slot, parsed?))
    }

    /// Runs work that is too slow for the thread that also serves gRPC streams.
    async fn blocking<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> Result<T, Rejection> {
        let permit = self.parsers.clone().acquire_owned().await;
        let task = tokio::task::spawn_blocking(move || (work(), permit).0);
        task.await.map_err(|_| Rejection::unavailable("the collector is stopping"))
    }

    fn respond(&self, outcome: Result<Answer, Rejection>) -> Response {
        outcome.inspect_err(|rejection| self.count(rejection)).into_response()
    }

    fn count(&self, rejection: &Rejection) {
        if let Some(reason) = rejection.metric_label() {
            self.shared.metrics.refused(reason);
        }
    }
}
