//! The crate through its public interface.
#![expect(clippy::unwrap_used, reason = "a test fails by panicking")]

mod cases;
mod examples;
mod privacy;
mod properties;
mod q3rally;
mod ratings;
mod reports;
mod results;
mod rules;

use matchspool_scoring::{Privacy, Report, Rules};
use serde_json::Value;

fn read(report: &Value) -> Report {
    Report::from_value(report.clone(), &Privacy::new("default")).unwrap()
}

fn score(report: &Value) -> Value {
    Rules::builtin().score(&read(report), 1).into_value()
}

fn player<'a>(scored: &'a Value, name: &str) -> &'a Value {
    scored["players"].as_array().unwrap().iter().find(|player| player["displayName"] == name).unwrap()
}

/// The players' names by the game's own result, each with their place.
fn finish(scored: &Value) -> Vec<(u64, &str)> {
    let players = scored["players"].as_array().unwrap().iter();
    let mut places: Vec<_> =
        players.map(|it| (it["resultPlace"].as_u64().unwrap(), it["displayName"].as_str().unwrap())).collect();
    places.sort_unstable();
    places
}

fn race() -> Value {
    serde_json::from_str(include_str!("../../../../examples/reports/race.json")).unwrap()
}

fn warning_codes(scored: &Value) -> Vec<&str> {
    scored["warnings"].as_array().unwrap().iter().map(|warning| warning["code"].as_str().unwrap()).collect()
}
