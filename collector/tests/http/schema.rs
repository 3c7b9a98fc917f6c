//! Holding JSON against the schemas of an OpenAPI document. The black-box tests use it for the API's too.

use serde_json::{Value, json};

pub(crate) fn resolve<'a>(document: &'a Value, node: &'a Value) -> &'a Value {
    node["$ref"].as_str().map_or(node, |target| document.pointer(&target[1..]).unwrap())
}

/// Stricter than JSON Schema: where a schema lists properties, no other may appear unless it says so.
pub(crate) fn conforms(document: &Value, value: &Value, schema: &Value) {
    let schema = resolve(document, schema);
    if let Some(options) = schema["anyOf"].as_array() {
        let fitting = options.iter().find(|option| has_type(value, resolve(document, option)));
        return conforms(document, value, fitting.unwrap_or_else(|| panic!("{value} is no {schema}")));
    }
    let is_listed = schema["enum"].as_array().is_none_or(|any| any.contains(value));
    assert!(has_type(value, schema) && is_listed, "{value} is no {schema}");

    for key in schema["required"].as_array().into_iter().flatten().filter(|_| value.is_object()) {
        assert!(value.get(key.as_str().unwrap()).is_some(), "{value} lacks {key}");
    }
    for (key, field) in value.as_object().into_iter().flatten() {
        match schema["properties"].get(key).or(schema.get("additionalProperties")) {
            Some(own) if *own == true || *own == json!({}) => {}
            Some(own) => conforms(document, field, own),
            None => assert!(schema.get("properties").is_none(), "{key} of {value} is not documented"),
        }
    }
    value.as_array().into_iter().flatten().for_each(|item| conforms(document, item, &schema["items"]));
}

fn has_type(value: &Value, schema: &Value) -> bool {
    let allows =
        |kind: &str| schema["type"] == kind || schema["type"].as_array().is_some_and(|any| any.contains(&json!(kind)));
    match value {
        Value::Null => allows("null"),
        Value::Bool(_) => allows("boolean"),
        Value::Number(number) => allows("number") || (!number.is_f64() && allows("integer")),
        Value::String(_) => allows("string"),
        Value::Array(_) => allows("array"),
        Value::Object(_) => allows("object"),
    }
}
