//! Builds side by side, each held against the one before it.

use matchspool_model::documents::FrameStats;
use matchspool_query::{Build, Query, Totals};
use maud::{Markup, Render, html};

use crate::{
    dashboard::{
        format::{self, count, millis, number, percent, printable},
        layout::Screen,
        regression::{self, Verdict, crashes_per_hour, is_measured},
        visit::{Visit, not_found},
        widgets::{Cells, Tone, badge, bar, cells, empty, more, notice, panel, table},
    },
    error::Result,
    params::Params,
};

/// Only the builds that were first seen last are compared.
const MAX_BUILDS: usize = 100;
const CARDS: usize = 4;

/// The fleet page warns of a build for this long after it was last heard of.
const WARNING_MS: i64 = 3_600_000;

const HEADINGS: [&str; 10] =
    ["Build", "Verdict", "#p50", "#p99", "~#Over budget", "#Crashes/h", "~#Matches", "~#Server time", "~Last seen", ""];

struct Comparison<'a> {
    build: &'a Build,
    baseline: Option<&'a Build>,
    p99: Verdict,
    crash_rate: Verdict,
}

pub(in crate::dashboard) fn draw(visit: &Visit<'_>, mut params: Params) -> Result<Screen> {
    let chosen_name = params.take("baseline");
    params.into_project()?;
    let builds = newest_first(visit)?;
    if builds.is_empty() {
        let advice =
            html! { "Give the SDK the game’s version as its build, and each release is compared with the one before." };
        return Ok(Screen::new("Builds", empty("No builds yet", advice)));
    }
    let find = |name: &str| builds.iter().find(|build| build.name == name).ok_or_else(|| not_found("The build", name));
    let chosen = chosen_name.as_deref().map(find).transpose()?;
    let comparisons = compare(&builds, chosen);

    let measured = comparisons.iter().filter(|comparison| is_measured(&comparison.build.totals));
    let on_cards: Vec<_> = measured.take(CARDS).collect();
    let frame_times = on_cards.iter().filter_map(|comparison| comparison.build.totals.frame_time);
    let longest_ms = frame_times.map(|stats| stats.p999_ms).fold(0.0, f64::max);
    let body = html! {
        div.cards.roomy { @for comparison in on_cards.iter().rev() { (comparison.card(visit, longest_ms)) } }
        (panel("All builds", html! {
            (table(&HEADINGS, comparisons.iter().map(|comparison| comparison.row(visit, chosen))))
            p.muted {
                "A build is flagged when its p99 is up by a tenth and by half a millisecond, or when it crashes half "
                "again as often per hour of server time and chance would do that less than one time in twenty."
            }
        }))
    };
    let aside =
        html! { @if chosen.is_some() { (more(visit.again("baseline", ""), "Compare each with the one before")) } };
    Ok(Screen::new("Builds", body).aside(aside))
}

/// A notice for each build that has regressed and is still running.
pub(super) fn warnings(visit: &Visit<'_>) -> Result<Markup> {
    let builds = newest_first(visit)?;
    let is_running = |build: &Build| build.totals.last_seen.unix_ms() >= visit.now_ms() - WARNING_MS;
    let mut comparisons = compare(&builds, None);
    comparisons.retain(|comparison| comparison.has_regressed() && is_running(comparison.build));
    Ok(html! {
        @for sentences in comparisons.iter().take(CARDS).filter_map(Comparison::sentences) {
            (notice(Tone::Bad, html! { (sentences) " " a href=(visit.to("/builds")) { "Compare builds" } }))
        }
    })
}

fn newest_first(visit: &Visit<'_>) -> Result<Vec<Build>> {
    let mut builds = visit.project.builds(&Query::first(MAX_BUILDS))?.items;
    regression::sort(&mut builds);
    Ok(builds)
}

/// Holds each build against the `chosen` one, or else against the one before it.
fn compare<'a>(builds: &'a [Build], chosen: Option<&'a Build>) -> Vec<Comparison<'a>> {
    let comparison = |(index, build): (usize, &'a Build)| {
        let baseline = chosen.or_else(|| regression::predecessor(builds, index));
        let baseline = baseline.filter(|baseline| baseline.name != build.name);
        let judge = |rule: fn(&Totals, &Totals) -> Verdict| {
            baseline.map_or(Verdict::Unknown, |baseline| rule(&build.totals, &baseline.totals))
        };
        Comparison {
            build,
            baseline,
            p99: judge(regression::judge_p99),
            crash_rate: judge(regression::judge_crash_rate),
        }
    };
    builds.iter().enumerate().map(comparison).collect()
}

impl Comparison<'_> {
    fn has_regressed(&self) -> bool {
        [self.p99, self.crash_rate].contains(&Verdict::Regressed)
    }

    /// One figure of the build, and the same of its baseline.
    fn both(&self, figure: impl Fn(&Totals) -> Option<f64>) -> (Option<f64>, Option<f64>) {
        (figure(&self.build.totals), self.baseline.and_then(|baseline| figure(&baseline.totals)))
    }

    fn badges(&self) -> Markup {
        html! {
            @if self.p99 == Verdict::Regressed { (badge(Tone::Bad, "p99 regression")) " " }
            @match (self.crash_rate, self.p99) {
                (Verdict::Regressed, _) => (badge(Tone::Bad, "crash-rate regression")),
                (Verdict::Suspect, _) => (badge(Tone::Warn, "more crashes, too few to be sure")),
                (_, Verdict::Regressed) => {},
                (_, Verdict::Fine) => (badge(Tone::Good, "no regression")),
                _ if !is_measured(&self.build.totals) => (badge(Tone::Plain, "no frame times")),
                _ if self.baseline.is_none() => (badge(Tone::Plain, "baseline")),
                _ => (badge(Tone::Plain, "too few frames to tell")),
            }
        }
    }

    /// Says how the build is worse than its baseline, if it has one.
    fn sentences(&self) -> Option<Markup> {
        let (p99_ms, old_p99_ms) = self.both(|totals| Some(totals.frame_time?.p99_ms));
        let (rate, old_rate) = self.both(crashes_per_hour);
        Some(html! {
            strong { "Build " (name(self.build)) " is worse than " (name(self.baseline?)) "." }
            @if self.p99 == Verdict::Regressed {
                " Its p99 frame time is " (millis(p99_ms)) ", up from " (millis(old_p99_ms)) "."
            }
            @if self.crash_rate == Verdict::Regressed {
                " It crashes " (number(rate)) " times per server hour, up from " (number(old_rate)) "."
            }
        })
    }

    fn row(&self, visit: &Visit<'_>, chosen: Option<&Build>) -> Cells {
        let Build { name: build_name, totals } = self.build;
        let is_chosen = chosen.is_some_and(|chosen| chosen.name == *build_name);
        let can_be_chosen = is_measured(totals) && !is_chosen && !build_name.is_empty();
        cells![
            name(self.build),
            self.badges(),
            millis(totals.frame_time.map(|stats| stats.p50_ms)),
            millis(totals.frame_time.map(|stats| stats.p99_ms)),
            percent(late_share(totals)),
            number(crashes_per_hour(totals)),
            count(totals.matches),
            format::span(totals.observed_seconds),
            visit.ago(totals.last_seen),
            html! { @if can_be_chosen { a href=(visit.again("baseline", build_name)) { "Use as baseline" } } },
        ]
    }

    /// `longest_ms` is the time that fills a bar, on this card and on those beside it.
    fn card(&self, visit: &Visit<'_>, longest_ms: f64) -> Markup {
        let Build { name: build_name, totals } = self.build;
        let alarm = |verdict| Tone::Bad.when(verdict == Verdict::Regressed);
        let percentile = |label, tone, ms_of: fn(FrameStats) -> f64| {
            percentile_row(label, self.both(|totals| totals.frame_time.map(ms_of)), longest_ms, tone)
        };
        let linked_count =
            |path, things| html! { a href=(visit.to(path).with("build", build_name)) { (count(things)) } };
        let late_change = change(self.both(late_share), Tone::Plain);
        let crash_change = change(self.both(crashes_per_hour), alarm(self.crash_rate));
        let no_change = html! { td {} };
        html! {
            section.card.(Tone::Bad.when(self.has_regressed()).class()) {
                div.heading { h2 { (name(self.build)) } span { (self.badges()) } }
                small {
                    "First seen " (visit.ago(totals.first_seen))
                    @if let Some(baseline) = self.baseline { " · against " (name(baseline)) }
                }
                table.figures { tbody {
                    (percentile("p50", Tone::Plain, |stats| stats.p50_ms))
                    (percentile("p90", Tone::Plain, |stats| stats.p90_ms))
                    (percentile("p99", alarm(self.p99), |stats| stats.p99_ms))
                    (percentile("p99.9", Tone::Plain, |stats| stats.p999_ms))
                    (figure_row("Frames over budget", percent(late_share(totals)), &late_change))
                    (figure_row("Crashes per server hour", number(crashes_per_hour(totals)), &crash_change))
                    (figure_row("Crashes", linked_count("/crashes", totals.crashes), &no_change))
                    (figure_row("Matches", linked_count("/matches", totals.matches), &no_change))
                    (figure_row("Server time", format::span(totals.observed_seconds), &no_change))
                } }
            }
        }
    }
}

fn percentile_row(label: &str, (ms, old_ms): (Option<f64>, Option<f64>), longest_ms: f64, tone: Tone) -> Markup {
    html! {
        tr {
            th scope="row" { (label) }
            td { (bar(ms.unwrap_or(0.0) / longest_ms, if tone == Tone::Bad { "bad" } else { "c0" })) }
            td.num { (millis(ms)) }
            (change((ms, old_ms), tone))
        }
    }
}

fn figure_row(label: &str, figure: impl Render, change: &Markup) -> Markup {
    html! { tr { th scope="row" colspan="2" { (label) } td.num { (figure) } (change) } }
}

/// A cell that says how a figure differs from that of the baseline.
fn change((new, old): (Option<f64>, Option<f64>), tone: Tone) -> Markup {
    let difference = match new.zip(old) {
        Some((new, 0.0)) if new > 0.0 => "from 0".into(),
        Some((new, old)) if old > 0.0 && new >= old * 3.0 => format!("×{}", format::in_tenths(new / old)),
        // Adding zero turns a negative zero into a plain one.
        Some((new, old)) if old > 0.0 => format!("{:+.0}%", ((new / old - 1.0) * 100.0).round() + 0.0),
        _ => String::new(),
    };
    html! { td.num.change.(tone.class()) { (difference) } }
}

/// The share of frames that were over budget.
fn late_share(totals: &Totals) -> Option<f64> {
    Some(totals.frames_over_budget as f64 / totals.frame_time?.frames as f64)
}

fn name(build: &Build) -> String {
    if build.name.is_empty() { "(unnamed)".into() } else { printable(&build.name) }
}
