//! Settings, from a builder, the environment or a `.cfg` file.

mod cfg;
mod check;
mod mistake;
mod text;

use std::{collections::BTreeMap, fmt, path::PathBuf, time::Duration};

use mistake::SettingError;
use text::FromText;

/// How the SDK behaves. Everything but the key has a default.
///
/// Each setting is a method here, a name for [`set`](Self::set), and, in capitals after `MATCHSPOOL_`, a variable
/// for [`from_env`](Self::from_env). As text, a duration is in milliseconds and its name ends in `_ms`.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct Config {
    pub(crate) tuning: Tuning,
    pub(crate) places: Places,
    pub(crate) labels: BTreeMap<String, String>,
    pub(crate) stacks: Option<Stacks>,
    key: Option<Secret>,
}

/// Where the SDK sends to and writes to.
#[derive(Debug, Clone)]
pub(crate) struct Places {
    pub(crate) endpoints: Vec<String>,
    pub(crate) ca_file: Option<PathBuf>,
    pub(crate) spool_dir: Option<PathBuf>,
    pub(crate) ring_dir: Option<PathBuf>,
}

/// When the SDK takes a thread's stack. It does so only on x86-64 Linux.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Stacks {
    /// Never. It installs no signal handler.
    Off,
    /// At a crash, and during a hang.
    Crashes,
    /// During a slow frame too.
    All,
}

#[derive(Clone)]
struct Secret(String);

impl Config {
    /// The defaults, with a collector such as `http://127.0.0.1:7410` and the project's key.
    pub fn new(endpoint: impl Into<String>, api_key: impl Into<String>) -> Self {
        Self::default().endpoint(endpoint).api_key(api_key)
    }

    /// The collector's gRPC address. Several, separated by commas, are tried in turn.
    pub fn endpoint(mut self, urls: impl Into<String>) -> Self {
        self.places.endpoints = text::list(&urls.into()).map(str::to_owned).collect();
        self
    }

    /// The project's key, of 16 characters or more. It signs batches and never crosses the wire.
    pub fn api_key(mut self, key: impl Into<String>) -> Self {
        self.key = Some(Secret(key.into()));
        self
    }

    /// A PEM file of the certificate authorities to trust in place of the system's.
    pub fn ca_file(mut self, path: impl Into<PathBuf>) -> Self {
        self.places.ca_file = Some(path.into());
        self
    }

    /// Where unsent batches wait; `telemetry/outbox` by default. The servers of one project can share a folder.
    pub fn spool_dir(mut self, path: impl Into<PathBuf>) -> Self {
        self.places.spool_dir = Some(path.into());
        self
    }

    /// Writes no file at all. Unsent batches and the flight recorder then die with the process.
    pub fn memory_only(mut self) -> Self {
        self.places.spool_dir = None;
        self
    }

    /// Where the flight recorder is mapped; `/dev/shm` by default, or else the temporary folder.
    /// It should be a tmpfs, since writing to a page that a disk is busy with can stall the game.
    pub fn ring_dir(mut self, path: impl Into<PathBuf>) -> Self {
        self.places.ring_dir = Some(path.into());
        self
    }

    /// When stacks are taken. By default that is at crashes and hangs under `matchspool watch`, and otherwise never.
    pub fn stacks(mut self, stacks: Stacks) -> Self {
        self.stacks = Some(stacks);
        self
    }

    /// Adds a label, such as `region` or `fleet`.
    pub fn label(mut self, key: impl Into<String>, value: impl Into<String>) -> Self {
        self.labels.insert(key.into(), value.into());
        self
    }
}

/// Declares each plain setting once: its field, default, builder method and name as text.
macro_rules! tuning {
    (
        text { $($(#[$text_doc:meta])* $text:ident = $text_default:literal;)* }
        other { $($(#[$doc:meta])* $name:ident $(+ $unit:literal)?: $kind:ty = $default:expr;)* }
    ) => {
        #[derive(Debug, Clone)]
        pub(crate) struct Tuning {
            $(pub(crate) $text: String,)*
            $(pub(crate) $name: $kind,)*
        }

        impl Default for Tuning {
            fn default() -> Self {
                Self { $($text: $text_default.to_owned(),)* $($name: $default,)* }
            }
        }

        impl Tuning {
            const NAMES: &[&str] = &[$(stringify!($text),)* $(concat!(stringify!($name) $(, $unit)?),)*];

            fn set(&mut self, name: &str, value: &str) -> Result<(), SettingError> {
                match name {
                    $(stringify!($text) => self.$text = value.to_owned(),)*
                    $(concat!(stringify!($name) $(, $unit)?) => self.$name = FromText::from_text(value)?,)*
                    _ => return Err(SettingError::UnknownName),
                }
                Ok(())
            }
        }

        impl Config {
            $(
                $(#[$text_doc])*
                pub fn $text(mut self, value: impl Into<String>) -> Self {
                    self.tuning.$text = value.into();
                    self
                }
            )*
            $(
                $(#[$doc])*
                pub fn $name(mut self, value: $kind) -> Self {
                    self.tuning.$name = value;
                    self
                }
            )*
        }
    };
}

tuning! {
    text {
        /// The server's id, the same across restarts; the host name by default, so set it if a host runs several.
        server_id = "";
        /// The name that players see; the id by default.
        server_name = "";
        /// Where the server runs or listens; the host name by default.
        host = "";
        /// The game's version.
        build = "";
        /// Such as `production` or `staging`.
        environment = "";
        /// What player ids are hashed with. It must be the project's, which is `default` unless set there.
        namespace = "default";
    }
    other {
        /// Switched off, every call is a branch and no thread starts. On by default.
        enabled: bool = true;
        /// Allows `http://` to an address other than loopback. Off by default.
        allow_plaintext: bool = false;
        /// The game runs on a runtime such as .NET, which turns a fault in the code that it generates into an exception. Such a
        /// fault is then a crash only if the runtime aborts. Off by default.
        managed_runtime: bool = false;
        /// How long a collector may take to connect or to answer; 5 s by default.
        timeout + "_ms": Duration = Duration::from_secs(5);
        /// How often batches are made; 1 s by default. The end of a match and a crash go at once.
        batch_interval + "_ms": Duration = Duration::from_secs(1);
        /// The longest pause between attempts to connect; 30 s by default.
        max_backoff + "_ms": Duration = Duration::from_secs(30);
        /// The age of the oldest unsent batch that earns a warning; 60 s by default.
        stale_after + "_ms": Duration = Duration::from_secs(60);
        /// The longest that dropping the SDK or reporting a crash waits; 2 s by default.
        shutdown_timeout + "_ms": Duration = Duration::from_secs(2);
        /// The most that this process keeps in the spool; 64 MiB by default.
        spool_bytes: u64 = 64 << 20;
        /// The most unsent data kept in memory, which matters when there is no disk; 16 MiB by default.
        memory_bytes: u64 = 16 << 20;
        /// The most unsent match reports; 0, the default, sets no cap.
        max_spooled_reports: u64 = 0;
        /// The size of each recorder's buffer, rounded up to a power of two from 64 KiB to 1 GiB; 1 MiB by default.
        buffer_bytes: usize = 1 << 20;
        /// How often each game loop sends a heartbeat; 5 s by default.
        heartbeat_interval + "_ms": Duration = Duration::from_secs(5);
        /// The rate that the main loop aims at. With 0, the default, it is the highest that the loop has kept up.
        tick_rate_hz: f64 = 0.0;
        /// How many frames it takes to tell that rate; 120 by default.
        tick_rate_frames: usize = 120;
        /// How many times its budget a frame must take to be a spike; 2 by default.
        spike_factor: f64 = 2.0;
        /// The most spikes in one run, or in ten minutes outside any; 256 by default.
        max_spikes: usize = 256;
        /// The most long tasks between two heartbeats, of which the latest are kept; 64 by default.
        max_long_tasks: usize = 64;
        /// How often the gauges and pass timings are sampled; 5 s by default, and never if zero.
        snapshot_interval + "_ms": Duration = Duration::from_secs(5);
        /// How often consecutive frames are sent in full; 30 s by default, and never if zero.
        burst_interval + "_ms": Duration = Duration::from_secs(30);
        /// How many frames make such a burst; 10 by default.
        burst_frames: usize = 10;
        /// How long a game loop may go without a tick before that is a hang; 5 s by default, and for ever if zero.
        hang_after + "_ms": Duration = Duration::from_secs(5);
        /// How often a run in progress sends a partial summary; 30 s by default, and never if zero.
        summary_interval + "_ms": Duration = Duration::from_secs(30);
        /// The interval of which only the latest hit of a damage chain is kept; 250 ms by default.
        damage_chain_interval + "_ms": Duration = Duration::from_millis(250);
        /// Whether [`Recorder::match_event`](crate::Recorder::match_event) is recorded. Off by default.
        match_events: bool = false;
        /// The boost that counts as full use, added to the settings of every match unless it is 0, the default.
        max_boost_ms: u64 = 0;
        /// The frames in each recorder's flight recorder; 600 by default.
        ring_frames: usize = 600;
        /// Its once-a-second state rows; 60 by default.
        ring_seconds: usize = 60;
        /// The most crash dumps that a living process sends; 5 by default.
        max_dumps: u64 = 5;
    }
}

impl Default for Places {
    fn default() -> Self {
        Self {
            endpoints: vec!["http://127.0.0.1:7410".to_owned()],
            ca_file: None,
            spool_dir: Some("telemetry/outbox".into()),
            ring_dir: None,
        }
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("<hidden>")
    }
}
