//! Matches, which the aggregator assembles from their changes and scores.

use std::sync::atomic::Ordering::Relaxed;

use matchspool_proto::v1::{DropReason, RecordKind};

use super::{Live, Recorder, Run, fields};
use crate::{
    Player, Value,
    lane::{Op, Room},
    registry::handle_bits,
};

/// A match in progress, from [`Recorder::start_match`]. Any recorder can use it. It is also a [`Run`].
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Match(u32);

handle_bits!(Match + 0);

/// What is known when a match starts.
#[derive(Debug, Clone, Copy)]
#[must_use]
pub struct MatchSetup<'a> {
    id: &'a str,
    mode: &'a str,
    map: &'a str,
    track: &'a [(&'a str, Value<'a>)],
    settings: &'a [(&'a str, Value<'a>)],
}

/// Someone who joins a match. Spectators do not.
#[derive(Clone, Copy)]
#[must_use]
pub struct Participant<'a> {
    id: &'a str,
    name: &'a str,
    team: &'a str,
    car: &'a str,
    character: &'a str,
    loadout: &'a str,
    is_bot: bool,
}

impl<'a> MatchSetup<'a> {
    /// A match with a unique id. The `mode`, such as `GT_DEATHMATCH`, chooses the rules by which it is scored.
    pub fn new(mode: &'a str, map: &'a str) -> Self {
        Self { id: "", mode, map, track: &[], settings: &[] }
    }

    /// Uses the game's own id for the match. It must be unique in the project.
    pub fn id(self, id: &'a str) -> Self {
        Self { id, ..self }
    }

    /// Facts about the track, such as `totalLaps`.
    pub fn track(self, track: &'a [(&'a str, Value<'a>)]) -> Self {
        Self { track, ..self }
    }

    /// The server's settings, such as `fraglimit`.
    pub fn settings(self, settings: &'a [(&'a str, Value<'a>)]) -> Self {
        Self { settings, ..self }
    }
}

impl<'a> Participant<'a> {
    /// `id` is a GUID or an account id, and leaves the process only as a hash. If it is empty, `name` stands in.
    pub fn new(id: &'a str, name: &'a str) -> Self {
        let id = if id.is_empty() { name } else { id };
        Self { id, name, team: "", car: "", character: "", loadout: "", is_bot: false }
    }

    /// The team that they start in.
    pub fn team(self, team: &'a str) -> Self {
        Self { team, ..self }
    }

    /// Their car or model.
    pub fn car(self, car: &'a str) -> Self {
        Self { car, ..self }
    }

    /// The class, hero or ship that they play as. If they change it, they join again, and the last one counts.
    pub fn character(self, character: &'a str) -> Self {
        Self { character, ..self }
    }

    /// The equipment that they have picked, as one name.
    pub fn loadout(self, loadout: &'a str) -> Self {
        Self { loadout, ..self }
    }

    /// Whether the game plays them.
    pub fn bot(self, is_bot: bool) -> Self {
        Self { is_bot, ..self }
    }
}

impl From<Match> for Run {
    fn from(game: Match) -> Self {
        Self(game.0)
    }
}

impl Recorder {
    /// Starts a match and [enters](Self::enter) it.
    pub fn start_match(&mut self, setup: MatchSetup<'_>) -> Match {
        let Some(live) = self.live() else { return Match::default() };
        let run = live.begin(RecordKind::MatchRecord, Op::StartMatch, |(live, run)| {
            let lost_before = live.shared.lost_changes(run.0).load(Relaxed);
            let first = [setup.id.into(), setup.mode.into(), setup.map.into(), lost_before.into()];
            first.into_iter().chain(fields(setup.track)).chain(fields(setup.settings))
        });
        Match(run.0)
    }

    /// Adds a participant, or brings back one who left. It allocates, and briefly takes a lock.
    pub fn join(&mut self, game: Match, who: Participant<'_>) -> Player {
        let Some(live) = self.live() else { return Player::default() };
        let player = live.shared.player(who.id);
        let Participant { name, team, car, is_bot, character, loadout, .. } = who;
        let values = [name.into(), team.into(), car.into(), is_bot.into(), character.into(), loadout.into()];
        live.change(Op::Join, game, player, values);
        live.next_epoch();
        player
    }

    /// Notes that a player left before the end. They are still scored.
    pub fn leave(&mut self, game: Match, player: Player) {
        if let Some(live) = self.live() {
            live.change(Op::Leave, game, player, []);
        }
    }

    /// Moves a player to another team.
    pub fn change_team(&mut self, game: Match, player: Player, team: &str) {
        if let Some(live) = self.live() {
            live.change(Op::ChangeTeam, game, player, [team.into()]);
        }
    }

    /// Sets one of a player's metrics, such as `rawScore`, `position` or `bestLap`. Times are in milliseconds.
    pub fn set_metric(&mut self, game: Match, player: Player, metric: &str, value: f64) {
        self.number(Op::Metric, game, player, [metric, ""], value, false);
    }

    /// Adds to one of a player's metrics, such as `frags`. It starts at 0 for every player of the match.
    pub fn add_metric(&mut self, game: Match, player: Player, metric: &str, amount: f64) {
        self.number(Op::Metric, game, player, [metric, ""], amount, true);
    }

    /// Sets a team's score.
    pub fn set_team_score(&mut self, game: Match, team: &str, score: f64) {
        self.number(Op::TeamScore, game, Player::default(), [team, ""], score, false);
    }

    /// Adds to a team's score.
    pub fn add_team_score(&mut self, game: Match, team: &str, amount: f64) {
        self.number(Op::TeamScore, game, Player::default(), [team, ""], amount, true);
    }

    /// Adds to one of a team's objectives, such as `captures`.
    pub fn add_team_objective(&mut self, game: Match, team: &str, objective: &str, amount: f64) {
        self.number(Op::TeamScore, game, Player::default(), [team, objective], amount, true);
    }

    /// Adds an entry to the match document's `events`, if [that is switched on](crate::Config::match_events).
    pub fn match_event(&mut self, game: Match, player: Player, name: &str, attributes: &[(&str, Value<'_>)]) {
        if let Some(live) = self.live().filter(|live| live.shared.tuning.match_events) {
            // Scores do not depend on these, so they give way early and their loss leaves the match complete.
            let values = [name.into()].into_iter().chain(fields(attributes));
            live.write(RecordKind::MatchRecord, Room::Events, live.head(Op::MatchEvent, game.0, player), values);
        }
    }

    /// Ends a match, which is then sent without waiting for the batch timer.
    pub fn end_match(&mut self, game: Match) {
        if let Some(live) = self.live() {
            live.end(RecordKind::MatchRecord, Op::EndMatch, game.into(), [false.into()]);
        }
    }

    /// Ends a match that was cut off rather than decided. It is scored as `incomplete`, as is any that is still
    /// open at shutdown.
    pub fn abandon_match(&mut self, game: Match) {
        if let Some(live) = self.live() {
            live.end(RecordKind::MatchRecord, Op::EndMatch, game.into(), [true.into()]);
        }
    }

    fn number(&mut self, op: Op, game: Match, player: Player, [name, part]: [&str; 2], value: f64, add: bool) {
        let Some(live) = self.live() else { return };
        if !value.is_finite() || name.is_empty() {
            return live.reject(RecordKind::MatchRecord, DropReason::Invalid);
        }
        live.change(op, game, player, [name.into(), part.into(), value.into(), add.into()]);
    }
}

impl Live {
    fn change<const N: usize>(&mut self, op: Op, game: Match, player: Player, values: [Value<'_>; N]) {
        if !self.write(RecordKind::MatchRecord, Room::MatchChanges, self.head(op, game.0, player), values) {
            self.shared.lost_changes(game.0).fetch_add(1, Relaxed);
        }
    }
}
