//! Listing, replaying and discarding what sinks have refused.

use axum::{Json, extract::State};
use serde_json::{Value, json};

use crate::{
    Aggregator,
    api::{Answer, ApiError, Params},
    now_ms,
    sinks::dead_letters::{self, Disposal, Selection},
};

pub(super) async fn list(State(aggregator): State<Aggregator>, mut params: Params) -> Answer<Value> {
    let before = params.parse("cursor", "the `next` of the page before", |text| text.parse().ok())?.unwrap_or(u64::MAX);
    let selection = selection(&aggregator, &mut params)?;
    let (limit, reader) = (params.timeless_query(&[])?.limit, aggregator.clone());
    let mut letters =
        aggregator.read(move |txn| reader.engine().dead_letters(txn, &selection, before, limit + 1)).await?;
    let more = letters.split_off(limit.min(letters.len()));
    let next = letters.last().filter(|_| !more.is_empty()).map(|(id, _)| id.to_string());
    Ok(Json(json!({"items": letters.into_iter().map(|(_, letter)| letter).collect::<Value>(), "next": next})))
}

pub(super) async fn replay(State(aggregator): State<Aggregator>, params: Params) -> Answer<Value> {
    let replayed = dispose(&aggregator, params, Disposal::Replay).await?;
    Ok(Json(json!({"replayed": replayed})))
}

pub(super) async fn discard(State(aggregator): State<Aggregator>, params: Params) -> Answer<Value> {
    Ok(Json(json!({"discarded": dispose(&aggregator, params, Disposal::Discard).await?})))
}

async fn dispose(aggregator: &Aggregator, mut params: Params, disposal: Disposal) -> Result<u64, ApiError> {
    let selection = selection(aggregator, &mut params)?;
    // A mistyped filter must not widen the selection.
    params.project()?;
    let id = selection.id;
    let taken = match aggregator.replica() {
        Some(replica) => replica.dispose_of_dead_letters(selection, disposal).await,
        None => {
            let alone = aggregator.clone();
            let write = move || {
                alone.engine().write(now_ms(), |context| dead_letters::dispose(context, &selection, disposal, 0))
            };
            let written = tokio::task::spawn_blocking(write).await.map_err(|error| error.to_string());
            written.and_then(|taken| taken.map_err(|error| error.to_string()))
        }
    };
    aggregator.0.outlets.iter().for_each(|outlet| outlet.wake());
    match (taken.map_err(ApiError::Unavailable)?, id) {
        (0, Some(id)) => Err(ApiError::NotFound(format!("the dead letter {id}"))),
        (taken, _) => Ok(taken),
    }
}

fn selection(aggregator: &Aggregator, params: &mut Params) -> Result<Selection, ApiError> {
    let sink = params.take("sink");
    if let Some(name) = sink.as_ref().filter(|name| aggregator.outlet(name).is_none()) {
        let names = Vec::from_iter(aggregator.0.outlets.iter().map(|outlet| &outlet.sink.name));
        return Err(ApiError::BadRequest(format!("there is no sink {name:?}; the sinks are {names:?}")));
    }
    let id = params.parse("id", "the id of a dead letter", |text| text.parse().ok())?;
    Ok(Selection { sink, project: params.take("project"), id })
}
