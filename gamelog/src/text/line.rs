//! Splits a line into when it was written and what it says.

use memchr::memmem::Finder;

use super::clock::{Clock, DATE_BYTES, unix_seconds};
use super::entry::Entry;
use super::keywords;
use super::prefix::{self, Prefix};

/// The engine cuts chat at 150 bytes, so a longer `InitGame:` inside it cannot have been typed.
const LONGER_THAN_CHAT: usize = 200;

/// A line, split into when and what.
#[derive(Clone, Copy)]
pub(crate) struct Line<'a> {
    /// The kind of text that came before the game's own.
    pub(crate) prefix: Prefix,
    /// Unix seconds, from a date before the line.
    pub(crate) date: Option<i64>,
    /// Seconds since midnight, from a prefix that has a time but no year.
    pub(crate) time_of_day: Option<i64>,
    pub(crate) clock: Option<Clock>,
    pub(crate) body: &'a str,
}

impl<'a> Line<'a> {
    /// Takes `text` for a plain line: a date such as `2012-04-27-13-17-53|`, then `M:SS`, each if it is there.
    pub(crate) fn plain(text: &'a str) -> Self {
        let text = trim(text);
        let (date, text) = leading_date(text).map_or((None, text), |(date, rest)| (Some(date), rest));
        let (clock, body) = Clock::leading(text).map_or((None, text), |(clock, rest)| (Some(clock), rest));
        Self { prefix: Prefix::NONE, date, time_of_day: None, clock, body }
    }

    /// Finds where the game's own text starts, whatever is before it. A line with no keyword is taken for plain.
    pub(super) fn split(text: &'a str) -> Self {
        let plain = Self::plain(text);
        if plain.has_clock() || keywords::starts_with_keyword(plain.body) {
            return plain;
        }
        prefix::split(trim(text)).unwrap_or(plain)
    }

    /// `None` if the line cannot be read: it has no keyword, or not the fields that its keyword needs.
    pub(crate) fn entry(&self) -> Option<Entry<'a>> {
        Entry::read(self.body)
    }

    /// `20:00:00` starts like the game's clock, but is a time of day.
    pub(crate) fn has_clock(&self) -> bool {
        self.clock.is_some() && !self.body.starts_with(':')
    }

    /// What is before the first colon.
    pub(crate) fn keyword(&self) -> &'a str {
        self.body.split_once([':']).map_or("", |(keyword, _)| keyword)
    }

    /// Whether an unreadable line was meant for us, and is not just something that the engine printed.
    pub(crate) fn has_game_keyword(&self) -> bool {
        self.keyword().starts_with(|c: char| c.is_ascii_alphabetic())
    }

    /// The seconds by the clock on the wall, where the prefix has them.
    pub(crate) fn wall_seconds(&self) -> Option<i64> {
        self.date.or(self.time_of_day)
    }

    /// Whether this is a plain line that could be read only once it was cleaned.
    pub(crate) fn is_cleaned(&self) -> bool {
        self.prefix == Prefix::CLEANED
    }

    /// Whether a player may have typed a part of this line.
    pub(crate) fn may_be_chat(&self) -> bool {
        self.prefix.may_be_chat() || keywords::is_chat_keyword(self.keyword())
    }

    /// Whether this is an `InitGame:` that no player could have typed.
    pub(crate) fn is_sure_start(&self) -> bool {
        self.body.starts_with("InitGame:") && self.body.contains("\\mapname\\") && self.body.len() >= LONGER_THAN_CHAT
    }

    /// Where a server died in mid-line and its next start wrote on: the torn part, and the new game's line.
    pub(crate) fn tear(&self, init_game: &Finder<'_>) -> Option<(Self, Self)> {
        let at = 1 + init_game.find(self.body.as_bytes().get(1..)?)?;
        let (torn, body) = self.body.split_at_checked(at)?;

        let may_be_typed = body.len() < LONGER_THAN_CHAT && (keywords::is_chat(torn) || !ends_with_minutes(torn));
        if may_be_typed || !body.contains("\\mapname\\") {
            return None;
        }

        // Match ids that have been given out take two starts after a cut clock for one, which has no clock.
        if matches!(self.clock, Some(Clock::CutMinutes(_))) && torn.starts_with("InitGame: \\") {
            return Some((Self { body: "", ..*self }, Self { clock: None, ..*self }));
        }

        // The clock may run into the torn text, but a fresh server's is at 0.
        let word = torn.trim_end().rsplit(' ').next().unwrap_or_default();
        let clock = match Clock::leading(word) {
            Some((clock @ Clock::Minutes(_), _)) if ends_with_minutes(torn) => Some(clock),
            _ if ends_with_minutes(torn) => Some(Clock::Minutes(0)),
            _ => self.clock.filter(|_| self.prefix != Prefix::NONE).map(Clock::restarted),
        };
        Some((Self { body: torn, ..*self }, Self { clock, body, ..*self }))
    }
}

fn trim(text: &str) -> &str {
    text.trim_start_matches([' ', '\t', '\0', '\u{feff}']).trim_ascii_end()
}

fn leading_date(text: &str) -> Option<(i64, &str)> {
    let (date, rest) = text.split_at_checked(DATE_BYTES).filter(|(date, _)| date.as_bytes()[4] == b'-')?;
    Some((unix_seconds(date)?, rest.trim_start_matches(['|', ' '])))
}

fn ends_with_minutes(text: &str) -> bool {
    matches!(text.trim_end().as_bytes(), [.., b'0'..=b'9', b':', b'0'..=b'5', b'0'..=b'9'])
}
