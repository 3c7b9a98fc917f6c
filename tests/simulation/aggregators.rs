//! The far end of the pipeline: one aggregator or a cluster of three, their sinks, and an operator.

use std::collections::BTreeSet;

use bytes::Bytes;
use fastrand::Rng;
use matchspool_aggregator::simulation::{self, Budget, MemoryStorage, Moderation};
use matchspool_proto::{hash_player_id, v1::AdmittedBatch};
use prost::Message;

use crate::{
    broker::{Broker, REPLICAS},
    node::{Node, RuleSet},
    receiver::Receiver,
    script::{ERASED_PLAYER, guid},
    world::{Bug, PROJECTS, Scene},
};

pub(crate) struct Aggregators {
    pub(crate) nodes: Vec<Node>,
    /// `None` for an aggregator that runs alone.
    broker: Option<Broker>,
    pub(crate) receivers: [Receiver; 2],
    /// Once the operator has erased a player: the events that were theirs until then.
    erased_events: Option<BTreeSet<String>>,
}

impl Aggregators {
    pub(crate) fn alone(rules: RuleSet, budget: Budget) -> Self {
        Self::new(vec![Node::new(rules, budget, false, None)], None)
    }

    /// The replicas have budgets of their own, and one of them other rules, as in a rolling restart. With a `shared`
    /// object store, they divide the work of sealing.
    pub(crate) fn cluster(random: &mut Rng, shared: Option<MemoryStorage>) -> Self {
        let rules: [RuleSet; REPLICAS] = [RuleSet::Builtin, RuleSet::Builtin, RuleSet::Reversed];
        let nodes = rules.map(|rules| Node::new(rules, any_budget(random), true, shared.clone()));
        Self::new(nodes.into(), Some(Broker::default()))
    }

    pub(crate) fn step(&mut self, scene: &mut Scene<'_>) -> Result<(), String> {
        self.nodes.iter_mut().try_for_each(|node| node.step(scene))?;
        if let Some(broker) = &mut self.broker {
            broker.step(scene, &mut self.nodes)?;
        }
        for (sink, receiver) in self.receivers.iter_mut().enumerate() {
            let holder = self.broker.as_ref().map_or(0, |broker| broker.holder_of(sink));
            self.nodes[holder].deliver(scene, sink, receiver)?;
        }
        if self.erased_events.is_none() && scene.strikes("an operator erases a player", 40) {
            self.erase_player(scene)?;
        }
        if scene.strikes("an operator voids or restores a match", 60) {
            self.void_a_match(scene)?;
        }
        Ok(())
    }

    /// Says whether the batches are committed.
    pub(crate) fn intake(&mut self, scene: &mut Scene<'_>, batches: &[Bytes]) -> Result<bool, String> {
        let mut batches = batches.to_vec();
        if scene.has(Bug::ResendUnderANewName) {
            batches.iter_mut().for_each(|entry| *entry = renamed(entry, scene.random.u64(1..1 << 60)));
        }
        if let Some(broker) = &mut self.broker {
            if let Some(engine) = self.nodes[1].engine().filter(|_| scene.has(Bug::ApplyAroundTheLog)) {
                // Whether or not it fails, the log brings the batches too.
                let _ = engine.apply(&batches[..batches.len().min(1)], scene.unix_ms());
            }
            broker.publish(&batches);
            return Ok(true);
        }

        let node = &mut self.nodes[0];
        let now_ms = node.read_clock(scene);
        let Some(engine) = node.engine().filter(|engine| engine.trouble().is_none()) else { return Ok(false) };
        let outcome = engine.apply(&batches, now_ms);
        let is_committed = node.machine.survive(scene, outcome)?.is_some();
        node.check_ledger(scene)?;
        Ok(is_committed)
    }

    /// Whether every aggregator has every batch that any was given.
    pub(crate) fn are_in_step(&self) -> bool {
        self.broker.as_ref().is_none_or(|broker| broker.is_drained(&self.nodes))
    }

    /// Until an operator has done this, a file that no manifest names is kept.
    pub(crate) fn acknowledge_losses(&self) {
        self.nodes.iter().filter_map(Node::engine).for_each(|engine| _ = engine.store().acknowledge_loss().unwrap());
    }

    pub(crate) fn are_idle(&self) -> bool {
        self.nodes.iter().all(Node::is_idle)
    }

    pub(crate) fn have_delivered_to(&self, sink: usize) -> bool {
        self.nodes.iter().all(|node| node.has_nothing_for(sink))
    }

    /// Fails if an aggregator shows the erased player in an event that came before the erasure.
    pub(crate) fn check_erasure(&self) -> Result<(), String> {
        let Some(erased) = &self.erased_events else { return Ok(()) };
        let shown = self.nodes.iter().filter_map(events_of_erased_player).flatten().find(|name| erased.contains(name));
        shown.map_or(Ok(()), |name| Err(format!("{name} still names the player who was erased")))
    }

    fn new(nodes: Vec<Node>, broker: Option<Broker>) -> Self {
        Self { nodes, broker, receivers: Default::default(), erased_events: None }
    }

    fn void_a_match(&mut self, scene: &mut Scene<'_>) -> Result<(), String> {
        let node = &mut self.nodes[0];
        let (Some(matches), Some(engine)) = (node.list(PROJECTS[0], "matches"), node.engine()) else { return Ok(()) };
        let Some(scored) = scene.random.choice(&matches) else { return Ok(()) };
        let void = Moderation::Void {
            match_id: scored["matchId"].as_str().unwrap().into(),
            is_void: scored["voided"] != true,
        };
        let now_ms = node.machine.clock_ms(scene);
        if let (Some(broker), Some(replica)) = (&mut self.broker, node.replica()) {
            let entry = simulation::moderation_entry(engine, &replica, PROJECTS[0], void, now_ms);
            if let Some(entry) = node.machine.survive(scene, entry)? {
                broker.append(entry);
            }
            return Ok(());
        }
        let outcome = simulation::moderate(engine, PROJECTS[0], void, now_ms);
        node.machine.survive(scene, outcome).map(drop)
    }

    fn erase_player(&mut self, scene: &mut Scene<'_>) -> Result<(), String> {
        let (node, player_id) = (&mut self.nodes[0], guid(ERASED_PLAYER));
        let (Some(events), Some(engine)) = (events_of_erased_player(node), node.engine()) else { return Ok(()) };
        if events.is_empty() {
            return Ok(());
        }
        let now_ms = node.machine.clock_ms(scene);
        if let (Some(broker), Some(replica)) = (&mut self.broker, node.replica()) {
            broker.append(simulation::erasure_entry(engine, &replica, PROJECTS[0], &player_id, now_ms));
            self.erased_events = Some(events);
            return Ok(());
        }
        let outcome = simulation::begin_erasure(engine, PROJECTS[0], &player_id, now_ms);
        if node.machine.survive(scene, outcome)?.is_some() {
            scene.note("an erasure is read through before its job");
            self.erased_events = Some(events);
        }
        self.check_erasure()
    }
}

/// From one command or row in a step up to what production uses.
pub(crate) fn any_budget(random: &mut Rng) -> Budget {
    let tiny = Budget { commit_work: 1, job_work: 1, entry_bytes: 1 };
    let small = Budget { commit_work: 150, job_work: 100, entry_bytes: 8000 };
    *random.choice(&[tiny, small, small, Budget::default()]).unwrap()
}

fn events_of_erased_player(node: &Node) -> Option<BTreeSet<String>> {
    let player_id = hash_player_id("default", &guid(ERASED_PLAYER));
    let theirs = node.list(PROJECTS[0], "events")?.into_iter().filter(|event| event["playerId"] == player_id);
    Some(theirs.map(|event| event["name"].as_str().unwrap().into()).collect())
}

fn renamed(entry: &Bytes, sequence: u64) -> Bytes {
    let mut admitted = AdmittedBatch::decode(entry.clone()).unwrap();
    admitted.batch.as_mut().unwrap().sequence = sequence;
    admitted.encode_to_vec().into()
}
