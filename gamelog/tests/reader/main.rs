//! The reader, on real OpenArena logs and on small ones that each show a quirk.
#![expect(clippy::unwrap_used, reason = "a test fails by panicking")]

mod identity;
mod openarena;
mod quirks;

use matchspool_gamelog::{Kill, Output, Reader, Summary};
use matchspool_scoring::{Privacy, Rules};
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

/// A player's raw score, frags and deaths.
fn line_of(scored: &Value, name: &str) -> [i64; 3] {
    ["score", "frags", "deaths"].map(|metric| player(scored, name)[metric]["raw"].as_i64().unwrap())
}
