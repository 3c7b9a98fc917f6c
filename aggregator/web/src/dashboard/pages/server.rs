//! One server: its frame times over time, with what interrupted them.

use std::ops::Range;

use matchspool_model::{
    Facet, add_to,
    documents::{Crash, Heartbeat},
};
use matchspool_proto::v1::FrameHistogram;
use matchspool_query::{Query, Server, ServerStatus, Trace, TracePoint};
use maud::{Markup, Render, html};

use super::{
    common::{health_badge, quantile_ms, unix_seconds},
    diagnostics,
    stalls::Stalls,
};
use crate::{
    dashboard::{
        format::{self, count, counted, finite_or_zero, millis, number, percent, printable, text},
        layout::Screen,
        navigation::choices,
        plot::{Axis, Marker, Plot},
        visit::{Visit, not_found},
        widgets::{Tone, bar, cells, empty, facts, fields_panel, more, notice, panel, panel_with, table, tile},
    },
    error::Result,
    params::Params,
};

const WINDOWS: [Window; 7] = [
    Window { name: "2m", seconds: 120 },
    Window { name: "15m", seconds: 900 },
    USUAL_WINDOW,
    Window { name: "6h", seconds: 21_600 },
    Window { name: "24h", seconds: 86_400 },
    Window { name: "7d", seconds: 604_800 },
    Window { name: "30d", seconds: 2_592_000 },
];

/// Unless the visitor chooses, the window grows with the server's age up to this one.
const USUAL_WINDOW: Window = Window { name: "1h", seconds: 3600 };

/// A chart has about so many points, from no more than so many heartbeats.
const POINTS: i64 = 240;
const MAX_HEARTBEATS: usize = 20_000;

const MAX_CRASHES: usize = 20;
const MAX_PASSES: usize = 20;
const MAX_DIAGNOSTICS: usize = 8;

const SECOND_US: i64 = 1_000_000;
const MIB: f64 = 1_048_576.0;

/// How far back the page looks.
#[derive(Clone, Copy)]
struct Window {
    name: &'static str,
    seconds: i64,
}

/// The charts of one trace.
struct Charts<'a> {
    trace: &'a Trace,
    unix_us: Range<i64>,
}

pub(in crate::dashboard) fn draw(visit: &Visit<'_>, mut params: Params) -> Result<Screen> {
    let window_names = WINDOWS.map(|window| window.name);
    let named = |name: &str| WINDOWS.into_iter().find(|window| window.name == name);
    let chosen_window = params.parse("window", &window_names.join(" or "), named)?;
    params.into_project()?;
    let server = visit.project.server(visit.id)?.ok_or_else(|| not_found("The server", visit.id))?;

    let until_us = end_of_window(&server, visit.now_ms());
    let window = chosen_window.unwrap_or_else(|| fitting_window(&server, until_us));
    let since_us = until_us - window.seconds * SECOND_US;
    let in_window =
        |limit| Query { since_unix_us: Some(since_us), ..Query::first(limit) }.with(Facet::Server, visit.id);

    let mut traces = visit.project.traces([(visit.id, since_us..until_us)], POINTS, MAX_HEARTBEATS)?;
    let trace = traces.remove(visit.id).unwrap_or_default();
    let stalls = Stalls::read(visit, in_window)?;
    let crashes = visit.project.list(&in_window(MAX_CRASHES), |crash| crash_marker(visit, &crash))?;

    let charts = Charts { trace: &trace, unix_us: since_us..until_us };
    let mut frame_times = charts.frame_times();
    frame_times.markers = crashes.items.into_iter().chain(stalls.markers(visit)).collect();
    let window_choices = choices(visit, "window", window.name, window_names.map(|name| (name, name)));
    let heartbeat = server.heartbeat.as_ref();
    let gauges = heartbeat.into_iter().flat_map(|heartbeat| &heartbeat.gauges);

    let body = html! {
        @if server.status == ServerStatus::Hung { (stalls.hang_notice(visit)) }
        (tiles(&trace, heartbeat, window))
        (panel_with("Frame time", window_choices, html! {
            @if frame_times.lines.is_empty() { (no_frames()) } @else { (frame_times) }
            @if trace.is_cut_short { (notice(Tone::Plain, "Only the latest heartbeats of this window are drawn.")) }
            (stalls.caveat())
        }))
        div.columns.three { @for plot in charts.load() { (panel(plot.label, plot.render())) } }
        div.columns {
            (stalls.worst(visit))
            @if let Some(heartbeat) = heartbeat { (passes(heartbeat)) }
            (diagnostics::panel(visit, &in_window(MAX_DIAGNOSTICS))?)
            (fields_panel("Gauges", gauges, |gauge| number(*gauge)))
        }
        (panel("About", about(visit, &server)))
    };
    let aside = html! {
        (health_badge(server.health))
        @for (path, label) in [("/matches", "Matches"), ("/crashes", "Crashes"), ("/runs", "Runs")] {
            (more(visit.to(path).with("server", visit.id), label))
        }
    };
    Ok(Screen::new(printable(server.display_name()), body).aside(aside))
}

/// The window of a server that is gone ends where the server did.
fn end_of_window(server: &Server, now_ms: i64) -> i64 {
    let last_seen_us = server.totals.last_seen.unix_us;
    let end_us = if server.status == ServerStatus::Live { last_seen_us.max(now_ms * 1000) } else { last_seen_us };
    end_us + SECOND_US
}

fn fitting_window(server: &Server, until_us: i64) -> Window {
    let age_seconds = until_us / SECOND_US - server.totals.first_seen.unix_us / SECOND_US;
    let wanted_seconds = age_seconds.min(USUAL_WINDOW.seconds);
    WINDOWS.into_iter().find(|window| window.seconds >= wanted_seconds).unwrap_or(USUAL_WINDOW)
}

impl Charts<'_> {
    fn frame_times(&self) -> Plot {
        let percentile = |quantile| self.points(move |point| quantile_ms(&point.frame_time, quantile));
        let mut plot = self
            .blank("Frame time percentiles", "ms")
            .line("p99", "c0", percentile(0.99))
            .line("p90", "c3", percentile(0.9))
            .line("p50", "c2", percentile(0.5))
            .line("busy p99", "c5", self.points(|point| quantile_ms(&point.busy_time, 0.99)));
        let tick_rate_hz = self.trace.points.iter().rev().map(|point| point.tick_rate_hz).find(|rate| *rate > 0.01);
        plot.rule = tick_rate_hz.map(|rate| (1000.0 / rate, "budget"));
        plot
    }

    /// A chart each of the players, the CPU and the memory, where the server tells of them.
    fn load(&self) -> impl Iterator<Item = Plot> {
        let players = self.points(|point| point.player_count.map(f64::from));
        let cores = self.points(|point| (point.cpu_cores > 0.0).then_some(point.cpu_cores));
        let memory = self.points(|point| (point.memory_bytes > 0).then_some(point.memory_bytes as f64 / MIB));
        let plots = [
            self.blank("Players", "").line("Players", "c2", players),
            self.blank("CPU", "cores").line("CPU", "c3", cores),
            self.blank("Memory", "MiB").line("Memory", "c5", memory),
        ];
        plots.into_iter().filter(|plot| !plot.lines.is_empty())
    }

    fn blank(&self, label: &'static str, unit: &'static str) -> Plot {
        let (from, to) = (unix_seconds(self.unix_us.start), unix_seconds(self.unix_us.end));
        Plot { max_gap: unix_seconds(self.trace.max_gap_us()), ..Plot::new(label, Axis::UnixSeconds, from, to, unit) }
    }

    fn points(&self, value_of: impl Fn(&TracePoint) -> Option<f64>) -> impl Iterator<Item = (f64, f64)> {
        self.trace.points.iter().filter_map(move |point| Some((unix_seconds(point.time_unix_us), value_of(point)?)))
    }
}

fn no_frames() -> Markup {
    let advice = html! { "They come with the SDK’s heartbeats, while the game calls it once a frame." };
    empty("No frames in this window", advice)
}

fn tiles(trace: &Trace, latest: Option<&Heartbeat>, window: Window) -> Markup {
    let (mut frames, mut late_frames) = (FrameHistogram::default(), 0);
    for point in &trace.points {
        frames.merge(&point.frame_time);
        add_to(&mut late_frames, point.frames_over_budget);
    }
    let worst_ms = (frames.count() > 0).then_some(frames.max_seconds * 1000.0);
    let late_share = late_frames as f64 / frames.count() as f64;

    let fps = format::fixed(latest.map(|heartbeat| heartbeat.fps), 1);
    let tick_rate_hz = latest.map(|heartbeat| finite_or_zero(heartbeat.tick_rate_hz)).filter(|rate| *rate > 0.0);
    let aim = tick_rate_hz.map(|rate| format!("aiming at {}", number(rate))).unwrap_or_default();
    let over_window = format!("over {}", window.name);
    html! {
        div.tiles {
            (tile("Ticks a second", fps, aim, Tone::Plain))
            @for (label, quantile) in [("p50", 0.5), ("p99", 0.99), ("p99.9", 0.999)] {
                (tile(label, millis(quantile_ms(&frames, quantile)), &over_window, Tone::Plain))
            }
            (tile("Worst frame", millis(worst_ms), &over_window, Tone::Plain))
            (tile("Over budget", percent(late_share), counted(late_frames, "frame", "frames"), Tone::Plain))
        }
    }
}

fn crash_marker(visit: &Visit<'_>, crash: &Crash) -> Marker {
    let time = crash.header.time;
    Marker {
        x: time.unix_ms() as f64 / 1000.0,
        y: None,
        kind: "crash",
        class: "bad",
        tip: format!("{}: {}", format::date(time), text(&crash.reason)),
        link: Some(visit.to("/crashes").join(&crash.header.id)),
    }
}

fn passes(heartbeat: &Heartbeat) -> Markup {
    let mut longest_first: Vec<_> = heartbeat.passes.iter().collect();
    longest_first.sort_by(|a, b| finite_or_zero(b.1.mean_ms).total_cmp(&finite_or_zero(a.1.mean_ms)));
    let Some(longest_ms) = longest_first.first().map(|(_, pass)| pass.mean_ms) else { return Markup::default() };

    let rows = longest_first.into_iter().take(MAX_PASSES).map(|(name, pass)| {
        let share = finite_or_zero(pass.mean_ms) / longest_ms;
        cells![printable(name), bar(share, "c0"), number(pass.mean_ms) + " ms", number(pass.max_ms) + " ms"]
    });
    panel("Passes in the latest heartbeat", table(&["Pass", "", "#Mean", "#Worst"], rows))
}

fn about(visit: &Visit<'_>, server: &Server) -> Markup {
    let Server { identity, totals, .. } = server;
    let own = [
        ("Id", text(&identity.server_id).render()),
        ("Host", text(&identity.host).render()),
        ("Build", text(&identity.build).render()),
        ("Environment", text(&identity.environment).render()),
        ("Starts", count(totals.sessions).render()),
        ("Matches", count(totals.matches).render()),
        ("Crashes", count(totals.crashes).render()),
        ("First seen", visit.ago(totals.first_seen)),
        ("Last seen", visit.ago(totals.last_seen)),
    ];
    let labels = identity.labels.iter().map(|(name, value)| (printable(name), text(value).render()));
    facts(own.map(|(label, value)| (label.to_owned(), value)).into_iter().chain(labels))
}
