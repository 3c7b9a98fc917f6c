//! The sender's side of one recorder: it reads the records, and sends what its timers call for.

use std::{
    collections::VecDeque,
    sync::{
        Arc,
        atomic::Ordering::{Acquire, Relaxed},
    },
    time::Duration,
};

use matchspool_proto::v1::{
    Activity, Burst, DropReason, Frame, FrameDetail, Heartbeat, LongTask, RecordKind, Snapshot, frame_detail::Detail,
};

use super::{Context, Timer, frames::FrameStats, hangs::HangWatch, main_loop::Candidate, spikes::Spikes};
use crate::{
    config::Tuning,
    lane::{Consumer, Lane, Op, OverflowCursor, RawFrame, Record, op_of},
    os,
    registry::BuiltIn,
    value::micros,
};

/// Outside a run, the cap on spikes starts over this often.
const SPIKE_PERIOD: Duration = Duration::from_secs(600);

/// After a pause, either of the next two ticks may be the one whose interval has the wait.
const TICKS_AFTER_PAUSE: u8 = 2;

/// A loop has been left once its thread has ticked only other recorders for this long.
const LEFT_AFTER_US: i64 = 2_000_000;

pub(super) struct GameLoop {
    pub(super) consumer: Consumer,
    lane: Arc<Lane>,
    /// The recorder was gone before the buffer was last looked at, so what is in there is all there will be.
    closed: bool,
    made_us: i64,
    run: u32,
    stats: FrameStats,
    overflow: OverflowCursor,
    invalid_frames: u64,

    last_frame: u64,
    /// A tick was found in this round.
    ticked: bool,
    last_tick_us: Option<i64>,
    /// What the game has said that it does until its next tick, and how many ticks are still to be left out for that.
    pause: Option<Activity>,
    ticks_to_leave_out: u8,
    pub(super) hang: HangWatch,
    spikes: Spikes,
    spikes_outside_runs: usize,
    burst: Option<Vec<Frame>>,
    long_tasks: VecDeque<FrameDetail>,
    /// The latest hit of a damage chain, and the end of its interval.
    pending_hit: Option<(Vec<u8>, i64)>,
    state_rows: u64,

    /// When the last heartbeat was, and the process's CPU time then.
    last_heartbeat: (i64, i64),
    timers: Timers,
}

struct Timers {
    heartbeat: Timer,
    state: Timer,
    snapshot: Timer,
    burst: Timer,
    spikes: Timer,
}

impl GameLoop {
    pub(super) fn new((lane, consumer): (Arc<Lane>, Consumer), tuning: &Tuning, now_us: i64) -> Self {
        let timer = |period| Timer::new(period, now_us);
        Self {
            consumer,
            lane,
            closed: false,
            made_us: now_us,
            run: 0,
            stats: FrameStats::new(tuning),
            overflow: OverflowCursor::default(),
            invalid_frames: 0,
            last_frame: 0,
            ticked: false,
            last_tick_us: None,
            pause: None,
            ticks_to_leave_out: 0,
            hang: HangWatch::default(),
            spikes: Spikes::default(),
            spikes_outside_runs: 0,
            burst: None,
            long_tasks: VecDeque::new(),
            pending_hit: None,
            state_rows: 0,
            last_heartbeat: (now_us, os::cpu_us()),
            timers: Timers {
                heartbeat: timer(tuning.heartbeat_interval),
                state: timer(Duration::from_secs(1)),
                snapshot: timer(tuning.snapshot_interval),
                burst: timer(tuning.burst_interval),
                spikes: timer(SPIKE_PERIOD),
            },
        }
    }

    pub(super) fn recorder(&self) -> u32 {
        self.lane.ring.recorder()
    }

    pub(super) fn player_count(&self) -> Option<u32> {
        self.lane.player_count.load(Relaxed).try_into().ok()
    }

    /// Looks at the buffer, and returns the share of it that is in use.
    pub(super) fn refresh(&mut self) -> f64 {
        self.closed = self.lane.closed.load(Acquire);
        self.consumer.refresh()
    }

    pub(super) fn read(&mut self, bytes: &[u8], now_us: i64, context: &mut Context) {
        if let Some((header, body)) = bytes.split_first_chunk()
            && op_of(u64::from_le_bytes(*header)) == Some(Op::Frame)
        {
            return RawFrame::read(body).iter().for_each(|frame| self.frame(frame, body, now_us, context));
        }

        let Some(record) = Record::read(bytes) else { return };
        let head = record.head;
        match head.op {
            Op::Event if matches!(BuiltIn::of(head.subject), Some(BuiltIn::DamageChain)) => {
                self.send_hit_by(head.time_us, context);
                let interval_us = micros(context.shared.tuning.damage_chain_interval);
                let (latest, _) = self.pending_hit.get_or_insert((Vec::new(), head.time_us + interval_us));
                bytes.clone_into(latest);
            }
            Op::Event if context.runs.roll_up(self.run, &record) => {}
            Op::Event => context.event(self.run, record),
            Op::MarkedEvent => context.marked_event(self.run, record, self.snapshot(now_us, context)),
            Op::LongTask => self.long_task(record, context),
            Op::Encounter => context.encounter(self.run, record),
            Op::Pause => {
                self.take_overflow(context);
                (self.pause, self.ticks_to_leave_out) =
                    (Activity::try_from(head.subject as i32).ok(), TICKS_AFTER_PAUSE);
                self.hang = HangWatch::excused(now_us);
            }
            Op::Enter => self.enter(head.subject, context),
            Op::BeginRun | Op::StartMatch => {
                let evicted = context.runs.begin(record, &mut context.batcher);
                context.ended.extend(evicted.map(|run| (run, head.time_us)));
                self.enter(head.subject, context);
            }
            Op::FinishRun | Op::EndMatch => {
                self.take_overflow(context);
                context.runs.finish(record, &mut context.batcher);
                context.ended.push((head.subject, head.time_us));
            }
            _ => context.runs.change(record, &mut context.batcher),
        }
    }

    /// Leaves `run` if the loop is in it, which also clears its part of the flight recorder.
    pub(super) fn leave(&mut self, run: u32, time_us: i64, context: &mut Context) {
        if self.run == run && run != 0 {
            self.enter(0, context);
            self.lane.ring.clear_up_to(self.last_frame, time_us);
        }
    }

    /// Does what is due, and returns false once the recorder is gone and all of its records are read.
    pub(super) fn advance(&mut self, now_us: i64, context: &mut Context) -> bool {
        self.take_overflow(context);
        if std::mem::take(&mut self.ticked) {
            (self.last_tick_us, self.hang) = (Some(now_us), HangWatch::default());
            self.lane.ring.mark_seen(self.last_frame, now_us);
        }
        if self.is_main(context) {
            context.session.set_tick_rate(self.stats.tick_rate_hz());
        }
        self.direct_sampler(context);
        if self.closed && self.consumer.peek().is_none() {
            self.close(now_us, context);
            return false;
        }

        self.send_hit_by(now_us, context);
        if self.timers.heartbeat.is_due(now_us) {
            self.heartbeat(now_us, context);
        }
        if self.timers.spikes.is_due(now_us) {
            self.spikes_outside_runs = 0;
        }
        if let Some(last_tick_us) = self.last_tick_us {
            self.sample(now_us, context);
            self.watch_for_hang(last_tick_us, now_us, context);
        }
        true
    }

    fn watch_for_hang(&mut self, last_tick_us: i64, now_us: i64, context: &mut Context) {
        // A loop whose thread has gone on with another recorder has been left, and is no longer the main one.
        let thread_tick_us = context.last_tick_by_thread.get(&self.thread());
        let is_left = thread_tick_us.is_some_and(|&time_us| time_us - last_tick_us > LEFT_AFTER_US);
        if is_left {
            context.main_loop.note_closed(self.recorder(), now_us);
        }

        // Outside a run only the main loop owes ticks, since a worker may be waiting for work.
        let owes_a_tick = self.pause.is_none() && (self.run != 0 || (self.is_main(context) && !is_left));
        if !owes_a_tick {
            self.hang = HangWatch::excused(now_us);
        } else if let Some(hang) = self.hang.report(&context.shared, &self.lane, last_tick_us, now_us) {
            self.send_described(now_us, hang, context);
            context.batcher.hurry();
        }
    }

    fn thread(&self) -> u64 {
        self.lane.thread.load(Relaxed)
    }

    /// The marker of its thread, and the time of its last tick.
    pub(super) fn last_tick(&self) -> Option<(u64, i64)> {
        Some((self.thread(), self.last_tick_us?))
    }

    pub(super) fn close(&mut self, now_us: i64, context: &mut Context) {
        self.send_hit_by(i64::MAX, context);
        self.heartbeat(now_us, context);
        context.runs.stop_taking_frames(self.run, self.recorder());
        context.main_loop.note_closed(self.recorder(), now_us);
    }

    fn enter(&mut self, run: u32, context: &mut Context) {
        self.send_hit_by(i64::MAX, context);
        self.take_overflow(context);
        context.runs.stop_taking_frames(self.run, self.recorder());
        self.run = if context.runs.is_open(run) { run } else { 0 };
        self.stats.set_scene(context.runs.setting(self.run).scene.clone());
        self.lane.ring.set_run_id(context.runs.recent_id(self.run));
    }

    pub(super) fn is_main(&self, context: &Context) -> bool {
        context.main_loop.is(self.recorder())
    }

    fn note_tick(&mut self, context: &mut Context) {
        let is_first_tick = !self.ticked && self.last_tick_us.is_none();
        (self.ticked, self.pause) = (true, None);
        let candidate = Candidate { recorder: self.recorder(), made_us: self.made_us, is_first_tick };
        context.main_loop.consider(&candidate, self.last_tick_us.unwrap_or(self.made_us));
        self.stats.set_given_rate(if self.is_main(context) { context.shared.tuning.tick_rate_hz } else { 0.0 });
    }

    /// `recorded` is what `frame` was read from.
    fn frame(&mut self, frame: &RawFrame<'_>, recorded: &[u8], now_us: i64, context: &mut Context) {
        self.last_frame = frame.number;
        self.note_tick(context);
        if let Some(left) = self.ticks_to_leave_out.checked_sub(1) {
            self.ticks_to_leave_out = left;
            return;
        }
        self.stats.add(frame);
        context.runs.add_frames(self.run, self.recorder(), frame.interval, 1);

        let Tuning { spike_factor, burst_frames, .. } = context.shared.tuning;
        if self.stats.budgets(frame.interval) > spike_factor {
            self.spike(frame, recorded, now_us, context);
        } else {
            self.spikes.pass_over(recorded);
        }

        if let Some(frames) = &mut self.burst {
            frames.push(frame.to_wire(&context.names.passes));
        }
        if let Some(frames) = self.burst.take_if(|frames| frames.len() >= burst_frames) {
            self.send(now_us, Detail::Burst(Burst { frames }), context);
        }
    }

    fn spike(&mut self, frame: &RawFrame<'_>, recorded: &[u8], now_us: i64, context: &mut Context) {
        if !self.may_send_spike(context) {
            return context.reject(RecordKind::FrameDetail, DropReason::Capped);
        }
        *self.spikes_sent(context) += 1;
        self.spikes.take_samples(&self.lane.sampling, frame.number);
        let spike = self.spikes.blame(frame, recorded, self.stats.tick_rate_hz().recip(), &context.names.passes);
        self.send_described(now_us, spike, context);
    }

    /// The loop whose frames are a run's has that run's cap on spikes, and any other has its own.
    fn spikes_sent<'a>(&'a mut self, context: &'a mut Context) -> &'a mut usize {
        context.runs.spikes(self.run, self.recorder()).unwrap_or(&mut self.spikes_outside_runs)
    }

    fn may_send_spike(&mut self, context: &mut Context) -> bool {
        *self.spikes_sent(context) < context.shared.tuning.max_spikes
    }

    fn direct_sampler(&mut self, context: &mut Context) {
        self.spikes.take_samples(&self.lane.sampling, self.last_frame);
        let rate = Some(self.stats.tick_rate_hz()).filter(|&rate| rate > 0.0);
        let budget_us = rate.filter(|_| self.may_send_spike(context)).map(|rate| (1e6 / rate).min(3.6e9) as i64);
        self.lane.sampling.set_budget_us(budget_us);
    }

    /// Takes the ticks that are not in the buffer: those that found it full, and the invalid ones.
    fn take_overflow(&mut self, context: &mut Context) {
        let (recorder, mut has_ticked) = (self.recorder(), false);
        self.lane.overflow.take(&mut self.overflow, |seconds, count| {
            has_ticked = true;
            self.stats.add_intervals(seconds, count);
            context.runs.add_frames(self.run, recorder, seconds, count);
        });
        let invalid = self.lane.invalid_frames.load(Relaxed).wrapping_sub(self.invalid_frames);
        self.invalid_frames = self.invalid_frames.wrapping_add(invalid);
        self.stats.add_invalid(invalid);
        if has_ticked || invalid > 0 {
            self.note_tick(context);
        }
    }

    /// Sends the pending hit of a damage chain if its interval is over by `time_us`.
    fn send_hit_by(&mut self, time_us: i64, context: &mut Context) {
        if let Some((bytes, _)) = self.pending_hit.take_if(|(_, until_us)| time_us >= *until_us)
            && let Some(record) = Record::read(&bytes)
        {
            context.event(self.run, record);
        }
    }

    fn long_task(&mut self, Record { head, mut values }: Record<'_>, context: &mut Context) {
        if self.long_tasks.len() >= context.shared.tuning.max_long_tasks {
            self.long_tasks.pop_front();
            context.reject(RecordKind::FrameDetail, DropReason::Capped);
        }
        let run_seconds = (head.time_us - context.runs.start_us(self.run).unwrap_or(0)) as f64 / 1e6;
        let task = LongTask { name: values.text().to_owned(), seconds: values.float(), run_seconds };
        let detail = FrameDetail { detail: Some(Detail::LongTask(task)), ..FrameDetail::default() };
        self.long_tasks.push_back(self.placed(head.time_us, detail, context));
    }

    pub(super) fn heartbeat(&mut self, now_us: i64, context: &mut Context) {
        for task in self.long_tasks.drain(..) {
            context.batcher.add(RecordKind::FrameDetail, task, |records| &mut records.frame_details);
        }

        let cpu_us = os::cpu_us();
        let (then_us, cpu_then_us) = std::mem::replace(&mut self.last_heartbeat, (now_us, cpu_us));
        let own = self.stats.take_heartbeat(&self.lane, &context.names, self.idle_seconds(now_us));
        // A recorder that only records events is no game loop.
        if self.last_tick_us.is_none()
            && own.gauges.is_empty()
            && own.counters.is_empty()
            && self.player_count().is_none()
        {
            return;
        }
        let interval_us = (now_us - then_us).max(1);
        let is_main = self.is_main(context);
        let is_hung = self.hang.note().is_some() || (is_main && context.is_any_hung);
        let heartbeat = Heartbeat {
            secondary: context.main_loop.is_other_than(self.recorder()),
            activity: if is_hung { Activity::Hung } else { self.pause.unwrap_or(Activity::Running) }.into(),
            player_count: self.player_count().or(context.player_count.filter(|_| is_main)),
            time_us: now_us,
            interval_us: interval_us as u64,
            recorder: self.recorder(),
            run_id: context.runs.recent_id(self.run).to_owned(),
            memory_bytes: os::resident_bytes(),
            cpu_cores: (cpu_us - cpu_then_us) as f64 / interval_us.max(1000) as f64,
            dropped_records: context.shared.drops.total(),
            ..own
        };
        context.batcher.add(RecordKind::Heartbeat, heartbeat, |records| &mut records.heartbeats);
    }

    fn sample(&mut self, now_us: i64, context: &mut Context) {
        if self.timers.state.is_due(now_us) {
            self.state_rows += 1;
            self.lane.ring.state(self.state_rows, now_us, self.snapshot(now_us, context));
        }
        if self.timers.snapshot.is_due(now_us) {
            self.send(now_us, Detail::Snapshot(self.snapshot(now_us, context)), context);
        }
        if self.timers.burst.is_due(now_us) {
            self.burst.get_or_insert_default();
        }
    }

    fn snapshot(&self, now_us: i64, context: &Context) -> Snapshot {
        self.stats.snapshot(&self.lane, &context.names, self.idle_seconds(now_us))
    }

    fn idle_seconds(&self, now_us: i64) -> f64 {
        self.last_tick_us.filter(|_| !self.ticked).map_or(0.0, |last_us| (now_us - last_us) as f64 / 1e6)
    }

    fn send(&self, time_us: i64, detail: Detail, context: &mut Context) {
        self.send_described(time_us, FrameDetail { detail: Some(detail), ..FrameDetail::default() }, context);
    }

    fn send_described(&self, time_us: i64, detail: FrameDetail, context: &mut Context) {
        let detail = self.placed(time_us, detail, context);
        context.batcher.add(RecordKind::FrameDetail, detail, |records| &mut records.frame_details);
    }

    /// Says when and where `detail` came about.
    fn placed(&self, time_us: i64, detail: FrameDetail, context: &Context) -> FrameDetail {
        let run_id = context.runs.recent_id(self.run).to_owned();
        FrameDetail { time_us, run_id, recorder: self.recorder(), ..detail }
    }
}
