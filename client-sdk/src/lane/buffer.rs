//! A queue of words from one thread to one other.
//!
//! A record is always contiguous: one that starts near the end runs on into spare words, and the words at the start
//! that it would have wrapped to go unused for that lap.

use std::sync::{
    Arc,
    atomic::{
        AtomicU64, AtomicUsize,
        Ordering::{Acquire, Relaxed, Release},
    },
};

use super::record::length_of;

/// The longest record, and so the number of spare words.
const MAX_RECORD_WORDS: usize = 4096;

/// How many sixteenths of the buffer a record may find in use, so that a flood cannot crowd out what matters more.
#[derive(Clone, Copy)]
pub(crate) enum Room {
    /// A frame without room is still tallied, so frames give way first.
    Frames = 6,
    Events = 12,
    MatchChanges = 15,
    /// The beginnings and ends of runs and matches.
    Milestones = 16,
}

pub(crate) struct Producer {
    words: Arc<[AtomicU64]>,
    ends: Arc<Ends>,
    capacity: usize,
    written: usize,
    /// The consumer's position when last looked at.
    read: usize,
}

pub(crate) struct Consumer {
    words: Arc<[AtomicU64]>,
    ends: Arc<Ends>,
    capacity: usize,
    read: usize,
    /// The producer's position when last looked at.
    written: usize,
}

#[derive(Default)]
struct Ends {
    written: OwnCacheLine,
    read: OwnCacheLine,
}

#[derive(Default)]
#[repr(align(128))]
struct OwnCacheLine(AtomicUsize);

pub(crate) fn buffer(bytes: usize) -> (Producer, Consumer) {
    let capacity = bytes.clamp(64 << 10, 1 << 30).next_power_of_two() / 8;
    // Filling it with something other than zeros maps every page now, rather than in the middle of a frame.
    let words: Arc<[AtomicU64]> = (0..capacity + MAX_RECORD_WORDS).map(|_| AtomicU64::new(1)).collect();
    let ends = Arc::<Ends>::default();
    let producer = Producer { words: words.clone(), ends: ends.clone(), capacity, written: 0, read: 0 };
    (producer, Consumer { words, ends, capacity, read: 0, written: 0 })
}

impl Producer {
    /// Whether a record of this length could ever be written.
    pub(crate) fn can_hold(words: usize) -> bool {
        words <= MAX_RECORD_WORDS
    }

    /// Has `fill` write a record of `length` words and publishes it, or returns false for lack of room.
    #[inline(always)]
    pub(crate) fn write(&mut self, room: Room, length: usize, fill: impl FnOnce(&[AtomicU64])) -> bool {
        let end = self.written.wrapping_add(length);
        let limit = self.capacity / 16 * room as usize;
        if end.wrapping_sub(self.read) > limit {
            self.read = self.ends.read.0.load(Acquire);
            if end.wrapping_sub(self.read) > limit {
                return false;
            }
        }

        let start = self.written & (self.capacity - 1);
        let Some(words) = self.words.get(start..start + length).filter(|_| Self::can_hold(length)) else {
            return false;
        };
        fill(words);
        self.written = end;
        self.ends.written.0.store(end, Release);
        true
    }
}

impl Consumer {
    /// Takes note of what has been written, and returns the share of the buffer that it fills.
    pub(crate) fn refresh(&mut self) -> f64 {
        self.written = self.ends.written.0.load(Acquire);
        self.written.wrapping_sub(self.read) as f64 / self.capacity as f64
    }

    /// The first word of the next record.
    pub(crate) fn peek(&self) -> Option<u64> {
        let word = self.words.get(self.read & (self.capacity - 1)).filter(|_| self.read != self.written)?;
        Some(word.load(Relaxed))
    }

    /// Moves the next record into `bytes`, as little-endian words.
    pub(crate) fn pop(&mut self, bytes: &mut Vec<u8>) {
        bytes.clear();
        let Some(length) = self.peek().map(length_of) else { return };
        let start = self.read & (self.capacity - 1);
        for word in self.words.iter().skip(start).take(length) {
            bytes.extend_from_slice(&word.load(Relaxed).to_le_bytes());
        }
        self.read = self.read.wrapping_add(length);
        self.ends.read.0.store(self.read, Release);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lane::{Op, epoch_of, header};

    #[test]
    fn records_cross_threads_whole_and_in_order() {
        const RECORDS: u64 = 20_000;
        let length = |number: u64| 1 + (number * 7 % 61) as usize;
        let (mut producer, mut consumer) = buffer(0);
        let writer = std::thread::spawn(move || {
            for number in 0..RECORDS {
                let first = header(Op::Event, length(number), number);
                let fill = |words: &[AtomicU64]| words.iter().for_each(|word| word.store(first, Relaxed));
                while !producer.write(Room::Milestones, length(number), fill) {
                    std::thread::yield_now();
                }
            }
        });

        let mut bytes = Vec::new();
        for number in 0..RECORDS {
            while consumer.refresh() == 0.0 {
                std::thread::yield_now();
            }
            let first = consumer.peek().unwrap();
            consumer.pop(&mut bytes);
            assert_eq!(epoch_of(first), number);
            assert_eq!(bytes, first.to_le_bytes().repeat(length(number)));
        }
        writer.join().unwrap();
    }

    #[test]
    fn a_flood_leaves_room_for_what_matters_more() {
        let (mut producer, _consumer) = buffer(0);
        for room in [Room::Frames, Room::Events, Room::MatchChanges, Room::Milestones] {
            assert!(producer.write(room, 8, |_| ()));
            while producer.write(room, 8, |_| ()) {}
        }
    }
}
