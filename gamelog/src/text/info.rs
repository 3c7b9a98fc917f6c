//! The engine's info strings and coloured names.

use std::str::FromStr;

/// A Quake info string, `key\value\key\value`.
#[derive(Clone, Copy)]
pub(crate) struct Info<'a>(&'a str);

impl<'a> Info<'a> {
    /// `text` starts with the first key, or with a backslash before it.
    pub(super) fn new(text: &'a str) -> Self {
        Self(text.strip_prefix('\\').unwrap_or(text))
    }

    /// `None` unless `text` starts with a backslash, as whatever the engine has put together does.
    pub(super) fn from_engine(text: &'a str) -> Option<Self> {
        text.trim_start().strip_prefix('\\').map(Self)
    }

    pub(crate) fn pairs(self) -> impl Iterator<Item = (&'a str, &'a str)> {
        let mut parts = self.0.split(['\\']);
        std::iter::from_fn(move || parts.next().zip(parts.next()))
    }

    pub(crate) fn get(self, wanted: &str) -> Option<&'a str> {
        self.pairs().find(|(key, _)| key.eq_ignore_ascii_case(wanted)).map(|(_, value)| value)
    }

    /// A config file's `seta g_gametype = 0` leaves the value `= 0`.
    pub(crate) fn number<T: FromStr>(self, key: &str) -> Option<T> {
        self.get(key)?.trim_matches(['=', ' ', '"']).parse().ok()
    }
}

/// A name as players see it: without colour codes and control characters.
pub(crate) fn plain_name(name: &str) -> String {
    const MAX_CHARS: usize = 128;

    let mut plain = String::with_capacity(name.len().min(MAX_CHARS));
    let mut chars = name.chars().take(MAX_CHARS).peekable();
    while let Some(c) = chars.next() {
        let is_colour = c == '^' && chars.next_if(char::is_ascii_alphanumeric).is_some();
        if !is_colour && !c.is_control() {
            plain.push(c);
        }
    }
    plain.trim().to_owned()
}
