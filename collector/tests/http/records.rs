//! Pings, encounters and records.

use matchspool_proto::{hash_player_id, v1::Value};
use serde_json::json;

use crate::{OPEN, OTHER_PROJECT, RACE, Server, request};

#[tokio::test]
async fn a_ping_is_a_heartbeat() {
    let server = Server::start();
    let ping = json!({"server": {"id": "eu1"}, "matchId": "m1", "playerCount": "6", "fps": 59.5, "frameTimeMs": 20});
    assert_eq!(server.post("/v1/pings", OPEN, ping.to_string()).await.body["matchId"], "m1");

    let (header, records) = server.forwarded().await.remove(0);
    let beat = &records.heartbeats[0];
    assert_eq!((header.server.unwrap().id.as_str(), header.item_key.as_str()), ("eu1", ""));
    assert_eq!((beat.player_count, beat.fps, beat.frame_time.as_ref().unwrap().sum_seconds), (Some(6), 59.5, 0.02));
}

#[tokio::test]
async fn mistakes_come_all_at_once_with_their_paths() {
    let cases = [
        ("/v1/pings", json!({"fps": "NaN", "frameTimeMs": -1}), vec!["server", "frameTimeMs", "fps"]),
        (
            "/v1/encounters",
            json!({"session": "s", "outcome": "won", "chain": 2, "samples": [{"t": 0, "dx": [], "dy": 0}]}),
            vec!["enemy_type", "outcome", "chain", "samples[0].dx"],
        ),
        ("/v1/records", json!({"events": [{"name": "a"}, {"nmae": "b"}], "evnets": []}), vec!["events[1]", "evnets"]),
        (
            "/v1/records",
            json!({"events": [{}], "eventBlocks": [{"name": 9, "timeDeltasUs": [0]}], "matchReports": [{"json": "1"}]}),
            vec!["events[0]", "eventBlocks[0]", "matchReports[0].json"],
        ),
        ("/v1/records", json!([]), vec!["$"]),
    ];

    let server = Server::start();
    for (path, body, expected) in cases {
        assert_eq!(server.post(path, OPEN, body.to_string()).await.each("errors", "path"), expected);
    }
}

#[tokio::test]
async fn a_retry_is_known_by_its_key_or_else_its_body() {
    let server = Server::start();
    for (key, name) in [("", "a"), ("", "a"), ("", "b"), ("k1", "a"), ("k1", "b"), ("k2", "a")] {
        let request = request("POST", "/v1/records", OPEN).header("Idempotency-Key", key);
        server.send(request, json!({"events": [{"name": name}]}).to_string()).await;
    }

    let keys: Vec<String> = server.forwarded().await.into_iter().map(|(header, _)| header.item_key).collect();
    let first_use = |key| keys.iter().position(|other| other == key).unwrap();
    assert_eq!(keys.iter().map(first_use).collect::<Vec<_>>(), [0, 0, 2, 3, 3, 5]);
}

#[tokio::test]
async fn no_raw_id_or_address_is_stored() {
    let event = json!({"name": "e", "playerId": "raw-1",
        "attributes": {"guid": {"stringValue": "raw-2"}, "from": {"stringValue": "203.0.113.9"}, "steamId": {"intValue": 7654321}}});
    let body = json!({
        "dictionary": ["e", "raw-3", "victim_id", "raw-4"],
        "eventBlocks": [{"name": 1, "timeDeltasUs": [0], "playerIds": [2], "columns": [{"key": 3, "strings": [4]}]}],
        "events": [event],
        "crashes": [{"reason": "r", "ring": [{"breadcrumb": event}]}],
        "diagnostics": [{"message": "lost 203.0.113.9:27960.", "playerId": "raw-5", "tags": {"ip": "raw-6"}}],
        "runs": [{"runId": "r", "playerId": "raw-7"}],
        "encounters": [{"enemyType": "wolf", "playerId": "raw-8"}],
        "matchLogs": [{"matchId": "m", "records": [{"join": {"player": 1, "playerId": "raw-9", "displayName": "Ada"}}]}],
        "matchReports": [{"json": RACE}],
    });

    let server = Server::start();
    assert_eq!(server.post("/v1/records", OTHER_PROJECT, body.to_string()).await.status, 200);

    let (_, records) = server.forwarded().await.remove(0);
    let stored = json!(records).to_string();
    for secret in ["raw-", "203.0.113", "7654321", "guid-ada", "Ada"] {
        assert!(!stored.contains(secret), "{secret} is in {stored}");
    }
    assert_eq!(records.events[0].player_id, hash_player_id("other", "raw-1"));
}

#[tokio::test]
async fn attributes_can_be_plain_json_beside_typed_ones() {
    let attributes = json!({"floor": 3, "speed": 2.0, "open": true, "door": "north", "typed": {"intValue": "4"}, "none": null,
        "at": {"x": 1}, "keys": ["red"], "seed": u64::MAX, "killer": {"id": "raw-1"}, "guid": 7_654_321});
    let body = json!({
        "events": [{"name": "e", "attributes": attributes}],
        "diagnostics": [{"extra": {"node": 4}, "tags": {"extra": "a tag"}}],
        "matchLogs": [{"matchId": "m", "records": [{"start": {"settings": {"fraglimit": 20}}}]}],
    });
    let server = Server::start();
    assert_eq!(server.post("/v1/records", OPEN, body.to_string()).await.status, 200);

    let (_, records) = server.forwarded().await.remove(0);
    let hashed = |id| Value::from(hash_player_id("default", id));
    let expected = [
        ("at.x", 1.into()),
        ("door", "north".into()),
        ("floor", 3.into()),
        ("guid", hashed("7654321")),
        ("keys", "[\"red\"]".into()),
        ("killer.id", hashed("raw-1")),
        ("open", true.into()),
        ("seed", "18446744073709551615".into()),
        ("speed", 2.0.into()),
        ("typed", 4.into()),
    ];
    assert_eq!(records.events[0].attributes, expected.map(|(key, value)| (key.to_owned(), value)).into());
    assert_eq!(records.diagnostics[0].extra["node"], 4.into());
    assert_eq!(json!(records.match_logs[0].records[0])["start"]["settings"], json!({"fraglimit": {"intValue": "20"}}));

    let long_key = json!({"runs": [{"runId": "r"}, {"runId": "s", "stats": {"k".repeat(257): 1}}]});
    assert_eq!(server.post("/v1/records", OPEN, long_key.to_string()).await.each("errors", "path"), ["runs[1].stats"]);
}
