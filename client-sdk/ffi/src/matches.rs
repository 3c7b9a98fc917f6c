//! Matches, which the aggregator assembles from their changes and scores.

use matchspool_sdk::{self as sdk, Match, MatchSetup, Participant};

use crate::{
    input::{Field, Text, array, fields},
    recorder::{Recorder, record},
    runs::Run,
    telemetry::Player,
};

/// Starts a match and enters it. With no `id`, it gets a unique one. The `mode`, such as `GT_DEATHMATCH`, chooses the
/// rules by which it is scored. `settings` has such as `fraglimit`, and `track` such as `totalLaps`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn matchspool_start_match(
    recorder: Option<&mut Recorder>,
    id: Text,
    mode: Text,
    map: Text,
    settings: *const Field,
    setting_count: usize,
    track: *const Field,
    track_count: usize,
) -> Run {
    // SAFETY: the caller vouches for the arrays.
    let (settings, track) = unsafe { (array(settings, setting_count), array(track, track_count)) };
    record(recorder, |recorder| {
        let setup = MatchSetup::new(mode.short(), map.short()).id(id.short());
        recorder.start_match(setup.settings(&fields(settings)).track(&fields(track))).to_bits()
    })
}

/// Adds a participant, or brings back one who left. `id` leaves the process only as a hash, and `name` stands in if
/// there is none. It allocates, and briefly takes a lock.
#[unsafe(no_mangle)]
pub extern "C" fn matchspool_join(
    recorder: Option<&mut Recorder>,
    game: Run,
    id: Text,
    name: Text,
    team: Text,
    car: Text,
    is_bot: bool,
) -> Player {
    matchspool_join_as(recorder, game, id, name, team, car, Text::NONE, Text::NONE, is_bot)
}

/// Like `matchspool_join`, with the class, hero or ship that they play as, and the equipment that they have picked. If
/// they change either, they join again, and the last one counts.
#[unsafe(no_mangle)]
pub extern "C" fn matchspool_join_as(
    recorder: Option<&mut Recorder>,
    game: Run,
    id: Text,
    name: Text,
    team: Text,
    car: Text,
    character: Text,
    loadout: Text,
    is_bot: bool,
) -> Player {
    record(recorder, |recorder| {
        let (id, name) = (id.whole(), name.whole());
        let who = Participant::new(&id, &name).team(team.short()).car(car.short()).bot(is_bot);
        recorder.join(Match::from_bits(game), who.character(character.short()).loadout(loadout.short())).to_bits()
    })
}

/// Notes that a player left before the end. They are still scored.
#[unsafe(no_mangle)]
pub extern "C" fn matchspool_leave(recorder: Option<&mut Recorder>, game: Run, player: Player) {
    record(recorder, |recorder| recorder.leave(Match::from_bits(game), sdk::Player::from_bits(player)));
}

/// Moves a player to another team.
#[unsafe(no_mangle)]
pub extern "C" fn matchspool_change_team(recorder: Option<&mut Recorder>, game: Run, player: Player, team: Text) {
    record(recorder, |recorder| {
        recorder.change_team(Match::from_bits(game), sdk::Player::from_bits(player), team.short())
    });
}

/// Sets one of a player's metrics, such as `rawScore`, `position` or `bestLap`. Its times are in milliseconds.
#[unsafe(no_mangle)]
pub extern "C" fn matchspool_set_metric(
    recorder: Option<&mut Recorder>,
    game: Run,
    player: Player,
    metric: Text,
    value: f64,
) {
    record(recorder, |recorder| {
        recorder.set_metric(Match::from_bits(game), sdk::Player::from_bits(player), metric.short(), value)
    });
}

/// Adds to one of a player's metrics, such as `frags`. It starts at 0.
#[unsafe(no_mangle)]
pub extern "C" fn matchspool_add_metric(
    recorder: Option<&mut Recorder>,
    game: Run,
    player: Player,
    metric: Text,
    amount: f64,
) {
    record(recorder, |recorder| {
        recorder.add_metric(Match::from_bits(game), sdk::Player::from_bits(player), metric.short(), amount)
    });
}

/// Sets a team's score.
#[unsafe(no_mangle)]
pub extern "C" fn matchspool_set_team_score(recorder: Option<&mut Recorder>, game: Run, team: Text, score: f64) {
    record(recorder, |recorder| recorder.set_team_score(Match::from_bits(game), team.short(), score));
}

/// Adds to a team's score.
#[unsafe(no_mangle)]
pub extern "C" fn matchspool_add_team_score(recorder: Option<&mut Recorder>, game: Run, team: Text, amount: f64) {
    record(recorder, |recorder| recorder.add_team_score(Match::from_bits(game), team.short(), amount));
}

/// Adds to one of a team's objectives, such as `captures`.
#[unsafe(no_mangle)]
pub extern "C" fn matchspool_add_team_objective(
    recorder: Option<&mut Recorder>,
    game: Run,
    team: Text,
    objective: Text,
    amount: f64,
) {
    record(recorder, |recorder| {
        recorder.add_team_objective(Match::from_bits(game), team.short(), objective.short(), amount)
    });
}

/// Adds an entry to the match document's `events`, if `match_events` is switched on.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn matchspool_match_event(
    recorder: Option<&mut Recorder>,
    game: Run,
    player: Player,
    name: Text,
    attributes: *const Field,
    attribute_count: usize,
) {
    // SAFETY: the caller vouches for the array.
    let attributes = unsafe { array(attributes, attribute_count) };
    record(recorder, |recorder| {
        recorder.match_event(Match::from_bits(game), sdk::Player::from_bits(player), name.short(), &fields(attributes))
    });
}

/// Ends a match, which is then sent without waiting for the batch timer.
#[unsafe(no_mangle)]
pub extern "C" fn matchspool_end_match(recorder: Option<&mut Recorder>, game: Run) {
    record(recorder, |recorder| recorder.end_match(Match::from_bits(game)));
}

/// Ends a match that was cut off. It is scored as `incomplete`, as is any that is still open at shutdown.
#[unsafe(no_mangle)]
pub extern "C" fn matchspool_abandon_match(recorder: Option<&mut Recorder>, game: Run) {
    record(recorder, |recorder| recorder.abandon_match(Match::from_bits(game)));
}
