//! Holding JSON against the schemas of an OpenAPI document. The black-box tests use it for the API's too.

use serde_json::{Value, json};

/// Keywords that say nothing about which values are allowed.
const ANNOTATIONS: [&str; 5] = ["description", "title", "default", "example", "examples"];

/// How a value departs from its schema.
#[derive(Debug)]
pub(crate) struct Mismatch(String);

pub(crate) fn resolve<'a>(document: &'a Value, node: &'a Value) -> &'a Value {
    node["$ref"].as_str().map_or(node, |target| resolve(document, document.pointer(&target[1..]).unwrap()))
}

/// Panics unless `value` passes [`check`].
#[track_caller]
pub(crate) fn conforms(document: &Value, value: &Value, schema: &Value) {
    if let Err(Mismatch(how)) = check(document, value, schema) {
        panic!("{how}");
    }
}

/// Stricter than JSON Schema: where a schema lists properties, no other may appear unless it says so.
pub(crate) fn check(document: &Value, value: &Value, schema: &Value) -> Result<(), Mismatch> {
    check_combined(document, value, vec![schema], Vec::new())
}

/// Takes the `pending` schemas apart until only plain `parts` are left, all of which `value` must fit.
///
/// The parts are checked together, because a struct with a flattened field is an `allOf` of which each part lists
/// only some of the properties. A flattened enum is a `oneOf` among those parts.
fn check_combined<'a>(
    document: &'a Value,
    value: &Value,
    mut pending: Vec<&'a Value>,
    mut parts: Vec<&'a Value>,
) -> Result<(), Mismatch> {
    let Some(schema) = pending.pop().map(|schema| resolve(document, schema)) else {
        return check_parts(document, value, &parts);
    };
    let is_combined = ["allOf", "oneOf", "anyOf"].iter().any(|keyword| schema.get(keyword).is_some());
    if !is_combined || schema.get("type").is_some() {
        parts.push(schema);
    }
    pending.extend(list(&schema["allOf"]));

    let Some(options) = schema.get("oneOf").or(schema.get("anyOf")) else {
        return check_combined(document, value, pending, parts);
    };
    let try_option = |option| check_combined(document, value, [&pending[..], &[option]].concat(), parts.clone());
    let mismatches: Vec<String> = list(options).iter().filter_map(|option| Some(try_option(option).err()?.0)).collect();
    match list(options).len() - mismatches.len() {
        0 => Err(Mismatch(format!("no option fits: {}", mismatches.join("; ")))),
        2.. if schema.get("oneOf").is_some() => Err(Mismatch(format!("{value} is more than one of {options}"))),
        _ => Ok(()),
    }
}

fn check_parts(document: &Value, value: &Value, parts: &[&Value]) -> Result<(), Mismatch> {
    for schema in parts.iter().filter(|schema| !allows_anything(schema)) {
        let is_listed = schema["enum"].as_array().is_none_or(|allowed| allowed.contains(value));
        if !has_type(value, schema) || !is_listed {
            return Err(Mismatch(format!("{value} is no {schema}")));
        }

        let is_missing = |key: &&Value| value.is_object() && value.get(key.as_str().unwrap()).is_none();
        if let Some(key) = list(&schema["required"]).iter().find(is_missing) {
            return Err(Mismatch(format!("{value} lacks {key}")));
        }
        for (index, item) in list(value).iter().enumerate() {
            check(document, item, schema["prefixItems"].get(index).unwrap_or(&schema["items"]))?;
        }
    }

    for (key, field) in value.as_object().into_iter().flatten() {
        let mut schemas: Vec<&Value> = parts.iter().filter_map(|part| part["properties"].get(key)).collect();
        if schemas.is_empty() {
            schemas.extend(parts.iter().filter_map(|part| part.get("additionalProperties")));
        }
        if schemas.is_empty() && parts.iter().any(|part| part.get("properties").is_some()) {
            return Err(Mismatch(format!("{key} of {value} is not documented")));
        }
        schemas.into_iter().try_for_each(|schema| check(document, field, schema))?;
    }
    Ok(())
}

/// A schema that is missing allows nothing, so that a misspelt name fails a test.
fn allows_anything(schema: &Value) -> bool {
    *schema == true || schema.as_object().is_some_and(|all| all.keys().all(|key| ANNOTATIONS.contains(&key.as_str())))
}

fn has_type(value: &Value, schema: &Value) -> bool {
    let allows = |kind: &str| schema["type"] == kind || list(&schema["type"]).contains(&json!(kind));
    match value {
        Value::Null => allows("null"),
        Value::Bool(_) => allows("boolean"),
        Value::Number(number) => allows("number") || (!number.is_f64() && allows("integer")),
        Value::String(_) => allows("string"),
        Value::Array(_) => allows("array"),
        Value::Object(_) => allows("object"),
    }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
