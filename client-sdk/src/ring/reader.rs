//! Turning a ring's bytes into a crash dump. The bytes may be torn or damaged in any way.

use std::{collections::HashMap, ops::Range};

use matchspool_proto::v1::{Crash, Event, RingRow, Snapshot, ring_row::Row};
use prost::Message;

use super::{
    cause::{self, Cause},
    layout::{BREADCRUMB_SLOT, FRAME_SLOT, Geometry, Identity, MAGIC, Name, STATE_SLOT, VERSION, WRITING, head, lane},
    memory::{Word, blob, text, word},
};
use crate::{
    Seconds,
    error::FormatError,
    lane::{RawFrame, Record},
    registry::{MAX_PASSES, Shape},
};

/// The reason for a death whose cause nobody saw.
pub(crate) const UNCLEAN_EXIT: &str = "unclean_exit";

/// The oldest rows are left out beyond this, so that a dump always fits in a batch.
const MAX_ROW_BYTES: usize = 700 << 10;

/// What a dead process left in its ring.
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(not(feature = "simulation"), allow(unreachable_pub))]
pub struct Remains {
    /// The dump, with its times counted from `anchor_unix_us`.
    pub crash: Crash,
    /// The dead session's anchor.
    pub anchor_unix_us: i64,
    /// The process had begun to shut down, so there is nothing to report.
    pub clean: bool,
    /// It ended just after a fork, as one does that makes itself a daemon. Only a supervisor can know better.
    pub ended_with_fork: bool,
    /// What its supervisor knew it by, if it had one.
    pub watcher: String,
    /// Its process id, or 0 if that is not known.
    pub process_id: u32,
    /// It had called `exit`.
    pub has_exited: bool,
    /// Where the dump's reason comes from.
    pub cause: Cause,
}

/// Reads a whole ring file.
#[cfg_attr(not(feature = "simulation"), allow(unreachable_pub))]
pub fn parse_ring_file(bytes: &[u8]) -> Result<Remains, FormatError> {
    let words = bytes.as_chunks().0;
    if word(words, head::MAGIC) != MAGIC {
        return Err(FormatError::Damaged("it is not a ring file"));
    }
    if word(words, head::VERSION) > VERSION {
        return Err(FormatError::Newer { found: word(words, head::VERSION), known: VERSION });
    }
    let head_words = if word(words, head::VERSION) < 2 { head::NOTES } else { head::WORDS };
    let (head, lanes) = words.split_at_checked(head_words).ok_or(FormatError::Damaged("its head is cut short"))?;
    let identity = Identity::decode(blob(head, head::IDENTITY)).ok().filter(|identity| !identity.session_id.is_empty());
    let identity = identity.ok_or(FormatError::Damaged("it does not say whose it is"))?;

    let slots = |index| word(head, index).min(1 << 20) as usize;
    let geometry = Geometry { frame_slots: slots(head::FRAME_SLOTS), state_slots: slots(head::STATE_SLOTS) };
    let mut crash = Crash {
        time_us: word(head, head::ALIVE_US) as i64,
        session_id: identity.session_id,
        index: word(head, head::DUMPS) as u32,
        server: identity.server,
        reason: text(head, head::DEATH_REASON),
        backtrace: text(head, head::STACK),
        minidump_path: text(head, head::MINIDUMP_PATH),
        fatal: true,
        ..Crash::default()
    };
    let lanes = lanes.chunks_exact(geometry.lane_words());
    let frames = read_rows(head, lanes.clone(), geometry, &mut crash);
    crash.time_us = crash.time_us.max(crash.ring.last().map_or(0, |row| row.time_us));

    if crash.reason.is_empty() && word(head, head::DUMPED_AT) == frames.wrapping_add(1) {
        // The game reported this crash itself and then died. Under the same index, the two count as one.
        (crash.reason, crash.index) = (text(head, head::DUMP_REASON), crash.index.saturating_sub(1));
    }
    let last_frame = |recorder: u32| {
        let words = lanes.clone().find(|words| word(words, lane::RECORDER) == u64::from(recorder));
        words.map_or(0, |words| geometry.last_frame(|index| word(words, index)))
    };
    let has_exited = word(head, head::EXITED) == 1;
    let cause = cause::explain(head, has_exited, last_frame, &mut crash);

    let has_just_forked = word(head, head::FORKED_US) != 0 && word(head, head::FRAMES_AT_FORK) == frames;
    let (clean, ended_with_fork) = (word(head, head::CLEAN) == 1, has_just_forked && crash.reason.is_empty());
    if crash.reason.is_empty() {
        UNCLEAN_EXIT.clone_into(&mut crash.reason);
    }
    let Identity { anchor_unix_us, watcher, process_id, .. } = identity;
    Ok(Remains { crash, anchor_unix_us, clean, ended_with_fork, watcher, process_id, has_exited, cause })
}

/// Whose ring it is and when that was last alive, in Unix microseconds, from the head of a ring file alone.
pub(super) fn parse_owner(bytes: &[u8]) -> Option<(Identity, i64)> {
    let head = bytes.as_chunks().0;
    let is_ours = word(head, head::MAGIC) == MAGIC && word(head, head::VERSION) <= VERSION;
    let identity = Identity::decode(blob(head.get(..head::NOTES)?, head::IDENTITY)).ok().filter(|_| is_ours)?;
    let alive_unix_us = identity.anchor_unix_us.saturating_add(word(head, head::ALIVE_US) as i64);
    Some((identity, alive_unix_us))
}

impl Remains {
    /// The dump, with its times counted from another session's anchor.
    pub(crate) fn into_crash(self, anchor_unix_us: i64) -> Crash {
        with_anchor(self.crash, self.anchor_unix_us, anchor_unix_us)
    }
}

/// `crash`, whose times count from one anchor, with them counted from another.
pub(crate) fn with_anchor(mut crash: Crash, old_unix_us: i64, new_unix_us: i64) -> Crash {
    let shift = old_unix_us.saturating_sub(new_unix_us);
    let times = crash.ring.iter_mut().map(|row| &mut row.time_us).chain([&mut crash.time_us]);
    times.for_each(|time| *time = time.saturating_add(shift));
    crash
}

/// Fills in the rows and the run of `crash`, and returns how many frames there have been in all.
pub(super) fn read_rows<'a>(
    head: &[Word],
    lanes: impl Iterator<Item = &'a [Word]>,
    geometry: Geometry,
    crash: &mut Crash,
) -> u64 {
    let names = Names::read(head);
    let mut frames = 0u64;
    for words in lanes {
        let mut reader = LaneReader { words, names: &names, crash };
        frames = frames.wrapping_add(reader.frames(geometry));
        reader.states(geometry);
        reader.breadcrumbs();
        if crash.run_id.is_empty() {
            crash.run_id = text(words, lane::RUN_ID);
        }
    }

    crash.ring.sort_by_key(|row| row.time_us);
    let mut bytes = 0;
    let too_old = crash.ring.iter().rposition(|row| {
        bytes += row.encoded_len() + 4;
        bytes > MAX_ROW_BYTES
    });
    crash.ring.drain(..too_old.map_or(0, |last| last + 1));
    frames
}

struct Names {
    events: HashMap<u32, Shape>,
    passes: Vec<String>,
}

impl Names {
    fn read(head: &[Word]) -> Self {
        let passes = (0..MAX_PASSES).map(|index| format!("pass_{index}")).collect();
        let mut names = Self { events: HashMap::new(), passes };
        let mut position = head::NAMES.start;
        while let bytes @ [_, ..] = blob(head, position..head::NAMES.end) {
            position += 1 + bytes.len().div_ceil(8);
            let Ok(Name { index, event, pass }) = Name::decode(bytes) else { continue };
            match (event, names.passes.get_mut(index as usize)) {
                (Some(shape), _) => drop(names.events.insert(index, shape)),
                (None, Some(name)) => *name = pass,
                (None, None) => {}
            }
        }
        names
    }
}

struct LaneReader<'a> {
    words: &'a [Word],
    names: &'a Names,
    crash: &'a mut Crash,
}

impl<'a> LaneReader<'a> {
    /// Adds the frames, and returns the number of the last.
    fn frames(&mut self, geometry: Geometry) -> u64 {
        let slots = self.slots(geometry.frames(), FRAME_SLOT);
        let frames = slots.into_iter().filter_map(|slot| RawFrame::read(slot.as_flattened()));
        let frames: Vec<_> = frames.filter(|frame| Seconds(frame.interval).is_plausible()).collect();
        let micros = |frame: &RawFrame<'_>| (frame.interval * 1e6).round() as i64;

        // The sender looks many times a second, which bounds the time of frames that come faster than they claim.
        let unseen = frames.iter().filter(|frame| frame.number > word(self.words, lane::SEEN_FRAME));
        let last_us =
            (word(self.words, lane::SEEN_US) as i64).saturating_add(unseen.map(micros).sum::<i64>().min(50_000));
        let mut time_us = last_us.saturating_sub(frames.iter().map(micros).sum());
        for frame in &frames {
            time_us = time_us.saturating_add(micros(frame));
            if frame.number > word(self.words, lane::CLEARED_FRAME) {
                self.add(time_us, Row::Frame(frame.to_wire(&self.names.passes)));
            }
        }
        frames.last().map_or(0, |frame| frame.number)
    }

    fn states(&mut self, geometry: Geometry) {
        for slot in self.slots(geometry.states(), STATE_SLOT) {
            if let Ok(state) = Snapshot::decode(blob(slot, 2..STATE_SLOT)) {
                self.add_unless_cleared(word(slot, 1) as i64, Row::State(state));
            }
        }
    }

    fn breadcrumbs(&mut self) {
        for slot in self.slots(Geometry::BREADCRUMBS, BREADCRUMB_SLOT) {
            let Some(Record { head, values }) = slot.get(1..).and_then(|body| Record::read(body.as_flattened())) else {
                continue;
            };
            let unnamed = Shape { name: format!("event_{}", head.subject), ..Shape::default() };
            let shape = self.names.events.get(&head.subject).unwrap_or(&unnamed);
            let attributes = shape.keys.iter().cloned().zip(values.map(|value| value.to_wire())).collect();
            let event = Event { name: shape.name.clone(), attributes, ..Event::default() };
            self.add_unless_cleared(head.time_us, Row::Breadcrumb(event));
        }
    }

    /// The whole slots in `place`, oldest first. Torn ones are counted.
    fn slots(&mut self, place: Range<usize>, size: usize) -> Vec<&'a [Word]> {
        let all = self.words.get(place).unwrap_or_default().chunks_exact(size);
        let (torn, mut whole): (Vec<_>, Vec<_>) =
            all.filter(|slot| word(slot, 0) != 0).partition(|slot| word(slot, 0) == WRITING);
        self.crash.torn_rows = self.crash.torn_rows.saturating_add(torn.len() as u32);
        whole.sort_by_key(|slot| word(slot, 0));
        whole
    }

    fn add_unless_cleared(&mut self, time_us: i64, row: Row) {
        if time_us >= word(self.words, lane::CLEARED_US) as i64 {
            self.add(time_us, row);
        }
    }

    fn add(&mut self, time_us: i64, row: Row) {
        self.crash.ring.push(RingRow { time_us, recorder: word(self.words, lane::RECORDER) as u32, row: Some(row) });
    }
}
