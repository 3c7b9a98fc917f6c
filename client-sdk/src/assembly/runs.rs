//! The runs in progress, and their summaries.

use std::{
    collections::{BTreeMap, VecDeque},
    sync::Arc,
};

use matchspool_proto::{
    limits::MAX_ATTRIBUTES,
    v1::{DropReason, FpsBucket, RecordKind, Rollup, RunSummary, value::Kind},
};

use super::{
    Batcher, Timer,
    frames::{Scene, add_frames},
    matches::MatchLog,
};
use crate::{
    lane::{Op, Record},
    registry::BuiltIn,
    shared::Shared,
};

/// Beyond this, the oldest run is closed as if at shutdown.
const MAX_OPEN_RUNS: usize = 4096;
const MAX_ROLLUPS: usize = 512;
/// A diagnostic or a last event can name a run that has just ended.
const RECENT_IDS: usize = 64;

/// The lower bounds of the buckets, a little under the usual rates so that a steady loop stays in one.
const FPS_BUCKETS: [f64; 10] = [0.0, 9.0, 18.0, 28.0, 38.0, 48.0, 58.0, 88.0, 115.0, 235.0];

pub(super) struct Runs {
    shared: Arc<Shared>,
    id_prefix: String,
    open: BTreeMap<u32, Run>,
    recent: VecDeque<(u32, Setting)>,
    no_run: Setting,
    begun: u32,
}

/// What an event says of the run that it happened in. The default is no run.
#[derive(Default)]
pub(super) struct Setting {
    pub(super) run_id: String,
    /// The `map` and the `mode` in the run's config, which every match has.
    pub(super) scene: Scene,
}

struct Run {
    summary: RunSummary,
    setting: Setting,
    fps_buckets: [u64; FPS_BUCKETS.len()],
    /// By group, then by key.
    rollups: BTreeMap<&'static str, BTreeMap<String, BTreeMap<&'static str, f64>>>,
    /// The one recorder whose frames it takes, since those of two threads would describe neither.
    frames_from: Option<u32>,
    spikes: usize,
    timer: Timer,
    game: Option<MatchLog>,
}

impl Runs {
    pub(super) fn new(shared: Arc<Shared>, session_id: &str) -> Self {
        let id_prefix = session_id.chars().take(16).collect();
        Self { shared, id_prefix, open: BTreeMap::new(), recent: VecDeque::new(), no_run: Setting::default(), begun: 0 }
    }

    pub(super) fn begun(&self) -> u32 {
        self.begun
    }

    pub(super) fn is_open(&self, run: u32) -> bool {
        self.open.contains_key(&run)
    }

    /// That of a run that is open or has just ended.
    pub(super) fn setting(&self, run: u32) -> &Setting {
        let ended = || self.recent.iter().find(|(number, _)| *number == run).map(|(_, setting)| setting);
        let open = self.open.get(&run).map(|run| &run.setting);
        if run == 0 { &self.no_run } else { open.or_else(ended).unwrap_or(&self.no_run) }
    }

    /// The id of such a run, or else the empty string.
    pub(super) fn recent_id(&self, run: u32) -> &str {
        &self.setting(run).run_id
    }

    pub(super) fn start_us(&self, run: u32) -> Option<i64> {
        self.open.get(&run).map(|run| run.summary.start_time_us)
    }

    /// How many spikes the run has had, if it takes this recorder's frames.
    pub(super) fn spikes(&mut self, run: u32, recorder: u32) -> Option<&mut usize> {
        self.open.get_mut(&run).filter(|run| run.frames_from == Some(recorder)).map(|run| &mut run.spikes)
    }

    /// Opens a run or a match, and returns the one that had to make room, if any.
    pub(super) fn begin(&mut self, Record { head, mut values }: Record<'_>, batcher: &mut Batcher) -> Option<u32> {
        let run_id = match values.text() {
            "" => format!("{}-{}", self.id_prefix, head.subject),
            id => id.to_owned(),
        };
        let mut summary = RunSummary { run_id, start_time_us: head.time_us, ..RunSummary::default() };
        let game = if head.op == Op::StartMatch {
            Some(MatchLog::start(Record { head, values }, &mut summary, &self.shared, batcher))
        } else {
            summary.config = values.fields(|player| self.shared.player_id(player));
            summary.player_id = self.shared.player_id(head.player);
            None
        };

        let timer = Timer::new(self.shared.tuning.summary_interval, head.time_us);
        let (setting, rollups) = (Setting::of(&summary), BTreeMap::new());
        let run = Run { summary, setting, fps_buckets: [0; _], rollups, frames_from: None, spikes: 0, timer, game };
        self.open.insert(head.subject, run);
        self.begun = self.begun.saturating_add(1);

        let oldest = *self.open.keys().next().filter(|_| self.open.len() > MAX_OPEN_RUNS)?;
        self.close(oldest, head.time_us, batcher);
        Some(oldest)
    }

    /// Applies a statistic, or a change to a match.
    pub(super) fn change(&mut self, mut record: Record<'_>, batcher: &mut Batcher) {
        let run = self.open.get_mut(&record.head.subject);
        let (kind, outcome) = match (record.head.op, run) {
            (Op::Stat, Some(run)) => (RecordKind::Run, run.set_stat(&mut record, &self.shared)),
            (Op::Stat, None) => (RecordKind::Run, Err(DropReason::Invalid)),
            (_, Some(Run { game: Some(game), .. })) => {
                (RecordKind::MatchRecord, game.change(record, &self.shared, batcher))
            }
            _ => (RecordKind::MatchRecord, Err(DropReason::Invalid)),
        };
        outcome.unwrap_or_else(|reason| self.shared.drops.count(kind, reason));
    }

    pub(super) fn finish(&mut self, Record { head, mut values }: Record<'_>, batcher: &mut Batcher) {
        let Some(mut run) = self.remove(head.subject) else {
            let kind = if head.op == Op::EndMatch { RecordKind::MatchRecord } else { RecordKind::Run };
            return self.shared.drops.count(kind, DropReason::Invalid);
        };

        let abandoned = head.op == Op::EndMatch && values.flag();
        let outcome = match head.op {
            Op::EndMatch if abandoned => "abandoned",
            Op::EndMatch => "complete",
            _ => values.text(),
        };
        outcome.clone_into(&mut run.summary.outcome);
        match values.text() {
            "" => {}
            cause => cause.clone_into(&mut run.summary.cause_of_death),
        }

        if let Some(game) = run.game.take() {
            game.end(head.time_us, abandoned, &self.shared, batcher);
        }
        run.summary.is_final = true;
        run.summarize(head.time_us, batcher);
        batcher.hurry();
    }

    /// A recorder has left the run, so another's frames may take the place of its own.
    pub(super) fn stop_taking_frames(&mut self, run: u32, recorder: u32) {
        if let Some(run) = self.open.get_mut(&run) {
            run.frames_from.take_if(|from| *from == recorder);
        }
    }

    /// Of the recorders that tick in a run, the oldest counts.
    pub(super) fn add_frames(&mut self, run: u32, recorder: u32, seconds: f64, count: u64) {
        let Some(run) = self.open.get_mut(&run).filter(|run| run.frames_from.is_none_or(|from| recorder <= from))
        else {
            return;
        };
        run.frames_from = Some(recorder);
        add_frames(run.summary.frame_time.get_or_insert_default(), seconds, count);
        let bucket = FPS_BUCKETS.iter().zip(&mut run.fps_buckets).rfind(|(min_fps, _)| **min_fps * seconds <= 1.0);
        bucket.into_iter().for_each(|(_, frames)| *frames += count);
    }

    /// Adds a typed event to the run's totals, and returns true if the totals are all that is kept of it.
    pub(super) fn roll_up(&mut self, run: u32, record: &Record<'_>) -> bool {
        let Some(event) = BuiltIn::of(record.head.subject) else { return false };
        let Some(run) = self.open.get_mut(&run) else { return false };
        let mut values = record.values.clone();
        let key = values.text();
        match event {
            BuiltIn::WeaponFire => return run.add("weapons", key, &[("shots", 1.0)]),
            BuiltIn::WeaponHit => return run.add("weapons", key, &[("hits", 1.0), ("damage", values.float())]),
            BuiltIn::Kill => run.add("kills", key, &[("count", 1.0)]),
            BuiltIn::Pickup => run.add("pickups", key, &[("count", 1.0)]),
            BuiltIn::Heat => run.add("heat", key, &[("count", 1.0)]),
            BuiltIn::Reward => run.add("rewards", key, &[("count", 1.0), ("amount", values.float())]),
            BuiltIn::Artifact => {
                let tier = (HIGHEST_TIER, values.int() as f64);
                let [damage, healed, blocked] = ["damage", "healed", "blocked"].map(|name| (name, values.float()));
                run.add("artifacts", key, &[("triggers", 1.0), tier, damage, healed, blocked])
            }
            BuiltIn::Death => {
                if run.game.is_none() {
                    key.clone_into(&mut run.summary.cause_of_death);
                }
                run.add("deaths", key, &[("count", 1.0)])
            }
            BuiltIn::Phase | BuiltIn::DamageChain => false,
        };
        false
    }

    pub(super) fn summarize_due(&mut self, now_us: i64, batcher: &mut Batcher) {
        for run in self.open.values_mut() {
            if run.timer.is_due(now_us) {
                run.summarize(now_us, batcher);
            }
        }
    }

    pub(super) fn close_all(&mut self, now_us: i64, batcher: &mut Batcher) {
        while let Some(&run) = self.open.keys().next() {
            self.close(run, now_us, batcher);
        }
    }

    /// Gives up on a run that the game has not finished.
    fn close(&mut self, run: u32, now_us: i64, batcher: &mut Batcher) {
        let Some(mut run) = self.remove(run) else { return };
        if let Some(game) = run.game.take() {
            game.end(now_us, true, &self.shared, batcher);
        }
        run.summarize(now_us, batcher);
    }

    fn remove(&mut self, number: u32) -> Option<Run> {
        let mut run = self.open.remove(&number)?;
        self.recent.truncate(RECENT_IDS - 1);
        self.recent.push_front((number, std::mem::take(&mut run.setting)));
        Some(run)
    }
}

impl Setting {
    fn of(summary: &RunSummary) -> Self {
        let text = |key: &str| match summary.config.get(key).and_then(|value| value.kind.as_ref()) {
            Some(Kind::StringValue(text)) => text.clone(),
            _ => String::new(),
        };
        Self { run_id: summary.run_id.clone(), scene: Scene { map: text("map"), mode: text("mode") } }
    }
}

/// The one total that is a maximum rather than a sum.
const HIGHEST_TIER: &str = "highest_tier";

impl Run {
    fn set_stat(&mut self, record: &mut Record<'_>, shared: &Shared) -> Result<(), DropReason> {
        let (stats, name) = (&mut self.summary.stats, record.values.text());
        if stats.len() >= MAX_ATTRIBUTES && !stats.contains_key(name) {
            return Err(DropReason::Capped);
        }
        let value = record.values.next().ok_or(DropReason::Invalid)?;
        stats.insert(name.to_owned(), value.to_wire_among(|player| shared.player_id(player)));
        Ok(())
    }

    /// Adds to the totals of `key`, or returns false if the group has too many keys to take another.
    fn add(&mut self, group: &'static str, key: &str, amounts: &[(&'static str, f64)]) -> bool {
        let all: usize = self.rollups.values().map(BTreeMap::len).sum();
        let group = self.rollups.entry(group).or_default();
        if all < MAX_ROLLUPS && !group.contains_key(key) {
            group.insert(key.to_owned(), BTreeMap::new());
        }
        let Some(totals) = group.get_mut(key) else { return false };
        for &(name, amount) in amounts {
            let total = totals.entry(name).or_default();
            let updated = if name == HIGHEST_TIER { total.max(amount) } else { *total + amount };
            *total = if updated.is_finite() { updated } else { *total };
        }
        true
    }

    fn summarize(&mut self, time_us: i64, batcher: &mut Batcher) {
        self.summary.revision = self.summary.revision.saturating_add(1);
        let buckets = FPS_BUCKETS.into_iter().zip(self.fps_buckets);
        let rollups = self.rollups.iter().flat_map(|(&group, keys)| keys.iter().map(move |entry| (group, entry)));
        let summary = RunSummary {
            time_us,
            fps_buckets: buckets.map(|(min_fps, frames)| FpsBucket { min_fps, frames }).collect(),
            rollups: rollups.map(|(group, (key, totals))| rollup(group, key, totals)).collect(),
            ..self.summary.clone()
        };
        batcher.add(RecordKind::Run, summary, |records| &mut records.runs);
    }
}

fn rollup(group: &str, key: &str, totals: &BTreeMap<&str, f64>) -> Rollup {
    let mut totals = totals.clone();
    if group == "weapons" {
        let [shots, hits, _] = ["shots", "hits", "damage"].map(|name| *totals.entry(name).or_default());
        // A piercing shot can hit more than once.
        totals.insert("accuracy", if shots > 0.0 { (hits / shots).min(1.0) } else { 0.0 });
    }
    let values = totals.into_iter().map(|(name, total)| (name.to_owned(), total)).collect();
    Rollup { group: group.to_owned(), key: key.to_owned(), values }
}
