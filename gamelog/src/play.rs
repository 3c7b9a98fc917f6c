//! The state of play in one game: kills, objectives and rounds.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::KillKind;
use crate::line::{Entry, Slot};
use crate::roster::Roster;

/// The values of `g_gametype` that change how lines are counted.
pub(crate) const FREE_FOR_ALL: i32 = 0;
pub(crate) const TEAM_DEATHMATCH: i32 = 3;
pub(crate) const CTF: i32 = 4;
pub(crate) const ELIMINATION: i32 = 8;
pub(crate) const LAST_MAN_STANDING: i32 = 10;
pub(crate) const DOMINATION: i32 = 12;

const ASSIST_AWARD: i32 = 5;

/// Everything that a report is made from. It is copied at `Exit:`, so that the intermission changes nothing.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub(crate) struct Play {
    pub(crate) roster: Roster,
    /// From `InitGame:`, else from the first line that gives it away.
    pub(crate) game_type: Option<i32>,
    /// Red's and blue's.
    pub(crate) team_scores: [Option<i32>; 2],
    /// Seconds of play so far.
    pub(crate) now: u64,
    pub(crate) rounds: u64,
    /// OpenArena logs what happens to flags, and Quake 3 itself does not.
    pub(crate) logs_flags: bool,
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
    /// Counts a line that tells of scores, objectives or rounds.
    pub(crate) fn count(&mut self, entry: &Entry<'_>) {
        match *entry {
            Entry::PlayerScore(slot, total) => self.roster.at(slot).running_total = Some(total),
            Entry::TeamScore { team: 1, total } => self.team_scores[0] = Some(total),
            Entry::TeamScore { team: 2, total } => self.team_scores[1] = Some(total),
            Entry::TeamResult { red, blue } => self.team_scores = [Some(red), Some(blue)],
            Entry::ScoreRow { score, slot, name } => {
                let player = self.roster.at(slot);
                player.overhear_name(name);
                player.played |= !player.profile.spectating;
                player.scoreboard = Some(score);
            }
            Entry::Award { slot, kind: ASSIST_AWARD } => self.roster.at(slot).tally.assists += 1,
            Entry::Flag { slot: Some(slot), kind } => self.flag(slot, kind),
            Entry::Point { slot, point, kind, team } => self.point(slot, point, kind, team),
            Entry::EliminationRound { kind } => {
                self.game_type.get_or_insert(ELIMINATION);
                if kind == 0 { self.start_round() } else { self.end_round() }
            }
            Entry::LastManRound { slot, kind } => {
                self.game_type.get_or_insert(LAST_MAN_STANDING);
                match (kind, slot) {
                    (0, _) => self.start_round(),
                    (1, Some(slot)) => self.eliminate(slot),
                    _ => {}
                }
            }
            _ => {}
        }
    }

    /// Counts a kill. `names` is its line's `A killed B`.
    pub(crate) fn kill(&mut self, killer: Option<Slot>, victim: Slot, names: &str) -> KillKind {
        self.overhear_names(killer, victim, names);

        let team_of_victim = self.roster.at(victim).profile.team;
        let is_team_game = !matches!(self.game_type, Some(0..=2 | LAST_MAN_STANDING)) && team_of_victim != 0;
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
            culprit.tally.points -= 1;
        }

        let dead = self.roster.acting(victim);
        dead.tally.deaths += 1;
        dead.streak = 0;
        dead.died_at = Some(self.now);
        // In last man standing a player can have several lives, and a line of its own says when they are out.
        if self.game_type != Some(LAST_MAN_STANDING) {
            dead.leave_round(self.now);
        }
        kind
    }

    pub(crate) fn end_round(&mut self) {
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
        self.game_type.get_or_insert(CTF);
        self.logs_flags = true;
        let tally = &mut self.roster.acting(slot).tally;
        match kind {
            1 => tally.captures += 1,
            2 => tally.returns += 1,
            3 => tally.carrier_kills += 1,
            _ => {}
        }
    }

    /// A tick names only the team, so it goes to the player who took the point.
    fn point(&mut self, slot: Option<Slot>, point: u8, kind: i32, team: i32) {
        self.game_type.get_or_insert(DOMINATION);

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
            let plain = crate::line::plain_name;
            known_killer == Some(plain(first)) || known_victim == plain(second) || first == second
        };

        if let Some((first, second)) = cuts().find(fits).or_else(|| cuts().next()) {
            self.roster.at(victim).overhear_name(second);
            if let Some(killer) = killer {
                self.roster.at(killer).overhear_name(first);
            }
        }
    }
}
