//! The OpenAPI document says what the server does, and the server does all that it says.

use std::{io, sync::LazyLock};

use axum::body::Body;
use matchspool_queue::MemoryDisk;
use serde_json::Value;

use crate::{
    FENCED, OPEN, RACE, Reply, SLOW, Server, eventually,
    schema::{conforms, resolve},
};

static DOCUMENT: LazyLock<Value> =
    LazyLock::new(|| serde_json::from_str(include_str!("../../src/http/openapi.json")).unwrap());

/// Panics unless `reply` is one that the document allows for this request.
pub(crate) fn check(method: &str, path: &str, reply: &Reply) {
    if path == "/openapi.json" || path.ends_with("/ghosts") {
        return;
    }

    let path = if path.starts_with("/v1/matches/") { "/v1/matches/{matchId}" } else { path };
    let response =
        resolve(&DOCUMENT, &DOCUMENT["paths"][path][method.to_lowercase()]["responses"][reply.status.to_string()]);
    assert!(response.is_object(), "{method} {path} answered an undocumented {}: {}", reply.status, reply.body);

    assert_eq!(reply.headers.contains_key("Retry-After"), response["headers"].get("Retry-After").is_some());
    conforms(&DOCUMENT, &reply.body, &response["content"]["application/json"]["schema"]);
}

#[tokio::test]
async fn the_listener_serves_the_document() {
    assert_eq!(Server::start().get("/openapi.json", "").await.body, *DOCUMENT);
}

#[tokio::test]
async fn every_documented_answer_to_a_post_can_be_had() {
    for (path, operations) in DOCUMENT["paths"].as_object().unwrap() {
        let Some(operation) = operations.get("post") else { continue };
        let content = &operation["requestBody"]["content"]["application/json"];
        conforms(&DOCUMENT, &content["example"], &content["schema"]);

        for status in operation["responses"].as_object().unwrap().keys() {
            provoke(path, &content["example"], status.parse().unwrap()).await;
        }
    }
}

#[tokio::test]
async fn a_full_queue_is_a_503() {
    let server = Server::on(MemoryDisk::default(), 1, true);

    assert_eq!(server.post("/v1/matches", OPEN, RACE).await.status, 503);
}

async fn provoke(path: &str, example: &Value, status: u16) {
    let server = Server::on(MemoryDisk::default(), u64::MAX, status == 202);
    let mut attempts = 0;

    eventually(async || {
        attempts += 1;
        // A report that merely repeats takes nothing from the rate.
        let body = example.to_string().replace("example-1", &format!("example-{attempts}"));

        let reply = match status {
            200 | 202 => server.post(path, OPEN, body).await,
            400 => server.post(path, OPEN, "{}").await,
            401 => server.post(path, "a-key-that-nobody-has", body).await,
            403 => server.post(path, FENCED, body).await,
            408 => server.post(path, OPEN, broken_body()).await,
            413 => server.post(path, OPEN, body + &" ".repeat(4 << 20)).await,
            429 => server.post(path, SLOW, body).await,
            503 => {
                server.collector.drain();
                server.post(path, OPEN, body).await
            }
            other => panic!("{path} documents {other}, which this test cannot provoke"),
        };

        // These two take a failed attempt to forward, or a used-up rate.
        assert!(
            reply.status == status || (reply.status == 200 && [202, 429].contains(&status)),
            "{path}: {}",
            reply.body
        );
        reply.status == status
    })
    .await;
}

pub(crate) fn broken_body() -> Body {
    Body::from_stream(tokio_stream::iter([Ok("{"), Err(io::Error::other("the connection was reset"))]))
}
