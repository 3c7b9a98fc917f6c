//! The API's description of itself.

use axum::{http::header::CONTENT_TYPE, response::IntoResponse};

const DOCUMENT: &str = include_str!("openapi.json");

pub(super) async fn document() -> impl IntoResponse {
    ([(CONTENT_TYPE, "application/json")], DOCUMENT)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use matchspool_queue::MemoryDisk;
    use serde_json::Value;

    use super::*;
    use crate::{Aggregator, Config, Engine};

    /// The black-box tests check the other direction: that each documented route answers as described.
    #[test]
    fn every_route_is_documented() {
        let engine = Engine::open(MemoryDisk::default(), Config::default(), 0).unwrap();
        // A router tells its paths in no other way.
        let router = format!("{:?}", Aggregator::new(engine).api_routes());
        let is_api = |text: &&str| ["/api/v1/", "/admin/"].iter().any(|it| text.starts_with(it) && text != it);
        let routed: BTreeSet<&str> = router.split('"').filter(is_api).filter(|path| !path.contains("{*")).collect();

        let document: Value = serde_json::from_str(DOCUMENT).unwrap();
        let documented = document["paths"].as_object().unwrap().keys().map(String::as_str).collect();

        assert!(routed.contains("/api/v1/matches/{id}"), "the router no longer shows its paths: {router}");
        assert_eq!(routed.difference(&documented).collect::<Vec<_>>(), [&""; 0], "missing from openapi.json");
    }
}
