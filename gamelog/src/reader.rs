//! The reader: bytes in, matches and kills out.

use matchspool_scoring::Privacy;
use serde::{Deserialize, Serialize};

use crate::game::{Game, Openings};
use crate::games::{Games, State};
use crate::text::{Cleaned, Entry, Prefix, Splitter};
use crate::{Output, Summary};

/// Reads one server's log.
pub struct Reader {
    splitter: Splitter,
    games: Games,
}

/// All that a reader knows, to carry on from the same byte later. It holds names, but no raw GUID or address.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Checkpoint {
    splitter: Splitter,
    game: Option<Game>,
    openings: Openings,
    #[serde(default)]
    cut_clock_openings: Openings,
    #[serde(default)]
    prefix: Prefix,
    #[serde(default)]
    has_had_players: bool,
}

impl Checkpoint {
    /// Rises when the serialized form changes. Store it beside a checkpoint, and restore none of a higher format.
    pub const FORMAT: u32 = 2;
}

impl Reader {
    /// `server_id` sets this server's match ids apart from those of another with the same lines.
    pub fn new(server_id: &str, privacy: Privacy) -> Self {
        Self { splitter: Splitter::default(), games: Games::new(server_id, privacy) }
    }

    /// Reads the next bytes, which may end anywhere, and appends what they complete to `out`.
    pub fn feed(&mut self, bytes: &[u8], out: &mut Vec<Output>) {
        self.splitter.feed(bytes, &mut |text| self.games.line(text, out));
    }

    /// The log ends here for now. Its last game is reported as it stands, unless a longer log would give it another id.
    pub fn suspend(&mut self, out: &mut Vec<Output>) {
        self.last_line(out);
        self.games.settle_candidate(out);
        if let Some(game) = self.games.state.game.take() {
            self.games.summary.held_back = game.suspend(&mut self.games.context(out));
        }
    }

    /// The log ends here for good. Its last game is reported as it stands.
    pub fn finish(&mut self, out: &mut Vec<Output>) {
        self.last_line(out);
        self.games.settle_candidate(out);
        if let Some(game) = self.games.state.game.take() {
            game.finish(&mut self.games.context(out));
        }
    }

    /// The next bytes are the start of another file of the same server. A game in progress carries on in it.
    pub fn next_file(&mut self, out: &mut Vec<Output>) {
        self.last_line(out);
        self.games.state.openings = Openings::default();
        self.games.state.cut_clock_openings = Openings::default();
    }

    /// Whether a game is decided, but not yet reported because its server has not moved on.
    pub fn has_result(&self) -> bool {
        self.games.state.game.as_ref().is_some_and(Game::has_unreported_result)
    }

    /// Reports a decided game now: an intermission can last for hours. Call it once the scoreboard has had time to
    /// be written.
    pub fn report_result(&mut self, out: &mut Vec<Output>) {
        if let Some(mut game) = self.games.state.game.take_if(|game| game.has_unreported_result()) {
            game.report_result(&mut self.games.context(out));
            self.games.state.game = Some(game);
        }
    }

    /// What has been seen so far.
    pub fn summary(&self) -> &Summary {
        &self.games.summary
    }

    /// Saves the reader's place. `None` while it holds text that could have an address in it: in the middle of a line,
    /// or within the first few lines with a new prefix.
    pub fn checkpoint(&self) -> Option<Checkpoint> {
        (!self.splitter.is_mid_line() && !self.games.has_candidate()).then(|| {
            let State { game, openings, cut_clock_openings, prefix, has_had_players } = self.games.state.clone();
            Checkpoint { splitter: self.splitter.clone(), game, openings, cut_clock_openings, prefix, has_had_players }
        })
    }

    /// Carries on from a saved place.
    pub fn restore(&mut self, checkpoint: Checkpoint) {
        let Checkpoint { splitter, game, openings, cut_clock_openings, prefix, has_had_players } = checkpoint;
        self.games.summary.evidence.has_players |= has_had_players || game.as_ref().is_some_and(Game::has_players);
        self.games.summary.evidence.has_known_title |= game.as_ref().is_some_and(Game::has_known_title);
        self.splitter = splitter;
        self.games.state = State { game, openings, cut_clock_openings, prefix, has_had_players };
    }

    fn last_line(&mut self, out: &mut Vec<Output>) {
        let Some(text) = self.splitter.finish() else { return };

        // Without its line end it may be cut short, and half a GUID would be another player.
        if matches!(Cleaned::new(&text).line().entry(), Some(Entry::Userinfo(..) | Entry::OwnUserinfo(..))) {
            self.games.summary.lines += 1;
        } else {
            self.games.line(&text, out);
        }
    }
}
