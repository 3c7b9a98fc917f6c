//! Races, and time trials.

use std::time::Duration;

use fastrand::Rng;
use matchspool_sdk::Recorder;
use serde_json::json;

use super::{
    design::CARS,
    matches::{Events, Game, REGULARS, guid},
};

pub(super) const LAPS: u32 = 3;

pub(super) fn advance(game: &mut Game, recorder: &mut Recorder, events: &Events, share: f64) {
    for contestant in game.contestants.iter_mut().filter(|each| each.driver.laps.len() < LAPS as usize) {
        // The slowest drivers may not finish in time.
        let pace = (0.65 + 0.5 * contestant.skill + 0.2 * game.random.f64()) * CARS[contestant.picks.car].1;
        let driver = &mut contestant.driver;
        driver.distance += f64::from(LAPS) * share * pace;
        if driver.distance as usize > driver.laps.len() {
            let lap_time = game.elapsed - driver.laps.last().copied().unwrap_or_default();
            driver.laps.push(game.elapsed);
            let attributes = [driver.laps.len().into(), lap_time.as_secs_f64().into()];
            recorder.player_event(contestant.player, events.lap_completed, &attributes);
        }
    }
}

pub(super) fn end(game: &mut Game, recorder: &mut Recorder) {
    game.contestants.sort_by_key(|each| (std::cmp::Reverse(each.driver.laps.len()), each.driver.laps.last().copied()));
    for (contestant, position) in game.contestants.iter().zip(1u32..) {
        let laps = &contestant.driver.laps;
        let starts = [Duration::ZERO].into_iter().chain(laps.iter().copied());
        let best_lap = laps.iter().zip(starts).map(|(end, start)| *end - start).min().unwrap_or_default();
        let total_time = laps.get(LAPS as usize - 1).copied().unwrap_or_default();
        let metrics = [
            ("position", position.into()),
            ("completedLaps", laps.len() as f64),
            ("bestLap", best_lap.as_millis() as f64),
            ("totalTime", total_time.as_millis() as f64),
            ("startReaction", game.random.u32(180..420).into()),
        ];
        metrics
            .into_iter()
            .for_each(|(metric, value)| recorder.set_metric(game.handle, contestant.player, metric, value));
    }
}

/// The report of a sprint that three drivers have just finished.
pub(super) fn time_trial(id: &str, random: &mut Rng) -> String {
    let drivers = random.choose_multiple(REGULARS.into_iter().zip(0u32..), 3).into_iter();
    let mut times: Vec<_> = drivers.map(|(name, place)| (41_000 + 400 * place + random.u32(..3000), name)).collect();
    times.sort_unstable();
    let players = times.into_iter().zip(1..).map(|((time, name), position): (_, u32)| {
        json!({"guid": guid(name), "displayName": name, "position": position, "totalTime": time})
    });
    let (end, players) = (jiff::Timestamp::now(), players.collect::<Vec<_>>());
    let start = end - Duration::from_secs(50);
    json!({"matchId": id, "mode": "GT_SPRINT", "server": {"map": "hillclimb"}, "startTime": start, "endTime": end, "players": players})
        .to_string()
}
