//! The flight recorder: the latest frames, states and events, in a shared memory map that outlives the process.
//!
//! It needs no signal handler, though one can add its `notes`. Its owner holds a lock on the file, so a ring that can be locked is a dead process's.

mod cause;
mod file_name;
mod files;
mod layout;
mod memory;
mod notes;
mod reader;
mod writer;

use std::{
    fs::File,
    io,
    path::Path,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    },
};

#[cfg_attr(not(feature = "simulation"), allow(unreachable_pub))]
pub use cause::Cause;
use file_name::FileName;
pub(crate) use files::{Claim, RingFolder};
pub(crate) use layout::{Fault, Geometry, Hang, Identity, Panic};
use layout::{MAGIC, Name, VERSION, head};
use matchspool_proto::v1::Crash;
use memory::Words;
pub(crate) use notes::Notes;
use prost::Message;
#[cfg_attr(not(feature = "simulation"), allow(unreachable_pub))]
pub use reader::{Remains, parse_ring_file};
pub(crate) use reader::{UNCLEAN_EXIT, with_anchor};
pub(crate) use writer::{LaneRing, RingWriter};

use crate::{
    os,
    registry::{BuiltIn, Shape},
    shared::lock,
    value::{cut, cut_name},
};

/// Recorders beyond this many at once work as usual, but are in no dump.
const MAX_LANES: usize = 64;

pub(crate) struct Ring {
    head: Words,
    geometry: Geometry,
    lanes: Mutex<Lanes>,
    /// Where the next name goes. Names are added under the registry's lock.
    names_end: AtomicUsize,
    death_noted: AtomicBool,
    /// It comes last, so that the file is closed when its name goes.
    file_name: Option<Arc<FileName>>,
}

#[derive(Default)]
struct Lanes {
    /// It is locked, and the lanes are added to its end.
    file: Option<File>,
    all: Vec<Arc<LaneRing>>,
    recorders: u32,
}

impl Ring {
    /// Makes a ring in `folder`, or on the heap if there is none or that fails.
    pub(crate) fn create(folder: Option<&RingFolder>, geometry: Geometry, identity: &Identity) -> Self {
        let mapped = folder.and_then(|folder| {
            let warn = |error: &_| tracing::warn!(%error, "the flight recorder will not outlive this process");
            folder.create(&identity.session_id).inspect_err(warn).ok()
        });
        let (head, file, file_name) = match mapped {
            Some((head, file, name)) => (head, Some(file), Some(name)),
            None => (Words::on_heap(head::WORDS), None, None),
        };

        head.set_word(head::VERSION, VERSION);
        head.set_word(head::FRAME_SLOTS, geometry.frame_slots as u64);
        head.set_word(head::STATE_SLOTS, geometry.state_slots as u64);
        head.set_text(head::IDENTITY, &identity.encode_to_vec());
        head.set_word(head::MAGIC, MAGIC);

        let names_end = AtomicUsize::new(head::NAMES.start);
        let lanes = Mutex::new(Lanes { file, ..Lanes::default() });
        let ring = Self { head, geometry, lanes, names_end, death_noted: false.into(), file_name };
        BuiltIn::shapes().zip(0..).for_each(|(shape, index)| ring.name_event(index, &shape));
        ring
    }

    pub(crate) fn path(&self) -> Option<&Path> {
        self.file_name.as_deref().map(FileName::path)
    }

    pub(crate) fn remove_file(&self) {
        self.file_name.iter().for_each(|name| name.remove());
    }

    /// Gives the ring a file again if its own was deleted, as systemd's `RemoveIPC` does when a user logs out. What a
    /// recorder writes during the few microseconds of the copy may be missing from it.
    pub(crate) fn replace_deleted_file(&self) -> io::Result<()> {
        let mut lanes = lock(&self.lanes);
        let Some((deleted, path)) = lanes.file.as_ref().filter(|file| os::is_deleted(file)).zip(self.path()) else {
            return Ok(());
        };
        let file = files::copy_locked(deleted, path)?;
        self.head.move_to(&file)?;
        lanes.all.iter().try_for_each(|lane| lane.words().move_to(&file))?;
        lanes.file = Some(file);
        tracing::info!(path = %path.display(), "the flight recorder's file was deleted, and has been made again");
        Ok(())
    }

    /// See [`forks`](crate::forks). It waits for nothing.
    pub(crate) fn note_fork(&self, now_us: i64) {
        // Whoever else holds the lock does so for a moment.
        let lanes = (0..1000).find_map(|_| self.lanes.try_lock().inspect_err(|_| std::thread::yield_now()).ok());
        if let Some(lanes) = lanes {
            self.head.set_word(head::FRAMES_AT_FORK, lanes.all.iter().map(|lane| lane.last_frame()).sum());
            self.head.set_word(head::FORKED_US, now_us as u64);
        }
    }

    /// The process has lived on after any fork before this time.
    pub(crate) fn forget_fork_before(&self, time_us: i64) {
        if (1..time_us).contains(&(self.head.get_word(head::FORKED_US) as i64)) {
            self.head.set_word(head::FORKED_US, 0);
        }
    }

    /// A lane for a new recorder. That of a dropped recorder stays in the dumps until it is taken again here.
    pub(crate) fn lane(&self, now_us: i64) -> Arc<LaneRing> {
        let mut lanes = lock(&self.lanes);
        let words = self.geometry.lane_words();
        let lane = match lanes.all.iter().find(|lane| Arc::strong_count(lane) == 1) {
            Some(free) => free.clone(),
            None if lanes.all.len() < MAX_LANES => {
                let mapped = lanes.file.as_ref().zip(self.file_name.as_ref()).and_then(|(file, name)| {
                    let warn = |error: &_| tracing::warn!(%error, "a recorder's frames will not outlive this process");
                    Words::append_to(file, name, words).inspect_err(warn).ok()
                });
                let lane = Arc::new(LaneRing::new(mapped.unwrap_or_else(|| Words::on_heap(words)), self.geometry));
                lanes.all.push(lane.clone());
                lane
            }
            None => Arc::new(LaneRing::new(Words::on_heap(words), self.geometry)),
        };
        lane.reset(lanes.recorders, now_us);
        lanes.recorders = lanes.recorders.wrapping_add(1);
        lane
    }

    pub(crate) fn name_event(&self, index: u32, shape: &Shape) {
        self.name(&Name { index, event: Some(shape.clone()), ..Name::default() });
    }

    pub(crate) fn name_pass(&self, index: u32, name: &str) {
        self.name(&Name { index, event: None, pass: name.to_owned() });
    }

    pub(crate) fn mark_alive(&self, now_us: i64) {
        self.head.set_word(head::ALIVE_US, now_us as u64);
    }

    pub(crate) fn mark_clean(&self) {
        self.head.set_word(head::CLEAN, 1);
    }

    pub(crate) fn is_clean(&self) -> bool {
        self.head.get_word(head::CLEAN) == 1
    }

    pub(crate) fn mark_exited(&self, now_us: i64) {
        self.mark_alive(now_us);
        self.head.set_word(head::EXITED, 1);
    }

    pub(crate) fn notes(&self) -> Notes<'_> {
        Notes(&self.head)
    }

    /// The hang that is noted, unless its loop has ticked since.
    pub(crate) fn lasting_hang(&self) -> Option<Hang> {
        let is_stuck =
            |hang: &Hang| self.lanes().iter().any(|it| (it.recorder(), it.last_frame()) == (hang.recorder, hang.frame));
        self.notes().hang().filter(is_stuck)
    }

    /// Safe in a signal handler. If several threads fault at once, the first one's note stands, and only it gets true.
    pub(crate) fn note_death(&self, reason: &str, stack: &str, minidump_path: &str, now_us: i64) -> bool {
        let is_first = !self.death_noted.swap(true, Relaxed);
        if is_first {
            self.mark_alive(now_us);
            self.head.set_text(head::DEATH_REASON, cut_name(reason).as_bytes());
            self.head.set_text(head::MINIDUMP_PATH, cut(minidump_path, 1024).as_bytes());
            self.head.set_text(head::STACK, cut(stack, 8192).as_bytes());
        }
        is_first
    }

    pub(crate) fn dumps(&self) -> u64 {
        self.head.get_word(head::DUMPS)
    }

    /// Numbers `crash` and fills in its rows. It returns what to pass to [`Self::mark_dumped`].
    ///
    /// A fatal one does not use its number up. The ring that the process leaves then has the same, and the two count as one.
    /// So does a fatal one with the dump just before it, if they have one reason.
    pub(crate) fn dump(&self, crash: &mut Crash) -> u64 {
        let lanes = self.lanes();
        let copies: Vec<_> = lanes.iter().map(|lane| lane.copy()).collect();
        reader::read_rows(&self.head.to_bytes(), copies.iter().map(Vec::as_slice), self.geometry, crash);
        let last_reason = memory::text(&self.head.bytes_of(0..head::DUMP_REASON.end), head::DUMP_REASON);
        let is_repeat = crash.fatal && self.was_just_dumped() && last_reason == crash.reason;
        crash.index = self.dumps().saturating_sub(is_repeat.into()) as u32;
        crash.torn_rows = 0;
        self.head.set_word(head::DUMPS, self.dumps() + u64::from(!crash.fatal));
        self.frames() + 1
    }

    /// Notes that a dump is safe. If the process now dies without another tick, that is the same crash.
    pub(crate) fn mark_dumped(&self, reason: &str, at: u64) {
        self.head.set_text(head::DUMP_REASON, reason.as_bytes());
        self.head.set_word(head::DUMPED_AT, at);
    }

    pub(crate) fn was_just_dumped(&self) -> bool {
        self.head.get_word(head::DUMPED_AT) == self.frames() + 1
    }

    fn frames(&self) -> u64 {
        self.lanes().iter().map(|lane| lane.last_frame()).sum()
    }

    fn lanes(&self) -> Vec<Arc<LaneRing>> {
        lock(&self.lanes).all.clone()
    }

    /// A name for which there is no room is left out, and a dump shows its index.
    fn name(&self, name: &Name) {
        let taken = self.head.set_text(self.names_end.load(Relaxed)..head::NAMES.end, &name.encode_to_vec());
        self.names_end.fetch_add(taken.unwrap_or(0), Relaxed);
    }
}
