//! Decodes text the way people's editors and game servers really save it.
//!
//! The SDK and the services must agree on this: a namespace or a name that they read differently would give one
//! player two ids.

use std::borrow::Cow;

/// The byte order of UTF-16 text.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Utf16 {
    /// The low byte comes first, as Windows writes it.
    LittleEndian,
    /// The high byte comes first.
    BigEndian,
}

/// Decodes UTF-8 or UTF-16, with or without a byte order mark.
///
/// A byte that is not UTF-8 is read as Latin-1, which is what older engines write, so nothing is ever refused and
/// two different names stay different.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    let without = |mark: &[u8]| bytes.strip_prefix(mark).unwrap_or(bytes);
    match Utf16::detect(bytes) {
        Some(order @ Utf16::LittleEndian) => order.decode(without(b"\xFF\xFE")).into(),
        Some(order @ Utf16::BigEndian) => order.decode(without(b"\xFE\xFF")).into(),
        None => utf8_or_latin1(without(b"\xEF\xBB\xBF")),
    }
}

/// Decodes UTF-8, reading each stray byte as Latin-1.
pub fn utf8_or_latin1(bytes: &[u8]) -> Cow<'_, str> {
    if let Ok(text) = std::str::from_utf8(bytes) {
        return Cow::Borrowed(text);
    }

    let mut text = String::with_capacity(bytes.len() + 8);
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().map(|&byte| char::from(byte)));
    }
    Cow::Owned(text)
}

/// Whether a terminal that is shown `character` could move its cursor, change its colours or reorder the line.
pub fn drives_terminal(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

impl Utf16 {
    /// Recognizes UTF-16 by its first four bytes, which start with a byte order mark or are two ASCII characters.
    pub fn detect(bytes: &[u8]) -> Option<Self> {
        match bytes {
            [0xFF, 0xFE, ..] | [1..=0x7F, 0, 1..=0x7F, 0, ..] => Some(Self::LittleEndian),
            [0xFE, 0xFF, ..] | [0, 1..=0x7F, 0, 1..=0x7F, ..] => Some(Self::BigEndian),
            _ => None,
        }
    }

    /// Decodes `bytes`. Half of a surrogate pair becomes U+FFFD, and an odd byte at the end is left out.
    pub fn decode(self, bytes: &[u8]) -> String {
        char::decode_utf16(self.units(bytes)).map(|decoded| decoded.unwrap_or(char::REPLACEMENT_CHARACTER)).collect()
    }

    /// How many of `bytes` can be decoded now, when the rest of the last character may be still to come.
    pub fn complete_len(self, bytes: &[u8]) -> usize {
        let ends_mid_pair = self.units(bytes).next_back().is_some_and(|unit| (0xD800..0xDC00).contains(&unit));
        (bytes.len() / 2 - usize::from(ends_mid_pair)) * 2
    }

    fn units(self, bytes: &[u8]) -> impl DoubleEndedIterator<Item = u16> {
        bytes.as_chunks().0.iter().map(move |&pair| match self {
            Self::LittleEndian => u16::from_le_bytes(pair),
            Self::BigEndian => u16::from_be_bytes(pair),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_encoding_gives_the_same_text_with_or_without_a_mark() {
        for saved in ["Café 🏁", "\u{feff}Café 🏁"] {
            let little_endian: Vec<u8> = saved.encode_utf16().flat_map(u16::to_le_bytes).collect();
            let big_endian: Vec<u8> = saved.encode_utf16().flat_map(u16::to_be_bytes).collect();

            assert_eq!([saved.as_bytes(), &little_endian, &big_endian].map(decode), ["Café 🏁"; 3]);
        }
    }

    #[test]
    fn a_stray_byte_does_not_garble_the_utf8_around_it() {
        assert_eq!(decode(b"Caf\xC3\xA9 Zo\xEB"), "Café Zoë");
    }

    #[test]
    fn a_character_that_is_cut_off_is_not_complete() {
        let bytes: Vec<u8> = "a🏁".encode_utf16().flat_map(u16::to_le_bytes).collect();
        let complete = [0, 1, 2, 3, 4, 5, 6].map(|length| Utf16::LittleEndian.complete_len(&bytes[..length]));

        assert_eq!(complete, [0, 0, 2, 2, 2, 2, 6]);
    }
}
