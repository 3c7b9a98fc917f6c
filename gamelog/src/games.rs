//! Finds the games in a stream of lines.
//!
//! Only the lines that have the log's prefix are read. It is none until a line with another prefix could begin a game,
//! and the next line of a game has that prefix too. One line alone proves nothing, since it could be torn.

use matchspool_scoring::Privacy;
use memchr::memmem::Finder;

use crate::Output;
use crate::game::{Context, Game, Openings};
use crate::summary::Summary;
use crate::text::{Entry, Line, Prefix, unwrap_json};

pub(crate) struct Games {
    server_id: String,
    privacy: Privacy,
    init_game: Finder<'static>,
    pub(crate) state: State,
    pub(crate) summary: Summary,
    candidate: Option<Candidate>,
}

/// What a checkpoint keeps of [`Games`].
#[derive(Clone, Debug, Default)]
pub(crate) struct State {
    pub(crate) game: Option<Game>,
    pub(crate) openings: Openings,
    pub(crate) cut_clock_openings: Openings,
    pub(crate) prefix: Prefix,
}

/// A line with a new prefix, which waits for the next to show whether that is the log's.
struct Candidate {
    text: String,
    number: u64,
    prefix: Prefix,
    is_start: bool,
}

impl Games {
    pub(crate) fn new(server_id: &str, privacy: Privacy) -> Self {
        Self {
            server_id: server_id.to_owned(),
            privacy,
            init_game: Finder::new(r"InitGame: \"),
            state: State::default(),
            summary: Summary::default(),
            candidate: None,
        }
    }

    pub(crate) fn line(&mut self, text: &str, out: &mut Vec<Output>) {
        self.summary.lines += 1;
        let number = self.summary.lines;
        let unwrapped = unwrap_json(text);
        let text = unwrapped.as_deref().unwrap_or(text);
        let line = Line::split(text);
        self.summary.evidence.has_text |= !line.body.is_empty();

        if line.prefix == self.state.prefix && self.candidate.is_none() {
            return self.read_or_tear(&line, number, out);
        }

        let entry = line.entry().filter(|entry| !matches!(entry, Entry::Other));
        if let Some(candidate) = self.candidate.take_if(|it| it.prefix == line.prefix && entry.is_some()) {
            self.close(out);
            self.state.prefix = candidate.prefix;
            self.read_or_tear(&Line::split(&candidate.text), candidate.number, out);
        } else if line.prefix == self.state.prefix && (entry.is_some() || line.clock.is_some()) {
            self.drop_candidate(out);
        }

        if line.prefix == self.state.prefix {
            // What comes between a candidate and its proof is the engine's talk.
            if self.candidate.is_none() {
                self.read_or_tear(&line, number, out);
            }
        } else if entry.is_some_and(|entry| self.could_begin_game(&line, &entry)) {
            self.drop_candidate(out);
            let is_start = line.keyword() == "InitGame";
            self.candidate = Some(Candidate { text: text.to_owned(), number, prefix: line.prefix, is_start });
        } else if self.candidate.as_ref().is_none_or(|candidate| candidate.prefix != line.prefix) {
            self.read_stray(text, number, out);
        }
    }

    /// Whether a line is being held until the next one comes.
    pub(crate) fn has_candidate(&self) -> bool {
        self.candidate.is_some()
    }

    /// Gives up waiting for the proof of a new prefix.
    pub(crate) fn drop_candidate(&mut self, out: &mut Vec<Output>) {
        if let Some(candidate) = self.candidate.take() {
            self.read_stray(&candidate.text, candidate.number, out);
        }
    }

    pub(crate) fn context<'a>(&'a mut self, out: &'a mut Vec<Output>) -> Context<'a> {
        let State { openings, cut_clock_openings, .. } = &mut self.state;
        Context { server_id: &self.server_id, privacy: &self.privacy, openings, cut_clock_openings, out }
    }

    /// Whether a line with a new prefix could be the first of a game, and cannot be chat.
    fn could_begin_game(&self, line: &Line<'_>, entry: &Entry<'_>) -> bool {
        let is_between_games = self.state.game.is_none() && !self.candidate.as_ref().is_some_and(|it| it.is_start);
        let is_at_start = is_between_games && entry.is_basic() && !line.prefix.may_be_chat();
        is_at_start || line.is_sure_start()
    }

    /// Reads a line that lacks the log's prefix. In a plain log, what looked like a prefix is then part of the line.
    fn read_stray(&mut self, text: &str, number: u64, out: &mut Vec<Output>) {
        let line = Line::split(text);
        let is_anothers = !line.prefix.may_be_chat() && line.entry().is_some_and(|entry| entry.tells_of_player());
        let unreadable_before = self.summary.unreadable;

        if self.state.prefix == Prefix::NONE {
            self.read_or_tear(&Line::plain(text), number, out);
        }
        if is_anothers {
            self.summary.with_other_prefix += 1;
            if self.summary.unreadable == unreadable_before {
                self.summary.count_unreadable(number);
            }
        }
    }

    fn read_or_tear(&mut self, line: &Line<'_>, number: u64, out: &mut Vec<Output>) {
        if let Some((torn, restart)) = line.tear(&self.init_game) {
            // An earlier reading may have seen the torn part as the log's last line, and named the game by it.
            if matches!(torn.entry(), Some(Entry::Kill(_))) {
                self.read(&torn, number, out);
            }
            self.summary.count_unreadable(number);
            self.read(&restart, number, out);
        } else if !line.body.is_empty() {
            self.read(line, number, out);
        }
    }

    fn read(&mut self, line: &Line<'_>, number: u64, out: &mut Vec<Output>) {
        let entry = line.entry();
        if let Some(Entry::InitGame(settings)) = entry
            && (line.clock.is_some() || !self.is_timed() || settings.get("mapname").is_some())
        {
            self.close(out);
            self.state.game = Some(Game::new(line, Some(settings)));
        }

        // Among timed lines, one without a time is damage, or the second line of a chat message.
        if line.clock.is_none() && self.is_timed() {
            if line.wall_seconds().is_none() {
                self.summary.count_unreadable(number);
            }
            return;
        }

        match entry {
            Some(Entry::Other) | None => self.pass_over(line, entry.is_none(), number),
            Some(entry) if self.state.game.is_none() && !entry.is_basic() => {}
            Some(entry) => self.give_to_game(line, &entry, out),
        }
    }

    fn pass_over(&mut self, line: &Line<'_>, is_unreadable: bool, number: u64) {
        if !self.state.game.as_ref().is_some_and(Game::has_known_title) {
            self.summary.count_unknown_line(line, is_unreadable);
        }

        if !is_unreadable {
            self.state.game.iter_mut().for_each(|game| game.tick(line));
        } else if line.clock.is_some() || line.has_game_keyword() {
            self.summary.count_unreadable(number);
            self.state.game.iter_mut().for_each(|game| game.miss(line));
        }
    }

    fn give_to_game(&mut self, line: &Line<'_>, entry: &Entry<'_>, out: &mut Vec<Output>) {
        let State { game, openings, cut_clock_openings, .. } = &mut self.state;
        let game = game.get_or_insert_with(|| Game::new(line, None));
        self.summary.count_game_line(entry, game.is_warming_up());

        let mut context =
            Context { server_id: &self.server_id, privacy: &self.privacy, openings, cut_clock_openings, out };
        game.tick(line);
        game.read(line, entry, &mut context);

        if matches!(entry, Entry::Shutdown) {
            self.close(out);
        }
    }

    fn close(&mut self, out: &mut Vec<Output>) {
        if let Some(game) = self.state.game.take() {
            game.close(&mut self.context(out));
        }
    }

    fn is_timed(&self) -> bool {
        self.state.game.as_ref().is_some_and(Game::is_timed)
    }
}
