//! Frames, passes, gauges and counters.

use matchspool_sdk as sdk;

use crate::{
    input::Text,
    recorder::{Recorder, record},
    telemetry::{Counter, Gauge, Pass},
};

/// Ends a frame. `interval` is the time since the frame before. NaN, negative or over an hour only counts as invalid.
#[unsafe(no_mangle)]
pub extern "C" fn matchspool_tick(recorder: Option<&mut Recorder>, interval: f64) {
    record(recorder, |recorder| recorder.tick(interval));
}

/// Like `matchspool_tick`, with the part of the frame that was spent working rather than sleeping.
#[unsafe(no_mangle)]
pub extern "C" fn matchspool_tick_busy(recorder: Option<&mut Recorder>, interval: f64, busy: f64) {
    record(recorder, |recorder| recorder.tick_busy(interval, busy));
}

/// Adds to the time spent in `pass` during the frame that the next tick ends.
#[unsafe(no_mangle)]
pub extern "C" fn matchspool_pass(recorder: Option<&mut Recorder>, pass: Pass, time: f64) {
    record(recorder, |recorder| recorder.pass(sdk::Pass::from_bits(pass), time));
}

/// Sets a gauge. Heartbeats, snapshots and the flight recorder carry its latest value.
#[unsafe(no_mangle)]
pub extern "C" fn matchspool_set_gauge(recorder: Option<&mut Recorder>, gauge: Gauge, value: f64) {
    record(recorder, |recorder| recorder.set_gauge(sdk::Gauge::from_bits(gauge), value));
}

/// Raises a counter. Each heartbeat carries how much it rose.
#[unsafe(no_mangle)]
pub extern "C" fn matchspool_count(recorder: Option<&mut Recorder>, counter: Counter, amount: u64) {
    record(recorder, |recorder| recorder.count(sdk::Counter::from_bits(counter), amount));
}

/// Sets the number of players that heartbeats report.
#[unsafe(no_mangle)]
pub extern "C" fn matchspool_set_player_count(recorder: Option<&mut Recorder>, players: u32) {
    record(recorder, |recorder| recorder.set_player_count(players));
}

/// Says that the game is loading until its next tick, so that the wait is neither a hang nor a slow frame. The next
/// two ticks are left out of the frame times, since either may be the one that measures it.
#[unsafe(no_mangle)]
pub extern "C" fn matchspool_loading(recorder: Option<&mut Recorder>) {
    record(recorder, sdk::Recorder::loading);
}

/// Like `matchspool_loading`, for a game that waits for something to do, such as for its first player.
#[unsafe(no_mangle)]
pub extern "C" fn matchspool_idle(recorder: Option<&mut Recorder>) {
    record(recorder, sdk::Recorder::idle);
}

/// Reports blocking work that has just ended, such as loading a map.
#[unsafe(no_mangle)]
pub extern "C" fn matchspool_long_task(recorder: Option<&mut Recorder>, name: Text, time: f64) {
    record(recorder, |recorder| recorder.long_task(name.short(), time));
}
