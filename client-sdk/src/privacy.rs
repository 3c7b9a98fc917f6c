//! Hashing the player ids of a finished report before it leaves the process. The aggregator has the thorough version.

use std::collections::HashSet;

use matchspool_proto::hash_player_id;
use serde_json::Value as Json;

/// The endings of the names of fields, without case and separators, that hold a player's id.
const ID_FIELDS: [&str; 9] =
    ["playerid", "playerids", "guid", "guids", "steamid", "ipaddress", "killerid", "victimid", "attackerid"];

/// Likewise, the whole names of a player's fields that hold an address.
const ADDRESS_FIELDS: [&str; 4] = ["ip", "address", "addr", "remoteaddress"];

/// Fields that hold a player's id if their value is one.
const ROLES: [&str; 9] = ["player", "killer", "victim", "attacker", "target", "winner", "owner", "assister", "mvp"];

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Report,
    /// Within the description of the server, where an address is the server's own.
    Server,
    Elsewhere,
    Id,
    Role,
}

pub(crate) fn hash_ids(report: &mut Json, namespace: &str) {
    let mut ids = HashSet::new();
    for wanted in [Place::Id, Place::Role] {
        visit(report, Place::Report, &mut |value, place| {
            let raw = match value {
                Json::String(id) if place == wanted && !id.trim().is_empty() => id.trim().to_owned(),
                Json::Number(id) if place == wanted => id.to_string(),
                _ => return,
            };
            if place == Place::Id || ids.contains(&raw) {
                *value = hash_player_id(namespace, &raw).into();
                ids.insert(raw);
            }
        });
    }
}

/// The parser has bounded the depth, and so this recursion.
fn visit(json: &mut Json, place: Place, leaf: &mut impl FnMut(&mut Json, Place)) {
    match json {
        Json::Object(fields) => {
            for (key, value) in fields {
                let key: String = key.chars().filter(char::is_ascii_alphanumeric).collect::<String>().to_lowercase();
                let is_address = !matches!(place, Place::Report | Place::Server) && ADDRESS_FIELDS.contains(&&*key);
                let place = match (place, key.as_str()) {
                    _ if is_address || ID_FIELDS.iter().any(|ending| key.ends_with(ending)) => Place::Id,
                    (Place::Report, "server" | "settings" | "track") | (Place::Server, _) => Place::Server,
                    (_, key) if ROLES.contains(&key.strip_suffix("id").unwrap_or(key)) => Place::Role,
                    _ => Place::Elsewhere,
                };
                visit(value, place, leaf);
            }
        }
        Json::Array(items) => items.iter_mut().for_each(|item| visit(item, place, leaf)),
        _ => leaf(json, place),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn ids_and_addresses_are_hashed_wherever_they_are() {
        let hashed = |id| hash_player_id("league", id);
        let report = |a: Json, b: Json, address: Json| {
            json!({
                "server": {"address": "192.0.2.1"},
                "players": [{"playerId": a, "displayName": "Ada", "ip": address}, {"GUID": b, "player_id": ""}],
                "events": [{"victimPlayerId": a, "killer": a, "attackerId": b, "target": "barrel"}, {"playerId": hashed("c")}],
            })
        };
        let mut sent = report("a".into(), 7.into(), "192.0.2.2".into());
        hash_ids(&mut sent, "league");
        assert_eq!(sent, report(hashed("a").into(), hashed("7").into(), hashed("192.0.2.2").into()));
    }
}
