//! The check in `schema.rs` against each shape of schema that utoipa derives. A lax check would pass every other test.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::{Value, json};
use utoipa::{OpenApi, ToSchema};

use crate::schema::check;

#[derive(OpenApi)]
#[openapi(components(schemas(Visit)))]
struct Document;

#[derive(Serialize, ToSchema)]
struct Visit {
    #[serde(flatten)]
    place: Place,
    #[serde(flatten)]
    ending: Ending,
    /// A description stands beside the reference.
    previous: Option<Place>,
    position: (f64, f64),
    counts: BTreeMap<String, u32>,
    /// Any JSON.
    extra: Value,
}

#[derive(Serialize, ToSchema)]
struct Place {
    map: String,
}

#[derive(Serialize, ToSchema)]
#[serde(tag = "ending")]
enum Ending {
    Left { seconds: u32 },
    Kicked { reason: Option<String> },
}

fn visit(ending: Ending, previous: Option<Place>) -> Value {
    let (place, counts) = (Place { map: "harbour".into() }, BTreeMap::from([("laps".into(), 3)]));
    json!(Visit { place, ending, previous, position: (1.0, 2.5), counts, extra: json!([{"any": null}]) })
}

fn fits(value: &Value) -> bool {
    check(&json!(Document::openapi()), value, &json!({"$ref": "#/components/schemas/Visit"})).is_ok()
}

#[test]
fn what_serde_writes_fits() {
    assert!(fits(&visit(Ending::Left { seconds: 5 }, None)));
    assert!(fits(&visit(Ending::Kicked { reason: None }, Some(Place { map: "dam".into() }))));
}

#[test]
fn a_wrong_or_undocumented_field_does_not_fit() {
    let changes = [
        ("unheardOf", json!(1)),
        ("reason", json!("a field of the other variant")),
        ("ending", json!("Vanished")),
        ("seconds", json!(0.5)),
        ("map", json!(null)),
        ("previous", json!({"map": "dam", "unheardOf": 1})),
        ("previous", json!({})),
        ("position", json!([1, 2, 3])),
        ("counts", json!({"laps": "three"})),
    ];
    for (key, wrong) in changes {
        let mut value = visit(Ending::Left { seconds: 5 }, None);
        value[key] = wrong;
        assert!(!fits(&value), "{value}");
    }
}

#[test]
fn a_missing_field_of_any_part_does_not_fit() {
    for key in ["map", "ending", "seconds", "counts"] {
        let mut value = visit(Ending::Left { seconds: 5 }, None);
        value.as_object_mut().unwrap().remove(key);
        assert!(!fits(&value), "{value}");
    }
}

#[test]
fn one_of_means_exactly_one_and_a_missing_schema_allows_nothing() {
    let options = json!([{"type": "integer"}, {"type": "number"}]);
    let schemas = [json!({"anyOf": options}), json!({"oneOf": options}), Value::Null];

    assert_eq!(schemas.map(|schema| check(&Value::Null, &json!(1), &schema).is_ok()), [true, false, false]);
}
