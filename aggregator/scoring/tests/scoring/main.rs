//! The crate through its public interface.
#![expect(clippy::unwrap_used, reason = "a test fails by panicking")]

mod examples;
mod privacy;
mod properties;
mod q3rally;
mod ratings;
mod reports;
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

fn race() -> Value {
    serde_json::from_str(include_str!("../../../../examples/reports/race.json")).unwrap()
}

fn warning_codes(scored: &Value) -> Vec<&str> {
    scored["warnings"].as_array().unwrap().iter().map(|warning| warning["code"].as_str().unwrap()).collect()
}
