//! One game, from `InitGame:` to `ShutdownGame:`: its clock, its phases, and what each line does to it.
//!
//! Checkpoints store a [`Game`] and all that is in it. So no field can be renamed, and a new one needs a default.

mod account;
mod ending;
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
use crate::report::{Doubts, Header};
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
    began_cleaned: bool,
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
    /// The same, for the kills that are numbered apart.
    kills_apart: u64,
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
        game.began_cleaned = line.is_cleaned();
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
                self.number_kill(kill, line, is_in_fingerprint, context);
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
            map: self.header.map().map(str::to_owned),
            mode: self.play.mode().map(|mode| mode.name.into()),
        })
    }

    fn is_all_warm_up(&self) -> bool {
        self.warming_up && self.kills == 0
    }
}
