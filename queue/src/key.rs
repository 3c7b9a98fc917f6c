//! Keys made of several parts, whose bytes sort part by part.

use std::ops::Bound;

/// A row's key. Numbers sort by value, and texts by their bytes.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key(Vec<u8>);

/// Takes a [`Key`] apart, in the order in which it was built.
#[derive(Debug)]
pub struct KeyReader<'a>(&'a [u8]);

/// The keys that a scan visits, and in which direction.
#[derive(Debug, Clone)]
pub struct KeyRange {
    start: Key,
    end: Option<Key>,
    pub(crate) reverse: bool,
}

type Bounds<'a> = (Bound<&'a [u8]>, Bound<&'a [u8]>);

/// Ends a text. Every byte of a text is stored plus one, which UTF-8 has room for, so no text contains it.
const END_OF_TEXT: u8 = 0;

impl Key {
    /// A key that starts with a text.
    pub fn of(text: &str) -> Self {
        Self::default().text(text)
    }

    /// Appends a text.
    pub fn text(mut self, text: &str) -> Self {
        self.make_room(text.len() + 1);
        self.0.extend(text.bytes().map(|byte| byte + 1));
        self.0.push(END_OF_TEXT);
        self
    }

    /// Appends an unsigned number.
    pub fn number(mut self, number: u64) -> Self {
        self.make_room(size_of::<u64>());
        self.0.extend(number.to_be_bytes());
        self
    }

    /// Appends a signed number, such as a time.
    pub fn signed(self, number: i64) -> Self {
        self.number(number.cast_unsigned() ^ (1 << 63))
    }

    /// Appends all parts of another key.
    pub fn join(mut self, tail: &Self) -> Self {
        self.make_room(tail.0.len());
        self.0.extend(&tail.0);
        self
    }

    /// Reads the parts back.
    pub fn parts(&self) -> KeyReader<'_> {
        KeyReader(&self.0)
    }

    /// The parts that follow `prefix`, which the key starts with.
    pub fn after(&self, prefix: &Self) -> Self {
        self.0.get(prefix.0.len()..).unwrap_or_default().into()
    }

    /// The lowest key that is higher than this one, at which a scan that has visited this one goes on.
    pub fn successor(mut self) -> Self {
        self.0.push(0);
        self
    }

    /// The key as it is stored.
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    /// Further parts usually follow, and would each move the key.
    fn make_room(&mut self, bytes: usize) {
        const SPARE_BYTES: usize = 48;
        if self.0.capacity() - self.0.len() < bytes {
            self.0.reserve_exact(bytes + SPARE_BYTES);
        }
    }
}

impl From<&[u8]> for Key {
    fn from(bytes: &[u8]) -> Self {
        Self(bytes.to_vec())
    }
}

impl KeyReader<'_> {
    /// The next part as a text; empty past the end.
    pub fn text(&mut self) -> String {
        let length = self.0.iter().position(|&byte| byte == END_OF_TEXT).unwrap_or(self.0.len());
        let text: Vec<u8> = self.0[..length].iter().map(|byte| byte - 1).collect();
        self.0 = self.0.get(length + 1..).unwrap_or_default();
        String::from_utf8_lossy(&text).into_owned()
    }

    /// The next part as an unsigned number; 0 past the end.
    pub fn number(&mut self) -> u64 {
        let Some((bytes, rest)) = self.0.split_first_chunk() else { return 0 };
        self.0 = rest;
        u64::from_be_bytes(*bytes)
    }

    /// The next part as a signed number.
    pub fn signed(&mut self) -> i64 {
        (self.number() ^ (1 << 63)).cast_signed()
    }

    /// The parts not read yet.
    pub fn rest(&self) -> Key {
        self.0.into()
    }
}

impl KeyRange {
    /// Every key.
    pub fn all() -> Self {
        Self::under(&Key::default())
    }

    /// The keys that begin with `prefix`.
    pub fn under(prefix: &Key) -> Self {
        let end = prefix.0.iter().rposition(|&byte| byte < u8::MAX).map(|last| {
            let mut end = prefix.0[..=last].to_vec();
            end[last] += 1;
            Key(end)
        });
        Self { start: prefix.clone(), end, reverse: false }
    }

    /// Leaves out the keys before `start`.
    pub fn from(mut self, start: Key) -> Self {
        self.start = self.start.max(start);
        self
    }

    /// Leaves out `end` and the keys after it.
    pub fn before(mut self, end: Key) -> Self {
        self.end = self.end.into_iter().chain([end]).min();
        self
    }

    /// Visits the highest key first.
    pub fn reversed(mut self) -> Self {
        self.reverse = true;
        self
    }

    /// `None` if the range is empty.
    pub(crate) fn bounds(&self) -> Option<Bounds<'_>> {
        let end = match &self.end {
            Some(end) if *end <= self.start => return None,
            Some(end) => Bound::Excluded(end.as_bytes()),
            None => Bound::Unbounded,
        };
        Some((Bound::Included(self.start.as_bytes()), end))
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn keys_sort_and_read_back_like_their_parts(a: (String, i64, u64), b: (String, i64, u64)) {
            let key = |(text, signed, number): &(String, i64, u64)| Key::of(text).signed(*signed).number(*number);
            prop_assert_eq!(key(&a).cmp(&key(&b)), a.cmp(&b));

            let built = key(&a);
            let mut parts = built.parts();
            prop_assert_eq!((parts.text(), parts.signed(), parts.number()), a);
        }
    }

    #[test]
    fn no_text_reaches_under_another() {
        let range = KeyRange::under(&Key::of("a"));
        for intruder in ["a\0", "a\0b", "ab", ""] {
            let key = Key::of(intruder).text("b");
            assert!(key < range.start || Some(&key) >= range.end.as_ref(), "{intruder:?}");
        }
    }
}
