//! Attributes as senders write them, which can be nested, turned into the flat and typed ones that are stored.

use std::collections::BTreeMap;

use matchspool_proto::{
    is_hashed_player_id,
    limits::{MAX_ATTRIBUTES, MAX_NAME_BYTES},
    v1,
};
use matchspool_scoring::Privacy;
use serde_json::{Map, Number, Value};

/// The attributes of one record. Of two with the same key, the later one stands.
pub(super) struct Attributes<'a> {
    privacy: &'a Privacy,
    pub(super) flat: BTreeMap<String, v1::Value>,
}

/// Why a record's attributes cannot be stored.
#[derive(Debug, thiserror::Error)]
pub(super) enum AttributeError {
    #[error("it has over {MAX_ATTRIBUTES} attributes, counting each field of a nested one")]
    TooMany,
    #[error("the key of an attribute is over {MAX_NAME_BYTES} bytes")]
    KeyTooLong,
}

impl<'a> Attributes<'a> {
    pub(super) fn new(privacy: &'a Privacy) -> Self {
        Self { privacy, flat: BTreeMap::new() }
    }

    pub(super) fn add(&mut self, key: String, value: v1::Value) -> Result<(), AttributeError> {
        if key.len() > MAX_NAME_BYTES {
            return Err(AttributeError::KeyTooLong);
        }
        self.flat.insert(key, value);
        if self.flat.len() > MAX_ATTRIBUTES { Err(AttributeError::TooMany) } else { Ok(()) }
    }

    /// An object gives an attribute for each of its fields, as in `position.x`, and a list gives its JSON as text.
    pub(super) fn add_json(&mut self, key: String, value: Value) -> Result<(), AttributeError> {
        if !value.is_object() && !value.is_array() {
            return self.flatten(key, value);
        }
        // Only the nesting shows that some fields are ids, so those are hashed before it is lost.
        let mut document = Value::Object(Map::from_iter([(key, value)]));
        self.privacy.scrub(&mut document);
        let Value::Object(fields) = document else { return Ok(()) };
        fields.into_iter().try_for_each(|(key, value)| self.flatten(key, value))
    }

    fn flatten(&mut self, key: String, value: Value) -> Result<(), AttributeError> {
        let is_player = |item: &Value| item.as_str().is_some_and(is_hashed_player_id);
        match value {
            Value::Null => Ok(()),
            Value::Bool(flag) => self.add(key, flag.into()),
            Value::Number(number) => self.add(key, number_value(&number)),
            Value::String(text) => self.add(key, text.into()),
            // The key is part of each field's own, so a long one is refused before it is copied.
            _ if key.len() > MAX_NAME_BYTES => Err(AttributeError::KeyTooLong),
            Value::Object(fields) => {
                fields.into_iter().try_for_each(|(name, field)| self.flatten(format!("{key}.{name}"), field))
            }
            // As one text under a key such as `playerIds`, the list would be taken for a single id and hashed again.
            Value::Array(items) if !items.is_empty() && items.iter().all(is_player) => {
                items.into_iter().enumerate().try_for_each(|(index, item)| self.flatten(format!("{key}.{index}"), item))
            }
            list @ Value::Array(_) => self.add(key, list.to_string().into()),
        }
    }
}

fn number_value(number: &Number) -> v1::Value {
    match (number.as_i64(), number.as_f64()) {
        (Some(whole), _) => whole.into(),
        (None, Some(real)) if number.is_f64() => real.into(),
        // A whole number this large is an id or a seed, of which a float would lose the last digits.
        (None, _) => number.to_string().into(),
    }
}
