//! The game's design, with the flaws that its designers have yet to find. Live servers and the made-up past both go by it.

use fastrand::Rng;

/// Each weapon, with the damage of a hit and the distance at which it mostly kills.
pub(super) const WEAPONS: [(&str, f64, f64); 4] =
    [("shotgun", 36.0, 110.0), ("rocket", 36.0, 330.0), ("plasma", 34.0, 240.0), ("railgun", 34.0, 620.0)];

/// Each character, with how much of a hit they take.
pub(super) const CHARACTERS: [(&str, f64); 4] = [("ranger", 1.0), ("bulwark", 0.62), ("medic", 1.05), ("wraith", 1.3)];

/// Each car, with its pace.
pub(super) const CARS: [(&str, f64); 4] = [("sidepipe", 1.0), ("roadster", 1.09), ("reaper", 1.02), ("hauler", 0.96)];

pub(super) const ARENAS: [&str; 2] = ["foundry", "citadel"];
pub(super) const TRACKS: [&str; 2] = ["harbour", "switchback"];

/// By floor, from the first: the share of the runs that end there, of those that get there. The fourth has a boss.
const FLOOR_DANGERS: [f64; 8] = [0.04, 0.07, 0.1, 0.52, 0.14, 0.18, 0.24, 0.3];
const BOSS_FLOOR: u32 = 4;

const MAP_SIZE: f64 = 2000.0;

/// The damage of a hit with the weapon at this place in [`WEAPONS`]. Build 1.5 has made the railgun too strong.
pub(super) fn damage(weapon: usize, build: &str) -> f64 {
    match WEAPONS[weapon] {
        ("railgun", ..) if build.starts_with("1.5") => 100.0,
        (_, damage, _) => damage,
    }
}

/// How far away a kill with that weapon happens.
pub(super) fn distance(weapon: usize, random: &mut Rng) -> f64 {
    (WEAPONS[weapon].2 * (1.0 + 0.35 * bell(random))).max(5.0).round()
}

/// Where on `map` somebody dies. The foundry has a bridge that everyone must cross, and the citadel two gates.
pub(super) fn place_of_death(map: &str, random: &mut Rng) -> [f64; 2] {
    // Each is a centre, how far deaths spread from it both ways, and its share of them.
    let spots: &[([f64; 2], [f64; 2], f64)] = match map {
        "foundry" => &[([1000.0, 1250.0], [190.0, 55.0], 0.42), ([380.0, 420.0], [110.0, 110.0], 0.18)],
        _ => &[([520.0, 1000.0], [70.0, 130.0], 0.24), ([1480.0, 1000.0], [70.0, 130.0], 0.24)],
    };
    let mut draw = random.f64();
    let spot = spots.iter().find(|(.., share)| {
        draw -= share;
        draw < 0.0
    });
    [0, 1].map(|axis| match spot {
        Some((centre, spread, _)) => (centre[axis] + spread[axis] * bell(random)).clamp(0.0, MAP_SIZE - 1.0).round(),
        None => (random.f64() * (MAP_SIZE - 1.0)).round(),
    })
}

/// The floor on which a run ends, and what it dies of, unless it gets out at the top.
pub(super) fn end_of_run<'a>(beast: &'a str, random: &mut Rng) -> (u32, Option<&'a str>) {
    match (1..).zip(FLOOR_DANGERS).find(|(_, danger)| random.f64() < *danger) {
        Some((BOSS_FLOOR, _)) if random.f64() < 0.85 => (BOSS_FLOOR, Some("warden")),
        Some((floor, _)) => (floor, Some(beast)),
        None => (FLOOR_DANGERS.len() as u32 + 1, None),
    }
}

/// How much work a build's frames are, from 1 up.
pub(super) fn cost_of(build: &str) -> f64 {
    1.0 + f64::from(build.bytes().fold(0, u8::wrapping_add) % 4) * 0.4
}

/// Close to a normal distribution around 0, with a deviation of 1.
pub(super) fn bell(random: &mut Rng) -> f64 {
    2.0 * (random.f64() + random.f64() + random.f64() - 1.5)
}
