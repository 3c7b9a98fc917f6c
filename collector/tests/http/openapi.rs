//! The OpenAPI document says what the server does, and the server does all that it says.

use std::{io, sync::LazyLock};

use axum::body::Body;
use matchspool_queue::MemoryDisk;
use serde_json::Value;

use crate::{
    FENCED, OPEN, RACE, Reply, SLOW, Server, eventually, request,
    schema::{conforms, resolve},
};

/// The document as it is served. It is fetched on a thread of its own, since its first user is inside a runtime.
static DOCUMENT: LazyLock<Value> = LazyLock::new(|| {
    let fetch = || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
        runtime.block_on(Server::start().get("/openapi.json", "")).body
    };
    std::thread::spawn(fetch).join().unwrap()
});

/// Panics unless `reply` is one that the document allows for this request.
pub(crate) fn check(method: &str, path: &str, reply: &Reply) {
    if path == "/openapi.json" || path.ends_with("/ghosts") {
        return;
    }

    let path = if path.starts_with("/v1/matches/") { "/v1/matches/{matchId}" } else { path };
    let response =
        resolve(&DOCUMENT, &DOCUMENT["paths"][path][method.to_lowercase()]["responses"][reply.status.to_string()]);
    assert!(response.is_object(), "{method} {path} answered an undocumented {}: {}", reply.status, reply.body);

    assert_eq!(reply.headers.contains_key("Retry-After"), response["headers"]["Retry-After"]["required"] == true);
    conforms(&DOCUMENT, &reply.body, &response["content"]["application/json"]["schema"]);
}

/// Generated clients name their methods and types after these.
#[test]
fn the_released_operations_and_schemas_keep_their_names() {
    let operations =
        DOCUMENT["paths"].as_object().unwrap().values().flat_map(|path| path.as_object().unwrap().values());
    let ids: Vec<&Value> = operations.map(|operation| &operation["operationId"]).collect();

    for id in [
        "postMatch",
        "getMatch",
        "postPing",
        "postEncounter",
        "postRecords",
        "postQ3RallyMatch",
        "postQ3RallyLegacyMatch",
    ] {
        assert!(ids.iter().any(|found| *found == id), "{id}");
    }
    for name in ["Answer", "Rejection", "Server", "Metric", "Player", "Report", "Ping", "Encounter", "Records"] {
        assert!(DOCUMENT["components"]["schemas"][name].is_object(), "{name}");
    }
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
            400 => server.post(path, OPEN, "7").await,
            401 => server.post(path, "a-key-that-nobody-has", body).await,
            403 => server.post(path, FENCED, body).await,
            408 => server.post(path, OPEN, broken_body()).await,
            413 => server.post(path, OPEN, body + &" ".repeat(4 << 20)).await,
            415 => server.send(request("POST", path, OPEN), body).await,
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
