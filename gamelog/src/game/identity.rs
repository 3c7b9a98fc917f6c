//! Names a game by its own lines, since many logs have no dates and repeat `InitGame:` exactly.
//!
//! A game's id is a hash of the server's id and of its lines through its first kill, or its end if that comes first.
//! Those lines never change as a log grows. Should a game open exactly like a recent one, it is named at its end
//! instead: if it also went on the same way it is a copy, and otherwise all of its lines name it.
//!
//! A log that has been imported must keep its ids and its kills' ordinals in every later release. So only the
//! [basic](Entry::is_basic) kinds of line count for an id, and every `Kill:` of a slot takes an ordinal, even one that
//! turns out to be no death of a player.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{Context, Game};
use crate::fingerprint::Fingerprint;
use crate::text::{Clock, Entry, Line};
use crate::{Kill, Output};

/// How many games' openings are remembered.
const RECENT_GAMES: usize = 1024;

/// A game whose id has to wait holds at most this many kills.
const MAX_HELD_KILLS: usize = 4096;

/// The ordinal of a game's first kill on a line that stands apart.
const FIRST_ORDINAL_APART: u64 = 1 << 32;

impl Game {
    /// Adds a line to those that name the game, if it is one of them, and says whether it is.
    pub(super) fn add_to_fingerprint(&mut self, line: &Line<'_>, entry: &Entry<'_>) -> bool {
        // A game that runs into minute 10,000 is named by its lines before that.
        let has_outrun_clock = matches!(line.clock, Some(Clock::CutMinutes(_))) && !self.began_with_cut_clock;
        if self.result.is_some() || !entry.is_basic() || has_outrun_clock || self.stands_apart(line) {
            return false;
        }

        // A log can be cut anywhere in its last line, and a line that names the game must count the same if so.
        let body = match entry {
            Entry::Kill(death) => line.body.strip_suffix(death.text).unwrap_or(line.body).trim_end(),
            Entry::Exit { .. } => "Exit:",
            _ => line.body,
        };
        self.fingerprint.add(&line.wall_seconds().unwrap_or(-1).to_be_bytes());
        self.fingerprint.add(&line.clock.map_or(u64::MAX, Clock::number).to_be_bytes());
        self.fingerprint.add(body.as_bytes());
        true
    }

    /// Gives a kill its ordinal, and gives it out once the game has an id. It is `None` if no player died.
    /// `is_in_fingerprint` says whether its line is one of those that name the game.
    pub(super) fn number_kill(
        &mut self,
        kill: Option<Kill>,
        line: &Line<'_>,
        is_in_fingerprint: bool,
        context: &mut Context<'_>,
    ) {
        let (first, count) =
            if self.stands_apart(line) { (FIRST_ORDINAL_APART, &mut self.kills_apart) } else { (0, &mut self.kills) };
        let ordinal = first + *count;
        *count += 1;

        if self.held.len() < MAX_HELD_KILLS {
            self.held.extend(kill.map(|kill| Kill { ordinal, ..kill }));
        } else {
            self.doubts.lost_kill_events += u64::from(kill.is_some());
        }

        if self.id.is_none() && is_in_fingerprint {
            let is_first = self.opening.is_none();
            self.opening.get_or_insert(self.fingerprint);
            if (is_first && self.openings(context).open(self.fingerprint)) || self.kills >= MAX_HELD_KILLS as u64 {
                self.id = Some(match_id(self.fingerprint, context.server_id));
            }
        }
        self.release_kills(context);
    }

    pub(super) fn name_at_end(&mut self, context: &mut Context<'_>) {
        let openings = self.openings(context);
        let name = self.opening.map_or(self.fingerprint, |opening| openings.close(opening, self.fingerprint));
        self.id.get_or_insert_with(|| match_id(name, context.server_id));
        self.release_kills(context);
    }

    /// A cleaned line among plain ones changes neither the game's id nor the ordinals of its other kills.
    fn stands_apart(&self, line: &Line<'_>) -> bool {
        line.is_cleaned() && !self.began_cleaned
    }

    /// The games with a cut clock are remembered apart, so that they do not push out an opening that an id depends on.
    fn openings<'a>(&self, context: &'a mut Context<'_>) -> &'a mut Openings {
        if self.began_with_cut_clock { context.cut_clock_openings } else { context.openings }
    }

    fn release_kills(&mut self, context: &mut Context<'_>) {
        if let Some(id) = &self.id {
            context.out.extend(self.held.drain(..).map(|kill| Output::Kill(Kill { match_id: id.clone(), ..kill })));
        }
    }
}

fn match_id(lines: Fingerprint, server_id: &str) -> String {
    let digest = Sha256::new().chain_update(server_id).chain_update([0]).chain_update(lines.to_bytes());
    format!("log-{}", hex::encode(&digest.finalize()[..10]))
}

/// Recent games' openings, each with the fingerprint of its whole game once that has ended.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub(crate) struct Openings(VecDeque<(Fingerprint, Option<Fingerprint>)>);

impl Openings {
    /// Remembers an opening, and says whether it is new.
    fn open(&mut self, opening: Fingerprint) -> bool {
        if self.0.iter().any(|(known, _)| *known == opening) {
            return false;
        }
        if self.0.len() >= RECENT_GAMES {
            self.0.pop_front();
        }
        self.0.push_back((opening, None));
        true
    }

    /// The fingerprint that names a game, now that it has ended.
    fn close(&mut self, opening: Fingerprint, whole: Fingerprint) -> Fingerprint {
        let first = self.0.iter_mut().rev().find(|(known, _)| *known == opening);
        if first.is_none_or(|(_, first)| *first.get_or_insert(whole) == whole) { opening } else { whole }
    }
}
