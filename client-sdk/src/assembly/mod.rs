//! Turns what the recorders wrote into records for the wire. It runs on the sender thread, and is handed the time.

mod batcher;
mod frames;
mod game_loop;
mod hangs;
mod loop_events;
mod main_loop;
mod matches;
mod runs;
mod samples;
mod session;
mod spikes;
mod tick_rate;
mod timer;

use std::{
    collections::BTreeMap,
    sync::{
        Arc,
        atomic::Ordering::{Acquire, Relaxed},
    },
};

pub(crate) use batcher::Batcher;
use game_loop::GameLoop;
use main_loop::MainLoop;
use matchspool_proto::v1::{self, DropReason, RecordKind};
use runs::Runs;
pub(crate) use session::Session;
pub(crate) use timer::Timer;

use crate::{
    lane::epoch_of,
    registry::Names,
    shared::{Shared, lock},
};

pub(crate) struct Assembler {
    loops: Vec<GameLoop>,
    context: Context,
    /// The record being read.
    scratch: Vec<u8>,
}

/// What all game loops share.
struct Context {
    shared: Arc<Shared>,
    /// A copy, so that reading a record takes no lock.
    names: Names,
    runs: Runs,
    session: Session,
    batcher: Batcher,
    /// The runs that the record just read has ended, each with its time.
    ended: Vec<(u32, i64)>,
    /// It speaks for the process, and so tells of any loop's hang and players.
    main_loop: MainLoop,
    is_any_hung: bool,
    /// By the marker of a thread.
    last_tick_by_thread: BTreeMap<u64, i64>,
    player_count: Option<u32>,
}

impl Assembler {
    pub(crate) fn new(shared: Arc<Shared>, session: Session) -> Self {
        let runs = Runs::new(shared.clone(), session.id());
        let context = Context {
            shared,
            names: Names::default(),
            runs,
            session,
            batcher: Batcher::default(),
            ended: vec![],
            main_loop: MainLoop::default(),
            is_any_hung: false,
            last_tick_by_thread: BTreeMap::new(),
            player_count: None,
        };
        Self { loops: Vec::new(), context, scratch: Vec::new() }
    }

    pub(crate) fn batcher(&mut self) -> &mut Batcher {
        &mut self.context.batcher
    }

    pub(crate) fn session(&mut self) -> &mut Session {
        &mut self.context.session
    }

    /// Reads all that has been recorded and does what is due. It returns how full the fullest buffer was.
    pub(crate) fn advance(&mut self, now_us: i64) -> f64 {
        // Whatever led up to this epoch is in the buffers by now. Later epochs wait for the next round.
        let last_epoch = self.context.shared.epoch.load(Acquire);
        let new_lanes = std::mem::take(&mut *lock(&self.context.shared.new_lanes));
        let new_loops = new_lanes.into_iter().map(|lane| GameLoop::new(lane, &self.context.shared.tuning, now_us));
        self.loops.extend(new_loops);
        let fullest = self.loops.iter_mut().map(GameLoop::refresh).fold(0.0, f64::max);
        self.context.refresh_names();

        let next_epoch = |loops: &[GameLoop]| loops.iter().filter_map(|each| each.consumer.peek().map(epoch_of)).min();
        while let Some(epoch) = next_epoch(&self.loops).filter(|&epoch| epoch <= last_epoch) {
            (0..self.loops.len()).for_each(|index| self.read_epoch(index, epoch, now_us));
        }

        let context = &mut self.context;
        context.player_count = self.loops.iter().find_map(GameLoop::player_count);
        context.last_tick_by_thread.clear();
        for (thread, time_us) in self.loops.iter().filter_map(GameLoop::last_tick) {
            let latest_us = context.last_tick_by_thread.entry(thread).or_insert(time_us);
            *latest_us = time_us.max(*latest_us);
        }
        let loops_before = self.loops.len();
        self.loops.retain_mut(|each| each.advance(now_us, context));
        context.shared.closed_lanes.fetch_sub(loops_before - self.loops.len(), Relaxed);
        context.runs.summarize_due(now_us, &mut context.batcher);
        context.session.send_if_changed(now_us, context.runs.begun(), &mut context.batcher);
        self.tell_of_hangs(now_us);
        fullest
    }

    pub(crate) fn diagnostic(&mut self, mut diagnostic: v1::Diagnostic, run: u32) {
        self.context.runs.recent_id(run).clone_into(&mut diagnostic.run_id);
        self.context.batcher.add(RecordKind::Diagnostic, diagnostic, |records| &mut records.diagnostics);
    }

    /// Sends the partial heartbeats, the open runs and the end of the session.
    pub(crate) fn close(&mut self, now_us: i64) {
        let context = &mut self.context;
        self.loops.drain(..).for_each(|mut each| each.close(now_us, context));
        context.runs.close_all(now_us, &mut context.batcher);
        context.session.end(now_us, context.runs.begun(), &mut context.batcher);
    }

    /// Keeps the flight recorder up to date, and sends a heartbeat at once when the process hangs or recovers.
    fn tell_of_hangs(&mut self, now_us: i64) {
        let context = &mut self.context;
        let note = self.loops.iter().find_map(|each| each.hang.note());
        let (notes, is_hung) = (context.shared.ring.notes(), note.is_some());
        if notes.hang().as_ref() != note.map(|(hang, _)| hang) {
            notes.set_hang(note);
        }
        if std::mem::replace(&mut context.is_any_hung, is_hung) != is_hung
            && let Some(main) = self.loops.iter_mut().find(|each| each.is_main(context))
        {
            main.heartbeat(now_us, context);
            context.batcher.hurry();
        }
    }

    fn read_epoch(&mut self, index: usize, epoch: u64, now_us: i64) {
        while let Some(current) = self.loops.get_mut(index)
            && current.consumer.peek().is_some_and(|header| epoch_of(header) <= epoch)
        {
            current.consumer.pop(&mut self.scratch);
            current.read(&self.scratch, now_us, &mut self.context);
            while let Some((run, time_us)) = self.context.ended.pop() {
                self.loops.iter_mut().for_each(|each| each.leave(run, time_us, &mut self.context));
            }
        }
    }
}

impl Context {
    fn refresh_names(&mut self) {
        let count = |names: &Names| names.events.len() + names.passes.len() + names.gauges.len() + names.counters.len();
        let latest = lock(&self.shared.names);
        if count(&latest) != count(&self.names) {
            self.names = latest.clone();
        }
    }

    fn reject(&self, kind: RecordKind, reason: DropReason) {
        self.shared.drops.count(kind, reason);
    }
}
