//! Turns a game into a match report.

use std::collections::BTreeMap;

use matchspool_scoring::{MAX_DURATION_MS, Privacy, Report};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::line::{Info, Line, plain_name, unix_seconds};
use crate::play::{CTF, DOMINATION, ELIMINATION, FREE_FOR_ALL, LAST_MAN_STANDING, Play, TEAM_DEATHMATCH};
use crate::roster::Player;

/// By OpenArena's `g_gametype`.
const MODES: [&str; 13] = [
    "GT_DEATHMATCH",
    "GT_TOURNAMENT",
    "GT_DEATHMATCH",
    "GT_TEAM",
    "GT_CTF",
    "GT_1FCTF",
    "GT_OBELISK",
    "GT_HARVESTER",
    "GT_ELIMINATION",
    "GT_CTF_ELIMINATION",
    "GT_LCS",
    "GT_DOUBLE_D",
    "GT_DOMINATION",
];

const TEAMS: [&str; 2] = ["red", "blue"];

/// What is kept of `InitGame:`. The rest of that line can hold an administrator's contacts.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub(crate) struct Header {
    was_seen: bool,
    server: BTreeMap<String, String>,
    settings: BTreeMap<String, i32>,
    start_unix_seconds: Option<i64>,
}

impl Header {
    pub(crate) fn read(line: &Line<'_>, info: Option<Info<'_>>) -> Self {
        let Some(info) = info else { return Self { start_unix_seconds: line.date, ..Self::default() } };

        let server = [("name", "sv_hostname"), ("map", "mapname"), ("build", "version")]
            .into_iter()
            .filter_map(|(field, key)| Some((field.to_owned(), plain_name(info.get(key)?))));
        let settings = ["g_gametype", "fraglimit", "capturelimit", "timelimit"]
            .into_iter()
            .filter_map(|key| Some((key.to_owned(), info.number(key)?)));

        Self {
            was_seen: true,
            server: server.collect(),
            settings: settings.collect(),
            start_unix_seconds: line.date.or_else(|| unix_seconds(info.get("g_timestamp")?)),
        }
    }
}

/// `None` if nobody played. `exits` counts a decided game's `Exit:` lines, each of which makes a new revision.
pub(crate) fn build(
    id: &str,
    header: &Header,
    play: &Play,
    exits: Option<u64>,
    has_clock: bool,
    privacy: &Privacy,
) -> Option<Report> {
    let participants = play.roster.participants();
    if participants.is_empty() {
        return None;
    }

    let has_teams = play.team_scores != [None; 2] || participants.iter().any(|player| team_name(player).is_some());
    let game_type = play.game_type.unwrap_or(if has_teams { TEAM_DEATHMATCH } else { FREE_FOR_ALL });
    let mode = usize::try_from(game_type).ok().and_then(|index| MODES.get(index));
    let has_teams = has_teams && !matches!(game_type, 0..=2 | LAST_MAN_STANDING);

    let scores: Vec<i64> = participants.iter().map(|player| raw_score(player, game_type)).collect();
    let players = participants.iter().enumerate().map(|(index, player)| {
        let namesakes = participants[..index].iter().filter(|earlier| earlier.is_like(player)).count();
        let mut entry = metrics(player, play, game_type, has_clock);
        entry["playerId"] = player.id(namesakes, privacy).into();
        entry["team"] = team_name(player).filter(|_| has_teams).into();
        if matches!(game_type, ELIMINATION | LAST_MAN_STANDING) {
            entry["elimOrder"] = elimination_order(scores[index], &scores).into();
        }
        entry
    });

    let duration_ms =
        i64::try_from(play.now.saturating_mul(1000)).ok().filter(|&ms| has_clock && ms <= MAX_DURATION_MS);
    let start_ms = header.start_unix_seconds.map(|seconds| seconds * 1000);
    let document = json!({
        "matchId": id,
        "mode": mode.map_or_else(|| format!("GT_{game_type}"), |&mode| mode.to_owned()),
        "status": if exits.is_some() { "complete" } else { "incomplete" },
        "revision": exits.unwrap_or(1),
        "server": header.server,
        "settings": header.settings,
        "startTime": start_ms,
        "endTime": start_ms.zip(duration_ms).map(|(start, duration)| start + duration),
        "duration": duration_ms,
        "players": players.collect::<Vec<_>>(),
        "teams": has_teams.then(|| teams(play, &participants, game_type)),
    });

    // Every field above is within a report's limits, as the property tests check.
    let report = Report::from_value(document, privacy);
    debug_assert!(report.is_ok(), "{report:?}");
    let mut report = report.ok()?;

    if !header.was_seen {
        report.warn("log/no-start", "the log starts in mid-game, so the mode is a guess and the counts are too low");
    }
    if play.roster.overflow > 0 {
        report.warn("log/too-many-players", format!("{} players who left were not kept", play.roster.overflow));
    }
    Some(report)
}

fn raw_score(player: &Player, game_type: i32) -> i64 {
    // Last man standing gives points for rounds, none for kills.
    let counted = if game_type == LAST_MAN_STANDING { 0 } else { player.tally.points };
    player.scoreboard.or(player.running_total).map_or(counted, i64::from)
}

/// Only what the log can tell: a metric that it cannot is left out, never zero.
fn metrics(player: &Player, play: &Play, game_type: i32, has_clock: bool) -> Value {
    let tally = &player.tally;
    let mut entry = json!({
        "displayName": player.profile.name,
        "isBot": player.profile.is_bot,
        "leftEarly": player.left_at.is_some() || player.profile.spectating,
        "rawScore": raw_score(player, game_type),
        "frags": tally.frags,
        "deaths": tally.deaths,
        "streaks": tally.best_streak,
    });

    if has_clock && play.rounds > 0 {
        entry["survivalTime"] = (tally.survival_seconds.saturating_mul(1000)).min(MAX_DURATION_MS as u64).into();
    }
    if game_type == DOMINATION {
        entry["controlTicks"] = tally.control_ticks.into();
        entry["contestedEvents"] = tally.points_seized.into();
    }
    if game_type == CTF && play.logs_flags {
        entry["captures"] = tally.captures.into();
        entry["returns"] = tally.returns.into();
        entry["carrierKills"] = tally.carrier_kills.into();
        entry["assistCount"] = tally.assists.into();
    }
    entry
}

/// The lowest score is the first one out, and the highest survives. Equal scores share a place.
fn elimination_order(score: i64, scores: &[i64]) -> usize {
    if scores.iter().all(|&other| other <= score) {
        0
    } else {
        1 + scores.iter().filter(|&&other| other < score).count()
    }
}

/// A team without a score of its own gets the sum of its players' when the match is scored.
fn teams(play: &Play, participants: &[Player], game_type: i32) -> Vec<Value> {
    let team = |(name, score): (&str, Option<i32>)| {
        let members = participants.iter().filter(|player| team_name(player) == Some(name));
        let captures = (game_type == CTF && play.logs_flags).then(|| members.map(|p| p.tally.captures).sum::<u64>());
        let unlogged = captures.map(Value::from).or((play.team_scores != [None; 2]).then(|| 0.into()));
        json!({"team": name, "rawScore": score.map(Value::from).or(unlogged)})
    };
    TEAMS.into_iter().zip(play.team_scores).map(team).collect()
}

fn team_name(player: &Player) -> Option<&'static str> {
    TEAMS.get(usize::try_from(player.profile.team).ok()?.checked_sub(1)?).copied()
}
