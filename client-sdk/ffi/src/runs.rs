//! Runs, and the typed recorders whose totals go into a run's summary.

use matchspool_sdk::{self as sdk, ArtifactEffect, RunSetup};

use crate::{
    input::{Field, Text, Value, array, fields},
    recorder::{Recorder, record},
};

/// A run or a match in progress. Any recorder can use it.
pub type Run = u32;

/// Begins a run of the current player, and enters it. With no `id`, it gets a unique one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn matchspool_begin_run(
    recorder: Option<&mut Recorder>,
    id: Text,
    config: *const Field,
    config_count: usize,
) -> Run {
    // SAFETY: the caller vouches for the array.
    let config = unsafe { array(config, config_count) };
    record(recorder, |recorder| recorder.begin_run(RunSetup::new().id(id.short()).config(&fields(config))).to_bits())
}

/// Puts the frames and events that follow under a run or a match. This is for other threads, and for a loop that takes
/// turns at several matches.
#[unsafe(no_mangle)]
pub extern "C" fn matchspool_enter(recorder: Option<&mut Recorder>, run: Run) {
    record(recorder, |recorder| recorder.enter(sdk::Run::from_bits(run)));
}

/// Sets one of the statistics that the run's summaries carry.
#[unsafe(no_mangle)]
pub extern "C" fn matchspool_set_stat(recorder: Option<&mut Recorder>, run: Run, name: Text, value: Value) {
    record(recorder, |recorder| recorder.set_stat(sdk::Run::from_bits(run), name.short(), value.short()));
}

/// Sends the run's final summary. With no `cause_of_death`, that of the last `matchspool_death` is used.
#[unsafe(no_mangle)]
pub extern "C" fn matchspool_finish_run(
    recorder: Option<&mut Recorder>,
    run: Run,
    outcome: Text,
    cause_of_death: Text,
) {
    record(recorder, |recorder| {
        recorder.finish_run(sdk::Run::from_bits(run), outcome.short(), Some(cause_of_death.short()))
    });
}

/// Records the event `kill`. `victim` is a kind of enemy, never a player's id.
#[unsafe(no_mangle)]
pub extern "C" fn matchspool_kill(recorder: Option<&mut Recorder>, victim: Text, weapon: Text) {
    record(recorder, |recorder| recorder.kill(victim.short(), weapon.short()));
}

/// Records the event `death`.
#[unsafe(no_mangle)]
pub extern "C" fn matchspool_death(recorder: Option<&mut Recorder>, cause: Text) {
    record(recorder, |recorder| recorder.death(cause.short()));
}

/// Records the event `pickup`.
#[unsafe(no_mangle)]
pub extern "C" fn matchspool_pickup(recorder: Option<&mut Recorder>, item: Text) {
    record(recorder, |recorder| recorder.pickup(item.short()));
}

/// Records the event `reward`.
#[unsafe(no_mangle)]
pub extern "C" fn matchspool_reward(recorder: Option<&mut Recorder>, reward: Text, amount: f64) {
    record(recorder, |recorder| recorder.reward(reward.short(), amount));
}

/// Records the event `phase_change`.
#[unsafe(no_mangle)]
pub extern "C" fn matchspool_phase_change(recorder: Option<&mut Recorder>, phase: Text) {
    record(recorder, |recorder| recorder.phase_change(phase.short()));
}

/// Counts a shot in the run's totals for `weapon`.
#[unsafe(no_mangle)]
pub extern "C" fn matchspool_weapon_fire(recorder: Option<&mut Recorder>, weapon: Text) {
    record(recorder, |recorder| recorder.weapon_fire(weapon.short()));
}

/// Counts a hit in the run's totals for `weapon`.
#[unsafe(no_mangle)]
pub extern "C" fn matchspool_weapon_hit(recorder: Option<&mut Recorder>, weapon: Text, damage: f64) {
    record(recorder, |recorder| recorder.weapon_hit(weapon.short(), damage));
}

/// Reports the heat, on every tick if you like. Only the start of an overheat is recorded.
#[unsafe(no_mangle)]
pub extern "C" fn matchspool_heat(recorder: Option<&mut Recorder>, level: f64, overheated: bool) {
    record(recorder, |recorder| recorder.heat(level, overheated));
}

/// Records a stall caused by heat, each time.
#[unsafe(no_mangle)]
pub extern "C" fn matchspool_heat_stall(recorder: Option<&mut Recorder>, level: f64) {
    record(recorder, |recorder| recorder.heat_stall(level));
}

/// Records a burn caused by heat, each time.
#[unsafe(no_mangle)]
pub extern "C" fn matchspool_heat_burn(recorder: Option<&mut Recorder>, level: f64) {
    record(recorder, |recorder| recorder.heat_burn(level));
}

/// Reports a chain of `length` hits, on every hit if you like. The latest of each `damage_chain_interval_ms` is kept.
#[unsafe(no_mangle)]
pub extern "C" fn matchspool_damage_chain(recorder: Option<&mut Recorder>, source: Text, length: u32, damage: f64) {
    record(recorder, |recorder| recorder.damage_chain(source.short(), length, damage));
}

/// Records the event `artifact`, and adds it to the run's totals for that artifact.
#[unsafe(no_mangle)]
pub extern "C" fn matchspool_artifact(
    recorder: Option<&mut Recorder>,
    artifact: Text,
    tier: u32,
    damage: f64,
    healed: f64,
    blocked: f64,
) {
    record(recorder, |recorder| {
        recorder.artifact(artifact.short(), tier, ArtifactEffect::new().damage(damage).healed(healed).blocked(blocked))
    });
}
