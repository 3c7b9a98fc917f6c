//! The values and times that a game passes in.

use std::{collections::BTreeMap, time::Duration};

use matchspool_proto::{limits::MAX_NAME_BYTES, v1};

use crate::Player;

/// A typed attribute, setting or statistic. Make one with `.into()`.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum Value<'a> {
    /// A whole number.
    Int(i64),
    /// Any other number.
    Float(f64),
    /// A flag.
    Bool(bool),
    /// Text. A recorder copies its first 256 bytes.
    Text(&'a str),
    /// A player, such as a kill's victim. It is sent as their hashed id, so it joins with `player_id` and is erased with
    /// them. Nobody is no value, and so is a player in a diagnostic, in a past event or among a crash's last events.
    Player(Player),
}

/// A length of time, made from a [`Duration`] or from a number of seconds.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Seconds(pub(crate) f64);

macro_rules! value_from {
    ($variant:ident: $($source:ty),*) => {$(
        impl From<$source> for Value<'_> {
            #[inline]
            fn from(value: $source) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}

value_from!(Int: i8, i16, i32, i64, u8, u16, u32);
value_from!(Float: f32, f64);
value_from!(Bool: bool);
value_from!(Player: Player);

/// Saturates at `i64::MAX`.
impl From<u64> for Value<'_> {
    #[inline]
    fn from(number: u64) -> Self {
        Self::Int(i64::try_from(number).unwrap_or(i64::MAX))
    }
}

impl From<usize> for Value<'_> {
    #[inline]
    fn from(number: usize) -> Self {
        (number as u64).into()
    }
}

impl<'a> From<&'a str> for Value<'a> {
    #[inline]
    fn from(text: &'a str) -> Self {
        Self::Text(text)
    }
}

impl<'a> From<&'a String> for Value<'a> {
    #[inline]
    fn from(text: &'a String) -> Self {
        Self::Text(text)
    }
}

impl From<Duration> for Seconds {
    #[inline]
    fn from(duration: Duration) -> Self {
        Self(duration.as_secs_f64())
    }
}

impl From<f64> for Seconds {
    #[inline]
    fn from(seconds: f64) -> Self {
        Self(seconds)
    }
}

impl From<f32> for Seconds {
    #[inline]
    fn from(seconds: f32) -> Self {
        Self(seconds.into())
    }
}

impl Seconds {
    /// Whether a frame, or a part of one, can have taken this long. Over an hour is a jump of the clock.
    #[inline]
    pub(crate) fn is_plausible(self) -> bool {
        (0.0..=3600.0).contains(&self.0)
    }
}

/// The longest text in a value that does not go through a recorder's buffer.
const MAX_LONG_TEXT_BYTES: usize = 4096;

/// Named values as the wire has them.
pub(crate) type Fields = BTreeMap<String, v1::Value>;

impl Value<'_> {
    /// For where the players are not known.
    pub(crate) fn to_wire(self) -> v1::Value {
        self.to_wire_among(|_| String::new())
    }

    /// `id_of` gives a player's hashed id, or else the empty text.
    pub(crate) fn to_wire_among(self, id_of: impl FnOnce(u32) -> String) -> v1::Value {
        match self {
            Self::Player(player) => {
                Some(id_of(player.0)).filter(|id| !id.is_empty()).map(Into::into).unwrap_or_default()
            }
            Self::Int(number) => number.into(),
            Self::Float(number) => number.into(),
            Self::Bool(flag) => flag.into(),
            Self::Text(text) => cut(text, MAX_LONG_TEXT_BYTES).into(),
        }
    }
}

/// As much of `text` as fits in `bytes`.
#[inline]
pub(crate) fn cut(text: &str, bytes: usize) -> &str {
    if text.len() <= bytes { text } else { text.get(..text.floor_char_boundary(bytes)).unwrap_or_default() }
}

/// As much of `text` as fits in a name on the wire.
#[inline]
pub(crate) fn cut_name(text: &str) -> &str {
    cut(text, MAX_NAME_BYTES)
}

/// A duration in microseconds, capped at a century so that sums of times cannot overflow.
pub(crate) fn micros(duration: Duration) -> i64 {
    duration.min(Duration::from_secs(100 * 365 * 86_400)).as_micros() as i64
}

/// The reverse of [`micros`]. A negative time counts as none.
pub(crate) fn duration(micros: i64) -> Duration {
    Duration::from_micros(micros.max(0) as u64)
}
