//! One match: who plays, on what, and for how long.

use std::time::Duration;

use clap::ValueEnum;
use fastrand::Rng;
use matchspool_sdk::{EventType, Match, Player, Telemetry};

use super::design::{CARS, CHARACTERS, WEAPONS};

/// The same people play on every server, each as well as their place here says, so that ratings have something to find.
pub(super) const REGULARS: [&str; 12] =
    ["Vex", "Juniper", "Kite", "Moss", "Nova", "Pike", "Quill", "Rook", "Sable", "Tansy", "Umber", "Wren"];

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
    pub(super) death: EventType,
    pub(super) shot: EventType,
    pub(super) flag_captured: EventType,
    pub(super) lap_completed: EventType,
}

pub(super) struct Game {
    pub(super) handle: Match,
    pub(super) mode: Mode,
    pub(super) map: &'static str,
    pub(super) build: String,
    pub(super) contestants: Vec<Contestant>,
    pub(super) random: Rng,
    pub(super) elapsed: Duration,
    pub(super) length: Duration,
}

#[derive(Default)]
pub(super) struct Contestant {
    pub(super) player: Player,
    /// Empty in a mode without teams.
    pub(super) team: &'static str,
    /// How well the player plays, from 1 down to about a half.
    pub(super) skill: f64,
    pub(super) picks: Picks,
    pub(super) fighter: Fighter,
    pub(super) driver: Driver,
}

/// What a player has picked for one match, as places in the design's lists.
#[derive(Clone, Copy, Default)]
pub(super) struct Picks {
    pub(super) weapon: usize,
    pub(super) character: usize,
    pub(super) car: usize,
}

#[derive(Default)]
pub(super) struct Fighter {
    pub(super) shots: u32,
    pub(super) hits: u32,
    pub(super) wounds: f64,
    pub(super) streak: u32,
    pub(super) best_streak: u32,
}

#[derive(Default)]
pub(super) struct Driver {
    /// The distance driven, in laps.
    pub(super) distance: f64,
    /// When each lap was completed.
    pub(super) laps: Vec<Duration>,
}

impl Mode {
    pub(super) fn in_turn(number: u64) -> Self {
        Self::value_variants()[(number % Self::value_variants().len() as u64) as usize]
    }
}

impl Picks {
    pub(super) fn at_random(random: &mut Rng) -> Self {
        let [weapon, character, car] = [WEAPONS.len(), CHARACTERS.len(), CARS.len()].map(|count| random.usize(..count));
        Self { weapon, character, car }
    }
}

impl Events {
    pub(super) fn register(telemetry: &Telemetry) -> Self {
        Self {
            frag: telemetry.event_type("frag", &["weapon", "distance", "headshot", "victim"]),
            death: telemetry.event_type("death", &["cause", "x", "y"]),
            shot: telemetry.sampled_event_type("shot", &["weapon", "hit"], 0.1),
            flag_captured: telemetry.event_type("flag_captured", &["team"]),
            lap_completed: telemetry.event_type("lap_completed", &["lap", "seconds"]),
        }
    }
}

impl Game {
    pub(super) fn player_count(&self) -> u32 {
        self.contestants.len() as u32
    }

    /// Rounds `expected` up or down at random, so that the results average out to it.
    pub(super) fn times(&mut self, expected: f64) -> u32 {
        (expected + self.random.f64()) as u32
    }
}

pub(super) fn guid(name: &str) -> String {
    format!("simulated-{name}")
}
