//! Erasing one player.
//!
//! What is about the player alone goes. A match or a crash stays, with a stand-in that nothing links to the player, so
//! that everyone else's scores still add up.

use bytes::Bytes;
use matchspool_proto::{hash_player_id, v1::AdmittedBatch};
use matchspool_queue::Result;
use prost::Message;
use serde_json::{Value, json};

use crate::{
    Engine,
    engine::Context,
    intake, sinks,
    views::{
        documents::{self, Collection},
        events, players,
    },
};

pub(crate) const ERASED_NAME: &str = "(erased)";

impl Engine {
    /// Erases the player with this id, hashed or raw, from everything that `project` has stored. Returns the hashed
    /// id and how much of each kind was touched.
    pub fn erase_player(&self, project: &str, player_id: &str, now_ms: i64) -> Result<Value> {
        let player_id = hash_player_id(&self.config().project(project).namespace, player_id);
        self.write(now_ms, |context| erase(context, project, &player_id))
    }
}

/// `player_id` is hashed.
pub(crate) fn erase(context: Context<'_>, project: &str, player_id: &str) -> Result<Value> {
    let txn = context.txn;
    let stand_in = hash_player_id("erased", &txn.next_number("erasures")?.to_string());
    let mut erased = json!({
                   "ratings": players::erase_player(txn, project, player_id)?,
                   "eventBatches": events::erase_player(txn, project, player_id)?,
                   "openMatchParts": intake::erase_player(txn, project, player_id, &stand_in)?,
    "sinkItems": sinks::erase_player(txn, project, player_id, &stand_in)?,
               });
    for collection in Collection::ALL {
        let touched = match collection {
            Collection::DeadBatches => {
                documents::remove_by_input(txn, project, collection, |input| mentions(input.into(), player_id))?
            }
            _ => documents::erase_player(txn, project, collection, player_id, |document| {
                let is_theirs = document["playerId"] == *player_id;
                redact(document, player_id, &stand_in);
                !is_theirs
            })?,
        };
        erased[collection.name()] = touched.into();
    }
    Ok(json!({"playerId": player_id, "erased": erased}))
}

/// Replaces a player's id wherever it stands in `document`, and their name wherever it stands by itself.
pub(crate) fn redact(document: &mut Value, player_id: &str, stand_in: &str) {
    let mut name = None;
    let players = document.get_mut("players").and_then(Value::as_array_mut).into_iter().flatten();
    for player in players.filter(|player| player["playerId"] == player_id).filter_map(Value::as_object_mut) {
        name = player.insert("displayName".into(), ERASED_NAME.into());
        // A report keeps fields that no rule knows, and any text among them may be personal.
        let is_needed =
            |field: &str, text: &str| ["playerId", "displayName", "team"].contains(&field) || text.starts_with("PT");
        player.retain(|field, value| value.as_str().is_none_or(|text| is_needed(field, text)));
    }
    if let (Some(Value::String(name)), Some(events)) = (name, document.get_mut("events")) {
        replace(events, &name, ERASED_NAME);
    }
    replace(document, player_id, stand_in);
}

fn replace(value: &mut Value, old: &str, new: &str) {
    match value {
        Value::String(text) if text == old => *text = new.into(),
        Value::Array(elements) => elements.iter_mut().for_each(|element| replace(element, old, new)),
        Value::Object(fields) => fields.values_mut().for_each(|field| replace(field, old, new)),
        _ => {}
    }
}

/// Whether a batch that was set aside holds the id, as it is or once opened.
fn mentions(entry: Bytes, player_id: &str) -> bool {
    let batch = AdmittedBatch::decode(entry.clone()).ok().and_then(|admitted| admitted.batch);
    let opened = batch.and_then(|batch| batch.open(&batch.read_header().ok()?).ok()).unwrap_or_default();
    [&entry[..], &opened.encode_to_vec()]
        .iter()
        .any(|bytes| bytes.windows(player_id.len()).any(|it| it == player_id.as_bytes()))
}
