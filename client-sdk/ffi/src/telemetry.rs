//! Starting, registering names, and stopping.

use std::{ffi::c_char, time::Duration};

use matchspool_sdk::{self as sdk, FlushError};

use crate::{
    config::{Config, StartError},
    guard,
    input::{Text, Value, array, write_text},
    logger,
};

/// A process's connection to the pipeline: one session, from `matchspool_start` to `matchspool_shutdown`.
pub struct Telemetry(sdk::Telemetry);

/// An event's name and the keys of its attributes.
pub type EventType = u64;
/// A named part of the frame.
pub type Pass = u32;
/// A value that goes up and down.
pub type Gauge = u32;
/// A count that only rises.
pub type Counter = u32;
/// A player, or 0 for nobody.
pub type Player = u32;

/// What came of a call that can fail.
#[repr(C)]
#[derive(Default)]
#[allow(clippy::enum_variant_names, reason = "C has one namespace")]
pub enum Outcome {
    /// It is done, or telemetry is switched off.
    MatchspoolOk = 0,
    /// The input is malformed or too large, so trying again changes nothing.
    #[default]
    MatchspoolInvalid = 1,
    /// Too much is waiting to be sent. Nothing was dropped, so try again later.
    MatchspoolFull = 2,
    /// The deadline came first. What is unsent is kept.
    MatchspoolTimedOut = 3,
    /// The collector does not accept the key. What is unsent is kept.
    MatchspoolKeyRefused = 4,
    /// Nothing is left to send, but records were given up since the previous flush.
    MatchspoolDropped = 5,
    /// The SDK never started or has shut down, or this is a forked child.
    MatchspoolShutDown = 6,
}

/// The library's version, such as `0.1.0`.
#[unsafe(no_mangle)]
pub extern "C" fn matchspool_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// Starts the background threads, and waits for neither the collector nor the disk. Without a `config`, the
/// `MATCHSPOOL_*` variables are the settings.
///
/// On failure it writes why to `error` and returns NULL, with which the game can carry on as if telemetry were off.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn matchspool_start(
    config: Option<&Config>,
    error: *mut c_char,
    error_size: usize,
) -> Option<Box<Telemetry>> {
    guard(|| {
        logger::install();
        let settings = match config {
            Some(config) => config.finish(),
            None => sdk::Config::from_env().map_err(|mistake| StartError::Settings(vec![mistake])),
        };
        let started = settings.and_then(|settings| Ok(sdk::Telemetry::start(settings)?));
        let message = started.as_ref().err().map(ToString::to_string).unwrap_or_default();
        // SAFETY: the caller vouches for the buffer.
        unsafe { write_text(&message, error, error_size) };
        started.ok().map(|started| Box::new(Telemetry(started)))
    })
}

/// Sends everything recorded so far, and waits until a collector has stored it or the time is up.
#[unsafe(no_mangle)]
pub extern "C" fn matchspool_flush(telemetry: Option<&Telemetry>, timeout_ms: u32) -> Outcome {
    attempt(telemetry, |telemetry| match telemetry.flush(Duration::from_millis(timeout_ms.into())) {
        Ok(()) => Outcome::MatchspoolOk,
        Err(FlushError::KeyRefused(_)) => Outcome::MatchspoolKeyRefused,
        Err(FlushError::Dropped { .. }) => Outcome::MatchspoolDropped,
        Err(FlushError::ShutDown) => Outcome::MatchspoolShutDown,
        Err(_) => Outcome::MatchspoolTimedOut,
    })
}

/// Ends the session in time, and spools what cannot be sent. The threads are then gone, and later calls do nothing.
#[unsafe(no_mangle)]
pub extern "C" fn matchspool_shutdown(telemetry: Option<&Telemetry>, timeout_ms: u32) {
    with(telemetry, |telemetry| telemetry.shutdown(Duration::from_millis(timeout_ms.into())));
}

/// Like `matchspool_shutdown`, within the setting `shutdown_timeout_ms`.
#[unsafe(no_mangle)]
pub extern "C" fn matchspool_close(telemetry: Option<&Telemetry>) {
    with(telemetry, sdk::Telemetry::close);
}

/// Shuts down if that is still to do, within `shutdown_timeout_ms`, and frees the handle. Recorders may outlive it.
#[unsafe(no_mangle)]
pub extern "C" fn matchspool_free(telemetry: Option<Box<Telemetry>>) {
    guard(|| drop(telemetry));
}

/// Registers an event with the keys of its attributes. A random share `sample_rate` is kept, which counts allow for:
/// 1 keeps all. There can be 4,096 types of 64 keys each.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn matchspool_register_event(
    telemetry: Option<&Telemetry>,
    name: Text,
    keys: *const Text,
    key_count: usize,
    sample_rate: f64,
) -> EventType {
    with(telemetry, |telemetry| {
        // SAFETY: the caller vouches for the array.
        let keys: Vec<_> = unsafe { array(keys, key_count) }.iter().map(Text::whole).collect();
        let keys: Vec<_> = keys.iter().map(AsRef::as_ref).collect();
        telemetry.sampled_event_type(&name.whole(), &keys, sample_rate).to_bits()
    })
}

/// Registers a part of the frame, such as `physics`. There can be 28.
#[unsafe(no_mangle)]
pub extern "C" fn matchspool_register_pass(telemetry: Option<&Telemetry>, name: Text) -> Pass {
    with(telemetry, |telemetry| telemetry.pass(&name.whole()).to_bits())
}

/// Registers a gauge, such as `entities`. There can be 64.
#[unsafe(no_mangle)]
pub extern "C" fn matchspool_register_gauge(telemetry: Option<&Telemetry>, name: Text) -> Gauge {
    with(telemetry, |telemetry| telemetry.gauge(&name.whole()).to_bits())
}

/// Registers a counter, such as `guard_hits`. There can be 64.
#[unsafe(no_mangle)]
pub extern "C" fn matchspool_register_counter(telemetry: Option<&Telemetry>, name: Text) -> Counter {
    with(telemetry, |telemetry| telemetry.counter(&name.whole()).to_bits())
}

/// Registers a player outside any match. `id` is a GUID or an account id, and leaves the process only as a hash.
#[unsafe(no_mangle)]
pub extern "C" fn matchspool_register_player(telemetry: Option<&Telemetry>, id: Text) -> Player {
    with(telemetry, |telemetry| telemetry.player(&id.whole()).to_bits())
}

/// Adds a fact about the host to the session, such as its GPU or network.
#[unsafe(no_mangle)]
pub extern "C" fn matchspool_set_context(telemetry: Option<&Telemetry>, key: Text, value: Value) {
    with(telemetry, |telemetry| value.with_whole(|value| telemetry.set_context(&key.whole(), value)));
}

pub(crate) fn with<T: Default>(telemetry: Option<&Telemetry>, call: impl FnOnce(&sdk::Telemetry) -> T) -> T {
    guard(|| telemetry.map(|telemetry| call(&telemetry.0)).unwrap_or_default())
}

pub(crate) fn attempt(telemetry: Option<&Telemetry>, call: impl FnOnce(&sdk::Telemetry) -> Outcome) -> Outcome {
    telemetry.map_or(Outcome::MatchspoolShutDown, |_| with(telemetry, call))
}
