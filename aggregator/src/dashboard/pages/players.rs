//! The leaderboard, and one player.

use maud::{Markup, Render, html};
use serde_json::Value;

use crate::{
    api::Params,
    dashboard::{
        Result, Screen, Visit,
        format::{self, fixed, float, items, player_name, raw, tame, text},
        plot::{Axis, Plot},
        visit::rows,
        widgets::{Tone, bar, cells, choices, colour, cursor_pager, more, nothing, pager, panel, table, tile},
    },
    views::{Facet, players},
};

const MAX_MODES: usize = 40;

/// How many of a player's latest matches are plotted.
const PLOTTED: usize = 300;

pub(in crate::dashboard) fn draw_leaderboard(visit: &Visit<'_>, mut params: Params) -> Result<Screen> {
    let from = params.parse("from", "a number", |text| text.parse::<u32>().ok())?.unwrap_or(0) as usize;
    let query = visit.asked(params, players::FACETS)?;
    let page = players::leaderboard(visit.txn, &query)?;
    let modes = players::modes(visit.txn, &visit.project, MAX_MODES)?;

    let standings = rows(&page);
    let best = standings.first().map_or(0.0, |standing| float(&standing["rating"]));
    let headings = ["#Rank", "Player", "Mode", "#Rating", "~", "#Matches", "~#Mean score", "~Last played"];
    let listed = table(&headings, standings.iter().enumerate(), |(index, standing)| {
        cells![
            from + index + 1,
            html! { a href=(visit.to("/players").join(raw(&standing["playerId"]))) { (player_name(standing)) } },
            text(&standing["mode"]),
            html! { strong { (fixed(&standing["rating"], 1)) } },
            bar(float(&standing["rating"]) / best.max(1.0), "c0"),
            text(&standing["matches"]),
            fixed(&standing["meanScore"], 3),
            visit.ago(&standing["lastPlayed"]),
        ]
    });

    let options =
        [("", "all modes".to_owned())].into_iter().chain(modes.iter().map(|mode| (mode.as_str(), tame(mode))));
    let next =
        page.next.map(|cursor| visit.again("cursor", &cursor).with("from", &(from + standings.len()).to_string()));
    let advice = html! { "Players are rated after each complete match with two sides or more. Bots are rated only with " code { "rate_bots" } "." };
    let body = html! {
        @if !modes.is_empty() { div.toolbar { (choices(visit, "mode", query.filter(Facet::Mode).unwrap_or_default(), options)) } }
        section.panel {
            @if standings.is_empty() { (nothing(visit, "ratings", advice)) } @else {
                (listed)
                p.muted { "A rating is the skill that a player has at least, in all likelihood, so it rises as they play." }
            }
        }
        (pager(visit, next))
    };
    Ok(Screen::new("Leaderboard", body))
}

pub(in crate::dashboard) fn draw_player(visit: &Visit<'_>, params: Params) -> Result<Screen> {
    let find =
        |query| players::player(visit.txn, &query, &visit.id)?.ok_or_else(|| visit.missing("A rating of the player"));
    let (player, latest) = (find(visit.asked(params, &[])?)?, find(visit.latest(PLOTTED, &[]))?);

    let history = table(
        &["Match", "Mode", "#Rank", "~#Score", "#Rating", "#Change", "~When"],
        items(&player["history"]),
        |step| {
            let change = float(&step["rating"]) - float(&step["ratingBefore"]);
            cells![
                html! { span.id { (visit.named("/matches", &step["matchId"])) } },
                text(&step["mode"]),
                text(&step["rank"]),
                fixed(&step["normalizedScore"], 3),
                fixed(&step["rating"], 1),
                html! { span.change.(if change < 0.0 { Tone::Bad } else { Tone::Good }.class()) { (format!("{change:+.1}")) } },
                visit.ago(&step["time"]),
            ]
        },
    );
    let body = html! {
        div.tiles { @for standing in items(&player["ratings"]).iter().take(MAX_MODES) {
            @let matches = format::counted(float(&standing["matches"]), "match", "matches");
            @let note = format!("{matches} · mean score {}", fixed(&standing["meanScore"], 2));
            (tile(&text(&standing["mode"]), fixed(&standing["rating"], 1), note, Tone::Plain))
        } }
        @if !items(&latest["history"]).is_empty() {
            (panel("Rating, match by match", progress(&latest)))
            (panel("Matches", history))
        }
        (cursor_pager(visit, player["next"].as_str()))
        p.muted.prose { (tame(&visit.id)) }
    };
    let aside = html! {
        @for (path, label) in [("/matches", "Matches"), ("/runs", "Runs")] { (more(visit.to(path).with("player", &visit.id), label)) }
    };
    Ok(Screen::new(player_name(&player), body).aside(aside))
}

/// A line for each mode, from the rating before its first match.
fn progress(player: &Value) -> Markup {
    let steps = items(&player["history"]);
    let plot = Plot::new("Rating, match by match", Axis::Count, 0.0, steps.len() as f64, "");
    let lines = items(&player["ratings"]).iter().take(10).enumerate().fold(plot, |plot, (index, standing)| {
        let own: Vec<_> =
            (1..).map(f64::from).zip(steps.iter().rev()).filter(|(_, step)| step["mode"] == standing["mode"]).collect();
        let start = own.first().map(|(x, step)| (x - 1.0, float(&step["ratingBefore"])));
        let points = start.into_iter().chain(own.iter().map(|(x, step)| (*x, float(&step["rating"]))));
        plot.line(raw(&standing["mode"]), colour(index), points)
    });
    lines.render()
}
