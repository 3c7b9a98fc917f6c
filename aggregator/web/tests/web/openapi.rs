//! The OpenAPI document is whole. The black-box tests check that each documented route answers as described.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::harness::Rig;

#[test]
fn every_route_is_documented() {
    let rig = Rig::new();
    // A router tells its paths in no other way.
    let router = format!("{:?}", rig.web.routes());
    let is_route =
        |text: &&str| text.strip_prefix("/api/v1/").is_some_and(|rest| !rest.is_empty() && !rest.contains('*'));
    let routed: BTreeSet<&str> = router.split('"').filter(is_route).collect();

    let document: Value = serde_json::from_str(&rig.get("/openapi.json")).unwrap();
    let documented = document["paths"].as_object().unwrap().keys().map(String::as_str).collect();

    assert!(routed.contains("/api/v1/matches/{id}"), "the router no longer shows its paths: {router}");
    assert_eq!(routed.difference(&documented).collect::<Vec<_>>(), [&""; 0], "these are not documented");
}

#[test]
fn every_reference_leads_somewhere() {
    let text = Rig::new().get("/openapi.json");
    let document: Value = serde_json::from_str(&text).unwrap();

    let targets: Vec<&str> = text.split('"').filter_map(|text| text.strip_prefix('#')).collect();

    assert!(targets.contains(&"/components/schemas/Match"));
    for target in targets {
        assert!(document.pointer(target).is_some(), "{target}");
    }
}
