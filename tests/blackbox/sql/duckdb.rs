//! Random events give the same answers here, in DuckDB on what was sent, and in DuckDB on the segments.

use std::{fmt::Write, fs, path::Path, process::Command};

use fastrand::Rng;
use matchspool_proto::{hash_player_id, v1::Event};
use serde_json::{Value, json};

use super::{apply, event, not_sealing, seal};
use crate::harness::{Pipeline, run, wire::Source};

/// Both dialects take each of these as it is, once `percentile` and `seconds` have been filled in.
const STATEMENTS: [&str; 10] = [
    "select name, server, build, count(*), sum(weight) from events group by 1, 2, 3 order by 1, 2, 3",
    "select build, weapon, count(damage), sum(damage), min(damage), max(damage), avg(x) from event.kill \
     group by 1, 2 order by 1, 2 nulls last",
    "select floor(x / 20), floor(y / 20), sum(weight) from event.kill where map = 'dust' group by 1, 2 order by 1, 2",
    "select weapon, percentile(x, 0.95), percentile(y, 0.5) from event.kill where weapon is not null group by 1 order by 1",
    "select player_id, damage, x from event.kill where damage = 77 and weapon = 'rail' order by x",
    "select mode, count(distinct player_id), count(distinct match_id), count(*) filter (where headshot) from event.kill \
     group by 1 order by 1 nulls last",
    "select floor(seconds(time) / 60), count(*) from events group by 1 order by 1",
    "select count(*) from events where time > (select max(time) from events) - interval '90 seconds' and name = 'pickup'",
    "select k.weapon, count(*) from event.kill k join events e on e.match_id = k.match_id and e.player_id = k.player_id \
     where e.name = 'pickup' group by 1 order by 1 nulls last",
    "select x, rank() over (partition by build order by y) from event.kill order by x desc limit 20",
];

/// Sends random events, and adds each to `sent` as a line of JSON.
fn send(pipeline: &Pipeline, random: &mut Rng, sent: &mut String) {
    for _ in 0..10 {
        let (server, build) = (format!("s{}", random.u8(..3)), format!("1.{}", random.u8(..2)));
        let mut source = Source::new(&server);
        source.header.server.as_mut().unwrap().build = build.clone();
        source.header.anchor_unix_us -= 600_000_000;
        source.header.created_us = 600_000_000;
        let anchor_us = source.header.anchor_unix_us;

        let any_event = |_| {
            let mut pick = |texts: &[&'static str]| *random.choice(texts).unwrap();
            let (name, weapon) = (pick(&["kill", "kill", "pickup"]), pick(&["rail", "rocket", "épée", "it's", ""]));
            let (map, mode) = (pick(&["dust", "docks"]), pick(&["ctf", "duel", ""]));
            let (x, y, headshot) = (random.f64() * 200.0 - 100.0, f64::from(random.f32()) * 100.0, random.bool());
            let (damage, sample_rate) = (random.i64(-10..100), random.choice([1.0, 1.0, 0.1, 0.25]).unwrap());
            let (time_us, run_id) = (random.i64(0..600_000_000), format!("m{}", random.u8(..50)));
            let player_id = hash_player_id("default", &random.u8(..).to_string());

            let mut made = event(name, [("x", x.into()), ("y", y.into()), ("headshot", headshot.into())]);
            made.attributes.extend((damage >= 0).then(|| ("damage".into(), damage.into())));
            made.attributes.extend((!weapon.is_empty()).then(|| ("weapon".into(), weapon.into())));
            let text = |text: &'static str| (!text.is_empty()).then_some(text);
            let row = json!({
                "us": anchor_us + time_us, "name": name, "server": server, "build": build, "match_id": run_id, "map": map,
                "mode": text(mode), "player_id": player_id, "weight": 1.0 / sample_rate, "x": x, "y": y,
                "headshot": headshot, "damage": (damage >= 0).then_some(damage), "weapon": text(weapon),
            });
            writeln!(sent, "{row}").unwrap();
            Event { time_us, run_id, player_id, sample_rate, map: map.into(), mode: mode.into(), ..made }
        };
        let events = Vec::from_iter((0..1000).map(any_event));
        apply(pipeline, &mut source, events);
    }
}

/// What DuckDB answers to each statement, if `events` is the statement that gives all events.
fn duckdb_answers(events: &str) -> Vec<Value> {
    let setup = format!(
        "create view events as {events}; create schema event; create view event.kill as from events where name = 'kill'; \
         create macro percentile(value, share) as quantile_disc(value, share); create macro seconds(t) as epoch_us(t) // 1000000"
    );
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/peers/duck.py");
    let output = run(Command::new("python3").arg(script).arg(setup).args(STATEMENTS));
    assert_eq!(output.code, Some(0), "{}", output.stderr);
    output.stdout.lines().skip(1).map(|line| serde_json::from_str::<Value>(line).unwrap()["rows"].take()).collect()
}

/// Sums of floats differ in their last bits with the order of their terms.
fn is_near(ours: &Value, theirs: &Value) -> bool {
    match (ours, theirs) {
        (Value::Array(ours), Value::Array(theirs)) => {
            ours.len() == theirs.len() && ours.iter().zip(theirs).all(|(ours, theirs)| is_near(ours, theirs))
        }
        _ if let (Some(ours), Some(theirs)) = (ours.as_f64(), theirs.as_f64()) => (ours - theirs).abs() < 1e-9,
        _ => ours == theirs,
    }
}

#[track_caller]
fn assert_agrees(pipeline: &Pipeline, events: &str) {
    let answers = duckdb_answers(events);
    assert_eq!(answers.len(), STATEMENTS.len());
    for (statement, theirs) in STATEMENTS.iter().zip(answers) {
        let ours = pipeline.rows(&statement.replace("seconds(time)", "to_unixtime(time)"));
        assert!(ours != json!([]) && is_near(&ours, &theirs), "{statement}\n{ours}\n{theirs}");
    }
}

#[test]
#[ignore = "needs DuckDB"]
fn random_events_give_the_same_answers_here_and_in_duckdb() {
    for seed in 0..2 {
        let (mut pipeline, mut random, mut sent) = (not_sealing(), Rng::with_seed(seed), String::new());
        send(&pipeline, &mut random, &mut sent);
        seal(&mut pipeline);
        pipeline.restart_aggregator_with(super::SEAL_INTERVAL, "1h");
        send(&pipeline, &mut random, &mut sent);

        let path = pipeline.path("sent.json");
        fs::write(&path, sent).unwrap();
        assert_agrees(&pipeline, &format!("select make_timestamp(us) as time, * from '{}'", path.display()));

        seal(&mut pipeline);
        let files = pipeline.path("aggregator/segments/*/default/events/*/*.parquet");
        assert_agrees(&pipeline, &format!("from read_parquet('{}', union_by_name = true)", files.display()));
    }
}
