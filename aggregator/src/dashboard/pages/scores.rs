//! One match, and how each of its scores came about.

use maud::{Markup, Render, html};
use serde_json::Value;

use crate::{
    api::Params,
    dashboard::{
        Result, Screen, Visit,
        format::{self, fixed, float, items, player_name, raw, text},
        pages::matches::{incomplete, winner},
        widgets::{
            Tone, badge, bar, cells, colour, empty, facts, fields_panel, legend, length, more, notice, panel, table,
        },
    },
    views::{documents::Collection, players},
};

pub(in crate::dashboard) fn draw(visit: &Visit<'_>, params: Params) -> Result<Screen> {
    params.project()?;
    let scored = visit.subject(Collection::Matches, "The match")?;
    let players = items(&scored["players"]);
    let names = players.iter().map(|player| name(visit, player)).collect::<Result<Vec<_>>>()?;
    // Every player's score has the same terms.
    let terms = players.first().map_or(&[][..], |player| items(&player["scoreParts"]));

    let body = html! {
        @for warning in items(&scored["warnings"]) { (notice(Tone::Warn, text(&warning["detail"]))) }
        section.panel { (summary(visit, &scored)) }
        (teams(items(&scored["teams"])))
        @if players.is_empty() {
            (empty("Nobody played", html! { "The report has no players, so there is nothing to score." }))
        } @else {
            (panel("Scores", html! {
                (ranking(players, &names))
                (legend(terms.iter().enumerate().map(|(index, term)| (colour(index), text(&term["metric"])))))
            }))
            (panel("How each score came about", html! {
                (breakdown(players, terms))
                p.muted { "Each cell has what the player did, and below it what that adds: its value from 0 to 1, times its share of the weight." }
            }))
        }
        div.columns { (fields_panel("Settings", &scored["settings"])) (fields_panel("Track", &scored["track"])) }
    };

    let in_api = visit.to("/api/v1/matches").join(&visit.id);
    let aside = html! {
        (incomplete(&scored))
        (more(in_api.clone(), "JSON"))
        (more(visit.to("/api/v1/matches.csv").with("match", &visit.id), "CSV"))
        (more(in_api.join("report"), "Report"))
    };
    let place = scored["server"]["map"].as_str().map(|map| format!(" on {}", format::tame(map)));
    Ok(Screen::new(text(&scored["mode"]) + &place.unwrap_or_default(), body).aside(aside))
}

/// Only a player who has a rating has a page.
fn name(visit: &Visit<'_>, player: &Value) -> Result<Markup> {
    let id = raw(&player["playerId"]);
    let is_rated = players::is_rated(visit.txn, &visit.project, id)?;
    Ok(html! {
        @if is_rated { a href=(visit.to("/players").join(id)) { (player_name(player)) } } @else { (player_name(player)) }
        @if player["team"].is_string() { " " (badge(Tone::Plain, &text(&player["team"]))) }
        @if player["isBot"] == true { " " (badge(Tone::Plain, "bot")) }
        @if player["leftEarly"] == true { " " (badge(Tone::Warn, "left")) }
    })
}

fn summary(visit: &Visit<'_>, scored: &Value) -> Markup {
    facts([
        ("Winner", winner(scored).render()),
        ("Ended", format::date(&scored["endTime"]).render()),
        ("Length", format::span(format::seconds(&scored["duration"])).render()),
        ("Server", visit.named("/servers", &scored["serverId"])),
        ("Build", text(&scored["server"]["build"]).render()),
        ("Match", text(&scored["matchId"]).render()),
        ("Revision", text(&scored["revision"]).render()),
        ("Rules", text(&scored["rulesVersion"]).render()),
    ])
}

fn teams(teams: &[Value]) -> Markup {
    let listed = table(&["Team", "#Score", "", "#Share", "~#Damage", "~Objectives"], teams, |team| {
        let share = float(&team["normalizedScore"]);
        let (damage, objectives) = (text(&team["damageDealt"]), format::pairs(&team["objectives"]));
        cells![
            text(&team["team"]),
            text(&team["rawScore"]),
            bar(share, "c0"),
            format::percent(share),
            damage,
            objectives
        ]
    });
    html! { @if !teams.is_empty() { (panel("Teams", listed)) } }
}

fn ranking(players: &[Value], names: &[Markup]) -> Markup {
    html! {
        ol.ranking { @for (player, name) in players.iter().zip(names) {
            li {
                span.muted { (text(&player["rank"])) }
                span.who { (name) }
                (stacked(items(&player["scoreParts"])))
                strong { (fixed(&player["normalizedScore"], 3)) }
            }
        } }
    }
}

fn stacked(parts: &[Value]) -> Markup {
    let starts = parts.iter().scan(0.0, |sum, part| Some(std::mem::replace(sum, *sum + float(&part["contribution"]))));
    html! {
        svg.bar.stacked role="img" aria-label="The score’s parts" {
            @for (index, (part, start)) in parts.iter().zip(starts).enumerate() {
                rect.(colour(index)) x=(length(start)) width=(length(float(&part["contribution"]))) height="100%" {
                    title { (text(&part["metric"])) ": +" (fixed(&part["contribution"], 3)) }
                }
            }
        }
    }
}

fn breakdown(players: &[Value], terms: &[Value]) -> Markup {
    let total_weight: f64 = terms.iter().map(|term| float(&term["weight"])).sum();
    html! {
        div.scroll tabindex="0" { table.breakdown {
            thead { tr {
                th scope="col" { "Player" }
                @for (index, term) in terms.iter().enumerate() {
                    th.num scope="col" {
                        i.(colour(index)) {} (text(&term["metric"]))
                        small { "weight " (text(&term["weight"])) " of " (format::number(total_weight)) }
                    }
                }
                th.num scope="col" { "Score" }
            } }
            tbody { @for player in players { tr {
                th scope="row" { (player_name(player)) }
                @for part in items(&player["scoreParts"]) {
                    td.num title={ "value " (fixed(&part["value"], 3)) } {
                        (format::quantity(&player[raw(&part["metric"])]["raw"]))
                        small { "+" (fixed(&part["contribution"], 3)) }
                    }
                }
                td.num { strong { (fixed(&player["normalizedScore"], 3)) } }
            } } }
        } }
    }
}
