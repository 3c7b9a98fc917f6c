//! The clock, the dice, and the order in which everyone takes a step.

use std::collections::BTreeMap;

use fastrand::Rng;
use matchspool_collector::Retry;

use crate::{
    aggregator::Aggregator,
    checks::{Outcome, Witness},
    collector::Collector,
    game_server::GameServer,
    script,
};

pub(crate) const PROJECTS: [&str; 2] = ["arena", "racer"];

const START_UNIX_MS: i64 = 1_800_000_000_000;
const STEP_MS: i64 = 250;
const MAX_CLOCK_ERROR_MS: i64 = 6 * 3_600_000;

/// Faults go on for a while after the games, and then all must settle within the longest backoff or so.
const FAULTS_END_MS: i64 = script::LENGTH_MS + 5_000;
const SETTLING_MS: i64 = 15 * 60_000;

/// What a run of hundreds of seeds must have met, beyond the faults themselves, to prove anything.
const RARE: [&str; 12] = [
    "a batch comes twice",
    "a death within a commit",
    "a full queue pushes back",
    "a full spool evicts",
    "a match is revised",
    "a match stays incomplete",
    "a service loses power",
    "a sink gets an item again",
    "a skewed clock is refused",
    "a store is unavailable",
    "an ack is lost",
    "batches come out of order",
];

/// A mistake that the shell around the product's logic could make.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Bug {
    AckBeforeCommit,
    DeleteBeforeForwardIsAcked,
    ResendUnderANewName,
    TakeSilenceForDelivery,
}

pub(crate) struct World {
    now_ms: i64,
    random: Rng,
    has_faults: bool,
    bug: Option<Bug>,
    servers: Vec<GameServer>,
    collectors: [Collector; 2],
    aggregator: Aggregator,
    pub(crate) witness: Witness,
}

/// What everyone is handed for one step.
pub(crate) struct Scene<'a> {
    /// Since the start.
    pub(crate) now_ms: i64,
    pub(crate) random: &'a mut Rng,
    pub(crate) witness: &'a mut Witness,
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
    /// Without a `seed`, there are no faults.
    pub(crate) fn new(script: u64, seed: Option<u64>, bug: Option<Bug>) -> Self {
        let mut author = Rng::with_seed(script);
        let server = |number: usize| GameServer::new(format!("s{number}"), PROJECTS[number % 2], &mut author);
        Self {
            now_ms: 0,
            random: Rng::with_seed(seed.map_or(0, |seed| !seed)),
            has_faults: seed.is_some(),
            bug,
            servers: (0..3).map(server).collect(),
            collectors: [Collector::new(), Collector::new()],
            aggregator: Aggregator::new(),
            witness: Witness::default(),
        }
    }

    /// The second sink is dead until the first has everything, which shows that they are independent.
    pub(crate) fn run(&mut self) -> Result<Outcome, String> {
        self.aggregator.receivers[1].is_dead = self.has_faults;
        self.settle("deliver to the first sink", |aggregator| aggregator.has_delivered_to(0))?;
        // When the aggregator's clock has gone back, an unfinished match waits that much longer.
        self.now_ms += 2 * MAX_CLOCK_ERROR_MS;
        self.settle("close its matches", |it| it.has_closed_all_matches() && it.has_delivered_to(0))?;
        self.aggregator.receivers[1].is_dead = false;
        self.settle("deliver to the second sink", |aggregator| aggregator.has_delivered_to(1))?;
        Outcome::checked(&self.aggregator, &mut self.witness)
    }

    fn settle(&mut self, goal: &str, is_reached: fn(&Aggregator) -> bool) -> Result<(), String> {
        let deadline_ms = self.now_ms.max(FAULTS_END_MS) + SETTLING_MS;
        loop {
            match (self.step()?, is_reached(&self.aggregator)) {
                (true, true) => return Ok(()),
                _ if self.now_ms < deadline_ms => {}
                (true, false) => return Err(format!("the aggregator did not {goal}")),
                (false, _) => return Err("a spool or a queue did not drain".into()),
            }
        }
    }

    /// Says whether the faults are over and everything has reached the aggregator.
    fn step(&mut self) -> Result<bool, String> {
        let Self { now_ms, random, witness, servers, collectors, aggregator, .. } = self;
        let is_calm = *now_ms >= FAULTS_END_MS;
        let mut scene =
            Scene { now_ms: *now_ms, random, witness, has_faults: self.has_faults && !is_calm, bug: self.bug };
        *now_ms += if is_calm { 4 * STEP_MS } else { STEP_MS };

        servers.iter_mut().try_for_each(|server| server.step(&mut scene, collectors))?;
        collectors.iter_mut().try_for_each(|collector| collector.step(&mut scene, aggregator))?;
        aggregator.step(&mut scene)?;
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
