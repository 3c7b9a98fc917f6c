//! No raw id or address survives reading.

use matchspool_scoring::{Privacy, Report};
use serde_json::{Value, json};

const GUID: &str = "9F86D081884C7D65";

fn stored(privacy: &Privacy) -> String {
    let report = json!({"matchId": "m", "mode": "GT_RACING", "server": {"host": "192.0.2.1:27960", "build": "1.2.3.4"},
        "players": [
            {"guid": GUID, "displayName": "Ada", "id": "ACCOUNT", "ip": "203.0.113.9", "net": {"peer": "[2001:db8::7]:27960"}},
            {"playerId": 7, "guid": "0123456789ABCDEF", "name": "Bob", "userinfo": "\\ip\\203.0.113.10:1\\x\\0123456789ABCDEF"},
            {"guid": "WATCHERGUID", "team": "spectator"}],
        "chat": "from:203.0.113.10 [203.0.113.11] client-203.0.113.12 [2001:db8::8]",
        "last": {"targetId": "OUTSIDER", "team": {"guid": "CLANGUID"}},
        "votes": {GUID: "yes", "by": ["WATCHERGUID"]},
        "events": [{"playerId": GUID, "victim": 7, "killer": "Ada", "victimName": "Bob", "lap": 7, "targetGuid": "STRANGER"}]});

    let report = Report::from_value(report, privacy).unwrap();
    assert_eq!(Report::parse(&report.to_json(), privacy).unwrap(), report);
    String::from_utf8(report.to_json()).unwrap()
}

#[test]
fn ids_hash_as_documented() {
    let hashed = Privacy::new("default").player_id("guid-0");

    assert_eq!(hashed, "sha256:d99ae60bea8d156e5eb51e71112c27e661ae8431f81cc495e6e1ece8f72edbb6");
    assert_eq!(Privacy::new("other").player_id(&hashed), hashed);
    assert_ne!(Privacy::new("other").player_id("guid-0"), hashed);
}

#[test]
fn ids_and_addresses_are_hashed_wherever_they_are() {
    let text = stored(&Privacy::new("default"));
    for secret in [
        GUID,
        "0123456789ABCDEF",
        "203.0.113",
        "2001:db8",
        "WATCHERGUID",
        "STRANGER",
        "ACCOUNT",
        "OUTSIDER",
        "CLANGUID",
    ] {
        assert!(!text.contains(secret), "{secret} is in {text}");
    }

    let report: Value = serde_json::from_str(&text).unwrap();
    assert_eq!(report["events"][0]["playerId"], report["players"][0]["playerId"]);
    assert_eq!(report["events"][0]["victim"], report["players"][1]["playerId"]);
    assert_eq!(report["events"][0]["lap"], 7);
    assert_eq!(report["server"], json!({"host": "192.0.2.1:27960", "build": "1.2.3.4"}));
}

#[test]
fn names_go_only_on_request() {
    let (kept, dropped) = (stored(&Privacy::new("n")), stored(&Privacy::new("n").drop_display_names(true)));

    assert!(kept.contains("Ada") && kept.contains("Bob"));
    assert!(!dropped.contains("Ada") && !dropped.contains("Bob"), "{dropped}");
}

#[test]
fn ids_are_found_in_the_shapes_that_platforms_give_them_and_other_data_is_kept() {
    let privacy = Privacy::new("default").id_fields(["member_no"]);
    let ada = json!({
        "playerId": privacy.player_id("raw-xbl-0001"), "displayName": "Ada 76561198000000011", "uniqueId": "raw-a",
        "uid": 7_654_321, "clientId": 3, "profile": {"id": "raw-b", "level": 9}, "platformId": "steam",
    });
    let event = json!({
        "text": "kicked raw-xbl-0001", "killerId": {"value": "raw-c"}, "user": {"id": "raw-d"}, "member_no": {"a": "raw-e"},
        "address": "Assets/Boss.prefab", "cause": "Hero@Run.fbx in f32::add",
    });
    let report = json!({
        "matchId": "m", "mode": "GT_DEATHMATCH", "players": [ada], "events": [event],
        "server": {"ownerSteamId": "raw-f", "ipAddress": "192.0.2.1"},
        "warnings": [{"code": "own", "detail": "see raw@example.org"}],
    });

    let json = Report::from_value(report, &privacy).unwrap().to_json();

    let text = str::from_utf8(&json).unwrap();
    assert_eq!(
        Vec::from_iter(["raw-", "raw@", "7656119", "7654321"].into_iter().filter(|it| text.contains(it))),
        [""; 0]
    );
    let stored: Value = serde_json::from_slice(&json).unwrap();
    let (ada, event) = (&stored["players"][0], &stored["events"][0]);
    let kept =
        [&ada["clientId"], &ada["platformId"], &event["address"], &event["cause"], &stored["server"]["ipAddress"]];
    assert_eq!(json!(kept), json!([3, "steam", "Assets/Boss.prefab", "Hero@Run.fbx in f32::add", "192.0.2.1"]));
    assert_eq!(Report::parse(&json, &privacy).unwrap().to_json(), json);
}
