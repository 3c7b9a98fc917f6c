//! Whether a match has a result that can be trusted, and the warnings that say why not.

use matchspool_scoring::Report;
use serde::{Deserialize, Serialize};

use super::{Match, Progress};
use crate::titles::Goal;

/// What a game has found doubtful in its lines.
#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub(crate) struct Doubts {
    /// Its settings name no title that is known.
    pub(crate) title_is_guessed: bool,
    pub(crate) unreadable_kills: u64,
    /// Kills that count, but that there was no room to hold until the game had an id.
    pub(crate) lost_kill_events: u64,
}

impl Match<'_> {
    /// Why the winner of a game that has ended cannot be told, if it cannot.
    pub(super) fn why_undecided(&self) -> Option<&'static str> {
        let play = self.draft.play;
        let has_scores = if self.mode.has_teams {
            self.team_scores != [None; 2] || (self.mode.goal == Goal::Flags && play.logs_flags)
        } else {
            self.players.iter().any(|player| player.scoreboard.or(player.running_total).is_some())
        };
        let has_players_on = |side| self.players.iter().any(|player| player.side == Some(side));
        let may_have_teams = play.mode().is_none() && has_players_on(0) && has_players_on(1);

        if self.draft.progress == Progress::Unfinished || play.winner.is_some() {
            None
        } else if self.mode.goal == Goal::Unscored {
            Some("this mode is not won by score")
        } else if !has_scores && self.mode.goal != Goal::Kills {
            Some("this mode is not won by kills, and the scores are missing")
        } else if may_have_teams && !self.mode.has_teams {
            Some("the players are on teams, but the scoreboard has no team scores")
        } else {
            None
        }
    }

    pub(super) fn warn(&self, report: &mut Report) {
        let (play, doubts) = (self.draft.play, self.draft.doubts);
        let (title, mode) = (play.title, self.mode.name);

        if !self.draft.header.was_seen {
            let guess = if self.draft.header.has_settings() { "" } else { "the mode is a guess and " };
            report.warn("log/no-start", format!("the log starts in mid-game, so {guess}the counts are too low"));
        }
        // Type 0 is a free-for-all in every title that has it, so nothing is guessed for want of a name alone.
        let is_free_for_all = !title.is_known() && play.game_type == Some(0) && play.mode().is_some();
        if doubts.title_is_guessed && !is_free_for_all {
            let like = if title.is_known() { format!("like {}, ", title.name) } else { String::new() };
            report.warn("log/unknown-game", format!("gamename is not a known game, so this was read {like}as {mode}"));
        } else if play.mode().is_none() && self.draft.header.has_settings() {
            let game_type = play.game_type.map_or_else(|| "missing".to_owned(), |number| number.to_string());
            let detail =
                format!("g_gametype is {game_type}, which is not known for {}, so this was read as {mode}", title.name);
            report.warn("log/unknown-type", detail);
        }

        if let Some(reason) = self.why_undecided() {
            report
                .warn("log/no-winner", format!("the log does not tell who won, so the match is incomplete: {reason}"));
        } else if self.is_complete()
            && self.mode.has_teams
            && self.mode.goal == Goal::Kills
            && self.team_scores == [None; 2]
        {
            report.warn("log/no-team-scores", "the log has no team scores, so each team has the sum of its players'");
        }
        if self.mode.has_teams && !self.has_times() && self.players.iter().any(|player| player.tally.has_switched) {
            report.warn(
                "log/no-times",
                "the log does not tell when players changed teams, so each counts for their last",
            );
        }
        if self.draft.progress == Progress::OneHalf {
            report.warn("log/one-half", "the settings ask for two halves, but the server moved on after the first");
        }

        if doubts.unreadable_kills > 0 {
            let detail =
                format!("{} Kill: lines could not be read, so the counts are too low", doubts.unreadable_kills);
            report.warn("log/unreadable-kills", detail);
        }
        if doubts.lost_kill_events > 0 {
            report.warn(
                "log/too-many-kills",
                format!("{} kills are counted, but made no event", doubts.lost_kill_events),
            );
        }
        if play.roster.overflow > 0 {
            report.warn("log/too-many-players", format!("{} players who left were not kept", play.roster.overflow));
        }
    }
}
