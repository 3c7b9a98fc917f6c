//! A thread's recorder, and its events.

use arrayvec::ArrayVec;
use matchspool_sdk as sdk;

use crate::{
    guard,
    input::{Value, array},
    telemetry::{EventType, Player, Telemetry, with},
};

/// One more than an event can have, so that too many are dropped as invalid rather than cut to fit.
const MAX_VALUES: usize = 65;

/// One thread's way to record. It copies 256 bytes of a text, and drops and counts what its buffer cannot take.
pub struct Recorder(sdk::Recorder);

/// Makes a recorder, with its own buffer, heartbeats and part of the flight recorder. It allocates.
#[unsafe(no_mangle)]
pub extern "C" fn matchspool_recorder_new(telemetry: Option<&Telemetry>) -> Option<Box<Recorder>> {
    with(telemetry, |telemetry| Some(Box::new(Recorder(telemetry.recorder()))))
}

/// Frees a recorder. What it has recorded is still sent.
#[unsafe(no_mangle)]
pub extern "C" fn matchspool_recorder_free(recorder: Option<Box<Recorder>>) {
    guard(|| drop(recorder));
}

/// Attributes the events, runs, encounters and diagnostics that follow to `player`.
#[unsafe(no_mangle)]
pub extern "C" fn matchspool_set_player(recorder: Option<&mut Recorder>, player: Player) {
    record(recorder, |recorder| recorder.set_player(sdk::Player::from_bits(player)));
}

/// Records an event, with one value for each key of its type. Any other number of values is dropped as invalid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn matchspool_event(
    recorder: Option<&mut Recorder>,
    event: EventType,
    values: *const Value,
    count: usize,
) {
    // SAFETY: the caller vouches for the array.
    record_event(recorder, event, unsafe { array(values, count) }, sdk::Recorder::event);
}

/// Records an event about `player`, whoever the current player is.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn matchspool_player_event(
    recorder: Option<&mut Recorder>,
    player: Player,
    event: EventType,
    values: *const Value,
    count: usize,
) {
    // SAFETY: the caller vouches for the array.
    record_event(recorder, event, unsafe { array(values, count) }, |recorder, event, values| {
        recorder.player_event(sdk::Player::from_bits(player), event, values);
    });
}

/// Records an event together with this recorder's frame rate, gauges and pass timings.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn matchspool_marked_event(
    recorder: Option<&mut Recorder>,
    event: EventType,
    values: *const Value,
    count: usize,
) {
    // SAFETY: the caller vouches for the array.
    record_event(recorder, event, unsafe { array(values, count) }, sdk::Recorder::marked_event);
}

#[inline(always)]
pub(crate) fn record<T: Default>(recorder: Option<&mut Recorder>, call: impl FnOnce(&mut sdk::Recorder) -> T) -> T {
    guard(|| recorder.map(|recorder| call(&mut recorder.0)).unwrap_or_default())
}

#[inline(always)]
fn record_event(
    recorder: Option<&mut Recorder>,
    event: EventType,
    values: &[Value],
    call: impl FnOnce(&mut sdk::Recorder, sdk::EventType, &[sdk::Value<'_>]),
) {
    record(recorder, |recorder| {
        let mut read = ArrayVec::<_, MAX_VALUES>::new();
        read.extend(values.iter().take(MAX_VALUES).map(Value::short));
        call(recorder, sdk::EventType::from_bits(event), &read);
    });
}
