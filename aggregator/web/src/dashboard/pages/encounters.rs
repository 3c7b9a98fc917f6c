//! Encounters: how players fare against each enemy, and the paths that they take around it.

use std::fmt::Write;

use matchspool_model::{DataKind, Facet, documents::Encounter};
use matchspool_query::{EncounterStats, Listed, Query};
use maud::{Markup, html};

use crate::{
    dashboard::{
        format::{self, count, finite_or_zero, number, percent, printable, text},
        layout::Screen,
        navigation::{cursor_pager, empty_list, filter_form},
        plot::round_step,
        visit::Visit,
        widgets::{Cells, Tone, badge, bar, cells, legend, panel, table},
    },
    error::Result,
    params::Params,
};

const MAX_ARENAS: usize = 6;
const TRAILS_PER_ARENA: usize = 40;
const POINTS_PER_TRAIL: usize = 200;
const MAX_STATS: usize = 50;

/// An arena is drawn with this radius, whatever distance that stands for.
const RADIUS: f64 = 150.0;

/// What an arena shows of one encounter.
struct Trail {
    points: Vec<TrailPoint>,
    had_contact: bool,
    tip: String,
}

/// Where the player was, seen from the enemy.
struct TrailPoint {
    x: f64,
    y: f64,
    is_in_lunge: bool,
}

pub(in crate::dashboard) fn draw(visit: &Visit<'_>, params: Params) -> Result<Screen> {
    let query = visit.query(params, DataKind::Encounters.filters())?;
    let page = visit.project.list(&query, |encounter| encounter_row(visit, &encounter))?;

    let headings = ["Enemy", "Outcome", "~Dash", "#Closest", "~#Length", "~Server", "When"];
    let advice = html! {
        "An encounter is what a player does while an enemy winds up and lunges. They come from the SDK’s encounter "
        "tracker, or from " code { "POST /v1/encounters" } "."
    };
    let body = html! {
        (filter_form(visit, DataKind::Encounters, &[Facet::Enemy, Facet::Build, Facet::Server])?)
        @if page.items.is_empty() { section.panel { (empty_list(visit, "encounters", advice)) } } @else {
            div.cards.roomy { @for enemy in enemies(visit, &query)? { (arena(visit, &query, &enemy)?) } }
            (statistics(visit, &query)?)
            (panel("Each encounter", table(&headings, page.items)))
        }
        (cursor_pager(visit, page.next.as_deref()))
    };
    Ok(Screen::new("Encounters", body))
}

/// The types of enemy that get an arena.
fn enemies(visit: &Visit<'_>, asked: &Query) -> Result<Vec<String>> {
    Ok(match asked.value_of(Facet::Enemy) {
        Some(enemy) => vec![enemy.to_owned()],
        None => visit.project.known_values(DataKind::Encounters, Facet::Enemy, MAX_ARENAS)?,
    })
}

/// The latest paths around one type of enemy, which stands in the middle.
fn arena(visit: &Visit<'_>, asked: &Query, enemy: &str) -> Result<Markup> {
    let query = Query { limit: TRAILS_PER_ARENA, ..asked.clone() }.with(Facet::Enemy, enemy);
    let trails = visit.project.list(&query, |encounter| Trail::of(&encounter))?.items;
    if trails.is_empty() {
        return Ok(Markup::default());
    }

    let all_points = trails.iter().flat_map(|trail| &trail.points);
    let farthest = all_points.map(|point| point.x.hypot(point.y)).fold(1.0, f64::max);
    let (zoom, ring_step) = (RADIUS / farthest, round_step(farthest / 4.0));
    let rings = (1..=4).map(|ring| f64::from(ring) * ring_step).take_while(|distance| *distance <= farthest * 1.05);
    let contacts = trails.iter().filter(|trail| trail.had_contact).count();
    Ok(html! {
        section.card {
            div.heading { h2 { a href=(visit.again("enemy", enemy)) { (printable(enemy)) } } }
            small { "The latest " (trails.len()) ", " (contacts) " with contact. ◆ is the enemy." }
            svg.arena viewBox="-165 -165 330 330" role="img" aria-label="Players’ paths around the enemy" {
                @for distance in rings {
                    @let radius = format!("{:.1}", distance * zoom);
                    circle.grid r=(radius) {}
                    text y={ "-" (radius) } dy="-3" { (number(distance)) " px" }
                }
                @for trail in trails.iter().rev() { (trail.draw(zoom)) }
                path.enemy d="M0-7 7 0 0 7-7 0Z" {}
            }
            (legend([("c0", "clear"), ("bad", "contact"), ("rule", "before the lunge")]))
        }
    })
}

impl Trail {
    fn of(encounter: &Encounter) -> Self {
        let points = encounter.samples.iter().take(POINTS_PER_TRAIL).map(|sample| TrailPoint {
            x: finite_or_zero(sample.dx),
            y: finite_or_zero(sample.dy),
            is_in_lunge: sample.phase == "lunge",
        });
        let dash = if encounter.player_dashed { ", with a dash" } else { "" };
        let tip = format!("{}, closest {} px{dash}", encounter.outcome().name(), number(encounter.closest_approach_px));
        Self { points: points.collect(), had_contact: encounter.had_contact(), tip }
    }

    fn draw(&self, zoom: f64) -> Markup {
        let scaled = |distance: f64| format!("{:.1}", distance * zoom);
        let (mut before_lunge, mut in_lunge) = (String::new(), String::new());
        for [from, to] in self.points.array_windows() {
            let path = if from.is_in_lunge { &mut in_lunge } else { &mut before_lunge };
            let _ = write!(path, "M{} {} {} {}", scaled(from.x), scaled(from.y), scaled(to.x), scaled(to.y));
        }
        html! {
            g.trail.(if self.had_contact { "bad" } else { "c0" }) {
                title { (self.tip) }
                path.before d=(before_lunge) {}
                path d=(in_lunge) {}
                @if let Some(start) = self.points.first() { circle cx=(scaled(start.x)) cy=(scaled(start.y)) r="2" {} }
            }
        }
    }
}

/// The statistics are kept by enemy and build, so there is no panel for a server or a run.
fn statistics(visit: &Visit<'_>, asked: &Query) -> Result<Markup> {
    if !asked.facets.keys().all(|facet| EncounterStats::filters().facets.contains(facet)) {
        return Ok(Markup::default());
    }
    let query = Query { facets: asked.facets.clone(), ..Query::first(MAX_STATS) };
    let all_stats = visit.project.encounter_stats(&query)?.items;

    let headings =
        ["Enemy", "Build", "#Encounters", "#Contact", "~", "#With a dash", "#Without", "~#Median closest", "~#Aborted"];
    let rows = all_stats.iter().rev().map(|stats| stats_row(visit, stats));
    Ok(panel("By enemy and build", table(&headings, rows)))
}

fn stats_row(visit: &Visit<'_>, stats: &EncounterStats) -> Cells {
    let enemy = html! {
        a href=(visit.again("enemy", &stats.enemy_type)) { (text(&stats.enemy_type)) }
        @if stats.automated { " " (badge(Tone::Plain, "automated")) }
    };
    cells![
        enemy,
        text(&stats.build),
        count(stats.all.encounters),
        percent(stats.all.contact_rate),
        bar(stats.all.contact_rate.unwrap_or(0.0), "bad"),
        percent(stats.with_dash.contact_rate),
        percent(stats.without_dash.contact_rate),
        number(stats.closest_approach_px.p50) + " px",
        count(stats.aborted),
    ]
}

fn encounter_row(visit: &Visit<'_>, encounter: &Encounter) -> Cells {
    let outcome = html! {
        (badge(Tone::Bad.when(encounter.had_contact()), encounter.outcome().name()))
        @if encounter.aborted { " " (badge(Tone::Plain, "aborted")) }
    };
    cells![
        text(&encounter.enemy_type),
        outcome,
        format::yes_or_no(encounter.player_dashed),
        number(encounter.closest_approach_px) + " px",
        format::span(encounter.duration_s),
        visit.linked_id("/servers", &encounter.header.server_id),
        visit.ago(encounter.header.time),
    ]
}
