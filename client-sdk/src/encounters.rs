//! Tracking what a player does while an enemy telegraphs and lunges.

use std::time::Duration;

use matchspool_proto::v1::{DropReason, RecordKind};

use crate::{Recorder, Seconds, Value, value::cut};

const MAX_SAMPLES: usize = 256;
const MAX_TYPE_BYTES: usize = 64;

/// Follows one player's encounters, each enemy by itself. Making it allocates; updating it does not.
///
/// An encounter starts when an enemy in range begins to charge, and ends when its last chained lunge is over. If the
/// enemy dies, leaves the range or gives up its charge first, it ends as aborted. Its outcome is pure geometry: there
/// was contact if the hitboxes overlapped on any tick of a lunge.
#[derive(Debug)]
pub struct EncounterTracker {
    settings: EncounterSettings,
    slots: Vec<Slot>,
}

/// How an [`EncounterTracker`] behaves.
#[derive(Debug, Clone, Copy)]
#[must_use]
pub struct EncounterSettings {
    range: f64,
    sample_seconds: f64,
    max_samples: usize,
    max_enemies: usize,
    track_automated: bool,
}

/// A position and the radius of the hitbox around it.
#[derive(Debug, Clone, Copy, PartialEq)]
#[must_use]
pub struct Body {
    position: [f64; 3],
    has_z: bool,
    radius: f64,
}

/// The player on one tick.
#[derive(Debug, Clone, Copy, PartialEq)]
#[must_use]
pub struct PlayerState {
    body: Body,
    dashing: bool,
    automated: bool,
}

/// A living enemy on one tick.
#[derive(Debug, Clone, Copy, PartialEq)]
#[must_use]
pub struct Enemy<'a> {
    id: u64,
    kind: &'a str,
    body: Body,
    phase: EnemyPhase,
    chain_pending: bool,
}

/// What an enemy is doing.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum EnemyPhase {
    /// Anything else, such as the pause between chained lunges.
    Idle,
    /// Telegraphing a lunge.
    Charge,
    /// Lunging.
    Lunge,
}

impl Default for EncounterSettings {
    fn default() -> Self {
        Self { range: 300.0, sample_seconds: 0.1, max_samples: 40, max_enemies: 32, track_automated: false }
    }
}

impl EncounterSettings {
    /// How near, centre to centre, an enemy must be; 300 by default.
    pub fn range(self, range: f64) -> Self {
        Self { range, ..self }
    }

    /// The time between samples; 0.1 s by default.
    pub fn sample_interval(self, interval: Duration) -> Self {
        Self { sample_seconds: interval.as_secs_f64().max(1e-6), ..self }
    }

    /// The most samples in one encounter; 40 by default, and 256 at most.
    pub fn max_samples(self, samples: usize) -> Self {
        Self { max_samples: samples.min(MAX_SAMPLES), ..self }
    }

    /// The most enemies followed at once; 32 by default, and 1,024 at most. Further ones wait for a free place.
    pub fn max_enemies(self, enemies: usize) -> Self {
        Self { max_enemies: enemies.min(1024), ..self }
    }

    /// Whether automated players are tracked too. By default they are not.
    pub fn track_automated(self, track_automated: bool) -> Self {
        Self { track_automated, ..self }
    }
}

impl Body {
    /// A circle in a plane.
    pub fn new(x: f64, y: f64, radius: f64) -> Self {
        Self { position: [x, y, 0.0], has_z: false, radius }
    }

    /// Makes it a sphere at height `z`.
    pub fn z(self, z: f64) -> Self {
        Self { position: [self.position[0], self.position[1], z], has_z: true, ..self }
    }
}

impl PlayerState {
    /// A human player who is not dashing.
    pub fn new(body: Body) -> Self {
        Self { body, dashing: false, automated: false }
    }

    /// Whether they are dashing.
    pub fn dashing(self, dashing: bool) -> Self {
        Self { dashing, ..self }
    }

    /// Whether a program plays them.
    pub fn automated(self, automated: bool) -> Self {
        Self { automated, ..self }
    }
}

impl<'a> Enemy<'a> {
    /// `id` tells it from the others for as long as it lives, and `kind` is such as `boar`.
    pub fn new(id: u64, kind: &'a str, body: Body, phase: EnemyPhase) -> Self {
        Self { id, kind, body, phase, chain_pending: false }
    }

    /// Whether another lunge will follow the current one.
    pub fn chain_pending(self, chain_pending: bool) -> Self {
        Self { chain_pending, ..self }
    }
}

impl EncounterTracker {
    /// Sets aside all the memory that it will need.
    pub fn new(settings: EncounterSettings) -> Self {
        let slot = |_| Slot {
            enemy: None,
            seen: false,
            kind: String::with_capacity(MAX_TYPE_BYTES),
            samples: Vec::with_capacity(settings.max_samples),
            progress: Progress::default(),
        };
        Self { settings, slots: (0..settings.max_enemies).map(slot).collect() }
    }

    /// Takes one tick: the time since the last, the player, and the living enemies nearby. Finished encounters go to
    /// `recorder`, under its current run and player. To abort all of them, pass no enemies.
    pub fn update<'a>(
        &mut self,
        recorder: &mut Recorder,
        elapsed: impl Into<Seconds>,
        player: PlayerState,
        enemies: impl IntoIterator<Item = Enemy<'a>>,
    ) {
        let elapsed = Some(elapsed.into()).filter(|elapsed| elapsed.is_plausible()).map_or(0.0, |elapsed| elapsed.0);
        let tracked = recorder.live().is_some() && (!player.automated || self.settings.track_automated);

        for enemy in enemies.into_iter().take_while(|_| tracked) {
            let offset: [f64; 3] = std::array::from_fn(|axis| player.body.position[axis] - enemy.body.position[axis]);
            let distance = offset.iter().map(|part| part * part).sum::<f64>().sqrt();
            if distance.is_finite() && distance <= self.settings.range {
                self.observe(recorder, &Sighting { elapsed, player, enemy, offset, distance });
            }
        }

        for slot in self.slots.iter_mut().filter(|slot| slot.enemy.is_some()) {
            if !std::mem::take(&mut slot.seen) {
                slot.finish(recorder, true);
            }
        }
    }

    fn observe(&mut self, recorder: &mut Recorder, sighting: &Sighting<'_>) {
        let Sighting { enemy, elapsed, .. } = sighting;
        if let Some(slot) = self.slots.iter_mut().find(|slot| slot.enemy == Some(enemy.id)) {
            if slot.seen {
                return;
            }
            slot.progress.seconds += elapsed;
            match slot.progress.ending(enemy) {
                Some(aborted) => slot.finish(recorder, aborted),
                None => return slot.observe(sighting, &self.settings),
            }
        }

        if enemy.phase == EnemyPhase::Charge
            && let Some(slot) = self.slots.iter_mut().find(|slot| slot.enemy.is_none())
        {
            slot.begin(sighting);
            slot.observe(sighting, &self.settings);
        }
    }
}

/// One enemy in range on one tick.
struct Sighting<'a> {
    elapsed: f64,
    player: PlayerState,
    enemy: Enemy<'a>,
    offset: [f64; 3],
    distance: f64,
}

/// Room for one encounter.
#[derive(Debug)]
struct Slot {
    enemy: Option<u64>,
    /// The enemy was in range on this tick.
    seen: bool,
    kind: String,
    samples: Vec<(f64, [f64; 3], EnemyPhase)>,
    progress: Progress,
}

#[derive(Debug, Default)]
struct Progress {
    seconds: f64,
    next_sample: f64,
    closest: f64,
    /// The enemy was lunging on the previous tick.
    lunging: bool,
    /// On the previous tick, a chained lunge was still to come.
    pending: bool,
    lunges: u32,
    contact: bool,
    dashed: bool,
    automated: bool,
    has_z: bool,
    truncated: bool,
}

impl Progress {
    /// If the encounter is over now that the enemy is in this state, whether it was aborted.
    fn ending(&self, enemy: &Enemy<'_>) -> Option<bool> {
        let more_to_come = enemy.chain_pending || self.pending;
        match enemy.phase {
            EnemyPhase::Lunge => None,
            _ if self.lunging => (!more_to_come).then_some(false),
            EnemyPhase::Charge => None,
            EnemyPhase::Idle if self.lunges == 0 => Some(true),
            EnemyPhase::Idle => (!enemy.chain_pending).then_some(false),
        }
    }
}

impl Slot {
    fn begin(&mut self, Sighting { player, enemy, distance, .. }: &Sighting<'_>) {
        self.enemy = Some(enemy.id);
        self.kind.clear();
        self.kind.push_str(cut(enemy.kind, MAX_TYPE_BYTES));
        self.samples.clear();
        let has_z = player.body.has_z || enemy.body.has_z;
        self.progress = Progress { closest: *distance, automated: player.automated, has_z, ..Progress::default() };
    }

    fn observe(
        &mut self,
        Sighting { player, enemy, offset, distance, .. }: &Sighting<'_>,
        settings: &EncounterSettings,
    ) {
        self.seen = true;
        let progress = &mut self.progress;
        let lunging = enemy.phase == EnemyPhase::Lunge;
        progress.lunges = progress.lunges.saturating_add((lunging && !progress.lunging).into());
        // A game may go from one chained lunge straight to the next, with only the flag to show it.
        if lunging && progress.lunging && progress.pending && !enemy.chain_pending {
            progress.lunges = progress.lunges.saturating_add(1);
        }
        (progress.lunging, progress.pending) = (lunging, enemy.chain_pending);
        progress.contact |= lunging && *distance < player.body.radius + enemy.body.radius;
        progress.dashed |= player.dashing;
        progress.closest = progress.closest.min(*distance);

        // The margin keeps a sum of ticks from falling just short of the time of a sample.
        let now = progress.seconds + 1e-9;
        if now >= progress.next_sample {
            progress.next_sample = ((now / settings.sample_seconds).floor() + 1.0) * settings.sample_seconds;
            if self.samples.len() < settings.max_samples {
                self.samples.push((progress.seconds, *offset, enemy.phase));
            } else {
                progress.truncated = true;
            }
        }
    }

    fn finish(&mut self, recorder: &mut Recorder, aborted: bool) {
        self.enemy = None;
        let Some(live) = recorder.live() else { return };
        if self.kind.is_empty() {
            return live.reject(RecordKind::Encounter, DropReason::Invalid);
        }

        let Progress { seconds, closest, lunges, pending, contact, dashed, automated, has_z, truncated, .. } =
            self.progress;
        let chain = lunges > 1 || pending;
        let flags = [automated, chain, contact, dashed, aborted, truncated, has_z].map(Value::from);
        let samples = self.samples.iter().flat_map(|&(t, [dx, dy, dz], phase)| {
            let phase = match phase {
                EnemyPhase::Idle => "idle",
                EnemyPhase::Charge => "charge",
                EnemyPhase::Lunge => "lunge",
            };
            [t.into(), dx.into(), dy.into(), dz.into(), phase.into()]
        });
        live.encounter([(&self.kind).into(), closest.into(), seconds.into()].into_iter().chain(flags).chain(samples));
    }
}
