//! How a call is written down as words, in a recorder's buffer and in the flight recorder's breadcrumbs.
//!
//! ```text
//! header   op (8 bits) | length in words (16) | epoch (40)
//! stamp    microseconds from the anchor
//! subject  an event type or a run (32 bits) | a player (32)
//! values   a tag word (type | length of text << 8), then one word for a number or a player, or the padded bytes of a text
//! ```
//!
//! A frame has its own form: header, number, interval, busy time, a mask of passes, and one word for each pass.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::{
    Player,
    value::{Fields, Value, cut_name},
};

/// The words of a frame without passes, after its header.
pub(crate) const FRAME_WORDS: usize = 4;

const HEAD_WORDS: usize = 3;
const INT: u8 = 0;
const FLOAT: u8 = 1;
const BOOL: u8 = 2;
const TEXT: u8 = 3;
const PLAYER: u8 = 4;

macro_rules! ops {
    ($($op:ident),* $(,)?) => {
        /// Which call a record stands for. Its values are listed where the recorder writes it.
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub(crate) enum Op { $($op),* }

        const OPS: &[Op] = &[$(Op::$op),*];
    };
}

ops! {
    Event, MarkedEvent, Frame, LongTask, Encounter,
    Enter, BeginRun, Stat, FinishRun,
    StartMatch, Join, Leave, ChangeTeam, Metric, TeamScore, MatchEvent, EndMatch,
    Pause,
}

/// What every record but a frame begins with.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Head {
    pub(crate) op: Op,
    pub(crate) time_us: i64,
    pub(crate) subject: u32,
    pub(crate) player: u32,
}

/// A record as read back.
pub(crate) struct Record<'a> {
    pub(crate) head: Head,
    pub(crate) values: Values<'a>,
}

/// The values of a record. It ends early at anything cut off or malformed.
#[derive(Clone)]
pub(crate) struct Values<'a>(&'a [u8]);

/// A frame as read back.
pub(crate) struct RawFrame<'a> {
    pub(crate) number: u64,
    pub(crate) interval: f64,
    pub(crate) busy: Option<f64>,
    mask: u64,
    passes: &'a [[u8; 8]],
}

#[inline]
pub(crate) fn header(op: Op, length: usize, epoch: u64) -> u64 {
    op as u64 | (length as u64) << 8 | epoch << 24
}

pub(crate) fn op_of(header: u64) -> Option<Op> {
    OPS.get(usize::from(header as u8)).copied()
}

pub(super) fn length_of(header: u64) -> usize {
    usize::from((header >> 8) as u16)
}

pub(crate) fn epoch_of(header: u64) -> u64 {
    header >> 24
}

/// The length of a record with these values.
#[inline(always)]
pub(crate) fn size_in_words<'a>(values: impl Iterator<Item = Value<'a>>) -> usize {
    let size = |value| match value {
        Value::Text(text) => 1 + cut_name(text).len().div_ceil(8),
        _ => 2,
    };
    values.map(size).fold(HEAD_WORDS, usize::saturating_add)
}

/// Fills `words`, whose length [`size_in_words`] gave.
#[inline(always)]
pub(crate) fn write_record<'a>(words: &[AtomicU64], head: Head, epoch: u64, values: impl Iterator<Item = Value<'a>>) {
    let Some(([header_word, time_word, subject_word], mut rest)) = words.split_first_chunk() else { return };
    header_word.store(header(head.op, words.len(), epoch), Relaxed);
    time_word.store(head.time_us as u64, Relaxed);
    subject_word.store(u64::from(head.subject) | u64::from(head.player) << 32, Relaxed);
    for value in values {
        let (tag, word) = match value {
            Value::Int(number) => (INT, number as u64),
            Value::Float(number) => (FLOAT, number.to_bits()),
            Value::Bool(flag) => (BOOL, flag.into()),
            Value::Player(player) => (PLAYER, player.0.into()),
            Value::Text(text) => {
                rest = write_text(rest, text);
                continue;
            }
        };
        let [tag_word, value_word, further @ ..] = rest else { return };
        tag_word.store(tag.into(), Relaxed);
        value_word.store(word, Relaxed);
        rest = further;
    }
}

/// Returns the words that are left. Without this in it, the loop over an event's values is small enough to be unrolled.
#[inline(never)]
fn write_text<'a>(words: &'a [AtomicU64], text: &str) -> &'a [AtomicU64] {
    let (text, mut slots) = (cut_name(text), words.iter());
    let mut put = |word| slots.next().into_iter().for_each(|slot| slot.store(word, Relaxed));
    put(u64::from(TEXT) | (text.len() as u64) << 8);
    pack(text.as_bytes(), put);
    slots.as_slice()
}

/// Hands `bytes` to `put` as little-endian words, the last padded with zeros.
#[inline(always)]
pub(crate) fn pack(bytes: &[u8], mut put: impl FnMut(u64)) {
    let (whole, rest) = bytes.as_chunks();
    whole.iter().for_each(|&chunk| put(u64::from_le_bytes(chunk)));
    // Two reads that overlap take the place of a loop, whose end would be mispredicted.
    if let Some((first, last)) = rest.first_chunk().zip(rest.last_chunk()) {
        put(u64::from(u32::from_le_bytes(*first)) | u64::from(u32::from_le_bytes(*last)) << (8 * (rest.len() - 4)));
    } else if !rest.is_empty() {
        put(rest.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte)));
    }
}

impl<'a> Record<'a> {
    pub(crate) fn read(bytes: &'a [u8]) -> Option<Self> {
        let mut values = Values(bytes);
        let (header, time_us, subjects) = (values.word()?, values.word()? as i64, values.word()?);
        let head = Head { op: op_of(header)?, time_us, subject: subjects as u32, player: (subjects >> 32) as u32 };
        let end = (length_of(header) * 8).min(bytes.len());
        Some(Self { head, values: Values(bytes.get(HEAD_WORDS * 8..end)?) })
    }
}

impl<'a> Values<'a> {
    pub(crate) fn text(&mut self) -> &'a str {
        if let Some(Value::Text(text)) = self.next() { text } else { "" }
    }

    pub(crate) fn int(&mut self) -> i64 {
        if let Some(Value::Int(number)) = self.next() { number } else { 0 }
    }

    pub(crate) fn float(&mut self) -> f64 {
        if let Some(Value::Float(number)) = self.next() { number } else { 0.0 }
    }

    pub(crate) fn flag(&mut self) -> bool {
        self.next() == Some(Value::Bool(true))
    }

    /// Reads a count, and that many names with their values. `id_of` gives a player's hashed id.
    pub(crate) fn fields(&mut self, id_of: impl Fn(u32) -> String) -> Fields {
        (0..self.int()).map_while(|_| Some((self.text().to_owned(), self.next()?.to_wire_among(&id_of)))).collect()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn word(&mut self) -> Option<u64> {
        let (word, rest) = self.0.split_first_chunk()?;
        self.0 = rest;
        Some(u64::from_le_bytes(*word))
    }
}

impl<'a> Iterator for Values<'a> {
    type Item = Value<'a>;

    fn next(&mut self) -> Option<Value<'a>> {
        let tag = self.word()?;
        match tag as u8 {
            INT => Some(Value::Int(self.word()? as i64)),
            FLOAT => Some(Value::Float(f64::from_bits(self.word()?))),
            BOOL => Some(Value::Bool(self.word()? != 0)),
            PLAYER => Some(Value::Player(Player(self.word()? as u32))),
            TEXT => {
                let length = usize::from((tag >> 8) as u16);
                let (padded, rest) = self.0.split_at_checked(length.next_multiple_of(8))?;
                self.0 = rest;
                str::from_utf8(padded.get(..length)?).ok().map(Value::Text)
            }
            _ => None,
        }
    }
}

impl<'a> RawFrame<'a> {
    /// Reads what follows a frame's header.
    pub(crate) fn read(bytes: &'a [u8]) -> Option<Self> {
        let (fixed, passes) = bytes.as_chunks().0.split_first_chunk::<FRAME_WORDS>()?;
        let [number, interval, busy, mask] = fixed.map(u64::from_le_bytes);
        let busy = Some(f64::from_bits(busy)).filter(|busy| busy.is_finite());
        Some(Self { number, interval: f64::from_bits(interval), busy, mask, passes })
    }

    /// The index and the seconds of each pass that the frame reported.
    pub(crate) fn passes(&self) -> impl Iterator<Item = (usize, f64)> {
        let indexes = (0..(u64::BITS - self.mask.leading_zeros()) as usize).filter(|index| self.mask >> index & 1 == 1);
        indexes.zip(self.passes.iter().copied().map(f64::from_le_bytes))
    }

    /// The frame for the wire, given the names of the passes.
    pub(crate) fn to_wire(&self, pass_names: &[String]) -> matchspool_proto::v1::Frame {
        let named = self.passes().filter_map(|(index, seconds)| Some((pass_names.get(index)?.clone(), seconds)));
        matchspool_proto::v1::Frame {
            number: self.number,
            interval_seconds: self.interval,
            busy_seconds: self.busy,
            pass_seconds: named.collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bytes_of_every_length_are_packed_in_order_and_padded_with_zeros() {
        for length in 0..=17 {
            let (mut bytes, mut packed) = (Vec::from_iter(200..200 + length), Vec::new());
            pack(&bytes, |word| packed.extend(word.to_le_bytes()));
            bytes.resize(bytes.len().next_multiple_of(8), 0);
            assert_eq!(packed, bytes);
        }
    }
}
