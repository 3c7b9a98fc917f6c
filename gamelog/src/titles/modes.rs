//! The modes that the games' types stand for. Each name is a mode of the built-in scoring rules.

/// How a mode is played, and what tells its winner.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Mode {
    pub(crate) name: &'static str,
    pub(crate) has_teams: bool,
    pub(crate) goal: Goal,
}

/// What the players are after.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Goal {
    /// The score is the kills, so it can be counted without a scoreboard.
    Kills,
    Flags,
    ControlPoints,
    /// To outlive the other team, round after round.
    TeamSurvival,
    /// To outlive everyone. A player can have several lives, and kills earn nothing.
    LastAlive,
    /// Something else that the scoreboard shows.
    Score,
    /// Something that the scoreboard does not show, so the higher score need not have won.
    Unscored,
}

const fn alone(name: &'static str, goal: Goal) -> Mode {
    Mode { name, has_teams: false, goal }
}

const fn teams(name: &'static str, goal: Goal) -> Mode {
    Mode { name, has_teams: true, goal }
}

pub(crate) const DEATHMATCH: Mode = alone("GT_DEATHMATCH", Goal::Kills);
pub(super) const TOURNAMENT: Mode = alone("GT_TOURNAMENT", Goal::Kills);
pub(super) const LAST_MAN_STANDING: Mode = alone("GT_LCS", Goal::LastAlive);
pub(super) const LAST_PAD_STANDING: Mode = alone("GT_LCS", Goal::Unscored);
pub(super) const POSSESSION: Mode = alone("GT_POSSESSION", Goal::Score);
pub(super) const GUN_GAME: Mode = alone("GT_GUN_GAME", Goal::Score);
pub(super) const JUMP: Mode = alone("GT_JUMP", Goal::Unscored);
pub(super) const HOLOCRON: Mode = alone("GT_HOLOCRON", Goal::Kills);
pub(super) const JEDI_MASTER: Mode = alone("GT_JEDI_MASTER", Goal::Score);
pub(super) const POWER_DUEL: Mode = alone("GT_POWER_DUEL", Goal::Unscored);
pub(super) const SPRAY: Mode = alone("GT_SPRAY", Goal::Score);

pub(crate) const TEAM_DEATHMATCH: Mode = teams("GT_TEAM", Goal::Kills);
pub(super) const CTF: Mode = teams("GT_CTF", Goal::Flags);
pub(super) const ONE_FLAG_CTF: Mode = teams("GT_1FCTF", Goal::Score);
pub(super) const OBELISK: Mode = teams("GT_OBELISK", Goal::Score);
pub(super) const HARVESTER: Mode = teams("GT_HARVESTER", Goal::Score);
pub(super) const ELIMINATION: Mode = teams("GT_ELIMINATION", Goal::TeamSurvival);
pub(super) const CTF_ELIMINATION: Mode = teams("GT_CTF_ELIMINATION", Goal::Score);
pub(super) const DOUBLE_DOMINATION: Mode = teams("GT_DOUBLE_D", Goal::Score);
pub(super) const DOMINATION: Mode = teams("GT_DOMINATION", Goal::ControlPoints);
pub(super) const TEAM_SURVIVOR: Mode = teams("GT_TEAM_SURVIVOR", Goal::Score);
pub(super) const FOLLOW_THE_LEADER: Mode = teams("GT_FOLLOW_THE_LEADER", Goal::Score);
pub(super) const CAPTURE_AND_HOLD: Mode = teams("GT_CAPTURE_AND_HOLD", Goal::Score);
pub(super) const BOMB: Mode = teams("GT_BOMB", Goal::Score);
pub(super) const FREEZE_TAG: Mode = teams("GT_FREEZE_TAG", Goal::Score);
pub(super) const SIEGE: Mode = teams("GT_SIEGE", Goal::Unscored);
pub(super) const WOLF_OBJECTIVE: Mode = teams("GT_WOLF", Goal::Unscored);
pub(super) const WOLF_STOPWATCH: Mode = teams("GT_WOLF_STOPWATCH", Goal::Unscored);
pub(super) const WOLF_LAST_MAN_STANDING: Mode = teams("GT_WOLF_LMS", Goal::Unscored);
pub(super) const TEAM_SPRAY: Mode = teams("GT_TEAM_SPRAY", Goal::Score);
pub(super) const BALLOON: Mode = teams("GT_BALLOON", Goal::Score);
