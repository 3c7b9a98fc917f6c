//! What a reader has seen, and whether that makes its input a log that it can read.

use crate::text::{Entry, Line};

/// The summary lists this many unreadable lines.
const LISTED_LINES: usize = 5;

/// A game of an unknown title in which nobody plays writes at most this many lines of kinds that are not read.
const MAX_IDLE_LINES: u64 = 10;

/// On average it writes no more than this, so that many short games in another format are noticed too.
const USUAL_IDLE_LINES: u64 = 4;

/// What a reader has seen so far.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Summary {
    /// All lines.
    pub lines: u64,
    /// Lines that told of a game. With none, the input is no game log.
    pub game_lines: u64,
    /// Lines that were skipped because they could not be read. Chat and engine messages are not among them.
    pub unreadable: u64,
    /// The numbers of the first of those, from 1.
    pub first_unreadable: Vec<u64>,
    /// Those of the unreadable lines that tell of a player, but have another prefix than their game, as a second
    /// server's lines do.
    pub with_other_prefix: u64,
    /// Kills that were not counted, because they came during warm-up.
    pub warm_up_kills: u64,
    /// The log ends in a game that has no lasting id yet, so nothing of it was given out.
    pub held_back: bool,
    pub(crate) evidence: Evidence,
}

/// Whether an input is a log that the reader understands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Recognition {
    /// It has nothing but white space.
    Empty,
    /// It is a log of the Quake 3 family, whether anyone played or not.
    Recognized,
    /// It starts games as that family does, but is another game's log.
    AnotherGame,
    /// Nothing in it was recognized as play, though it may be full of it.
    Unrecognized,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Evidence {
    pub(crate) has_text: bool,
    /// A line told of a player, or one did before the checkpoint that the reader carries on from.
    pub(crate) has_players: bool,
    /// An `InitGame:` with a new prefix waits for the lines that would prove it.
    pub(crate) awaits_proof: bool,
    /// Every title of the family numbers its types of game.
    has_worded_type: bool,
    /// Some game was of a title in the table, whose play would not have been missed.
    pub(crate) has_known_title: bool,
    /// Lines of kinds that are not read, less those that the games so far would have written if idle.
    unknown_lines: u64,
    has_unknown_play: bool,
}

impl Summary {
    /// Whether what has been seen so far is a log that the reader understands.
    pub fn recognition(&self) -> Recognition {
        let evidence = &self.evidence;
        let has_missed_play = (evidence.has_unknown_play && !evidence.has_known_title)
            || self.with_other_prefix > 0
            || self.unreadable > self.game_lines.max(MAX_IDLE_LINES);
        match evidence {
            Evidence { has_players: true, .. } | Evidence { awaits_proof: true, .. } => Recognition::Recognized,
            Evidence { has_text: false, .. } => Recognition::Empty,
            Evidence { has_worded_type: true, .. } => Recognition::AnotherGame,
            _ if has_missed_play || self.game_lines == 0 => Recognition::Unrecognized,
            _ => Recognition::Recognized,
        }
    }

    /// Counts a line that a game has taken.
    pub(crate) fn count_game_line(&mut self, entry: &Entry<'_>, is_warm_up: bool) {
        self.game_lines += 1;
        self.warm_up_kills += u64::from(is_warm_up && matches!(entry, Entry::Kill(_) | Entry::ShortKill(_)));
        self.evidence.has_players |= entry.tells_of_player();

        if let Entry::InitGame(settings) = entry {
            let is_word = |game_type: &str| game_type.starts_with(|c: char| c.is_ascii_alphabetic());
            self.evidence.has_worded_type |= settings.get("g_gametype").is_some_and(is_word);
            self.evidence.unknown_lines = self.evidence.unknown_lines.saturating_sub(USUAL_IDLE_LINES);
        }
    }

    /// Notes a line that is not read. Unless the title is known, it could be another game's play.
    pub(crate) fn count_unknown_line(&mut self, line: &Line<'_>, is_unreadable: bool) {
        if !line.body.is_empty() && !line.body.ends_with("---") {
            let evidence = &mut self.evidence;
            evidence.unknown_lines += 1;
            evidence.has_unknown_play |= (is_unreadable && line.has_clock()) || evidence.unknown_lines > MAX_IDLE_LINES;
        }
    }

    pub(crate) fn count_unreadable(&mut self, line_number: u64) {
        self.unreadable += 1;
        if self.first_unreadable.len() < LISTED_LINES {
            self.first_unreadable.push(line_number);
        }
    }
}
