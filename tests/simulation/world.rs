//! The clock, the dice, and the order in which everyone takes a step.

use std::collections::BTreeMap;

use fastrand::Rng;
use matchspool_aggregator::simulation::{Budget, MemoryStorage};
use matchspool_collector::Retry;

use crate::{
    aggregators::{Aggregators, any_budget},
    checks::{Outcome, Witness},
    collector::Collector,
    game_server::GameServer,
    machine::Role,
    node::{RuleSet, SHORT_LIFE},
    script,
};

pub(crate) const PROJECTS: [&str; 2] = ["arena", "racer"];

const START_UNIX_MS: i64 = 1_800_000_000_000;
const STEP_MS: i64 = 250;
const MAX_CLOCK_ERROR_MS: i64 = 6 * 3_600_000;

/// Faults go on for a while after the games, and then all must settle within the longest backoff or so.
const FAULTS_END_MS: i64 = script::LENGTH_MS + 5_000;
const SETTLING_MS: i64 = 15 * 60_000;

/// An aggregator passes over its heartbeats this often.
const ROLLUP_SPACING_MS: i64 = 60_000;

/// What a run of hundreds of seeds must have met, beyond the faults themselves, to prove anything.
const RARE: [&str; 21] = [
    "a batch comes twice",
    "a death within a commit",
    "a file is damaged",
    "a full queue pushes back",
    "a full spool evicts",
    "a match is revised",
    "a match stays incomplete",
    "a replica copies another",
    "a service loses power",
    "a service's clock is 400 days off",
    "a shared segment is written",
    "a sink gets an item again",
    "a skewed clock is refused",
    "a store is unavailable",
    "an ack is lost",
    "an erasure is read through before its job",
    "batches come out of order",
    "replicas agree on a match of other rules",
    "the object store is down",
    "the shared object store is down",
    "two replicas own a partition",
];

/// A mistake that the shell around the product's logic could make.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Bug {
    AckBeforeCommit,
    DeleteBeforeForwardIsAcked,
    ResendUnderANewName,
    TakeSilenceForDelivery,
    ApplyAroundTheLog,
}

pub(crate) struct World {
    now_ms: i64,
    random: Rng,
    has_faults: bool,
    wild_clocks: Role,
    bug: Option<Bug>,
    servers: Vec<GameServer>,
    collectors: [Collector; 2],
    aggregators: Aggregators,
    pub(crate) witness: Witness,
}

/// What everyone is handed for one step.
pub(crate) struct Scene<'a> {
    /// Since the start.
    pub(crate) now_ms: i64,
    pub(crate) random: &'a mut Rng,
    pub(crate) witness: &'a mut Witness,
    /// Whose clocks can be far off. If both kinds were, nobody could tell the true date.
    pub(crate) wild_clocks: Role,
    has_faults: bool,
    bug: Option<Bug>,
}

/// A fault that lasts for a while.
#[derive(Default, Clone, Copy)]
pub(crate) struct Spell {
    until_ms: i64,
}

/// How often each fault and each rare path was met.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Coverage(BTreeMap<&'static str, u64>);

impl World {
    pub(crate) fn without_faults(script: u64, rules: RuleSet) -> Self {
        Self::new(script, Rng::with_seed(0), Aggregators::alone(rules, Budget::default()))
    }

    /// Four seeds in ten have a cluster, and two of those share their segments.
    pub(crate) fn with_faults(script: u64, seed: u64, bug: Option<Bug>) -> Self {
        let mut random = Rng::with_seed(!seed);
        let aggregators = match seed % 10 {
            ..6 => Aggregators::alone(RuleSet::Builtin, any_budget(&mut random)),
            6..8 => Aggregators::cluster(&mut random, None),
            _ => Aggregators::cluster(&mut random, Some(MemoryStorage::default())),
        };
        let wild_clocks = if random.bool() { Role::Collector } else { Role::Aggregator };
        Self { has_faults: true, wild_clocks, bug, ..Self::new(script, random, aggregators) }
    }

    fn new(script: u64, random: Rng, aggregators: Aggregators) -> Self {
        let mut author = Rng::with_seed(script);
        let server = |number: usize| GameServer::new(format!("s{number}"), PROJECTS[number % 2], &mut author);
        Self {
            now_ms: 0,
            random,
            has_faults: false,
            wild_clocks: Role::Aggregator,
            bug: None,
            servers: (0..3).map(server).collect(),
            collectors: [Collector::new(), Collector::new()],
            aggregators,
            witness: Witness::default(),
        }
    }

    /// The second sink is dead until the first has everything, which shows that they are independent.
    pub(crate) fn run(&mut self) -> Result<Outcome, String> {
        self.aggregators.receivers[1].is_dead = self.has_faults;
        self.settle("deliver to the first sink", |all| all.have_delivered_to(0))?;
        // What a fast clock has dated, such as a heartbeat, takes that much longer to grow old.
        self.now_ms += 2 * MAX_CLOCK_ERROR_MS + 2 * SHORT_LIFE.as_millis() as i64;
        self.now_ms -= self.now_ms % 1000;
        self.settle("finish their matches and jobs", |all| all.are_idle() && all.have_delivered_to(0))?;
        self.aggregators.acknowledge_losses();
        // A roll-up that was half way through when time leapt has left the servers behind it to its next pass.
        self.now_ms += ROLLUP_SPACING_MS;
        self.settle("finish the next roll-up", Aggregators::are_idle)?;
        self.aggregators.receivers[1].is_dead = false;
        self.settle("deliver to the second sink", |all| all.have_delivered_to(1))?;
        Outcome::checked(&self.aggregators, &mut self.witness)
    }

    fn settle(&mut self, goal: &str, is_reached: fn(&Aggregators) -> bool) -> Result<(), String> {
        let deadline_ms = self.now_ms.max(FAULTS_END_MS) + SETTLING_MS;
        loop {
            match (self.step()?, self.aggregators.are_in_step() && is_reached(&self.aggregators)) {
                (true, true) => return Ok(()),
                _ if self.now_ms < deadline_ms => {}
                (true, false) => return Err(format!("the aggregators did not {goal}")),
                (false, _) => return Err("a spool or a queue did not drain".into()),
            }
        }
    }

    /// Says whether the faults are over and everything has left the collectors.
    fn step(&mut self) -> Result<bool, String> {
        let Self { now_ms, random, witness, servers, collectors, aggregators, .. } = self;
        let is_calm = *now_ms >= FAULTS_END_MS;
        let (has_faults, wild_clocks, bug) = (self.has_faults && !is_calm, self.wild_clocks, self.bug);
        let mut scene = Scene { now_ms: *now_ms, random, witness, wild_clocks, has_faults, bug };
        *now_ms += if is_calm { 4 * STEP_MS } else { STEP_MS };

        servers.iter_mut().try_for_each(|server| server.step(&mut scene, collectors))?;
        collectors.iter_mut().try_for_each(|collector| collector.step(&mut scene, aggregators))?;
        aggregators.step(&mut scene)?;
        Ok(is_calm && servers.iter_mut().all(|it| it.is_done(&mut scene)) && collectors.iter().all(Collector::is_empty))
    }
}

impl Scene<'_> {
    pub(crate) fn unix_ms(&self) -> i64 {
        START_UNIX_MS + self.now_ms
    }

    /// Whether `fault` happens now, which it does once in so many times.
    pub(crate) fn strikes(&mut self, fault: &'static str, odds: u32) -> bool {
        let strikes = self.has_faults && self.random.u32(..odds) == 0;
        if strikes {
            self.note(fault);
        }
        strikes
    }

    pub(crate) fn spell(&mut self, longest_ms: i64) -> Spell {
        Spell { until_ms: self.now_ms + self.random.i64(1..=longest_ms) }
    }

    /// Seconds, minutes or hours, either way.
    pub(crate) fn clock_error_ms(&mut self) -> i64 {
        let most_ms = *self.random.choice(&[10_000, 600_000, MAX_CLOCK_ERROR_MS]).unwrap();
        self.random.i64(-most_ms..most_ms)
    }

    pub(crate) fn has(&self, bug: Bug) -> bool {
        self.bug == Some(bug)
    }

    pub(crate) fn note(&mut self, what: &'static str) {
        self.witness.coverage.note(what);
    }

    pub(crate) fn note_retry(&mut self, retry: &Retry) {
        self.note(match retry {
            Retry::OverQuota => "a full queue pushes back",
            Retry::ClockSkew(_) => "a skewed clock is refused",
            _ => "a store is unavailable",
        });
    }
}

impl Spell {
    pub(crate) fn lasts(self, scene: &Scene<'_>) -> bool {
        scene.now_ms < self.until_ms
    }
}

impl Coverage {
    pub(crate) fn note(&mut self, what: &'static str) {
        *self.0.entry(what).or_default() += 1;
    }

    pub(crate) fn add(&mut self, other: &Self) {
        other.0.iter().for_each(|(what, times)| *self.0.entry(what).or_default() += times);
    }

    pub(crate) fn never_met(&self) -> Vec<&'static str> {
        RARE.into_iter().filter(|what| !self.0.contains_key(what)).collect()
    }
}

pub(crate) fn secret_of(project: &str) -> String {
    format!("the key of the project {project}")
}
