//! The far end of a webhook, which deduplicates by key as a real one would.

use std::collections::BTreeMap;

use matchspool_aggregator::sinks::{Answer, Request, Response};
use serde_json::Value;

use crate::world::{Bug, Scene};

#[derive(Default)]
pub(crate) struct Receiver {
    pub(crate) is_dead: bool,
    /// By idempotency key.
    pub(crate) bodies: BTreeMap<String, Value>,
}

impl Receiver {
    pub(crate) fn answer(&mut self, scene: &mut Scene<'_>, request: &Request) -> Result<Answer, String> {
        if self.is_dead || scene.strikes("a sink is unreachable", 8) {
            return Ok(if scene.has(Bug::TakeSilenceForDelivery) {
                Ok(Response::new(200))
            } else {
                Err("refused".into())
            });
        }
        if scene.strikes("a sink fails", 8) {
            return Ok(Ok(Response::new(*scene.random.choice(&[401, 429, 500, 503]).unwrap())));
        }

        let key = request.headers["webhook-id"].to_str().unwrap();
        let body: Value = serde_json::from_slice(&request.body).unwrap();
        match self.bodies.insert(key.into(), body.clone()) {
            Some(first) if first != body => return Err(format!("the key {key} stood for both {first} and {body}")),
            Some(_) => scene.note("a sink gets an item again"),
            None => {}
        }
        Ok(if scene.strikes("a sink's answer is lost", 8) { Err("timed out".into()) } else { Ok(Response::new(200)) })
    }
}
