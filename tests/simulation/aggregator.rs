//! The aggregator: the product's engine, and a courier for each sink.

use std::time::Duration;

use axum::{body::Body, http::Request};
use bytes::Bytes;
use matchspool_aggregator::{
    Config, Engine, LedgerLine,
    sinks::{Courier, Next, Sink, Target},
};
use matchspool_proto::v1::AdmittedBatch;
use prost::Message;
use serde_json::Value;
use tower::ServiceExt;

use crate::{
    machine::Machine,
    receiver::Receiver,
    world::{Bug, PROJECTS, Scene},
};

pub(crate) struct Aggregator {
    machine: Machine<Running>,
    pub(crate) receivers: [Receiver; 2],
}

struct Running {
    aggregator: matchspool_aggregator::Aggregator,
    couriers: [Courier; 2],
}

impl Aggregator {
    pub(crate) fn new() -> Self {
        Self { machine: Machine::new(), receivers: Default::default() }
    }

    pub(crate) fn step(&mut self, scene: &mut Scene<'_>) -> Result<(), String> {
        self.machine.step(scene, |disk, now_ms| {
            let sinks = ["first", "second"].map(|name| Sink::new(name, Target::Webhook(None), Default::default()));
            let couriers = sinks.each_ref().map(Courier::new);
            let config = Config { match_grace: Duration::from_secs(4), sinks: sinks.into(), ..Config::default() };
            Ok(Running {
                aggregator: matchspool_aggregator::Aggregator::new(Engine::open(disk, config, now_ms)?),
                couriers,
            })
        })?;

        let now_ms = self.machine.clock_ms(scene);
        if scene.now_ms % 1000 == 0
            && let Some(outcome) = self.engine().map(|engine| engine.maintain(now_ms))
        {
            self.machine.survive(scene, outcome)?;
        }
        (0..self.receivers.len()).try_for_each(|sink| self.deliver(scene, sink))
    }

    /// Says whether the batches are committed.
    pub(crate) fn intake(&mut self, scene: &mut Scene<'_>, batches: &[Bytes]) -> Result<bool, String> {
        let Some(engine) = self.engine().filter(|engine| engine.trouble().is_none()) else { return Ok(false) };
        let mut batches = batches.to_vec();
        if scene.has(Bug::ResendUnderANewName) {
            batches.iter_mut().for_each(|entry| *entry = renamed(entry, scene.random.u64(1..1 << 60)));
        }
        let outcome = engine.apply(&batches, self.machine.clock_ms(scene));
        let outcome = outcome.and_then(|_| PROJECTS.iter().map(|it| engine.ledger(it)).collect::<Result<Vec<_>, _>>());

        let Some(ledgers) = self.machine.survive(scene, outcome)? else { return Ok(false) };
        for line in ledgers.iter().flatten() {
            if !line.balanced {
                return Err(format!("the ledger does not balance: {line:?}"));
            }
            let met = [("batches come out of order", line.pending), ("a batch comes twice", line.duplicates)];
            met.into_iter().filter(|(_, records)| *records > 0).for_each(|(what, _)| scene.note(what));
        }
        Ok(true)
    }

    pub(crate) fn has_closed_all_matches(&self) -> bool {
        self.engine().is_some_and(|engine| engine.store().table_bytes("open_match_deadlines") == 0)
    }

    pub(crate) fn has_delivered_to(&self, sink: usize) -> bool {
        self.machine.service.as_ref().is_some_and(|Running { aggregator, couriers }| {
            let store = aggregator.engine().store();
            let is_empty = couriers[sink].accounts(store).is_ok_and(|accounts| accounts.waiting == 0);
            is_empty && store.trouble().is_none()
        })
    }

    pub(crate) fn ledger(&self, project: &str) -> Vec<LedgerLine> {
        self.engine().unwrap().ledger(project).unwrap()
    }

    /// The items of one of the API's lists.
    pub(crate) fn list(&self, project: &str, name: &str) -> Vec<Value> {
        let routes = self.machine.service.as_ref().unwrap().aggregator.api_routes();
        let request = Request::get(format!("/api/v1/{name}?project={project}&limit=1000")).body(Body::empty());
        let body = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap().block_on(async {
            axum::body::to_bytes(routes.oneshot(request.unwrap()).await.unwrap().into_body(), usize::MAX).await
        });
        let mut page: Value = serde_json::from_slice(&body.unwrap()).unwrap();
        serde_json::from_value(page["items"].take()).unwrap()
    }

    fn engine(&self) -> Option<&Engine> {
        self.machine.service.as_ref().map(|running| running.aggregator.engine())
    }

    fn deliver(&mut self, scene: &mut Scene<'_>, sink: usize) -> Result<(), String> {
        let now_ms = self.machine.clock_ms(scene);
        while let Some(Running { aggregator, couriers }) = &mut self.machine.service {
            match couriers[sink].next(aggregator.engine().store(), now_ms) {
                Ok(Next::Send(ticket, request)) => {
                    couriers[sink].answer(ticket, self.receivers[sink].answer(scene, &request)?, now_ms);
                }
                other => return self.machine.survive(scene, other).map(drop),
            }
        }
        Ok(())
    }
}

fn renamed(entry: &Bytes, sequence: u64) -> Bytes {
    let mut admitted = AdmittedBatch::decode(entry.clone()).unwrap();
    admitted.batch.as_mut().unwrap().sequence = sequence;
    admitted.encode_to_vec().into()
}
