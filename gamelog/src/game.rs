//! One game, from `InitGame:` to `ShutdownGame:`: its clock, its phases, and when it is reported.

use matchspool_scoring::Privacy;
use serde::{Deserialize, Serialize};

use crate::identity::{Fingerprint, Openings};
use crate::line::{Entry, Info, Line, Slot};
use crate::play::Play;
use crate::report::{self, Header};
use crate::roster::Profile;
use crate::{Kill, Output};

/// A game whose id has to wait is named after this many kills at the latest.
const MAX_HELD_KILLS: usize = 4096;

/// What a game needs from its reader.
pub(crate) struct Context<'a> {
    pub(crate) server_id: &'a str,
    pub(crate) privacy: &'a Privacy,
    pub(crate) openings: &'a mut Openings,
    pub(crate) out: &'a mut Vec<Output>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub(crate) struct Game {
    header: Header,
    play: Play,
    /// The play as it stood at the last `Exit:`, with the scoreboard that followed.
    result: Option<Play>,
    exits: u64,
    /// The last `Exit:` has been reported.
    reported: bool,
    /// No line has come since the last `Exit:` but its scoreboard.
    in_scoreboard: bool,

    warming_up: bool,
    /// The clock on the last line that had one.
    clock: Option<u64>,
    /// The game's lines carry `M:SS`.
    pub(crate) is_timed: bool,
    /// The slot and former profile, if the line just read was a userinfo.
    replaced: Option<(Slot, Profile)>,

    fingerprint: Fingerprint,
    /// The fingerprint at the first kill.
    opening: Option<Fingerprint>,
    id: Option<String>,
    kills: u64,
    /// Kills that wait for the id.
    held: Vec<Kill>,
}

impl Game {
    /// A game whose first line is `line`, which is no `InitGame:` if the log starts in mid-game.
    pub(crate) fn new(line: &Line<'_>, info: Option<Info<'_>>) -> Self {
        let mut game = Self { header: Header::read(line, info), is_timed: line.clock.is_some(), ..Self::default() };
        game.play.game_type = info.and_then(|info| info.number("g_gametype"));
        game
    }

    /// Moves the clock on. It can start anywhere and fall back to zero, so only its steps forward count.
    pub(crate) fn tick(&mut self, line: &Line<'_>) {
        let clock = if self.is_timed { line.clock } else { line.date.and_then(|date| date.try_into().ok()) };
        if let Some(clock) = clock {
            let step = clock.saturating_sub(self.clock.replace(clock).unwrap_or(clock));
            self.play.now = self.play.now.saturating_add(if self.warming_up { 0 } else { step });
        }
    }

    pub(crate) fn read(&mut self, line: &Line<'_>, entry: &Entry<'_>, context: &mut Context<'_>) {
        self.add_to_fingerprint(line, entry);
        let replaced = self.replaced.take();
        self.in_scoreboard &= matches!(entry, Entry::ScoreRow { .. } | Entry::TeamResult { .. });

        match *entry {
            Entry::Warmup => self.warming_up = true,
            Entry::InitRound => self.warming_up = false,
            Entry::Connect(slot) => self.connect(slot, replaced),
            Entry::Begin(slot) => self.play.roster.begin(slot),
            Entry::Disconnect(slot) => self.play.roster.disconnect(slot, self.play.now),
            Entry::Userinfo(slot, info) => self.userinfo(slot, Profile::read(slot, info, context.privacy)),
            Entry::Exit if !self.is_all_warm_up() => self.exit(context),
            // The game may be decided during a break, so its scoreboard counts even then.
            Entry::ScoreRow { .. } | Entry::TeamResult { .. } if self.result.is_some() => {
                self.result.iter_mut().filter(|_| !self.reported).for_each(|result| result.count(entry));
            }
            _ if self.warming_up => {}
            Entry::Kill { killer, victim, weapon, text } => self.kill(killer, victim, weapon, text, context),
            _ => {
                self.play.count(entry);
                // The assists of a winning capture are logged after the `Exit:` that it caused.
                if let (Entry::Award { .. }, Some(result)) = (entry, &mut self.result)
                    && result.now == self.play.now
                {
                    result.count(entry);
                }
            }
        }
    }

    /// Whether an `Exit:` and its scoreboard have come, and are not yet reported.
    pub(crate) fn has_unreported_result(&self) -> bool {
        self.result.is_some() && !self.reported && !self.awaits_rows()
    }

    pub(crate) fn report_result(&mut self, context: &mut Context<'_>) {
        if let Some(result) = self.result.as_ref().filter(|_| !self.reported) {
            self.emit(result, Some(self.exits), context);
            self.reported = true;
        }
    }

    /// The game is over, decided or not.
    pub(crate) fn close(mut self, context: &mut Context<'_>) {
        if self.result.is_some() {
            self.report_result(context);
        } else if !self.is_all_warm_up() {
            self.name_at_end(context);
            self.play.end_round();
            self.emit(&self.play, None, context);
        }
    }

    /// The log ends here, but may grow. Returns whether the game was held back because its id could still change.
    pub(crate) fn suspend(self, context: &mut Context<'_>) -> bool {
        if self.id.is_none() {
            return !self.is_all_warm_up() && !self.play.roster.participants().is_empty();
        }

        // Half a scoreboard must not pass for the result, or the whole one could never replace it.
        match &self.result {
            Some(result) if self.awaits_rows() && result.roster.connected.values().any(|p| p.scoreboard.is_some()) => {
                self.emit(result, None, context);
            }
            _ => self.close(context),
        }
        false
    }

    /// Whether the lines so far end in a scoreboard that lacks someone who is playing.
    fn awaits_rows(&self) -> bool {
        let mut players = self.result.iter().flat_map(|result| result.roster.connected.values());
        self.in_scoreboard && players.any(|p| p.played && !p.profile.spectating && p.scoreboard.is_none())
    }

    fn is_all_warm_up(&self) -> bool {
        self.warming_up && self.kills == 0
    }

    fn add_to_fingerprint(&mut self, line: &Line<'_>, entry: &Entry<'_>) {
        if self.result.is_some() {
            return;
        }

        // A log can be cut anywhere in its last line, and a line that names the game must count the same if so.
        let body = match entry {
            Entry::Kill { text, .. } => line.body.strip_suffix(text).unwrap_or(line.body).trim_end(),
            Entry::Exit => "Exit:",
            _ => line.body,
        };
        self.fingerprint.add(&line.date.unwrap_or(-1).to_be_bytes());
        self.fingerprint.add(&line.clock.unwrap_or(u64::MAX).to_be_bytes());
        self.fingerprint.add(body.as_bytes());
    }

    /// A slot can be taken over with no `ClientDisconnect:`, and a bot's userinfo comes just before its connect.
    fn connect(&mut self, slot: Slot, replaced: Option<(Slot, Profile)>) {
        let roster = &mut self.play.roster;
        if roster.at(slot).begun {
            let newcomer = replaced.filter(|(at, _)| *at == slot);
            let newcomer = newcomer.map(|(_, former)| std::mem::replace(&mut roster.at(slot).profile, former));
            roster.disconnect(slot, self.play.now);
            newcomer.into_iter().for_each(|profile| roster.set_profile(slot, profile));
        }
    }

    fn userinfo(&mut self, slot: Slot, profile: Profile) {
        let roster = &mut self.play.roster;
        let former = roster.at(slot).profile.clone();

        if former.guid.is_some() && profile.guid.is_some() && former.guid != profile.guid {
            roster.disconnect(slot, self.play.now);
        } else {
            self.replaced = Some((slot, former));
        }
        if profile.spectating {
            roster.at(slot).leave_round(self.play.now);
        }
        roster.set_profile(slot, profile);
    }

    fn kill(&mut self, killer: Option<Slot>, victim: Slot, weapon: u32, text: &str, context: &mut Context<'_>) {
        let (names, means) = text.rsplit_once(" by ").unwrap_or((text, ""));
        let kind = self.play.kill(killer, victim, names);

        let is_word = (1..=64).contains(&means.len()) && means.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_');
        let kill = Kill {
            match_id: String::new(),
            ordinal: self.kills,
            killer_id: killer.map(|slot| self.play.roster.id_at(slot, context.privacy)),
            victim_id: self.play.roster.id_at(victim, context.privacy),
            weapon: if is_word { means.to_owned() } else { weapon.to_string() },
            kind,
            match_seconds: self.clock.map(|_| self.play.now),
            after_exit: self.result.is_some(),
        };
        self.kills += 1;
        self.held.push(kill);

        if self.id.is_none() {
            let is_first = self.opening.is_none();
            self.opening.get_or_insert(self.fingerprint);
            if (is_first && context.openings.open(self.fingerprint)) || self.held.len() >= MAX_HELD_KILLS {
                self.id = Some(self.fingerprint.match_id(context.server_id));
            }
        }
        self.release_kills(context);
    }

    fn exit(&mut self, context: &mut Context<'_>) {
        if self.result.is_none() {
            self.name_at_end(context);
        }

        let mut result = self.play.clone();
        result.end_round();
        self.result = Some(result);
        self.exits += 1;
        (self.reported, self.in_scoreboard) = (false, true);
    }

    fn name_at_end(&mut self, context: &mut Context<'_>) {
        let name = self.opening.map_or(self.fingerprint, |opening| context.openings.close(opening, self.fingerprint));
        self.id.get_or_insert_with(|| name.match_id(context.server_id));
        self.release_kills(context);
    }

    fn release_kills(&mut self, context: &mut Context<'_>) {
        if let Some(id) = &self.id {
            context.out.extend(self.held.drain(..).map(|kill| Output::Kill(Kill { match_id: id.clone(), ..kill })));
        }
    }

    /// `exits` is `None` for a game that was not decided.
    fn emit(&self, play: &Play, exits: Option<u64>, context: &mut Context<'_>) {
        let Some(id) = &self.id else { return };
        let report = report::build(id, &self.header, play, exits, self.clock.is_some(), context.privacy);
        context.out.extend(report.map(Output::Match));
    }
}
