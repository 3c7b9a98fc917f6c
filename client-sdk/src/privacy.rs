//! Hashing the player ids of a finished report before it leaves the process. The aggregator has the thorough version.

use std::collections::HashSet;

use matchspool_proto::{FieldName, hash_player_id};
use serde_json::Value as Json;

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
                let name = FieldName::new(key);
                let is_player_address = name.is_address() && !matches!(place, Place::Report | Place::Server);
                let place = match (place, name.as_str()) {
                    _ if is_player_address || name.is_player_id() => Place::Id,
                    (Place::Report, "server" | "settings" | "track") | (Place::Server, _) => Place::Server,
                    _ if name.is_role() || name.is_role_id() => Place::Role,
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
