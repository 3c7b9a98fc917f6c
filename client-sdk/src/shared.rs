//! What the game's threads and the sender thread have in common.

use std::{
    sync::{
        Arc, Mutex, MutexGuard, PoisonError, Weak,
        atomic::{
            AtomicBool, AtomicU32, AtomicU64, AtomicUsize,
            Ordering::{Acquire, Relaxed},
        },
        mpsc::SyncSender,
    },
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use matchspool_proto::{
    hash_player_id,
    v1::{self, DropReason, RecordKind},
};
use prost::Message;
use tokio::sync::Notify;

use crate::{
    Diagnostic, FlushError, Player, Stacks, Status,
    config::Tuning,
    drops::Drops,
    lane::{Consumer, Lane},
    os,
    registry::{Names, Players},
    ring::Ring,
    value::micros,
};

/// The most that may wait in the inbox, beyond one item of any size.
const MAX_INBOX_BYTES: usize = 2 << 20;

/// What recorders that are gone may hold before a new one waits, what each holds at least, and the longest wait.
const MAX_CLOSED_LANE_BYTES: usize = 8 << 20;
const MIN_LANE_BYTES: usize = 256 << 10;
const CLOSED_LANE_PATIENCE_US: i64 = 100_000;

pub(crate) struct Shared {
    // A recorder touches only these.
    pub(crate) tuning: Tuning,
    pub(crate) clock: Clock,
    /// Orders records across threads: see `Live::next_epoch`.
    pub(crate) epoch: AtomicU64,
    pub(crate) runs_begun: AtomicU32,
    /// What any recorder last entered, for diagnostics that come without a recorder.
    pub(crate) current_run: AtomicU32,
    pub(crate) current_player: AtomicU32,
    pub(crate) drops: Drops,
    lost_changes: [AtomicU64; 256],

    pub(crate) ring: Ring,
    pub(crate) stacks: Stacks,
    /// A supervisor runs this process, and looks at its ring afterwards.
    pub(crate) is_watched: bool,
    pub(crate) names: Mutex<Names>,
    pub(crate) players: Mutex<Players>,
    pub(crate) new_lanes: Mutex<Vec<(Arc<Lane>, Consumer)>>,
    /// Those that the sampler has yet to take up, if slow frames are sampled.
    pub(crate) new_sampled_lanes: Mutex<Vec<Weak<Lane>>>,
    inbox: Mutex<Inbox>,
    pub(crate) wake: Notify,
    pub(crate) status: Mutex<Status>,
    /// The outbox is so full that more events, or more results, would soon evict others.
    pub(crate) events_backlogged: AtomicBool,
    pub(crate) results_backlogged: AtomicBool,
    pub(crate) stopped: AtomicBool,
    /// A fatal crash has been reported, so a shutdown after that is no clean end.
    pub(crate) is_dying: AtomicBool,
    /// How many recorders are gone whose buffers the sender has yet to read and free.
    pub(crate) closed_lanes: AtomicUsize,
    pub(crate) process_id: u32,
    forks: u64,
}

/// Monotonic time, tied to the wall clock once.
#[derive(Clone, Copy)]
pub(crate) struct Clock {
    origin_us: i64,
    pub(crate) anchor_unix_us: i64,
}

/// Something for the sender thread that does not go through a recorder's buffer.
pub(crate) enum Command {
    Diagnostic { diagnostic: v1::Diagnostic, run: u32 },
    Report(v1::MatchReport),
    Event(v1::Event),
    Context(String, v1::Value),
    Crash { crash: Box<v1::Crash>, safe: SyncSender<()> },
    Flush { until_us: i64, reply: SyncSender<Result<(), FlushError>> },
    Shutdown { until_us: i64 },
}

#[derive(Default)]
struct Inbox {
    commands: Vec<Command>,
    bytes: usize,
}

impl Shared {
    pub(crate) fn new(
        tuning: Tuning,
        clock: Clock,
        ring: Ring,
        status: Status,
        stacks: Stacks,
        is_watched: bool,
    ) -> Self {
        Self {
            tuning,
            clock,
            epoch: AtomicU64::new(0),
            runs_begun: AtomicU32::new(0),
            current_run: AtomicU32::new(0),
            current_player: AtomicU32::new(0),
            drops: Drops::default(),
            lost_changes: [const { AtomicU64::new(0) }; _],
            ring,
            stacks,
            is_watched,
            names: Mutex::new(Names::built_in()),
            players: Mutex::default(),
            new_lanes: Mutex::default(),
            new_sampled_lanes: Mutex::default(),
            inbox: Mutex::default(),
            wake: Notify::new(),
            status: Mutex::new(status),
            events_backlogged: AtomicBool::new(false),
            results_backlogged: AtomicBool::new(false),
            stopped: AtomicBool::new(false),
            is_dying: AtomicBool::new(false),
            closed_lanes: AtomicUsize::new(0),
            process_id: std::process::id(),
            forks: os::forks(),
        }
    }

    /// In a forked child there is no sender thread, and any lock may be held for ever.
    pub(crate) fn is_forked(&self) -> bool {
        self.forks != os::forks()
    }

    pub(crate) fn is_running(&self) -> bool {
        !self.is_forked() && !self.stopped.load(Acquire)
    }

    /// Counts the changes that found no room, for this match and the few that share its counter.
    /// A match is incomplete if the count rose while it lasted.
    pub(crate) fn lost_changes(&self, game: u32) -> &AtomicU64 {
        &self.lost_changes[usize::from(game as u8)]
    }

    /// The hashed id behind a player's handle, or the empty string.
    pub(crate) fn player_id(&self, handle: u32) -> String {
        lock(&self.players).id(handle).to_owned()
    }

    pub(crate) fn player(&self, id: &str) -> Player {
        if id.trim().is_empty() {
            return Player::default();
        }
        let hashed = hash_player_id(&self.tuning.namespace, id.trim());
        lock(&self.players).register(&hashed)
    }

    pub(crate) fn current_diagnostic(&self, diagnostic: Diagnostic) {
        self.diagnostic(diagnostic, self.current_run.load(Relaxed), self.current_player.load(Relaxed));
    }

    pub(crate) fn diagnostic(&self, Diagnostic(mut diagnostic): Diagnostic, run: u32, player: u32) {
        diagnostic.time_us = self.clock.now_us();
        diagnostic.player_id = lock(&self.players).id(player).to_owned();
        if !self.offer(diagnostic.encoded_len(), Command::Diagnostic { diagnostic, run }) {
            self.drops.count(RecordKind::Diagnostic, DropReason::BufferFull);
        }
    }

    /// Leaves data for the sender's next round, unless the inbox is full.
    pub(crate) fn offer(&self, bytes: usize, command: Command) -> bool {
        let mut inbox = lock(&self.inbox);
        // Reports have room of their own, so that a flood of warnings cannot keep a result out.
        let limit = if matches!(command, Command::Report(_)) { MAX_INBOX_BYTES } else { MAX_INBOX_BYTES / 2 };
        let has_room = inbox.bytes < limit;
        if has_room {
            inbox.bytes += bytes + size_of::<Command>();
            inbox.commands.push(command);
        }
        has_room
    }

    /// Wakes the sender for something that the caller will wait for.
    pub(crate) fn urge(&self, command: Command) {
        lock(&self.inbox).commands.push(command);
        self.wake.notify_one();
    }

    /// Waits a moment while the recorders that are gone hold too much memory. Only a game that makes and frees them by the
    /// hundred gets ahead of the sender.
    pub(crate) fn wait_for_closed_lanes(&self) {
        let limit = (MAX_CLOSED_LANE_BYTES / self.tuning.buffer_bytes.max(MIN_LANE_BYTES)).max(1);
        let until_us = self.clock.now_us() + CLOSED_LANE_PATIENCE_US;
        while self.closed_lanes.load(Relaxed) > limit && self.is_running() && self.clock.now_us() < until_us {
            self.wake.notify_one();
            std::thread::sleep(Duration::from_micros(100));
        }
    }

    pub(crate) fn take_commands(&self) -> Vec<Command> {
        std::mem::take(&mut *lock(&self.inbox)).commands
    }
}

impl std::fmt::Debug for Shared {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Shared").finish_non_exhaustive()
    }
}

impl Clock {
    pub(crate) fn start() -> Self {
        // The anchor is a little in the past, so that no time is 0, which on the wire means "when the batch was made".
        let origin_us = os::stamp_us() - 1;
        Self { origin_us, anchor_unix_us: unix_us(SystemTime::now()) - (os::monotonic_us() - origin_us) }
    }

    /// Microseconds since the anchor, up to a few milliseconds late.
    #[inline]
    pub(crate) fn stamp_us(&self) -> i64 {
        os::stamp_us() - self.origin_us
    }

    /// Microseconds since the anchor.
    pub(crate) fn now_us(&self) -> i64 {
        os::monotonic_us() - self.origin_us
    }
}

pub(crate) fn unix_us(time: SystemTime) -> i64 {
    time.duration_since(UNIX_EPOCH).map_or_else(|before| -micros(before.duration()), micros)
}

/// Nothing here is left half-changed by a panic, so poisoning is no reason to panic in the game.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
