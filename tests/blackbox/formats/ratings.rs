//! Correcting the ratings that version 1 worked out.

use matchspool_aggregator::simulation::{self, Moderation};
use matchspool_queue::MemoryDisk;
use serde_json::Value;

use super::{
    answers::{api, assert_near},
    fixture::{Fixture, send_report},
};

#[test]
fn inherited_matches_move_no_rating_until_one_is_corrected_and_then_count_like_any_other() {
    let fixture = Fixture::named("v1");
    let aggregator = fixture.open(fixture.disk("aggregator.redb"));
    let (engine, released) = (aggregator.engine(), api(&aggregator, "players?limit=1000"));
    let matches = api(&aggregator, "matches")["items"].take();
    let mut complete = Vec::from_iter(matches.as_array().unwrap().iter().filter(|it| it["status"] == "complete"));
    let voided = complete.pop().unwrap()["matchId"].as_str().unwrap();
    let clean = fixture.open(MemoryDisk::default());
    for scored in complete {
        let report = api(&aggregator, &format!("matches/{}/report", scored["matchId"].as_str().unwrap()));
        send_report(&clean, scored["serverId"].as_str().unwrap(), report.to_string(), fixture.now_ms);
    }
    assert!(api(&aggregator, "players?since=2020-01-01")["error"].as_str().unwrap().contains("still being read"));

    engine.maintain(fixture.now_ms).unwrap();
    assert_eq!(api(&aggregator, "players?limit=1000"), released);
    let count = |board: Value| board["items"].as_array().unwrap().len();
    assert_eq!(count(api(&aggregator, "players?since=2020-01-01&limit=1000")), count(released));

    let void = Moderation::Void { match_id: voided.into(), is_void: true };
    assert!(simulation::moderate(engine, "default", void, fixture.now_ms).unwrap());
    simulation::begin_rescore(engine, "default", fixture.now_ms).unwrap();
    engine.maintain(fixture.now_ms).unwrap();
    assert!(count(api(&clean, "players")) > 0);
    assert_eq!(api(&aggregator, "players?limit=1000"), api(&clean, "players?limit=1000"));
    assert_eq!(engine.store().table_bytes("player_history"), 0);
}

#[test]
fn a_released_match_that_is_no_longer_stored_stays_in_the_ratings_through_a_correction() {
    let fixture = Fixture::named("v1-full");
    let aggregator = fixture.open(fixture.disk("aggregator.redb"));
    let (engine, released) = (aggregator.engine(), api(&aggregator, "players"));
    let void = |match_id: &str, is_void| {
        let void = Moderation::Void { match_id: match_id.into(), is_void };
        let is_done = simulation::moderate(engine, "default", void, fixture.now_ms).unwrap();
        engine.maintain(fixture.now_ms).unwrap();
        is_done
    };
    let seats =
        |board: Value| board["items"].as_array().unwrap().iter().map(|it| it["matches"].as_u64().unwrap()).sum::<u64>();

    // No job has run yet.
    assert!(void("m7", true));
    let players = api(&aggregator, "matches/m7")["players"].as_array().unwrap().len() as u64;
    assert_eq!(seats(api(&aggregator, "players")), seats(released.clone()) - players);

    assert!(void("m7", false) && !void("m0", true));
    // Only the uncertainty that the removed match left has to be estimated.
    assert_near(&released, &api(&aggregator, "players"), "players", 0.25);
}

#[test]
fn a_rescore_rates_the_players_whom_a_revision_brought_in_under_version_1_and_nobody_twice() {
    let fixture = Fixture::named("v1-revised");
    let aggregator = fixture.open(fixture.disk("aggregator.redb"));
    let matches_of = |name: &str| api(&aggregator, &format!("players?name={name}"))["items"][0]["matches"].as_u64();
    aggregator.engine().maintain(fixture.now_ms).unwrap();
    assert_eq!(["Cy", "Eve"].map(matches_of), [None, Some(1)]);

    simulation::begin_rescore(aggregator.engine(), "default", fixture.now_ms).unwrap();
    aggregator.engine().maintain(fixture.now_ms).unwrap();

    assert_eq!(["Cy", "Eve"].map(matches_of), [Some(1), Some(1)]);
}
