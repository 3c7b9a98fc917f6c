//! One aggregator on its machine: the product's engine, its replica if it is one of a cluster, and its couriers.

use std::time::Duration;

use axum::{body::Body, http::Request};
use matchspool_aggregator::{
    Aggregator, Config, DataKind, Engine, LedgerLine, Limit,
    replica::Replica,
    simulation::{self, Budget, MemoryStorage},
    sinks::{Courier, Next, Sink, Target},
};
use matchspool_scoring::Rules;
use serde_json::Value;
use tower::ServiceExt;

use crate::{
    machine::{Machine, Role},
    receiver::Receiver,
    world::{PROJECTS, Scene, Spell},
};

pub(crate) const SINKS: [&str; 2] = ["first", "second"];

/// Heartbeats are rolled up and diagnostics removed at this age, so that jobs have work.
pub(crate) const SHORT_LIFE: Duration = Duration::from_hours(1);

/// Several batches come in this time, and the games last for many times as long.
const SEAL_INTERVAL: Duration = Duration::from_secs(2);

/// Which rules an aggregator scores by.
#[derive(Clone, Copy)]
pub(crate) enum RuleSet {
    Builtin,
    /// By these, the player with the fewest points wins.
    Reversed,
}

pub(crate) struct Node {
    pub(crate) machine: Machine<Running>,
    /// Its object store.
    pub(crate) storage: MemoryStorage,
    /// While it lasts, that fails.
    pub(crate) outage: Spell,
    /// The part of the object store that its cluster shares, if it does.
    pub(crate) shared: Option<MemoryStorage>,
    rules: RuleSet,
    budget: Budget,
    is_replica: bool,
    /// Whether its last look for work found some.
    is_busy: bool,
}

pub(crate) struct Running {
    pub(crate) aggregator: Aggregator,
    pub(crate) replica: Option<Replica>,
    couriers: [Courier; 2],
    /// When this run started, by its own clock.
    pub(crate) started_ms: i64,
    /// When it last saw time pass, by the true clock.
    ticked_ms: Option<i64>,
}

impl Node {
    pub(crate) fn new(rules: RuleSet, budget: Budget, is_replica: bool, shared: Option<MemoryStorage>) -> Self {
        let (storage, outage) = Default::default();
        Self {
            machine: Machine::new(Role::Aggregator),
            storage,
            outage,
            shared,
            rules,
            budget,
            is_replica,
            is_busy: true,
        }
    }

    /// Lets faults come and go, and takes one step of whatever is due.
    pub(crate) fn step(&mut self, scene: &mut Scene<'_>) -> Result<(), String> {
        if !self.outage.lasts(scene) {
            self.storage.heal();
            if scene.strikes("the object store is down", 30) {
                self.storage.fail_after(scene.random.u32(..6), scene.random.bool());
                self.outage = scene.spell(5_000);
            }
        }

        let sealing = (self.storage.clone(), self.shared.clone(), SEAL_INTERVAL);
        let (rules, budget, id) = (self.rules, self.budget, self.is_replica.then(|| scene.random.u64(1..)));
        self.machine.step(scene, |disk, started_ms| {
            let config = config(rules);
            let couriers = [0, 1].map(|sink| Courier::new(&config.sinks[sink]));
            let aggregator = Aggregator::new(simulation::open_with_storage(disk, sealing, config, budget, started_ms)?);
            let replica = id.map(|id| simulation::join(&aggregator, id));
            Ok(Running { aggregator, replica, couriers, started_ms, ticked_ms: None })
        })?;

        let now_ms = self.read_clock(scene);
        if (self.is_busy || scene.now_ms % 1000 == 0)
            && let Some(outcome) = self.engine().map(|engine| simulation::maintain_once(engine, now_ms))
        {
            self.is_busy = self.machine.survive(scene, outcome)?.is_none_or(|items| items.is_some());
        }
        Ok(())
    }

    /// Also tells the engine how much time has really passed, as the product's shell does. By itself, an engine believes
    /// whatever time it is given.
    pub(crate) fn read_clock(&mut self, scene: &Scene<'_>) -> i64 {
        let now_ms = self.machine.clock_ms(scene);
        let ticked_ms = self.machine.service.as_mut().map(|running| running.ticked_ms.replace(scene.now_ms));
        if let Some((engine, ticked_ms)) = self.engine().zip(ticked_ms) {
            simulation::tick(engine, now_ms, ticked_ms.map_or(0, |before_ms| scene.now_ms - before_ms));
        }
        now_ms
    }

    /// Sends the sink with this index all that its courier is ready to send.
    pub(crate) fn deliver(
        &mut self,
        scene: &mut Scene<'_>,
        sink: usize,
        receiver: &mut Receiver,
    ) -> Result<(), String> {
        let now_ms = self.machine.clock_ms(scene);
        while let Some(Running { aggregator, couriers, .. }) = &mut self.machine.service {
            match couriers[sink].next(aggregator.engine().store(), now_ms) {
                Ok(Next::Send(ticket, request)) => {
                    couriers[sink].answer(ticket, receiver.answer(scene, &request)?, now_ms)
                }
                other => return self.machine.survive(scene, other).map(drop),
            }
        }
        Ok(())
    }

    /// Fails unless the ledger balances, as it must after every commit.
    pub(crate) fn check_ledger(&mut self, scene: &mut Scene<'_>) -> Result<(), String> {
        let Some(engine) = self.engine() else { return Ok(()) };
        let ledgers: Result<Vec<_>, _> = PROJECTS.iter().map(|project| engine.ledger(project)).collect();
        for line in self.machine.survive(scene, ledgers)?.iter().flatten().flatten() {
            if !line.balanced {
                return Err(format!("the ledger does not balance: {line:?}"));
            }
            let met = [("batches come out of order", line.pending), ("a batch comes twice", line.duplicates)];
            met.into_iter().filter(|(_, records)| *records > 0).for_each(|(what, _)| scene.note(what));
        }
        Ok(())
    }

    /// Whether it has closed all matches, sealed all events and finished all jobs.
    pub(crate) fn is_idle(&self) -> bool {
        let is_done =
            |engine: &Engine| ["open_match_deadlines", "events"].map(|it| engine.store().table_bytes(it)) == [0, 0];
        !self.is_busy && self.engine().is_some_and(is_done)
    }

    pub(crate) fn has_nothing_for(&self, sink: usize) -> bool {
        self.machine.service.as_ref().is_some_and(|Running { aggregator, couriers, .. }| {
            let store = aggregator.engine().store();
            couriers[sink].accounts(store).is_ok_and(|accounts| accounts.waiting == 0) && store.trouble().is_none()
        })
    }

    pub(crate) fn ledger(&self, project: &str) -> Vec<LedgerLine> {
        self.engine().unwrap().ledger(project).unwrap()
    }

    /// The items of one of the API's lists, or `None` if it is down.
    pub(crate) fn list(&self, project: &str, name: &str) -> Option<Vec<Value>> {
        let routes = self.machine.service.as_ref()?.aggregator.api_routes();
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
        let (mut items, mut cursor) = (Vec::new(), String::new());
        loop {
            let request = Request::get(format!("/api/v1/{name}?project={project}&limit=1000{cursor}"));
            let body = runtime.block_on(async {
                let response = routes.clone().oneshot(request.body(Body::empty()).unwrap()).await.unwrap();
                axum::body::to_bytes(response.into_body(), usize::MAX).await
            });
            let mut page: Value = serde_json::from_slice(&body.unwrap()).unwrap();
            items.append(page["items"].as_array_mut()?);
            match page["next"].as_str() {
                Some(next) => cursor = format!("&cursor={next}"),
                None => return Some(items),
            }
        }
    }

    pub(crate) fn engine(&self) -> Option<&Engine> {
        self.machine.service.as_ref().map(|running| running.aggregator.engine())
    }

    pub(crate) fn replica(&self) -> Option<Replica> {
        self.machine.service.as_ref()?.replica.clone()
    }
}

fn config(rules: RuleSet) -> Config {
    const REVERSED: &str = "[metrics.score]\ninvert = true";
    let rules = match rules {
        RuleSet::Builtin => Rules::builtin(),
        RuleSet::Reversed => Rules::with_overrides(REVERSED).unwrap(),
    };
    let sinks = SINKS.map(|name| Sink::new(name, Target::Webhook(None), Default::default())).into();
    let mut config = Config { rules, match_grace: Duration::from_secs(4), sinks, ..Config::default() };
    for kind in [DataKind::Heartbeats, DataKind::Diagnostics] {
        config.retention.set(kind, Limit { max_age: SHORT_LIFE, ..config.retention.limit(kind) });
    }
    config
}
