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
    Burst, DropReason, Encounter, EncounterSample, Event, Frame, FrameDetail, Hang, Heartbeat, LongTask, RecordKind,
    Snapshot, frame_detail::Detail,
};

use super::{Context, Timer, batcher::Row, frames::FrameStats};
use crate::{
    config::Tuning,
    lane::{Consumer, Lane, Op, OverflowCursor, RawFrame, Record, op_of},
    os,
    registry::BuiltIn,
    value::micros,
};

/// Outside a run, the cap on spikes starts over this often.
const SPIKE_PERIOD: Duration = Duration::from_secs(600);

pub(super) struct GameLoop {
    pub(super) consumer: Consumer,
    lane: Arc<Lane>,
    /// The recorder was gone before the buffer was last looked at, so what is in there is all there will be.
    closed: bool,
    run: u32,
    stats: FrameStats,
    overflow: OverflowCursor,
    invalid_frames: u64,

    last_frame: u64,
    /// A tick was found in this round.
    ticked: bool,
    last_tick_us: Option<i64>,
    entered_us: i64,
    hang_reports: u32,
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
            run: 0,
            stats: FrameStats::new(tuning),
            overflow: OverflowCursor::default(),
            invalid_frames: 0,
            last_frame: 0,
            ticked: false,
            last_tick_us: None,
            entered_us: now_us,
            hang_reports: 0,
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

    /// Looks at the buffer, and returns the share of it that is in use.
    pub(super) fn refresh(&mut self) -> f64 {
        self.closed = self.lane.closed.load(Acquire);
        self.consumer.refresh()
    }

    pub(super) fn read(&mut self, bytes: &[u8], now_us: i64, context: &mut Context) {
        if let Some((header, body)) = bytes.split_first_chunk()
            && op_of(u64::from_le_bytes(*header)) == Some(Op::Frame)
        {
            return RawFrame::read(body).iter().for_each(|frame| self.frame(frame, now_us, context));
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
            Op::Event => self.event(record, context),
            Op::MarkedEvent => self.marked_event(record, now_us, context),
            Op::LongTask => self.long_task(record, context),
            Op::Encounter => self.encounter(record, context),
            Op::Enter => self.enter(head.subject, head.time_us, context),
            Op::BeginRun | Op::StartMatch => {
                let evicted = context.runs.begin(record, &mut context.batcher);
                context.ended.extend(evicted.map(|run| (run, head.time_us)));
                self.enter(head.subject, head.time_us, context);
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
            self.enter(0, time_us, context);
            self.lane.ring.clear_up_to(self.last_frame, time_us);
        }
    }

    /// Does what is due, and returns false once the recorder is gone and all of its records are read.
    pub(super) fn advance(&mut self, now_us: i64, context: &mut Context) -> bool {
        self.take_overflow(context);
        if std::mem::take(&mut self.ticked) {
            (self.last_tick_us, self.hang_reports) = (Some(now_us), 0);
            self.lane.ring.mark_seen(self.last_frame, now_us);
        }
        if self.stats.tick_rate_hz > 0.0 {
            context.session.lock_tick_rate(self.stats.tick_rate_hz);
        }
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
            self.report_hang(now_us, last_tick_us, context);
        }
        true
    }

    pub(super) fn close(&mut self, now_us: i64, context: &mut Context) {
        self.send_hit_by(i64::MAX, context);
        self.heartbeat(now_us, context);
    }

    fn enter(&mut self, run: u32, time_us: i64, context: &mut Context) {
        self.send_hit_by(i64::MAX, context);
        self.take_overflow(context);
        if self.run == 0 {
            self.entered_us = time_us;
        }
        self.run = if context.runs.is_open(run) { run } else { 0 };
        self.lane.ring.set_run_id(context.runs.recent_id(self.run));
    }

    fn frame(&mut self, frame: &RawFrame<'_>, now_us: i64, context: &mut Context) {
        (self.last_frame, self.ticked) = (frame.number, true);
        self.stats.add(frame);
        context.runs.add_frames(self.run, frame.interval, 1);

        let Tuning { spike_factor, max_spikes, burst_frames, .. } = context.shared.tuning;
        if self.stats.budgets(frame.interval) > spike_factor {
            let spikes = context.runs.spikes(self.run).unwrap_or(&mut self.spikes_outside_runs);
            if *spikes < max_spikes {
                *spikes += 1;
                self.send(now_us, Detail::Spike(frame.to_wire(&context.names.passes)), context);
            } else {
                context.reject(RecordKind::FrameDetail, DropReason::Capped);
            }
        }

        if let Some(frames) = &mut self.burst {
            frames.push(frame.to_wire(&context.names.passes));
        }
        if let Some(frames) = self.burst.take_if(|frames| frames.len() >= burst_frames) {
            self.send(now_us, Detail::Burst(Burst { frames }), context);
        }
    }

    /// Takes the ticks that are not in the buffer: those that found it full, and the invalid ones.
    fn take_overflow(&mut self, context: &mut Context) {
        self.lane.overflow.take(&mut self.overflow, |seconds, count| {
            self.ticked = true;
            self.stats.add_intervals(seconds, count);
            context.runs.add_frames(self.run, seconds, count);
        });
        let invalid = self.lane.invalid_frames.load(Relaxed).wrapping_sub(self.invalid_frames);
        self.invalid_frames = self.invalid_frames.wrapping_add(invalid);
        self.ticked |= invalid > 0;
        self.stats.add_invalid(invalid);
    }

    fn event(&self, Record { head, values }: Record<'_>, context: &mut Context) {
        let Context { names, runs, batcher, shared, .. } = context;
        let added = names.events.get(head.subject as usize).is_some_and(|shape| {
            let (run, player, time_us) = (self.run, head.player, head.time_us);
            let row =
                Row { event_type: head.subject, shape, run, run_id: runs.recent_id(run), player, time_us, values };
            batcher.event(row, || crate::shared::lock(&shared.players).id(player).to_owned())
        });
        if !added {
            context.reject(RecordKind::Event, DropReason::Invalid);
        }
    }

    fn marked_event(&self, Record { head, values }: Record<'_>, now_us: i64, context: &mut Context) {
        let shape = context.names.events.get(head.subject as usize);
        let Some(shape) = shape.filter(|shape| shape.keys.len() == values.clone().count()) else {
            return context.reject(RecordKind::Event, DropReason::Invalid);
        };
        let event = Event {
            time_us: head.time_us,
            name: shape.name.clone(),
            run_id: context.runs.recent_id(self.run).to_owned(),
            player_id: context.player_id(head.player),
            attributes: shape.keys.iter().cloned().zip(values.map(|value| value.to_wire())).collect(),
            sample_rate: shape.sample_rate,
            snapshot: Some(self.snapshot(now_us, context)),
            ..Event::default()
        };
        context.batcher.add(RecordKind::Event, event, |records| &mut records.events);
    }

    /// Sends the pending hit of a damage chain if its interval is over by `time_us`.
    fn send_hit_by(&mut self, time_us: i64, context: &mut Context) {
        if let Some((bytes, _)) = self.pending_hit.take_if(|(_, until_us)| time_us >= *until_us)
            && let Some(record) = Record::read(&bytes)
        {
            self.event(record, context);
        }
    }

    fn long_task(&mut self, Record { head, mut values }: Record<'_>, context: &mut Context) {
        if self.long_tasks.len() >= context.shared.tuning.max_long_tasks {
            self.long_tasks.pop_front();
            context.reject(RecordKind::FrameDetail, DropReason::Capped);
        }
        let run_seconds = (head.time_us - context.runs.start_us(self.run).unwrap_or(0)) as f64 / 1e6;
        let task = LongTask { name: values.text().to_owned(), seconds: values.float(), run_seconds };
        self.long_tasks.push_back(self.detail(head.time_us, Detail::LongTask(task), context));
    }

    fn encounter(&self, Record { head, mut values }: Record<'_>, context: &mut Context) {
        let mut encounter = Encounter {
            time_us: head.time_us,
            run_id: context.runs.recent_id(self.run).to_owned(),
            player_id: context.player_id(head.player),
            enemy_type: values.text().to_owned(),
            closest_approach_px: values.float(),
            duration_seconds: values.float(),
            is_auto: values.flag(),
            chain: values.flag(),
            contact: values.flag(),
            player_dashed: values.flag(),
            aborted: values.flag(),
            truncated: values.flag(),
            ..Encounter::default()
        };
        let has_z = values.flag();
        while !values.is_empty() {
            let [t, dx, dy, dz] = std::array::from_fn(|_| values.float());
            let phase = values.text().to_owned();
            encounter.samples.push(EncounterSample { t, dx, dy, dz: has_z.then_some(dz), phase });
        }
        context.batcher.add(RecordKind::Encounter, encounter, |records| &mut records.encounters);
    }

    fn heartbeat(&mut self, now_us: i64, context: &mut Context) {
        for task in self.long_tasks.drain(..) {
            context.batcher.add(RecordKind::FrameDetail, task, |records| &mut records.frame_details);
        }

        let cpu_us = os::cpu_us();
        let (then_us, cpu_then_us) = std::mem::replace(&mut self.last_heartbeat, (now_us, cpu_us));
        let own = self.stats.take_heartbeat(&self.lane, &context.names, self.idle_seconds(now_us));
        // A recorder that only records events is no game loop.
        if self.last_tick_us.is_none() && own.gauges.is_empty() && own.counters.is_empty() && own.player_count.is_none()
        {
            return;
        }
        let interval_us = (now_us - then_us).max(1);
        let heartbeat = Heartbeat {
            time_us: now_us,
            interval_us: interval_us as u64,
            recorder: self.lane.ring.recorder(),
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

    fn report_hang(&mut self, now_us: i64, last_tick_us: i64, context: &mut Context) {
        let (after_us, silent_us) =
            (micros(context.shared.tuning.hang_after), now_us - last_tick_us.max(self.entered_us));
        if self.run != 0 && after_us > 0 && silent_us / after_us > self.hang_reports.into() {
            self.send(
                now_us,
                Detail::Hang(Hang { seconds: silent_us as f64 / 1e6, report: self.hang_reports }),
                context,
            );
            self.hang_reports = self.hang_reports.saturating_add(1);
            context.batcher.hurry();
        }
    }

    fn snapshot(&self, now_us: i64, context: &Context) -> Snapshot {
        self.stats.snapshot(&self.lane, &context.names, self.idle_seconds(now_us))
    }

    fn idle_seconds(&self, now_us: i64) -> f64 {
        self.last_tick_us.filter(|_| !self.ticked).map_or(0.0, |last_us| (now_us - last_us) as f64 / 1e6)
    }

    fn send(&self, time_us: i64, detail: Detail, context: &mut Context) {
        let detail = self.detail(time_us, detail, context);
        context.batcher.add(RecordKind::FrameDetail, detail, |records| &mut records.frame_details);
    }

    fn detail(&self, time_us: i64, detail: Detail, context: &Context) -> FrameDetail {
        let run_id = context.runs.recent_id(self.run).to_owned();
        FrameDetail { time_us, run_id, recorder: self.lane.ring.recorder(), detail: Some(detail) }
    }
}
