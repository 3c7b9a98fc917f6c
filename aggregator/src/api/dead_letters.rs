//! Listing, replaying and discarding what sinks have refused.

use axum::{Json, extract::State};
use serde_json::{Value, json};

use crate::{
    Aggregator, Engine,
    api::{Answer, ApiError, Params},
    now_ms,
    sinks::Selection,
};

pub(super) async fn list(State(aggregator): State<Aggregator>, mut params: Params) -> Answer<Value> {
    let before = params.parse("cursor", "the `next` of the page before", |text| text.parse().ok())?.unwrap_or(u64::MAX);
    let selection = selection(&aggregator, &mut params)?;
    let (limit, reader) = (params.timeless_query(&[])?.limit, aggregator.clone());
    let mut letters = aggregator.read(move |txn| reader.engine().dead_letters(txn, &selection, before, limit + 1)).await?;
    let more = letters.split_off(limit.min(letters.len()));
    let next = letters.last().filter(|_| !more.is_empty()).map(|(id, _)| id.to_string());
    Ok(Json(json!({"items": letters.into_iter().map(|(_, letter)| letter).collect::<Value>(), "next": next})))
}

pub(super) async fn replay(State(aggregator): State<Aggregator>, params: Params) -> Answer<Value> {
    let replayed = change(&aggregator, params, |engine, selection| engine.replay_dead_letters(selection, now_ms())).await?;
    aggregator.0.outlets.iter().for_each(|outlet| outlet.wake());
    Ok(Json(json!({"replayed": replayed})))
}

pub(super) async fn discard(State(aggregator): State<Aggregator>, params: Params) -> Answer<Value> {
    Ok(Json(json!({"discarded": change(&aggregator, params, Engine::discard_dead_letters).await?})))
}

async fn change(
    aggregator: &Aggregator,
    mut params: Params,
    change: fn(&Engine, &Selection) -> matchspool_queue::Result<u64>,
) -> Result<u64, ApiError> {
    let (selection, aggregator) = (selection(aggregator, &mut params)?, aggregator.clone());
    // A mistyped filter must not widen the selection.
    params.project()?;
    let id = selection.id;
    let changed = tokio::task::spawn_blocking(move || change(aggregator.engine(), &selection)).await;
    match changed.map_err(|error| ApiError::Unavailable(error.to_string()))? {
        Ok(0) if let Some(id) = id => Err(ApiError::NotFound(format!("the dead letter {id}"))),
        changed => changed.map_err(|error| ApiError::Unavailable(error.to_string())),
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
