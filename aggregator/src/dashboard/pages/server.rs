//! One server: its frame times over time, with what interrupted them.

use matchspool_proto::v1::FrameHistogram;
use maud::{Markup, Render, html};
use serde_json::Value;

use crate::{
    api::Params,
    dashboard::{
        Result, Screen, Visit,
        format::{self, fields, float, millis, number, percent, raw, tame, text},
        pages::fleet::{condition, name, quantile_ms},
        plot::{Axis, Mark, Plot},
        widgets::{
            Tone, badge, bar, cells, choices, empty, facts, fields_panel, more, notice, panel, panel_with, table, tile,
        },
    },
    views::{
        Facet, Query,
        documents::Collection,
        fleet,
        trace::{Pulse, Trace},
    },
};

/// Each with its length in seconds.
const WINDOWS: [(&str, i64); 7] =
    [("2m", 120), ("15m", 900), ("1h", 3600), ("6h", 21_600), ("24h", 86_400), ("7d", 604_800), ("30d", 2_592_000)];

/// Unless the visitor chooses, the window grows with the server's age up to this one.
const USUAL_WINDOW: usize = 2;

const POINTS: i64 = 240;
const MAX_SPIKES: usize = 200;
const MAX_MARKS: usize = 20;
const LISTED_ROWS: usize = 8;

pub(in crate::dashboard) fn draw(visit: &Visit<'_>, mut params: Params) -> Result<Screen> {
    let names = WINDOWS.map(|(name, _)| name);
    let window = params.parse("window", &names.join(" or "), |text| WINDOWS.into_iter().find(|(it, _)| *it == text))?;
    params.project()?;
    let state =
        fleet::server_state(visit.txn, &visit.project, &visit.id)?.ok_or_else(|| visit.missing("The server"))?;
    let server = state.document(visit.now_ms);

    // The window of a server that is gone ends where the server did.
    let is_live = state.status(visit.now_ms) == "live";
    let until_us = state.last_seen_us().max(if is_live { visit.now_ms * 1000 } else { 0 }) + 1_000_000;
    let age_s = until_us / 1_000_000 - format::unix_ms(&server["firstSeen"]).unwrap_or(0) / 1000;
    let fitting = WINDOWS.into_iter().take(USUAL_WINDOW).find(|(_, seconds)| *seconds >= age_s);
    let (window, seconds) = window.or(fitting).unwrap_or(WINDOWS[USUAL_WINDOW]);
    let since_us = until_us - seconds * 1_000_000;

    let trace = Trace::read(visit.txn, &visit.project, &visit.id, since_us..until_us, seconds * 1_000_000 / POINTS)?;
    let within = |collection, limit, kind: Option<&str>| {
        let filters: Vec<_> =
            [(Facet::Server, &*visit.id)].into_iter().chain(kind.map(|it| (Facet::Kind, it))).collect();
        visit.list(collection, &Query { since_unix_us: Some(since_us), ..visit.latest(limit, &filters) })
    };
    let mut stalls = within(Collection::Frames, MAX_SPIKES, Some("spike"))?;
    let has_more_spikes = stalls.len() == MAX_SPIKES;
    stalls.extend(within(Collection::Frames, MAX_MARKS, Some("hang"))?);
    stalls.extend(within(Collection::Frames, MAX_MARKS, Some("long_task"))?);
    let crashes = within(Collection::Crashes, MAX_MARKS, None)?;

    let charts = Charts { trace: &trace, from: since_us as f64 / 1e6, to: until_us as f64 / 1e6 };
    let mut frame_time = charts.frame_time();
    frame_time.marks.extend(crashes.iter().filter_map(|crash| crash_mark(visit, crash)));
    frame_time.marks.extend(stalls.iter().filter_map(stall_mark));
    let small = [
        charts.single("Players", "", "c2", |pulse| pulse.player_count.map(f64::from)),
        charts.single("CPU", "cores", "c3", |pulse| Some(pulse.cpu_cores).filter(|cores| *cores > 0.0)),
        charts.single("Memory", "MiB", "c5", |pulse| {
            Some(pulse.memory_bytes as f64 / 1_048_576.0).filter(|it| *it > 0.0)
        }),
    ];

    let heartbeat = &server["heartbeat"];
    let body = html! {
        (tiles(&trace, heartbeat, window))
        (panel_with("Frame time", choices(visit, "window", window, names.map(|name| (name, name))), html! {
            @if frame_time.lines.is_empty() {
                (empty("No frames in this window", html! { "They come with the SDK’s heartbeats, while the game calls it once a frame." }))
            } @else { (frame_time) }
            @if trace.is_cut_short { (notice(Tone::Plain, "Only the latest heartbeats of this window are drawn.")) }
            @if has_more_spikes { p.muted { "Only the latest " (MAX_SPIKES) " spikes are marked." } }
        }))
        div.columns.three { @for plot in small.iter().filter(|plot| !plot.lines.is_empty()) { (panel(plot.label, plot.render())) } }
        div.columns {
            (worst_stalls(visit, stalls))
            (passes(&heartbeat["passes"]))
            (diagnostics(visit, &within(Collection::Diagnostics, LISTED_ROWS, None)?))
            (fields_panel("Gauges", &heartbeat["gauges"]))
        }
        (panel("About", about(visit, &server)))
    };
    let (tone, status) = condition(&state, visit.now_ms);
    let aside = html! {
        (badge(tone, status))
        @for (path, label) in [("/matches", "Matches"), ("/crashes", "Crashes"), ("/runs", "Runs")] {
            (more(visit.to(path).with("server", &visit.id), label))
        }
    };
    Ok(Screen::new(name(&state), body).aside(aside))
}

/// A panel of diagnostics, if there are any.
pub(super) fn diagnostics(visit: &Visit<'_>, diagnostics: &[Value]) -> Markup {
    let listed = table(&["Severity", "Message", "When"], diagnostics, |diagnostic| {
        let tone = match raw(&diagnostic["severity"]) {
            "error" | "fatal" => Tone::Bad,
            severity => Tone::Warn.when(severity == "warning"),
        };
        let message = html! { span.prose { (text(&diagnostic["message"])) } };
        cells![badge(tone, raw(&diagnostic["severity"])), message, visit.ago(&diagnostic["time"])]
    });
    html! { @if !diagnostics.is_empty() { (panel("Diagnostics", listed)) } }
}

/// The pass that took the longest of a frame.
pub(super) fn slowest_pass(frame: &Value) -> String {
    let slowest = fields(&frame["passesMs"]).max_by(|a, b| float(a.1).total_cmp(&float(b.1)));
    slowest.map_or(format::NONE.into(), |(name, ms)| format!("{} {}", tame(name), millis(ms.as_f64())))
}

struct Charts<'a> {
    trace: &'a Trace,
    from: f64,
    to: f64,
}

impl Charts<'_> {
    fn frame_time(&self) -> Plot {
        let percentile = |q| self.points(move |pulse| quantile_ms(pulse.frame_time.as_ref(), q));
        let mut plot = (self.plot("Frame time percentiles", "ms"))
            .line("p99", "c0", percentile(0.99))
            .line("p90", "c3", percentile(0.9))
            .line("p50", "c2", percentile(0.5))
            .line("busy p99", "c5", self.points(|pulse| quantile_ms(pulse.busy_time.as_ref(), 0.99)));
        let rate = self.trace.pulses.iter().rev().map(|pulse| pulse.tick_rate_hz).find(|rate| *rate > 0.01);
        plot.rule = rate.map(|rate| (1000.0 / rate, "budget"));
        plot
    }

    fn single(
        &self,
        label: &'static str,
        unit: &'static str,
        class: &'static str,
        read: fn(&Pulse) -> Option<f64>,
    ) -> Plot {
        self.plot(label, unit).line(label, class, self.points(read))
    }

    fn plot(&self, label: &'static str, unit: &'static str) -> Plot {
        Plot {
            max_gap: self.trace.max_gap_us() as f64 / 1e6,
            ..Plot::new(label, Axis::UnixSeconds, self.from, self.to, unit)
        }
    }

    fn points(&self, read: impl Fn(&Pulse) -> Option<f64>) -> impl Iterator<Item = (f64, f64)> {
        self.trace.pulses.iter().filter_map(move |pulse| Some((pulse.time_us as f64 / 1e6, read(pulse)?)))
    }
}

fn tiles(trace: &Trace, latest: &Value, window: &str) -> Markup {
    let mut frames = FrameHistogram::default();
    trace.pulses.iter().filter_map(|pulse| pulse.frame_time.as_ref()).for_each(|own| frames.merge(own));
    let late: f64 = trace.pulses.iter().map(|pulse| pulse.frames_over_budget as f64).sum();
    let over = format!("over {window}");
    let aim =
        latest["tickRateHz"].as_f64().filter(|rate| *rate > 0.0).map(|rate| format!("aiming at {}", number(rate)));
    html! {
        div.tiles {
            (tile("Ticks a second", format::fixed(&latest["fps"], 1), aim.unwrap_or_default(), Tone::Plain))
            @for (label, q) in [("p50", 0.5), ("p99", 0.99), ("p99.9", 0.999)] {
                (tile(label, millis(quantile_ms(Some(&frames), q)), &over, Tone::Plain))
            }
            (tile("Worst frame", millis((frames.count() > 0).then_some(frames.max_seconds * 1000.0)), &over, Tone::Plain))
            (tile("Over budget", percent(late / frames.count() as f64), format::counted(late, "frame", "frames"), Tone::Plain))
        }
    }
}

fn stall_ms(stall: &Value) -> f64 {
    stall["frameTimeMs"].as_f64().unwrap_or_else(|| float(&stall["durationMs"]))
}

fn stall_mark(stall: &Value) -> Option<Mark> {
    let (kind, class, y) = match raw(&stall["kind"]) {
        "spike" => ("spike", "warn", Some(stall_ms(stall))),
        "hang" => ("hang", "c4", None),
        _ => return None,
    };
    let tip = format!("{}: {kind} of {}", format::date(&stall["time"]), millis(stall_ms(stall)));
    Some(Mark { x: format::unix_ms(&stall["time"])? as f64 / 1000.0, y, kind, class, tip, link: None })
}

fn crash_mark(visit: &Visit<'_>, crash: &Value) -> Option<Mark> {
    let tip = format!("{}: {}", format::date(&crash["time"]), text(&crash["reason"]));
    let link = Some(visit.to("/crashes").join(raw(&crash["id"])));
    Some(Mark { x: format::unix_ms(&crash["time"])? as f64 / 1000.0, y: None, kind: "crash", class: "bad", tip, link })
}

fn worst_stalls(visit: &Visit<'_>, mut stalls: Vec<Value>) -> Markup {
    stalls.sort_by(|a, b| stall_ms(b).total_cmp(&stall_ms(a)));
    let listed = table(&["Kind", "#Took", "Spent in", "When"], stalls.iter().take(LISTED_ROWS), |stall| {
        let cause = stall["name"].as_str().map_or_else(|| slowest_pass(stall), tame);
        cells![raw(&stall["kind"]).replace('_', " "), millis(stall_ms(stall)), cause, visit.ago(&stall["time"])]
    });
    html! { @if !stalls.is_empty() { (panel("Worst spikes", listed)) } }
}

fn passes(passes: &Value) -> Markup {
    let mut passes: Vec<_> = fields(passes).collect();
    passes.sort_by(|a, b| float(&b.1["meanMs"]).total_cmp(&float(&a.1["meanMs"])));
    let Some(longest) = passes.first().map(|(_, pass)| float(&pass["meanMs"])) else { return Markup::default() };
    let listed = table(&["Pass", "", "#Mean", "#Worst"], passes.into_iter().take(MAX_MARKS), |(name, pass)| {
        let [mean, worst] = ["meanMs", "maxMs"].map(|figure| text(&pass[figure]) + " ms");
        cells![tame(name), bar(float(&pass["meanMs"]) / longest, "c0"), mean, worst]
    });
    panel("Passes in the latest heartbeat", listed)
}

fn about(visit: &Visit<'_>, server: &Value) -> Markup {
    let plain = [
        ("Id", "serverId"),
        ("Host", "host"),
        ("Build", "build"),
        ("Environment", "environment"),
        ("Starts", "sessions"),
        ("Matches", "matches"),
        ("Crashes", "crashes"),
    ];
    let plain = plain.map(|(label, field)| (label.to_owned(), text(&server[field]).render()));
    let times = [("First seen", "firstSeen"), ("Last seen", "lastSeen")]
        .map(|(label, field)| (label.to_owned(), visit.ago(&server[field])));
    let labels = fields(&server["labels"]).map(|(name, value)| (tame(name), text(value).render()));
    facts(plain.into_iter().chain(times).chain(labels))
}
