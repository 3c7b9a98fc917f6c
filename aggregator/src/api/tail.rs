//! Records as they are committed, one JSON object a line.
//!
//! A reader never slows the aggregator. One that falls behind misses commits, and is told how many.

use std::{collections::VecDeque, convert::Infallible, sync::Arc, time::Duration};

use axum::{
    body::Body,
    extract::State,
    http::header::{CACHE_CONTROL, CONTENT_TYPE},
    response::{IntoResponse, Response},
};
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};
use tokio::{
    sync::{
        OwnedSemaphorePermit, Semaphore,
        broadcast::{Receiver, error::RecvError},
    },
    time::{Instant, timeout_at},
};
use tokio_util::sync::CancellationToken;

use crate::{
    Aggregator, Item, ItemKind,
    api::{ApiError, DEFAULT_PROJECT, Params},
    now_ms, render,
};

/// Each reader renders its own copy of every record, so there are only so many.
const MAX_READERS: usize = 32;

/// A line goes out at least this often, so that both ends notice a dead connection.
const IDLE_TIME: Duration = Duration::from_secs(15);

/// Items are rendered until this much is ready to send.
const CHUNK_BYTES: usize = 256 << 10;

/// The open streams.
pub(crate) struct Tails {
    places: Arc<Semaphore>,
    closed: CancellationToken,
}

struct Reader {
    commits: Receiver<Arc<[Item]>>,
    filter: Arc<Filter>,
    /// The items of the latest commit that are still to be rendered.
    pending: Pending,
    _place: OwnedSemaphorePermit,
}

#[derive(Default)]
struct Pending {
    commit: Arc<[Item]>,
    indexes: VecDeque<usize>,
}

struct Filter {
    project: String,
    kinds: Option<Vec<ItemKind>>,
    server: Option<String>,
    /// A match or run id.
    run: Option<String>,
    name: Option<String>,
}

pub(super) async fn follow(State(aggregator): State<Aggregator>, params: Params) -> Result<Response, ApiError> {
    let filter = Arc::new(Filter::read(params)?);
    let Tails { places, closed } = &aggregator.0.tails;
    let place = places.clone().try_acquire_owned();
    let place = place.map_err(|_| ApiError::TooMany(format!("{MAX_READERS} tails are open already")))?;

    let reader = Reader { commits: aggregator.subscribe(), filter, pending: Pending::default(), _place: place };
    let records = stream::unfold(reader, |mut reader| async { Some((reader.next_lines().await?, reader)) });
    let lines = stream::iter([notice("tail.started", json!({}))]).chain(records);
    let body = Body::from_stream(lines.take_until(closed.clone().cancelled_owned()).map(Ok::<_, Infallible>));

    // The last keeps nginx from holding lines back.
    let headers = [(CONTENT_TYPE, "application/x-ndjson"), (CACHE_CONTROL, "no-store")];
    Ok((headers, [("x-accel-buffering", "no")], body).into_response())
}

impl Tails {
    /// Ends every stream, which would otherwise hold up a shutdown.
    pub(crate) fn close(&self) {
        self.closed.cancel();
    }
}

impl Default for Tails {
    fn default() -> Self {
        Self { places: Arc::new(Semaphore::new(MAX_READERS)), closed: CancellationToken::new() }
    }
}

impl Reader {
    async fn next_lines(&mut self) -> Option<String> {
        let idle = Instant::now() + IDLE_TIME;
        while Instant::now() < idle {
            if !self.pending.indexes.is_empty() {
                let (mut pending, filter) = (std::mem::take(&mut self.pending), self.filter.clone());
                let lines;
                (lines, self.pending) =
                    tokio::task::spawn_blocking(move || (pending.render(&filter), pending)).await.ok()?;
                if !lines.is_empty() {
                    return Some(lines);
                }
            }
            match timeout_at(idle, self.commits.recv()).await {
                Ok(Ok(commit)) => {
                    let indexes = (0..commit.len()).filter(|index| self.filter.may_want(&commit[*index])).collect();
                    self.pending = Pending { commit, indexes };
                }
                Ok(Err(RecvError::Lagged(missed))) => {
                    return Some(notice("tail.lagged", json!({"missedCommits": missed})));
                }
                Ok(Err(RecvError::Closed)) => return None,
                Err(_) => break,
            }
        }
        Some(notice("tail.idle", json!({})))
    }
}

impl Pending {
    fn render(&mut self, filter: &Filter) -> String {
        let mut lines = String::new();
        while lines.len() < CHUNK_BYTES
            && let Some(index) = self.indexes.pop_front()
        {
            let item = &self.commit[index];
            for document in item.documents().filter(|document| filter.wants(document)) {
                let own_time = document.get("time").filter(|_| item.kind == ItemKind::Event);
                let time = own_time.cloned().unwrap_or_else(|| render::time(item.time_unix_us));
                lines += &line(item.kind.name(), &time, &document);
            }
        }
        lines
    }
}

impl Filter {
    fn read(mut params: Params) -> Result<Self, ApiError> {
        let names = ItemKind::ALL.map(short_name).join(", ");
        let kind = |name: &str| ItemKind::ALL.into_iter().find(|kind| [kind.name(), short_name(*kind)].contains(&name));
        let kinds = |list: &str| list.split(',').map(|name| kind(name.trim())).collect();
        let filter = Self {
            project: params.take("project").unwrap_or_else(|| DEFAULT_PROJECT.into()),
            kinds: params.parse("type", &format!("one or more of {names}"), kinds)?,
            server: params.take("server"),
            run: params.take("match"),
            name: params.take("name"),
        };
        params.finish().map(|()| filter)
    }

    /// What can be told without rendering it.
    fn may_want(&self, item: &Item) -> bool {
        item.origin.project == self.project
            && self.kinds.as_ref().is_none_or(|kinds| kinds.contains(&item.kind))
            && self.server.as_ref().is_none_or(|server| *server == item.origin.server.id)
    }

    fn wants(&self, document: &Value) -> bool {
        self.run.as_ref().is_none_or(|id| document["matchId"] == *id || document["runId"] == *id)
            && self.name.as_ref().is_none_or(|name| document["name"] == *name)
    }
}

/// `match` for `match.scored`.
fn short_name(kind: ItemKind) -> &'static str {
    kind.name().split('.').next().unwrap_or_default()
}

fn notice(kind: &str, data: Value) -> String {
    line(kind, &render::time(now_ms().saturating_mul(1000)), &data)
}

fn line(kind: &str, time: &Value, data: &Value) -> String {
    format!("{{\"type\":\"{kind}\",\"timestamp\":{time},\"data\":{data}}}\n")
}

#[cfg(test)]
mod tests {
    use tokio::sync::broadcast;

    use super::*;
    use crate::{Origin, item::Body};

    #[tokio::test]
    async fn a_reader_that_fell_behind_is_told_and_goes_on() {
        let (sender, commits) = broadcast::channel(2);
        let filter = Arc::new(Filter { project: String::new(), kinds: None, server: None, run: None, name: None });
        let place = Tails::default().places.try_acquire_owned().unwrap();
        let mut reader = Reader { commits, filter, pending: Pending::default(), _place: place };
        for number in 0..5 {
            let body = Body::Document(json!({"number": number}));
            let item = Item::once(ItemKind::Crash, String::new(), 0, Arc::new(Origin::default()), body);
            sender.send(Arc::from([item])).unwrap();
        }

        let mut next =
            async || serde_json::from_str::<Value>(&reader.next_lines().await.unwrap()).unwrap()["data"].take();

        assert_eq!(next().await, json!({"missedCommits": 3}));
        assert_eq!(next().await, json!({"number": 3}));
    }
}
