//! How a build is worse than its baseline, in badges and in words.

use matchspool_query::{Build, Metric, Regression, Slice};
use maud::{Markup, html};

use crate::dashboard::{
    format::{in_tenths, millis, number, printable},
    widgets::{Tone, badge},
};

pub(super) fn build_name(name: &str) -> String {
    if name.is_empty() { "(unnamed)".into() } else { printable(name) }
}

/// Whether this very figure has regressed. Without a `slice`, it is that of the whole build.
pub(super) fn is_flagged(build: &Build, metric: Metric, pass: Option<&String>, slice: Option<&Slice>) -> bool {
    build.regressions.iter().any(|it| it.metric == metric && it.pass.as_ref() == pass && it.slice.as_ref() == slice)
}

fn has_regressed(build: &Build, metric: Metric) -> bool {
    build.regressions.iter().any(|regression| regression.metric == metric)
}

pub(super) fn badges(build: &Build) -> Markup {
    let is_busier = has_regressed(build, Metric::BusyTime);
    let alarms = [
        ("p99 regression", has_regressed(build, Metric::FrameTimeP99)),
        ("busy-time regression", is_busier),
        ("pass regression", has_regressed(build, Metric::Pass) && !is_busier),
        ("crash-rate regression", has_regressed(build, Metric::CrashRate)),
    ];
    html! {
        @for (label, _) in alarms.into_iter().filter(|(_, holds)| *holds) { (badge(Tone::Bad, label)) " " }
        @if build.judgement.may_crash_more { (badge(Tone::Warn, "more crashes, too few to be sure")) }
        @else if !build.regressions.is_empty() {}
        @else if build.judgement.has_heavier_load { (badge(Tone::Good, "no regression, but a heavier load")) }
        @else if build.judgement.has_enough_frames { (badge(Tone::Good, "no regression")) }
        @else if !build.totals.is_measured() { (badge(Tone::Plain, "no frame times")) }
        @else if build.baseline.is_none() { (badge(Tone::Plain, "baseline")) }
        @else { (badge(Tone::Plain, "too few frames to tell")) }
    }
}

/// Says how the build is worse, if it is, in its first `limit` regressions.
pub(super) fn sentences(build: &Build, limit: usize) -> Option<Markup> {
    let baseline = build.baseline.as_ref().filter(|_| !build.regressions.is_empty())?;
    Some(html! {
        strong { "Build " (build_name(&build.name)) " is worse than " (build_name(baseline)) "." }
        @for regression in build.regressions.iter().take(limit) { " " (sentence(regression)) }
    })
}

pub(super) fn sentence(Regression { metric, pass, slice, before, after }: &Regression) -> String {
    let place = slice.as_ref().map(|slice| format!(" {}", where_it_is(slice))).unwrap_or_default();
    let rise = format!("{}, up from {}", millis(*after), millis(*before));
    match metric {
        Metric::FrameTimeP99 => format!("Its p99 frame time{place} is {rise}."),
        Metric::BusyTime => format!("Its busy time{place} is {rise}."),
        Metric::Pass => format!("Its pass {}{place} takes {rise}.", printable(pass.as_deref().unwrap_or_default())),
        Metric::CrashRate => {
            format!("It crashes {} times per server hour, up from {}.", number(*after), number(*before))
        }
    }
}

fn where_it_is(slice: &Slice) -> String {
    let value = printable(&slice.value);
    match slice.by.as_str() {
        "map" => format!("on {value}"),
        "mode" => format!("in {value}"),
        "players" => format!("with {value} players"),
        by => format!("where {} is {value}", printable(slice.label().unwrap_or(by))),
    }
}

/// Says how a figure differs from that of the baseline.
pub(super) fn change((new, old): (Option<f64>, Option<f64>), has_regressed: bool) -> Markup {
    let difference = match new.zip(old) {
        Some((new, 0.0)) if new > 0.0 => "from 0".into(),
        Some((new, old)) if old > 0.0 && new >= old * 3.0 => format!("×{}", in_tenths(new / old)),
        // Adding zero turns a negative zero into a plain one.
        Some((new, old)) if old > 0.0 => format!("{:+.0}%", ((new / old - 1.0) * 100.0).round() + 0.0),
        _ => String::new(),
    };
    html! { span.change.(Tone::Bad.when(has_regressed).class()) { (difference) } }
}
