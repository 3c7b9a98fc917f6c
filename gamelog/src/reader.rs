//! Finds the games in a stream of lines.

use matchspool_scoring::Privacy;
use memchr::memmem::Finder;
use serde::{Deserialize, Serialize};

use crate::Output;
use crate::game::{Context, Game};
use crate::identity::Openings;
use crate::line::{Entry, Line};
use crate::split::Splitter;

/// The summary lists this many unreadable lines.
const LISTED_LINES: usize = 5;

/// Reads one server's log.
pub struct Reader {
    splitter: Splitter,
    games: Games,
}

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
    /// The log ends in a game that has no lasting id yet, so nothing of it was given out.
    pub held_back: bool,
}

/// All that a reader knows, to carry on from the same byte later. It holds names, but no raw GUID or address.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Checkpoint {
    splitter: Splitter,
    game: Option<Game>,
    openings: Openings,
}

impl Checkpoint {
    /// Rises when the serialized form changes. Store it beside a checkpoint, and restore only a checkpoint of the same.
    pub const FORMAT: u32 = 1;
}

impl Reader {
    /// `server_id` sets this server's match ids apart from those of another with the same lines.
    pub fn new(server_id: &str, privacy: Privacy) -> Self {
        let games = Games {
            server_id: server_id.to_owned(),
            privacy,
            init_game: Finder::new(r"InitGame: \"),
            current: None,
            openings: Openings::default(),
            summary: Summary::default(),
        };
        Self { splitter: Splitter::default(), games }
    }

    /// Reads the next bytes, which may end anywhere, and appends what they complete to `out`.
    pub fn feed(&mut self, bytes: &[u8], out: &mut Vec<Output>) {
        self.splitter.feed(bytes, &mut |text| self.games.line(text, out));
    }

    /// The log ends here for now. Its last game is reported as it stands, unless a longer log would give it another id.
    pub fn suspend(&mut self, out: &mut Vec<Output>) {
        self.last_line(out);
        if let Some(game) = self.games.current.take() {
            self.games.summary.held_back = game.suspend(&mut self.games.context(out));
        }
    }

    /// The log ends here for good. Its last game is reported as it stands.
    pub fn finish(&mut self, out: &mut Vec<Output>) {
        self.last_line(out);
        self.games.close(out);
    }

    /// The next bytes are the start of another file of the same server. A game in progress carries on in it.
    pub fn next_file(&mut self, out: &mut Vec<Output>) {
        self.last_line(out);
        self.games.openings = Openings::default();
    }

    /// Whether a game is decided, but not yet reported because its server has not moved on.
    pub fn has_result(&self) -> bool {
        self.games.current.as_ref().is_some_and(Game::has_unreported_result)
    }

    /// Reports a decided game now: an intermission can last for hours. Call it once the scoreboard has had time to
    /// be written.
    pub fn report_result(&mut self, out: &mut Vec<Output>) {
        if let Some(mut game) = self.games.current.take_if(|game| game.has_unreported_result()) {
            game.report_result(&mut self.games.context(out));
            self.games.current = Some(game);
        }
    }

    /// What has been seen so far.
    pub fn summary(&self) -> &Summary {
        &self.games.summary
    }

    /// Saves the reader's place. `None` in the middle of a line, which could hold an address.
    pub fn checkpoint(&self) -> Option<Checkpoint> {
        (!self.splitter.is_mid_line()).then(|| Checkpoint {
            splitter: self.splitter.clone(),
            game: self.games.current.clone(),
            openings: self.games.openings.clone(),
        })
    }

    /// Carries on from a saved place.
    pub fn restore(&mut self, checkpoint: Checkpoint) {
        self.splitter = checkpoint.splitter;
        self.games.current = checkpoint.game;
        self.games.openings = checkpoint.openings;
    }

    fn last_line(&mut self, out: &mut Vec<Output>) {
        let Some(text) = self.splitter.finish() else { return };

        // Without its line end it may be cut short, and half a GUID would be another player.
        if matches!(Line::split(&text).entry(), Some(Entry::Userinfo(..))) {
            self.games.summary.lines += 1;
        } else {
            self.games.line(&text, out);
        }
    }
}

struct Games {
    server_id: String,
    privacy: Privacy,
    init_game: Finder<'static>,
    current: Option<Game>,
    openings: Openings,
    summary: Summary,
}

impl Games {
    fn line(&mut self, text: &str, out: &mut Vec<Output>) {
        self.summary.lines += 1;
        let line = Line::split(text);

        if let Some((torn, restart)) = line.tear(&self.init_game) {
            // An earlier reading may have seen the torn part as the log's last line, and named the game by it.
            if matches!(torn.entry(), Some(Entry::Kill { .. })) {
                self.read(&torn, out);
            }
            self.skip();
            self.read(&restart, out);
        } else if !line.body.is_empty() {
            self.read(&line, out);
        }
    }

    fn read(&mut self, line: &Line<'_>, out: &mut Vec<Output>) {
        let entry = line.entry();
        if let Some(Entry::InitGame(info)) = entry
            && (line.clock.is_some() || !self.is_timed() || info.get("mapname").is_some())
        {
            self.close(out);
            self.current = Some(Game::new(line, Some(info)));
        }

        // Among timed lines, one without a time is damage, or the second line of a chat message.
        if line.clock.is_none() && self.is_timed() {
            if line.date.is_none() {
                self.skip();
            }
            return;
        }

        let entry = match entry {
            Some(Entry::Other) => return self.current.iter_mut().for_each(|game| game.tick(line)),
            Some(entry) => entry,
            None if line.clock.is_some() || line.has_game_keyword() => return self.skip(),
            None => return,
        };

        self.summary.game_lines += 1;
        let game = self.current.get_or_insert_with(|| Game::new(line, None));
        let mut context =
            Context { server_id: &self.server_id, privacy: &self.privacy, openings: &mut self.openings, out };
        game.tick(line);
        game.read(line, &entry, &mut context);

        if matches!(entry, Entry::Shutdown) {
            self.close(out);
        }
    }

    fn close(&mut self, out: &mut Vec<Output>) {
        if let Some(game) = self.current.take() {
            game.close(&mut self.context(out));
        }
    }

    fn context<'a>(&'a mut self, out: &'a mut Vec<Output>) -> Context<'a> {
        Context { server_id: &self.server_id, privacy: &self.privacy, openings: &mut self.openings, out }
    }

    fn is_timed(&self) -> bool {
        self.current.as_ref().is_some_and(|game| game.is_timed)
    }

    fn skip(&mut self) {
        let summary = &mut self.summary;
        summary.unreadable += 1;
        if summary.first_unreadable.len() < LISTED_LINES {
            summary.first_unreadable.push(summary.lines);
        }
    }
}
