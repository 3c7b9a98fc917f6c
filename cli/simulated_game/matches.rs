//! One match: who plays, on what, and for how long.

use std::time::Duration;

use clap::ValueEnum;
use fastrand::Rng;
use matchspool_sdk::{EventType, Match, MatchSetup, Participant, Player, Recorder, Telemetry};

use super::{arena, race};

/// The same people play on every server, each as well as their place here says, so that ratings have something to find.
pub(super) const REGULARS: [&str; 12] =
    ["Vex", "Juniper", "Kite", "Moss", "Nova", "Pike", "Quill", "Rook", "Sable", "Tansy", "Umber", "Wren"];

const TEAMS: [&str; 2] = ["red", "blue"];

#[derive(Debug, Clone, Copy, PartialEq, ValueEnum)]
pub(crate) enum Mode {
    #[value(name = "GT_DEATHMATCH", alias = "deathmatch")]
    Deathmatch,
    #[value(name = "GT_RACING", alias = "racing")]
    Racing,
    #[value(name = "GT_CTF", alias = "ctf")]
    CaptureTheFlag,
    #[value(name = "GT_TEAM", alias = "team")]
    TeamDeathmatch,
}

pub(super) struct Events {
    pub(super) frag: EventType,
    pub(super) shot: EventType,
    pub(super) flag_captured: EventType,
    pub(super) lap_completed: EventType,
}

pub(super) struct Game {
    pub(super) handle: Match,
    pub(super) mode: Mode,
    pub(super) map: &'static str,
    pub(super) contestants: Vec<Contestant>,
    pub(super) random: Rng,
    pub(super) elapsed: Duration,
    length: Duration,
}

#[derive(Default)]
pub(super) struct Contestant {
    pub(super) player: Player,
    /// Empty in a mode without teams.
    pub(super) team: &'static str,
    /// How well the player plays, from 1 down to about a half.
    pub(super) skill: f64,
    pub(super) fighter: arena::Fighter,
    pub(super) driver: race::Driver,
}

impl Mode {
    pub(super) fn in_turn(number: u64) -> Self {
        Self::value_variants()[(number % Self::value_variants().len() as u64) as usize]
    }
}

impl Events {
    pub(super) fn register(telemetry: &Telemetry) -> Self {
        Self {
            frag: telemetry.event_type("frag", &["weapon", "distance", "headshot"]),
            shot: telemetry.sampled_event_type("shot", &["weapon", "hit"], 0.1),
            flag_captured: telemetry.event_type("flag_captured", &["team"]),
            lap_completed: telemetry.event_type("lap_completed", &["lap", "seconds"]),
        }
    }
}

impl Game {
    pub(super) fn start(recorder: &mut Recorder, mode: Mode, length: Duration, mut random: Rng) -> Self {
        let name = mode.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default();
        let maps = if mode == Mode::Racing { ["harbour", "switchback"] } else { ["foundry", "citadel"] };
        let map = maps[random.usize(..maps.len())];
        let (setup, track) = (MatchSetup::new(&name, map), [("totalLaps", race::LAPS.into())]);
        let handle = recorder.start_match(if mode == Mode::Racing { setup.track(&track) } else { setup });

        let has_teams = matches!(mode, Mode::CaptureTheFlag | Mode::TeamDeathmatch);
        let mut chosen = random.choose_multiple(REGULARS.into_iter().zip(0..), 6);
        random.shuffle(&mut chosen);
        let contestants = chosen.into_iter().zip(TEAMS.into_iter().cycle()).map(|((name, place), team)| {
            let team = if has_teams { team } else { "" };
            let player = recorder.join(handle, Participant::new(&guid(name), name).team(team));
            Contestant { player, team, skill: 1.0 - 0.04 * f64::from(place), ..Contestant::default() }
        });

        let mut game =
            Self { handle, mode, map, contestants: contestants.collect(), random, elapsed: Duration::ZERO, length };
        if mode != Mode::Racing {
            arena::start(&mut game, recorder);
        }
        game
    }

    pub(super) fn player_count(&self) -> u32 {
        self.contestants.len() as u32
    }

    /// Plays one frame, and returns true if that was the last. As much happens in a short match as in a long one.
    pub(super) fn advance(&mut self, recorder: &mut Recorder, events: &Events, interval: Duration) -> bool {
        let interval = interval.min(self.length - self.elapsed);
        self.elapsed += interval;
        let share = interval.div_duration_f64(self.length);
        match self.mode {
            Mode::Racing => race::advance(self, recorder, events, share),
            _ => arena::advance(self, recorder, events, share),
        }
        self.elapsed >= self.length
    }

    pub(super) fn end(mut self, recorder: &mut Recorder) {
        match self.mode {
            Mode::Racing => race::end(&mut self, recorder),
            _ => arena::end(&self, recorder),
        }
        recorder.end_match(self.handle);
    }

    /// Rounds `expected` up or down at random, so that the results average out to it.
    pub(super) fn times(&mut self, expected: f64) -> u32 {
        (expected + self.random.f64()) as u32
    }
}

pub(super) fn guid(name: &str) -> String {
    format!("simulated-{name}")
}
