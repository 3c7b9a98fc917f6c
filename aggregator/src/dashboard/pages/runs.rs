//! Runs, and one run's summary.

use std::collections::BTreeSet;

use maud::{Markup, Render, html};
use serde_json::Value;

use crate::{
    api::Params,
    dashboard::{
        Result, Screen, Visit,
        format::{self, fields, float, items, millis, percent, raw, tame, text},
        visit::rows,
        widgets::{
            Tone, badge, bar, cells, cursor_pager, facts, fields_panel, filters, more, nothing, panel, table, tile,
        },
    },
    views::{
        Facet,
        documents::{self, Collection},
    },
};

/// The most roll-ups that are shown, and the most rows and columns of each.
const MAX_ROLLUP_SIZE: usize = 32;

pub(in crate::dashboard) fn draw_list(visit: &Visit<'_>, params: Params) -> Result<Screen> {
    let page = documents::list(visit.txn, Collection::Runs, &visit.asked(params, Collection::Runs.facets())?)?;
    let headings =
        ["Run", "Outcome", "~Cause of death", "#Length", "~#Mean fps", "~#p99", "~Server", "~Build", "Started"];
    let listed = table(&headings, rows(&page), |run| {
        cells![
            html! { span.id { a href=(visit.to("/runs").join(raw(&run["id"]))) { (text(&run["runId"])) } } },
            outcome(&run),
            text(&run["causeOfDeath"]),
            format::span(run["durationSeconds"].as_f64()),
            format::fixed(&run["fps"]["mean"], 1),
            millis(run["frameTime"]["p99Ms"].as_f64()),
            visit.named("/servers", &run["serverId"]),
            text(&run["build"]),
            visit.ago(&run["startTime"]),
        ]
    });
    let advice =
        html! { "A run is one attempt, level or round. It appears soon after the game begins one with the SDK." };
    let body = html! {
        (filters(visit, Collection::Runs, &[Facet::Server, Facet::Build])?)
        section.panel { @if page.items.is_empty() { (nothing(visit, "runs", advice)) } @else { (listed) } }
        (cursor_pager(visit, page.next.as_deref()))
    };
    Ok(Screen::new("Runs", body))
}

pub(in crate::dashboard) fn draw_run(visit: &Visit<'_>, params: Params) -> Result<Screen> {
    params.project()?;
    let run = visit.subject(Collection::Runs, "The run")?;
    let frames = &run["frameTime"];
    let body = html! {
        div.tiles {
            (tile("Length", format::span(run["durationSeconds"].as_f64()), format::counted(float(&frames["frames"]), "frame", "frames"), Tone::Plain))
            (tile("Mean fps", format::fixed(&run["fps"]["mean"], 1), format!("lowest {}", text(&run["fps"]["min"])), Tone::Plain))
            @for (label, field) in [("p50", "p50Ms"), ("p99", "p99Ms"), ("Worst frame", "maxMs")] {
                (tile(label, millis(frames[field].as_f64()), "", Tone::Plain))
            }
        }
        section.panel { (facts([
            ("Started", format::date(&run["startTime"]).render()),
            ("Cause of death", text(&run["causeOfDeath"]).render()),
            ("Server", visit.named("/servers", &run["serverId"])),
            ("Build", text(&run["build"]).render()),
            ("Player", format::short_id(&run["playerId"]).render()),
        ])) }
        div.columns {
            (frame_rates(items(&run["fpsHistogram"])))
            (fields_panel("Statistics", &run["stats"]))
            (fields_panel("Configuration", &run["config"]))
            @for (group, entries) in fields(&run["rollups"]).take(MAX_ROLLUP_SIZE) { (panel(&tame(group), rollup(entries))) }
        }
    };
    let own = |path| visit.to(path).with("session", raw(&run["sessionId"])).with("match", raw(&run["runId"]));
    let aside = html! {
        (outcome(&run))
        (more(own("/encounters"), "Encounters"))
        (more(own("/api/v1/events"), "Events as JSON"))
        (more(visit.to("/api/v1/runs").join(&visit.id), "JSON"))
    };
    Ok(Screen::new(format!("Run {}", text(&run["runId"])), body).aside(aside))
}

fn outcome(run: &Value) -> Markup {
    match (run["final"] == true, run["outcome"].as_str()) {
        (false, _) => badge(Tone::Warn, "not ended"),
        (true, outcome) => badge(Tone::Plain, &tame(outcome.unwrap_or("ended"))),
    }
}

fn frame_rates(buckets: &[Value]) -> Markup {
    let total: f64 = buckets.iter().map(|bucket| float(&bucket["frames"])).sum();
    let listed =
        table(&["Frames a second", "", "#Frames", "#Share"], buckets.iter().enumerate().rev(), |(index, bucket)| {
            let range = match buckets.get(index + 1) {
                Some(next) => format!("{} to {}", text(&bucket["minFps"]), text(&next["minFps"])),
                None => format!("{} and up", text(&bucket["minFps"])),
            };
            let share = float(&bucket["frames"]) / total;
            cells![range, bar(share, "c0"), text(&bucket["frames"]), percent(share)]
        });
    html! { @if total > 0.0 { (panel("Frame rate", listed)) } }
}

fn rollup(entries: &Value) -> Markup {
    let names: BTreeSet<&String> =
        fields(entries).flat_map(|(_, totals)| fields(totals)).map(|(name, _)| name).collect();
    let names = || names.iter().take(MAX_ROLLUP_SIZE);
    let headings: Vec<_> = [String::new()].into_iter().chain(names().map(|name| format!("#{}", tame(name)))).collect();
    table(&headings, fields(entries).take(MAX_ROLLUP_SIZE), |(key, totals)| {
        [tame(key)].into_iter().chain(names().map(|name| text(&totals[name]))).map(|cell| cell.render()).collect()
    })
}
