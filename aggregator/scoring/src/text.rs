//! Decodes text the way people's editors and game servers really save it.

use std::borrow::Cow;

/// Decodes UTF-8 or UTF-16, with or without a byte order mark.
///
/// A byte that is not UTF-8 is read as Latin-1, which is what older engines write, so nothing is ever refused and
/// two different names stay different.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    match bytes {
        [0xEF, 0xBB, 0xBF, rest @ ..] => utf8_or_latin1(rest),
        [0xFF, 0xFE, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xFE, 0xFF, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [1..=0x7F, 0, 1..=0x7F, 0, ..] => utf16(bytes, u16::from_le_bytes),
        [0, 1..=0x7F, 0, 1..=0x7F, ..] => utf16(bytes, u16::from_be_bytes),
        _ => utf8_or_latin1(bytes),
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

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Cow<'static, str> {
    let units = bytes.as_chunks::<2>().0.iter().map(|&pair| unit(pair));
    char::decode_utf16(units).map(|decoded| decoded.unwrap_or(char::REPLACEMENT_CHARACTER)).collect()
}

/// Quotes a user's text for a message: escaped, and cut short.
pub(crate) fn quote(text: &str) -> String {
    const SHOWN: usize = 40;

    let shown: String = text.chars().take(SHOWN).collect();
    let ellipsis = if shown.len() < text.len() { "…" } else { "" };
    format!("{shown:?}{ellipsis}")
}

/// A field name without its case and separators, so that `player_id`, `PlayerID` and `playerId` compare equal.
pub(crate) fn fold(name: &str) -> String {
    let mut folded = name.to_ascii_lowercase();
    if folded.bytes().any(|byte| matches!(byte, b'_' | b'-' | b' ')) {
        folded.retain(|c| !matches!(c, '_' | '-' | ' '));
    }
    folded
}
