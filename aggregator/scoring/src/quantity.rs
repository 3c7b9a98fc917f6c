//! Reads and writes the scalars of a report: numbers, durations, timestamps and flags.

use jiff::{Timestamp, fmt::temporal::SpanParser};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::text::quote;

/// The largest magnitude accepted. Sums over a full lobby stay finite, and whole numbers stay exact.
const LIMIT: f64 = 1e15;

/// Why a value cannot be read. Its text is the `detail` of a field error, and `found` comes from [`describe`].
#[derive(Debug, thiserror::Error)]
pub(crate) enum ValueError {
    #[error("an object needs a `raw` value")]
    NoRaw,
    #[error("{0:e} is out of range; the limit is ±{LIMIT:e}")]
    OutOfRange(f64),
    #[error("expected a number, found {found}")]
    NotANumber { found: String },
    #[error("expected milliseconds or an ISO 8601 duration such as \"PT1M30.5S\", found {found}")]
    NotADuration { found: String },
    #[error("expected an RFC 3339 time from 1970 on, with its offset, such as \"2026-09-14T20:05:00Z\", found {found}")]
    NotATimestamp { found: String },
    #[error("expected true or false, found {found}")]
    NotAFlag { found: String },
    #[error("expected a string, found {found}")]
    NotText { found: String },
}

/// What a metric measures.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Unit {
    #[default]
    Number,
    /// Milliseconds, written as an ISO 8601 duration.
    Time,
}

impl Unit {
    /// Reads a bare value, an object with `raw`, or for a time a list, which counts as its mean.
    pub(crate) fn read_metric(self, value: &Value) -> Result<Option<f64>, ValueError> {
        match value {
            Value::Object(fields) => match fields.get("raw") {
                Some(Value::Object(_)) | None => Err(ValueError::NoRaw),
                Some(raw) => self.read_metric(raw),
            },
            Value::Array(items) if self == Self::Time => {
                let read: Result<Vec<_>, _> = items.iter().filter_map(|item| self.read(item).transpose()).collect();
                let times = read?;
                Ok((!times.is_empty()).then(|| sum(times.iter().copied()) / times.len() as f64))
            }
            _ => self.read(value),
        }
    }

    /// Reads a bare value. `null` and an empty string mean "not reported".
    pub(crate) fn read(self, value: &Value) -> Result<Option<f64>, ValueError> {
        let parsed = match value {
            Value::Null => return Ok(None),
            Value::String(text) if text.trim().is_empty() => return Ok(None),
            Value::Number(number) => number.as_f64(),
            Value::String(text) => {
                let text = text.trim();
                let number = text.parse().ok().filter(|number: &f64| number.is_finite());
                number.or_else(|| if self == Self::Time { parse_duration(text) } else { None })
            }
            _ => None,
        };

        match (parsed, self) {
            (Some(number), _) if number.abs() <= LIMIT => Ok(Some(number)),
            (Some(number), _) => Err(ValueError::OutOfRange(number)),
            (None, Self::Number) => Err(ValueError::NotANumber { found: describe(value) }),
            (None, Self::Time) => Err(ValueError::NotADuration { found: describe(value) }),
        }
    }

    pub(crate) fn write(self, value: f64) -> Value {
        match self {
            Self::Number => number(value),
            Self::Time => format_duration(value).into(),
        }
    }
}

/// A JSON number, without a fraction where it has none.
pub(crate) fn number(value: f64) -> Value {
    if value.fract() == 0.0 && value.abs() <= LIMIT { (value as i64).into() } else { value.into() }
}

/// A sum that does not depend on the order of its terms, as floating-point addition otherwise does.
pub(crate) fn sum(terms: impl Iterator<Item = f64>) -> f64 {
    let mut terms: Vec<f64> = terms.collect();
    terms.sort_by(f64::total_cmp);
    terms.into_iter().fold(0.0, |total, term| total + term)
}

/// Reads an RFC 3339 time or Unix milliseconds, to the millisecond.
pub(crate) fn read_timestamp(value: &Value) -> Result<Option<Timestamp>, ValueError> {
    let unix_ms = match (Unit::Number.read(value), value) {
        (Ok(None), _) => return Ok(None),
        (Ok(Some(unix_ms)), _) => Some(unix_ms as i64),
        (Err(_), Value::String(text)) => text.trim().parse::<Timestamp>().ok().map(|time| time.as_millisecond()),
        (Err(_), _) => None,
    };

    let time = unix_ms.filter(|&ms| ms >= 0).and_then(|ms| Timestamp::from_millisecond(ms).ok());
    time.map(Some).ok_or_else(|| ValueError::NotATimestamp { found: describe(value) })
}

pub(crate) fn read_flag(value: &Value) -> Result<Option<bool>, ValueError> {
    let spelled = match value {
        Value::Null => return Ok(None),
        Value::String(text) => text.trim().to_ascii_lowercase(),
        other => other.to_string(),
    };

    match spelled.as_str() {
        "true" | "1" => Ok(Some(true)),
        "false" | "0" => Ok(Some(false)),
        _ => Err(ValueError::NotAFlag { found: describe(value) }),
    }
}

/// Reads a name or an id, which a sender may also write as a number.
pub(crate) fn read_text(value: &Value) -> Result<Option<String>, ValueError> {
    match value {
        Value::Null => Ok(None),
        Value::String(text) => Ok(Some(text.trim().to_owned()).filter(|text| !text.is_empty())),
        Value::Number(number) => Ok(Some(number.to_string())),
        other => Err(ValueError::NotText { found: describe(other) }),
    }
}

/// Names a value in a message.
pub(crate) fn describe(value: &Value) -> String {
    match value {
        Value::String(text) => quote(text),
        Value::Array(_) => "a list".into(),
        Value::Object(_) => "an object".into(),
        scalar => scalar.to_string(),
    }
}

/// Milliseconds in an ISO 8601 duration. Months and years have no fixed length, so they are refused.
fn parse_duration(text: &str) -> Option<f64> {
    let span = SpanParser::new().parse_span(text).ok()?;
    let duration = span.to_duration(jiff::SpanRelativeTo::days_are_24_hours()).ok()?;
    Some(duration.as_nanos() as f64 / 1e6)
}

fn format_duration(ms: f64) -> String {
    let total = ms.abs().round() as u64;
    let sign = if ms < 0.0 && total > 0 { "-" } else { "" };
    let (hours, minutes) = (total / 3_600_000, total / 60_000 % 60);
    let seconds = format!("{}.{:03}S", total / 1000 % 60, total % 1000);

    match (hours, minutes) {
        (0, 0) => format!("{sign}PT{seconds}"),
        (0, _) => format!("{sign}PT{minutes}M{seconds}"),
        _ => format!("{sign}PT{hours}H{minutes}M{seconds}"),
    }
}
