//! The HTTP API under `/api/v1/`.

mod dead_letters;
mod match_csv;
mod openapi;
mod params;
mod status;
mod tail;

use axum::{
    Json, Router,
    extract::{Path, State},
    http::{StatusCode, header::CONTENT_TYPE},
    response::{IntoResponse, Response},
    routing::{MethodRouter, get, post},
};
use matchspool_queue::ReadTxn;
pub(crate) use params::{DEFAULT_PROJECT, Params};
use serde_json::{Value, json, value::RawValue};
pub(crate) use tail::Tails;

use crate::{
    Aggregator, ledger, now_ms,
    views::{
        Facet, Page, Query, crash_groups,
        documents::{self, Collection},
        encounters, events, fleet, heartbeats, players,
    },
};

/// Why a request has no answer.
#[derive(Debug, thiserror::Error)]
pub(crate) enum ApiError {
    #[error("{0}")]
    BadRequest(String),
    #[error("{0} was not found")]
    NotFound(String),
    #[error("the store is unavailable: {0}")]
    Unavailable(String),
    #[error("{0}")]
    TooMany(String),
}

type Answer<T> = Result<Json<T>, ApiError>;

pub(crate) fn routes(aggregator: Aggregator) -> Router {
    let mut api = Router::new()
        .route("/servers", list(fleet::FACETS, |txn, query| fleet::servers(txn, query, now_ms())))
        .route("/servers/{id}", get(server))
        .route("/servers/{id}/heartbeats", get(server_heartbeats))
        .route("/builds", list(&[Facet::Build], |txn, query| fleet::builds(txn, query)))
        .route("/events", list(events::FACETS, |txn, query| events::list(txn, query)))
        .route("/crash-groups", list(crash_groups::FACETS, |txn, query| crash_groups::list(txn, query)))
        .route("/encounter-stats", timeless_list(encounters::FACETS, |txn, query| encounters::list(txn, query)))
        .route("/players", timeless_list(players::FACETS, |txn, query| players::leaderboard(txn, query)))
        .route("/players/{id}", get(player).delete(erase_player))
        .route("/matches/{id}/report", get(match_report))
        .route("/matches.csv", get(match_csv::list))
        .route("/tail", get(tail::follow))
        .route("/dead-letters", get(dead_letters::list).delete(dead_letters::discard))
        .route("/dead-letters/replay", post(dead_letters::replay))
        .route("/ledger", get(ledger_lines))
        .route("/projects", get(projects))
        .route("/status", get(status::status));
    for collection in Collection::ALL {
        let all = list(collection.facets(), move |txn, query| documents::list(txn, collection, query));
        let one = get(move |state, id, params| document(collection, state, id, params));
        api = api.route(&format!("/{}", collection.name()), all).route(&format!("/{}/{{id}}", collection.name()), one);
    }
    let api = api.fallback(async || ApiError::NotFound("this route".into()));
    Router::new().route("/openapi.json", get(openapi::document)).nest("/api/v1", api).with_state(aggregator)
}

impl Aggregator {
    /// Runs `look` on a snapshot, off the async threads.
    pub(crate) async fn read<T: Send + 'static>(
        &self,
        look: impl FnOnce(&ReadTxn<'_>) -> matchspool_queue::Result<T> + Send + 'static,
    ) -> Result<T, ApiError> {
        let aggregator = self.clone();
        let read = tokio::task::spawn_blocking(move || aggregator.engine().store().read(look)).await;
        Ok(read.map_err(|error| ApiError::Unavailable(error.to_string()))??)
    }
}

fn list(
    facets: &'static [Facet],
    view: impl Fn(&ReadTxn<'_>, &Query) -> matchspool_queue::Result<Page> + Copy + Send + Sync + 'static,
) -> MethodRouter<Aggregator> {
    get(move |State(aggregator): State<Aggregator>, params: Params| async move {
        let query = params.query(facets)?;
        aggregator.read(move |txn| view(txn, &query)).await.map(Json)
    })
}

/// A list of running totals, which no `since` or `until` can narrow.
fn timeless_list(
    facets: &'static [Facet],
    view: impl Fn(&ReadTxn<'_>, &Query) -> matchspool_queue::Result<Page> + Copy + Send + Sync + 'static,
) -> MethodRouter<Aggregator> {
    get(move |State(aggregator): State<Aggregator>, params: Params| async move {
        let query = params.timeless_query(facets)?;
        aggregator.read(move |txn| view(txn, &query)).await.map(Json)
    })
}

async fn document(
    collection: Collection,
    State(aggregator): State<Aggregator>,
    Path(id): Path<String>,
    params: Params,
) -> Answer<Box<RawValue>> {
    let (project, missing) = (params.project()?, not_found(&id));
    let stored =
        aggregator.read(move |txn| Ok(documents::get(txn, &project, collection, &id)?.and_then(|it| it.json())));
    stored.await?.map(Json).ok_or(missing)
}

/// The report from which a match was scored, so that it can be scored again.
async fn match_report(
    State(aggregator): State<Aggregator>,
    Path(id): Path<String>,
    params: Params,
) -> Result<Response, ApiError> {
    let (project, missing) = (params.project()?, not_found(&id));
    let stored = aggregator.read(move |txn| documents::get(txn, &project, Collection::Matches, &id)).await?;
    Ok(([(CONTENT_TYPE, "application/json")], stored.ok_or(missing)?.input()).into_response())
}

async fn server(State(aggregator): State<Aggregator>, Path(id): Path<String>, params: Params) -> Answer<Value> {
    let (project, missing) = (params.project()?, not_found(&id));
    let state = aggregator.read(move |txn| fleet::server_state(txn, &project, &id)).await?;
    state.map(|state| Json(state.document(now_ms()))).ok_or(missing)
}

async fn server_heartbeats(
    State(aggregator): State<Aggregator>,
    Path(id): Path<String>,
    mut params: Params,
) -> Answer<Page> {
    let seconds = |text: &str| text.parse::<u32>().ok().filter(|seconds| *seconds > 0);
    let step_us = params.parse("step", "a positive number of seconds", seconds)?.map(|it| i64::from(it) * 1_000_000);
    let query = params.query(&[])?;
    aggregator.read(move |txn| heartbeats::list(txn, &query, &id, step_us)).await.map(Json)
}

async fn player(State(aggregator): State<Aggregator>, Path(id): Path<String>, params: Params) -> Answer<Value> {
    let (query, missing) = (params.query(&[])?, not_found(&id));
    aggregator.read(move |txn| players::player(txn, &query, &id)).await?.map(Json).ok_or(missing)
}

async fn erase_player(State(aggregator): State<Aggregator>, Path(id): Path<String>, params: Params) -> Answer<Value> {
    let project = params.project()?;
    // A mistyped project must not pass for an erasure that found nothing.
    let is_configured = aggregator.engine().config().projects.contains_key(&project);
    if !is_configured && !aggregator.read(|txn| ledger::projects(txn)).await?.contains(&project) {
        return Err(ApiError::NotFound(format!("the project {project:?}")));
    }
    if let Some(replica) = aggregator.replica() {
        return replica.erase_player(project, &id).await.map(Json).map_err(ApiError::Unavailable);
    }
    let erase = move || aggregator.engine().erase_player(&project, &id, now_ms());
    let erased = tokio::task::spawn_blocking(erase).await.map_err(|error| ApiError::Unavailable(error.to_string()))?;
    erased.map(Json).map_err(|error| ApiError::Unavailable(error.to_string()))
}

async fn ledger_lines(State(aggregator): State<Aggregator>, params: Params) -> Answer<Value> {
    let project = params.project()?;
    let lines = aggregator.read(move |txn| ledger::lines(txn, &project)).await?;
    Ok(Json(json!({"items": lines, "next": null})))
}

async fn projects(State(aggregator): State<Aggregator>) -> Answer<Value> {
    let names = aggregator.read(|txn| ledger::projects(txn)).await?;
    Ok(Json(json!({"items": names.iter().map(|name| json!({"project": name})).collect::<Value>(), "next": null})))
}

fn not_found(id: &str) -> ApiError {
    ApiError::NotFound(format!("{id:?}"))
}

impl ApiError {
    pub(crate) fn status(&self) -> StatusCode {
        match self {
            Self::BadRequest(_) => StatusCode::BAD_REQUEST,
            Self::NotFound(_) => StatusCode::NOT_FOUND,
            Self::Unavailable(_) => StatusCode::SERVICE_UNAVAILABLE,
            Self::TooMany(_) => StatusCode::TOO_MANY_REQUESTS,
        }
    }
}

impl From<matchspool_queue::Error> for ApiError {
    fn from(error: matchspool_queue::Error) -> Self {
        Self::Unavailable(error.to_string())
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        (self.status(), Json(json!({"error": self.to_string()}))).into_response()
    }
}
