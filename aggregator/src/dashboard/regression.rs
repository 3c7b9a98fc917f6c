//! Whether a build is worse than the one before it.

use serde_json::Value;

use crate::dashboard::format::{float, raw};

/// A 99th percentile of fewer frames than this rests on under ten of them.
const MIN_FRAMES: f64 = 1000.0;

/// The p99 must rise by both. Histogram buckets are 2% wide.
const P99_FACTOR: f64 = 1.1;
const P99_MARGIN_MS: f64 = 0.5;

/// The crash rate must rise by this much, and so that chance would do it less often than `CHANCE`.
const CRASH_FACTOR: f64 = 1.5;
const CHANCE: f64 = 0.05;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Verdict {
    Regressed,
    /// It looks worse, on too little data to be sure.
    Suspect,
    Fine,
    /// There is too little to compare.
    Unknown,
}

/// Sorts build documents newest first: by number if all are named like versions, since a rollback or a canary upsets
/// the order in which they are first seen, and otherwise by that order.
pub(super) fn sort(builds: &mut [Value]) {
    builds.sort_by(|a, b| raw(&b["firstSeen"]).cmp(raw(&a["firstSeen"])));
    if builds.iter().filter(|build| is_measured(build)).all(|build| version(raw(&build["build"])).is_some()) {
        builds.sort_by_cached_key(|build| std::cmp::Reverse(version(raw(&build["build"]))));
    }
}

/// What the `index`th of sorted `builds` is compared with: the one before it that has sent heartbeats.
pub(super) fn predecessor(builds: &[Value], index: usize) -> Option<&Value> {
    builds.iter().skip(index + 1).find(|build| is_measured(build))
}

pub(super) fn p99(build: &Value, baseline: &Value) -> Verdict {
    let [(frames, new), (old_frames, old)] =
        [build, baseline].map(|it| (float(&it["frameTime"]["frames"]), float(&it["frameTime"]["p99Ms"])));
    if frames.min(old_frames) < MIN_FRAMES {
        Verdict::Unknown
    } else if new >= old * P99_FACTOR && new >= old + P99_MARGIN_MS {
        Verdict::Regressed
    } else {
        Verdict::Fine
    }
}

pub(super) fn crash_rate(build: &Value, baseline: &Value) -> Verdict {
    let (Some(new), Some(old)) = (crashes_per_hour(build), crashes_per_hour(baseline)) else { return Verdict::Unknown };
    if new == 0.0 || new < old * CRASH_FACTOR {
        return Verdict::Fine;
    }
    // Were the rates equal, each crash would fall on a build in proportion to the time that it has run.
    let [seconds, old_seconds] = [build, baseline].map(|it| float(&it["observedSeconds"]));
    let [crashes, old_crashes] = [build, baseline].map(|it| it["crashes"].as_u64().unwrap_or(0));
    let chance = chance_of_at_least(crashes, crashes + old_crashes, seconds / (seconds + old_seconds));
    if chance < CHANCE { Verdict::Regressed } else { Verdict::Suspect }
}

pub(super) fn crashes_per_hour(build: &Value) -> Option<f64> {
    is_measured(build).then(|| float(&build["crashes"]) * 3600.0 / float(&build["observedSeconds"]))
}

pub(super) fn is_measured(build: &Value) -> bool {
    float(&build["observedSeconds"]) > 0.0
}

/// The numbers of `v1.12.0-rc1`, and whether it is a release, which comes after its candidates.
fn version(name: &str) -> Option<(Vec<u64>, bool)> {
    let name = name.trim_start_matches('v').split('+').next()?;
    let (numbers, suffix) = name.split_once('-').map_or((name, None), |(numbers, suffix)| (numbers, Some(suffix)));
    let numbers = numbers.split('.').map(|number| number.parse().ok()).collect::<Option<_>>()?;
    Some((numbers, suffix.is_none()))
}

/// The upper tail of a binomial distribution, for `hits` above its mean.
fn chance_of_at_least(hits: u64, trials: u64, p: f64) -> f64 {
    let (k, n) = (hits as f64, trials as f64);
    let ways: f64 = (0..hits.min(trials - hits)).map(|i| ((n - i as f64) / (i as f64 + 1.0)).ln()).sum();
    let mut term = (ways + k * p.ln() + (n - k) * (1.0 - p).ln()).exp();
    let mut sum = term;
    for i in (hits..trials).map(|i| i as f64) {
        term *= (n - i) / (i + 1.0) * p / (1.0 - p);
        sum += term;
    }
    sum
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{Verdict::*, *};

    #[test]
    fn a_p99_regresses_by_a_tenth_and_half_a_millisecond_over_enough_frames() {
        let build = |frames: u64, p99: f64| json!({"frameTime": {"frames": frames, "p99Ms": p99}});
        for (frames, old, new, verdict) in [
            (5000, 17.0, 19.0, Regressed),
            (5000, 17.0, 18.0, Fine),
            (5000, 1.0, 1.4, Fine),
            (999, 17.0, 50.0, Unknown),
        ] {
            assert_eq!(p99(&build(frames, new), &build(5000, old)), verdict, "{old} to {new}");
        }
    }

    #[test]
    fn crashes_count_against_the_time_that_a_build_has_run() {
        let build = |(crashes, hours): (u64, f64)| json!({"crashes": crashes, "observedSeconds": hours * 3600.0});
        for (old, new, verdict) in [
            ((0, 10.0), (5, 10.0), Regressed),
            ((0, 10.0), (4, 10.0), Suspect),
            ((10, 1000.0), (2, 1.0), Regressed),
            ((10, 10.0), (100, 100.0), Fine),
            ((20_000, 10.0), (40_000, 10.0), Regressed),
            ((0, 10.0), (0, 10.0), Fine),
            ((0, 0.0), (9, 10.0), Unknown),
        ] {
            assert_eq!(crash_rate(&build(new), &build(old)), verdict, "{old:?} to {new:?}");
        }
        assert!((chance_of_at_least(8, 10, 0.5) - 56.0 / 1024.0).abs() < 1e-12);
    }

    #[test]
    fn versions_sort_by_number_and_other_names_by_first_sight() {
        let sorted = |names: [&str; 3]| {
            let build =
                |index: usize| json!({"build": names[index], "firstSeen": index.to_string(), "observedSeconds": 1});
            let mut builds = [0, 1, 2].map(build);
            sort(&mut builds);
            builds.map(|build| build["build"].clone())
        };

        assert_eq!(sorted(["1.10.0", "1.9.2", "v1.10.0-rc1"]), ["1.10.0", "v1.10.0-rc1", "1.9.2"]);
        assert_eq!(sorted(["9fe1", "77", "03ab"]), ["03ab", "77", "9fe1"]);
    }
}
