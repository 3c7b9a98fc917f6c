//! The OpenAPI document says what the server does, and the server does all that it says.

use std::{io, sync::LazyLock};

use axum::body::Body;
use matchspool_queue::MemoryDisk;
use serde_json::{Value, json};

use crate::{FENCED, OPEN, RACE, Reply, SLOW, Server, eventually};

static DOCUMENT: LazyLock<Value> =
    LazyLock::new(|| serde_json::from_str(include_str!("../../src/http/openapi.json")).unwrap());

/// Panics unless `reply` is one that the document allows for this request.
pub(crate) fn check(method: &str, path: &str, reply: &Reply) {
    if path == "/openapi.json" || path.ends_with("/ghosts") {
        return;
    }

    let path = if path.starts_with("/v1/matches/") { "/v1/matches/{matchId}" } else { path };
    let response = resolve(&DOCUMENT["paths"][path][method.to_lowercase()]["responses"][reply.status.to_string()]);
    assert!(response.is_object(), "{method} {path} answered an undocumented {}: {}", reply.status, reply.body);

    assert_eq!(reply.headers.contains_key("Retry-After"), response["headers"].get("Retry-After").is_some());
    conforms(&reply.body, &response["content"]["application/json"]["schema"]);
}

fn resolve(node: &Value) -> &Value {
    node["$ref"].as_str().map_or(node, |target| DOCUMENT.pointer(&target[1..]).unwrap())
}

/// Stricter than JSON Schema: where a schema lists properties, no other may appear.
fn conforms(value: &Value, schema: &Value) {
    let schema = resolve(schema);
    let allows =
        |kind: &str| schema["type"] == kind || schema["type"].as_array().is_some_and(|any| any.contains(&json!(kind)));
    let is_allowed = match value {
        Value::Null => allows("null"),
        Value::Bool(_) => allows("boolean"),
        Value::Number(number) => allows("number") || (number.is_i64() && allows("integer")),
        Value::String(_) => allows("string"),
        Value::Array(_) => allows("array"),
        Value::Object(_) => allows("object"),
    };
    assert!(is_allowed && schema["enum"].as_array().is_none_or(|any| any.contains(value)), "{value} is no {schema}");

    for key in schema["required"].as_array().into_iter().flatten() {
        assert!(value.get(key.as_str().unwrap()).is_some(), "{value} lacks {key}");
    }
    for (key, field) in value.as_object().into_iter().flatten().filter(|_| schema.get("properties").is_some()) {
        conforms(field, &schema["properties"][key]);
    }
    value.as_array().into_iter().flatten().for_each(|item| conforms(item, &schema["items"]));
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
        conforms(&content["example"], &content["schema"]);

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
