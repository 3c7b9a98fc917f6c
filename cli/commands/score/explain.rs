//! Shows how each player's score came about.

use std::fmt::Write;

use serde_json::Value;

use crate::match_table::{columns, fraction, items, player_label, raw_cell, safe};

/// A small table for each player, whose last column adds up to their score.
pub(super) fn render(scored: &Value) -> String {
    let mut out = String::new();

    for player in items(&scored["players"]) {
        let _ = writeln!(out, "\n  {}. {}", player["rank"], player_label(player));

        let mut rows =
            vec![["  metric", "raw", "normalized", "counts as", "weight", "adds"].map(String::from).to_vec()];
        let mut total_weight = 0.0;
        for part in items(&player["scoreParts"]) {
            let name = part["metric"].as_str().unwrap_or_default();
            let metric = &player[name];
            let raw = if metric["normalized"].is_null() { "lacking".into() } else { raw_cell(&metric["raw"]) };

            total_weight += part["weight"].as_f64().unwrap_or(0.0);
            rows.push(vec![
                format!("  {}", safe(name)),
                raw,
                fraction(&metric["normalized"]),
                fraction(&part["value"]),
                part["weight"].to_string(),
                fraction(&part["contribution"]),
            ]);
        }

        let score = fraction(&player["normalizedScore"]);
        rows.push(["  normalizedScore", "", "", "", &total_weight.to_string(), &score].map(String::from).to_vec());
        out.push_str(&columns(&rows, 1));
    }

    out.push_str(
        "\n  adds = counts as × weight ÷ total weight. Where lower is better, a metric counts as 1 − normalized.\n",
    );
    out
}
