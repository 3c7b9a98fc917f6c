//! The reader, on real OpenArena logs and on small ones that each show a quirk.
#![expect(clippy::unwrap_used, reason = "a test fails by panicking")]

mod cases;
mod identity;
mod openarena;
mod prefixes;
mod quirks;
mod recognition;
mod released;
mod times;
mod titles;

use matchspool_gamelog::{Kill, Output, Reader, Summary};
use matchspool_scoring::{Privacy, Rules, ratings};
use serde_json::Value;

const FFA: &str = include_str!("../logs/openarena-ffa.log");

/// What came of a log, with its matches scored.
#[derive(Debug, PartialEq)]
struct Read {
    matches: Vec<Value>,
    kills: Vec<Kill>,
    summary: Summary,
}

fn reader() -> Reader {
    Reader::new("test", Privacy::new("default"))
}

fn read(log: impl AsRef<[u8]>) -> Read {
    let (mut reader, mut out) = (reader(), Vec::new());
    reader.feed(log.as_ref(), &mut out);
    reader.suspend(&mut out);
    sort(out, &reader)
}

fn sort(out: Vec<Output>, reader: &Reader) -> Read {
    let mut read = Read { matches: vec![], kills: vec![], summary: reader.summary().clone() };
    for output in out {
        match output {
            Output::Match(report) => read.matches.push(Rules::builtin().score(&report, report.revision()).into_value()),
            Output::Kill(kill) => read.kills.push(kill),
            _ => unreachable!(),
        }
    }
    read
}

fn only_match(log: impl AsRef<[u8]>) -> Value {
    let mut matches = read(log).matches;
    assert_eq!(matches.len(), 1);
    matches.remove(0)
}

fn players(scored: &Value) -> &[Value] {
    scored["players"].as_array().unwrap()
}

fn player<'a>(scored: &'a Value, name: &str) -> &'a Value {
    players(scored).iter().find(|player| player["displayName"] == name).unwrap()
}

/// A log from `logs/cases`.
fn case(name: &str) -> String {
    std::fs::read_to_string(format!("{}/tests/logs/cases/{name}.log", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn warnings(scored: &Value) -> Vec<&str> {
    scored["warnings"].as_array().unwrap().iter().map(|warning| warning["code"].as_str().unwrap()).collect()
}

/// The teams' names and scores, best first.
fn team_scores(scored: &Value) -> Vec<(&str, i64)> {
    let teams = scored["teams"].as_array().unwrap().iter();
    teams.map(|team| (team["team"].as_str().unwrap(), team["rawScore"].as_i64().unwrap())).collect()
}

/// The names of the newcomers whose rating would rise, in order.
fn gainers(scored: &Value) -> Vec<String> {
    let changes = ratings::rate(scored, false, |_| None).into_iter();
    let gains = changes.filter(|change| change.after.mu > change.before.mu);
    let mut names: Vec<_> = gains.filter_map(|change| change.display_name).collect();
    names.sort();
    names
}

/// A player's raw score, frags and deaths.
fn line_of(scored: &Value, name: &str) -> [i64; 3] {
    ["score", "frags", "deaths"].map(|metric| player(scored, name)[metric]["raw"].as_i64().unwrap())
}
