//! The series of each metric: capped in number, and forgotten when idle.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};

use matchspool_proto::text::drives_terminal;
use matchspool_proto::v1::FrameHistogram;

use super::catalog::{Instrument, Kind, Metric};

/// The upper bounds of the buckets of a score, less the last.
pub(crate) const SCORE_BOUNDS: [f64; 9] = [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9];

const MAX_ATTRIBUTE_BYTES: usize = 128;

/// How long a series is kept after its last change: that of a gauge, and that of any other kind.
const GAUGE_LIFE_MS: i64 = 2 * 60 * 1000;
const TOTAL_LIFE_MS: i64 = 6 * 60 * 60 * 1000;

/// This byte separates the attribute values in a key, since no UTF-8 text has it.
const SEPARATOR: u8 = 0xff;

/// Series by metric and attribute values.
#[derive(Debug)]
pub(super) struct SeriesSet {
    metrics: BTreeMap<Metric, HashMap<Box<[u8]>, Series>>,
    max_series: usize,
    /// This buffer is reused, so that finding a series allocates nothing.
    key: Vec<u8>,
}

/// One metric in a snapshot.
#[derive(Debug)]
pub(crate) struct Family {
    pub(crate) instrument: &'static Instrument,
    pub(crate) series: Vec<Series>,
}

/// What one metric has counted for one combination of attributes.
#[derive(Debug, Clone)]
pub(crate) struct Series {
    /// The attributes whose values are not empty.
    pub(crate) attributes: Vec<(&'static str, String)>,
    /// When the series began to count.
    pub(crate) start_ms: i64,
    pub(crate) value: Value,
    touched_ms: i64,
}

/// The content of a series. Its form follows from the metric's [`Kind`].
#[derive(Debug, Clone)]
pub(crate) enum Value {
    Number(f64),
    Frames(FrameHistogram),
    Scores { counts: [u64; SCORE_BOUNDS.len() + 1], sum: f64 },
}

/// People read `/metrics` in terminals. A line break is the only such character that its format can escape.
fn harmless(value: &str) -> Cow<'_, str> {
    let is_harmful = |character| drives_terminal(character) && character != '\n';
    if value.contains(is_harmful) { value.replace(is_harmful, "\u{fffd}").into() } else { value.into() }
}

impl SeriesSet {
    /// A metric gets `max_series` series, and then one more for all that is left.
    pub(super) fn new(max_series: usize) -> Self {
        Self { metrics: BTreeMap::new(), max_series, key: Vec::new() }
    }

    /// Changes the series of `metric` that has these attribute values, in the catalog's order.
    pub(super) fn update(&mut self, metric: Metric, values: &[&str], now_ms: i64, change: impl FnOnce(&mut Value)) {
        let instrument = metric.instrument();
        debug_assert_eq!(values.len(), instrument.attributes.len(), "{metric:?}");
        let values = values.iter().map(|value| harmless(&value[..value.floor_char_boundary(MAX_ATTRIBUTE_BYTES)]));
        self.key.clear();
        for value in values.clone() {
            self.key.extend_from_slice(value.as_bytes());
            self.key.push(SEPARATOR);
        }

        let all = self.metrics.entry(metric).or_default();
        let is_full = all.len() >= self.max_series;
        let series = match all.get_mut(&self.key[..]) {
            Some(series) => series,
            None if is_full => all
                .entry(Box::default())
                .or_insert_with(|| Series::new(instrument, vec![("otel.metric.overflow", "true".into())], now_ms)),
            None => {
                let named = instrument.attributes.iter().zip(values).filter(|(_, value)| !value.is_empty());
                let attributes = named.map(|(name, value)| (*name, value.into_owned())).collect();
                all.entry(self.key[..].into()).or_insert(Series::new(instrument, attributes, now_ms))
            }
        };
        series.touched_ms = now_ms;
        change(&mut series.value);
    }

    /// Raises a series by `amount`, unless that is negative or not finite.
    pub(super) fn add(&mut self, metric: Metric, values: &[&str], amount: f64, now_ms: i64) {
        if amount.is_finite() && amount >= 0.0 {
            self.update(metric, values, now_ms, |value| {
                if let Value::Number(total) = value {
                    *total = (*total + amount).min(f64::MAX);
                }
            });
        }
    }

    pub(super) fn set(&mut self, metric: Metric, values: &[&str], number: f64, now_ms: i64) {
        if number.is_finite() {
            self.update(metric, values, now_ms, |value| *value = Value::Number(number));
        }
    }

    /// Sets every series of a gauge to 0, without keeping it alive.
    pub(super) fn zero(&mut self, metric: Metric) {
        self.metrics.entry(metric).or_default().values_mut().for_each(|series| series.value = Value::Number(0.0));
    }

    /// Forgets the series that have been idle for too long.
    pub(super) fn expire(&mut self, now_ms: i64) {
        for (metric, all) in &mut self.metrics {
            let life_ms = if metric.instrument().kind == Kind::Gauge { GAUGE_LIFE_MS } else { TOTAL_LIFE_MS };
            all.retain(|_, series| (now_ms - series.touched_ms).abs() < life_ms);
        }
    }

    pub(super) fn families(&self) -> Vec<Family> {
        let filled = self.metrics.iter().filter(|(_, all)| !all.is_empty());
        filled
            .map(|(metric, all)| Family { instrument: metric.instrument(), series: all.values().cloned().collect() })
            .collect()
    }
}

impl Series {
    fn new(instrument: &Instrument, attributes: Vec<(&'static str, String)>, now_ms: i64) -> Self {
        let value = match instrument.kind {
            Kind::Counter | Kind::Gauge => Value::Number(0.0),
            Kind::Frames => Value::Frames(FrameHistogram::default()),
            Kind::Scores => Value::Scores { counts: Default::default(), sum: 0.0 },
        };
        Self { attributes, start_ms: now_ms, value, touched_ms: now_ms }
    }
}

impl Value {
    pub(super) fn merge_frames(&mut self, frames: &FrameHistogram) {
        if let Self::Frames(all) = self {
            all.merge(frames);
        }
    }

    pub(super) fn record_score(&mut self, score: f64) {
        if let Self::Scores { counts, sum } = self {
            counts[SCORE_BOUNDS.partition_point(|bound| *bound < score)] += 1;
            *sum += score;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(set: &SeriesSet) -> Vec<String> {
        let series = set.families().into_iter().flat_map(|family| family.series);
        let mut shown: Vec<_> =
            series.map(|it| format!("{:?} {:?} from {}", it.attributes, it.value, it.start_ms)).collect();
        shown.sort();
        shown
    }

    #[test]
    fn past_the_cap_everything_is_still_counted_and_an_idle_series_makes_room() {
        let mut set = SeriesSet::new(1);
        for project in ["a", "b", "a", "c", "d"] {
            set.add(Metric::Late, &[project], 1.0, 5);
        }
        let expected =
            [r#"[("otel.metric.overflow", "true")] Number(3.0) from 5"#, r#"[("project", "a")] Number(2.0) from 5"#];
        assert_eq!(shown(&set), expected);

        set.expire(5 + TOTAL_LIFE_MS);
        set.add(Metric::Late, &["b"], 1.0, 9);
        assert_eq!(shown(&set), [r#"[("project", "b")] Number(1.0) from 9"#]);
    }
}
