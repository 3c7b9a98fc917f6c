//! What a player does while an enemy telegraphs and lunges.

use std::time::Duration;

use matchspool_sdk::{self as sdk, EncounterSettings, EncounterTracker, EnemyPhase, PlayerState};

use crate::{
    guard,
    input::{Text, array},
    recorder::{Recorder, record},
};

/// An enemy that neither charges nor lunges.
pub const MATCHSPOOL_PHASE_IDLE: u32 = 0;
/// An enemy that telegraphs a lunge.
pub const MATCHSPOOL_PHASE_CHARGE: u32 = 1;
/// An enemy that lunges.
pub const MATCHSPOOL_PHASE_LUNGE: u32 = 2;

/// Follows one player's encounters, each enemy by itself.
pub struct Tracker {
    encounters: EncounterTracker,
    has_z: bool,
}

/// A position and the radius of the hitbox around it.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Body {
    x: f64,
    y: f64,
    z: f64,
    radius: f64,
}

/// A living enemy on one tick.
#[repr(C)]
pub struct Enemy {
    /// Tells it from the others for as long as it lives.
    id: u64,
    /// Such as `boar`.
    kind: Text,
    body: Body,
    /// A `MATCHSPOOL_PHASE_*`.
    phase: u32,
    /// Not 0 if another lunge will follow the current one.
    chain_pending: u32,
}

/// Makes a tracker, with all the memory that it will need. 0 chooses a default: a `range` of 300, a sample every
/// 0.1 s, 40 samples and 32 enemies at once. Without `has_z`, heights are ignored.
#[unsafe(no_mangle)]
pub extern "C" fn matchspool_tracker_new(
    range: f64,
    sample_interval: f64,
    max_samples: usize,
    max_enemies: usize,
    has_z: bool,
    track_automated: bool,
) -> Option<Box<Tracker>> {
    guard(|| {
        let mut settings = EncounterSettings::default().track_automated(track_automated);
        if range > 0.0 {
            settings = settings.range(range);
        }
        if let Some(interval) = Duration::try_from_secs_f64(sample_interval).ok().filter(|time| !time.is_zero()) {
            settings = settings.sample_interval(interval);
        }
        if max_samples > 0 {
            settings = settings.max_samples(max_samples);
        }
        if max_enemies > 0 {
            settings = settings.max_enemies(max_enemies);
        }
        Some(Box::new(Tracker { encounters: EncounterTracker::new(settings), has_z }))
    })
}

/// Takes one tick: the time since the last, the player, and the living enemies nearby. Finished encounters go to
/// `recorder`, under its current run and player. To abort all of them, pass no enemies. It allocates nothing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn matchspool_tracker_update(
    tracker: Option<&mut Tracker>,
    recorder: Option<&mut Recorder>,
    elapsed: f64,
    player: Body,
    is_dashing: bool,
    is_automated: bool,
    enemies: *const Enemy,
    enemy_count: usize,
) {
    let Some(Tracker { encounters, has_z }) = tracker else { return };
    // SAFETY: the caller vouches for the array.
    let enemies = unsafe { array(enemies, enemy_count) }.iter().map(|enemy| enemy.read(*has_z));
    let player = PlayerState::new(player.read(*has_z)).dashing(is_dashing).automated(is_automated);
    record(recorder, |recorder| encounters.update(recorder, elapsed, player, enemies));
}

/// Frees a tracker. Its unfinished encounters are not recorded.
#[unsafe(no_mangle)]
pub extern "C" fn matchspool_tracker_free(tracker: Option<Box<Tracker>>) {
    guard(|| drop(tracker));
}

impl Body {
    fn read(self, has_z: bool) -> sdk::Body {
        let flat = sdk::Body::new(self.x, self.y, self.radius);
        if has_z { flat.z(self.z) } else { flat }
    }
}

impl Enemy {
    fn read(&self, has_z: bool) -> sdk::Enemy<'_> {
        let phase = match self.phase {
            MATCHSPOOL_PHASE_CHARGE => EnemyPhase::Charge,
            MATCHSPOOL_PHASE_LUNGE => EnemyPhase::Lunge,
            _ => EnemyPhase::Idle,
        };
        sdk::Enemy::new(self.id, self.kind.short(), self.body.read(has_z), phase).chain_pending(self.chain_pending != 0)
    }
}
