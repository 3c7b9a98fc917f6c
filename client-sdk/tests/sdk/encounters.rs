//! The encounter tracker on known trajectories. The player stands at the origin, and every tick is 0.05 s.

use EnemyPhase::{Charge, Idle, Lunge};
use matchspool_proto::v1::Encounter;
use matchspool_sdk::{Body, EncounterSettings, EncounterTracker, Enemy, EnemyPhase, PlayerState};

use crate::collector::recorded;

/// One enemy's ticks.
type Path = Vec<Enemy<'static>>;

fn player() -> PlayerState {
    PlayerState::new(Body::new(0.0, 0.0, 10.0))
}

fn stand(id: u64, phase: EnemyPhase, ticks: usize) -> Path {
    vec![Enemy::new(id, "boar", Body::new(-200.0, 0.0, 15.0), phase); ticks]
}

/// Nine ticks, from x = -200 to 200, passing the player at a distance of `miss`.
fn lunge(id: u64, miss: f64) -> Path {
    (-4..=4).map(|step| Enemy::new(id, "boar", Body::new(f64::from(step) * 50.0, miss, 15.0), Lunge)).collect()
}

fn attack(id: u64, miss: f64) -> Path {
    [stand(id, Idle, 2), stand(id, Charge, 10), lunge(id, miss), stand(id, Idle, 1)].concat()
}

fn track_with(settings: EncounterSettings, player: PlayerState, paths: &[Path]) -> Vec<Encounter> {
    let play = |telemetry: &matchspool_sdk::Telemetry| {
        let (mut recorder, mut tracker) = (telemetry.recorder(), EncounterTracker::new(settings));
        for tick in 0..=paths.iter().map(Vec::len).max().unwrap() {
            tracker.update(&mut recorder, 0.05, player, paths.iter().filter_map(|path| path.get(tick).copied()));
        }
    };
    recorded(|config| config, play).encounters
}

fn track_one(path: Path) -> Encounter {
    let [encounter] = track_with(EncounterSettings::default(), player(), &[path]).try_into().unwrap();
    encounter
}

#[test]
fn a_miss_is_clear() {
    let encounter = track_one(attack(1, 26.0));
    assert!(!encounter.contact && !encounter.aborted && !encounter.chain && !encounter.player_dashed);
    assert_eq!((encounter.closest_approach_px, encounter.samples.len()), (26.0, 10));
    assert!((encounter.duration_seconds - 0.95).abs() < 1e-9);
    let [first, last] = [0, 9].map(|index| &encounter.samples[index]);
    assert_eq!((first.t, first.dx, first.dz, &*first.phase), (0.0, 200.0, None, "charge"));
    assert_eq!((last.dx, last.dy, &*last.phase), (-200.0, -26.0, "lunge"));
}

#[test]
fn overlap_is_contact_only_during_a_lunge() {
    assert!(track_one(attack(1, 24.0)).contact);
    let on_top = vec![Enemy::new(1, "boar", Body::new(0.0, 0.0, 15.0), Charge)];
    assert!(!track_one([on_top, lunge(1, 100.0), stand(1, Idle, 1)].concat()).contact);
}

#[test]
fn chained_lunges_are_one_encounter() {
    let first = [stand(1, Charge, 4), lunge(1, 90.0), stand(1, Idle, 2)].concat();
    let first = first.into_iter().map(|enemy| enemy.chain_pending(true)).collect();
    let encounter = track_one([first, stand(1, Charge, 2), lunge(1, 5.0), stand(1, Idle, 1)].concat());
    assert!(encounter.chain && encounter.contact && !encounter.aborted);
}

#[test]
fn two_enemies_are_tracked_apart() {
    let late = [stand(2, Idle, 3), attack(2, 0.0)].concat();
    let encounters = track_with(EncounterSettings::default(), player().dashing(true), &[attack(1, 80.0), late]);
    let outcomes = encounters.iter().map(|each| (each.contact, each.closest_approach_px, each.player_dashed));
    assert_eq!(outcomes.collect::<Vec<_>>(), [(false, 80.0, true), (true, 0.0, true)]);
}

#[test]
fn death_and_departure_abort() {
    assert!(track_one(attack(1, 0.0)[..14].to_vec()).aborted);
    assert!(track_one([stand(1, Charge, 3), lunge(1, 400.0)].concat()).aborted);
}

#[test]
fn samples_are_capped() {
    let encounter = track_one([stand(1, Charge, 200), lunge(1, 0.0), stand(1, Idle, 1)].concat());
    assert_eq!((encounter.samples.len(), encounter.truncated, encounter.contact), (40, true, true));
}

#[test]
fn automated_players_are_skipped_unless_asked_for() {
    let (settings, bot) = (EncounterSettings::default(), player().automated(true));
    assert_eq!(track_with(settings, bot, &[attack(1, 0.0)]), []);
    assert!(track_with(settings.track_automated(true), bot, &[attack(1, 0.0)])[0].is_auto);
}
