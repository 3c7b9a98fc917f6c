//! Checks a report's players and teams.

use std::collections::HashMap;

use serde_json::Value;

use super::fields::Fields;
use super::{MAX_PLAYERS, PLAYER_FIELDS, TEAM_FIELDS, TIME_ON_TEAMS, accounts};
use crate::privacy::Scrubber;
use crate::quantity::{Unit, number};
use crate::{Object, Privacy, Rules};

/// Spelled in lower case whatever the sender wrote. Any other team keeps a spelling of the sender's.
const COLOURS: [&str; 4] = ["red", "blue", "green", "yellow"];

pub(super) fn read(top: &mut Fields<'_>, privacy: &Privacy, scrubber: &mut Scrubber<'_>) {
    for list in ["players", "teams"] {
        let listed = top.object.get(list).and_then(Value::as_array).map_or(0, Vec::len);
        if listed > MAX_PLAYERS {
            return top.findings.refuse(list, format!("{listed} {list} are over the limit of {MAX_PLAYERS}"));
        }
    }

    let rules = Rules::builtin();
    let mut seen = HashMap::new();
    top.list("players", |player| {
        player.respell(PLAYER_FIELDS.into_iter().chain(rules.reported_metrics().map(|(name, _)| name)));
        let spectator = only_watched(player);

        read_metrics(player, &rules);
        if !player.object.contains_key("isBot") && accounts::marks_bot(player.object, privacy) {
            player.set("isBot", true);
        }
        identify(player, spectator, privacy, scrubber, &mut seen) && !spectator
    });

    top.require("players", "is required");
    if top.object.get("players").and_then(Value::as_array).is_some_and(Vec::is_empty) {
        top.findings.warn("players/none", "nobody played in this match");
    }

    read_teams(top);
    unify_team_names(top.object);
}

/// One who played on a team and then watched is a leaver of that team, and so cannot dodge its loss.
fn only_watched(player: &mut Fields<'_>) -> bool {
    let is_watching = player.flag("isSpectator") == Some(true) || player.text("team").is_some_and(is_spectators);
    let Some(Value::Object(times)) = player.object.get_mut(TIME_ON_TEAMS) else { return is_watching };
    times.retain(|team, _| !is_spectators(team.clone()));

    let times = times.iter().filter_map(|(team, time)| Some((team, Unit::Time.read_metric(time).ok()??)));
    let longest = times.filter(|(_, time)| *time > 0.0).max_by(|a, b| a.1.total_cmp(&b.1));
    let Some(team) = longest.map(|(team, _)| team.clone()).filter(|_| is_watching) else { return is_watching };
    player.object.remove("isSpectator");
    player.set("team", team);
    player.set("leftEarly", true);
    false
}

fn read_metrics(player: &mut Fields<'_>, rules: &Rules) {
    for computed in ["normalizedScore", "rank", "resultPlace", "scoreParts"] {
        player.object.remove(computed);
    }

    for (name, unit) in rules.reported_metrics() {
        player.metric(name, unit);
    }
    player.metric("maxHealth", Unit::Number);
    player.duration("timeAlive");
    player.flag("isBot");
    player.flag("leftEarly");

    let score = player.object.remove("score");
    if player.metric("rawScore", Unit::Number).is_none()
        && let Some(score) = score
    {
        player.set("rawScore", score);
    }
}

/// Gives the player their hashed id, and says whether they have one. `seen` maps each id so far to its owner's path.
fn identify(
    player: &mut Fields<'_>,
    spectator: bool,
    privacy: &Privacy,
    scrubber: &mut Scrubber<'_>,
    seen: &mut HashMap<String, String>,
) -> bool {
    let (id, guid) = (player.text("playerId"), player.text("guid"));
    let name = player.text("displayName").or_else(|| player.text("name"));
    player.object.remove("guid");
    let account = (id.is_none() && guid.is_none()).then(|| accounts::platform_id(player.object, privacy)).flatten();

    let Some(raw) = id.as_ref().or(guid.as_ref()).or(account.as_ref()).or(name.as_ref()) else {
        if !spectator {
            player.require(
                "playerId",
                "is required, unless a `guid`, an id such as `steamId` or a `displayName` stands in for it",
            );
        }
        return false;
    };

    let mut stored = privacy.player_id(raw);
    if let Some(owner) = seen.get(&stored).filter(|_| !spectator) {
        // Names, a split screen's account and the addresses that Q3Rally uses as ids can be shared. A real id cannot.
        if (id.is_some() || guid.is_some()) && !player.findings.repair {
            player.mistake("playerId", format!("is the same as that of {owner}"));
            return false;
        }

        let detail = format!("{} has the same id as {owner}, and was given another", player.path());
        player.findings.warn("players/duplicate", detail);
        let mut candidates = (2..=MAX_PLAYERS + 1).map(|nth| privacy.player_id(&format!("{raw}#{nth}")));
        stored = candidates.find(|candidate| !seen.contains_key(candidate)).unwrap_or(stored);
    }

    for known in id.iter().chain(&guid).chain(&account) {
        scrubber.learn_id(known, &stored);
    }
    // An SDK hashes the id before the rest of the report is read. One that was made of the name hides nothing.
    if id.as_ref() == Some(&stored) && name.as_ref().is_none_or(|name| privacy.player_id(name) != stored) {
        scrubber.learn_stored_id(&stored);
    }
    if let Some(name) = &name {
        scrubber.learn_name(name, &stored);
        player.set("displayName", name.as_str());
    }
    if !spectator {
        seen.insert(stored.clone(), player.path().to_owned());
    }
    player.set("playerId", stored);
    true
}

fn read_teams(top: &mut Fields<'_>) {
    let mut seen = HashMap::new();
    top.list("teams", |team| {
        team.respell(TEAM_FIELDS.into_iter());
        team.object.retain(|key, _| !["normalizedScore", "resultPlace"].contains(&key.as_str()));
        if team.metric("rawScore", Unit::Number).is_none()
            && let Some(Ok(Some(score))) = team.object.get("score").map(|score| Unit::Number.read_metric(score))
        {
            team.set("rawScore", number(score));
        }
        team.metric("damageDealt", Unit::Number);
        team.child("objectives", |objectives| {
            for value in objectives.object.values_mut() {
                if let Ok(Some(count)) = Unit::Number.read(value) {
                    *value = Unit::Number.write(count);
                }
            }
        });

        let Some(name) = team.text("team") else {
            team.require("team", "is required");
            return false;
        };
        if let Some(first) = seen.insert(name.to_lowercase(), team.path().to_owned()) {
            team.mistake("team", format!("is the same as that of {first}"));
            return false;
        }
        !is_spectators(name)
    });
}

/// Makes `Wolves` and `WOLVES` one team. The spelling in `teams` wins, else the one that sorts last.
fn unify_team_names(report: &mut Object) {
    let mut spellings: HashMap<String, String> = HashMap::new();
    for list in ["players", "teams"] {
        let mut names: Vec<&String> = team_names(report, list).map(|name| &*name).collect();
        names.sort();
        spellings.extend(names.into_iter().map(|name| (name.to_lowercase(), name.clone())));
    }
    spellings.extend(COLOURS.map(|colour| (colour.to_owned(), colour.to_owned())));

    for list in ["players", "teams"] {
        for name in team_names(report, list) {
            if let Some(spelling) = spellings.get(&name.to_lowercase()) {
                name.clone_from(spelling);
            }
        }
    }

    let players = report.get_mut("players").and_then(Value::as_array_mut).into_iter().flatten();
    for times in players.filter_map(|player| player.get_mut(TIME_ON_TEAMS)?.as_object_mut()) {
        let respell =
            |(name, time): (String, Value)| (spellings.get(&name.to_lowercase()).cloned().unwrap_or(name), time);
        *times = std::mem::take(times).into_iter().map(respell).collect();
    }
}

fn team_names<'a>(report: &'a mut Object, list: &str) -> impl Iterator<Item = &'a mut String> + use<'a> {
    let members = report.get_mut(list).and_then(Value::as_array_mut).into_iter().flatten();
    members.filter_map(|member| match member.get_mut("team") {
        Some(Value::String(name)) => Some(name),
        _ => None,
    })
}

fn is_spectators(team: String) -> bool {
    team.eq_ignore_ascii_case("spectator") || team.eq_ignore_ascii_case("spectators")
}
