//! Following the commits.

use axum::{body::BodyDataStream, http::StatusCode};
use futures_util::StreamExt;
use serde_json::{Value, json};

use crate::harness::{Rig, duel};

async fn next_line(tail: &mut BodyDataStream) -> Option<Value> {
    Some(serde_json::from_slice(&tail.next().await?.unwrap()).unwrap())
}

#[tokio::test]
async fn a_tail_that_fell_behind_is_told_and_goes_on() {
    let mut rig = Rig::new();
    let mut tail = rig.request("/api/v1/tail?type=match").await.into_body().into_data_stream();
    for number in 0..5 {
        rig.send(&duel(&format!("m{number}")));
    }

    let started = next_line(&mut tail).await.unwrap();
    assert_eq!((&started["type"], &started["data"]), (&json!("tail.started"), &json!({})));
    assert_eq!(next_line(&mut tail).await.unwrap()["data"], json!({"missedCommits": 3}));
    assert_eq!(next_line(&mut tail).await.unwrap()["data"]["matchId"], "m3");

    rig.web.close_tails();
    assert_eq!(next_line(&mut tail).await, None);
}

#[tokio::test]
async fn only_so_many_tails_are_open_at_a_time() {
    let rig = Rig::new();
    let mut open = Vec::new();
    for _ in 0..32 {
        open.push(rig.request("/api/v1/tail").await);
    }

    assert_eq!(rig.request("/api/v1/tail").await.status(), StatusCode::TOO_MANY_REQUESTS);
    open.pop();
    assert_eq!(rig.request("/api/v1/tail").await.status(), StatusCode::OK);
}
