//! Keeping what one body takes once it is parsed within bounds. A small object takes up to a hundred times its text.

use std::collections::BTreeMap;

use axum::http::StatusCode;
use matchspool_proto::text;
use matchspool_scoring::{FieldError, Privacy, Report};
use serde_json::value::{RawValue, to_raw_value};

use super::answer::Rejection;

/// So many take about 200 MiB.
const MAX_OBJECTS: usize = 250_000;

/// A report's events are read in pieces of this many.
const EVENTS_AT_ONCE: usize = 50_000;

/// A report's fields, each still as text.
type RawFields<'a> = BTreeMap<String, &'a RawValue>;

/// Refuses `json` if it has too many objects to be parsed at once.
pub(super) fn check_objects(json: &str) -> Result<(), Rejection> {
    check_count(json, b"{", "JSON objects, not counting a report's events")
}

/// The same where a list takes as much as an object.
pub(super) fn check_objects_and_lists(json: &str) -> Result<(), Rejection> {
    check_count(json, b"{[", "JSON objects and lists")
}

fn check_count(json: &str, openers: &[u8], what: &str) -> Result<(), Rejection> {
    let (mut count, mut is_in_string, mut bytes) = (0, false, json.bytes());
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => is_in_string = !is_in_string,
            b'\\' => _ = bytes.next(),
            _ => count += usize::from(!is_in_string && openers.contains(&byte)),
        }
    }
    if count > MAX_OBJECTS {
        return Err(Rejection::new(
            StatusCode::PAYLOAD_TOO_LARGE,
            format!("the body has more than {MAX_OBJECTS} {what}"),
        ));
    }
    Ok(())
}

/// A report, which may lack most of its events, and its canonical JSON, which has them all.
pub(super) fn read_report(body: &[u8], privacy: &Privacy) -> Result<(Report, String), Rejection> {
    let text = text::decode(body);
    let parts = (text.len() > EVENTS_AT_ONCE).then(|| split(&text)).flatten();
    let Some((fields, events)) = parts.filter(|(_, events)| events.len() > EVENTS_AT_ONCE) else {
        return read_whole(&text, privacy, 0);
    };

    // Events are cleaned by the roster, so each piece is read as part of the same report.
    let (mut first, mut lists) = (None, Vec::new());
    for (index, piece) in events.chunks(EVENTS_AT_ONCE).enumerate() {
        let with_piece = with_events(fields.clone(), &to_raw_value(piece).map_err(unreadable)?)?;
        let (report, json) = read_whole(&with_piece, privacy, index * EVENTS_AT_ONCE)?;
        lists.extend(split(&json).into_iter().flat_map(|(_, events)| events).map(RawValue::to_owned));
        first.get_or_insert((report, json));
    }
    let (report, json) = first.ok_or_else(|| Rejection::unreadable("it has no events"))?;
    let fields = serde_json::from_str(&json).map_err(unreadable)?;
    Ok((report, with_events(fields, &to_raw_value(&lists).map_err(unreadable)?)?))
}

/// The first of its events is the sender's `first_event`.
fn read_whole(json: &str, privacy: &Privacy, first_event: usize) -> Result<(Report, String), Rejection> {
    check_objects(json)?;
    let report = Report::parse(json.as_bytes(), privacy).map_err(|error| {
        Rejection::invalid(error.errors().iter().map(|error| renumbered(error, first_event)).collect())
    })?;
    let json = String::from_utf8(report.to_json()).map_err(unreadable)?;
    Ok((report, json))
}

fn split(json: &str) -> Option<(RawFields<'_>, Vec<&RawValue>)> {
    let fields: RawFields<'_> = serde_json::from_str(json).ok()?;
    let events = serde_json::from_str(fields.get("events")?.get()).ok()?;
    Some((fields, events))
}

fn with_events<'a>(mut fields: RawFields<'a>, events: &'a RawValue) -> Result<String, Rejection> {
    fields.insert("events".into(), events);
    serde_json::to_string(&fields).map_err(unreadable)
}

fn renumbered(error: &FieldError, first_event: usize) -> FieldError {
    let path = error
        .path
        .strip_prefix("events[")
        .and_then(|path| path.split_once(']'))
        .and_then(|(index, rest)| Some(format!("events[{}]{rest}", first_event + index.parse::<usize>().ok()?)));
    FieldError::new(path.as_ref().unwrap_or(&error.path), &error.detail)
}

fn unreadable(error: impl ToString) -> Rejection {
    Rejection::unreadable(error.to_string())
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn report(last_event: Value) -> Vec<u8> {
        let mut events = vec![json!({"t": 1}); 2 * EVENTS_AT_ONCE];
        events.push(last_event);
        json!({"matchId": "m", "mode": "GT_RACING", "players": [{"playerId": "ada"}], "events": events})
            .to_string()
            .into()
    }

    #[test]
    fn a_report_that_is_read_in_pieces_comes_out_as_if_it_were_not() {
        let (body, privacy) = (report(json!({"killer": "ada"})), Privacy::new("league"));
        let (_, json) = read_report(&body, &privacy).unwrap();
        assert!(json.as_bytes() == Report::parse(&body, &privacy).unwrap().to_json());
    }

    #[test]
    fn a_mistake_in_a_later_piece_has_its_own_place() {
        let rejection = read_report(&report(json!(7)), &Privacy::new("league")).unwrap_err();
        assert!(format!("{rejection:?}").contains("events[100000]"), "{rejection:?}");
    }

    #[test]
    fn braces_in_a_text_are_no_objects() {
        let braces = "{}".repeat(MAX_OBJECTS + 1);
        assert!(check_objects(&json!(format!("\"{braces}")).to_string()).is_ok() && check_objects(&braces).is_err());
    }
}
