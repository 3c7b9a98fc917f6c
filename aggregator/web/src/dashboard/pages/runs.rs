//! Runs, and one run's summary.

use std::collections::BTreeSet;

use matchspool_model::{
    DataKind, Facet,
    documents::{FpsBucket, RollupGroup, Run},
};
use maud::{Markup, Render, html};

use crate::{
    dashboard::{
        format::{self, count, counted, fixed, millis, number, optional_text, percent, printable, span, text},
        layout::Screen,
        navigation::{cursor_pager, empty_list, filter_form},
        visit::Visit,
        widgets::{Cells, Tone, badge, bar, cells, facts, fields_panel, more, panel, table, tile},
    },
    error::Result,
    params::Params,
};

/// The most roll-ups that are shown, and the most rows and columns of each.
const MAX_ROLLUP_SIZE: usize = 32;

const MAX_FPS_BUCKETS: usize = 100;

const HEADINGS: [&str; 9] =
    ["Run", "Outcome", "~Cause of death", "#Length", "~#Mean fps", "~#p99", "~Server", "~Build", "Started"];

pub(in crate::dashboard) fn draw_list(visit: &Visit<'_>, params: Params) -> Result<Screen> {
    let query = visit.query(params, DataKind::Runs.filters())?;
    let page = visit.project.list(&query, |run| row(visit, &run))?;
    let advice =
        html! { "A run is one attempt, level or round. It appears soon after the game begins one with the SDK." };
    let body = html! {
        (filter_form(visit, DataKind::Runs, &[Facet::Server, Facet::Build])?)
        section.panel {
            @if page.items.is_empty() { (empty_list(visit, "runs", advice)) } @else { (table(&HEADINGS, page.items)) }
        }
        (cursor_pager(visit, page.next.as_deref()))
    };
    Ok(Screen::new("Runs", body))
}

pub(in crate::dashboard) fn draw_run(visit: &Visit<'_>, params: Params) -> Result<Screen> {
    params.into_project()?;
    let run: Run = visit.subject("The run")?;
    let body = html! {
        (tiles(&run))
        section.panel { (summary(visit, &run)) }
        div.columns {
            (frame_rates(&run.fps_histogram))
            (fields_panel("Statistics", &run.stats, format::scalar))
            (fields_panel("Configuration", &run.config, format::scalar))
            @for (name, group) in run.rollups.iter().take(MAX_ROLLUP_SIZE) { (panel(&printable(name), rollups(group))) }
        }
    };
    let of_this_run = |path| visit.to(path).with("session", &run.header.session_id).with("match", &run.run_id);
    let aside = html! {
        (outcome(&run))
        (more(of_this_run("/encounters"), "Encounters"))
        (more(of_this_run("/api/v1/events"), "Events as JSON"))
        (more(visit.to("/api/v1/runs").join(visit.id), "JSON"))
    };
    Ok(Screen::new(format!("Run {}", text(&run.run_id)), body).aside(aside))
}

fn row(visit: &Visit<'_>, run: &Run) -> Cells {
    cells![
        html! { span.id { a href=(visit.to("/runs").join(&run.header.id)) { (text(&run.run_id)) } } },
        outcome(run),
        optional_text(run.cause_of_death.as_deref()),
        span(run.duration_seconds),
        fixed(run.fps.map(|fps| fps.mean), 1),
        millis(run.frame_time.map(|stats| stats.p99_ms)),
        visit.linked_id("/servers", &run.header.server_id),
        text(&run.header.build),
        visit.ago(run.start_time),
    ]
}

fn outcome(run: &Run) -> Markup {
    if run.is_final {
        badge(Tone::Plain, &printable(run.outcome.as_deref().unwrap_or("ended")))
    } else {
        badge(Tone::Warn, "not ended")
    }
}

fn tiles(run: &Run) -> Markup {
    let frames = counted(run.frame_time.map_or(0, |stats| stats.frames), "frame", "frames");
    let lowest_fps = format!("lowest {}", number(run.fps.map(|fps| fps.min)));
    html! {
        div.tiles {
            (tile("Length", span(run.duration_seconds), frames, Tone::Plain))
            (tile("Mean fps", fixed(run.fps.map(|fps| fps.mean), 1), lowest_fps, Tone::Plain))
            (tile("p50", millis(run.frame_time.map(|stats| stats.p50_ms)), "", Tone::Plain))
            (tile("p99", millis(run.frame_time.map(|stats| stats.p99_ms)), "", Tone::Plain))
            (tile("Worst frame", millis(run.frame_time.map(|stats| stats.max_ms)), "", Tone::Plain))
        }
    }
}

fn summary(visit: &Visit<'_>, run: &Run) -> Markup {
    facts([
        ("Started", format::date(run.start_time).render()),
        ("Cause of death", optional_text(run.cause_of_death.as_deref()).render()),
        ("Server", visit.linked_id("/servers", &run.header.server_id)),
        ("Build", text(&run.header.build).render()),
        ("Player", format::short_id(run.player_id.as_deref().unwrap_or_default()).render()),
    ])
}

fn frame_rates(buckets: &[FpsBucket]) -> Markup {
    let all_frames: f64 = buckets.iter().map(|bucket| bucket.frames as f64).sum();
    let rows = buckets.iter().enumerate().rev().take(MAX_FPS_BUCKETS).map(|(index, bucket)| {
        let lowest = number(bucket.min_fps.value);
        let range = match buckets.get(index + 1) {
            Some(next) => format!("{lowest} to {}", number(next.min_fps.value)),
            None => format!("{lowest} and up"),
        };
        let share = bucket.frames as f64 / all_frames;
        cells![range, bar(share, "c0"), count(bucket.frames), percent(share)]
    });
    let headings = ["Frames a second", "", "#Frames", "#Share"];
    html! { @if all_frames > 0.0 { (panel("Frame rate", table(&headings, rows))) } }
}

/// A table with a row for each key, and a column for each name of a total.
fn rollups(group: &RollupGroup) -> Markup {
    let all_names: BTreeSet<&String> = group.by_key.values().flat_map(|rollup| rollup.totals.keys()).collect();
    let names: Vec<&String> = all_names.into_iter().take(MAX_ROLLUP_SIZE).collect();

    let mut headings = vec![String::new()];
    headings.extend(names.iter().map(|name| format!("#{}", printable(name))));
    let rows = group.by_key.iter().take(MAX_ROLLUP_SIZE).map(|(key, rollup)| {
        let totals = names.iter().map(|name| rollup.totals.get(*name).map(|total| total.value));
        let mut row = cells![printable(key)];
        row.extend(totals.map(|total| number(total).render()));
        row
    });
    table(&headings, rows)
}
