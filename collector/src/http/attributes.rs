//! Attributes as senders write them, which can be nested, turned into the flat and typed ones that are stored.

use std::collections::BTreeMap;

use matchspool_proto::{
    is_hashed_player_id,
    limits::{MAX_ATTRIBUTES, MAX_NAME_BYTES},
    v1,
};
use matchspool_scoring::Privacy;
use serde_json::{Map, Number, Value};

pub(super) type Attributes = BTreeMap<String, v1::Value>;

/// Why a record's attributes cannot be stored.
#[derive(Debug, thiserror::Error)]
pub(super) enum AttributeError {
    #[error("it has over {MAX_ATTRIBUTES} attributes, counting each field of a nested one and each player in a list")]
    TooMany,
    #[error("the key of an attribute is over {MAX_NAME_BYTES} bytes")]
    KeyTooLong,
}

/// Hashes the ids in attributes of which some are nested. Only the nesting shows that some fields are ids, so this comes before
/// [`flatten`]. Flat attributes are left to the scrubbing of their records. `player_id` is the record's own, if it has one.
pub(super) fn hash_nested(sent: &mut Map<String, Value>, player_id: Option<&str>, privacy: &Privacy) {
    if sent.values().any(|value| value.is_object() || value.is_array()) {
        privacy.scrub_attributes(sent, player_id);
    }
}

/// An object gives an attribute for each of its fields, as in `position.x`, and a list gives its JSON as text.
pub(super) fn flatten(sent: Map<String, Value>) -> Result<Attributes, AttributeError> {
    let mut flat = Attributes::new();
    sent.into_iter().try_for_each(|(key, value)| add(key, value, &mut flat)).map(|()| flat)
}

fn add(key: String, value: Value, flat: &mut Attributes) -> Result<(), AttributeError> {
    if key.len() > MAX_NAME_BYTES {
        return Err(AttributeError::KeyTooLong);
    }
    let is_player = |item: &Value| item.as_str().is_some_and(is_hashed_player_id);
    let typed = match value {
        Value::Null => return Ok(()),
        Value::Bool(flag) => flag.into(),
        Value::Number(number) => number_value(&number),
        Value::String(text) => text.into(),
        Value::Object(fields) => {
            return fields.into_iter().try_for_each(|(name, field)| add(format!("{key}.{name}"), field, flat));
        }
        // As one text under a key such as `playerIds`, the list would be taken for a single id and hashed again.
        Value::Array(items) if items.is_empty() || items.iter().any(is_player) => {
            return items
                .into_iter()
                .enumerate()
                .try_for_each(|(index, item)| add(format!("{key}.{index}"), item, flat));
        }
        list @ Value::Array(_) => list.to_string().into(),
    };
    flat.insert(key, typed);
    if flat.len() > MAX_ATTRIBUTES { Err(AttributeError::TooMany) } else { Ok(()) }
}

fn number_value(number: &Number) -> v1::Value {
    match (number.as_i64(), number.as_f64()) {
        (Some(whole), _) => whole.into(),
        (None, Some(real)) if number.is_f64() => real.into(),
        // A whole number this large is an id or a seed, of which a float would lose the last digits.
        (None, _) => number.to_string().into(),
    }
}
