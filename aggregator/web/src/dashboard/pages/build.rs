//! One build against its baseline: each pass, and each map, mode, number of players and label.

use std::collections::BTreeMap;

use matchspool_query::{Build, Cost, Costs, Metric, Slice};
use maud::{Markup, html};

use super::regressions::{badges, build_name, change, is_flagged, sentence};
use crate::{
    dashboard::{
        format::{self, count, millis, percent, printable},
        layout::Screen,
        visit::{Visit, not_found},
        widgets::{Cells, Tone, cells, empty, more, notice, panel, table, tile},
    },
    error::Result,
    params::Params,
};

const MAX_SENTENCES: usize = 12;

/// A build with its costs and its baseline's.
struct Compared<'a> {
    build: &'a Build,
    new: Costs,
    old: Costs,
}

pub(in crate::dashboard) fn draw(visit: &Visit<'_>, mut params: Params) -> Result<Screen> {
    let chosen = params.take("baseline");
    params.into_project()?;
    let build = visit.project.build(visit.id, chosen.as_deref())?.ok_or_else(|| not_found("The build", visit.id))?;
    if let Some(unknown) = chosen.filter(|chosen| build.baseline.is_none() && *chosen != build.name) {
        return Err(not_found("The build", &unknown));
    }
    let old = build.baseline.as_ref().map(|name| visit.project.costs(name)).transpose()?.unwrap_or_default();
    let compared = Compared { build: &build, new: visit.project.costs(&build.name)?, old };
    let title = |slice: &Slice| slice.label().map_or_else(|| slice.by.clone(), |label| format!("label {label}"));
    let titles: BTreeMap<_, _> = compared.new.slices.keys().map(|slice| (&slice.by, title(slice))).collect();

    let body = html! {
        @if !build.regressions.is_empty() {
            (notice(Tone::Bad, html! { @for regression in build.regressions.iter().take(MAX_SENTENCES) { (sentence(regression)) br; } }))
        }
        (tiles(&build))
        (panel("Passes", compared.passes()))
        @for (by, title) in titles { (panel(&format!("By {}", printable(&title)), compared.slices(by))) }
    };
    let aside = html! {
        (badges(&build))
        @if let Some(baseline) = &build.baseline { span.muted { "against " (build_name(baseline)) } }
        @for (path, label) in [("/slow-frames", "Flame graph"), ("/crashes", "Crashes"), ("/diagnostics", "Diagnostics")] {
            (more(visit.to(path).with("build", &build.name), label))
        }
    };
    Ok(Screen::new(format!("Build {}", build_name(&build.name)), body).aside(aside))
}

fn tiles(Build { totals, busy_time, crash_free_share, .. }: &Build) -> Markup {
    let sessions = format::counted(totals.sessions, "session", "sessions");
    html! {
        div.tiles {
            (tile("Busy time", millis(busy_time.map(|stats| stats.p50_ms)), "median", Tone::Plain))
            (tile("Frame time p99", millis(totals.frame_time.map(|stats| stats.p99_ms)), "", Tone::Plain))
            (tile("Crash-free", percent(*crash_free_share), sessions, Tone::Plain))
            (tile("Server time", format::span(totals.observed_seconds), "", Tone::Plain))
        }
    }
}

impl Compared<'_> {
    fn passes(&self) -> Markup {
        let mut longest_first: Vec<_> = self.new.whole.passes_ms.iter().collect();
        longest_first.sort_by(|a, b| b.1.total_cmp(a.1));
        let rows = longest_first.into_iter().map(|(name, &ms)| {
            let old_ms = self.old.whole.passes_ms.get(name).copied();
            let has_regressed = is_flagged(self.build, Metric::Pass, Some(name), None);
            cells![printable(name), millis(ms), millis(old_ms), change((Some(ms), old_ms), has_regressed)]
        });
        html! {
            @if self.new.whole.passes_ms.is_empty() {
                (empty("No passes", html! { "Give the SDK the time of each part of the frame, and it is compared here." }))
            } @else {
                (table(&["Pass", "#Of a mean frame", "#Baseline", "#Change"], rows))
            }
        }
    }

    fn slices(&self, by: &str) -> Markup {
        let mut most_played_first: Vec<_> = self.new.slices.iter().filter(|(slice, _)| slice.by == by).collect();
        most_played_first.sort_by_key(|(_, cost)| std::cmp::Reverse(cost.frames()));
        let rows = most_played_first.into_iter().map(|(slice, cost)| self.slice_row(slice, cost));
        table(&["", "~#Frames", "#Busy", "#Change", "~#p99", "~#Change", "Pass that grew most"], rows)
    }

    fn slice_row(&self, slice: &Slice, new: &Cost) -> Cells {
        let old = self.old.slices.get(slice);
        let both = |figure: fn(&Cost) -> Option<f64>| (figure(new), old.and_then(figure));
        let (busy, p99) = (both(|cost| Some(cost.busy_time?.p50_ms)), both(|cost| Some(cost.frame_time?.p99_ms)));
        let rises =
            new.passes_ms.iter().filter_map(|(name, ms)| Some((name, ms - old?.passes_ms.get(name).unwrap_or(&0.0))));
        let grown = rises.filter(|(_, rise_ms)| *rise_ms >= 0.1).max_by(|a, b| a.1.total_cmp(&b.1));
        cells![
            printable(&slice.value),
            count(new.frames()),
            millis(busy.0),
            change(busy, is_flagged(self.build, Metric::BusyTime, None, Some(slice))),
            millis(p99.0),
            change(p99, is_flagged(self.build, Metric::FrameTimeP99, None, Some(slice))),
            grown.map_or(format::NONE.into(), |(name, rise_ms)| format!("{} +{}", printable(name), millis(rise_ms))),
        ]
    }
}
