//! Lets a body of records have `{"floor": 3}` where protobuf's JSON mapping wants `{"floor": {"intValue": 3}}`.

use matchspool_scoring::Privacy;
use serde_json::{Map, Value, json};

use super::{
    attributes::{self, AttributeError},
    fields::Mistakes,
};

/// The fields of the records that map names to a `Value`.
const VALUE_MAPS: [&str; 7] = ["attributes", "config", "context", "extra", "settings", "stats", "track"];

/// The fields of a `Value`, under both names that the mapping takes.
const KINDS: [&str; 8] =
    ["stringValue", "intValue", "doubleValue", "boolValue", "string_value", "int_value", "double_value", "bool_value"];

/// Gives every plain value in `object` the form that the mapping wants. `prefix` is the path that leads to its fields.
pub(super) fn add_types(object: &mut Map<String, Value>, prefix: &str, privacy: &Privacy, mistakes: &Mistakes) {
    let player_id = object.get("playerId").or(object.get("player_id")).and_then(Value::as_str).map(str::to_owned);
    for (key, value) in object {
        match value {
            Value::Object(values) if VALUE_MAPS.contains(&key.as_str()) => {
                if let Err(error) = add_types_to_values(values, player_id.as_deref(), privacy) {
                    mistakes.add(format!("{prefix}{key}"), error.to_string());
                }
            }
            // No field of the records has a long name, and the mapping refuses this one by itself.
            _ if key.len() > 64 => {}
            Value::Object(fields) => add_types(fields, &format!("{prefix}{key}."), privacy, mistakes),
            Value::Array(items) => {
                for (index, item) in items.iter_mut().enumerate() {
                    let Value::Object(fields) = item else { continue };
                    add_types(fields, &format!("{prefix}{key}[{index}]."), privacy, mistakes);
                }
            }
            _ => {}
        }
    }
}

fn add_types_to_values(
    values: &mut Map<String, Value>,
    player_id: Option<&str>,
    privacy: &Privacy,
) -> Result<(), AttributeError> {
    let (typed, mut plain): (Map<_, _>, Map<_, _>) =
        std::mem::take(values).into_iter().partition(|(_, it)| has_type(it));
    attributes::hash_nested(&mut plain, player_id, privacy);
    values.extend(attributes::flatten(plain)?.into_iter().map(|(key, value)| (key, json!(value))).chain(typed));
    Ok(())
}

fn has_type(value: &Value) -> bool {
    value.as_object().is_some_and(|fields| fields.keys().all(|key| KINDS.contains(&key.as_str())))
}
