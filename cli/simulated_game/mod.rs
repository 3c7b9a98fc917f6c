//! A game server without a game. It embeds the SDK as a real one would, and makes up what happens.
//!
//! Its frames are real: it sleeps where a game would work, and reports the times that it measures.

mod arena;
mod design;
mod matches;
pub(crate) mod past;
mod plan;
mod play;
mod race;
mod solo;
mod work;

use std::{
    thread::sleep,
    time::{Duration, Instant},
};

use fastrand::Rng;
pub(crate) use matches::Mode;
use matches::{Events, Game};
use matchspool_sdk::{Diagnostic, Severity, Telemetry};
pub(crate) use plan::Plan;
use solo::Solo;
use work::timed;

const FRAME: Duration = Duration::from_nanos(1_000_000_000 / 60);

/// Plays matches, and solo runs beside them, until it `should_stop`.
pub(crate) fn run(telemetry: &Telemetry, plan: &Plan, should_stop: impl Fn() -> bool) {
    telemetry.set_context("simulated", true);
    let mut random = Rng::with_seed(plan.seed);
    let mut recorder = telemetry.recorder();
    let mut solo = Solo::new(telemetry, random.fork(), plan.match_length);
    let events = Events::register(telemetry);
    let (entities, packets) = (telemetry.gauge("entities"), telemetry.counter("packets"));
    let build_cost = design::cost_of(&plan.build);
    let (physics, ai) = (telemetry.pass("physics"), telemetry.pass("ai"));

    let started = Instant::now();
    let (mut last_frame, mut next_frame) = (started, started);
    for number in 0.. {
        let mode = plan.mode.unwrap_or(Mode::in_turn(plan.seed.wrapping_add(number)));
        let mut game = Game::start(&mut recorder, mode, plan, random.fork());
        recorder.set_player_count(game.player_count());
        recorder.loading();
        let loading = timed(|| work::load_map(&mut random));
        recorder.long_task("load_map", loading);
        recorder.diagnostic(
            Diagnostic::new(Severity::Info, "map loaded").tag("map", game.map).extra("seconds", loading.as_secs_f64()),
        );

        let mut is_over = false;
        while !is_over {
            if should_stop() {
                return;
            }
            let is_doomed = plan.crash_after.is_some_and(|after| started.elapsed() >= after);

            let now = Instant::now();
            let interval = now - std::mem::replace(&mut last_frame, now);
            is_over = game.advance(&mut recorder, &events, interval);
            solo.advance(interval);
            recorder.pass(physics, timed(|| work::step_physics(&mut random, build_cost, is_doomed)));
            recorder.pass(ai, timed(|| work::think(&mut random, build_cost)));
            if random.f64() < 0.0005 * build_cost {
                let no_path = Diagnostic::new(Severity::Warning, "a bot found no path").tag("map", game.map);
                recorder.diagnostic(no_path.extra("node", random.u32(..900)));
            }

            recorder.set_gauge(entities, f64::from(game.player_count() * 20 + random.u32(..15)));
            recorder.count(packets, game.player_count().into());
            recorder.tick_busy(interval, now.elapsed());
            next_frame = (next_frame + FRAME).max(Instant::now());
            sleep(next_frame.saturating_duration_since(Instant::now()));
        }

        game.end(&mut recorder);
        // Time trials stand for results that a game sends whole.
        if plan.mode.is_none() && number % 4 == 0 {
            let id = format!("trial-{}-{number}", telemetry.session_id().get(..16).unwrap_or_default());
            if let Err(error) = telemetry.send_report(&race::time_trial(&id, &mut random)) {
                tracing::warn!(%error, "a time trial was not sent");
            }
        }
    }
}
