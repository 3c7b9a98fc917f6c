//! The matches of the past, each played out at once.

use std::time::Duration;

use fastrand::Rng;
use matchspool_proto::v1::{Event, MatchReport, Value};
use serde_json::json;

use super::{
    crowd::{Crowd, Person},
    sitting::Sitting,
};
use crate::simulated_game::{
    design::{self, ARENAS, CARS, CHARACTERS, TRACKS, WEAPONS},
    matches::Picks,
};

const PLAYERS: usize = 6;
const FRAGS: usize = 40;
const HEALTH: f64 = 100.0;

/// A deathmatch, with an event for each frag and each death.
pub(super) fn fight(sitting: &mut Sitting<'_>, index: usize, crowd: &Crowd<'_>, random: &mut Rng) {
    let (id, mode, map) =
        (format!("{}-fight-{index}", sitting.name), "GT_DEATHMATCH", ARENAS[random.usize(..ARENAS.len())]);
    let (start_us, end_us) = sitting.any_time(Duration::from_mins(8), random);
    let players: Vec<(&Person, Picks)> =
        crowd.some(PLAYERS, random).into_iter().map(|it| (it, Picks::at_random(random))).collect();

    let (mut wounds, mut frags, mut deaths, mut count) = ([0.0; PLAYERS], [0; PLAYERS], [0; PLAYERS], 0);
    while count < FRAGS {
        let shooter = random.usize(..players.len());
        let target = (shooter + random.usize(1..players.len())) % players.len();
        let ((killer, picks), (victim, victims_picks)) = (players[shooter], players[target]);
        if random.f64() < killer.skill {
            wounds[target] +=
                design::damage(picks.weapon, &sitting.server.build) * CHARACTERS[victims_picks.character].1;
        }
        if wounds[target] < HEALTH {
            continue;
        }
        (wounds[target], frags[shooter], deaths[target], count) =
            (0.0, frags[shooter] + 1, deaths[target] + 1, count + 1);

        let event = |name: &str, player: &Person, attributes: Vec<(&str, Value)>| Event {
            time_us: start_us + (end_us - start_us) * count as i64 / FRAGS as i64,
            name: name.into(),
            run_id: id.clone(),
            map: map.into(),
            mode: mode.into(),
            player_id: player.hashed_id.clone(),
            attributes: attributes.into_iter().map(|(name, value)| (name.to_owned(), value)).collect(),
            ..Event::default()
        };
        let (weapon, [x, y]) = (WEAPONS[picks.weapon].0, design::place_of_death(map, random));
        let frag = vec![
            ("weapon", weapon.into()),
            ("distance", design::distance(picks.weapon, random).into()),
            ("headshot", (random.f64() < 0.2).into()),
            ("victim", victim.hashed_id.as_str().into()),
        ];
        let death = vec![("cause", weapon.into()), ("x", x.into()), ("y", y.into())];
        sitting.records.events.extend([event("frag", killer, frag), event("death", victim, death)]);
    }

    let results = players.iter().enumerate().map(|(index, (person, picks))| {
        json!({
            "playerId": person.hashed_id, "displayName": person.name,
            "character": CHARACTERS[picks.character].0, "loadout": WEAPONS[picks.weapon].0,
            "rawScore": frags[index], "frags": frags[index], "deaths": deaths[index],
        })
    });
    report(sitting, [&id, mode, map], (start_us, end_us), results.collect());
}

pub(super) fn race(sitting: &mut Sitting<'_>, index: usize, crowd: &Crowd<'_>, random: &mut Rng) {
    let (id, map) = (format!("{}-race-{index}", sitting.name), TRACKS[random.usize(..TRACKS.len())]);
    let mut finishes = Vec::new();
    for person in crowd.some(PLAYERS, random) {
        let (car, pace) = CARS[Picks::at_random(random).car];
        finishes.push(((240_000.0 / ((0.85 + 0.2 * person.skill + 0.2 * random.f64()) * pace)) as u32, car, person));
    }
    finishes.sort_by_key(|(time_ms, ..)| *time_ms);
    let results = finishes.into_iter().zip(1..).map(|((time_ms, car, person), position): (_, u32)| {
        json!({"playerId": person.hashed_id, "displayName": person.name, "car": car, "position": position, "totalTime": time_ms})
    });
    let times = sitting.any_time(Duration::from_mins(5), random);
    report(sitting, [&id, "GT_RACING", map], times, results.collect());
}

fn report(
    sitting: &mut Sitting<'_>,
    [id, mode, map]: [&str; 3],
    (start_us, end_us): (i64, i64),
    players: serde_json::Value,
) {
    let time = |unix_us| jiff::Timestamp::from_microsecond(unix_us).ok();
    let server = json!({"map": map, "build": sitting.server.build});
    let report = json!({"matchId": id, "mode": mode, "server": server, "startTime": time(start_us), "endTime": time(end_us), "players": players});
    sitting.records.match_reports.push(MatchReport { time_us: end_us, json: report.to_string() });
}
