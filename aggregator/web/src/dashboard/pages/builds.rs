//! Builds side by side, each held against the one before it.

use matchspool_model::documents::FrameStats;
use matchspool_query::{Build, Metric};
use maud::{Markup, Render, html};

use super::regressions::{badges, build_name, change, is_flagged, sentence, sentences};
use crate::{
    dashboard::{
        format::{self, count, millis, number, percent},
        layout::Screen,
        visit::{Visit, not_found},
        widgets::{Cells, Tone, bar, cells, empty, more, notice, panel, table},
    },
    error::Result,
    params::Params,
};

const CARDS: usize = 4;

/// A card or a warning has so many of a build's regressions.
const SENTENCES: usize = 3;

/// The fleet page warns of a build for this long after it was last heard of.
const WARNING_MS: i64 = 3_600_000;

const HEADINGS: [&str; 11] = [
    "Build",
    "Verdict",
    "#Busy",
    "~#p50",
    "#p99",
    "~#Over budget",
    "#Crash-free",
    "~#Crashes/h",
    "~#Server time",
    "~Last seen",
    "",
];

pub(in crate::dashboard) fn draw(visit: &Visit<'_>, mut params: Params) -> Result<Screen> {
    let chosen = params.take("baseline");
    params.into_project()?;
    let builds = visit.project.newest_builds(i64::MIN, chosen.as_deref())?;
    if builds.is_empty() {
        let advice =
            html! { "Give the SDK the game’s version as its build, and each release is compared with the one before." };
        return Ok(Screen::new("Builds", empty("No builds yet", advice)));
    }
    let find = |name: &str| builds.iter().find(|build| build.name == name);
    if let Some(unknown) = chosen.as_deref().filter(|name| find(name).is_none()) {
        return Err(not_found("The build", unknown));
    }

    let on_cards: Vec<_> = builds.iter().filter(|build| build.totals.is_measured()).take(CARDS).collect();
    let longest_ms =
        on_cards.iter().filter_map(|build| build.totals.frame_time).map(|stats| stats.p999_ms).fold(0.0, f64::max);
    let body = html! {
        div.cards.roomy {
            @for build in on_cards.iter().rev() { (card(visit, build, build.baseline.as_deref().and_then(find), longest_ms)) }
        }
        (panel("All builds", html! {
            (table(&HEADINGS, builds.iter().map(|build| row(visit, build, chosen.as_deref()))))
            p.muted {
                "A build is flagged when its p99 is up by a tenth, or its busy time or a pass by a quarter, in all or on "
                "one map, mode, number of players or label. So it is when it crashes half again as often per hour of "
                "server time, and chance would do that less than one time in twenty."
            }
        }))
    };
    let aside =
        html! { @if chosen.is_some() { (more(visit.again("baseline", ""), "Compare each with the one before")) } };
    Ok(Screen::new("Builds", body).aside(aside))
}

/// A notice for each build that has regressed and is still running.
pub(super) fn warnings(visit: &Visit<'_>) -> Result<Markup> {
    let running = visit.project.newest_builds((visit.now_ms() - WARNING_MS) * 1000, None)?;
    Ok(html! {
        @for sentences in running.iter().filter_map(|build| sentences(build, SENTENCES)).take(CARDS) {
            (notice(Tone::Bad, html! { (sentences) " " a href=(visit.to("/builds")) { "Compare builds" } }))
        }
    })
}

fn row(visit: &Visit<'_>, build: &Build, chosen: Option<&str>) -> Cells {
    let Build { name, totals, .. } = build;
    let can_be_chosen = totals.is_measured() && chosen != Some(name) && !name.is_empty();
    cells![
        linked_name(visit, build),
        html! { span.prose { (badges(build)) } },
        millis(busy_ms(build)),
        millis(totals.frame_time.map(|stats| stats.p50_ms)),
        millis(totals.frame_time.map(|stats| stats.p99_ms)),
        percent(late_share(build)),
        percent(build.crash_free_share),
        number(totals.crashes_per_hour()),
        format::span(totals.observed_seconds),
        visit.ago(totals.last_seen),
        html! { @if can_be_chosen { a href=(visit.again("baseline", name)) { "Use as baseline" } } },
    ]
}

/// `longest_ms` is the time that fills a bar, on this card and on those beside it.
fn card(visit: &Visit<'_>, build: &Build, baseline: Option<&Build>, longest_ms: f64) -> Markup {
    let Build { name, totals, .. } = build;
    let both = |figure: &dyn Fn(&Build) -> Option<f64>| (figure(build), baseline.and_then(figure));
    let has_regressed = |metric| is_flagged(build, metric, None, None);
    let percentile = |label, has_regressed, ms_of: fn(FrameStats) -> f64| {
        time_row(label, both(&|it| it.totals.frame_time.map(ms_of)), longest_ms, has_regressed)
    };
    let linked_count = |path, things| html! { a href=(visit.to(path).with("build", name)) { (count(things)) } };
    let crash_change = change(both(&|it| it.totals.crashes_per_hour()), has_regressed(Metric::CrashRate));
    let no_change = Markup::default;
    html! {
        section.card.(Tone::Bad.when(!build.regressions.is_empty()).class()) {
            div.heading { h2 { (linked_name(visit, build)) } span { (badges(build)) } }
            small {
                "First seen " (visit.ago(totals.first_seen))
                @if let Some(baseline) = &build.baseline { " · against " (build_name(baseline)) }
                " · " a href=(visit.to("/slow-frames").with("build", name)) { "Flame graph" }
            }
            table.figures { tbody {
                (time_row("Busy", both(&busy_ms), longest_ms, has_regressed(Metric::BusyTime)))
                (percentile("p50", false, |stats| stats.p50_ms))
                (percentile("p90", false, |stats| stats.p90_ms))
                (percentile("p99", has_regressed(Metric::FrameTimeP99), |stats| stats.p99_ms))
                (percentile("p99.9", false, |stats| stats.p999_ms))
                (figure_row("Frames over budget", percent(late_share(build)), change(both(&late_share), false)))
                (figure_row("Crash-free sessions", percent(build.crash_free_share), no_change()))
                (figure_row("Crashes per server hour", number(totals.crashes_per_hour()), crash_change))
                (figure_row("Crashes", linked_count("/crashes", totals.crashes), no_change()))
                (figure_row("Matches", linked_count("/matches", totals.matches), no_change()))
                (figure_row("Server time", format::span(totals.observed_seconds), no_change()))
            } }
            @for regression in build.regressions.iter().take(SENTENCES) { p.muted { (sentence(regression)) } }
        }
    }
}

fn time_row(label: &str, (ms, old_ms): (Option<f64>, Option<f64>), longest_ms: f64, has_regressed: bool) -> Markup {
    html! {
        tr {
            th scope="row" { (label) }
            td { (bar(ms.unwrap_or(0.0) / longest_ms, if has_regressed { "bad" } else { "c0" })) }
            td.num { (millis(ms)) }
            td.num { (change((ms, old_ms), has_regressed)) }
        }
    }
}

fn figure_row(label: &str, figure: impl Render, change: Markup) -> Markup {
    html! { tr { th scope="row" colspan="2" { (label) } td.num { (figure) } td.num { (change) } } }
}

/// A build without a name has no address.
fn linked_name(visit: &Visit<'_>, build: &Build) -> Markup {
    let address =
        visit.to("/builds").join(&build.name).with("baseline", visit.here.param("baseline").unwrap_or_default());
    html! { @if build.name.is_empty() { (build_name(&build.name)) } @else { a href=(address) { (build_name(&build.name)) } } }
}

fn busy_ms(build: &Build) -> Option<f64> {
    Some(build.busy_time?.p50_ms)
}

/// The share of frames that were over budget.
fn late_share(Build { totals, .. }: &Build) -> Option<f64> {
    Some(totals.frames_over_budget as f64 / totals.frame_time?.frames as f64)
}
