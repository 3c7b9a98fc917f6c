//! A match report, parsed and scored.

use matchspool_scoring::{Privacy, Report, Rules};
use serde_json::Value;

/// `input` is a report in any encoding and dialect.
pub fn check(input: &[u8]) {
    match Report::parse(input, &privacy()) {
        Ok(report) => check_report(&report),
        Err(error) => assert!(!error.to_string().is_empty()),
    }
}

pub(crate) fn privacy() -> Privacy {
    Privacy::new("default")
}

/// What is stored reads back the same, and every score is in 0..1.
pub(crate) fn check_report(report: &Report) {
    assert_eq!(&Report::parse(&report.to_json(), &privacy()).unwrap(), report, "the stored form reads differently");
    assert!(report.end_unix_ms().is_some() || report.start_unix_ms().is_none() || report.duration_ms().is_none());

    let scored = Rules::builtin().score(report, 1).into_value();
    let is_fraction = |value: &Value| value.as_f64().is_some_and(|value| (0.0..=1.0).contains(&value));
    for player in scored["players"].as_array().unwrap() {
        assert!(is_fraction(&player["normalizedScore"]), "{player}");
        let mut parts = player["scoreParts"].as_array().unwrap().iter().flat_map(|part| part.as_object().unwrap());
        assert!(parts.all(|(_, value)| !value.is_null()), "{player}");
    }
}
