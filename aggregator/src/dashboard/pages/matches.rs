//! The list of matches.

use maud::{Markup, html};
use serde_json::Value;

use crate::{
    api::Params,
    dashboard::{
        Result, Screen, Visit,
        format::{self, items, raw, text},
        visit::rows,
        widgets::{Tone, badge, cells, cursor_pager, empty, filters, more, nothing, table},
    },
    views::{
        Facet,
        documents::{self, Collection},
    },
};

pub(in crate::dashboard) fn draw(visit: &Visit<'_>, params: Params) -> Result<Screen> {
    let page = documents::list(visit.txn, Collection::Matches, &visit.asked(params, Collection::Matches.facets())?)?;
    let headings = ["Match", "Mode", "~Map", "Winner", "~#Players", "~#Length", "~Server", "~Build", "Ended"];
    let listed = table(&headings, rows(&page), |scored| {
        cells![
            title(visit, &scored),
            text(&scored["mode"]),
            text(&scored["server"]["map"]),
            winner(&scored),
            items(&scored["players"]).len(),
            format::span(format::seconds(&scored["duration"])),
            visit.named("/servers", &scored["serverId"]),
            text(&scored["server"]["build"]),
            visit.ago(&scored["endTime"]),
        ]
    });
    let body = html! {
        (filters(visit, Collection::Matches, &[Facet::Mode, Facet::Server, Facet::Build])?)
        section.panel { @if page.items.is_empty() { (nothing(visit, "matches", advice())) } @else { (listed) } }
        (cursor_pager(visit, page.next.as_deref()))
    };
    let csv = visit.here.clone().at("/api/v1/matches.csv").with("project", &visit.project).with("limit", "1000");
    let aside = html! { @if !page.items.is_empty() { (more(csv, "Up to 1,000 as CSV")) } };
    Ok(Screen::new("Matches", body).aside(aside))
}

/// A few matches, for a narrow place.
pub(super) fn brief(visit: &Visit<'_>, matches: &[Value]) -> Markup {
    if matches.is_empty() {
        return empty("No matches yet", advice());
    }
    table(&["Match", "~Map", "Winner", "Ended"], matches, |scored| {
        let mode = html! {
            a href=(visit.to("/matches").join(raw(&scored["matchId"]))) { (text(&scored["mode"])) } (incomplete(scored))
        };
        cells![mode, text(&scored["server"]["map"]), winner(scored), visit.ago(&scored["endTime"])]
    })
}

/// The best team or player, unless the best are level.
pub(super) fn winner(scored: &Value) -> String {
    let by_team = scored["teamMode"] == true && !items(&scored["teams"]).is_empty();
    let (sides, measure) = if by_team { ("teams", "rawScore") } else { ("players", "rank") };
    match items(&scored[sides]) {
        [] => format::NONE.into(),
        [first, second, ..] if first[measure] == second[measure] => "a draw".into(),
        [first, ..] if by_team => format!("team {}", text(&first["team"])),
        [first, ..] => format::player_name(first),
    }
}

pub(super) fn incomplete(scored: &Value) -> Markup {
    html! { @if scored["status"] != "complete" { " " (badge(Tone::Warn, "incomplete")) } }
}

fn title(visit: &Visit<'_>, scored: &Value) -> Markup {
    html! { span.id { (visit.named("/matches", &scored["matchId"])) } (incomplete(scored)) }
}

fn advice() -> Markup {
    html! {
        "A match appears when it ends. It can come from the SDK, from " code { "POST /v1/matches" }
        ", or from a log with " code { "matchspool import games.log" } "."
    }
}
