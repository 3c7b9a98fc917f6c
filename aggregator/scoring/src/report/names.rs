//! The names that belong to every report.

/// The fields that a report and a player have whatever the rules are.
pub(crate) const REPORT_FIELDS: [&str; 14] = [
    "matchId",
    "mode",
    "status",
    "revision",
    "server",
    "startTime",
    "endTime",
    "duration",
    "settings",
    "track",
    "players",
    "teams",
    "events",
    "dialect",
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
