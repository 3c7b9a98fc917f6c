//! How long each player of a match was there, and on which teams, by the times of its records.

use std::collections::BTreeMap;

use matchspool_model::values::Figure;
use serde_json::{Map, Value, json};

/// A shorter stint is the game's bookkeeping, such as a join that is followed at once by the choice of a team.
const SHORTEST_STINT_US: i64 = 250_000;

/// A player who missed no more of a match than this played all of it.
const LONGEST_ABSENCE_US: i64 = 1_000_000;

/// One player's stints.
#[derive(Default)]
pub(crate) struct Presence {
    /// The team of the stint that is under way, and when that began. A player without a team has an empty one.
    current: Option<(String, i64)>,
    times_us: BTreeMap<String, i64>,
}

impl Presence {
    pub(crate) fn enter(&mut self, team: &str, unix_us: i64) {
        if self.current.as_ref().is_none_or(|(current, _)| !current.eq_ignore_ascii_case(team)) {
            self.leave(unix_us);
            self.current = Some((team.to_lowercase(), unix_us));
        }
    }

    pub(crate) fn leave(&mut self, unix_us: i64) {
        if let Some((team, since_us)) = self.current.take()
            && let stint_us @ SHORTEST_STINT_US.. = unix_us.saturating_sub(since_us)
        {
            let time_us = self.times_us.entry(team).or_default();
            *time_us = time_us.saturating_add(stint_us);
        }
    }

    /// Writes the times into the entry of a player who was not on one team for the whole of a match that has ended.
    /// The game's own figures stand.
    pub(crate) fn write(mut self, player: &mut Map<String, Value>, start_us: i64, end_us: i64) {
        self.leave(end_us);
        let last_team = player.get("team").and_then(Value::as_str).unwrap_or_default().to_lowercase();
        if !last_team.is_empty() {
            self.times_us.remove("");
        }
        let as_ms = |time_us: i64| json!(Figure::from((time_us / 1000) as f64));

        let played_us = self.times_us.values().copied().fold(0, i64::saturating_add);
        if end_us.saturating_sub(start_us).saturating_sub(played_us) > LONGEST_ABSENCE_US {
            player.entry("timePlayed").or_insert(as_ms(played_us));
        }
        if self.times_us.keys().any(|team| *team != last_team) {
            let times = self.times_us.into_iter().map(|(team, time_us)| (team, as_ms(time_us)));
            player.entry("timeOnTeams").or_insert(times.collect());
        }
    }
}
