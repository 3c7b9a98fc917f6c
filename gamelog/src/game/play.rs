//! The state of play in one game: teams, kills, objectives and rounds.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::roster::Roster;
use crate::KillKind;
use crate::text::{Entry, ScoreRow, Slot, plain_name};
use crate::titles::{Goal, Mode, TitleRef};

/// Everything that a report is made from. It is copied at `Exit:`, so that the intermission changes nothing.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub(crate) struct Play {
    pub(crate) roster: Roster,
    pub(crate) title: TitleRef,
    /// From `InitGame:`, else from the first line that gives it away.
    pub(crate) game_type: Option<i32>,
    /// In the order of the scoreboard.
    pub(crate) team_scores: [Option<i32>; 2],
    /// The side that the reason after `Exit:` named as the winner.
    pub(crate) winner: Option<usize>,
    /// Seconds of play so far.
    pub(crate) now: u64,
    pub(crate) rounds: u64,
    /// Some line has told what happened to a flag.
    pub(crate) logs_flags: bool,
    /// The players' times have been counted from the start. A checkpoint of format 1 has none.
    pub(crate) has_times: bool,
    /// No fighting has followed an `Exit:` yet, so a change of team now is the swap between two halves.
    pub(super) in_break: bool,
    /// Who holds each control point.
    holders: BTreeMap<u8, Holder>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
struct Holder {
    team: i32,
    slot: Slot,
    /// Tells the taker from a later user of the slot.
    joined_at: u64,
}

impl Play {
    pub(super) fn new() -> Self {
        Self { title: TitleRef::UNNAMED, has_times: true, ..Self::default() }
    }

    /// `None` if the title or its type of game is not known.
    pub(crate) fn mode(&self) -> Option<Mode> {
        self.title.mode(self.game_type?)
    }

    /// Whether the entity with this number is a player. A fork can have more slots than its title, and then says so
    /// by connecting someone.
    pub(super) fn is_player(&self, entity: Slot) -> bool {
        entity < self.title.client_slots || self.roster.connected.contains_key(&entity)
    }

    pub(super) fn set_team(&mut self, slot: Slot, team: i32) {
        let player = self.roster.at(slot);
        if player.profile.spectating {
            player.arrived_at = self.now;
        }
        player.profile.spectating = team == self.title.spectators;
        if player.profile.spectating {
            // Nobody plays during a break, and so the time since it began is on no side.
            player.playing_since.take_if(|_| self.in_break);
            return player.stop_playing(self.now);
        }

        // The time so far goes to the new side too if no side was known, or if the sides are only being swapped.
        if player.side.is_some() && !self.in_break {
            player.count_time(self.now);
            player.tally.has_switched |= player.played && player.side != self.title.side(team);
        }
        (player.profile.team, player.side) = (team, self.title.side(team));
        if player.begun {
            player.begin(self.now);
        }
    }

    pub(super) fn disconnect(&mut self, slot: Slot) {
        if let Some(player) = self.roster.connected.get_mut(&slot).filter(|_| self.in_break) {
            player.playing_since = None;
        }
        self.roster.disconnect(slot, self.now);
    }

    /// Counts a line that tells of scores, objectives or rounds.
    pub(super) fn count(&mut self, entry: &Entry<'_>) {
        match *entry {
            Entry::PlayerScore(slot, total) => self.roster.at(slot).running_total = Some(total),
            Entry::TeamScore { team, total } => {
                self.title.side(team).into_iter().for_each(|side| self.team_scores[side] = Some(total));
            }
            Entry::TeamResult(scores) | Entry::OtherTeamResult(scores) => self.team_scores = scores.map(Some),
            Entry::ScoreRow(row) | Entry::OtherScoreRow(row) => self.score_row(row),
            Entry::Award { slot, kind } if self.title.flags.and_then(|codes| codes.assist_award) == Some(kind) => {
                self.roster.at(slot).tally.assists += 1;
            }
            Entry::Ctf { slot: Some(slot), kind } | Entry::Flag { slot: Some(slot), kind } => self.flag(slot, kind),
            Entry::Point { slot, point, kind, team } => self.point(slot, point, kind, team),
            Entry::EliminationRound { kind: 0 } | Entry::LastManRound { kind: 0, .. } => self.start_round(),
            Entry::EliminationRound { .. } => self.end_round(),
            Entry::LastManRound { slot: Some(slot), kind: 1 } => self.eliminate(slot),
            _ => {}
        }
    }

    /// Counts the death of a player. `names` is its line's `A killed B`.
    pub(super) fn kill(&mut self, killer: Option<Slot>, victim: Slot, names: &str) -> KillKind {
        self.overhear_names(killer, victim, names);
        self.in_break = false;

        let mode = self.mode();
        let team_of_victim = self.roster.at(victim).profile.team;
        let is_team_game = mode.is_none_or(|mode| mode.has_teams) && team_of_victim != 0;
        let kind = match killer {
            None => KillKind::World,
            Some(killer) if killer == victim => KillKind::Suicide,
            Some(killer) if is_team_game && self.roster.at(killer).profile.team == team_of_victim => KillKind::TeamKill,
            Some(_) => KillKind::Frag,
        };

        let culprit = self.roster.acting(killer.unwrap_or(victim));
        if kind == KillKind::Frag {
            culprit.streak += 1;
            culprit.tally.frags += 1;
            culprit.tally.points += 1;
            culprit.tally.best_streak = culprit.tally.best_streak.max(culprit.streak);
        } else {
            culprit.tally.team_kills += u64::from(kind == KillKind::TeamKill);
            culprit.tally.points -= 1;
        }

        let dead = self.roster.acting(victim);
        dead.tally.deaths += 1;
        dead.streak = 0;
        dead.died_at = Some(self.now);
        // In last man standing a player can have several lives, and a line of its own says when they are out.
        if mode.is_none_or(|mode| mode.goal != Goal::LastAlive) {
            dead.leave_round(self.now);
        }
        kind
    }

    /// A copy in which the round has ended, and all the time is counted.
    pub(super) fn stopped(&self) -> Self {
        let mut play = self.clone();
        play.end_round();
        play.count_times();
        play
    }

    pub(super) fn count_times(&mut self) {
        self.roster.connected.values_mut().for_each(|player| player.count_time(self.now));
    }

    fn score_row(&mut self, row: ScoreRow<'_>) {
        let player = self.roster.at(row.slot);
        player.overhear_name(row.name);
        player.scoreboard = Some(row.score);
        if !player.begun {
            player.begin(player.arrived_at);
            player.count_time(self.now);
        }

        // Where no userinfo is logged, this can be the first line to tell a player's team.
        if let (Some(team), None) = (row.team, player.side) {
            (player.profile.team, player.side) = (team, self.title.side(team));
        }
    }

    fn end_round(&mut self) {
        self.roster.connected.values_mut().for_each(|player| player.leave_round(self.now));
    }

    fn start_round(&mut self) {
        self.end_round();
        self.rounds += 1;
        for player in self.roster.connected.values_mut().filter(|player| player.begun && !player.profile.spectating) {
            (player.alive_since, player.died_at) = (Some(self.now), None);
        }
    }

    fn eliminate(&mut self, slot: Slot) {
        let player = self.roster.at(slot);
        player.leave_round(player.died_at.unwrap_or(self.now));

        if self.roster.connected.values().filter(|player| player.alive_since.is_some()).count() <= 1 {
            self.end_round();
        }
    }

    fn flag(&mut self, slot: Slot, kind: i32) {
        let Some(codes) = self.title.flags else { return };
        (self.logs_flags, self.in_break) = (true, false);

        let tally = &mut self.roster.acting(slot).tally;
        tally.captures += u64::from(kind == codes.captured);
        tally.returns += u64::from(kind == codes.returned);
        tally.carrier_kills += u64::from(Some(kind) == codes.carrier_killed);
    }

    /// A tick names only the team, so it goes to the player who took the point.
    fn point(&mut self, slot: Option<Slot>, point: u8, kind: i32, team: i32) {
        match (kind, slot) {
            (0, Some(slot)) => {
                let taker = self.roster.acting(slot);
                let previous = self.holders.insert(point, Holder { team, slot, joined_at: taker.joined_at });
                taker.tally.points_seized += u64::from(previous.is_some_and(|previous| previous.team != team));
            }
            (1, _) => {
                if let Some(holder) = self.holders.get(&point).filter(|holder| holder.team == team)
                    && let Some(taker) = self.roster.connected.get_mut(&holder.slot)
                    && taker.joined_at == holder.joined_at
                {
                    taker.tally.control_ticks += 1;
                }
            }
            _ => {}
        }
    }

    /// A name can itself contain " killed ", so a name that is already known decides where the text is cut.
    fn overhear_names(&mut self, killer: Option<Slot>, victim: Slot, names: &str) {
        const KILLED: &str = " killed ";

        if [killer.unwrap_or(victim), victim].iter().all(|&slot| self.roster.at(slot).profile.from_userinfo) {
            return;
        }

        let known_killer = killer.map(|slot| self.roster.at(slot).profile.name.clone());
        let known_victim = self.roster.at(victim).profile.name.clone();
        let cuts = || names.match_indices(KILLED).map(|(at, _)| (&names[..at], &names[at + KILLED.len()..]));
        let fits = |&(first, second): &(&str, &str)| {
            known_killer == Some(plain_name(first)) || known_victim == plain_name(second) || first == second
        };

        if let Some((first, second)) = cuts().find(fits).or_else(|| cuts().next()) {
            self.roster.at(victim).overhear_name(second);
            if let Some(killer) = killer {
                self.roster.at(killer).overhear_name(first);
            }
        }
    }
}
