//! The sender thread's loop, which ties the assembler and the delivery core to the clock, the network and the disk.

use std::{
    collections::BTreeMap,
    sync::{
        Arc,
        atomic::Ordering::Relaxed,
        mpsc::{self, SyncSender},
    },
    time::Duration,
};

use matchspool_proto::v1::{self, Crash, DropCount, DropReason, RecordKind, StreamResponse};
use tokio::sync::mpsc::UnboundedReceiver;

use super::{disk::Job, transport::Transport};
use crate::{
    Dropped, Exit, FlushError,
    assembly::{Assembler, Session, Timer},
    delivery::{Delivery, DiskReply, Failure},
    ring::{Claim, Remains},
    shared::{Command, Shared, lock},
    stacks::FaultWatch,
    value::duration,
};

/// A recorder makes no system call, so it cannot wake this thread. This is how often the thread looks instead.
const LOOK_EVERY: Duration = Duration::from_millis(50);
const LOOK_EVERY_WHEN_BUSY: Duration = Duration::from_millis(1);
/// The share of a buffer in use from which on the game counts as busy, and for how long it then does.
const BUSY_FROM: f64 = 1.0 / 16.0;
const BUSY_FOR_US: i64 = 200_000;

/// A process that is still here this long after a fork has not handed over to its child.
const OUTLIVES_FORK_US: i64 = 250_000;

const CLAIM_RINGS_EVERY: Duration = Duration::from_secs(60);
const SUPERVISORS_CHANCE_US: i64 = 30_000_000;

/// News from the stream's task or from the disk thread.
pub(super) enum Signal {
    Stream { attempt: u64, news: Result<StreamResponse, Failure> },
    Disk(DiskReply),
    Rings(Vec<(Remains, Claim)>),
}

pub(super) struct Sender {
    shared: Arc<Shared>,
    assembler: Assembler,
    delivery: Delivery,
    transport: Transport,
    disk: Option<mpsc::Sender<Job>>,
    batch_timer: Timer,
    stale_timer: Timer,
    busy_until_us: i64,
    stop_at_us: Option<i64>,

    faults: FaultWatch,
    ring_timer: Timer,
    rings: Rings,
    /// How the game ended, if this SDK runs on its behalf.
    exit: Option<Exit>,
    /// Dumps, each with the mark by which it is safe.
    dumps: Vec<(u64, Dump)>,
    flushes: Vec<Flush>,
    /// The drops that a flush has already told of.
    drops_told: BTreeMap<(i32, i32), u64>,
}

#[derive(PartialEq)]
enum Rings {
    FirstLook,
    LaterLook,
    Idle,
}

enum Dump {
    /// With what the ring is told once it is safe: its reason, and where the ring stood.
    Own {
        mark: Option<(String, u64)>,
        safe: SyncSender<()>,
    },
    Recovered(Vec<Claim>),
}

struct Flush {
    /// `None` until the dead processes' rings have been looked for.
    mark: Option<u64>,
    until_us: i64,
    reply: SyncSender<Result<(), FlushError>>,
}

impl Sender {
    pub(super) fn new(
        shared: Arc<Shared>,
        session: Session,
        delivery: Delivery,
        transport: Transport,
        disk: Option<mpsc::Sender<Job>>,
        exit: Option<Exit>,
    ) -> Self {
        Self {
            assembler: Assembler::new(shared.clone(), session),
            delivery,
            transport,
            disk,
            batch_timer: Timer::new(shared.tuning.batch_interval, 0),
            stale_timer: Timer::new(shared.tuning.stale_after, 0),
            busy_until_us: 0,
            stop_at_us: None,
            faults: FaultWatch::default(),
            ring_timer: Timer::new(CLAIM_RINGS_EVERY, 0),
            rings: Rings::FirstLook,
            exit,
            dumps: Vec::new(),
            flushes: Vec::new(),
            drops_told: BTreeMap::new(),
            shared,
        }
    }

    pub(super) async fn run(mut self, mut signals: UnboundedReceiver<Signal>) {
        // Others' files are adopted first, so that an earlier dump of a crash is sent before the ring that repeats it.
        self.act(self.shared.clock.now_us());
        if !self.ask_disk(Job::ClaimRings) {
            self.on_rings(self.shared.clock.now_us(), Vec::new());
        }

        loop {
            let now_us = self.shared.clock.now_us();
            self.assemble(now_us);
            self.act(now_us);
            self.report(now_us);
            let is_finished = self.rings == Rings::Idle && self.delivery.is_finished();
            if self.stop_at_us.is_some_and(|stop_us| is_finished || now_us >= stop_us) {
                return;
            }

            let pause = if now_us < self.busy_until_us { LOOK_EVERY_WHEN_BUSY } else { LOOK_EVERY };
            let pause = self.stop_at_us.map_or(pause, |stop_us| pause.min(duration(stop_us - now_us)));
            tokio::select! {
                biased;
                Some(signal) = signals.recv() => self.on_signal(signal),
                () = self.shared.wake.notified() => {}
                () = tokio::time::sleep(pause) => {}
            }
            while let Ok(signal) = signals.try_recv() {
                self.on_signal(signal);
            }
        }
    }

    fn assemble(&mut self, now_us: i64) {
        // The commands are taken first, so that all that was recorded before one of them is read before it is obeyed.
        let commands = self.shared.take_commands();
        if self.stop_at_us.is_none() {
            self.shared.ring.mark_alive(now_us);
            self.shared.ring.forget_fork_before(now_us - OUTLIVES_FORK_US);
            self.faults.review(&self.shared, now_us);
            if self.assembler.advance(now_us) > BUSY_FROM {
                self.busy_until_us = now_us + BUSY_FOR_US;
            }
        }
        commands.into_iter().for_each(|command| self.obey(now_us, command));

        let is_due = self.batch_timer.is_due(now_us);
        self.seal(now_us, is_due);
        if self.ring_timer.is_due(now_us) && self.rings == Rings::Idle && self.ask_disk(Job::ClaimRings) {
            self.rings = Rings::LaterLook;
        }
    }

    fn obey(&mut self, now_us: i64, command: Command) {
        match command {
            Command::Diagnostic { diagnostic, run } => self.assembler.diagnostic(diagnostic, run),
            Command::Context(key, value) => self.assembler.session().set_context(key, value),
            Command::Event(event) => self.assembler.batcher().add(RecordKind::Event, event, |all| &mut all.events),
            Command::Report(report) => {
                let cap = self.shared.tuning.max_spooled_reports;
                if cap > 0 && self.delivery.unsent_reports() >= cap {
                    tracing::warn!(cap, "dropping a match report, since too many are unsent");
                    return self.shared.drops.count(RecordKind::MatchReport, DropReason::Capped);
                }
                self.assembler.batcher().add(RecordKind::MatchReport, report, |all| &mut all.match_reports);
                self.assembler.batcher().hurry();
                if cap > 0 {
                    self.seal(now_us, true);
                }
            }
            Command::Crash { crash, .. }
                if !crash.fatal && self.shared.ring.dumps() >= self.shared.tuning.max_dumps =>
            {
                self.shared.drops.count(RecordKind::Crash, DropReason::Capped);
            }
            Command::Crash { mut crash, safe } => {
                let at = self.shared.ring.dump(&mut crash);
                // A fatal one has not used up a number, so the ring's reader must not go back by one for it.
                let dump = Dump::Own { mark: (!crash.fatal).then(|| (crash.reason.clone(), at)), safe };
                self.send_dumps(now_us, vec![*crash], dump);
            }
            Command::Flush { until_us, reply } => {
                self.seal(now_us, true);
                self.delivery.retry_now();
                self.flushes.push(Flush { mark: None, until_us, reply });
            }
            Command::Shutdown { until_us } => {
                self.assembler.close(now_us);
                self.seal(now_us, true);
                self.delivery.close();
                self.stop_at_us = Some(until_us);
            }
        }
    }

    fn seal(&mut self, now_us: i64, all: bool) {
        for records in self.assembler.batcher().take(all) {
            self.delivery.add(now_us, &records, self.shared.drops.to_wire());
        }
    }

    fn send_dumps(&mut self, now_us: i64, crashes: Vec<Crash>, dump: Dump) {
        for crash in crashes {
            self.assembler.batcher().add(RecordKind::Crash, crash, |all| &mut all.crashes);
        }
        self.seal(now_us, true);
        self.delivery.retry_now();
        self.dumps.push((self.delivery.mark(), dump));
    }

    fn act(&mut self, now_us: i64) {
        if let Some(request) = self.delivery.next_disk_request(now_us) {
            self.ask_disk(Job::Spool(request));
        }
        while let Some(action) = self.delivery.next_network_action(now_us) {
            self.transport.perform(action);
        }
    }

    fn ask_disk(&self, job: Job) -> bool {
        self.disk.as_ref().is_some_and(|disk| disk.send(job).is_ok())
    }

    fn on_signal(&mut self, signal: Signal) {
        let now_us = self.shared.clock.now_us();
        match signal {
            Signal::Stream { attempt, .. } if !self.transport.is_current(attempt) => {}
            Signal::Stream { news: Ok(response), .. } => self.delivery.on_response(now_us, &response),
            Signal::Stream { news: Err(failure), .. } => self.delivery.on_failure(now_us, failure),
            Signal::Disk(reply) => self.delivery.on_disk_reply(now_us, reply),
            Signal::Rings(rings) => self.on_rings(now_us, rings),
        }
    }

    fn on_rings(&mut self, now_us: i64, mut rings: Vec<(Remains, Claim)>) {
        // A supervisor knows more about a death than a neighbour does, and is quick, so it gets the first chance.
        let is_later_look = std::mem::replace(&mut self.rings, Rings::Idle) == Rings::LaterLook;
        let (exit, anchor_unix_us) = (self.exit.take(), self.shared.clock.anchor_unix_us);
        let is_own = |dead: &Remains| exit.as_ref().is_some_and(|exit| exit.watcher == dead.watcher);
        let is_left_to_supervisor = |dead: &Remains| {
            let dead_us =
                (anchor_unix_us + now_us).saturating_sub(dead.anchor_unix_us.saturating_add(dead.crash.time_us));
            !dead.watcher.is_empty()
                && (is_later_look || dead.clean)
                && !is_own(dead)
                && dead_us <= SUPERVISORS_CHANCE_US
        };
        rings.retain(|(dead, _)| !is_left_to_supervisor(dead));
        rings.sort_by_key(|(dead, _)| dead.anchor_unix_us);

        let (mut remains, claims): (Vec<_>, Vec<_>) = rings.into_iter().unzip();
        let is_watched = |dead: &Remains| !dead.watcher.is_empty() && is_own(dead);
        // Of the last process's sessions, its end belongs to one that was still running, if there was one.
        let last_process_id = remains.iter().rfind(|dead| is_watched(dead)).map(|dead| dead.process_id);
        let was_running = |dead: &Remains| is_watched(dead) && !dead.clean && Some(dead.process_id) == last_process_id;
        let watched = remains.iter().rposition(was_running).or_else(|| remains.iter().rposition(is_watched));
        let watched = watched.map(|index| remains.remove(index));
        let others = remains.into_iter().filter(|dead| !dead.clean && !dead.ended_with_fork);
        let mut crashes: Vec<_> = others.map(|dead| dead.into_crash(anchor_unix_us)).collect();

        if let Some(exit) = exit {
            let unended = watched
                .as_ref()
                .filter(|dead| !dead.clean)
                .map(|dead| (dead.crash.session_id.clone(), dead.crash.server.clone()));
            let crash = exit.into_crash(watched, anchor_unix_us, now_us);
            let (stopped_session_id, stopped_server) = unended.filter(|_| crash.is_none()).unzip();
            crashes.extend(crash);
            // A supervisor is no server of its own.
            if let Some(server) = stopped_server.flatten().or_else(|| crashes.last()?.server.clone()) {
                self.delivery.speak_for(server);
            }
            // Without this, a game that a signal has stopped would seem to have fallen silent.
            if let Some(stopped_session_id) = stopped_session_id {
                let stop = v1::Session { time_us: now_us, ended: true, stopped_session_id, ..v1::Session::default() };
                self.assembler.batcher().add(RecordKind::Session, stop, |all| &mut all.sessions);
            }
        }
        if !crashes.is_empty() || !claims.is_empty() {
            self.send_dumps(now_us, crashes, Dump::Recovered(claims));
        }
    }

    /// Publishes the status, and answers those who wait.
    fn report(&mut self, now_us: i64) {
        let mut status = self.delivery.status(now_us);
        status.dropped.extend(self.shared.drops.to_wire().iter().map(Dropped::from_wire));
        let stale = status.oldest_unsent.filter(|&age| age >= self.shared.tuning.stale_after);
        if let Some(age) = stale.filter(|_| self.stale_timer.is_due(now_us)) {
            tracing::warn!(
                seconds = age.as_secs(),
                batches = status.queued_batches,
                "unsent telemetry is growing stale"
            );
        }
        *lock(&self.shared.status) = status;
        let (events, results) = self.delivery.backlog();
        self.shared.events_backlogged.store(events, Relaxed);
        self.shared.results_backlogged.store(results, Relaxed);

        let safe: Vec<_> = self.dumps.extract_if(.., |(mark, _)| self.delivery.results_are_safe(*mark)).collect();
        for (_, dump) in safe {
            match dump {
                Dump::Own { mark, safe } => {
                    mark.into_iter().for_each(|(reason, at)| self.shared.ring.mark_dumped(&reason, at));
                    let _ = safe.try_send(());
                }
                Dump::Recovered(claims) => _ = self.ask_disk(Job::RemoveRings(claims)),
            }
        }

        let mut flushes = std::mem::take(&mut self.flushes);
        flushes.retain_mut(|flush| {
            let outcome = self.outcome(flush).filter(|_| now_us <= flush.until_us);
            // One that has timed out stays a while, so that its caller sees the timeout rather than a closed channel.
            outcome.map(|outcome| flush.reply.try_send(outcome)).is_none() && now_us < flush.until_us + 10_000_000
        });
        self.flushes = flushes;
    }

    fn outcome(&mut self, flush: &mut Flush) -> Option<Result<(), FlushError>> {
        if flush.mark.is_none() && self.rings != Rings::FirstLook {
            flush.mark = Some(self.delivery.mark());
        }
        if !self.delivery.is_settled(flush.mark?) {
            return self.delivery.key_refusal().map(|cause| Err(FlushError::KeyRefused(cause.to_owned())));
        }
        if self.shared.clock.now_us() > flush.until_us {
            return None;
        }

        let mut all = BTreeMap::<_, u64>::new();
        for drop in self.shared.drops.to_wire().into_iter().chain(self.delivery.given_up()) {
            *all.entry((drop.kind, drop.reason)).or_default() += drop.count;
        }
        let told = std::mem::replace(&mut self.drops_told, all.clone());
        let new = all.into_iter().map(|(key @ (kind, reason), count)| DropCount {
            kind,
            reason,
            count: count.saturating_sub(told.get(&key).copied().unwrap_or(0)),
        });
        // Spikes and long tasks over their caps are left out by design.
        let by_design =
            |drop: &DropCount| (drop.kind(), drop.reason()) == (RecordKind::FrameDetail, DropReason::Capped);
        let new: Vec<_> = new.filter(|drop| drop.count > 0 && !by_design(drop)).collect();

        let cause = new.iter().map(|drop| Dropped::from_wire(drop).to_string()).collect::<Vec<_>>().join(", ");
        Some(match new.iter().map(|drop| drop.count).sum() {
            0 => Ok(()),
            records => Err(FlushError::Dropped { records, cause }),
        })
    }
}
