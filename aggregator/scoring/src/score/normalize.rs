//! The normalizers: each turns one metric's values across a match into numbers from 0 to 1.

use serde_json::Value;

use super::lobby::{Lobby, ratio, tidy};
use super::teams;
use crate::Object;
use crate::quantity::{Unit, sum};
use crate::rules::{Kind, Metric, Mode, Scale};

/// Keeps a quotient with a tiny divisor finite.
const MAX_QUOTIENT: f64 = 1e15;

/// One player's value of one metric.
#[derive(Clone, Copy)]
pub(super) struct Reading {
    pub(super) raw: f64,
    pub(super) normalized: Option<f64>,
    pub(super) ratio_to_best: Option<f64>,
}

impl Reading {
    fn new(raw: f64, normalized: f64) -> Self {
        Self { raw, normalized: Some(normalized), ratio_to_best: None }
    }
}

impl Lobby<'_> {
    pub(super) fn readings(&self, name: &str, metric: &Metric, mode: &Mode) -> Vec<Option<Reading>> {
        match (metric.kind, metric.from.as_slice()) {
            (Kind::Ratio, _) => self.ratios(&self.values(name), metric),
            (Kind::Fastest, _) => {
                fastest(&self.values(name), &self.finishing_times(name, metric), metric.ratio_to_best)
            }
            (Kind::Place, _) => places(&self.values(name)),
            (Kind::Elimination, _) => eliminations(&self.values(name)),
            (Kind::Raw, _) => each(&self.values(name), |raw| Reading { raw, normalized: None, ratio_to_best: None }),
            (Kind::Efficiency, [gained, lost]) if mode.weights.contains_key(name) => {
                let pairs = self.values(gained).into_iter().zip(self.values(lost));
                pairs.map(|(gained, lost)| Some(efficiency(gained?, lost?))).collect()
            }
            (Kind::TeamScore, _) if mode.team => {
                let standings = teams::standings(self);
                let fractions = self.teams.iter().copied().map(|team| Some(tidy(standings.get(team?)?.fraction)));
                fractions.map(|fraction| fraction.map(|fraction| Reading::new(fraction, fraction))).collect()
            }
            (Kind::TeamShare, [source]) if mode.team => {
                let totals = self.team_totals(source);
                let shares = self.teams.iter().copied().zip(self.values(source));
                let shares = shares.map(|(team, value)| Some(tidy(ratio(value?, *totals.get(team?)?))));
                shares.map(|share| share.map(|share| Reading::new(share, share))).collect()
            }
            _ => vec![None; self.players.len()],
        }
    }

    fn ratios(&self, values: &[Option<f64>], metric: &Metric) -> Vec<Option<Reading>> {
        let shared: Vec<Option<f64>> = metric.of.iter().map(|scale| self.shared(scale, values, metric.unit)).collect();

        let reading = |player: &Object, value: f64| {
            let candidates = metric.of.iter().zip(&shared).filter_map(|(scale, shared)| match scale {
                Scale::Field { section, key } if section == "player" => lookup(player, key, metric.unit),
                _ => *shared,
            });
            let divisor = candidates.into_iter().find(|&divisor| divisor > 0.0).unwrap_or(0.0);
            let ratio = ratio(value, divisor);
            Reading::new(value, if metric.invert { 1.0 - ratio } else { ratio })
        };
        self.players.iter().zip(values).map(|(player, value)| value.map(|value| reading(player, value))).collect()
    }

    /// A divisor that is the same for every player.
    fn shared(&self, scale: &Scale, values: &[Option<f64>], unit: Unit) -> Option<f64> {
        match scale {
            Scale::Constant(constant) => Some(*constant),
            Scale::Max => max(values),
            Scale::Sum => Some(sum(values.iter().flatten().copied())),
            Scale::Opponents => Some(self.players.len() as f64 - 1.0),
            Scale::Duration => self.report.duration_ms().map(|ms| ms as f64),
            Scale::Field { section, key } => lookup(self.report.document().get(section)?.as_object()?, key, unit),
        }
    }
}

/// Finds a key in any letter case, as a game's console would.
pub(super) fn find<'a>(object: &'a Object, key: &str) -> Option<&'a Value> {
    object.get(key).or_else(|| object.iter().find(|(found, _)| found.eq_ignore_ascii_case(key)).map(|(_, value)| value))
}

fn lookup(object: &Object, key: &str, unit: Unit) -> Option<f64> {
    unit.read_metric(find(object, key)?).ok()?
}

fn each(values: &[Option<f64>], reading: impl Fn(f64) -> Reading) -> Vec<Option<Reading>> {
    values.iter().map(|value| value.map(&reading)).collect()
}

fn max(values: &[Option<f64>]) -> Option<f64> {
    values.iter().flatten().copied().reduce(f64::max)
}

/// `reported` are shown, and `counted` are compared.
fn fastest(reported: &[Option<f64>], counted: &[Option<f64>], with_ratio_to_best: bool) -> Vec<Option<Reading>> {
    let best = counted.iter().flatten().copied().filter(|&time| time > 0.0).reduce(f64::min).unwrap_or(0.0);

    let reading = |raw: f64, time: f64| Reading {
        ratio_to_best: (with_ratio_to_best && time > 0.0).then(|| (time / best).min(MAX_QUOTIENT)),
        ..Reading::new(raw, ratio(best, time))
    };
    reported.iter().zip(counted).map(|(raw, time)| Some(reading((*raw)?, (*time)?))).collect()
}

fn places(values: &[Option<f64>]) -> Vec<Option<Reading>> {
    // Places can run past the number of participants when some who left are not listed.
    let field = max(values).unwrap_or(0.0).max(values.len() as f64);
    each(values, |place| Reading::new(place, if place < 1.0 { 0.0 } else { 1.0 - ratio(place - 1.0, field - 1.0) }))
}

/// Where others were put out, a player with no order survived.
fn eliminations(values: &[Option<f64>]) -> Vec<Option<Reading>> {
    let survivor = values.iter().any(Option::is_some).then_some(0.0);
    places(&values.iter().map(|order| order.or(survivor)).collect::<Vec<_>>())
}

fn efficiency(gained: f64, lost: f64) -> Reading {
    if lost > 0.0 {
        let quotient = (gained / lost).clamp(0.0, MAX_QUOTIENT);
        Reading::new(tidy(quotient), quotient.tanh())
    } else {
        Reading::new(gained.max(0.0), if gained > 0.0 { 1.0 } else { 0.0 })
    }
}
