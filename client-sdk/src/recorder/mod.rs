//! What a game thread calls. Nothing here locks, allocates, makes a system call or panics, unless it says so.

mod frames;
mod matches;
mod runs;

use std::{
    fmt,
    sync::{
        Arc,
        atomic::Ordering::{AcqRel, Relaxed, Release},
    },
};

pub use matches::{Match, MatchSetup, Participant};
use matchspool_proto::v1::{DropReason, RecordKind};
pub use runs::{ArtifactEffect, Run, RunSetup};

use crate::{
    Diagnostic, EventType, Player, Value,
    lane::{Head, Lane, Op, Producer, Room, size_in_words, write_record},
    os,
    registry::MAX_PASSES,
    ring::RingWriter,
    shared::Shared,
    stacks,
};

/// One thread's way to record, from [`Telemetry::recorder`](crate::Telemetry::recorder).
///
/// Unless they say otherwise, its methods take no lock, allocate nothing, make no system call and never panic. Text
/// is copied up to 256 bytes. What does not fit in the buffer is dropped and counted, and a flood of events leaves
/// room for matches. The default recorder records nothing.
#[derive(Default)]
pub struct Recorder {
    live: Option<Box<Live>>,
}

pub(crate) struct Live {
    /// The value of [`os::forks`] in the process that made it.
    forks: u64,
    /// The [marker](os::thread_marker) of the thread that ticked last, or else made it.
    thread: u64,
    shared: Arc<Shared>,
    lane: Arc<Lane>,
    producer: Producer,
    ring: RingWriter,
    run: Run,
    player: Player,
    frames: u64,
    pass_mask: u64,
    pass_seconds: [f64; MAX_PASSES],
    overheated: bool,
    random: fastrand::Rng,
}

impl Recorder {
    /// Records an event, with one value for each key of its type. Any other number of values is dropped as invalid.
    #[inline]
    pub fn event(&mut self, event: EventType, values: &[Value<'_>]) {
        if let Some(live) = self.live() {
            live.event(Op::Event, event, live.player, values);
        }
    }

    /// Records an event about `player`, whoever the [current player](Self::set_player) is.
    #[inline]
    pub fn player_event(&mut self, player: Player, event: EventType, values: &[Value<'_>]) {
        if let Some(live) = self.live() {
            live.event(Op::Event, event, player, values);
        }
    }

    /// Records an event together with this recorder's frame rate, gauges and pass timings.
    pub fn marked_event(&mut self, event: EventType, values: &[Value<'_>]) {
        if let Some(live) = self.live() {
            live.event(Op::MarkedEvent, event, live.player, values);
        }
    }

    /// Attributes the events, runs, encounters and diagnostics that follow to `player`, or by default to nobody.
    pub fn set_player(&mut self, player: Player) {
        if let Some(live) = self.live() {
            live.player = player;
            live.shared.current_player.store(player.0, Relaxed);
        }
    }

    /// Sends a diagnostic under this recorder's run and player. It allocates, and briefly takes a lock.
    pub fn diagnostic(&mut self, diagnostic: Diagnostic) {
        if let Some(live) = self.live() {
            live.shared.diagnostic(diagnostic, live.run.0, live.player.0);
        }
    }

    pub(crate) fn new(shared: Arc<Shared>, lane: Arc<Lane>, producer: Producer) -> Self {
        let mut live = Live {
            forks: os::forks(),
            thread: 0,
            ring: RingWriter::new(&lane.ring),
            shared,
            lane,
            producer,
            run: Run::default(),
            player: Player::default(),
            frames: 0,
            pass_mask: 0,
            pass_seconds: [0.0; MAX_PASSES],
            overheated: false,
            random: fastrand::Rng::new(),
        };
        live.move_to_this_thread();
        Self { live: Some(Box::new(live)) }
    }

    /// A forked child shares the flight recorder's pages with its parent, so it must not write.
    #[inline(always)]
    pub(crate) fn live(&mut self) -> Option<&mut Live> {
        self.live.as_deref_mut().filter(|live| live.forks == os::forks())
    }
}

impl Live {
    #[inline(always)]
    fn event(&mut self, op: Op, event: EventType, player: Player, values: &[Value<'_>]) {
        if event.skip_below != 0 && self.random.u32(..) < event.skip_below {
            return;
        }
        let head = self.head(op, event.index, player);
        let epoch = self.shared.epoch.load(Relaxed);
        let length = size_in_words(values.iter().copied());
        let written = self.producer.write(Room::Events, length, |words| {
            write_record(words, head, epoch, values.iter().copied());
            self.ring.breadcrumb(words);
        });
        if !written {
            self.count_drop(RecordKind::Event, length);
        }
    }

    /// Writes a record that is not an event. It returns false, having counted a drop, if there is no room.
    fn write<'a>(
        &mut self,
        kind: RecordKind,
        room: Room,
        head: Head,
        values: impl IntoIterator<Item = Value<'a>, IntoIter: Clone>,
    ) -> bool {
        let values = values.into_iter();
        let epoch = self.shared.epoch.load(Relaxed);
        let length = size_in_words(values.clone());
        let written = self.producer.write(room, length, |words| write_record(words, head, epoch, values));
        if !written {
            self.count_drop(kind, length);
        }
        written
    }

    /// Writes an encounter of the current player.
    pub(crate) fn encounter<'a>(&mut self, values: impl Iterator<Item = Value<'a>> + Clone) {
        self.write(RecordKind::Encounter, Room::Events, self.head(Op::Encounter, 0, self.player), values);
    }

    pub(crate) fn reject(&self, kind: RecordKind, reason: DropReason) {
        self.shared.drops.count(kind, reason);
    }

    #[inline(always)]
    fn head(&self, op: Op, subject: u32, player: Player) -> Head {
        Head { op, time_us: self.shared.clock.stamp_us(), subject, player: player.0 }
    }

    /// Has the sender take everything recorded so far, on any thread, before whatever is recorded from now on.
    /// Called after a beginning and before an end, it keeps a match in order across threads.
    fn next_epoch(&self) {
        self.shared.epoch.fetch_add(1, AcqRel);
    }

    /// If stacks are taken, the first call on a thread makes a few system calls.
    #[cold]
    fn move_to_this_thread(&mut self) {
        self.thread = os::thread_marker();
        self.lane.thread.store(self.thread, Relaxed);
        self.lane.thread_id.store(stacks::prepare_thread(&self.shared), Relaxed);
    }

    #[cold]
    fn count_drop(&self, kind: RecordKind, length: usize) {
        self.reject(kind, if Producer::can_hold(length) { DropReason::BufferFull } else { DropReason::TooLarge });
    }
}

/// Named values as [`Values::fields`](crate::lane::Values::fields) reads them.
fn fields<'a>(fields: &'a [(&'a str, Value<'a>)]) -> impl Iterator<Item = Value<'a>> + Clone {
    let fields = fields.iter().take(matchspool_proto::limits::MAX_ATTRIBUTES);
    [fields.len().into()].into_iter().chain(fields.flat_map(|&(name, value)| [name.into(), value]))
}

impl Drop for Live {
    fn drop(&mut self) {
        if self.shared.is_running() {
            stacks::end_recorder(&self.shared, self.lane.ring.recorder());
        }
        self.shared.closed_lanes.fetch_add(1, Relaxed);
        self.lane.closed.store(true, Release);
    }
}

impl fmt::Debug for Recorder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Recorder").field("enabled", &self.live.is_some()).finish_non_exhaustive()
    }
}
