//! Takes away what a wrapper, a terminal or a web page has added to a line.

use std::borrow::Cow;

use super::entry::Entry;
use super::line::Line;
use super::prefix::Prefix;
use super::wrapper::unwrap_json;

const ESCAPE: char = '\x1b';
const NO_BREAK_SPACE: char = '\u{a0}';

/// The text of a line, ready to be split.
pub(crate) struct Cleaned<'a>(Cow<'a, str>);

impl<'a> Cleaned<'a> {
    pub(crate) fn new(text: &'a str) -> Self {
        let text = unwrap_json(text).map_or(Cow::Borrowed(text), Cow::Owned);
        let may_be_marked = memchr::memchr2(ESCAPE as u8, NO_BREAK_SPACE as u8, text.as_bytes()).is_some();

        // A line that can be read as it is stays so, since a name can have either, and match ids depend on names.
        let is_readable = || Line::plain(&text).entry().is_some_and(|entry| !matches!(entry, Entry::Other));
        if may_be_marked && text.contains([ESCAPE, NO_BREAK_SPACE]) && !is_readable() {
            Self(Cow::Owned(without_colours(&text).replace(NO_BREAK_SPACE, " ")))
        } else {
            Self(text)
        }
    }

    pub(crate) fn line(&self) -> Line<'_> {
        let line = Line::split(&self.0);
        let was_changed = matches!(self.0, Cow::Owned(_));
        if was_changed && line.prefix == Prefix::NONE { Line { prefix: Prefix::CLEANED, ..line } } else { line }
    }
}

/// Leaves out the terminal's codes, such as `ESC[32m`.
fn without_colours(text: &str) -> String {
    fn after_code(piece: &str) -> Option<&str> {
        piece.strip_prefix('[')?.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';').get(1..)
    }

    let mut pieces = text.split(ESCAPE);
    pieces.next().into_iter().chain(pieces.map(|piece| after_code(piece).unwrap_or(piece))).collect()
}
