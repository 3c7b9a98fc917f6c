//! The list of matches.

use matchspool_model::{
    DataKind, Facet,
    documents::{Match, ScoredPlayer, Team},
    values::Quantity,
};
use matchspool_query::Query;
use maud::{Markup, html};

use crate::{
    dashboard::{
        format::{self, optional_text, text},
        layout::Screen,
        navigation::{cursor_pager, empty_list, filter_form},
        visit::Visit,
        widgets::{Cells, Tone, badge, cells, empty, more, table},
    },
    error::Result,
    params::{MAX_LIMIT, Params},
};

const HEADINGS: [&str; 9] = ["Match", "Mode", "~Map", "Winner", "~#Players", "~#Length", "~Server", "~Build", "Ended"];

pub(in crate::dashboard) fn draw(visit: &Visit<'_>, params: Params) -> Result<Screen> {
    let query = visit.query(params, DataKind::Matches.filters())?;
    let page = visit.project.list(&query, |scored| row(visit, &scored))?;
    let is_empty = page.items.is_empty();

    let body = html! {
        (filter_form(visit, DataKind::Matches, &[Facet::Mode, Facet::Server, Facet::Build])?)
        section.panel {
            @if is_empty { (empty_list(visit, "matches", advice())) } @else { (table(&HEADINGS, page.items)) }
        }
        (cursor_pager(visit, page.next.as_deref()))
    };
    let as_csv = visit.here.clone().at("/api/v1/matches.csv");
    let as_csv = as_csv.with("project", visit.project.name()).with("limit", &MAX_LIMIT.to_string());
    let aside = html! { @if !is_empty { (more(as_csv, "Up to 1,000 as CSV")) } };
    Ok(Screen::new("Matches", body).aside(aside))
}

/// A table of the latest matches, for a narrow place.
pub(super) fn latest(visit: &Visit<'_>, rows: usize) -> Result<Markup> {
    let page = visit.project.list(&Query::first(rows), |scored: Match| {
        let mode = html! {
            a href=(visit.to("/matches").join(&scored.match_id)) { (text(&scored.mode)) } (status_badges(&scored))
        };
        cells![mode, optional_text(scored.map()), winner(&scored), visit.ago(scored.end_time)]
    })?;
    if page.items.is_empty() {
        return Ok(empty("No matches yet", advice()));
    }
    Ok(table(&["Match", "~Map", "Winner", "Ended"], page.items))
}

/// The team or the player who won, unless several share the first place.
pub(super) fn winner(scored: &Match) -> String {
    // A match that was scored before there were places of results goes by the teams' scores, or by rank.
    let winners: Vec<String> = if scored.team_mode && !scored.teams.is_empty() {
        let has_won =
            |team: &&Team| team.result_place.map_or(team.raw_score == scored.teams[0].raw_score, |place| place == 1);
        scored.teams.iter().filter(has_won).map(|team| format!("team {}", text(&team.team))).collect()
    } else {
        scored.players.iter().filter(|player| player.result_place.unwrap_or(player.rank) == 1).map(name_of).collect()
    };
    match &winners[..] {
        [] => format::NONE.into(),
        [winner] => winner.clone(),
        _ => "a draw".into(),
    }
}

pub(super) fn name_of(player: &ScoredPlayer) -> String {
    format::player_name(player.display_name.as_deref(), &player.player_id)
}

pub(super) fn length_of(scored: &Match) -> String {
    format::span(scored.duration.as_ref().and_then(Quantity::seconds))
}

pub(super) fn status_badges(scored: &Match) -> Markup {
    html! {
        @if !scored.is_complete() { " " (badge(Tone::Warn, "incomplete")) }
        @if scored.voided { " " (badge(Tone::Bad, "voided")) }
    }
}

fn row(visit: &Visit<'_>, scored: &Match) -> Cells {
    cells![
        html! { span.id { (visit.linked_id("/matches", &scored.match_id)) } (status_badges(scored)) },
        text(&scored.mode),
        optional_text(scored.map()),
        winner(scored),
        scored.players.len(),
        length_of(scored),
        visit.linked_id("/servers", &scored.server_id),
        optional_text(scored.build()),
        visit.ago(scored.end_time),
    ]
}

fn advice() -> Markup {
    html! {
        "A match appears when it ends. It can come from the SDK, from " code { "POST /v1/matches" }
        ", or from a log with " code { "matchspool import games.log" } "."
    }
}
