//! Checks a report's top level, and brings it to its canonical form.

use serde_json::Value;

use super::fields::{Fields, Findings};
use super::names::REPORT_FIELDS;
use super::{FORMAT, FORMAT_FIELD, MAX_DURATION_MS, Report, ReportError, Warning, doubts, q3rally, roster, winner};
use crate::privacy::Scrubber;
use crate::quantity::{Unit, describe, read_flag};
use crate::text::quote;
use crate::{Privacy, Rules};

/// Ids go into URLs, keys and headers.
const MAX_MATCH_ID_BYTES: usize = 256;
const MAX_MODE_BYTES: usize = 128;

pub(super) fn report(value: Value, privacy: &Privacy) -> Result<Report, ReportError> {
    let Value::Object(mut document) = value else {
        return Err(ReportError::whole(format!("a report is a JSON object, but this is {}", describe(&value))));
    };

    let stored_format = document.remove(FORMAT_FIELD).and_then(|format| format.as_u64());
    if let Some(format) = stored_format.filter(|&format| format > FORMAT) {
        return Err(ReportError::whole(format!(
            "stored by a newer matchspool in format {format}; this one reads up to format {FORMAT}"
        )));
    }

    let mut findings = Findings::default();
    if stored_format.is_some() {
        findings.warnings = take_warnings(document.remove("warnings"));
    } else if q3rally::speaks(&document) {
        findings.repair = true;
        q3rally::translate(&mut document, &mut findings);
    }

    let is_q3rally = document.get("dialect").is_some_and(|dialect| dialect == q3rally::DIALECT);
    if is_q3rally {
        q3rally::translate_result(&mut document, &mut findings);
    }

    // A scored match is a valid report; what scoring added to it is worked out again.
    for computed in ["rulesVersion", "teamMode", "decidedBy"] {
        document.remove(computed);
    }
    for warning in take_warnings(document.remove("warnings")) {
        warning.add_to(&mut findings.warnings);
    }

    let mut scrubber = Scrubber::new(privacy);
    let mut top = Fields::new(&mut document, String::new(), &mut findings);
    top.respell(REPORT_FIELDS.into_iter());
    identity(&mut top, stored_format.is_some());
    standing(&mut top);
    // A stored report has its times in one form, which no longer shows what the sender wrote.
    if stored_format.is_none() && !is_q3rally {
        doubts::check_units(&mut top);
    }
    doubts::check_ranks(&mut top);
    times(&mut top);
    context(&mut top);
    roster::read(&mut top, privacy, &mut scrubber);
    if !is_q3rally {
        doubts::check_positions(&mut top);
    }
    winner::read(&mut top, &scrubber);
    events(&mut top);

    if !findings.errors.is_empty() {
        return Err(ReportError { errors: findings.errors });
    }
    scrubber.report(&mut document);
    findings.warnings.iter_mut().for_each(|warning| scrubber.warning(warning));
    Ok(Report { document, warnings: findings.warnings })
}

fn take_warnings(list: Option<Value>) -> Vec<Warning> {
    let mut warnings = Vec::new();
    if let Some(Value::Array(items)) = list {
        let readable = items.into_iter().filter_map(|item| serde_json::from_value::<Warning>(item).ok());
        readable.for_each(|warning| warning.add_to(&mut warnings));
    }
    warnings
}

fn identity(top: &mut Fields<'_>, stored: bool) {
    // A stored report's id may have been given a suffix.
    let id_limit = if stored { 2 * MAX_MATCH_ID_BYTES } else { MAX_MATCH_ID_BYTES };

    for (key, limit) in [("matchId", id_limit), ("mode", MAX_MODE_BYTES)] {
        match top.text(key) {
            Some(text) if text.len() > limit => top.mistake(key, format!("longer than {limit} bytes")),
            Some(text) if text.contains(char::is_control) => top.mistake(key, "has a control character".into()),
            _ => {}
        }
        top.require(key, "is required");
    }

    if let Some(mode) = top.text("mode").and_then(|mode| Rules::builtin().mode_name(&mode).map(str::to_owned)) {
        top.set("mode", mode);
    }
}

fn standing(top: &mut Fields<'_>) {
    match top.text("status").map(|status| status.to_ascii_lowercase()).as_deref() {
        None => top.set("status", "complete"),
        Some(status @ ("complete" | "incomplete")) => top.set("status", status),
        Some(other) => {
            top.mistake("status", format!("expected \"complete\" or \"incomplete\", found {}", quote(other)))
        }
    }

    // Earlier releases took any value here, so a wrong one is no reason to refuse the report.
    match top.object.get("voided").map(read_flag) {
        Some(Ok(Some(is_voided))) => top.set("voided", is_voided),
        Some(Err(detail)) => {
            top.object.remove("voided");
            top.findings.warn("report/repaired", format!("voided was left out: {detail}"));
        }
        None | Some(Ok(None)) => {}
    }

    match top.metric("revision", Unit::Number) {
        None => top.set("revision", 1),
        Some(revision) if revision >= 1.0 && revision.fract() == 0.0 => {}
        Some(other) => top.mistake("revision", format!("expected a whole number from 1, found {other}")),
    }
}

fn times(top: &mut Fields<'_>) {
    // With a wrong duration left out, the times must be judged in its place, as the next reading would.
    while let Some((key, duration)) = stated_duration(top) {
        if duration < 0.0 {
            top.mistake(key, "the match ends before it starts".into());
        } else if duration > MAX_DURATION_MS as f64 {
            top.mistake(key, "the match lasts over 30 days".into());
        } else {
            return top.set("duration", Unit::Time.write(duration));
        }
    }
}

/// In milliseconds, with the field that says so.
fn stated_duration(top: &mut Fields<'_>) -> Option<(&'static str, f64)> {
    let (start, end) = (top.unix_ms("startTime"), top.unix_ms("endTime"));
    top.duration("duration")
        .map(|duration| ("duration", duration))
        .or_else(|| Some(("endTime", (end? - start?) as f64)))
}

fn context(top: &mut Fields<'_>) {
    const SERVER_FIELDS: [&str; 5] = ["id", "name", "host", "build", "map"];

    top.child("server", |server| {
        server.respell(SERVER_FIELDS.into_iter());
        for key in SERVER_FIELDS {
            server.text(key);
        }
    });

    let rules = Rules::builtin();
    for section in ["settings", "track"] {
        top.child(section, |fields| {
            for (key, unit) in rules.scales_in(section) {
                // Console variables are not case-sensitive.
                let spelled = fields.object.keys().find(|found| found.eq_ignore_ascii_case(key)).cloned();
                if let Some(spelled) = spelled {
                    fields.metric(&spelled, unit);
                }
            }
        });
    }
}

fn events(top: &mut Fields<'_>) {
    top.list("events", |event| {
        event.unix_ms("timestamp");
        true
    });
}
