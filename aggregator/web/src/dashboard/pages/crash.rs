//! One crash, with what the flight recorder held up to the death.

use std::collections::BTreeSet;

use matchspool_model::{
    Facet,
    documents::{Breadcrumb, Crash, Frame, RingRow, Snapshot},
    grouping,
};
use matchspool_query::Query;
use maud::{Markup, Render, html};

use super::{
    common::slowest_pass,
    diagnostics,
    stacks::{how_to_get_stacks, stack_table},
};
use crate::{
    dashboard::{
        format::{self, count, millis, number, optional_text, printable, text},
        layout::Screen,
        plot::{Axis, Marker, Plot},
        visit::Visit,
        widgets::{Tone, badge, cells, colour, empty, facts, more, panel, table},
    },
    error::Result,
    params::Params,
};

/// Of the ring, the charts show no more than the last so many frames, states and events.
const MAX_FRAMES: usize = 20_000;
const MAX_STATES: usize = 5_000;
const MAX_EVENTS: usize = 2_000;

const MAX_LOOPS: usize = 8;
const MAX_GAUGES: usize = 6;
const LISTED_ROWS: usize = 12;

/// What one row of the ring holds.
struct Recorded<'a, T> {
    /// Seconds from the crash, and so below zero.
    at: f64,
    /// The game loop that recorded it.
    recorder: u32,
    entry: &'a T,
}

pub(in crate::dashboard) fn draw(visit: &Visit<'_>, params: Params) -> Result<Screen> {
    params.into_project()?;
    let crash: Crash = visit.subject("The crash")?;
    let frames = by_time(&crash, crash.frames(), MAX_FRAMES);
    let states = by_time(&crash, crash.states(), MAX_STATES);
    let events = by_time(&crash, crash.breadcrumbs(), MAX_EVENTS);
    let of_session = Query::first(LISTED_ROWS).with(Facet::Session, &crash.header.session_id);
    let ending = if crash.fatal { "death" } else { "dump" };

    let culprit = grouping::culprit(&crash);
    let body = html! {
        section.panel {
            @if let Some(message) = &crash.message { pre.message { (message) } }
            (summary(visit, &crash))
            @if crash.stack.is_empty() && crash.backtrace.is_none() && crash.reason != "SIGKILL" {
                p.muted { "It has no stack. " (how_to_get_stacks("crashes")) }
            }
        }
        @if !crash.stack.is_empty() { (panel("Stack", stack_table(visit, &crash.stack, culprit)?)) }
        (panel("The last frames", html! {
            @if frames.is_empty() { (no_frames()) } @else { (frame_chart(&frames, &events, ending)) }
        }))
        div.columns.three { (gauge_charts(&states)) }
        div.columns {
            @if !events.is_empty() { (panel("Last events", event_table(&events))) }
            @if !frames.is_empty() { (panel("Frame by frame", frame_table(&frames))) }
        }
        @for (title, lines) in [("Backtrace", &crash.backtrace), ("The end of stderr", &crash.stderr_tail)] {
            @if let Some(lines) = lines { (panel(title, html! { pre tabindex="0" { (lines) } })) }
        }
        (diagnostics::panel(visit, &of_session)?)
    };
    let aside = html! {
        @if crash.fatal { (badge(Tone::Bad, "the process died")) } @else { (badge(Tone::Warn, "the process lived on")) }
        (more(visit.to("/crashes").with("fingerprint", &crash.fingerprint), "Others like it"))
        (more(visit.to("/api/v1/crashes").join(visit.id), "JSON"))
    };
    let function = culprit.and_then(|frame| frame.function.as_deref());
    let title =
        text(&crash.reason) + &function.map(|function| format!(" in {}", printable(function))).unwrap_or_default();
    Ok(Screen::new(title, body).aside(aside))
}

/// The last `limit` of some rows of the ring, oldest first.
fn by_time<'a, T>(
    crash: &Crash,
    rows: impl Iterator<Item = (&'a RingRow, &'a T)>,
    limit: usize,
) -> Vec<Recorded<'a, T>> {
    let seconds_from_crash = |row: &RingRow| (row.time.unix_ms() - crash.header.time.unix_ms()) as f64 / 1000.0;
    let recorded = rows.map(|(row, entry)| Recorded { at: seconds_from_crash(row), recorder: row.recorder, entry });
    let mut recorded: Vec<_> = recorded.collect();
    recorded.sort_by(|a, b| a.at.total_cmp(&b.at));
    recorded.split_off(recorded.len().saturating_sub(limit))
}

fn summary(visit: &Visit<'_>, crash: &Crash) -> Markup {
    let torn_rows = (crash.torn_rows > 0).then(|| ("Half-written rows", crash.torn_rows.render()));
    let always = [
        ("When", format::date(crash.header.time).render()),
        ("Server", visit.linked_id("/servers", &crash.header.server_id)),
        ("Build", text(&crash.header.build).render()),
        ("Signal", number(crash.signal.map(f64::from)).render()),
        ("Exit code", number(crash.exit_code.map(f64::from)).render()),
        ("Match or run", optional_text(crash.run_id.as_deref()).render()),
        ("Minidump", optional_text(crash.minidump_path.as_deref()).render()),
    ];
    facts(always.into_iter().chain(torn_rows))
}

fn no_frames() -> Markup {
    empty("No frames were recorded", html! { "The flight recorder fills while the game calls the SDK once a frame." })
}

/// `ending` names the moment of the crash.
fn frame_chart(frames: &[Recorded<'_, Frame>], events: &[Recorded<'_, Breadcrumb>], ending: &'static str) -> Plot {
    let mut plot = timeline("Frame times up to the crash", frames, "ms");
    let recorders: BTreeSet<u32> = frames.iter().map(|frame| frame.recorder).collect();
    for (index, &recorder) in recorders.iter().take(MAX_LOOPS).enumerate() {
        let own_frames = frames.iter().filter(|frame| frame.recorder == recorder);
        let frame_times = own_frames.clone().map(|frame| (frame.at, frame.entry.frame_time_ms));
        let busy_times = own_frames.filter_map(|frame| Some((frame.at, frame.entry.busy_ms?)));
        plot = match recorders.len() {
            1 => plot.line("frame time", "c0", frame_times).line("busy", "c5", busy_times),
            _ => plot.line(&format!("loop {recorder}"), colour(index), frame_times),
        };
    }

    for event in events.iter().filter(|event| event.at >= plot.from) {
        let tip = format!("{}: {}", moment(event.at), text(&event.entry.name));
        plot.markers.push(Marker { x: event.at, y: Some(0.0), kind: "event", class: "c3", tip, link: None });
    }
    plot.markers.push(Marker { x: 0.0, y: None, kind: ending, class: "bad", tip: ending.into(), link: None });
    plot
}

/// A panel for each of the first few gauges.
fn gauge_charts(states: &[Recorded<'_, Snapshot>]) -> Markup {
    let names: BTreeSet<&String> = states.iter().flat_map(|state| state.entry.gauges.keys()).collect();
    html! {
        @for name in names.into_iter().take(MAX_GAUGES) {
            @let points = states.iter().filter_map(|state| Some((state.at, *state.entry.gauges.get(name)?)));
            (panel(&printable(name), timeline("A gauge up to the crash", states, "").line(name, "c2", points).render()))
        }
    }
}

/// A chart without lines, from the first of `rows` to the crash.
fn timeline<T>(label: &'static str, rows: &[Recorded<'_, T>], unit: &'static str) -> Plot {
    let [first, last] = [rows.first(), rows.last()].map(|row| row.map_or(0.0, |row| row.at));
    Plot::new(label, Axis::Seconds, first.min(-0.01), last.max(0.0), unit)
}

fn event_table(events: &[Recorded<'_, Breadcrumb>]) -> Markup {
    let rows = events.iter().rev().take(LISTED_ROWS).map(|Recorded { at, entry: event, .. }| {
        let attributes = event.attributes.iter().map(|(name, value)| (name, format::scalar(value)));
        cells![moment(*at), text(&event.name), html! { span.prose.muted { (format::pairs(attributes)) } }]
    });
    table(&["#At", "Event", "Attributes"], rows)
}

fn frame_table(frames: &[Recorded<'_, Frame>]) -> Markup {
    let rows = frames.iter().rev().take(LISTED_ROWS).map(|Recorded { at, entry: frame, .. }| {
        cells![moment(*at), count(frame.frame), millis(frame.frame_time_ms), millis(frame.busy_ms), slowest_pass(frame)]
    });
    table(&["#At", "~#Frame", "#Took", "~#Busy", "Slowest pass"], rows)
}

fn moment(seconds: f64) -> String {
    if seconds.abs() < 100.0 { format!("{seconds:.3} s") } else { format!("{} s", number(seconds)) }
}
