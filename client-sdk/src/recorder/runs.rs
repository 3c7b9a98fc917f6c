//! Runs, and the typed recorders whose totals go into a run's summary.

use std::sync::atomic::Ordering::Relaxed;

use matchspool_proto::v1::RecordKind;

use super::{Live, Recorder, fields};
use crate::{
    Value,
    lane::{Op, Room},
    registry::{BuiltIn, handle_bits},
};

/// A run in progress, from [`Recorder::begin_run`]. Any recorder can use it. The default is no run.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Run(pub(crate) u32);

handle_bits!(Run + 0);

/// What is known when a run begins.
#[derive(Debug, Clone, Copy, Default)]
#[must_use]
pub struct RunSetup<'a> {
    id: &'a str,
    config: &'a [(&'a str, Value<'a>)],
}

/// What one trigger of an artifact did.
#[derive(Debug, Clone, Copy, Default)]
#[must_use]
pub struct ArtifactEffect {
    damage: f64,
    healed: f64,
    blocked: f64,
}

impl<'a> RunSetup<'a> {
    /// A run with a unique id and no config.
    pub fn new() -> Self {
        Self::default()
    }

    /// Uses the game's own id for the run. It must be unique in the project.
    pub fn id(self, id: &'a str) -> Self {
        Self { id, ..self }
    }

    /// Such as the class, the level and the seed.
    pub fn config(self, config: &'a [(&'a str, Value<'a>)]) -> Self {
        Self { config, ..self }
    }
}

impl ArtifactEffect {
    /// A trigger that did nothing measurable.
    pub fn new() -> Self {
        Self::default()
    }

    /// The damage that it dealt.
    pub fn damage(self, damage: f64) -> Self {
        Self { damage, ..self }
    }

    /// The health that it restored.
    pub fn healed(self, healed: f64) -> Self {
        Self { healed, ..self }
    }

    /// The damage that it prevented.
    pub fn blocked(self, blocked: f64) -> Self {
        Self { blocked, ..self }
    }
}

impl Recorder {
    /// Begins a run of the [current player](Self::set_player), and [enters](Self::enter) it.
    pub fn begin_run(&mut self, setup: RunSetup<'_>) -> Run {
        let Some(live) = self.live() else { return Run::default() };
        live.begin(RecordKind::Run, Op::BeginRun, |_| [setup.id.into()].into_iter().chain(fields(setup.config)))
    }

    /// Puts the frames and events that follow under a run or a match, or by default under none.
    /// This is for other threads, and for a loop that takes turns at several matches.
    pub fn enter(&mut self, run: impl Into<Run>) {
        let (Some(live), run) = (self.live(), run.into()) else { return };
        if live.run != run
            && live.write(RecordKind::Run, Room::MatchChanges, live.head(Op::Enter, run.0, live.player), [])
        {
            live.set_run(run);
        }
    }

    /// Sets one of the statistics that the run's summaries carry.
    pub fn set_stat<'a>(&mut self, run: impl Into<Run>, name: &'a str, value: impl Into<Value<'a>>) {
        if let Some(live) = self.live() {
            let head = live.head(Op::Stat, run.into().0, live.player);
            live.write(RecordKind::Run, Room::MatchChanges, head, [name.into(), value.into()]);
        }
    }

    /// Sends the run's final summary. Without a `cause_of_death`, that of the last [`death`](Self::death) is used.
    pub fn finish_run(&mut self, run: Run, outcome: &str, cause_of_death: Option<&str>) {
        if let Some(live) = self.live() {
            live.end(RecordKind::Run, Op::FinishRun, run, [outcome.into(), cause_of_death.unwrap_or("").into()]);
        }
    }

    /// Records the event `kill`. `victim` is a kind of enemy, never a player's id.
    pub fn kill(&mut self, victim: &str, weapon: &str) {
        self.built_in(BuiltIn::Kill, &[victim.into(), weapon.into()]);
    }

    /// Records the event `death`.
    pub fn death(&mut self, cause: &str) {
        self.built_in(BuiltIn::Death, &[cause.into()]);
    }

    /// Records the event `pickup`.
    pub fn pickup(&mut self, item: &str) {
        self.built_in(BuiltIn::Pickup, &[item.into()]);
    }

    /// Records the event `reward`.
    pub fn reward(&mut self, reward: &str, amount: f64) {
        self.built_in(BuiltIn::Reward, &[reward.into(), amount.into()]);
    }

    /// Records the event `phase_change`.
    pub fn phase_change(&mut self, phase: &str) {
        self.built_in(BuiltIn::Phase, &[phase.into()]);
    }

    /// Counts a shot in the run's totals for `weapon`. Outside a run it is the event `weapon_fire`.
    pub fn weapon_fire(&mut self, weapon: &str) {
        self.built_in(BuiltIn::WeaponFire, &[weapon.into()]);
    }

    /// Counts a hit in the run's totals for `weapon`. Outside a run it is the event `weapon_hit`.
    pub fn weapon_hit(&mut self, weapon: &str, damage: f64) {
        self.built_in(BuiltIn::WeaponHit, &[weapon.into(), damage.into()]);
    }

    /// Reports the heat, on every tick if you like. Only the start of an overheat is recorded, as the event `heat`.
    pub fn heat(&mut self, level: f64, overheated: bool) {
        let Some(live) = self.live() else { return };
        if !std::mem::replace(&mut live.overheated, overheated) && overheated {
            self.built_in(BuiltIn::Heat, &["overheat".into(), level.into()]);
        }
    }

    /// Records a stall caused by heat, each time.
    pub fn heat_stall(&mut self, level: f64) {
        self.built_in(BuiltIn::Heat, &["stall".into(), level.into()]);
    }

    /// Records a burn caused by heat, each time.
    pub fn heat_burn(&mut self, level: f64) {
        self.built_in(BuiltIn::Heat, &["burn".into(), level.into()]);
    }

    /// Reports a chain of `length` hits worth `damage`, on every hit if you like. Only the latest of each
    /// [interval](crate::Config::damage_chain_interval) becomes the event `damage_chain`.
    pub fn damage_chain(&mut self, source: &str, length: u32, damage: f64) {
        self.built_in(BuiltIn::DamageChain, &[source.into(), length.into(), damage.into()]);
    }

    /// Records the event `artifact`, and adds it to the run's totals for that artifact.
    pub fn artifact(&mut self, artifact: &str, tier: u32, effect: ArtifactEffect) {
        let ArtifactEffect { damage, healed, blocked } = effect;
        self.built_in(BuiltIn::Artifact, &[artifact.into(), tier.into(), damage.into(), healed.into(), blocked.into()]);
    }

    fn built_in(&mut self, event: BuiltIn, values: &[Value<'_>]) {
        self.event(event.event_type(), values);
    }
}

impl Live {
    /// Numbers a run or a match, writes its first record, and enters it.
    pub(super) fn begin<'a, V>(&mut self, kind: RecordKind, op: Op, values: impl FnOnce((&Self, Run)) -> V) -> Run
    where
        V: Iterator<Item = Value<'a>> + Clone,
    {
        let run = Run(self.shared.runs_begun.fetch_add(1, Relaxed).wrapping_add(1));
        let values = values((self, run));
        self.write(kind, Room::Milestones, self.head(op, run.0, self.player), values);
        self.next_epoch();
        self.overheated = false;
        self.set_run(run);
        run
    }

    /// Writes the last record of a run or a match, and leaves it.
    pub(super) fn end<const N: usize>(&mut self, kind: RecordKind, op: Op, run: Run, values: [Value<'_>; N]) {
        self.next_epoch();
        self.write(kind, Room::Milestones, self.head(op, run.0, self.player), values);
        if self.run == run {
            self.set_run(Run::default());
        }
    }

    fn set_run(&mut self, run: Run) {
        self.run = run;
        self.shared.current_run.store(run.0, Relaxed);
    }
}
