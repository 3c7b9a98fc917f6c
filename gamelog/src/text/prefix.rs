//! What Docker, journald, syslog and the like put before a game's line.
//!
//! No format is listed here. A prefix is whatever comes before the first keyword, and it is known by what stays the same
//! from line to line. The reader takes only the lines that have their log's prefix. That is what keeps chat out: the
//! speaker's name, and whatever they typed before a keyword, make another prefix.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::clock::{Clock, DATE_BYTES, unix_seconds};
use super::keywords;
use super::line::Line;
use crate::fingerprint::Fingerprint;

/// A keyword is looked for this far into a line.
const MAX_PREFIX_BYTES: usize = 512;

/// The length of `20:00:00`.
const TIME_BYTES: usize = 8;

/// A kind of prefix. Two lines have the same if they differ only in times and bare numbers.
///
/// It is a hash, since a prefix can hold an address and checkpoints store this.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Serialize)]
pub(crate) struct Prefix {
    hash: Option<Fingerprint>,
    /// It could be a player's doing: it has a quote, or a word like `say:` or `Name:`.
    may_be_chat: bool,
}

impl Prefix {
    /// That of a plain line.
    pub(crate) const NONE: Self = Self { hash: None, may_be_chat: false };

    /// That of a line that is plain once it is cleaned. A log can be so throughout, or in a line here and there.
    pub(super) const CLEANED: Self = Self { hash: Some(Fingerprint::EMPTY), may_be_chat: false };

    pub(super) fn may_be_chat(self) -> bool {
        self.may_be_chat
    }
}

/// A time that was found in a prefix.
#[derive(Default)]
struct WallTime {
    place: Range<usize>,
    date: Option<i64>,
    time_of_day: Option<i64>,
}

/// `None` if `text` has no keyword.
pub(super) fn split(text: &str) -> Option<Line<'_>> {
    let (prefix, body) = text.split_at(find_body(text)?);
    let time = find_time(prefix).unwrap_or_default();
    let (before_time, after_time) = (&prefix[..time.place.start], &prefix[time.place.end..]);
    let (after_time, clock) = Clock::trailing(after_time).map_or((after_time, None), |(rest, it)| (rest, Some(it)));

    // The month, the weekday and `PM` are part of the time, and change with it.
    let is_label = |word: &&str| {
        let letters = word.trim_matches(['[', ']', ',']);
        time.place.is_empty() || letters.len() > 3 || !letters.bytes().all(|byte| byte.is_ascii_alphabetic())
    };
    let words_after =
        after_time.split_ascii_whitespace().filter(|word| !["AM", "PM"].contains(&word.trim_matches(']')));
    let words = before_time.split_ascii_whitespace().filter(is_label).chain(words_after);

    let mut hash = Fingerprint::default();
    let has_bare_clock = matches!(clock, Some(Clock::Seconds(_) | Clock::Number(_)));
    hash.add(&[u8::from(time.place.is_empty()), u8::from(has_bare_clock)]);
    words.for_each(|word| add_word(&mut hash, word));

    let (head, tail) = if time.place.is_empty() { (after_time, "") } else { (before_time, after_time) };
    let may_be_chat = prefix.contains('"') || has_speaker(head, tail);
    let prefix = Prefix { hash: Some(hash), may_be_chat };
    Some(Line { prefix, date: time.date, time_of_day: time.time_of_day, clock, body })
}

/// Whether a prefix has a word like `say:` or `Name:`. `head` is before its time, and `tail` after.
fn has_speaker(head: &str, tail: &str) -> bool {
    let is_speaker = |word: &str| word.ends_with(':') && !word.ends_with("]:");

    // Syslog follows the time with a host, and a tag that ends in a colon too.
    let mut tail: Vec<&str> = tail.split_ascii_whitespace().collect();
    if let [host, tag, ..] = tail[..]
        && !is_speaker(host)
        && Clock::trailing(host).is_none()
        && !keywords::is_chat_keyword(tag)
    {
        tail.drain(..2);
    }
    head.split_ascii_whitespace().chain(tail).any(is_speaker)
}

/// The digits of a label count, so that `arena-1` and `arena-2` stay two servers. Those of a bare number do not.
fn add_word(hash: &mut Fingerprint, word: &str) {
    if word.bytes().any(|byte| byte.is_ascii_alphabetic()) {
        hash.add(word.as_bytes());
    } else {
        // Mark by mark, since padding can part a bracket from its number.
        let marks = word.bytes().filter(|byte| !byte.is_ascii_digit());
        marks.for_each(|mark| hash.add(&[mark]));
    }
}

/// Where the first keyword starts.
fn find_body(text: &str) -> Option<usize> {
    let head = &text.as_bytes()[..text.len().min(MAX_PREFIX_BYTES)];
    memchr::memchr_iter(b':', head).find_map(|colon| {
        let start = text[..colon].trim_end_matches(|c: char| c.is_ascii_alphabetic()).len();
        keywords::starts_with_keyword(&text[start..]).then(|| keywords::without_team_tag(&text[..start]).len())
    })
}

fn find_time(prefix: &str) -> Option<WallTime> {
    let bytes = prefix.as_bytes();
    let starts_number = |&at: &usize| bytes[at].is_ascii_digit() && (at == 0 || !bytes[at - 1].is_ascii_digit());

    (0..bytes.len()).filter(starts_number).find_map(|start| {
        let rest = &prefix[start..];
        let found = |length: usize, date, time_of_day| WallTime { place: start..start + length, date, time_of_day };

        if let Some(without_zone) = unix_seconds(rest) {
            let length = with_fraction_and_zone(rest, DATE_BYTES);
            let with_zone = rest[..length].parse::<jiff::Timestamp>().map(|time| time.as_second());
            Some(found(length, Some(with_zone.unwrap_or(without_zone)), None))
        } else if let Some(seconds) = time_of_day(rest) {
            Some(found(with_fraction_and_zone(rest, TIME_BYTES), None, Some(seconds)))
        } else {
            // `journalctl -o short-unix` writes `1772481600.123456`.
            let (seconds, fraction) = rest.get(..14)?.split_once('.').filter(|(seconds, _)| seconds.len() == 10)?;
            fraction.parse::<u16>().ok()?;
            Some(found(with_fraction_and_zone(rest, seconds.len()), Some(seconds.parse().ok()?), None))
        }
    })
}

fn time_of_day(text: &str) -> Option<i64> {
    let text = text.get(..TIME_BYTES).filter(|text| text.as_bytes()[2] == b':' && text.as_bytes()[5] == b':')?;
    let time: jiff::civil::Time = text.parse().ok()?;
    Some(time.duration_since(jiff::civil::Time::midnight()).as_secs())
}

/// The length of the time that starts `text`, given that of its part up to the seconds.
fn with_fraction_and_zone(text: &str, length: usize) -> usize {
    length + text.bytes().skip(length).take_while(|byte| byte.is_ascii_digit() || b".,:+-Z".contains(byte)).count()
}
