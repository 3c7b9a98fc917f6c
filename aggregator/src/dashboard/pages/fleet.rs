//! The live fleet: the page for a wall. Servers in trouble come first.

use matchspool_proto::v1::{FrameHistogram, Heartbeat};
use maud::{Markup, html};

use crate::{
    api::Params,
    dashboard::{
        Result, Screen, Visit,
        format::{self, counted, millis, number, percent, tame},
        pages::{builds, crashes, matches},
        plot::{Axis, Plot},
        visit::rows,
        widgets::{Tone, badge, choices, empty, more, nothing, pager, panel_with, tile},
    },
    views::{
        crash_groups,
        documents::{self, Collection},
        fleet::{self, ServerState},
        trace::Trace,
    },
};

const STATES: [&str; 5] = ["live", "slow", "silent", "crashed", "stopped"];

const CARDS: usize = 24;
const LATEST_ROWS: usize = 6;

/// A server is slow while this share of its frames is over budget.
const SLOW_SHARE: f64 = 0.05;

/// A server that crashed or fell silent stays at the front for this long.
const RECENT_US: i64 = 3_600_000_000;

/// What a card's line covers, and in how many points at most.
const SPARK_US: i64 = 600_000_000;
const SPARK_POINTS: i64 = 120;

/// Counting stops here.
const MAX_COUNTED: usize = 10_000;

pub(in crate::dashboard) fn draw(visit: &Visit<'_>, mut params: Params) -> Result<Screen> {
    let state = params.parse("state", &STATES.join(" or "), |text| STATES.into_iter().find(|it| *it == text))?;
    let sought = params.take("search").unwrap_or_default().to_lowercase();
    let from = params.parse("from", "a number", |text| text.parse::<u32>().ok())?.unwrap_or(0) as usize;
    params.project()?;

    let mut servers = fleet::server_states(visit.txn, &visit.project)?;
    if servers.is_empty() {
        return Ok(Screen::new("Fleet", welcome()));
    }
    servers.sort_by_cached_key(|server| (urgency(server, visit.now_ms), name(server)));
    let is_in = |server: &ServerState, state: &str| {
        [server.status(visit.now_ms), condition(server, visit.now_ms).1].contains(&state)
    };
    let shown: Vec<_> =
        servers.iter().filter(|it| state.is_none_or(|state| is_in(it, state)) && mentions(it, &sought)).collect();
    let cards = shown.iter().skip(from).take(CARDS).map(|server| card(visit, server)).collect::<Result<Vec<_>>>()?;

    let counts = STATES.map(|state| (state, servers.iter().filter(|server| is_in(server, state)).count()));
    let options =
        counts.into_iter().filter(|(_, count)| *count > 0).map(|(state, count)| (state, format!("{state} {count}")));
    let latest = visit.latest(LATEST_ROWS, &[]);
    let body = html! {
        (builds::warning(visit)?)
        (tiles(visit, &servers)?)
        div.toolbar {
            (choices(visit, "state", state.unwrap_or_default(), [("", format!("all {}", servers.len()))].into_iter().chain(options)))
            form.filters {
                input type="search" name="search" value=[visit.here.param("search")] aria-label="Find servers"
                    placeholder="Name, build or label";
                @for (name, value) in visit.here.params().filter(|(name, _)| ["project", "state"].contains(name)) {
                    input type="hidden" name=(name) value=(value);
                }
            }
        }
        @if cards.is_empty() { (nothing(visit, "servers", Markup::default())) }
        div.cards { @for card in cards { (card) } }
        (pager(visit, (from + CARDS < shown.len()).then(|| visit.again("from", &(from + CARDS).to_string()))))
        div.columns {
            (panel_with("Latest matches", more(visit.to("/matches"), "All matches"),
                matches::brief(visit, &visit.list(Collection::Matches, &latest)?)))
            (panel_with("Latest crashes", more(visit.to("/crashes"), "All crashes"),
                crashes::brief(visit, &rows(&crash_groups::list(visit.txn, &latest)?))))
        }
    };
    Ok(Screen::new("Fleet", body))
}

/// Its status, except that a live server can be `slow`.
pub(super) fn condition(server: &ServerState, now_ms: i64) -> (Tone, &'static str) {
    match server.status(now_ms) {
        "live" if server.heartbeat.as_ref().and_then(over_budget) >= Some(SLOW_SHARE) => (Tone::Warn, "slow"),
        "live" => (Tone::Good, "live"),
        "crashed" => (Tone::Bad, "crashed"),
        // An importer or an HTTP reporter has no heartbeat to miss.
        "silent" => (Tone::Warn.when(server.heartbeat.is_some()), "silent"),
        status => (Tone::Plain, status),
    }
}

pub(super) fn name(server: &ServerState) -> String {
    let server = &server.origin.server;
    tame(if server.name.trim().is_empty() { &server.id } else { &server.name })
}

pub(super) fn quantile_ms(frames: Option<&FrameHistogram>, q: f64) -> Option<f64> {
    Some(frames?.quantile(q)? * 1000.0)
}

fn over_budget(heartbeat: &Heartbeat) -> Option<f64> {
    let frames = heartbeat.frame_time.as_ref()?.count();
    (frames > 0).then(|| heartbeat.frames_over_budget as f64 / frames as f64)
}

fn urgency(server: &ServerState, now_ms: i64) -> Tone {
    condition(server, now_ms).0.when(server.last_seen_us() + RECENT_US >= now_ms * 1000)
}

fn mentions(server: &ServerState, sought: &str) -> bool {
    let server = &server.origin.server;
    let mut texts = [&server.id, &server.name, &server.host, &server.build, &server.environment]
        .into_iter()
        .chain(server.labels.values());
    sought.is_empty() || texts.any(|text| text.to_lowercase().contains(sought))
}

fn tiles(visit: &Visit<'_>, servers: &[ServerState]) -> Result<Markup> {
    let live: Vec<_> = servers.iter().filter(|server| server.status(visit.now_ms) == "live").collect();
    let troubled = servers.iter().filter(|server| urgency(server, visit.now_ms) <= Tone::Warn).count();
    let (mut frames, mut late, mut players) = (FrameHistogram::default(), 0.0, 0.0);
    for heartbeat in live.iter().filter_map(|server| server.heartbeat.as_ref()) {
        heartbeat.frame_time.iter().for_each(|own| frames.merge(own));
        late += heartbeat.frames_over_budget as f64;
        players += f64::from(heartbeat.player_count.unwrap_or(0));
    }
    let late = late / frames.count() as f64;

    let mut last_hour = visit.latest(MAX_COUNTED, &[]);
    last_hour.since_unix_us = Some(visit.now_ms * 1000 - RECENT_US);
    let count = |collection| documents::count(visit.txn, collection, &last_hour);
    let (matches, crashes) = (count(Collection::Matches)?, count(Collection::Crashes)?);
    let at_least = |count: usize| number(count as f64) + if count == MAX_COUNTED { "+" } else { "" };

    let attention = match troubled {
        0 => format!("of {} known", number(servers.len() as f64)),
        _ => counted(troubled as f64, "needs attention", "need attention"),
    };
    let median = format!("median {}", millis(quantile_ms(Some(&frames), 0.5)));
    Ok(html! {
        div.tiles {
            (tile("Live servers", number(live.len() as f64), attention, Tone::Plain))
            (tile("Players", number(players), "on live servers", Tone::Plain))
            (tile("Frame time p99", millis(quantile_ms(Some(&frames), 0.99)), median, Tone::Plain))
            (tile("Over budget", percent(late), "of the latest frames", Tone::Warn.when(late >= SLOW_SHARE)))
            (tile("Matches", at_least(matches), "in the last hour", Tone::Plain))
            (tile("Crashes", at_least(crashes), "in the last hour", Tone::Bad.when(crashes > 0)))
        }
    })
}

fn card(visit: &Visit<'_>, server: &ServerState) -> Result<Markup> {
    let (identity, (tone, state)) = (&server.origin.server, condition(server, visit.now_ms));
    let until_us = server.heartbeat.as_ref().map_or(0, |heartbeat| heartbeat.time_us + 1);
    let trace =
        Trace::read(visit.txn, &visit.project, &identity.id, until_us - SPARK_US..until_us, SPARK_US / SPARK_POINTS)?;
    let seconds = |unix_us: i64| unix_us as f64 / 1e6;
    let points =
        trace.pulses.iter().filter_map(|it| Some((seconds(it.time_us), quantile_ms(it.frame_time.as_ref(), 0.99)?)));
    let from = seconds(trace.pulses.first().map_or(0, |pulse| pulse.time_us));
    let class = if tone == Tone::Good { "c0" } else { tone.class() };
    let mut plot = Plot::new("Frame time p99, last ten minutes", Axis::UnixSeconds, from, seconds(until_us), "ms")
        .line("p99", class, points);
    plot.max_gap = seconds(trace.max_gap_us());

    let about = [&identity.build, &identity.environment].into_iter().chain(identity.labels.values());
    let about: Vec<_> = about.filter(|text| !text.is_empty()).map(String::as_str).collect();
    let heard = format::ago(visit.now_ms - server.last_seen_us() / 1000);
    Ok(html! {
        a.card.(urgency(server, visit.now_ms).class()) href=(visit.to("/servers").join(&identity.id)) {
            div.heading { h2 { (name(server)) } (badge(tone, state)) }
            small { @if server.status(visit.now_ms) != "live" { (heard) @if !about.is_empty() { " · " } } (tame(&about.join(" · "))) }
            @if let Some(heartbeat) = &server.heartbeat {
                (plot.spark())
                dl {
                    div { dt { "p99" } dd { (millis(quantile_ms(heartbeat.frame_time.as_ref(), 0.99))) } }
                    div { dt { "ticks/s" } dd { (number(heartbeat.fps.round())) } }
                    div { dt { "late" } dd { (percent(over_budget(heartbeat))) } }
                    div { dt { "players" } dd { (format::text(&heartbeat.player_count.into())) } }
                }
            } @else {
                p.muted { "It has sent no frame times." }
            }
        }
    })
}

fn welcome() -> Markup {
    let advice = html! {
        "A game server appears here as soon as its SDK connects. To see one now, run "
        code { "matchspool simulate" } " with this project’s key in " code { "MATCHSPOOL_API_KEY" }
        ", or send a log with " code { "matchspool import games.log" } "."
    };
    empty("No servers yet", advice)
}
