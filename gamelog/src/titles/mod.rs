//! Which game wrote a log, and what that means for its lines.
//!
//! A *title* is a game as a product, such as Urban Terror. Elsewhere in this crate, a *game* is one that was played.

pub(crate) mod modes;
mod table;

use std::ops::Deref;

use serde::{Deserialize, Serialize};

pub(crate) use self::modes::{Goal, Mode};
use self::table::{OPENARENA, TITLES, UNKNOWN, UNNAMED};
use crate::text::{ClockUnit, Info};

/// What is particular to one title.
#[derive(Debug)]
pub(crate) struct Title {
    /// Checkpoints store this, so it cannot change.
    pub(crate) name: &'static str,
    /// The values of `gamename` in `InitGame:`, in any letter case.
    gamenames: &'static [&'static str],
    /// A setting that `InitGame:` must have as well.
    needs_setting: Option<&'static str>,
    /// Any of these shows a mod of the title, which has a `gamename` of its own.
    marks: &'static [Mark],
    /// Keywords that only this title writes, each with the `g_gametype` that it is written in.
    telling_lines: &'static [(&'static str, i32)],
    /// By `g_gametype`.
    modes: &'static [(i32, Mode)],
    pub(crate) clock: ClockUnit,
    /// Entities from this number on are not players. The world, 1022, is one of them in every title.
    pub(crate) client_slots: u16,
    /// Each team's number and name, in the order of the scoreboard.
    pub(crate) teams: [(i32, &'static str); 2],
    /// The team number of those who only watch.
    pub(crate) spectators: i32,
    /// The means of a death that is only a change of team.
    pub(crate) team_change_means: &'static [&'static str],
    /// The keys of a userinfo that hold the player's id, best first.
    pub(crate) id_keys: &'static [&'static str],
    /// How a bot's name starts, where nothing else marks it.
    pub(crate) bot_name_start: Option<&'static str>,
    /// `None` if the title does not log what happens to flags.
    pub(crate) flags: Option<FlagCodes>,
    /// The setting that makes a team match two halves, with the sides swapped between them.
    pub(crate) halves_setting: Option<&'static str>,
    /// The reasons after `Exit:` that say who won, each with the number of that team.
    winning_exits: &'static [(&'static str, i32)],
}

/// A setting in `InitGame:`, and how its value starts.
#[derive(Debug)]
struct Mark {
    setting: &'static str,
    starts_with: &'static str,
}

/// The numbers by which a title's lines tell what happened to a flag.
#[derive(Clone, Copy, Debug)]
pub(crate) struct FlagCodes {
    pub(crate) captured: i32,
    pub(crate) returned: i32,
    pub(crate) carrier_killed: Option<i32>,
    /// The kind of `Award:` that is an assist.
    pub(crate) assist_award: Option<i32>,
}

impl Title {
    /// `None` for a type that is not known.
    pub(crate) fn mode(&self, game_type: i32) -> Option<Mode> {
        self.modes.iter().find(|(number, _)| *number == game_type).map(|(_, mode)| *mode)
    }

    /// The place of a team on the scoreboard, 0 or 1. `None` for a number that is no team's.
    pub(crate) fn side(&self, team: i32) -> Option<usize> {
        self.teams.iter().position(|(number, _)| *number == team)
    }

    /// The side that won, if the reason after `Exit:` says so.
    pub(crate) fn winner(&self, reason: &str) -> Option<usize> {
        self.side(self.winning_exits.iter().find(|(known, _)| *known == reason)?.1)
    }
}

/// An entry of the table. It is stored by its name.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
#[serde(from = "String", into = "String")]
pub(crate) struct TitleRef(&'static Title);

impl TitleRef {
    pub(crate) const UNNAMED: Self = Self(&UNNAMED);

    /// The title that `InitGame:` names.
    pub(crate) fn named(settings: Info<'_>) -> Option<Self> {
        let gamename = settings.get("gamename")?.trim();
        let fits = |title: &&Title| {
            let has_name = title.gamenames.iter().any(|name| name.eq_ignore_ascii_case(gamename));
            has_name && title.needs_setting.is_none_or(|setting| settings.get(setting).is_some())
        };
        TITLES.into_iter().find(fits).map(Self)
    }

    /// What can be told of an `InitGame:` that names no known title.
    pub(crate) fn guessed(settings: Info<'_>) -> Self {
        let shows = |mark: &Mark| settings.get(mark.setting).is_some_and(|value| value.starts_with(mark.starts_with));
        let marked = TITLES.into_iter().find(|title| title.marks.iter().any(shows));
        Self(marked.unwrap_or(if settings.get("gamename").is_some() { &UNKNOWN } else { &UNNAMED }))
    }

    /// The only title that writes lines with this keyword, and the type of game in which it does.
    pub(crate) fn told_by(keyword: &str) -> Option<(Self, i32)> {
        TITLES.into_iter().find_map(|title| {
            let (_, game_type) = title.telling_lines.iter().find(|(known, _)| *known == keyword)?;
            Some((Self(title), *game_type))
        })
    }

    /// Whether this is a real title, and no stand-in for one that is unknown or unnamed.
    pub(crate) fn is_known(self) -> bool {
        !self.gamenames.is_empty()
    }
}

/// A checkpoint of format 1 has no title. Its game was begun as OpenArena's, and goes on as that.
impl Default for TitleRef {
    fn default() -> Self {
        Self(&OPENARENA)
    }
}

impl Deref for TitleRef {
    type Target = Title;

    fn deref(&self) -> &Title {
        self.0
    }
}

impl From<String> for TitleRef {
    fn from(name: String) -> Self {
        Self(TITLES.into_iter().chain([&UNNAMED]).find(|title| title.name == name).unwrap_or(&UNKNOWN))
    }
}

impl From<TitleRef> for String {
    fn from(title: TitleRef) -> Self {
        title.name.to_owned()
    }
}

#[cfg(test)]
mod tests {
    use matchspool_scoring::{Privacy, Report, Rules};
    use serde_json::json;

    use super::*;

    #[test]
    fn the_scoring_rules_know_every_mode_and_agree_on_its_sides() {
        let rules = Rules::builtin();
        for (_, mode) in TITLES.iter().flat_map(|title| title.modes) {
            let players = json!([{"playerId": "a", "team": "red"}, {"playerId": "b", "team": "blue"}]);
            let teams =
                mode.has_teams.then(|| json!([{"team": "red", "rawScore": 1}, {"team": "blue", "rawScore": 0}]));
            let report = json!({"matchId": "m", "mode": mode.name, "players": players, "teams": teams});
            let scored = rules.score(&Report::from_value(report, &Privacy::new("default")).unwrap(), 1).into_value();

            assert_eq!([&scored["teamMode"], &scored["warnings"]], [&json!(mode.has_teams), &json!([])], "{mode:?}");
        }
    }
}
