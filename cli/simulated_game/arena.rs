//! The modes in which players shoot at each other.

use matchspool_sdk::Recorder;

use super::{
    design::{self, CHARACTERS, WEAPONS},
    matches::{Events, Fighter, Game, Mode},
};

const SHOTS_PER_MATCH: f64 = 420.0;
const FLAG_RUNS_PER_MATCH: f64 = 14.0;
const HEALTH: f64 = 100.0;

/// A metric that is never reported counts as missing, so each starts at 0.
pub(super) fn start(game: &mut Game, recorder: &mut Recorder) {
    let flag_metrics =
        ["captures", "returns", "carrierKills"].into_iter().filter(|_| game.mode == Mode::CaptureTheFlag);
    for metric in ["rawScore", "frags", "deaths"].into_iter().chain(flag_metrics) {
        game.contestants.iter().for_each(|each| recorder.set_metric(game.handle, each.player, metric, 0.0));
    }
    for contestant in game.contestants.iter().take(2).filter(|each| !each.team.is_empty()) {
        recorder.set_team_score(game.handle, contestant.team, 0.0);
    }
}

pub(super) fn advance(game: &mut Game, recorder: &mut Recorder, events: &Events, share: f64) {
    for _ in 0..game.times(SHOTS_PER_MATCH * share) {
        shoot(game, recorder, events);
    }
    if game.mode == Mode::CaptureTheFlag {
        for _ in 0..game.times(FLAG_RUNS_PER_MATCH * share) {
            run_for_the_flag(game, recorder, events);
        }
    }
}

pub(super) fn end(game: &Game, recorder: &mut Recorder) {
    for contestant in &game.contestants {
        let Fighter { shots, hits, best_streak, .. } = contestant.fighter;
        let accuracy = (100.0 * f64::from(hits) / f64::from(shots.max(1))).round();
        recorder.set_metric(game.handle, contestant.player, "accuracy", accuracy);
        recorder.set_metric(game.handle, contestant.player, "streaks", best_streak.into());
    }
}

/// Someone, and one of their opponents. Teams alternate, so an odd step always reaches the other team.
fn opponents(game: &mut Game) -> [usize; 2] {
    let count = game.contestants.len();
    let first = game.random.usize(..count);
    let step = if game.mode == Mode::Deathmatch {
        game.random.usize(1..count)
    } else {
        game.random.usize(..count / 2) * 2 + 1
    };
    [first, (first + step) % count]
}

fn shoot(game: &mut Game, recorder: &mut Recorder, events: &Events) {
    let pair = opponents(game);
    let Game { handle, mode, map, build, contestants, random, .. } = game;
    let Ok([shooter, target]) = contestants.get_disjoint_mut(pair) else { return };
    let weapon = WEAPONS[shooter.picks.weapon].0;
    let damage = (design::damage(shooter.picks.weapon, build) * CHARACTERS[target.picks.character].1).round();
    let is_hit = random.f64() < 0.55 * shooter.skill * shooter.skill;

    shooter.fighter.shots += 1;
    recorder.weapon_fire(weapon);
    recorder.player_event(shooter.player, events.shot, &[weapon.into(), is_hit.into()]);
    if !is_hit {
        return;
    }

    shooter.fighter.hits += 1;
    target.fighter.wounds += damage;
    recorder.weapon_hit(weapon, damage);
    recorder.add_metric(*handle, shooter.player, "damageDealt", damage);
    recorder.add_metric(*handle, target.player, "damageTaken", damage);
    if target.fighter.wounds < HEALTH {
        return;
    }

    (target.fighter.wounds, target.fighter.streak) = (0.0, 0);
    shooter.fighter.streak += 1;
    shooter.fighter.best_streak = shooter.fighter.best_streak.max(shooter.fighter.streak);
    let (distance, [x, y]) = (design::distance(shooter.picks.weapon, random), design::place_of_death(map, random));
    let attributes = [weapon.into(), distance.into(), (random.f64() < 0.2).into(), target.player.into()];
    recorder.player_event(shooter.player, events.frag, &attributes);
    recorder.player_event(target.player, events.death, &[weapon.into(), x.into(), y.into()]);
    for (player, metric) in [(shooter.player, "frags"), (shooter.player, "rawScore"), (target.player, "deaths")] {
        recorder.add_metric(*handle, player, metric, 1.0);
    }
    if *mode == Mode::TeamDeathmatch {
        recorder.add_team_score(*handle, shooter.team, 1.0);
    }
}

fn run_for_the_flag(game: &mut Game, recorder: &mut Recorder, events: &Events) {
    let [runner, defender] = opponents(game).map(|index| &game.contestants[index]);
    let gains = if game.random.f64() < 0.5 * runner.skill {
        recorder.add_team_score(game.handle, runner.team, 1.0);
        recorder.add_team_objective(game.handle, runner.team, "captures", 1.0);
        recorder.player_event(runner.player, events.flag_captured, &[runner.team.into()]);
        [(runner, "captures", 1.0), (runner, "rawScore", 5.0)]
    } else {
        [(defender, if game.random.bool() { "returns" } else { "carrierKills" }, 1.0), (defender, "rawScore", 2.0)]
    };
    for (contestant, metric, amount) in gains {
        recorder.add_metric(game.handle, contestant.player, metric, amount);
    }
}
