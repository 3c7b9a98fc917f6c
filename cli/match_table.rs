//! Shows a scored match in a terminal.

use std::fmt::Write;

use matchspool_proto::text::drives_terminal;
use serde_json::Value;
use unicode_width::UnicodeWidthStr;

/// The table shows this many of the mode's metrics, heaviest first.
const METRIC_COLUMNS: usize = 5;
const MAX_CELL_CHARS: usize = 32;

/// A heading, a row per player, then the teams and warnings. Ends with a newline.
pub(crate) fn render(scored: &Value) -> String {
    let mut out = heading(scored);

    let has_teams = items(&scored["teams"]).next().is_some();
    let metrics: Vec<&str> = items(&scored["players"][0]["scoreParts"])
        .filter_map(|part| part["metric"].as_str())
        .filter(|metric| !["score", "teamScoreFraction"].contains(metric))
        .take(METRIC_COLUMNS)
        .collect();

    let mut header = vec!["#", "player"];
    header.extend(has_teams.then_some("team"));
    let text_columns = header.len();
    header.extend(["score", "raw"].iter().chain(&metrics));

    let mut rows = vec![header.into_iter().map(safe).collect()];
    for player in items(&scored["players"]) {
        let mut row = vec![cell(&player["rank"]), player_label(player)];
        row.extend(has_teams.then(|| cell(&player["team"])));
        row.extend([fraction(&player["normalizedScore"]), cell(&player["rawScore"])]);
        row.extend(metrics.iter().map(|metric| raw_cell(&player[metric]["raw"])));
        rows.push(row);
    }
    out.push_str(&columns(&rows, text_columns));

    if has_teams {
        let result = |team: &Value| format!("{} {}", cell(&team["team"]), cell(&team["rawScore"]));
        let _ = writeln!(out, "  teams: {}", items(&scored["teams"]).map(result).collect::<Vec<_>>().join(", "));
    }
    if let Some(result) = result(scored) {
        let _ = writeln!(out, "  {result}");
    }
    for warning in items(&scored["warnings"]) {
        let detail = safe(warning["detail"].as_str().unwrap_or_default());
        let _ = writeln!(out, "  warning {}: {detail}", cell(&warning["code"]));
    }
    out
}

/// Replaces what could move the cursor, recolour the screen or reorder the line.
pub(crate) fn safe(text: &str) -> String {
    text.chars().map(|c| if drives_terminal(c) { char::REPLACEMENT_CHARACTER } else { c }).collect()
}

/// One line of JSON in which those same characters are escaped, so that it is both exact and safe to show.
pub(crate) fn safe_json(value: &Value) -> String {
    let mut line = String::new();
    for c in value.to_string().chars() {
        let _ = if drives_terminal(c) { write!(line, "\\u{:04x}", u32::from(c)) } else { line.write_char(c) };
    }
    line
}

/// The player's name, or the start of their id, and what sets them apart.
pub(crate) fn player_label(player: &Value) -> String {
    let mut label = match &player["displayName"] {
        Value::Null => cell(&player["playerId"]).chars().take(19).collect(),
        name => cell(name),
    };
    for (flag, note) in [("isBot", " (bot)"), ("leftEarly", " (left)")] {
        if player[flag] == true {
            label.push_str(note);
        }
    }
    label
}

/// Lines up rows of cells: the first `text_columns` to the left, the others to the right.
pub(crate) fn columns(rows: &[Vec<String>], text_columns: usize) -> String {
    aligned(rows, |column| column < text_columns)
}

/// Lines up rows of cells: to the left in a column that `is_text`, and otherwise to the right.
pub(crate) fn aligned(rows: &[Vec<String>], is_text: impl Fn(usize) -> bool) -> String {
    let width = |column: usize| rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.width()).max();
    let widths: Vec<usize> = (0..).map_while(width).collect();

    let mut out = String::new();
    for row in rows {
        let mut line = String::new();
        for (column, (cell, &width)) in row.iter().zip(&widths).enumerate() {
            let padding = " ".repeat(width - cell.width());
            line.extend(if is_text(column) { ["  ", cell, &padding] } else { ["  ", &padding, cell] });
        }
        let _ = writeln!(out, "{}", line.trim_end());
    }
    out
}

/// A metric's raw value. `PT5M1.870S` is shown as `5m1.870s`.
pub(crate) fn raw_cell(raw: &Value) -> String {
    match raw {
        Value::String(duration) => safe(&duration.replacen("PT", "", 1).to_lowercase()),
        number => cell(number),
    }
}

/// A value from 0 to 1.
pub(crate) fn fraction(value: &Value) -> String {
    value.as_f64().map_or_else(|| "-".into(), |value| format!("{value:.3}"))
}

/// The members of a JSON list, or nothing.
pub(crate) fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// Who won, which the table's order by how well each played need not show. It is `None` if no result is rated.
fn result(scored: &Value) -> Option<String> {
    let decided_by = scored["decidedBy"].as_str().filter(|_| scored["status"] == "complete")?;
    let (list, name): (_, fn(&Value) -> String) =
        if scored["teamMode"] == true { ("teams", |team| cell(&team["team"])) } else { ("players", player_label) };
    let winners: Vec<String> = items(&scored[list]).filter(|side| side["resultPlace"] == 1).map(name).collect();
    let outcome = match &winners[..] {
        [] => return None,
        [winner] => format!("winner: {winner}"),
        [one, other] => format!("a draw: {one} and {other}"),
        _ => format!("a draw among {}", winners.len()),
    };
    Some(format!("{outcome}, by {}", safe(decided_by)))
}

fn heading(scored: &Value) -> String {
    let mut parts = vec![safe(scored["matchId"].as_str().unwrap_or_default()), cell(&scored["mode"])];
    parts.extend(scored["server"]["map"].as_str().map(|map| format!("on {}", safe(map))));
    parts.extend(scored.get("duration").map(raw_cell));
    parts.extend((scored["status"] == "incomplete").then(|| "incomplete".into()));
    parts.extend(scored["revision"].as_u64().filter(|&revision| revision > 1).map(|n| format!("revision {n}")));
    parts.join("  ") + "\n"
}

fn cell(value: &Value) -> String {
    match value {
        Value::Null => "-".into(),
        Value::String(text) if text.chars().count() > MAX_CELL_CHARS => {
            safe(text).chars().take(MAX_CELL_CHARS - 1).chain(['…']).collect()
        }
        Value::String(text) => safe(text),
        Value::Number(number) if number.is_f64() => fraction(value),
        other => safe(&other.to_string()),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_name_cannot_control_the_terminal() {
        let name = "\u{1b}[2J\r\n\u{9b}\u{202e}x";
        let scored = json!({"matchId": name, "mode": name, "server": {"map": name},
            "players": [{"displayName": name, "team": name, "scoreParts": [{"metric": name}]}],
            "teams": [{"team": name}], "warnings": [{"code": name, "detail": name}]});

        let table = render(&scored);

        assert_eq!(table.lines().count(), 5);
        assert!(!table.contains(['\u{1b}', '\r', '\u{9b}', '\u{202e}']));
    }
}
