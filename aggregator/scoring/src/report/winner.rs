//! Finds out whom a report's `winner` names.

use serde_json::Value;

use super::fields::Fields;
use crate::privacy::Scrubber;
use crate::quantity::read_text;

/// What games write when they name no winner. Unlike a draw, that may only mean that the mode does not use the field.
const NOBODY: [&str; 3] = ["none", "nobody", "-1"];

pub(crate) fn names_a_draw(winner: &str) -> bool {
    ["draw", "tie"].iter().any(|word| word.eq_ignore_ascii_case(winner))
}

/// Makes `winner` the name of a team or the stored id of a player. If it names neither, it stays, with a warning.
pub(super) fn read(top: &mut Fields<'_>, scrubber: &Scrubber<'_>) {
    let named = match top.object.get("winner").map(read_text) {
        None | Some(Ok(None)) => return,
        Some(named) => named.ok().flatten().unwrap_or_default(),
    };
    let texts = |list: &str, key: &'static str| {
        let members = top.object.get(list).and_then(Value::as_array).into_iter().flatten();
        members.filter_map(move |member| Some((member[key].as_str()?, member)))
    };

    let lower_case = named.to_lowercase();
    let team =
        texts("teams", "team").chain(texts("players", "team")).find(|(team, _)| team.to_lowercase() == lower_case);
    let stored_id = scrubber.stored_id(&named);
    let by_id = texts("players", "playerId").find(|(id, _)| *id == stored_id);
    let mut namesakes = texts("players", "displayName").filter(|(name, _)| *name == named);
    let by_name = namesakes.next().filter(|_| namesakes.next().is_none());
    let by_name = by_name.and_then(|(_, player)| player["playerId"].as_str());

    match team.or(by_id).map(|(text, _)| text).or(by_name).map(str::to_owned) {
        Some(winner) => top.set("winner", winner),
        None if names_a_draw(&named) || NOBODY.contains(&lower_case.as_str()) => {}
        None => top.findings.warn("winner/unknown", "`winner` names no team and no one player, and decides nothing"),
    }
}
