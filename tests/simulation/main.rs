//! The whole pipeline on a virtual clock, under faults that follow from a seed.
//!
//! The SDK's `Delivery`, the collector's `admit` and `Backlog`, the aggregator's `Engine` and `Replica` and the sinks'
//! `Courier` are the product's own, on real redb over a disk in memory. Only sockets, threads, clocks, NATS and S3 are
//! stood in for. Budgets are mostly so small that an entry takes several transactions and a job many steps.
//!
//! `SEEDS=7` replays one seed, and `SEEDS=0..10000` runs a range.
#![cfg(test)]

mod aggregators;
mod broker;
mod checks;
mod collector;
mod game_server;
mod machine;
mod node;
mod receiver;
mod script;
mod spool;
mod world;

use std::{
    ops::Range,
    sync::{
        Mutex,
        atomic::{AtomicU64, Ordering},
    },
};

use crate::{
    checks::Outcome,
    node::RuleSet,
    world::{Bug, Coverage, World},
};

const DEFAULT_SEEDS: Range<u64> = 0..200;

/// So many seeds play the same games, whose fault-free run they share.
const SEEDS_PER_SCRIPT: u64 = 10;

#[test]
fn every_promise_holds_under_faults() {
    let seeds = std::env::var("SEEDS").map_or(DEFAULT_SEEDS, |text| match text.split_once("..") {
        Some((first, end)) => first.parse().unwrap()..end.parse().unwrap(),
        None => text.parse().unwrap()..text.parse::<u64>().unwrap() + 1,
    });
    let next_script = AtomicU64::new(seeds.start / SEEDS_PER_SCRIPT);
    let (failures, coverage) = (Mutex::new(Vec::new()), Mutex::new(Coverage::default()));

    let work = || {
        let scripts = std::iter::repeat_with(|| next_script.fetch_add(1, Ordering::Relaxed));
        for script in scripts.take_while(|script| script * SEEDS_PER_SCRIPT < seeds.end) {
            let expected = fault_free(script);
            for seed in (script * SEEDS_PER_SCRIPT..).take(SEEDS_PER_SCRIPT as usize).filter(|it| seeds.contains(it)) {
                match simulate(seed, None, &expected) {
                    Ok(met) => coverage.lock().unwrap().add(&met),
                    Err(broken) => failures.lock().unwrap().push(format!("SEEDS={seed}: {broken}")),
                }
            }
        }
    };
    std::thread::scope(|scope| {
        (0..std::thread::available_parallelism().map_or(1, usize::from)).for_each(|_| drop(scope.spawn(work)));
    });

    let (failures, coverage) = (failures.into_inner().unwrap(), coverage.into_inner().unwrap());
    assert!(failures.is_empty(), "{} seeds failed:\n{}", failures.len(), failures.join("\n"));
    println!("{coverage:#?}");
    if seeds.end - seeds.start >= DEFAULT_SEEDS.end {
        assert_eq!(coverage.never_met(), [""; 0], "the faults have become too mild");
    }
}

#[test]
fn a_planted_bug_is_caught() {
    let expected = fault_free(0);
    for (bug, symptom) in [
        (Bug::AckBeforeCommit, "was acked"),
        (Bug::DeleteBeforeForwardIsAcked, "was acked"),
        (Bug::ResendUnderANewName, "twice"),
        (Bug::TakeSilenceForDelivery, "never got"),
        (Bug::ApplyAroundTheLog, "disagree"),
    ] {
        let caught = (0..SEEDS_PER_SCRIPT).filter_map(|seed| simulate(seed, Some(bug), &expected).err());
        let mut symptoms = caught.inspect(|broken| println!("{bug:?}: {broken}"));
        assert!(symptoms.any(|broken| broken.contains(symptom)), "{bug:?} went unnoticed");
    }
}

#[test]
fn a_seed_replays_exactly() {
    let expected = fault_free(0);
    assert_eq!(simulate(3, None, &expected), simulate(3, None, &expected));
}

/// What a script comes to by each set of rules.
fn fault_free(script: u64) -> [Outcome; 2] {
    [RuleSet::Builtin, RuleSet::Reversed].map(|rules| {
        let mut world = World::without_faults(script, rules);
        let outcome = world.run().unwrap_or_else(|broken| panic!("script {script} fails without any fault: {broken}"));
        assert!(outcome.is_whole(&world.witness), "script {script} loses something without any fault");
        outcome
    })
}

/// Returns what the run met, or the first promise that it broke.
fn simulate(seed: u64, bug: Option<Bug>, expected: &[Outcome; 2]) -> Result<Coverage, String> {
    let run = || {
        // The names of segments come from this.
        fastrand::seed(seed);
        let mut world = World::with_faults(seed / SEEDS_PER_SCRIPT, seed, bug);
        world.run()?.agrees_with(expected, &mut world.witness)?;
        Ok(world.witness.coverage)
    };
    std::panic::catch_unwind(run).unwrap_or_else(|_| Err("a panic".into()))
}
