//! Builds side by side, each held against the one before it.

use maud::{Markup, html};
use serde_json::Value;

use crate::{
    api::Params,
    dashboard::{
        Result, Screen, Visit,
        format::{self, float, millis, number, percent, raw, tame, text},
        regression::{self, Verdict, crashes_per_hour},
        visit::rows,
        widgets::{Tone, badge, bar, cells, empty, more, notice, panel, table},
    },
    views::fleet,
};

/// Only the builds that were first seen last are compared.
const MAX_BUILDS: usize = 100;
const CARDS: usize = 4;

const PERCENTILES: [(&str, &str); 4] = [("p50", "p50Ms"), ("p90", "p90Ms"), ("p99", "p99Ms"), ("p99.9", "p999Ms")];

/// The fleet page warns of a build for this long after it was last heard of.
const WARNING_MS: i64 = 3_600_000;

struct Comparison<'a> {
    build: &'a Value,
    baseline: Option<&'a Value>,
    p99: Verdict,
    crash_rate: Verdict,
}

pub(in crate::dashboard) fn draw(visit: &Visit<'_>, mut params: Params) -> Result<Screen> {
    let chosen = params.take("baseline");
    params.project()?;
    let builds = newest_first(visit)?;
    if builds.is_empty() {
        let advice =
            html! { "Give the SDK the game’s version as its build, and each release is compared with the one before." };
        return Ok(Screen::new("Builds", empty("No builds yet", advice)));
    }
    let find = |name: &String| builds.iter().find(|build| build["build"] == *name);
    let baseline = chosen.as_ref().map(|name| find(name).ok_or_else(|| missing(name))).transpose()?;
    let compared = compare(&builds, baseline);

    let mut cards: Vec<_> = compared.iter().filter(|it| regression::is_measured(it.build)).take(CARDS).collect();
    cards.reverse();
    let longest = cards.iter().map(|it| float(&it.build["frameTime"]["p999Ms"])).fold(0.0, f64::max);
    let headings = [
        "Build",
        "Verdict",
        "#p50",
        "#p99",
        "~#Over budget",
        "#Crashes/h",
        "~#Matches",
        "~#Server time",
        "~Last seen",
        "",
    ];
    let all = table(&headings, &compared, |it| {
        let build = it.build;
        let choose = html! {
            @if regression::is_measured(build) && baseline != Some(build) && build["build"] != "" {
                a href=(visit.again("baseline", raw(&build["build"]))) { "Use as baseline" }
            }
        };
        cells![
            name(build),
            it.badges(),
            millis(build["frameTime"]["p50Ms"].as_f64()),
            millis(build["frameTime"]["p99Ms"].as_f64()),
            percent(over_budget(build)),
            crashes_per_hour(build).map_or(format::NONE.into(), number),
            text(&build["matches"]),
            format::span(float(&build["observedSeconds"])),
            visit.ago(&build["lastSeen"]),
            choose,
        ]
    });
    let body = html! {
        div.cards.roomy { @for it in cards { (it.card(visit, longest)) } }
        (panel("All builds", html! {
            (all)
            p.muted {
                "A build is flagged when its p99 is up by a tenth and by half a millisecond, or when it crashes half "
                "again as often per hour of server time and chance would do that less than one time in twenty."
            }
        }))
    };
    let aside =
        html! { @if baseline.is_some() { (more(visit.again("baseline", ""), "Compare each with the one before")) } };
    Ok(Screen::new("Builds", body).aside(aside))
}

/// A line for each regressed build that is still running.
pub(super) fn warning(visit: &Visit<'_>) -> Result<Markup> {
    let builds = newest_first(visit)?;
    let is_running = |build: &Value| format::unix_ms(&build["lastSeen"]) >= Some(visit.now_ms - WARNING_MS);
    Ok(html! {
        @for it in compare(&builds, None).iter().filter(|it| it.has_regressed() && is_running(it.build)).take(CARDS) {
            (notice(Tone::Bad, html! { (it.sentence()) " " a href=(visit.to("/builds")) { "Compare builds" } }))
        }
    })
}

fn newest_first(visit: &Visit<'_>) -> Result<Vec<Value>> {
    let mut builds = rows(&fleet::builds(visit.txn, &visit.latest(MAX_BUILDS, &[]))?);
    regression::sort(&mut builds);
    Ok(builds)
}

fn compare<'a>(builds: &'a [Value], chosen: Option<&'a Value>) -> Vec<Comparison<'a>> {
    let comparison = |(index, build)| {
        let baseline = chosen.or_else(|| regression::predecessor(builds, index)).filter(|it| *it != build);
        let judge = |rule: fn(&Value, &Value) -> Verdict| baseline.map_or(Verdict::Unknown, |it| rule(build, it));
        Comparison { build, baseline, p99: judge(regression::p99), crash_rate: judge(regression::crash_rate) }
    };
    builds.iter().enumerate().map(comparison).collect()
}

impl Comparison<'_> {
    fn has_regressed(&self) -> bool {
        [self.p99, self.crash_rate].contains(&Verdict::Regressed)
    }

    fn badges(&self) -> Markup {
        html! {
            @if self.p99 == Verdict::Regressed { (badge(Tone::Bad, "p99 regression")) " " }
            @match (self.crash_rate, self.p99) {
                (Verdict::Regressed, _) => (badge(Tone::Bad, "crash-rate regression")),
                (Verdict::Suspect, _) => (badge(Tone::Warn, "more crashes, too few to be sure")),
                (_, Verdict::Regressed) => {},
                (_, Verdict::Fine) => (badge(Tone::Good, "no regression")),
                _ if !regression::is_measured(self.build) => (badge(Tone::Plain, "no frame times")),
                _ if self.baseline.is_none() => (badge(Tone::Plain, "baseline")),
                _ => (badge(Tone::Plain, "too few frames to tell")),
            }
        }
    }

    fn sentence(&self) -> Markup {
        let baseline = self.baseline.unwrap_or(&Value::Null);
        let [p99, old_p99] = [self.build, baseline].map(|it| millis(it["frameTime"]["p99Ms"].as_f64()));
        let [rate, old_rate] = [self.build, baseline].map(|it| number(crashes_per_hour(it).unwrap_or(0.0)));
        html! {
            strong { "Build " (name(self.build)) " is worse than " (name(baseline)) "." }
            @if self.p99 == Verdict::Regressed { " Its p99 frame time is " (p99) ", up from " (old_p99) "." }
            @if self.crash_rate == Verdict::Regressed { " It crashes " (rate) " times per server hour, up from " (old_rate) "." }
        }
    }

    fn card(&self, visit: &Visit<'_>, longest_ms: f64) -> Markup {
        let (build, baseline) = (self.build, self.baseline.unwrap_or(&Value::Null));
        let alarm = |verdict| Tone::Bad.when(verdict == Verdict::Regressed);
        html! {
            section.card.(Tone::Bad.when(self.has_regressed()).class()) {
                div.heading { h2 { (name(build)) } span { (self.badges()) } }
                small { "First seen " (visit.ago(&build["firstSeen"])) @if self.baseline.is_some() { " · against " (name(baseline)) } }
                table.figures { tbody {
                    @for (label, field) in PERCENTILES {
                        @let [ms, old_ms] = [build, baseline].map(|it| it["frameTime"][field].as_f64());
                        @let tone = if field == "p99Ms" { alarm(self.p99) } else { Tone::Plain };
                        tr {
                            th scope="row" { (label) }
                            td { (bar(ms.unwrap_or(0.0) / longest_ms, if tone == Tone::Bad { "bad" } else { "c0" })) }
                            td.num { (millis(ms)) }
                            (change(ms, old_ms, tone))
                        }
                    }
                    (row("Frames over budget", percent(over_budget(build)), change(over_budget(build), over_budget(baseline), Tone::Plain)))
                    (row("Crashes per server hour", number(crashes_per_hour(build).unwrap_or(0.0)),
                        change(crashes_per_hour(build), crashes_per_hour(baseline), alarm(self.crash_rate))))
                    @for (label, path, field) in [("Crashes", "/crashes", "crashes"), ("Matches", "/matches", "matches")] {
                        (row(label, html! { a href=(visit.to(path).with("build", raw(&build["build"]))) { (text(&build[field])) } }, html! { td {} }))
                    }
                    (row("Server time", format::span(float(&build["observedSeconds"])), html! { td {} }))
                } }
            }
        }
    }
}

fn row(label: &str, figure: impl maud::Render, change: Markup) -> Markup {
    html! { tr { th scope="row" colspan="2" { (label) } td.num { (figure) } (change) } }
}

fn change(new: Option<f64>, old: Option<f64>, tone: Tone) -> Markup {
    let told = match new.zip(old) {
        Some((new, 0.0)) if new > 0.0 => "from 0".into(),
        Some((new, old)) if old > 0.0 && new >= old * 3.0 => format!("×{}", number((new / old * 10.0).round() / 10.0)),
        Some((new, old)) if old > 0.0 => format!("{:+.0}%", ((new / old - 1.0) * 100.0).round() + 0.0),
        _ => String::new(),
    };
    html! { td.num.change.(tone.class()) { (told) } }
}

fn over_budget(build: &Value) -> Option<f64> {
    Some(float(&build["framesOverBudget"]) / build["frameTime"]["frames"].as_f64()?)
}

fn name(build: &Value) -> String {
    if build["build"] == "" { "(unnamed)".into() } else { text(&build["build"]) }
}

fn missing(name: &str) -> crate::api::ApiError {
    crate::api::ApiError::NotFound(format!("The build “{}”", tame(name)))
}
