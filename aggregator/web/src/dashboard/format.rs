//! Values as short text for people. What is missing, and a number that is not finite, is a dash.

use jiff::Timestamp;
use matchspool_model::values::{Amount, Quantity, Scalar, Time};
use matchspool_proto::v1::value::Kind;
use serde_json::Value;

pub(super) const NONE: &str = "–";

const MAX_TEXT_CHARS: usize = 300;

/// A sender's text, cut short, and without the characters that would reorder the text around it.
pub(super) fn printable(text: &str) -> String {
    let harmless = |c: char| match c {
        '\n' | '\t' | '\r' => ' ',
        '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => char::REPLACEMENT_CHARACTER,
        _ if c.is_control() => char::REPLACEMENT_CHARACTER,
        _ => c,
    };
    let ellipsis = text.chars().nth(MAX_TEXT_CHARS).map(|_| '…');
    text.chars().take(MAX_TEXT_CHARS).map(harmless).chain(ellipsis).collect()
}

/// The same, with a dash for an empty text.
pub(super) fn text(text: &str) -> String {
    if text.is_empty() { NONE.into() } else { printable(text) }
}

/// The same, with a dash for no text too.
pub(super) fn optional_text(value: Option<&str>) -> String {
    text(value.unwrap_or_default())
}

pub(super) fn yes_or_no(flag: bool) -> String {
    if flag { "yes" } else { "no" }.into()
}

/// A value that the game chose.
pub(super) fn scalar(value: &Scalar) -> String {
    match &value.kind {
        Some(Kind::StringValue(value)) => text(value),
        Some(Kind::IntValue(value)) => number(*value as f64),
        Some(Kind::DoubleValue(value)) => number(*value),
        Some(Kind::BoolValue(flag)) => yes_or_no(*flag),
        None => NONE.into(),
    }
}

/// A value from a part of a report that no rule knows.
pub(super) fn json(value: &Value) -> String {
    match value {
        Value::Null => NONE.into(),
        Value::String(value) => text(value),
        Value::Number(value) => number(value.as_f64()),
        Value::Bool(flag) => yes_or_no(*flag),
        Value::Array(_) | Value::Object(_) => printable(&value.to_string()),
    }
}

/// `name=value` for each field.
pub(super) fn pairs<'a>(fields: impl Iterator<Item = (&'a String, String)>) -> String {
    // Each pair has a character or more, so no further one would be shown.
    let pairs: Vec<_> = fields.take(MAX_TEXT_CHARS).map(|(name, value)| format!("{name}={value}")).collect();
    printable(&pairs.join("  "))
}

/// A sender's number for sorting and drawing, where one that is not finite would spoil all the others.
pub(super) fn finite_or_zero(value: f64) -> f64 {
    finite(value).unwrap_or(0.0)
}

/// A whole number in groups of three, and any other to about three digits.
pub(super) fn number(value: impl Into<Option<f64>>) -> String {
    let Some(value) = finite(value) else { return NONE.into() };
    let size = value.abs();
    if size >= 1e15 || (size > 0.0 && size < 0.001) {
        format!("{value:.2e}")
    } else if size >= 100.0 || size.fract() == 0.0 {
        let digits = format!("{size:.0}");
        let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
        format!("{}{}", if value < 0.0 { "-" } else { "" }, groups.join(","))
    } else {
        let places = 1 + usize::from(size < 10.0) + usize::from(size < 1.0);
        format!("{value:.places$}").trim_end_matches('0').trim_end_matches('.').into()
    }
}

pub(super) fn count(count: impl Into<Option<u64>>) -> String {
    number(count.into().map(|count| count as f64))
}

/// `1 crash`, or `2 crashes`.
pub(super) fn counted(things: u64, one: &str, many: &str) -> String {
    format!("{} {}", count(things), if things == 1 { one } else { many })
}

pub(super) fn fixed(value: impl Into<Option<f64>>, places: usize) -> String {
    finite(value).map_or(NONE.into(), |value| format!("{value:.places$}"))
}

pub(super) fn millis(value: impl Into<Option<f64>>) -> String {
    match finite(value) {
        Some(ms) if ms < 100.0 => format!("{ms:.1} ms"),
        Some(ms) => format!("{} ms", number(ms)),
        None => NONE.into(),
    }
}

pub(super) fn percent(share: impl Into<Option<f64>>) -> String {
    match finite(share) {
        Some(share) if share > 0.0 && share < 0.001 => "<0.1%".into(),
        Some(share) => format!("{}%", number((share * 1000.0).round() / 10.0)),
        None => NONE.into(),
    }
}

pub(super) fn size(bytes: impl Into<Option<u64>>) -> String {
    const UNITS: [&str; 5] = ["B", "KiB", "MiB", "GiB", "TiB"];

    let Some(bytes) = bytes.into() else { return NONE.into() };
    let power = (bytes.max(1).ilog2() as usize / 10).min(UNITS.len() - 1);
    format!("{} {}", in_tenths(bytes as f64 / 1024f64.powi(power as i32)), UNITS[power])
}

/// A length of time in its two largest units.
pub(super) fn span(seconds: impl Into<Option<f64>>) -> String {
    let Some(seconds) = finite(seconds) else { return NONE.into() };
    let two_units = |large: u64, unit: &str, small: u64, small_unit: &str| match small {
        0 => format!("{large} {unit}"),
        _ => format!("{large} {unit} {small} {small_unit}"),
    };
    match seconds.round() as u64 {
        0..10 => format!("{} s", in_tenths(seconds)),
        whole @ 10..60 => format!("{whole} s"),
        whole @ 60..3600 => two_units(whole / 60, "min", whole % 60, "s"),
        whole @ 3600..86_400 => two_units(whole / 3600, "h", whole % 3600 / 60, "min"),
        whole => two_units(whole / 86_400, "d", whole % 86_400 / 3600, "h"),
    }
}

/// What a metric measured. A length of time reads like a stopwatch.
pub(super) fn quantity(quantity: &Quantity) -> String {
    match (quantity.seconds(), &quantity.amount) {
        (Some(seconds), _) if seconds >= 60.0 => format!("{:.0}:{:06.3}", (seconds / 60.0).floor(), seconds % 60.0),
        (Some(seconds), _) => format!("{seconds:.3} s"),
        (None, Some(Amount::Duration(unreadable))) => text(unreadable),
        (None, Some(Amount::Number(figure))) => number(figure.value),
        (None, None) => NONE.into(),
    }
}

pub(super) fn ago(elapsed_ms: i64) -> String {
    match elapsed_ms / 1000 {
        ..2 => "just now".into(),
        seconds @ 2..60 => format!("{seconds} s ago"),
        seconds @ 60..3600 => format!("{} min ago", seconds / 60),
        seconds @ 3600..172_800 => format!("{} h ago", seconds / 3600),
        seconds => format!("{} days ago", number((seconds / 86_400) as f64)),
    }
}

pub(super) fn date(time: impl Into<Option<Time>>) -> String {
    time.into().map_or(NONE.into(), |time| clock(time.unix_ms(), "%Y-%m-%d %H:%M:%S UTC"))
}

/// A time in UTC, by a `strftime` pattern.
pub(super) fn clock(unix_ms: i64, pattern: &str) -> String {
    Timestamp::from_millisecond(unix_ms).map_or(NONE.into(), |time| time.strftime(pattern).to_string())
}

/// A player's name, or else the start of their id.
pub(super) fn player_name(display_name: Option<&str>, player_id: &str) -> String {
    match display_name.unwrap_or_default().trim() {
        "" => short_id(player_id),
        name => printable(name),
    }
}

pub(super) fn short_id(player_id: &str) -> String {
    text(player_id).trim_start_matches("sha256:").chars().take(10).collect()
}

/// `dead_batches` as `dead batches`.
pub(super) fn words(name: &str) -> String {
    text(name).replace('_', " ")
}

pub(super) fn in_tenths(value: f64) -> String {
    number((value * 10.0).round() / 10.0)
}

fn finite(value: impl Into<Option<f64>>) -> Option<f64> {
    value.into().filter(|value| value.is_finite())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_read_at_a_glance() {
        let numbers = [0.0, 0.125, 9.999, 16.67, 20.01, -1_234_567.8, 1e300, f64::NAN];
        let stopwatch = |time: &str| quantity(&Quantity { amount: Some(Amount::Duration(time.into())) });

        assert_eq!(numbers.map(number), ["0", "0.125", "10", "16.7", "20", "-1,234,568", "1.00e300", NONE]);
        assert_eq!([1.26, 59.7, 270.0, 90_000.0].map(span), ["1.3 s", "1 min", "4 min 30 s", "1 d 1 h"]);
        assert_eq!([0.0, 0.0002, 0.1234, 1.0].map(percent), ["0%", "<0.1%", "12.3%", "100%"]);
        assert_eq!(["PT4M3.5S", "PT57S"].map(stopwatch), ["4:03.500", "57.000 s"]);
        assert_eq!([0, 1536, 32_u64 << 30].map(size), ["0 B", "1.5 KiB", "32 GiB"]);
    }

    #[test]
    fn a_number_that_is_not_finite_is_a_dash() {
        for value in [f64::NAN, f64::INFINITY] {
            assert_eq!([fixed(value, 1), millis(value), percent(value), span(value)], [NONE; 4]);
        }
    }
}
