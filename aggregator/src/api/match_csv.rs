//! Matches for a spreadsheet: a row for each player of each match.
//!
//! The columns follow from the rules and not from the page, so the pages of one list can be joined.

use std::borrow::Cow;

use axum::{
    extract::{RawQuery, State},
    http::header::{CONTENT_DISPOSITION, CONTENT_TYPE, LINK},
    response::{AppendHeaders, IntoResponse, Response},
};
use serde_json::Value;

use crate::{
    Aggregator,
    api::{ApiError, Params},
    views::{
        Page,
        documents::{self, Collection},
    },
};

/// Each column's name, and where in the match it is found.
const MATCH_COLUMNS: [(&str, &str); 10] = [
    ("matchId", "/matchId"),
    ("revision", "/revision"),
    ("status", "/status"),
    ("mode", "/mode"),
    ("map", "/server/map"),
    ("serverId", "/serverId"),
    ("serverName", "/server/name"),
    ("build", "/server/build"),
    ("startTime", "/startTime"),
    ("endTime", "/endTime"),
];
const PLAYER_COLUMNS: [&str; 8] =
    ["playerId", "displayName", "team", "isBot", "leftEarly", "rank", "normalizedScore", "rawScore"];

pub(super) async fn list(
    State(aggregator): State<Aggregator>,
    RawQuery(asked): RawQuery,
    params: Params,
) -> Result<Response, ApiError> {
    let query = params.query(Collection::Matches.facets())?;
    let reader = aggregator.clone();
    let (table, next) = aggregator
        .read(move |txn| {
            let page = documents::list(txn, Collection::Matches, &query)?;
            let metrics: Vec<&str> = reader.engine().config().rules.metric_names().collect();
            Ok((write(&page, &metrics), page.next))
        })
        .await?;

    let table = table.map_err(|error| ApiError::Unavailable(error.to_string()))?;
    let link = next.map(|cursor| (LINK, next_link(asked.as_deref().unwrap_or_default(), &cursor)));
    let headers =
        [(CONTENT_TYPE, "text/csv; charset=utf-8"), (CONTENT_DISPOSITION, "attachment; filename=\"matches.csv\"")];
    Ok((headers, AppendHeaders(link), table).into_response())
}

fn write(page: &Page, metrics: &[&str]) -> csv::Result<Vec<u8>> {
    let mut table = csv::WriterBuilder::new().terminator(csv::Terminator::CRLF).from_writer(Vec::new());

    let fixed = MATCH_COLUMNS.into_iter().map(|(name, _)| name).chain(["durationSeconds"]).chain(PLAYER_COLUMNS);
    let measured = metrics.iter().flat_map(|name| [format!("{name}.raw"), format!("{name}.normalized")]);
    table.write_record(fixed.map(String::from).chain(measured).map(|name| defused(&name).into_owned()))?;

    for scored in page.items.iter().filter_map(|item| serde_json::from_str::<Value>(item.get()).ok()) {
        let of_match = MATCH_COLUMNS.map(|(_, place)| cell(scored.pointer(place).unwrap_or(&Value::Null)));
        let duration = quantity(&scored["duration"]);
        // A match without players still gets a row.
        let players = scored["players"].as_array().filter(|players| !players.is_empty());
        for player in players.map_or(std::slice::from_ref(&Value::Null), Vec::as_slice) {
            of_match.iter().chain([&duration]).try_for_each(|text| table.write_field(text.as_bytes()))?;
            PLAYER_COLUMNS.iter().try_for_each(|name| table.write_field(cell(&player[name]).as_bytes()))?;
            for metric in metrics.iter().map(|name| &player[name]) {
                table.write_field(quantity(&metric["raw"]).as_bytes())?;
                table.write_field(cell(&metric["normalized"]).as_bytes())?;
            }
            table.write_record(None::<&[u8]>)?;
        }
    }
    table.into_inner().map_err(|error| error.into_error().into())
}

fn cell(value: &Value) -> Cow<'_, str> {
    match value {
        Value::Null => "".into(),
        Value::String(text) => defused(text),
        other => other.to_string().into(),
    }
}

/// A time becomes seconds, which a spreadsheet can calculate with.
fn quantity(value: &Value) -> Cow<'_, str> {
    match value.as_str().and_then(|text| text.parse::<jiff::SignedDuration>().ok()) {
        Some(time) => (time.as_millis_f64() / 1000.0).to_string().into(),
        None => cell(value),
    }
}

/// Puts an apostrophe wherever a spreadsheet could see a formula begin: at the start, and after what some of them take
/// for the end of a cell whatever the quotes say.
fn defused(text: &str) -> Cow<'_, str> {
    const OPENERS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];
    let is_formula = |part: &str| part.trim_start_matches(|c: char| c.is_whitespace() || c == '"').starts_with(OPENERS);

    let parts = text.split_inclusive([';', '\t', '\r', '\n']);
    if !parts.clone().any(is_formula) {
        return text.into();
    }
    parts.flat_map(|part| [if is_formula(part) { "'" } else { "" }, part]).collect::<String>().into()
}

/// The same request from `cursor` on, relative so that it holds behind a proxy.
fn next_link(asked: &str, cursor: &str) -> String {
    const UNSAFE: &percent_encoding::AsciiSet = &percent_encoding::CONTROLS.add(b'<').add(b'>').add(b'"');
    let kept = asked.split('&').filter(|pair| !pair.is_empty() && !pair.starts_with("cursor="));
    let kept: String = kept.flat_map(|pair| percent_encoding::utf8_percent_encode(pair, UNSAFE).chain(["&"])).collect();
    format!("<matches.csv?{kept}cursor={cursor}>; rel=\"next\"")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_text_can_start_a_formula() {
        for (text, safe) in [
            ("Ada-2", "Ada-2"),
            ("=1+1", "'=1+1"),
            ("  @SUM(A1)", "'  @SUM(A1)"),
            ("\t-2", "\t'-2"),
            ("x;+1", "x;'+1"),
            ("x\r\n＝1", "x\r\n'＝1"),
        ] {
            assert_eq!(defused(text), safe);
        }
        assert_eq!(cell(&(-3).into()), "-3");
    }
}
