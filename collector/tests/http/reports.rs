//! Reports, their receipts, and Q3Rally's needs.

use std::sync::atomic::Ordering::SeqCst;

use matchspool_queue::MemoryDisk;

use crate::{FENCED, OPEN, OTHER_PROJECT, Q3RALLY, RACE, SIGNED, SLOW, Server, eventually, openapi::broken_body};

const STATUS: &str = "/v1/matches/harbour-0007";

#[tokio::test]
async fn a_repeat_changes_nothing_and_another_body_is_warned_of() {
    let server = Server::start();
    let first = server.post("/v1/matches", OPEN, RACE).await;
    let repeat = server.post("/v1/matches", OPEN, RACE.replace('\n', "")).await;
    assert_eq!((first.status, &first.body), (200, &repeat.body));

    for _ in 0..2 {
        let other = server.post("/v1/matches", OPEN, RACE.replace("PT57S", "PT56S")).await;
        assert_eq!((other.status, other.each("warnings", "code")), (200, vec!["match/conflict"]));
    }
    assert_eq!(server.post("/v1/matches", OPEN, RACE).await.body, first.body);

    // Each is forwarded, under a key by which the aggregator knows the repeats.
    let keys = Vec::from_iter(server.forwarded().await.into_iter().map(|(header, _)| header.item_key));
    assert_eq!(Vec::from_iter(keys.iter().map(|key| *key == keys[0])), [true, true, false, false, true]);
    assert_eq!(keys[2], keys[3]);
}

#[tokio::test]
async fn a_status_needs_only_a_key_of_the_same_project() {
    let server = Server::start();
    assert_eq!(server.get(STATUS, SIGNED).await.status, 404);
    let posted = server.post("/v1/matches", OPEN, RACE.replace("leftEarly", "mood")).await;

    assert_eq!(posted.each("warnings", "code"), ["metrics/unknown"]);
    assert_eq!(server.get(STATUS, SIGNED).await.body, posted.body);
    for (key, status) in [(OTHER_PROJECT, 404), (FENCED, 403), ("", 401)] {
        assert_eq!(server.get(STATUS, key).await.status, status);
    }
}

#[tokio::test]
async fn a_queued_report_and_its_receipt_survive_a_power_cut() {
    let disk = MemoryDisk::default();
    let before = Server::on(disk.clone(), u64::MAX, true);
    let posted = before.post("/v1/matches", OPEN, RACE).await;
    disk.cut_power();
    drop(before);

    let server = Server::on(disk, u64::MAX, true);
    eventually(async || server.get(STATUS, OPEN).await.body["nextPollAfter"] == 5).await;
    server.next_hop.down.store(false, SeqCst);

    assert_eq!(server.forwarded().await.len(), 1);
    eventually(async || server.get(STATUS, OPEN).await.status == 200).await;
    assert_eq!(server.get(STATUS, OPEN).await.body["ingestedAt"], posted.body["ingestedAt"]);
}

#[tokio::test]
async fn a_bad_report_gets_every_error_and_stores_nothing() {
    let server = Server::start();
    let reply =
        server.post("/v1/matches", OPEN, RACE.replace("\"mode\"", "\"kind\"").replace("PT1M\"", "soon\"")).await;

    assert_eq!((reply.status, reply.each("errors", "path")), (400, vec!["mode", "players[2].bestLap"]));
    assert_eq!(server.forwarded().await.len(), 0);
}

#[tokio::test]
async fn what_is_stored_follows_the_projects_privacy() {
    let server = Server::start();
    server.post("/v1/matches", OTHER_PROJECT, RACE).await;

    let (header, records) = server.forwarded().await.remove(0);
    let json = &records.match_reports[0].json;
    assert!(json.contains(&matchspool_proto::hash_player_id("other", "guid-ada-0001")));
    assert!(!json.contains("guid-ada") && !json.contains("Ada"));
    assert_eq!(header.server.unwrap().id, "EU 1@eu1.example.org:27960");
}

#[tokio::test]
async fn q3rally_is_never_given_a_4xx_that_a_retry_could_cure() {
    for path in ["/api/v1/matches", "/index.php/matches", "/v1/matches"] {
        let (server, mut sent) = (Server::start(), 0);

        eventually(async || {
            sent += 1;
            let status = server.post(path, SLOW, Q3RALLY.replace("q3r-000412", &sent.to_string())).await.status;
            assert!([200, 503].contains(&status), "{path}: {status}");
            status == 503
        })
        .await;
        assert_eq!(server.post(path, OPEN, broken_body()).await.status, 503);

        // Nor does a refusal leave a gap in the collector's own sequence.
        server.post(path, OPEN, RACE).await;
        assert_eq!(server.forwarded().await.len(), sent);
        assert_eq!(server.next_hop.batches.lock().last().unwrap().batch.as_ref().unwrap().sequence, sent as u64);
    }
    assert_eq!(Server::start().post("/api/v1/ghosts", OPEN, "{}").await.status, 404);
}
