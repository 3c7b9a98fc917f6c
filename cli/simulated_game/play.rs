//! Playing one match from its start to its end, in whichever mode it has.

use std::time::Duration;

use clap::ValueEnum;
use fastrand::Rng;
use matchspool_sdk::{MatchSetup, Participant, Recorder};

use super::{
    arena,
    design::{ARENAS, CARS, CHARACTERS, TRACKS, WEAPONS},
    matches::{Contestant, Events, Game, Mode, Picks, REGULARS, guid},
    plan::Plan,
    race,
};

const TEAMS: [&str; 2] = ["red", "blue"];

impl Game {
    pub(super) fn start(recorder: &mut Recorder, mode: Mode, plan: &Plan, mut random: Rng) -> Self {
        let name = mode.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default();
        let maps = if mode == Mode::Racing { TRACKS } else { ARENAS };
        let map = maps[random.usize(..maps.len())];
        let (setup, track) = (MatchSetup::new(&name, map), [("totalLaps", race::LAPS.into())]);
        let handle = recorder.start_match(if mode == Mode::Racing { setup.track(&track) } else { setup });

        let has_teams = matches!(mode, Mode::CaptureTheFlag | Mode::TeamDeathmatch);
        let mut chosen = random.choose_multiple(REGULARS.into_iter().zip(0..), 6);
        random.shuffle(&mut chosen);
        let contestants = chosen.into_iter().zip(TEAMS.into_iter().cycle()).map(|((name, place), team)| {
            let team = if has_teams { team } else { "" };
            let (picks, id) = (Picks::at_random(&mut random), guid(name));
            let who = Participant::new(&id, name).team(team);
            let who = match mode {
                Mode::Racing => who.car(CARS[picks.car].0),
                _ => who.character(CHARACTERS[picks.character].0).loadout(WEAPONS[picks.weapon].0),
            };
            Contestant {
                player: recorder.join(handle, who),
                team,
                picks,
                skill: 1.0 - 0.04 * f64::from(place),
                ..Contestant::default()
            }
        });

        let (contestants, build, length) = (contestants.collect(), plan.build.clone(), plan.match_length);
        let mut game = Self { handle, mode, map, build, contestants, random, elapsed: Duration::ZERO, length };
        if mode != Mode::Racing {
            arena::start(&mut game, recorder);
        }
        game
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
}
