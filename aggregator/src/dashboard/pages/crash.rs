//! One crash, with what the flight recorder held up to the death.

use std::collections::{BTreeMap, BTreeSet};

use maud::{Markup, Render, html};
use serde_json::Value;

use crate::{
    api::Params,
    dashboard::{
        Result, Screen, Visit,
        format::{self, fields, items, millis, number, raw, tame, text},
        pages::server::{diagnostics, slowest_pass},
        plot::{Axis, Mark, Plot},
        widgets::{Tone, badge, cells, colour, empty, facts, more, panel, table},
    },
    views::{Facet, documents::Collection},
};

const MAX_LOOPS: usize = 8;
const MAX_GAUGES: usize = 6;
const LISTED_ROWS: usize = 12;

/// A row of the ring, at so many seconds from the crash.
type Row<'a> = (f64, &'a Value);

pub(in crate::dashboard) fn draw(visit: &Visit<'_>, params: Params) -> Result<Screen> {
    params.project()?;
    let crash = visit.subject(Collection::Crashes, "The crash")?;
    let crashed_ms = format::unix_ms(&crash["time"]).unwrap_or(0);
    let [frames, states, breadcrumbs] = ["frame", "state", "breadcrumb"].map(|kind| {
        let own = items(&crash["ring"]).iter().filter(|row| row["kind"] == kind);
        let mut rows: Vec<Row<'_>> =
            own.filter_map(|row| Some(((format::unix_ms(&row["time"])? - crashed_ms) as f64 / 1000.0, row))).collect();
        rows.sort_by(|a, b| a.0.total_cmp(&b.0));
        rows
    });
    let is_fatal = crash["fatal"] == true;
    let said = visit
        .list(Collection::Diagnostics, &visit.latest(LISTED_ROWS, &[(Facet::Session, raw(&crash["sessionId"]))]))?;

    let body = html! {
        section.panel {
            @if let Some(message) = crash["message"].as_str() { pre.message { (message) } }
            (summary(visit, &crash))
        }
        (panel("The last frames", html! {
            @if frames.is_empty() {
                (empty("No frames were recorded", html! { "The flight recorder fills while the game calls the SDK once a frame." }))
            } @else { (last_frames(&frames, &breadcrumbs, if is_fatal { "death" } else { "dump" })) }
        }))
        div.columns.three { @for (name, plot) in gauges(&states) { (panel(&name, plot.render())) } }
        div.columns {
            @if !breadcrumbs.is_empty() { (panel("Last events", events(&breadcrumbs))) }
            @if !frames.is_empty() { (panel("Frame by frame", frame_table(&frames))) }
        }
        @for (title, field) in [("Backtrace", "backtrace"), ("The end of stderr", "stderrTail")] {
            @if let Some(lines) = crash[field].as_str() { (panel(title, html! { pre tabindex="0" { (lines) } })) }
        }
        (diagnostics(visit, &said))
    };
    let aside = html! {
        (if is_fatal { badge(Tone::Bad, "the process died") } else { badge(Tone::Warn, "the process lived on") })
        (more(visit.to("/crashes").with("fingerprint", raw(&crash["fingerprint"])), "Others like it"))
        (more(visit.to("/api/v1/crashes").join(&visit.id), "JSON"))
    };
    Ok(Screen::new(text(&crash["reason"]), body).aside(aside))
}

fn summary(visit: &Visit<'_>, crash: &Value) -> Markup {
    let plain = [
        ("Build", "build"),
        ("Signal", "signal"),
        ("Exit code", "exitCode"),
        ("Match or run", "runId"),
        ("Minidump", "minidumpPath"),
    ];
    let torn = crash["tornRows"].as_u64().filter(|rows| *rows > 0).map(|rows| ("Half-written rows", rows.render()));
    let first =
        [("When", format::date(&crash["time"]).render()), ("Server", visit.named("/servers", &crash["serverId"]))];
    facts(first.into_iter().chain(plain.map(|(label, field)| (label, text(&crash[field]).render()))).chain(torn))
}

fn last_frames(frames: &[Row<'_>], breadcrumbs: &[Row<'_>], end: &'static str) -> Plot {
    let loops: BTreeSet<u64> = frames.iter().filter_map(|(_, frame)| frame["recorder"].as_u64()).collect();
    let mut plot = timeline("Frame times up to the crash", frames, "ms");
    for (index, recorder) in loops.iter().take(MAX_LOOPS).enumerate() {
        let own = |field: &'static str| {
            let own = frames.iter().filter(move |(_, frame)| frame["recorder"] == *recorder);
            own.filter_map(move |(at, frame)| Some((*at, frame[field].as_f64()?)))
        };
        plot = match loops.len() {
            1 => plot.line("frame time", "c0", own("frameTimeMs")).line("busy", "c5", own("busyMs")),
            _ => plot.line(&format!("loop {recorder}"), colour(index), own("frameTimeMs")),
        };
    }

    let mark = |x, y, kind, class, tip| Mark { x, y, kind, class, tip, link: None };
    let shown = breadcrumbs.iter().filter(|(at, _)| *at >= plot.from);
    let events = shown
        .map(|(at, event)| mark(*at, Some(0.0), "event", "c3", format!("{}: {}", moment(*at), text(&event["name"]))));
    plot.marks = events.chain([mark(0.0, None, end, "bad", end.into())]).collect();
    plot
}

fn gauges(states: &[Row<'_>]) -> Vec<(String, Plot)> {
    let mut by_name: BTreeMap<&str, Vec<(f64, f64)>> = BTreeMap::new();
    for (at, state) in states {
        for (name, value) in fields(&state["gauges"]) {
            by_name.entry(name).or_default().extend(value.as_f64().map(|value| (*at, value)));
        }
    }
    let plot = |(name, points): (&str, Vec<_>)| {
        (tame(name), timeline("A gauge up to the crash", states, "").line(name, "c2", points.into_iter()))
    };
    by_name.into_iter().take(MAX_GAUGES).map(plot).collect()
}

fn timeline(label: &'static str, rows: &[Row<'_>], unit: &'static str) -> Plot {
    let at = |row: Option<&Row<'_>>| row.map_or(0.0, |(at, _)| *at);
    Plot::new(label, Axis::Seconds, at(rows.first()).min(-0.01), at(rows.last()).max(0.0), unit)
}

fn events(breadcrumbs: &[Row<'_>]) -> Markup {
    table(&["#At", "Event", "Attributes"], breadcrumbs.iter().rev().take(LISTED_ROWS), |(at, event)| {
        cells![moment(*at), text(&event["name"]), html! { span.prose.muted { (format::pairs(&event["attributes"])) } }]
    })
}

fn frame_table(frames: &[Row<'_>]) -> Markup {
    table(
        &["#At", "~#Frame", "#Took", "~#Busy", "Slowest pass"],
        frames.iter().rev().take(LISTED_ROWS),
        |(at, frame)| {
            let [took, busy] = ["frameTimeMs", "busyMs"].map(|field| millis(frame[field].as_f64()));
            cells![moment(*at), text(&frame["frame"]), took, busy, slowest_pass(frame)]
        },
    )
}

fn moment(seconds: f64) -> String {
    if seconds.abs() < 100.0 { format!("{seconds:.3} s") } else { format!("{} s", number(seconds)) }
}
