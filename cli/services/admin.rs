//! The routes under `/admin/`, which both HTTP listeners have.

use std::{
    fs::File,
    io::{self, Read, Seek},
    path::PathBuf,
    sync::Arc,
};

use axum::{
    Json, Router,
    body::Body,
    http::{
        StatusCode,
        header::{CONTENT_LENGTH, CONTENT_TYPE},
    },
    response::{IntoResponse, Response},
    routing::{MethodRouter, any, get, post},
};
use matchspool_aggregator::Aggregator;
use matchspool_collector::Collector;
use serde_json::json;
use tokio::sync::Mutex;

use crate::{services::guard, settings::secrets::ADMIN_TOKEN};

/// The ingest listener faces game servers, often through a proxy that makes them all look local. So here, unlike on
/// the API listener, being on loopback is never enough.
pub(super) fn collector_routes(collector: Collector, data_dir: PathBuf, token: Option<String>) -> Router {
    if token.is_none() {
        let closed = async || {
            refusal(StatusCode::FORBIDDEN, format!("the collector has no {ADMIN_TOKEN}, so its admin routes are off"))
        };
        return Router::new().route("/admin/{*rest}", any(closed));
    }
    let routes = Router::new()
        .route("/admin/drain", drain(collector.clone()))
        .route("/admin/acknowledge", acknowledge(None, Some(collector.clone())))
        .route("/admin/backup", backup(collector, |it, file| it.backlog().store().backup_into(file), data_dir));
    guard::guarded(routes, token)
}

/// Begins a drain, unless one has begun, and answers with how far it has come.
fn drain(collector: Collector) -> MethodRouter {
    post(move || async move {
        collector.drain();
        let progress = tokio::task::spawn_blocking(move || anyhow::Ok(collector.drain_progress()?));
        match progress.await.map_err(Into::into).flatten() {
            Ok(it) => {
                let body =
                    json!({"drained": it.drained, "waitingBatches": it.waiting_batches, "forwarding": it.forwarding});
                Json(body).into_response()
            }
            Err(error) => refusal(StatusCode::SERVICE_UNAVAILABLE, format!("cannot read the queue: {error:#}")),
        }
    })
}

/// The caller guards them, along with the API. `collector` is the one in the same process, if there is one.
pub(super) fn aggregator_routes(aggregator: Aggregator, collector: Option<Collector>, data_dir: PathBuf) -> Router {
    Router::new()
        .route("/admin/acknowledge", acknowledge(Some(aggregator.clone()), collector))
        .route("/admin/backup", backup(aggregator, |it, file| it.engine().back_up(file), data_dir))
}

/// Has these services stop telling of their losses, and answers with what those were.
fn acknowledge(aggregator: Option<Aggregator>, collector: Option<Collector>) -> MethodRouter {
    post(move || async move {
        let acknowledging = tokio::task::spawn_blocking(move || {
            let of_aggregator = aggregator.iter().map(|it| ("the aggregator", it.engine().store()));
            let mut sentences = Vec::new();
            for (service, store) in
                of_aggregator.chain(collector.iter().map(|it| ("the collector", it.backlog().store())))
            {
                if let Some(loss) = store.acknowledge_loss()? {
                    tracing::info!("an operator has acknowledged the loss of {service}: {loss}");
                    sentences.push(format!("{service}: {loss}"));
                }
            }
            anyhow::Ok(sentences)
        });
        match acknowledging.await.map_err(Into::into).flatten() {
            Ok(sentences) => Json(json!({"acknowledged": sentences})).into_response(),
            Err(error) => refusal(StatusCode::SERVICE_UNAVAILABLE, format!("cannot store: {error:#}")),
        }
    })
}

/// Answers with a snapshot of a service's file. It is made in the data folder, one at a time.
fn backup<S: Clone + Send + Sync + 'static>(
    service: S,
    write: fn(&S, File) -> matchspool_queue::Result<()>,
    data_dir: PathBuf,
) -> MethodRouter {
    let turn = Arc::new(Mutex::new(()));
    get(move || async move {
        let Ok(turn) = turn.try_lock_owned() else {
            return refusal(StatusCode::CONFLICT, "another backup is being made".into());
        };
        let snapshot = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            // It has no name, so it goes once it has been sent, or with the process.
            let mut file = tempfile::tempfile_in(data_dir)?;
            write(&service, file.try_clone()?)?;
            file.rewind()?;
            anyhow::Ok((file.metadata()?.len(), file))
        });
        match snapshot.await.map_err(Into::into).flatten() {
            Ok((bytes, content)) => {
                let body = Body::from_stream(futures_util::stream::try_unfold(content, next_chunk));
                ([(CONTENT_TYPE, "application/octet-stream".into()), (CONTENT_LENGTH, bytes.to_string())], body)
                    .into_response()
            }
            Err(error) => refusal(StatusCode::SERVICE_UNAVAILABLE, format!("cannot make a backup: {error:#}")),
        }
    })
}

async fn next_chunk(file: File) -> io::Result<Option<(Vec<u8>, File)>> {
    let read = tokio::task::spawn_blocking(move || {
        let mut chunk = Vec::new();
        (&file).take(1 << 20).read_to_end(&mut chunk)?;
        Ok((!chunk.is_empty()).then_some((chunk, file)))
    });
    read.await?
}

fn refusal(status: StatusCode, error: String) -> Response {
    (status, Json(json!({"error": error}))).into_response()
}
