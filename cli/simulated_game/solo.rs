//! A player alone against charging beasts, for what only runs record: encounters, heat, chains and artifacts.

use std::time::Duration;

use fastrand::Rng;
use matchspool_sdk::{
    ArtifactEffect, Body, EncounterSettings, EncounterTracker, Enemy, EnemyPhase, Player, PlayerState, Recorder, Run,
    RunSetup, Telemetry,
};

use super::{
    design,
    matches::{REGULARS, guid},
};

/// Each kind, and how long it charges.
pub(super) const BEASTS: [(&str, f64); 3] = [("boar", 0.6), ("wolf", 0.35), ("golem", 0.9)];
const LUNGE_SECONDS: f64 = 0.4;
const START_DISTANCE: f64 = 200.0;
const REACTION_SECONDS: f64 = 0.45;

pub(super) struct Solo {
    recorder: Recorder,
    tracker: EncounterTracker,
    players: Vec<Player>,
    random: Rng,
    run_length: Duration,
    run: Run,
    elapsed: Duration,
    kills: u32,
    heat: f64,
    attack: Attack,
}

#[derive(Default)]
struct Attack {
    id: u64,
    beast: usize,
    seconds: f64,
    /// How far the player has stepped out of the beast's line.
    sidestep: f64,
    dashes: bool,
}

impl Solo {
    pub(super) fn new(telemetry: &Telemetry, random: Rng, run_length: Duration) -> Self {
        let mut solo = Self {
            recorder: telemetry.recorder(),
            tracker: EncounterTracker::new(EncounterSettings::default()),
            players: REGULARS.map(|name| telemetry.player(&guid(name))).into(),
            random,
            run_length,
            run: Run::default(),
            elapsed: Duration::ZERO,
            kills: 0,
            heat: 0.0,
            attack: Attack::default(),
        };
        solo.begin();
        solo
    }

    pub(super) fn advance(&mut self, interval: Duration) {
        self.elapsed += interval;
        let step = interval.as_secs_f64().min(0.05);
        self.heat = (self.heat + step * 2.0 * self.random.f64()) % 1.2;
        self.recorder.heat(self.heat, self.heat >= 1.0);

        let (beast, charge_seconds) = BEASTS[self.attack.beast];
        let attack = &mut self.attack;
        attack.seconds += step;
        let is_dodging = attack.seconds > REACTION_SECONDS;
        if is_dodging {
            attack.sidestep += step * if attack.dashes { 360.0 } else { 110.0 } * self.random.f64();
        }
        let lunged = (attack.seconds - charge_seconds) / LUNGE_SECONDS;
        let phase = match lunged {
            ..0.0 => EnemyPhase::Charge,
            ..1.0 => EnemyPhase::Lunge,
            _ => EnemyPhase::Idle,
        };

        let player = PlayerState::new(Body::new(0.0, attack.sidestep, 12.0)).dashing(attack.dashes && is_dodging);
        let body = Body::new(START_DISTANCE * (1.5 * lunged.clamp(0.0, 1.0) - 1.0), 0.0, 18.0);
        self.tracker.update(&mut self.recorder, step, player, [Enemy::new(attack.id, beast, body, phase)]);
        if phase == EnemyPhase::Idle {
            self.strike_back(beast);
        }
    }

    fn begin(&mut self) {
        (self.elapsed, self.kills) = (Duration::ZERO, 0);
        self.recorder.set_player(self.random.choice(&self.players).copied().unwrap_or_default());
        let hull = if self.random.bool() { "wasp" } else { "anvil" };
        let config = [("hull", hull.into()), ("seed", self.random.u32(..).into())];
        self.run = self.recorder.begin_run(RunSetup::new().config(&config));
        self.recorder.phase_change("hunt");
    }

    fn strike_back(&mut self, beast: &str) {
        let recorder = &mut self.recorder;
        for length in 1..=self.random.u32(2..6) {
            recorder.weapon_fire("lance");
            if self.random.f64() < 0.8 {
                recorder.weapon_hit("lance", 22.0);
                recorder.damage_chain("lance", length, 22.0 * f64::from(length));
            }
        }
        match self.random.u8(..5) {
            0 => recorder.heat_stall(self.heat),
            1 => recorder.heat_burn(self.heat),
            2 => recorder.pickup("coolant"),
            _ => recorder.artifact("aegis", 1 + self.kills / 3, ArtifactEffect::new().blocked(15.0)),
        }
        self.kills += 1;
        recorder.kill(beast, "lance");
        recorder.reward("scrap", self.random.u32(5..30).into());
        recorder.set_stat(self.run, "kills", self.kills);

        if self.elapsed >= self.run_length {
            let (floor, cause) = design::end_of_run(beast, &mut self.random);
            recorder.set_stat(self.run, "floor", floor);
            cause.into_iter().for_each(|cause| recorder.death(cause));
            recorder.finish_run(self.run, if cause.is_none() { "won" } else { "died" }, None);
            self.begin();
        }
        let (id, beast) = (self.attack.id + 1, self.random.usize(..BEASTS.len()));
        self.attack = Attack { id, beast, dashes: self.random.bool(), ..Attack::default() };
    }
}
