//! The names that belong to every report.

/// The fields that a report and a player have whatever the rules are.
pub(crate) const REPORT_FIELDS: [&str; 17] = [
    "matchId",
    "mode",
    "status",
    "revision",
    "voided",
    "server",
    "startTime",
    "endTime",
    "duration",
    "settings",
    "track",
    "players",
    "teams",
    "events",
    "winner",
    "dialect",
    "readerVersion",
];
pub(crate) const PLAYER_FIELDS: [&str; 12] = [
    "playerId",
    "guid",
    "displayName",
    "name",
    "team",
    "car",
    "rawScore",
    "timeAlive",
    "isBot",
    "leftEarly",
    "isSpectator",
    "maxHealth",
];
pub(crate) const TEAM_FIELDS: [&str; 6] = ["team", "rawScore", "score", "position", "damageDealt", "objectives"];

/// A player's time in the match, and their time on each team by its name. A rules file may have metrics of these names,
/// so they are left as the sender wrote them.
pub(crate) const TIME_PLAYED: &str = "timePlayed";
pub(crate) const TIME_ON_TEAMS: &str = "timeOnTeams";

/// What a player has picked besides a car. A rules file may have metrics of these names too.
pub(crate) const PICKS: [&str; 2] = ["character", "loadout"];
