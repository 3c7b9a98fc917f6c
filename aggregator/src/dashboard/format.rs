//! Values as short text for people. What is missing, or of another type than expected, is a dash.

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

pub(super) const NONE: &str = "–";

const MAX_TEXT_CHARS: usize = 300;

/// A string as it is, for a link or a comparison.
pub(super) fn raw(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub(super) fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

pub(super) fn fields(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

pub(super) fn float(value: &Value) -> f64 {
    value.as_f64().unwrap_or(0.0)
}

/// Any value.
pub(super) fn text(value: &Value) -> String {
    match value {
        Value::Null => NONE.into(),
        Value::String(text) if text.is_empty() => NONE.into(),
        Value::String(text) => tame(text),
        Value::Number(_) => number(float(value)),
        Value::Bool(flag) => if *flag { "yes" } else { "no" }.into(),
        _ => tame(&value.to_string()),
    }
}

/// A sender's text, cut short, and without what would reorder the text around it.
pub(super) fn tame(text: &str) -> String {
    let harmless = |c: char| match c {
        '\n' | '\t' | '\r' => ' ',
        '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => char::REPLACEMENT_CHARACTER,
        _ if c.is_control() => char::REPLACEMENT_CHARACTER,
        _ => c,
    };
    let ellipsis = text.chars().nth(MAX_TEXT_CHARS).map(|_| '…');
    text.chars().take(MAX_TEXT_CHARS).map(harmless).chain(ellipsis).collect()
}

/// `name=value` for each field of an object.
pub(super) fn pairs(object: &Value) -> String {
    tame(&fields(object).map(|(name, value)| format!("{name}={}", text(value))).collect::<Vec<_>>().join("  "))
}

/// Whole numbers in groups of three, and others to about three digits.
pub(super) fn number(number: f64) -> String {
    match number.abs() {
        size if !size.is_finite() => NONE.into(),
        size if size >= 1e15 || (size > 0.0 && size < 0.001) => format!("{number:.2e}"),
        size if size >= 100.0 || size.fract() == 0.0 => {
            let digits = format!("{size:.0}");
            let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
            format!("{}{}", if number < 0.0 { "-" } else { "" }, groups.join(","))
        }
        size => {
            let places = 1 + usize::from(size < 10.0) + usize::from(size < 1.0);
            format!("{number:.places$}").trim_end_matches('0').trim_end_matches('.').into()
        }
    }
}

/// `1 crash`, `2 crashes`.
pub(super) fn counted(count: f64, one: &str, many: &str) -> String {
    format!("{} {}", number(count), if count == 1.0 { one } else { many })
}

pub(super) fn fixed(value: &Value, places: usize) -> String {
    value.as_f64().map_or(NONE.into(), |number| format!("{number:.places$}"))
}

pub(super) fn millis(value: impl Into<Option<f64>>) -> String {
    match value.into() {
        Some(ms) if ms < 100.0 => format!("{ms:.1} ms"),
        Some(ms) => format!("{} ms", number(ms)),
        None => NONE.into(),
    }
}

pub(super) fn percent(share: impl Into<Option<f64>>) -> String {
    match share.into().filter(|share| share.is_finite()) {
        Some(share) if share > 0.0 && share < 0.001 => "<0.1%".into(),
        Some(share) => format!("{}%", number((share * 1000.0).round() / 10.0)),
        None => NONE.into(),
    }
}

pub(super) fn size(bytes: &Value) -> String {
    let Some(bytes) = bytes.as_f64() else { return NONE.into() };
    let units = ["B", "KiB", "MiB", "GiB", "TiB"];
    let power = ((bytes.max(1.0).log2() / 10.0) as usize).min(units.len() - 1);
    format!("{} {}", number((bytes / 1024f64.powi(power as i32) * 10.0).round() / 10.0), units[power])
}

/// A length of time in its two largest units.
pub(super) fn span(seconds: impl Into<Option<f64>>) -> String {
    let Some(seconds) = seconds.into() else { return NONE.into() };
    let two = |large: u64, unit: &str, small: u64, small_unit: &str| match small {
        0 => format!("{large} {unit}"),
        _ => format!("{large} {unit} {small} {small_unit}"),
    };
    match seconds.round() as u64 {
        0..10 => format!("{} s", number((seconds * 10.0).round() / 10.0)),
        whole @ 10..60 => format!("{whole} s"),
        whole @ 60..3600 => two(whole / 60, "min", whole % 60, "s"),
        whole @ 3600..86_400 => two(whole / 3600, "h", whole % 3600 / 60, "min"),
        whole => two(whole / 86_400, "d", whole % 86_400 / 3600, "h"),
    }
}

/// A metric's raw value. A time, which is ISO 8601, reads like a stopwatch.
pub(super) fn quantity(value: &Value) -> String {
    match seconds(value) {
        Some(seconds) if seconds >= 60.0 => format!("{:.0}:{:06.3}", (seconds / 60.0).floor(), seconds % 60.0),
        Some(seconds) => format!("{seconds:.3} s"),
        None => text(value),
    }
}

pub(super) fn seconds(duration: &Value) -> Option<f64> {
    raw(duration).parse::<SignedDuration>().ok().map(|duration| duration.as_secs_f64())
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

pub(super) fn unix_ms(time: &Value) -> Option<i64> {
    raw(time).parse().ok().map(Timestamp::as_millisecond)
}

pub(super) fn date(time: &Value) -> String {
    unix_ms(time).map_or(NONE.into(), |unix_ms| clock(unix_ms, "%Y-%m-%d %H:%M:%S UTC"))
}

/// In UTC, by a `strftime` pattern.
pub(super) fn clock(unix_ms: i64, pattern: &str) -> String {
    Timestamp::from_millisecond(unix_ms).map_or(NONE.into(), |time| time.strftime(pattern).to_string())
}

/// The name of a match's player or of a standing, or else the start of their id.
pub(super) fn player_name(player: &Value) -> String {
    match raw(&player["displayName"]).trim() {
        "" => short_id(&player["playerId"]),
        name => tame(name),
    }
}

pub(super) fn short_id(id: &Value) -> String {
    text(id).trim_start_matches("sha256:").chars().take(10).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_read_at_a_glance() {
        let numbers = [0.0, 0.125, 9.999, 16.67, 20.01, -1_234_567.8, 1e300, f64::NAN];
        assert_eq!(numbers.map(number), ["0", "0.125", "10", "16.7", "20", "-1,234,568", "1.00e300", NONE]);
        assert_eq!([1.26, 59.7, 270.0, 90_000.0].map(span), ["1.3 s", "1 min", "4 min 30 s", "1 d 1 h"]);
        assert_eq!([0.0, 0.0002, 0.1234, 1.0].map(percent), ["0%", "<0.1%", "12.3%", "100%"]);
        assert_eq!(["PT4M3.5S", "PT57S"].map(|time| quantity(&time.into())), ["4:03.500", "57.000 s"]);
        assert_eq!([0, 1536, 32 << 30].map(|bytes: u64| size(&bytes.into())), ["0 B", "1.5 KiB", "32 GiB"]);
    }
}
