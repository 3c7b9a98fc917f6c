//! The game's own clock before a line, and the dates that others put there.

/// The engine has seven characters for its clock, so from this minute on it leaves out the last digit.
const FIRST_CUT_MINUTE: u32 = 10_000;

/// A reading of the game's clock.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Clock {
    /// `12:34`, in seconds.
    Minutes(u64),
    /// `10012:3`, in seconds. It moves in steps of ten.
    CutMinutes(u64),
    /// `754.2`, in whole seconds.
    Seconds(u64),
    /// `754200`. Only the game says what it counts, if it is a clock at all.
    Number(u64),
}

/// What a game's clock counts.
#[derive(Clone, Copy, Debug)]
pub(crate) enum ClockUnit {
    Minutes,
    Seconds,
    Milliseconds,
}

impl Clock {
    /// Reads `M:SS` at the start of `text`, and returns the rest. From minute 1000 there is no space between them.
    pub(super) fn leading(text: &str) -> Option<(Self, &str)> {
        let (minutes, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
        let [b':', tens @ b'0'..=b'5', ref after @ ..] = *rest.as_bytes() else { return None };
        let minutes: u32 = minutes.parse().ok()?;
        let seconds = u64::from(minutes) * 60 + u64::from(tens - b'0') * 10;

        match after {
            [units @ b'0'..=b'9', ..] => {
                Some((Self::Minutes(seconds + u64::from(units - b'0')), rest[3..].trim_ascii_start()))
            }
            _ if minutes >= FIRST_CUT_MINUTE => Some((Self::CutMinutes(seconds), rest[2..].trim_ascii_start())),
            _ => None,
        }
    }

    /// Reads a clock of any style at the end of `text`, and returns what is before it.
    pub(super) fn trailing(text: &str) -> Option<(&str, Self)> {
        let text = text.trim_ascii_end();
        let start = text.trim_end_matches(|c: char| c.is_ascii_digit() || c == ':' || c == '.').len();
        let (before, word) = text.split_at(start);
        if let Some((clock, "")) = Self::leading(word) {
            return Some((before, clock));
        }

        // The number in a label such as `arena-1` is no clock.
        if !before.is_empty() && !before.ends_with([' ', '\t']) {
            return None;
        }
        let clock = match word.split_once('.') {
            Some((seconds, tenths)) if tenths.len() == 1 => Self::Seconds(seconds.parse().ok()?),
            Some(_) => return None,
            None => Self::Number(word.parse().ok()?),
        };
        Some((before, clock))
    }

    /// The reading in whole seconds, in a game whose clock counts `unit`.
    pub(crate) fn seconds(self, unit: ClockUnit) -> Option<u64> {
        match (self, unit) {
            (Self::Minutes(seconds) | Self::CutMinutes(seconds) | Self::Seconds(seconds), _)
            | (Self::Number(seconds), ClockUnit::Seconds) => Some(seconds),
            (Self::Number(milliseconds), ClockUnit::Milliseconds) => Some(milliseconds / 1000),
            (Self::Number(_), ClockUnit::Minutes) => None,
        }
    }

    /// The number that was read, whatever it counts.
    pub(crate) fn number(self) -> u64 {
        let (Self::Minutes(number) | Self::CutMinutes(number) | Self::Seconds(number) | Self::Number(number)) = self;
        number
    }

    /// What this clock shows when a server has just started.
    pub(super) fn restarted(self) -> Self {
        match self {
            Self::Minutes(_) | Self::CutMinutes(_) => Self::Minutes(0),
            Self::Seconds(_) => Self::Seconds(0),
            Self::Number(_) => Self::Number(0),
        }
    }
}

/// The length of `2012-04-27 13:17:53`.
pub(super) const DATE_BYTES: usize = 19;

/// Reads `2012-04-27 13:17:53`, with anything between the numbers. It has no zone, so this takes it for UTC.
pub(crate) fn unix_seconds(date: &str) -> Option<i64> {
    let field = |at: usize| date.get(at..at + 2)?.parse::<i8>().ok();
    let year = date.get(..4)?.parse().ok()?;
    as_utc(jiff::civil::DateTime::new(year, field(5)?, field(8)?, field(11)?, field(14)?, field(17)?, 0).ok()?)
}

/// `None` for a year that no server's clock shows.
pub(super) fn as_utc(time: jiff::civil::DateTime) -> Option<i64> {
    let timestamp = jiff::tz::Offset::UTC.to_timestamp(time).ok()?;
    (1970..9000).contains(&time.year()).then(|| timestamp.as_second())
}
