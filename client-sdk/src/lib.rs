//! Telemetry for game servers that the game never waits for.
//!
//! ```no_run
//! use matchspool_sdk::{Config, Telemetry};
//! # fn run_one_frame() -> Option<std::time::Duration> { None }
//!
//! let telemetry = Telemetry::start(Config::from_env()?.server_id("eu-1").build("1.4.0"))?;
//! let shot = telemetry.event_type("shot", &["weapon", "damage"]);
//! let mut recorder = telemetry.recorder();
//!
//! while let Some(frame_time) = run_one_frame() {
//!     recorder.event(shot, &["railgun".into(), 100.into()]);
//!     recorder.tick(frame_time);
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`Telemetry`] is the process's connection to the pipeline, and dropping it shuts down within two seconds. Each
//! thread that records takes a [`Recorder`], whose calls take no lock, allocate nothing, make no system call and
//! never panic. When its buffer is full it drops and counts.

// The way of a record: `recorder` writes it to a `lane`, `assembly` turns lanes into protobuf records, and `delivery`
// seals, spools and sends them. `background` has the threads that run all this, and `ring` is the flight recorder.
// `stacks` decides when a thread's stack is taken, and `unwind` walks it.
mod assembly;
mod background;
mod config;
mod crash_report;
mod delivery;
mod diagnostic;
mod drops;
mod encounters;
mod error;
mod forks;
mod lane;
#[cfg(feature = "tracing-layer")]
mod layer;
mod os;
mod privacy;
mod recorder;
mod registry;
mod remains;
mod replay;
mod ring;
mod shared;
mod stacks;
mod status;
mod telemetry;
mod unwind;
mod value;

pub use config::{Config, Stacks};
pub use crash_report::CrashReport;
pub use diagnostic::{Diagnostic, Severity};
pub use encounters::{Body, EncounterSettings, EncounterTracker, Enemy, EnemyPhase, PlayerState};
pub use error::{ConfigError, FlushError, SendError, StartError};
#[cfg(feature = "tracing-layer")]
pub use layer::DiagnosticsLayer;
pub use recorder::{ArtifactEffect, Match, MatchSetup, Participant, Recorder, Run, RunSetup};
pub use registry::{Counter, EventType, Gauge, Pass, Player};
pub use remains::{Exit, WATCHER_VARIABLE, deliver_remains};
pub use replay::PastEvent;
pub use status::{Connection, Dropped, Status};
pub use telemetry::Telemetry;
pub use value::{Seconds, Value};

/// The delivery core, the file parsers and the unwinder, for simulations and fuzzing. Any release may change them.
#[cfg(feature = "simulation")]
#[doc(hidden)]
pub mod simulation {
    pub use crate::{
        delivery::{
            Delivery, DeliverySettings, DiskReply, DiskRequest, Failure, NetworkAction, Origin, Spool, SpoolFile,
            Storage, encode_spool_file, parse_spool_file,
        },
        error::FormatError,
        ring::{Cause, Remains, parse_ring_file},
        unwind::{Memory, Process, Registers, Trace, unwind},
    };
}

/// The guide's examples are doctests.
#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
#[doc = include_str!("../../docs/sdk-rust.md")]
struct Guide;
