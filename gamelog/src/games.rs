//! Finds the games in a stream of lines.
//!
//! Only the lines that have the log's prefix are read. It is none until a line with another prefix could begin a game,
//! and the next lines have that prefix too. One line alone proves nothing, since it could be torn.

use matchspool_scoring::Privacy;
use memchr::memmem::Finder;

use crate::Output;
use crate::game::{Context, Game, Openings};
use crate::summary::Summary;
use crate::text::{Cleaned, Entry, Line, Prefix};

/// A prefix is a log's once this many lines of a game in a row have it. A console's prompt can precede a few.
const LINES_OF_PROOF: usize = 8;

/// This many suffice when there is a kill or a game's end to give out, or no more lines come.
const LEAST_PROOF: usize = 2;

pub(crate) struct Games {
    server_id: String,
    privacy: Privacy,
    init_game: Finder<'static>,
    pub(crate) state: State,
    pub(crate) summary: Summary,
    candidate: Option<Candidate>,
}

/// What a checkpoint keeps of [`Games`].
#[derive(Clone, Default)]
pub(crate) struct State {
    pub(crate) game: Option<Game>,
    pub(crate) openings: Openings,
    pub(crate) cut_clock_openings: Openings,
    pub(crate) prefix: Prefix,
    /// Some line has told of a player.
    pub(crate) has_had_players: bool,
}

/// A new prefix, which waits for enough lines to show that it is the log's.
struct Candidate {
    prefix: Prefix,
    /// Its first line is an `InitGame:`.
    is_start: bool,
    /// Each line's number and text.
    lines: Vec<(u64, String)>,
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
        let cleaned = Cleaned::new(text);
        let line = cleaned.line();
        self.summary.evidence.has_text |= !line.body.is_empty();

        if line.prefix == self.state.prefix && self.candidate.is_none() {
            return self.read_or_tear(&line, number, out);
        }

        let entry = line.entry().filter(|entry| !matches!(entry, Entry::Other));
        let numbered = || (number, text.to_owned());
        if line.prefix == self.state.prefix {
            // Anything else that comes while a candidate waits is the engine's talk.
            if entry.is_some() || line.has_clock() {
                self.drop_candidate(out);
                self.read_or_tear(&line, number, out);
            }
        } else if let Some(candidate) = self.candidate.as_mut().filter(|candidate| candidate.prefix == line.prefix) {
            let is_urgent = matches!(entry, Some(Entry::Kill(_) | Entry::Exit { .. } | Entry::Shutdown));
            let proof = if is_urgent && !self.state.has_had_players { LEAST_PROOF } else { LINES_OF_PROOF };
            candidate.lines.extend(entry.map(|_| numbered()));
            if candidate.lines.len() >= proof {
                self.accept_candidate(out);
            }
        } else if entry.is_some_and(|entry| self.could_begin_game(&line, &entry)) {
            self.drop_candidate(out);
            let is_start = line.keyword() == "InitGame";
            self.summary.evidence.awaits_proof = is_start;
            self.candidate = Some(Candidate { prefix: line.prefix, is_start, lines: vec![numbered()] });
        } else {
            self.read_stray(text, number, out);
        }
    }

    /// Whether lines are being held until more come.
    pub(crate) fn has_candidate(&self) -> bool {
        self.candidate.is_some()
    }

    /// No more lines come, so those that are held are judged as they are.
    pub(crate) fn settle_candidate(&mut self, out: &mut Vec<Output>) {
        if self.candidate.as_ref().is_some_and(|candidate| candidate.lines.len() >= LEAST_PROOF) {
            self.accept_candidate(out);
        }
        self.drop_candidate(out);
    }

    pub(crate) fn context<'a>(&'a mut self, out: &'a mut Vec<Output>) -> Context<'a> {
        let State { openings, cut_clock_openings, .. } = &mut self.state;
        Context { server_id: &self.server_id, privacy: &self.privacy, openings, cut_clock_openings, out }
    }

    fn take_candidate(&mut self) -> Option<Candidate> {
        self.summary.evidence.awaits_proof = false;
        self.candidate.take()
    }

    fn accept_candidate(&mut self, out: &mut Vec<Output>) {
        let Some(candidate) = self.take_candidate() else { return };
        self.close(out);
        self.state.prefix = candidate.prefix;
        for (number, text) in candidate.lines {
            self.read_or_tear(&Cleaned::new(&text).line(), number, out);
        }
    }

    fn drop_candidate(&mut self, out: &mut Vec<Output>) {
        for (number, text) in self.take_candidate().into_iter().flat_map(|candidate| candidate.lines) {
            self.read_stray(&text, number, out);
        }
    }

    /// Whether a line with a new prefix could be the first of a game, and cannot be chat.
    fn could_begin_game(&self, line: &Line<'_>, entry: &Entry<'_>) -> bool {
        let is_between_games = self.state.game.is_none() && !self.candidate.as_ref().is_some_and(|it| it.is_start);
        let is_at_start = is_between_games && entry.is_basic() && !line.may_be_chat();
        is_at_start || line.is_sure_start()
    }

    /// Reads a line that lacks the log's prefix. In a plain log, what looked like a prefix is then part of the line.
    fn read_stray(&mut self, text: &str, number: u64, out: &mut Vec<Output>) {
        let cleaned = Cleaned::new(text);
        let (line, plain) = (cleaned.line(), Line::plain(text));
        let is_plain_log = self.state.prefix == Prefix::NONE;
        let tells_of_player = !line.may_be_chat() && line.entry().is_some_and(|entry| entry.tells_of_player());
        let is_scoreboard = line.entry().is_some_and(|entry| entry.is_scoreboard());
        let tear = plain.tear(&self.init_game);

        // A cleaned line can add to a game. It cannot begin or end one, since match ids depend on where they do.
        if is_plain_log
            && line.is_cleaned()
            && self.state.game.is_some()
            && tear.is_none()
            && (tells_of_player || is_scoreboard)
        {
            return self.read(&line, number, out);
        }

        // Before the first game, the prefix of a line of chat is not yet known to be the log's.
        let is_typed = |(before, start): (Line<'_>, Line<'_>)| {
            line.may_be_chat() && before.body.contains(char::is_alphabetic) && !start.is_sure_start()
        };
        let has_typed_start = self.state.game.is_none() && tear.is_some_and(is_typed);
        let unreadable_before = self.summary.unreadable;
        if is_plain_log && !has_typed_start {
            self.read_or_tear(&plain, number, out);
        } else {
            self.summary.count_unknown_line(&line, false);
        }
        if tells_of_player {
            self.summary.with_other_prefix += 1;
            if self.summary.unreadable == unreadable_before {
                self.summary.count_unreadable(number);
                self.state.game.iter_mut().for_each(|game| game.miss(&line));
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
        self.summary.count_unknown_line(line, is_unreadable);
        if !is_unreadable {
            self.state.game.iter_mut().for_each(|game| game.tick(line));
        } else if line.has_clock() || line.has_game_keyword() {
            self.summary.count_unreadable(number);
            self.state.game.iter_mut().for_each(|game| game.miss(line));
        }
    }

    fn give_to_game(&mut self, line: &Line<'_>, entry: &Entry<'_>, out: &mut Vec<Output>) {
        self.state.has_had_players |= entry.tells_of_player();
        let State { game, openings, cut_clock_openings, .. } = &mut self.state;
        let game = game.get_or_insert_with(|| Game::new(line, None));
        self.summary.count_game_line(entry, game.is_warming_up());
        self.summary.evidence.has_known_title |= game.has_known_title();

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
