//! One game, from `InitGame:` to `ShutdownGame:`: its clock, its phases, and when it is reported.
//!
//! Checkpoints store a [`Game`] and all that is in it. So no field can be renamed, and a new one needs a default.

mod account;
mod identity;
mod play;
mod player;
mod presence;
mod roster;

use matchspool_scoring::Privacy;
use serde::{Deserialize, Serialize};

use self::account::Account;
pub(crate) use self::identity::Openings;
pub(crate) use self::play::Play;
pub(crate) use self::player::Player;
use self::player::Profile;
use crate::fingerprint::Fingerprint;
use crate::report::{Doubts, Draft, Header, Progress};
use crate::text::{Clock, Death, Entry, Info, Line, Slot};
use crate::titles::TitleRef;
use crate::{Kill, Output};

/// What a game needs from its reader.
pub(crate) struct Context<'a> {
    pub(crate) server_id: &'a str,
    pub(crate) privacy: &'a Privacy,
    pub(crate) openings: &'a mut Openings,
    pub(crate) cut_clock_openings: &'a mut Openings,
    pub(crate) out: &'a mut Vec<Output>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub(crate) struct Game {
    header: Header,
    doubts: Doubts,
    play: Play,
    /// The play as it stood at the last `Exit:`, with the scoreboard that followed.
    result: Option<Play>,
    /// The same for the first `Exit:`, once there has been a second.
    first_result: Option<Play>,
    exits: u64,
    /// The last `Exit:` has been reported.
    reported: bool,
    /// No line has come since the last `Exit:` but its scoreboard.
    in_scoreboard: bool,
    /// The settings ask for two halves.
    has_halves: bool,
    /// An `InitRound:` has followed the first `Exit:`.
    has_resumed: bool,

    warming_up: bool,
    /// The clock on the last line that had one.
    clock: Option<u64>,
    /// The game's lines carry its clock.
    is_timed: bool,
    began_with_cut_clock: bool,
    /// The slot and former profile, if the line just read was a userinfo.
    replaced: Option<(Slot, Profile)>,
    /// A name and its account, from a line that did not say which slot they are for.
    unclaimed_account: Option<(String, Account)>,

    fingerprint: Fingerprint,
    /// The fingerprint at the first kill.
    opening: Option<Fingerprint>,
    id: Option<String>,
    /// The ordinal of the next kill.
    kills: u64,
    /// Kills that wait for the id.
    held: Vec<Kill>,
}

impl Game {
    /// A game whose first line is `line`. It has no `settings` if the log starts in mid-game.
    pub(crate) fn new(line: &Line<'_>, settings: Option<Info<'_>>) -> Self {
        let mut game = Self { header: Header::new(line, settings.is_some()), play: Play::new(), ..Self::default() };
        settings.into_iter().for_each(|settings| game.configure(settings));
        game.is_timed = line.clock.is_some();
        game.began_with_cut_clock = matches!(line.clock, Some(Clock::CutMinutes(_)));
        game
    }

    pub(crate) fn is_timed(&self) -> bool {
        self.is_timed
    }

    pub(crate) fn has_known_title(&self) -> bool {
        self.play.title.is_known()
    }

    pub(crate) fn has_players(&self) -> bool {
        !self.play.roster.connected.is_empty()
    }

    pub(crate) fn is_warming_up(&self) -> bool {
        self.warming_up
    }

    /// Moves the clock on. It can start anywhere and fall back to zero, so only its steps forward count.
    pub(crate) fn tick(&mut self, line: &Line<'_>) {
        let own_clock = line.clock.filter(|_| self.is_timed).and_then(|clock| clock.seconds(self.play.title.clock));
        if let Some(clock) = own_clock.or_else(|| line.wall_seconds()?.try_into().ok()) {
            let step = clock.saturating_sub(self.clock.replace(clock).unwrap_or(clock));
            self.play.now = self.play.now.saturating_add(if self.warming_up { 0 } else { step });
        }
    }

    pub(crate) fn read(&mut self, line: &Line<'_>, entry: &Entry<'_>, context: &mut Context<'_>) {
        let is_in_fingerprint = self.add_to_fingerprint(line, entry);
        let replaced = self.replaced.take();
        self.in_scoreboard &= entry.is_scoreboard();
        if !self.play.title.is_known() {
            self.learn_title_from(line);
        }

        match *entry {
            Entry::StartTime(unix_seconds) => self.header.set_start(unix_seconds),
            Entry::Warmup => self.warming_up = true,
            Entry::InitRound(settings) => self.init_round(settings),
            Entry::Connect { slot, details } => self.connect(slot, details, replaced, context.privacy),
            Entry::Begin(slot) => self.play.roster.at(slot).begin(self.play.now),
            Entry::Disconnect(slot) => self.play.disconnect(slot),
            Entry::Userinfo(slot, info) => self.userinfo(slot, info, context.privacy),
            Entry::OwnUserinfo(slot, info) => self.own_userinfo(slot, info, context.privacy),
            Entry::TeamChange { slot, team } => self.play.set_team(slot, team),
            Entry::Exit { reason } if !self.is_all_warm_up() => self.exit(reason, context),
            // The game may be decided during a break, so its scoreboard counts even then.
            _ if entry.is_scoreboard() && self.result.is_some() => {
                self.result.iter_mut().filter(|_| !self.reported).for_each(|result| result.count(entry));
            }
            _ if self.warming_up => {}
            Entry::Kill(death) | Entry::ShortKill(death) => {
                let kill = self.count_death(death, context.privacy);
                self.number_kill(kill, is_in_fingerprint, context);
            }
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

    /// Notes a line that could not be read.
    pub(crate) fn miss(&mut self, line: &Line<'_>) {
        let would_count = !self.warming_up && (self.result.is_none() || self.awaits_second_half());
        self.doubts.unreadable_kills += u64::from(would_count && line.keyword() == "Kill");
    }

    /// Whether the game's last `Exit:` and its scoreboard have come, and are not yet reported.
    pub(crate) fn has_unreported_result(&self) -> bool {
        self.result.is_some() && !self.reported && !self.awaits_rows() && !self.awaits_second_half()
    }

    pub(crate) fn report_result(&mut self, context: &mut Context<'_>) {
        if let Some(result) = self.result.as_ref().filter(|_| !self.reported) {
            let progress = if self.awaits_second_half() { Progress::OneHalf } else { Progress::Ended };
            self.emit(result, progress, context);
            self.reported = true;
        }
    }

    /// The server has moved on, whether the game was decided or not.
    pub(crate) fn close(mut self, context: &mut Context<'_>) {
        if self.is_in_second_half() {
            self.emit(&self.play.stopped(), Progress::Unfinished, context);
        } else if self.result.is_some() {
            self.report_result(context);
        } else if !self.is_all_warm_up() {
            self.name_at_end(context);
            self.emit(&self.play.stopped(), Progress::Unfinished, context);
        }
    }

    /// The log ends here, and does not show that the server has moved on.
    pub(crate) fn finish(self, context: &mut Context<'_>) {
        match &self.result {
            Some(half) if self.awaits_second_half() && !self.has_resumed => {
                self.emit(half, Progress::Unfinished, context);
            }
            _ => self.close(context),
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
                self.emit(result, Progress::Unfinished, context);
            }
            _ => self.finish(context),
        }
        false
    }

    fn configure(&mut self, settings: Info<'_>) {
        let named = TitleRef::named(settings);
        self.play.title = named.unwrap_or_else(|| TitleRef::guessed(settings));
        self.play.game_type = settings.number("g_gametype");
        self.doubts.title_is_guessed = named.is_none();
        self.header.read(settings);

        let asks_for_halves = self.play.title.halves_setting.and_then(|key| settings.number::<i32>(key)) > Some(0);
        self.has_halves = asks_for_halves && self.play.mode().is_some_and(|mode| mode.has_teams);
    }

    /// Some lines are written by only one title, in one type of game.
    fn learn_title_from(&mut self, line: &Line<'_>) {
        let told = TitleRef::told_by(line.keyword());
        if let Some((title, game_type)) = told.filter(|(_, told)| self.play.game_type.is_none_or(|own| own == *told)) {
            for play in self.result.iter_mut().chain([&mut self.play]) {
                (play.title, play.game_type) = (title, Some(game_type));
            }
        }
    }

    /// Urban Terror repeats its settings here, which makes up for an `InitGame:` that the log starts after.
    fn init_round(&mut self, settings: Option<Info<'_>>) {
        if let Some(settings) = settings.filter(|_| !self.header.has_settings()) {
            self.configure(settings);
        }
        self.warming_up = false;
        if self.exits == 1 && !self.has_resumed {
            (self.has_resumed, self.play.in_break) = (true, true);
        }
    }

    /// Counts a death and describes it, but for its match and its ordinal. `None` if no player died.
    fn count_death(&mut self, death: Death<'_>, privacy: &Privacy) -> Option<Kill> {
        let (names, means) = death.names_and_means();
        if !self.play.is_player(death.victim) {
            return None;
        }
        if means.is_some_and(|means| self.play.title.team_change_means.contains(&means)) {
            self.play.roster.at(death.victim).leave_round(self.play.now);
            return None;
        }

        // Urban Terror gives some deaths by the map the number 0, so only the name tells them from that slot's kills.
        let is_by_map = |slot: &Slot| {
            let own_name = self.play.roster.connected.get(slot).map(|player| player.profile.name.as_str());
            names.starts_with("<non-client> killed ") && own_name != Some("<non-client>")
        };
        let killer = death.killer.filter(|slot| self.play.is_player(*slot) && !is_by_map(slot));
        let kind = self.play.kill(killer, death.victim, names);

        Some(Kill {
            match_id: String::new(),
            ordinal: 0,
            killer_id: killer.map(|slot| self.play.roster.id_at(slot, privacy)),
            victim_id: self.play.roster.id_at(death.victim, privacy),
            weapon: means.map_or_else(|| death.weapon.to_string(), str::to_owned),
            kind,
            match_seconds: self.clock.map(|_| self.play.now),
            after_exit: self.result.is_some() && !self.is_in_second_half(),
        })
    }

    fn exit(&mut self, reason: &str, context: &mut Context<'_>) {
        if self.result.is_none() {
            self.name_at_end(context);
        }

        let mut result = self.play.stopped();
        result.winner = result.title.winner(reason);
        let earlier = self.result.replace(result);
        self.first_result = self.first_result.take().or(earlier);

        self.play.count_times();
        self.exits += 1;
        (self.reported, self.in_scoreboard, self.play.in_break) = (false, true, true);
    }

    fn awaits_second_half(&self) -> bool {
        self.has_halves && self.exits == 1
    }

    fn is_in_second_half(&self) -> bool {
        self.awaits_second_half() && self.has_resumed
    }

    /// Whether the lines so far end in a scoreboard that lacks someone who is playing.
    fn awaits_rows(&self) -> bool {
        let mut players = self.result.iter().flat_map(|result| result.roster.connected.values());
        self.in_scoreboard && players.any(|p| p.played && !p.profile.spectating && p.scoreboard.is_none())
    }

    fn is_all_warm_up(&self) -> bool {
        self.warming_up && self.kills == 0
    }

    fn emit(&self, play: &Play, progress: Progress, context: &mut Context<'_>) {
        let Some(id) = &self.id else { return };
        let draft = Draft {
            id,
            header: &self.header,
            doubts: self.doubts,
            play,
            first_result: if self.is_in_second_half() { self.result.as_ref() } else { self.first_result.as_ref() },
            has_halves: self.has_halves,
            progress,
            exits: self.exits,
            has_clock: self.clock.is_some(),
        };
        context.out.extend(draft.build(context.privacy).map(Output::Match));
    }
}
