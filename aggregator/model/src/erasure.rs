//! What erasing a player does to each kind of thing.
//!
//! What is about the player alone goes. A match or a crash stays, with a stand-in that nothing links to the player, so
//! that everyone else's scores still add up. Events stay as nobody's.

use bytes::Bytes;
use matchspool_proto::{
    hash_player_id,
    v1::{MatchRecord, Records, match_record::Change, value::Kind},
};
use memchr::memmem;
use prost::Message;
use serde_json::{Value, value::RawValue};

use crate::{
    Body, Packed,
    documents::{Document, Match},
    events::EventBatch,
    packed::Encoded,
    player_ids,
    values::Opaque,
};

/// The name of an erased player's stand-in.
pub const ERASED_NAME: &str = "(erased)";

/// The erasure of one player from one project.
#[derive(Clone, PartialEq, Message)]
pub struct Erasure {
    /// Erasures are numbered from 1. Whatever is stored notes how many there had been, so an erasure reaches only what
    /// was stored before it, however long it takes to get there.
    #[prost(uint64, tag = "1")]
    pub number: u64,
    /// The player's project.
    #[prost(string, tag = "2")]
    pub project: String,
    /// The player's hashed id.
    #[prost(string, tag = "3")]
    pub player_id: String,
}

/// What an erasure made of something.
#[derive(Debug)]
pub enum Erased<T> {
    /// It does not mention the player.
    Untouched,
    /// This takes its place.
    Changed(T),
    /// It was about the player alone.
    Removed,
}

impl Erasure {
    /// Whether it reaches what `project` stored when there had been `erasures_before`.
    pub fn reaches(&self, project: &str, erasures_before: u64) -> bool {
        self.project == project && erasures_before < self.number
    }

    /// Erases the player from an item's body.
    pub fn body(&self, body: &Body) -> Erased<Body> {
        match body {
            Body::Document(packed) => match self.document(packed) {
                Erased::Untouched => Erased::Untouched,
                Erased::Changed(packed) => Erased::Changed(Body::Document(packed)),
                Erased::Removed => Erased::Removed,
            },
            Body::Events(batch) => match self.events(batch) {
                Some(batch) => Erased::Changed(Body::Events(Box::new(batch))),
                None => Erased::Untouched,
            },
            Body::Heartbeat(_) => Erased::Untouched,
        }
    }

    /// Erases the player from a document.
    pub fn document(&self, packed: &Packed) -> Erased<Packed> {
        let encoded = packed.unpack();
        let Some(mut document) = encoded.decode() else { return Erased::Untouched };
        match &mut document {
            Document::DeadBatch(batch) if self.is_in_batch(&batch.input) => return Erased::Removed,
            _ if !self.is_in(&encoded.0) => return Erased::Untouched,
            Document::Match(scored) => self.hide_name(scored),
            other if other.player_id() == Some(&self.player_id) => return Erased::Removed,
            _ => {}
        }

        // A game can put an id in any text. The stand-in is as long as the id, so it can take its place byte for byte.
        let (mut encoded, stand_in) = (Encoded::new(&document), self.stand_in());
        let starts: Vec<usize> = memmem::find_iter(&encoded.0, &self.player_id).collect();
        for start in starts {
            let place = encoded.0[start..].iter_mut().take(self.player_id.len());
            place.zip(stand_in.bytes()).for_each(|(old, new)| *old = new);
        }
        Erased::Changed(encoded.pack())
    }

    /// The events without the player's id, or `None` if they do not have it.
    pub fn events(&self, batch: &EventBatch) -> Option<EventBatch> {
        let mut records = batch.open();
        self.take_out_of(&mut records).then(|| EventBatch::pack(&records))
    }

    /// Takes the player's id out of every event, and says whether any had it.
    pub fn take_out_of(&self, records: &mut Records) -> bool {
        let mut was_there = false;
        let own_ids = records.events.iter_mut().map(|event| &mut event.player_id);
        for text in records.dictionary.iter_mut().chain(own_ids).filter(|text| **text == self.player_id) {
            text.clear();
            was_there = true;
        }
        for event in &mut records.events {
            let attributes = event.attributes.len();
            event.attributes.retain(|_, value| !self.is_value(value.kind.as_ref()));
            was_there |= event.attributes.len() < attributes;
        }
        was_there
    }

    /// An encoded `MatchRecord` without the player, or `None` if it does not have them.
    pub fn match_record(&self, encoded: &Bytes) -> Option<Bytes> {
        if !self.is_in(encoded) {
            return None;
        }
        let mut record = MatchRecord::decode(encoded.clone()).ok()?;
        match &mut record.change {
            Some(Change::Join(join)) if join.player_id == self.player_id => {
                join.player_id = self.stand_in();
                join.display_name = ERASED_NAME.into();
            }
            Some(Change::Event(event)) => event.attributes.retain(|_, value| !self.is_value(value.kind.as_ref())),
            _ => return None,
        }
        Some(record.encode_to_vec().into())
    }

    /// Whether an encoded `AdmittedBatch` holds the id, as it is or once opened.
    pub fn is_in_batch(&self, entry: &Bytes) -> bool {
        player_ids::in_batch(entry).contains(&self.player_id)
    }

    /// The id that takes the player's place in matches and crashes.
    pub fn stand_in(&self) -> String {
        Self::stand_in_of(self.number)
    }

    /// The [`stand_in`](Self::stand_in) of the erasure with this number.
    pub fn stand_in_of(number: u64) -> String {
        hash_player_id("erased", &number.to_string())
    }

    fn is_in(&self, bytes: &[u8]) -> bool {
        memmem::find(bytes, self.player_id.as_bytes()).is_some()
    }

    fn is_value(&self, value: Option<&Kind>) -> bool {
        matches!(value, Some(Kind::StringValue(text)) if *text == self.player_id)
    }

    /// Removes from a match whatever tells who the player is, apart from their id.
    fn hide_name(&self, scored: &mut Match) {
        let mut name = None;
        for player in scored.players.iter_mut().filter(|player| player.player_id == self.player_id) {
            name = player.display_name.replace(ERASED_NAME.into());
            player.other.retain(|_, value| !may_be_personal(&value.parse()));
        }
        if let (Some(name), Some(events)) = (name, &mut scored.events) {
            *events = without_name(events, &name);
        }

        let mut report = scored.report.parse();
        let listed = report.get_mut("players").and_then(Value::as_array_mut).into_iter().flatten();
        for player in listed.filter(|player| player["playerId"] == self.player_id).filter_map(Value::as_object_mut) {
            player.retain(|field, value| ["playerId", "team"].contains(&field.as_str()) || !may_be_personal(value));
            player.insert("displayName".into(), ERASED_NAME.into());
        }
        scored.report = Opaque::new(&report);
    }
}

/// A report keeps fields that no rule knows, and any text among them may be personal, unless it is a length of time.
fn may_be_personal(value: &Value) -> bool {
    value.as_str().is_some_and(|text| !text.starts_with("PT"))
}

/// A match's events, with `name` replaced wherever it stands by itself. They are parsed one at a time, as there can be
/// hundreds of thousands.
fn without_name(events: &Opaque, name: &str) -> Opaque {
    fn replace(value: &mut Value, name: &str) {
        match value {
            Value::String(text) if text == name => *text = ERASED_NAME.into(),
            Value::Array(elements) => elements.iter_mut().for_each(|element| replace(element, name)),
            Value::Object(fields) => fields.values_mut().for_each(|field| replace(field, name)),
            _ => {}
        }
    }

    let each: Vec<&RawValue> = serde_json::from_str(events.json()).unwrap_or_default();
    let hidden = each.into_iter().map(|json| {
        let mut event = serde_json::from_str(json.get()).unwrap_or_default();
        replace(&mut event, name);
        Opaque::new(&event)
    });
    Opaque::new(&hidden.collect::<Vec<_>>())
}
