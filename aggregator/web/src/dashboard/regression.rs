//! Whether a build is worse than the one before it.

use std::cmp::Reverse;

use matchspool_query::{Build, Totals};

/// A 99th percentile of fewer frames than this rests on under ten of them.
const MIN_FRAMES: u64 = 1000;

/// The p99 must rise by both of these. The buckets of a histogram are 2% wide.
const P99_FACTOR: f64 = 1.1;
const P99_MARGIN_MS: f64 = 0.5;

/// The crash rate must rise by this factor, and so far that chance would do it less often than `CHANCE`.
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

/// A build's name as a version. A release comes after its candidates.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Version {
    numbers: Vec<u64>,
    is_release: bool,
}

/// Sorts builds newest first. That is by number if all are named like versions, since a rollback or a canary upsets the
/// order in which they are first seen, and otherwise it is by that order.
pub(super) fn sort(builds: &mut [Build]) {
    builds.sort_by_key(|build| Reverse(build.totals.first_seen));
    let mut measured = builds.iter().filter(|build| is_measured(&build.totals));
    if measured.all(|build| Version::parse(&build.name).is_some()) {
        builds.sort_by_cached_key(|build| Reverse(Version::parse(&build.name)));
    }
}

/// What the `index`th of the sorted `builds` is compared with: the one before it that has sent heartbeats.
pub(super) fn predecessor(builds: &[Build], index: usize) -> Option<&Build> {
    builds.iter().skip(index + 1).find(|build| is_measured(&build.totals))
}

pub(super) fn judge_p99(build: &Totals, baseline: &Totals) -> Verdict {
    let p99_ms = |totals: &Totals| Some(totals.frame_time.filter(|stats| stats.frames >= MIN_FRAMES)?.p99_ms);
    match p99_ms(build).zip(p99_ms(baseline)) {
        None => Verdict::Unknown,
        Some((new, old)) if new >= old * P99_FACTOR && new >= old + P99_MARGIN_MS => Verdict::Regressed,
        Some(_) => Verdict::Fine,
    }
}

pub(super) fn judge_crash_rate(build: &Totals, baseline: &Totals) -> Verdict {
    let Some((new, old)) = crashes_per_hour(build).zip(crashes_per_hour(baseline)) else { return Verdict::Unknown };
    if new == 0.0 || new < old * CRASH_FACTOR {
        return Verdict::Fine;
    }
    // Were the rates equal, each crash would fall on a build in proportion to the time that it has run.
    let share_of_time = build.observed_seconds / (build.observed_seconds + baseline.observed_seconds);
    let chance = chance_of_at_least(build.crashes, build.crashes + baseline.crashes, share_of_time);
    if chance < CHANCE { Verdict::Regressed } else { Verdict::Suspect }
}

pub(super) fn crashes_per_hour(build: &Totals) -> Option<f64> {
    is_measured(build).then(|| build.crashes as f64 * 3600.0 / build.observed_seconds)
}

/// Whether any of the build's servers has sent a heartbeat.
pub(super) fn is_measured(build: &Totals) -> bool {
    build.observed_seconds > 0.0
}

impl Version {
    /// Reads a name such as `v1.12.0-rc1`.
    fn parse(name: &str) -> Option<Self> {
        let name = name.trim_start_matches('v').split('+').next()?;
        let (numbers, is_release) = name.split_once('-').map_or((name, true), |(numbers, _)| (numbers, false));
        let numbers = numbers.split('.').map(|number| number.parse().ok()).collect::<Option<_>>()?;
        Some(Self { numbers, is_release })
    }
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
    use matchspool_model::{documents::FrameStats, values::Time};

    use super::{Verdict::*, *};

    #[test]
    fn a_p99_regresses_by_a_tenth_and_half_a_millisecond_over_enough_frames() {
        let build = |frames, p99_ms| Totals {
            frame_time: Some(FrameStats { frames, p99_ms, ..FrameStats::default() }),
            ..Totals::default()
        };
        for (frames, old, new, verdict) in [
            (5000, 17.0, 19.0, Regressed),
            (5000, 17.0, 18.0, Fine),
            (5000, 1.0, 1.4, Fine),
            (999, 17.0, 50.0, Unknown),
        ] {
            assert_eq!(judge_p99(&build(frames, new), &build(5000, old)), verdict, "{old} to {new}");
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
            ((0, 0.0), (9, 10.0), Unknown),
        ] {
            assert_eq!(judge_crash_rate(&build(new), &build(old)), verdict, "{old:?} to {new:?}");
        }
        assert!((chance_of_at_least(8, 10, 0.5) - 56.0 / 1024.0).abs() < 1e-12);
    }

    #[test]
    fn versions_sort_by_number_and_other_names_by_first_sight() {
        let sorted = |names: [&str; 3]| {
            let mut builds = [0, 1, 2].map(|index| Build {
                name: names[index].into(),
                totals: Totals { first_seen: Time::from_ms(index as i64), observed_seconds: 1.0, ..Totals::default() },
            });
            sort(&mut builds);
            builds.map(|build| build.name)
        };

        assert_eq!(sorted(["1.10.0", "1.9.2", "v1.10.0-rc1"]), ["1.10.0", "v1.10.0-rc1", "1.9.2"]);
        assert_eq!(sorted(["9fe1", "77", "03ab"]), ["03ab", "77", "9fe1"]);
    }
}
