//! Whether a build is worse than another.
//!
//! A server at a steady rate hides its work in its sleep, so busy time and each pass are compared as well as frame time.
//! And a build may only have been given heavier maps or more players, so like is compared with like.

use std::collections::BTreeMap;

use serde::Serialize;
use utoipa::ToSchema;

use super::{
    costs::{Cost, Costs, Slice},
    totals::Totals,
};

/// Nothing is compared over fewer frames.
pub(super) const MIN_FRAMES: u64 = 300;

/// A 99th percentile of 1,000 frames rests on ten of them. The buckets of a histogram are 2% wide.
const P99_RULE: Rule = Rule { min_frames: 1000, factor: 1.1, margin_ms: 0.5 };
const BUSY_RULE: Rule = Rule { min_frames: MIN_FRAMES, factor: 1.25, margin_ms: 0.5 };
const PASS_RULE: Rule = Rule { min_frames: MIN_FRAMES, factor: 1.25, margin_ms: 0.25 };

/// Among many slices, some slice's few slowest frames are always worse by chance. So a p99 that has risen in a slice
/// alone needs this many frames there.
const MIN_FRAMES_FOR_SLICE_P99: u64 = 10_000;

/// A rise is put down to what was played if the slices of one kind that both builds have show none, and hold nearly all
/// frames. A new map, mode or number of players can be heavier by itself, so for those it is enough that slices of the usual
/// cost hold a third. One that costs under half of that, such as an empty lobby, says nothing about the rest.
const NEARLY_ALL: f64 = 0.9;
const ENOUGH_OF_USUAL_COST: f64 = 1.0 / 3.0;

const MAX_REGRESSIONS: usize = 50;

/// The crash rate must rise by this factor, and so far that chance would do it less often than `CHANCE`.
const CRASH_FACTOR: f64 = 1.5;
const CHANCE: f64 = 0.05;

/// One way in which a build is worse than its baseline.
#[derive(Debug, Clone, PartialEq, Serialize, ToSchema)]
pub struct Regression {
    /// What has risen.
    pub metric: Metric,
    /// For the metric `pass`, its name.
    #[schema(required)]
    pub pass: Option<String>,
    /// Null if it is so of the build as a whole.
    #[schema(required)]
    pub slice: Option<Slice>,
    /// The baseline's figure: milliseconds, or crashes per hour of server time.
    pub before: f64,
    /// The build's.
    pub after: f64,
}

/// What builds are compared by.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Metric {
    /// The 99th percentile of the frame time.
    FrameTimeP99,
    /// The median busy time.
    BusyTime,
    /// What one pass takes of a mean frame.
    Pass,
    /// Crashes per hour of server time.
    CrashRate,
}

/// What a comparison has found besides its regressions.
#[derive(Debug, Clone, Copy, Default)]
pub struct Judgement {
    /// Both builds have had enough frames to compare.
    pub has_enough_frames: bool,
    /// It crashes more, too seldom to be sure.
    pub may_crash_more: bool,
    /// Its frames cost more, but not on the same maps and modes with the same players and labels.
    pub has_heavier_load: bool,
}

/// One of the two builds.
pub(super) struct Side<'a> {
    pub(super) totals: &'a Totals,
    pub(super) costs: &'a Costs,
}

/// A figure has regressed if it has risen both by the factor and by the margin.
struct Rule {
    min_frames: u64,
    factor: f64,
    margin_ms: f64,
}

/// A figure that a [`Cost`] may have.
#[derive(Clone, Copy)]
enum Measure<'a> {
    FrameTimeP99,
    BusyTime,
    /// With whether a pass that the baseline lacks has risen from 0. Otherwise it may only be measured for the first time.
    Pass(&'a str, bool),
}

/// A slice of which both builds have had enough frames.
struct ComparedSlice {
    /// The new build's.
    frames: u64,
    /// Whether it counts towards [`ENOUGH_OF_USUAL_COST`].
    is_usual: bool,
    rise: Option<Regression>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum CrashVerdict {
    Regressed,
    Suspect,
    Fine,
}

pub(super) fn judge(new: &Side<'_>, old: &Side<'_>) -> (Vec<Regression>, Judgement) {
    // The totals also have the frames from before there were slices.
    let [new_whole, old_whole] =
        [new, old].map(|side| Cost { frame_time: side.totals.frame_time, ..side.costs.whole.clone() });
    let has_enough_frames =
        [Measure::FrameTimeP99, Measure::BusyTime].iter().any(|it| it.compare(&new_whole, &old_whole).is_some());
    let (mut regressions, mut judgement) = (Vec::new(), Judgement { has_enough_frames, ..Judgement::default() });

    let crash_verdict = judge_crash_rate(new.totals, old.totals);
    judgement.may_crash_more = crash_verdict == CrashVerdict::Suspect;
    if let Some((after, before)) = new.totals.crashes_per_hour().zip(old.totals.crashes_per_hour())
        && crash_verdict == CrashVerdict::Regressed
    {
        regressions.push(Regression { metric: Metric::CrashRate, pass: None, slice: None, before, after });
    }

    let is_busier = Measure::BusyTime.compare(&new_whole, &old_whole).flatten().is_some();
    let passes = new_whole.passes_ms.keys().map(|name| Measure::Pass(name, is_busier));
    for measure in [Measure::FrameTimeP99, Measure::BusyTime].into_iter().chain(passes) {
        match measure.regressions(
            (&new_whole, &new.costs.slices),
            (&old_whole, &old.costs.slices),
            new.costs.whole.frames(),
        ) {
            Some(found) => regressions.extend(found),
            None => judgement.has_heavier_load = true,
        }
    }
    let rise = |it: &Regression| if it.metric == Metric::Pass { it.after - it.before } else { f64::MAX };
    regressions.sort_by(|a, b| a.slice.is_some().cmp(&b.slice.is_some()).then(rise(b).total_cmp(&rise(a))));
    regressions.truncate(MAX_REGRESSIONS);
    (regressions, judgement)
}

/// A build's whole cost, and that of each slice.
type Sliced<'a> = (&'a Cost, &'a BTreeMap<Slice, Cost>);

impl Measure<'_> {
    /// The rise of the whole build, if any, and those of the slices that tell where it is. `None` if the whole has
    /// risen only because of what was played.
    fn regressions(
        self,
        (new, new_slices): Sliced<'_>,
        (old, old_slices): Sliced<'_>,
        sliced_frames: u64,
    ) -> Option<Vec<Regression>> {
        let whole_rise = self.compare(new, old).flatten();
        let mut by_dimension = BTreeMap::<_, Vec<_>>::new();
        for (slice, cost) in new_slices {
            if let Some(old_cost) = old_slices.get(slice)
                && let Some(rise) = self.compare(cost, old_cost)
            {
                let rise = rise.map(|rise| Regression { slice: Some(slice.clone()), ..rise });
                let is_usual = slice.label().is_none() && self.ms_or_zero(old_cost) >= self.ms_or_zero(old) / 2.0;
                by_dimension.entry(&slice.by).or_default().push(ComparedSlice {
                    frames: cost.frames(),
                    is_usual,
                    rise,
                });
            }
        }

        let Some(whole_rise) = whole_rise else {
            let min_frames = if matches!(self, Self::FrameTimeP99) { MIN_FRAMES_FOR_SLICE_P99 } else { 0 };
            let beyond_chance = by_dimension.into_values().flatten().filter(|slice| slice.frames >= min_frames);
            return Some(beyond_chance.filter_map(|slice| slice.rise).collect());
        };
        if by_dimension.values().any(|slices| clear_the_build(slices, sliced_frames)) {
            return None;
        }
        // If every slice of a kind has risen with the whole, naming them says nothing more.
        let telling = by_dimension.into_values().filter(|slices| slices.iter().any(|slice| slice.rise.is_none()));
        Some([whole_rise].into_iter().chain(telling.flatten().filter_map(|slice| slice.rise)).collect())
    }

    fn ms_or_zero(self, cost: &Cost) -> f64 {
        self.frames_and_ms(cost).map_or(0.0, |(_, ms)| ms)
    }

    /// `None` if either has too few frames to tell, and otherwise the regression, if there is one.
    fn compare(self, new: &Cost, old: &Cost) -> Option<Option<Regression>> {
        let (metric, pass, rule) = match self {
            Self::FrameTimeP99 => (Metric::FrameTimeP99, None, P99_RULE),
            Self::BusyTime => (Metric::BusyTime, None, BUSY_RULE),
            Self::Pass(name, _) => (Metric::Pass, Some(name.to_owned()), PASS_RULE),
        };
        let figure =
            |cost: &Cost| self.frames_and_ms(cost).filter(|(frames, _)| *frames >= rule.min_frames).map(|(_, ms)| ms);
        let (after, before) = (figure(new)?, figure(old)?);
        let has_risen = after >= before * rule.factor && after >= before + rule.margin_ms;
        Some(has_risen.then_some(Regression { metric, pass, slice: None, before, after }))
    }

    fn frames_and_ms(self, cost: &Cost) -> Option<(u64, f64)> {
        match self {
            Self::FrameTimeP99 => cost.frame_time.map(|stats| (stats.frames, stats.p99_ms)),
            Self::BusyTime => cost.busy_time.map(|stats| (stats.frames, stats.p50_ms)),
            Self::Pass(name, from_zero) => {
                Some((cost.frames(), cost.passes_ms.get(name).copied().or(from_zero.then_some(0.0))?))
            }
        }
    }
}

/// Whether these slices of one kind show that a rise of the whole build comes from what was played.
fn clear_the_build(slices: &[ComparedSlice], sliced_frames: u64) -> bool {
    let frames = |slice: &ComparedSlice| slice.frames as f64;
    let all = slices.iter().map(frames).sum::<f64>() / sliced_frames as f64;
    let usual = slices.iter().filter(|slice| slice.is_usual).map(frames).sum::<f64>() / sliced_frames as f64;
    slices.iter().all(|slice| slice.rise.is_none()) && (all >= NEARLY_ALL || usual >= ENOUGH_OF_USUAL_COST)
}

fn judge_crash_rate(build: &Totals, baseline: &Totals) -> CrashVerdict {
    let Some((new, old)) = build.crashes_per_hour().zip(baseline.crashes_per_hour()) else { return CrashVerdict::Fine };
    if new == 0.0 || new < old * CRASH_FACTOR {
        return CrashVerdict::Fine;
    }
    // Were the rates equal, each crash would fall on a build in proportion to the time that it has run.
    let share_of_time = build.observed_seconds / (build.observed_seconds + baseline.observed_seconds);
    let chance = chance_of_at_least(build.crashes, build.crashes + baseline.crashes, share_of_time);
    if chance < CHANCE { CrashVerdict::Regressed } else { CrashVerdict::Suspect }
}

/// The upper tail of a binomial distribution, for `hits` above its mean.
fn chance_of_at_least(hits: u64, trials: u64, p: f64) -> f64 {
    let (k, n) = (hits as f64, trials as f64);
    let log_ways: f64 = (0..hits.min(trials - hits)).map(|i| ((n - i as f64) / (i as f64 + 1.0)).ln()).sum();
    let mut term = (log_ways + k * p.ln() + (n - k) * (1.0 - p).ln()).exp();
    let mut sum = term;
    for i in (hits..trials).map(|i| i as f64) {
        term *= (n - i) / (i + 1.0) * p / (1.0 - p);
        sum += term;
    }
    sum
}

#[cfg(test)]
mod tests {
    use matchspool_model::documents::FrameStats;

    use super::{CrashVerdict::*, *};

    #[test]
    fn a_p99_regresses_by_a_tenth_and_half_a_millisecond_over_enough_frames() {
        let cost = |frames, p99_ms| Cost {
            frame_time: Some(FrameStats { frames, p99_ms, ..FrameStats::default() }),
            ..Cost::default()
        };
        for (frames, old, new, has_regressed) in [
            (5000, 17.0, 19.0, Some(true)),
            (5000, 17.0, 18.0, Some(false)),
            (5000, 1.0, 1.4, Some(false)),
            (999, 17.0, 50.0, None),
        ] {
            let compared = Measure::FrameTimeP99.compare(&cost(frames, new), &cost(5000, old));
            assert_eq!(compared.map(|rise| rise.is_some()), has_regressed, "{old} to {new}");
        }
    }

    #[test]
    fn crashes_count_against_the_time_that_a_build_has_run() {
        let build =
            |(crashes, hours): (u64, f64)| Totals { crashes, observed_seconds: hours * 3600.0, ..Totals::default() };
        for (old, new, verdict) in [
            ((0, 10.0), (5, 10.0), Regressed),
            ((0, 10.0), (4, 10.0), Suspect),
            ((10, 1000.0), (2, 1.0), Regressed),
            ((10, 10.0), (100, 100.0), Fine),
            ((20_000, 10.0), (40_000, 10.0), Regressed),
            ((0, 10.0), (0, 10.0), Fine),
            ((0, 0.0), (9, 10.0), Fine),
        ] {
            assert_eq!(judge_crash_rate(&build(new), &build(old)), verdict, "{old:?} to {new:?}");
        }
        assert!((chance_of_at_least(8, 10, 0.5) - 56.0 / 1024.0).abs() < 1e-12);
    }

    /// A build that has played so many frames on each map, at these milliseconds of `ai` beside 1 of `physics`.
    fn costs(maps: &[(&str, u64, f64)]) -> Costs {
        let cost = |frames, ai_ms: f64| Cost {
            frame_time: Some(FrameStats { frames, p99_ms: 17.0, ..FrameStats::default() }),
            busy_time: Some(FrameStats { frames, p50_ms: ai_ms + 1.0, ..FrameStats::default() }),
            passes_ms: [("ai".into(), ai_ms), ("physics".into(), 1.0)].into(),
        };
        let frames = maps.iter().map(|(_, frames, _)| frames).sum();
        let mean_ms = maps.iter().map(|(_, own, ms)| *own as f64 * ms / frames as f64).sum();
        let slices =
            maps.iter().map(|&(map, frames, ms)| (Slice { by: "map".into(), value: map.into() }, cost(frames, ms)));
        Costs { whole: cost(frames, mean_ms), slices: slices.collect() }
    }

    fn found(old: &[(&str, u64, f64)], new: &[(&str, u64, f64)]) -> Vec<String> {
        let [old, new] = [old, new].map(costs);
        let [old_totals, new_totals] =
            [&old, &new].map(|it| Totals { frame_time: it.whole.frame_time, ..Totals::default() });
        let (regressions, _) =
            judge(&Side { totals: &new_totals, costs: &new }, &Side { totals: &old_totals, costs: &old });
        let describe = |it: Regression| {
            format!("{} {}", it.pass.unwrap_or("busy".into()), it.slice.map_or("all".into(), |slice| slice.value))
        };
        regressions.into_iter().map(describe).collect()
    }

    #[test]
    fn more_work_at_a_steady_rate_is_a_regression_of_the_pass_that_grew() {
        assert_eq!(found(&[("pit", 600, 2.0)], &[("pit", 600, 14.0)]), ["busy all", "ai all"]);
        assert_eq!(found(&[("pit", 600, 2.0)], &[("pit", 600, 2.2)]), [""; 0]);
        assert_eq!(found(&[("pit", 600, 2.0)], &[("pit", 299, 14.0)]), [""; 0]);
    }

    #[test]
    fn a_regression_on_one_map_is_found_there_however_little_that_is_played() {
        let old = [("pit", 99_000, 2.0), ("dock", 1000, 2.0)];
        assert_eq!(found(&old, &[("pit", 99_000, 2.0), ("dock", 1000, 9.0)]), ["busy dock", "ai dock"]);
        assert_eq!(
            found(&old, &[("pit", 1000, 2.0), ("dock", 1000, 9.0)]),
            ["busy all", "ai all", "busy dock", "ai dock"]
        );
    }

    #[test]
    fn the_p99_of_one_slice_counts_only_over_many_frames() {
        for (frames, count) in [(9999, 0), (10_000, 1)] {
            let [old, mut new] = [(); 2].map(|()| costs(&[("pit", 900_000, 2.0), ("dock", frames, 2.0)]));
            let dock = new.slices.get_mut(&Slice { by: "map".into(), value: "dock".into() }).unwrap();
            dock.frame_time.as_mut().unwrap().p99_ms = 30.0;
            let found = Measure::FrameTimeP99.regressions((&new.whole, &new.slices), (&old.whole, &old.slices), frames);
            assert_eq!(found.unwrap().len(), count);
        }
    }

    #[test]
    fn an_idle_lobby_does_not_vouch_for_the_rest() {
        let new = [("lobby", 4000, 0.0), ("dock", 6000, 14.0)];
        assert_eq!(found(&[("lobby", 4000, 0.0), ("pit", 6000, 3.0)], &new), ["busy all", "ai all"]);
    }

    #[test]
    fn playing_a_heavy_map_more_is_no_regression() {
        assert_eq!(
            found(&[("pit", 9000, 2.0), ("dock", 1000, 9.0)], &[("pit", 1000, 2.0), ("dock", 9000, 9.0)]),
            [""; 0]
        );
        assert_eq!(found(&[("pit", 9000, 2.0)], &[("pit", 5000, 2.0), ("dock", 5000, 9.0)]), [""; 0]);
    }
}
