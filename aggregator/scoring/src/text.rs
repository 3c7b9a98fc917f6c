//! Reading, comparing and quoting the text that users write.

pub use matchspool_proto::text::{decode, utf8_or_latin1};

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
