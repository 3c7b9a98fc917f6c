//! Matches for a spreadsheet: a row for each player of each match.
//!
//! The columns follow from the rules and not from the page, so the pages of one list can be joined.

use std::iter::repeat_n;

use axum::{
    extract::RawQuery,
    http::header::LINK,
    response::{AppendHeaders, IntoResponse, Response},
};
use csv::ByteRecord;
use matchspool_model::{
    documents::{Match, ScoredPlayer},
    values::{Amount, Quantity, Time},
};
use matchspool_query::Listed;
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use serde::Serialize;

use super::description::{parameters::ListOf, responses::OfAnyQuery};
use crate::{
    backend::Backend,
    error::Result,
    params::{ListRequest, Params},
    spreadsheet::{self, download_headers, lines, text},
};

/// A column's name, and how its cell is made from a `T`.
type Column<T> = (&'static str, fn(&T) -> String);

const MATCH_COLUMNS: [Column<Match>; 11] = [
    ("matchId", |scored| text(&scored.match_id)),
    ("revision", |scored| scored.revision.to_string()),
    ("status", |scored| scored.status_or_voided().into()),
    ("mode", |scored| text(&scored.mode)),
    ("map", |scored| optional_text(scored.map())),
    ("serverId", |scored| text(&scored.server_id)),
    ("serverName", |scored| optional_text(scored.server.as_ref().and_then(|server| server.name.as_deref()))),
    ("build", |scored| optional_text(scored.build())),
    ("startTime", |scored| time(scored.start_time)),
    ("endTime", |scored| time(scored.end_time)),
    ("durationSeconds", |scored| quantity(scored.duration.as_ref())),
];

const PLAYER_COLUMNS: [Column<ScoredPlayer>; 9] = [
    ("playerId", |player| text(&player.player_id)),
    ("displayName", |player| optional_text(player.display_name.as_deref())),
    ("team", |player| optional_text(player.team.as_deref())),
    ("isBot", |player| as_in_json(player.is_bot)),
    ("leftEarly", |player| as_in_json(player.left_early)),
    ("rank", |player| player.rank.to_string()),
    ("normalizedScore", |player| as_in_json(Some(player.normalized_score))),
    ("rawScore", |player| as_in_json(player.raw_score)),
    ("resultPlace", |player| as_in_json(player.result_place)),
];

#[utoipa::path(
    get,
    path = "/api/v1/matches.csv",
    operation_id = "listMatchesAsCsv",
    summary = "Matches, with a row for each player",
    params(ListOf<Match>),
    responses(
        (
            status = 200,
            description = "OK",
            body = String,
            content_type = "text/csv",
            headers(("Link" = String, description = "The next page, if there is one.")),
        ),
        OfAnyQuery,
    ),
)]
pub(super) async fn list(backend: Backend, RawQuery(asked): RawQuery, params: Params) -> Result<Response> {
    let ListRequest { project, query } = backend.list_request(params, Match::filters())?;
    let metrics = backend.control.metric_names(&backend.access().permit(&project)?);
    let read = backend.read_project(project, move |project| {
        let page = project.list(&query, |scored: Match| lines_of_match(&scored, &metrics))?;
        let mut table = lines([headings(&metrics)])?;
        for match_lines in page.items {
            table.extend(match_lines?);
        }
        Ok((table, page.next))
    });
    let (table, next) = read.await?;

    let link = next.map(|cursor| (LINK, next_link(asked.as_deref().unwrap_or_default(), &cursor)));
    Ok((download_headers("matches"), AppendHeaders(link), table).into_response())
}

fn headings(metrics: &[String]) -> Vec<String> {
    let of_match = MATCH_COLUMNS.map(|(name, _)| name.to_owned());
    let of_player = PLAYER_COLUMNS.map(|(name, _)| name.to_owned());
    let of_metrics = metrics.iter().flat_map(|name| ["raw", "normalized"].map(|part| text(&format!("{name}.{part}"))));
    of_match.into_iter().chain(of_player).chain(of_metrics).collect()
}

/// One row is filled again for each player, from where the match's own cells end.
fn lines_of_match(scored: &Match, metrics: &[String]) -> csv::Result<Vec<u8>> {
    let (mut writer, mut row) =
        (spreadsheet::writer(), ByteRecord::from_iter(MATCH_COLUMNS.map(|(_, cell)| cell(scored))));
    if scored.players.is_empty() {
        // A match without players still gets a row.
        row.extend(repeat_n("", PLAYER_COLUMNS.len() + 2 * metrics.len()));
        writer.write_byte_record(&row)?;
    }
    for player in &scored.players {
        row.truncate(MATCH_COLUMNS.len());
        row.extend(PLAYER_COLUMNS.iter().map(|(_, cell)| cell(player)));
        for name in metrics {
            match player.metrics.get(name) {
                Some(reading) => row.extend([quantity(Some(&reading.raw)), as_in_json(reading.normalized)]),
                None => row.extend(["", ""]),
            }
        }
        writer.write_byte_record(&row)?;
    }
    spreadsheet::finish(writer)
}

/// A number or a flag, spelled as the API spells it.
fn as_in_json(value: Option<impl Serialize>) -> String {
    value.and_then(|value| serde_json::to_string(&value).ok()).unwrap_or_default()
}

/// A match's time, with no more digits than it needs. One before the year 0 begins with a minus sign.
fn time(time: Option<Time>) -> String {
    time.and_then(Time::timestamp).map(|timestamp| text(&timestamp.to_string())).unwrap_or_default()
}

/// A length of time becomes seconds, which a spreadsheet can calculate with.
fn quantity(quantity: Option<&Quantity>) -> String {
    let Some(quantity) = quantity else { return String::new() };
    match (quantity.seconds(), &quantity.amount) {
        (Some(seconds), _) => seconds.to_string(),
        (None, Some(Amount::Duration(unreadable))) => text(unreadable),
        (None, Some(Amount::Number(number))) => as_in_json(Some(number)),
        (None, None) => String::new(),
    }
}

fn optional_text(value: Option<&str>) -> String {
    text(value.unwrap_or_default())
}

/// The same request from `cursor` on. The link is relative, so that it holds behind a proxy.
fn next_link(asked: &str, cursor: &str) -> String {
    const UNSAFE: &AsciiSet = &CONTROLS.add(b'<').add(b'>').add(b'"');

    let kept_pairs = asked.split('&').filter(|pair| !pair.is_empty() && !pair.starts_with("cursor="));
    let kept: String = kept_pairs.flat_map(|pair| utf8_percent_encode(pair, UNSAFE).chain(["&"])).collect();
    format!("<matches.csv?{kept}cursor={cursor}>; rel=\"next\"")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_negative_number_stays_a_number() {
        assert_eq!(quantity(Some(&Quantity { amount: Some(Amount::Number((-3.0).into())) })), "-3");
    }

    #[test]
    fn a_match_without_players_has_one_row_with_every_column() {
        let metrics = ["kills".to_owned()];

        let row = String::from_utf8(lines_of_match(&Match::default(), &metrics).unwrap()).unwrap();

        assert_eq!((row.lines().count(), row.split(',').count()), (1, headings(&metrics).len()));
    }
}
