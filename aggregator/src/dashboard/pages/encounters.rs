//! Encounters: how players fare against each enemy, and the paths that they take around it.

use std::fmt::Write;

use maud::{Markup, html};
use serde_json::Value;

use crate::{
    api::Params,
    dashboard::{
        Result, Screen, Visit,
        format::{self, float, items, number, percent, raw, tame, text},
        plot::round_step,
        visit::rows,
        widgets::{Tone, badge, bar, cells, cursor_pager, filters, legend, nothing, panel, table},
    },
    views::{
        Facet, Query,
        documents::{self, Collection},
        encounters,
    },
};

const MAX_ARENAS: usize = 6;
const PATHS_PER_ARENA: usize = 40;
const MAX_SAMPLES: usize = 200;
const MAX_SUMMARIES: usize = 50;

/// An arena is drawn with this radius, whatever distance that stands for.
const RADIUS: f64 = 150.0;

pub(in crate::dashboard) fn draw(visit: &Visit<'_>, params: Params) -> Result<Screen> {
    let query = visit.asked(params, Collection::Encounters.facets())?;
    let page = documents::list(visit.txn, Collection::Encounters, &query)?;
    let enemies = match query.filter(Facet::Enemy) {
        Some(enemy) => vec![enemy.to_owned()],
        None => documents::known_values(visit.txn, &visit.project, Collection::Encounters, Facet::Enemy, MAX_ARENAS)?,
    };
    let arenas = enemies.iter().map(|enemy| arena(visit, &query, enemy)).collect::<Result<Vec<_>>>()?;

    // The totals are kept by enemy and build, so they cannot answer for a server or a run.
    let has_totals = query.filters.iter().all(|(facet, _)| encounters::FACETS.contains(facet));
    let mut totals = rows(&encounters::list(visit.txn, &Query { limit: MAX_SUMMARIES, cursor: None, ..query })?);
    totals.reverse();

    let advice = html! {
        "An encounter is what a player does while an enemy winds up and lunges. They come from the SDK’s encounter "
        "tracker, or from " code { "POST /v1/encounters" } "."
    };
    let body = html! {
        (filters(visit, Collection::Encounters, &[Facet::Enemy, Facet::Build, Facet::Server])?)
        @if page.items.is_empty() { section.panel { (nothing(visit, "encounters", advice)) } } @else {
            div.cards.roomy { @for arena in arenas { (arena) } }
            @if has_totals { (panel("By enemy and build", summaries(visit, &totals))) }
            (panel("Each encounter", singles(visit, &rows(&page))))
        }
        (cursor_pager(visit, page.next.as_deref()))
    };
    Ok(Screen::new("Encounters", body))
}

/// The latest paths around one kind of enemy, which stands in the middle.
fn arena(visit: &Visit<'_>, asked: &Query, enemy: &str) -> Result<Markup> {
    let others =
        asked.filters.iter().filter(|(facet, _)| *facet != Facet::Enemy).map(|(facet, value)| (*facet, value.as_str()));
    let latest = visit.latest(PATHS_PER_ARENA, &others.chain([(Facet::Enemy, enemy)]).collect::<Vec<_>>());
    let drawn =
        visit.list(Collection::Encounters, &Query { limit: latest.limit, filters: latest.filters, ..asked.clone() })?;

    let farthest = drawn.iter().flat_map(places).map(|(x, y, _)| x.hypot(y)).fold(1.0, f64::max);
    let ring_step = round_step(farthest / 4.0);
    let zoom = RADIUS / farthest;
    let rings = (1..=4).map(|ring| f64::from(ring) * ring_step).take_while(|distance| *distance <= farthest * 1.05);
    let contacts = drawn.iter().filter(|encounter| encounter["outcome"] == "contact").count();
    Ok(html! {
        @if !drawn.is_empty() { section.card {
            div.heading { h2 { a href=(visit.again("enemy", enemy)) { (tame(enemy)) } } }
            small { "The latest " (drawn.len()) ", " (contacts) " with contact. ◆ is the enemy." }
            svg.arena viewBox="-165 -165 330 330" role="img" aria-label="Players’ paths around the enemy" {
                @for distance in rings {
                    @let radius = format!("{:.1}", distance * zoom);
                    circle.grid r=(radius) {}
                    text y={ "-" (radius) } dy="-3" { (number(distance)) " px" }
                }
                @for encounter in drawn.iter().rev() { (trail(encounter, zoom)) }
                path.enemy d="M0-7 7 0 0 7-7 0Z" {}
            }
            (legend([("c0", "clear"), ("bad", "contact"), ("rule", "before the lunge")]))
        } }
    })
}

/// Each sample's place, and whether the enemy was lunging.
fn places(encounter: &Value) -> impl Iterator<Item = (f64, f64, bool)> {
    let samples = items(&encounter["samples"]).iter().take(MAX_SAMPLES);
    samples.map(|sample| (float(&sample["dx"]), float(&sample["dy"]), sample["phase"] == "lunge"))
}

fn trail(encounter: &Value, zoom: f64) -> Markup {
    let places: Vec<_> = places(encounter).map(|(x, y, is_lunge)| (x * zoom, y * zoom, is_lunge)).collect();
    let mut paths = [String::new(), String::new()];
    for pair in places.windows(2) {
        let ((x, y, is_lunge), (to_x, to_y, _)) = (pair[0], pair[1]);
        let _ = write!(paths[usize::from(is_lunge)], "M{x:.1} {y:.1} {to_x:.1} {to_y:.1}");
    }
    html! {
        g.trail.(if encounter["outcome"] == "contact" { "bad" } else { "c0" }) {
            title {
                (text(&encounter["outcome"])) ", closest " (text(&encounter["closest_approach_px"])) " px"
                @if encounter["player_dashed"] == true { ", with a dash" }
            }
            path.before d=(paths[0]) {}
            path d=(paths[1]) {}
            @if let Some((x, y, _)) = places.first() { circle cx=(format!("{x:.1}")) cy=(format!("{y:.1}")) r="2" {} }
        }
    }
}

fn summaries(visit: &Visit<'_>, totals: &[Value]) -> Markup {
    let headings =
        ["Enemy", "Build", "#Encounters", "#Contact", "~", "#With a dash", "#Without", "~#Median closest", "~#Aborted"];
    table(&headings, totals, |total| {
        let enemy = html! {
            a href=(visit.again("enemy", raw(&total["enemyType"]))) { (text(&total["enemyType"])) }
            @if total["automated"] == true { " " (badge(Tone::Plain, "automated")) }
        };
        cells![
            enemy,
            text(&total["build"]),
            text(&total["encounters"]),
            percent(total["contactRate"].as_f64()),
            bar(float(&total["contactRate"]), "bad"),
            percent(total["withDash"]["contactRate"].as_f64()),
            percent(total["withoutDash"]["contactRate"].as_f64()),
            text(&total["closestApproachPx"]["p50"]) + " px",
            text(&total["aborted"]),
        ]
    })
}

fn singles(visit: &Visit<'_>, encounters: &[Value]) -> Markup {
    table(&["Enemy", "Outcome", "~Dash", "#Closest", "~#Length", "~Server", "When"], encounters, |encounter| {
        let outcome = html! {
            (badge(Tone::Bad.when(encounter["outcome"] == "contact"), raw(&encounter["outcome"])))
            @if encounter["aborted"] == true { " " (badge(Tone::Plain, "aborted")) }
        };
        cells![
            text(&encounter["enemy_type"]),
            outcome,
            text(&encounter["player_dashed"]),
            text(&encounter["closest_approach_px"]) + " px",
            format::span(encounter["duration_s"].as_f64()),
            visit.named("/servers", &encounter["serverId"]),
            visit.ago(&encounter["time"]),
        ]
    })
}
