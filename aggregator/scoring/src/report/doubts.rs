//! Notices the values that are valid, and yet probably do not mean what they would be read as.

use serde_json::Value;

use super::TIME_PLAYED;
use super::fields::Fields;
use crate::quantity::{Unit, number, read_timestamp};
use crate::text::fold;

/// As milliseconds these are in January 1970, and as seconds between 2001 and 2096.
const UNIX_SECONDS: std::ops::Range<f64> = 1e9..4e9;

/// As milliseconds, a lower duration is no match. As seconds, it is one of up to four hours.
const SHORTEST_MATCH_MS: f64 = 14_400.0;

/// The players' times that take longer than a second in any game.
const LONG_TIMES: [&str; 5] = ["bestLap", "totalTime", "survivalTime", "timeAlive", TIME_PLAYED];
const SHORTEST_LONG_TIME_MS: f64 = 1000.0;

/// Warns of the numbers that look like seconds. It must see them before they are made canonical.
pub(super) fn check_units(top: &mut Fields<'_>) {
    let as_number = |value: &Value| Unit::Number.read_metric(value).ok()?;
    let own = |key: &str| as_number(top.object.get(key)?);

    let mut suspects: Vec<String> = Vec::new();
    let unix_times = ["startTime", "endTime"].into_iter();
    suspects.extend(unix_times.filter(|key| own(key).is_some_and(|it| UNIX_SECONDS.contains(&it))).map(String::from));

    let unix_ms = |key: &str| Some(read_timestamp(top.object.get(key)?).ok()??.as_millisecond() as f64);
    let span_ms = unix_ms("startTime").zip(unix_ms("endTime")).map(|(start, end)| end - start);
    let is_in_seconds = |duration: f64| match span_ms {
        Some(span_ms) => (duration * 1000.0 - span_ms).abs() < span_ms / 2.0,
        // A log's reader counts the time itself, and a game can be cut short.
        None => duration > 0.0 && duration < SHORTEST_MATCH_MS && !top.object.contains_key("readerVersion"),
    };
    suspects.extend(own("duration").is_some_and(is_in_seconds).then(|| "duration".into()));

    let players = top.object.get("players").and_then(Value::as_array).into_iter().flatten();
    let mut highest = [0.0_f64; LONG_TIMES.len()];
    for (key, value) in players.filter_map(Value::as_object).flatten() {
        let folded = fold(key);
        if let Some(index) = LONG_TIMES.iter().position(|name| name.eq_ignore_ascii_case(&folded)) {
            let is_iso = value.is_string() && as_number(value).is_none();
            highest[index] = highest[index].max(if is_iso { f64::INFINITY } else { as_number(value).unwrap_or(0.0) });
        }
    }
    // Read as seconds, a player's time would still have to fit in the match.
    let fits = |seconds: f64| span_ms.is_none_or(|span_ms| seconds * 1000.0 < 1.5 * span_ms);
    let too_short =
        LONG_TIMES.iter().zip(highest).filter(|(_, it)| *it > 0.0 && *it < SHORTEST_LONG_TIME_MS && fits(*it));
    suspects.extend(too_short.map(|(name, _)| format!("players[].{name}")));

    if !suspects.is_empty() {
        let detail = format!("looks like seconds, but a number is read as milliseconds: {}", suspects.join(", "));
        top.findings.warn("times/seconds", detail);
    }
}

/// A position of 0 means that a player has none, but some games give it to the winner. Where the rest of the report
/// shows that, the positions are counted from 1 instead. Where it shows neither, there is only a warning.
pub(super) fn check_positions(top: &mut Fields<'_>) {
    for list in ["players", "teams"] {
        let Some(Value::Array(sides)) = top.object.get_mut(list) else { continue };
        let detail = match reading_of_zero(sides) {
            Zero::Unplaced => continue,
            Zero::Unclear => "0 is read as no place, and so as last. If it is the winner, count positions from 1",
            Zero::Winner => {
                for side in sides.iter_mut() {
                    if let Some(position) = side["position"].as_f64().filter(|&position| position >= 0.0) {
                        side["position"] = number(position + 1.0);
                    }
                }
                "the best result has position 0, so 1 was added to each. Count positions from 1"
            }
        };
        top.findings.warn("position/zero-based", format!("{list}[].position: {detail}"));
    }
}

/// Scoring gives every player a `rank` of its own, so a game that means its result by that word would not be heard.
pub(super) fn check_ranks(top: &mut Fields<'_>) {
    let players = || top.object.get("players").and_then(Value::as_array).into_iter().flatten();
    let has = |key: &str| players().any(|player| !player[key].is_null());
    if has("rank") && !has("position") && !has("normalizedScore") {
        top.findings
            .warn("rank/ignored", "players[].rank is discarded. If it is the game's result, call it `position`");
    }
}

/// What a position of 0 stands for.
#[derive(Clone, Copy, PartialEq)]
enum Zero {
    Unplaced,
    Winner,
    Unclear,
}

fn reading_of_zero(sides: &[Value]) -> Zero {
    let position = |side: &Value| side["position"].as_f64().unwrap_or(-1.0);
    let placed = sides.iter().filter(|side| position(side) > 0.0);
    let zeros: Vec<&Value> = sides.iter().filter(|side| position(side) == 0.0).collect();
    let (Some(zero), Some(best)) = (zeros.first(), placed.min_by(|a, b| position(a).total_cmp(&position(b)))) else {
        return Zero::Unplaced;
    };
    // Positions from 0 mostly go on with 1 and stop short of the number of sides, and only teammates share the first.
    let has_rivals_at_zero = zeros[1..].iter().any(|other| zero["team"].is_null() || other["team"] != zero["team"]);
    let looks_zero_based =
        !has_rivals_at_zero && position(best) == 1.0 && sides.iter().all(|side| position(side) < sides.len() as f64);

    let readings: Vec<Option<Zero>> = zeros.iter().map(|zero| compare(zero, best)).collect();
    // Laps and times are proof enough to overlook a gap or a tie in the positions, which points are not.
    let is_race_from_zero = position(best) <= zeros.len() as f64 && zero["completedLaps"].is_number();
    if (looks_zero_based || is_race_from_zero) && readings.iter().all(|reading| *reading == Some(Zero::Winner)) {
        Zero::Winner
    } else if readings.contains(&Some(Zero::Winner)) || (looks_zero_based && readings.contains(&None)) {
        Zero::Unclear
    } else {
        Zero::Unplaced
    }
}

/// What the other results of a side at position 0 show beside those of the `best` that has a place, if they show anything.
fn compare(zero: &Value, best: &Value) -> Option<Zero> {
    let lead = |key: &str| Some(zero[key].as_f64()? - best[key].as_f64()?).filter(|&lead| lead != 0.0);
    let has_no_time = best["totalTime"].as_f64() > Some(0.0) && zero["totalTime"].as_f64() <= Some(0.0);
    if zero["leftEarly"] == true || has_no_time {
        return Some(Zero::Unplaced);
    }
    // A shorter time tells nothing unless both went the same distance.
    let went_as_far = zero["completedLaps"].is_number() && zero["completedLaps"] == best["completedLaps"];
    let lead_in_time = lead("totalTime").filter(|_| went_as_far).map(|longer| -longer);
    match lead("completedLaps").or(lead_in_time).or(lead("survivalTime")).or(lead("rawScore")) {
        Some(lead) if lead > 0.0 => Some(Zero::Winner),
        Some(_) if lead("completedLaps").is_some() => Some(Zero::Unplaced),
        _ => None,
    }
}
