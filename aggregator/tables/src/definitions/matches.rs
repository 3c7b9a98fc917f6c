//! The tables of matches, of their players, and of ratings.

use std::{collections::BTreeMap, sync::Arc};

use matchspool_model::{
    documents::{Match, ScoredPlayer},
    values::{Amount, Opaque, Quantity},
};
use serde_json::Value;

use super::common::integer;
use crate::column::{
    Cells::{Flag, Float, FloatsByName, Integer, MadeText, Text, TextsByName, Time},
    Column,
};

const ABOUT_STATUS: &str = "`complete`, `incomplete` or `voided`.";
const ABOUT_TIME: &str = "When the match ended or, if its report does not say, when that came.";

/// A match, with what the store knows of it besides.
#[allow(missing_docs, reason = "the fields are the columns")]
pub struct MatchRow {
    pub scored: Match,
    pub time_unix_us: i64,
    pub build: String,
    pub session_id: String,
}

/// One player of a match.
pub struct MatchPlayerRow {
    played: Arc<MatchRow>,
    index: usize,
    is_draw: bool,
}

/// One player's rating in one mode.
#[allow(missing_docs, reason = "the fields are the columns")]
pub struct RatingRow {
    pub player_id: String,
    pub name: Option<String>,
    pub mode: String,
    pub rating: f64,
    pub mu: f64,
    pub sigma: f64,
    pub matches: u64,
    pub mean_score: f64,
    pub last_played_unix_us: i64,
    pub is_barred: bool,
}

/// The columns of `matches`.
pub fn matches() -> Vec<Column<MatchRow>> {
    vec![
        Column::new("time", ABOUT_TIME, Time(|it| Some(it.time_unix_us))),
        Column::new("match_id", "", Text(|it| Some(&it.scored.match_id))),
        Column::new("server", "", Text(|it| Some(&it.scored.server_id))),
        Column::new("build", "", Text(|it| Some(&it.build))),
        Column::new("session", "", Text(|it| Some(&it.session_id))),
        Column::new("map", "", Text(|it| it.scored.map())),
        Column::new("mode", "", Text(|it| Some(&it.scored.mode))),
        Column::new("status", ABOUT_STATUS, Text(|it| Some(it.scored.status_or_voided()))),
        Column::new("start_time", "", Time(|it| Some(it.scored.start_time?.unix_us))),
        Column::new("end_time", "", Time(|it| Some(it.scored.end_time?.unix_us))),
        Column::new("duration_seconds", "", Float(|it| it.scored.duration.as_ref()?.seconds())),
        Column::new("players", "How many there were.", Integer(|it| integer(it.scored.players.len()))),
        Column::new("team_mode", "", Flag(|it| Some(it.scored.team_mode))),
        Column::new("winning_team", "Null in a draw, and without teams.", Text(|it| winning_team(&it.scored))),
        Column::new("settings", "", TextsByName(|it| fields_as_texts(it.scored.settings.as_ref()))),
        Column::new("track", "", TextsByName(|it| fields_as_texts(it.scored.track.as_ref()))),
    ]
}

/// The columns of `match_players`.
pub fn match_players() -> Vec<Column<MatchPlayerRow>> {
    let about_won =
        "Whether they or their team came first. It is false in a draw, and null unless the match is `complete`.";
    let about_metrics = "Such as `metrics['frags']`. Lengths of time are seconds.";
    vec![
        Column::new("time", ABOUT_TIME, Time(|it| Some(it.played.time_unix_us))),
        Column::new("match_id", "", Text(|it| Some(&it.scored().match_id))),
        Column::new("server", "", Text(|it| Some(&it.scored().server_id))),
        Column::new("build", "", Text(|it| Some(&it.played.build))),
        Column::new("map", "", Text(|it| it.scored().map())),
        Column::new("mode", "", Text(|it| Some(&it.scored().mode))),
        Column::new("status", ABOUT_STATUS, Text(|it| Some(it.scored().status_or_voided()))),
        Column::new("players", "How many the match had.", Integer(|it| integer(it.scored().players.len()))),
        Column::new("player_id", "", Text(|it| Some(&it.player().player_id))),
        Column::new("name", "The player's name in that match.", Text(|it| it.player().display_name.as_deref())),
        Column::new("team", "", Text(|it| it.player().team.as_deref())),
        Column::new("car", "", MadeText(|it| it.choice("car"))),
        Column::new("character", "", MadeText(|it| it.choice("character"))),
        Column::new("loadout", "", MadeText(|it| it.choice("loadout"))),
        Column::new("is_bot", "", Flag(|it| Some(it.player().is_bot == Some(true)))),
        Column::new("left_early", "", Flag(|it| Some(it.player().left_early == Some(true)))),
        Column::new(
            "place",
            "Theirs or their team's, by the game's result.",
            Integer(|it| integer(place(it.player()))),
        ),
        Column::new("won", about_won, Flag(MatchPlayerRow::has_won)),
        Column::new("rank", "By how well they played.", Integer(|it| integer(it.player().rank))),
        Column::new("raw_score", "", Float(|it| Some(it.player().raw_score?.value))),
        Column::new("normalized_score", "From 0 to 1.", Float(|it| Some(it.player().normalized_score))),
        Column::new("metrics", about_metrics, FloatsByName(|it| metrics(it.player()))),
    ]
}

/// The columns of `ratings`.
pub fn ratings() -> Vec<Column<RatingRow>> {
    vec![
        Column::new("player_id", "", Text(|it| Some(&it.player_id))),
        Column::new("name", "Their name in their latest match.", Text(|it| it.name.as_deref())),
        Column::new("mode", "", Text(|it| Some(&it.mode))),
        Column::new("rating", "The skill that they have at least, in all likelihood.", Float(|it| Some(it.rating))),
        Column::new("mu", "The estimate of their skill.", Float(|it| Some(it.mu))),
        Column::new("sigma", "How uncertain that is.", Float(|it| Some(it.sigma))),
        Column::new("matches", "How many of theirs were rated.", Integer(|it| integer(it.matches))),
        Column::new("mean_score", "The mean of their normalized scores.", Float(|it| Some(it.mean_score))),
        Column::new("last_played", "", Time(|it| Some(it.last_played_unix_us))),
        Column::new("barred", "Whether they are kept off the leaderboard.", Flag(|it| Some(it.is_barred))),
    ]
}

/// The columns of `merges`. A row is an id, and the one that it was merged into.
pub fn merges() -> Vec<Column<[String; 2]>> {
    vec![
        Column::new("player_id", "", Text(|[id, _]| Some(id))),
        Column::new("merged_into", "The id that the player is rated under.", Text(|[_, id]| Some(id))),
    ]
}

impl MatchRow {
    /// A row for each of its players.
    pub fn players(self) -> impl Iterator<Item = MatchPlayerRow> {
        let players = &self.scored.players;
        let is_draw = match self.scored.team_mode && !self.scored.teams.is_empty() {
            true => winning_team(&self.scored).is_none(),
            false => players.len() > 1 && players.iter().all(|player| place(player) == 1),
        };
        let (indexes, played) = (0..players.len(), Arc::new(self));
        indexes.map(move |index| MatchPlayerRow { played: played.clone(), index, is_draw })
    }
}

impl MatchPlayerRow {
    fn scored(&self) -> &Match {
        &self.played.scored
    }

    fn player(&self) -> &ScoredPlayer {
        &self.scored().players[self.index]
    }

    /// A field of the player's that no rule scores.
    fn choice(&self, field: &str) -> Option<String> {
        as_text(self.player().other.get(field)?.parse())
    }

    fn has_won(&self) -> Option<bool> {
        (self.scored().is_complete() && !self.scored().voided).then(|| place(self.player()) == 1 && !self.is_draw)
    }
}

/// The rules of version 1 gave no place but the rank.
fn place(player: &ScoredPlayer) -> u32 {
    player.result_place.unwrap_or(player.rank)
}

fn winning_team(scored: &Match) -> Option<&str> {
    let (first, others) = scored.teams.split_first().filter(|_| scored.team_mode)?;
    let is_level = others.first().is_some_and(|second| match second.result_place {
        Some(place) => place == 1,
        None => second.raw_score == first.raw_score,
    });
    (!is_level).then_some(&first.team)
}

/// Those that the rules know, and any other field that is a number.
fn metrics(player: &ScoredPlayer) -> Vec<(String, f64)> {
    let figure = |quantity: &Quantity| match &quantity.amount {
        Some(Amount::Number(number)) => Some(number.value),
        _ => quantity.seconds(),
    };
    let unknown = player.other.iter().filter_map(|(name, value)| Some((name.clone(), value.parse().as_f64()?)));
    let known = player.metrics.iter().filter_map(|(name, reading)| Some((name.clone(), figure(&reading.raw)?)));
    unknown.chain(known).collect::<BTreeMap<_, _>>().into_iter().collect()
}

fn fields_as_texts(object: Option<&Opaque>) -> Vec<(String, String)> {
    let Some(Value::Object(fields)) = object.map(Opaque::parse) else { return Vec::new() };
    fields.into_iter().filter_map(|(name, value)| Some((name, as_text(value)?))).collect()
}

fn as_text(value: Value) -> Option<String> {
    match value {
        Value::Null => None,
        Value::String(text) => Some(text),
        other => Some(other.to_string()),
    }
}
