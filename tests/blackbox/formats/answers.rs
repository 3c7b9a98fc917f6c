//! Holding what the API serves today against what a release served.

use axum::{body::Body, http::Request};
use matchspool_aggregator::Aggregator;
use serde_json::Value;
use tower::ServiceExt;

use crate::harness::block_on;

/// How far a rating that is worked out today may be from a fixture's: by the same method, and with `tau`.
pub(super) const LAST_BITS: f64 = 1e-9;
pub(super) const TAU_MOVES_BY: f64 = 0.01;

pub(super) fn api(aggregator: &Aggregator, path: &str) -> Value {
    block_on(async {
        let request = Request::get(format!("/api/v1/{path}")).body(Body::empty()).unwrap();
        let body = aggregator.api_routes().oneshot(request).await.unwrap().into_body();
        serde_json::from_slice(&axum::body::to_bytes(body, usize::MAX).await.unwrap()).unwrap()
    })
}

#[track_caller]
pub(super) fn assert_serves(aggregator: &Aggregator, answers_by_path: &Value) {
    assert_serves_near(aggregator, answers_by_path, 0.0);
}

#[track_caller]
pub(super) fn assert_serves_near(aggregator: &Aggregator, answers_by_path: &Value, tolerance: f64) {
    for (path, answer) in answers_by_path.as_object().unwrap() {
        assert_near(answer, &api(aggregator, path), path, tolerance);
    }
}

/// A later release may add fields. A `tolerance` is for what is scored or rated anew, and so also names today's rules.
#[track_caller]
pub(super) fn assert_near(old: &Value, new: &Value, place: &str, tolerance: f64) {
    let is_rating = [".mu", ".sigma", ".rating", ".ratingBefore"].iter().any(|field| place.ends_with(field));
    match (old, new) {
        (Value::Object(old), _) => {
            old.iter().for_each(|(key, old)| assert_near(old, &new[key], &format!("{place}.{key}"), tolerance));
        }
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
            old.iter().zip(new).for_each(|(old, new)| assert_near(old, new, place, tolerance));
        }
        _ if tolerance > 0.0 && place.ends_with(".rulesVersion") => assert!(new.is_string(), "{place}"),
        _ if tolerance > 0.0 && is_rating => {
            assert!((old.as_f64().unwrap() - new.as_f64().unwrap()).abs() < tolerance, "{place}: {new}, not {old}");
        }
        _ => assert_eq!(old, new, "{place}"),
    }
}
