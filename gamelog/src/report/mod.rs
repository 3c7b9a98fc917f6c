//! Turns a game into a match report.

mod doubts;
mod halves;
mod header;

use matchspool_scoring::{MAX_DURATION_MS, Privacy, Report};
use serde_json::{Map, Value, json};

pub(crate) use self::doubts::Doubts;
pub(crate) use self::header::Header;
use crate::game::{Play, Player};
use crate::titles::modes::{DEATHMATCH, TEAM_DEATHMATCH};
use crate::titles::{Goal, Mode};

/// It rises when the same log can give another result, so that importing the log again corrects its matches.
const READER_VERSION: u32 = 2;

/// A game, as it is to be reported.
pub(crate) struct Draft<'a> {
    pub(crate) id: &'a str,
    pub(crate) header: &'a Header,
    pub(crate) doubts: Doubts,
    pub(crate) play: &'a Play,
    /// How the game stood at its first `Exit:`, if it went on after that.
    pub(crate) first_result: Option<&'a Play>,
    /// The settings ask for two halves.
    pub(crate) has_halves: bool,
    pub(crate) progress: Progress,
    /// Each `Exit:` makes a new revision.
    pub(crate) exits: u64,
    pub(crate) has_clock: bool,
}

/// How far a game got.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Progress {
    Unfinished,
    /// The first of two halves ended, and the second was never begun.
    OneHalf,
    Ended,
}

/// A draft with its mode, players and team scores settled.
struct Match<'a> {
    draft: &'a Draft<'a>,
    mode: Mode,
    players: Vec<Player>,
    team_scores: [Option<i64>; 2],
}

impl Draft<'_> {
    /// `None` if nobody played.
    pub(crate) fn build(&self, privacy: &Privacy) -> Option<Report> {
        let mut players = self.participants();
        if players.is_empty() {
            return None;
        }

        let mut team_scores = self.play.team_scores.map(|score| score.map(i64::from));
        let mode = self.play.mode().unwrap_or_else(|| self.guess_mode(&players));
        if let Some(first) = self.first_result.filter(|_| mode.has_teams) {
            halves::join(first, self.has_halves, &mut players, &mut team_scores);
        }
        let settled = Match { draft: self, mode, players, team_scores };

        // Every field is within a report's limits, as the property tests check.
        let report = Report::from_value(settled.document(privacy), privacy);
        debug_assert!(report.is_ok(), "{report:?}");
        let mut report = report.ok()?;
        settled.warn(&mut report);
        Some(report)
    }

    /// Where no userinfo is logged, a spectator is told only by doing nothing and not being on the scoreboard.
    fn participants(&self) -> Vec<Player> {
        let mut players = self.play.roster.participants();
        for player in &mut players {
            player.side = self.play.title.side(player.profile.team);
        }
        if players.iter().any(|player| player.scoreboard.is_some()) {
            let has_acted = |player: &Player| player.tally.frags + player.tally.deaths + player.tally.captures > 0;
            players
                .retain(|it| it.profile.from_userinfo || it.side.is_some() || it.scoreboard.is_some() || has_acted(it));
        }
        players
    }

    /// A type that is not known is a team mode if the scoreboard has team scores. With no type at all, teams suffice.
    fn guess_mode(&self, players: &[Player]) -> Mode {
        let has_team_scores = self.play.team_scores != [None; 2];
        let has_only_teams = self.play.game_type.is_none() && players.iter().any(|player| player.side.is_some());
        if has_team_scores || has_only_teams { TEAM_DEATHMATCH } else { DEATHMATCH }
    }
}

impl Match<'_> {
    fn is_complete(&self) -> bool {
        self.draft.progress != Progress::Unfinished && self.why_undecided().is_none()
    }

    fn document(&self, privacy: &Privacy) -> Value {
        let Draft { id, header, play, .. } = *self.draft;
        let players = self.players.iter().enumerate().map(|(index, player)| {
            let namesakes = self.players[..index].iter().filter(|earlier| earlier.is_like(player)).count();
            let mut entry = self.metrics(player);
            entry["playerId"] = player.id(namesakes, privacy).into();
            entry["team"] = player.side.filter(|_| self.mode.has_teams).map(|side| self.team_name(side)).into();
            self.add_times(player, &mut entry);
            entry
        });

        let duration_ms = self.duration_ms();
        let start_ms = header.start_unix_seconds.map(|seconds| seconds * 1000);
        json!({
            "matchId": id,
            "mode": self.mode.name,
            "status": if self.is_complete() { "complete" } else { "incomplete" },
            "revision": if self.is_complete() { self.draft.exits } else { 1 },
            "readerVersion": READER_VERSION,
            "server": header.server,
            "settings": header.settings,
            "startTime": start_ms,
            "endTime": start_ms.zip(duration_ms).map(|(start, duration)| start + duration),
            "duration": duration_ms,
            "players": players.collect::<Vec<_>>(),
            "teams": self.mode.has_teams.then(|| [0, 1].map(|side| self.team(side))),
            "winner": play.winner.filter(|_| self.mode.has_teams).map(|side| self.team_name(side)),
        })
    }

    fn duration_ms(&self) -> Option<i64> {
        let milliseconds = i64::try_from(self.draft.play.now.saturating_mul(1000)).ok()?;
        (self.draft.has_clock && milliseconds <= MAX_DURATION_MS).then_some(milliseconds)
    }

    /// Whether the log tells how long each player was there.
    fn has_times(&self) -> bool {
        self.draft.play.has_times && self.duration_ms().is_some()
    }

    fn raw_score(&self, player: &Player) -> i64 {
        let tally = &player.tally;
        let counted = match self.mode.goal {
            Goal::LastAlive => 0,
            _ if self.mode.has_teams => tally.points,
            _ => tally.points + 2 * tally.team_kills.cast_signed(),
        };
        player.scoreboard.or(player.running_total).map_or(counted, i64::from)
    }

    /// Only what the log can tell: a metric that it cannot is left out, never zero.
    fn metrics(&self, player: &Player) -> Value {
        let (play, tally) = (self.draft.play, &player.tally);
        // In a type that is not known, only the end shows that there were no teams, and so no team kills.
        let frags = tally.frags + if self.mode.has_teams { 0 } else { tally.team_kills };
        let mut entry = json!({
            "displayName": player.profile.name,
            "isBot": player.profile.is_bot || player.has_bot_account,
            "leftEarly": player.has_left(),
            "rawScore": self.raw_score(player),
            "frags": frags,
            "deaths": tally.deaths,
            "streaks": tally.best_streak,
        });

        if self.draft.has_clock && play.rounds > 0 {
            entry["survivalTime"] = milliseconds(tally.survival_seconds).into();
        }
        match (self.mode.goal, play.title.flags.filter(|_| play.logs_flags)) {
            (Goal::TeamSurvival | Goal::LastAlive, _) => entry["elimOrder"] = self.elimination_order(player).into(),
            (Goal::ControlPoints, _) => {
                entry["controlTicks"] = tally.control_ticks.into();
                entry["contestedEvents"] = tally.points_seized.into();
            }
            (Goal::Flags, Some(codes)) => {
                entry["captures"] = tally.captures.into();
                entry["returns"] = tally.returns.into();
                codes.carrier_killed.inspect(|_| entry["carrierKills"] = tally.carrier_kills.into());
                codes.assist_award.inspect(|_| entry["assistCount"] = tally.assists.into());
            }
            _ => {}
        }
        entry
    }

    /// Adds the times of a player who was not there for the whole match on one team.
    fn add_times(&self, player: &Player, entry: &mut Value) {
        let (play, tally) = (self.draft.play, &player.tally);
        if !self.has_times() {
            return;
        }

        let was_on_other_team = |side: usize| tally.seconds_on_side[side] > 0 && player.side != Some(side);
        let has_switched = self.mode.has_teams && (was_on_other_team(0) || was_on_other_team(1));
        if has_switched || tally.seconds_played < play.now {
            entry["timePlayed"] = milliseconds(tally.seconds_played.min(play.now)).into();
        }
        if has_switched {
            let time_on = |side: usize| (self.team_name(side).into(), milliseconds(tally.seconds_on_side[side]).into());
            entry["timeOnTeams"] = Map::from_iter([0, 1].map(time_on)).into();
        }
    }

    /// The lowest score is the first one out, and the highest of those who stayed survives. Equal scores share a place.
    fn elimination_order(&self, player: &Player) -> usize {
        let score = self.raw_score(player);
        let has_stayers = self.players.iter().any(|other| !other.has_left());
        let could_survive = |player: &Player| !has_stayers || !player.has_left();
        let is_beaten = self.players.iter().any(|other| could_survive(other) && self.raw_score(other) > score);
        let lower = self.players.iter().filter(|other| self.raw_score(other) < score).count();
        if could_survive(player) && !is_beaten { 0 } else { 1 + lower }
    }

    /// A team without a score of its own gets the sum of its players' when the match is scored.
    fn team(&self, side: usize) -> Value {
        let members = self.players.iter().filter(|player| player.side == Some(side));
        let counts_captures = self.mode.goal == Goal::Flags && self.draft.play.logs_flags;
        let captures = counts_captures.then(|| members.map(|player| player.tally.captures.cast_signed()).sum());
        let unlogged = captures.or((self.team_scores != [None; 2]).then_some(0));
        json!({"team": self.team_name(side), "rawScore": self.team_scores[side].or(unlogged)})
    }

    fn team_name(&self, side: usize) -> &'static str {
        self.draft.play.title.teams.get(side).map_or("", |(_, name)| name)
    }
}

fn milliseconds(seconds: u64) -> u64 {
    seconds.saturating_mul(1000).min(MAX_DURATION_MS.cast_unsigned())
}
