//! The handle that owns the SDK.

use std::{
    backtrace::Backtrace,
    sync::{
        Arc, Mutex,
        atomic::Ordering::{Acquire, Release},
        mpsc::{self, RecvTimeoutError},
    },
    time::{Duration, Instant},
};

use matchspool_proto::v1::Crash;

use crate::{
    Config, Connection, Counter, CrashReport, Diagnostic, EventType, Exit, FlushError, Gauge, Pass, Player, Recorder,
    Stacks, StartError, Status, Value,
    background::{self, Threads},
    deliver_remains, forks,
    lane::{self, Lane},
    registry::{MAX_COUNTERS, MAX_GAUGES, MAX_PASSES, Names, Shape, index_in},
    ring::Ring,
    shared::{Command, Shared, lock},
    stacks,
    value::{cut_name, micros},
};

/// A process's connection to the pipeline: one session, from [`start`](Self::start) to shutdown.
///
/// Clones are the same session, and dropping the last one shuts it down. Its methods may lock and allocate, so
/// register names before the game loop and record through a [`Recorder`]. In a forked child it does nothing.
#[derive(Debug, Clone)]
pub struct Telemetry {
    session: Option<Arc<Session>>,
}

#[derive(Debug)]
struct Session {
    id: String,
    /// For a crash that comes after the shutdown.
    config: Config,
    shared: Arc<Shared>,
    threads: Mutex<Option<Threads>>,
}

impl Telemetry {
    /// Checks the settings and starts the background threads. It waits for neither the collector nor the spool.
    pub fn start(config: Config) -> Result<Self, StartError> {
        Self::start_for(config, None)
    }

    /// An SDK that does nothing, for a game that carries on when [`start`](Self::start) fails.
    pub fn disabled() -> Self {
        Self { session: None }
    }

    /// Makes a recorder for one thread. Each has its own buffer, heartbeats and part of the flight recorder.
    pub fn recorder(&self) -> Recorder {
        let Some(shared) = self.shared() else { return Recorder::default() };
        shared.wait_for_closed_lanes();
        let (producer, consumer) = lane::buffer(shared.tuning.buffer_bytes);
        let lane = Arc::new(Lane::new(shared.ring.lane(shared.clock.now_us())));
        if shared.stacks == Stacks::All {
            lock(&shared.new_sampled_lanes).push(Arc::downgrade(&lane));
        }
        lock(&shared.new_lanes).push((lane.clone(), consumer));
        Recorder::new(shared.clone(), lane, producer)
    }

    /// Registers an event with the keys of its attributes. There can be 4,096 types of 64 keys each;
    /// the events of any other are dropped as invalid.
    pub fn event_type(&self, name: &str, keys: &[&str]) -> EventType {
        self.sampled_event_type(name, keys, 1.0)
    }

    /// Registers an event of which a random share `rate`, above 0 and up to 1, is kept. Counts allow for that.
    pub fn sampled_event_type(&self, name: &str, keys: &[&str], rate: f64) -> EventType {
        let shape = Shape::new(name, keys, rate);
        let register = |names: &mut Names, ring: &Ring| {
            names.event_type(shape, |index, shape| ring.name_event(index, shape)).to_bits()
        };
        EventType::from_bits(self.register(name, register))
    }

    /// Registers a part of the frame, such as `physics`. There can be 28.
    pub fn pass(&self, name: &str) -> Pass {
        Pass::from_bits(self.register(name, |names, ring| {
            Pass(index_in(&mut names.passes, MAX_PASSES, name, |index, name| ring.name_pass(index, name))).to_bits()
        }))
    }

    /// Registers a gauge, such as `entities`. There can be 64.
    pub fn gauge(&self, name: &str) -> Gauge {
        let register = |names: &mut Names, _: &Ring| index_in(&mut names.gauges, MAX_GAUGES, name, |_, _| ());
        Gauge::from_bits(self.register(name, |names, ring| Gauge(register(names, ring)).to_bits()))
    }

    /// Registers a counter, such as `guard_hits`. There can be 64.
    pub fn counter(&self, name: &str) -> Counter {
        let register = |names: &mut Names, _: &Ring| index_in(&mut names.counters, MAX_COUNTERS, name, |_, _| ());
        Counter::from_bits(self.register(name, |names, ring| Counter(register(names, ring)).to_bits()))
    }

    /// Registers a player outside any match. `id` is a GUID or an account id, and leaves the process only as a hash.
    pub fn player(&self, id: &str) -> Player {
        self.shared().map_or(Player::default(), |shared| shared.player(id))
    }

    /// Adds a fact about the host to the session, such as its GPU or network.
    pub fn set_context<'a>(&self, key: &str, value: impl Into<Value<'a>>) {
        if let Some(shared) = self.shared() {
            let value = value.into().to_wire_among(|player| shared.player_id(player));
            shared.offer(key.len(), Command::Context(cut_name(key).to_owned(), value));
        }
    }

    /// Sends a diagnostic under the run and the player that a recorder chose last.
    pub fn diagnostic(&self, diagnostic: Diagnostic) {
        if let Some(shared) = self.shared() {
            shared.current_diagnostic(diagnostic);
        }
    }

    /// Dumps the flight recorder, and waits until the dump is on disk or acked, but no longer than the
    /// [shutdown timeout](Config::shutdown_timeout). The game can carry on afterwards.
    pub fn crash(&self, reason: &str) {
        self.report_crash(CrashReport::new(reason));
    }

    /// Like [`crash`](Self::crash), with a message and a stack of the game's own. For a [fatal](CrashReport::fatal) one, it
    /// waits for the collector as well, since no thread will be left to send it.
    ///
    /// A fatal one is sent even after a shutdown, since an exception runs the game's cleanup before it is known to be uncaught.
    pub fn report_crash(&self, report: CrashReport) {
        let Some(shared) = self.shared() else {
            let ended = self.session.as_ref().filter(|session| report.crash.fatal && !session.shared.is_forked());
            return ended.map_or((), |session| session.report_after_end(report));
        };
        let (began, is_fatal) = (Instant::now(), report.crash.fatal);
        dump(shared, report.or_stack(|| stacks::of_caller(shared)));
        if is_fatal {
            shared.is_dying.store(true, Release);
            // What is not acked in time is in the spool, for the next start.
            let _ = self.flush(shared.tuning.shutdown_timeout.saturating_sub(began.elapsed()));
        }
    }

    /// Makes every panic a [`crash`](Self::crash) with its message and backtrace, after the existing hook has run.
    /// The hook stays installed, so do not use it in a module that shares its standard library and gets unloaded.
    pub fn install_panic_hook(&self) {
        let Some(shared) = self.shared().map(Arc::downgrade).filter(|_| !std::thread::panicking()) else { return };
        let earlier = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            earlier(panic);
            if let Some(shared) = shared.upgrade().filter(|shared| shared.is_running() && !background::is_own_thread())
            {
                let backtrace = Backtrace::force_capture().to_string();
                let report = CrashReport::new("panic").message(&stacks::describe_panic(panic)).backtrace(&backtrace);
                dump(&shared, report.or_stack(|| stacks::of_caller(&shared)));
            }
        }));
    }

    /// Notes the cause of an imminent death in the flight recorder, for whoever delivers it. Any part may be empty.
    ///
    /// This is the one call that is safe in a signal handler. It keeps 8 KiB of `stack` and, if [stacks](Config::stacks)
    /// are taken, the caller's own.
    pub fn note_death(&self, reason: &str, stack: &str, minidump_path: &str) {
        if let Some(shared) = self.shared()
            && shared.ring.note_death(reason, stack, minidump_path, shared.clock.now_us())
        {
            stacks::note_caller(shared);
        }
    }

    /// Sends everything recorded so far, and waits until a collector has stored it or `timeout` has passed.
    /// It returns early if the key is refused. A disabled SDK has nothing to flush, and succeeds.
    pub fn flush(&self, timeout: Duration) -> Result<(), FlushError> {
        let Some(shared) = self.shared() else {
            return if self.session.is_none() { Ok(()) } else { Err(FlushError::ShutDown) };
        };
        let (reply, outcome) = mpsc::sync_channel(1);
        shared.urge(Command::Flush { until_us: shared.clock.now_us() + micros(timeout), reply });
        outcome.recv_timeout(timeout).unwrap_or_else(|error| {
            let status = self.status();
            let cause = status.last_error.unwrap_or_else(|| format!("no answer from {}", status.endpoint));
            Err(match error {
                RecvTimeoutError::Timeout => FlushError::TimedOut { batches: status.queued_batches, cause },
                RecvTimeoutError::Disconnected => FlushError::ShutDown,
            })
        })
    }

    /// Ends the session within `timeout`: open runs get a last summary, open matches are abandoned, and what cannot
    /// be sent is spooled for the next start. With the collector known to be down, it waits only for the spool.
    ///
    /// The SDK's threads are then gone. If a stalled disk holds one, the SDK's code stays loaded for its sake.
    pub fn shutdown(&self, timeout: Duration) {
        if let Some(session) = &self.session {
            session.shutdown(timeout);
        }
    }

    /// Shuts down within the [shutdown timeout](Config::shutdown_timeout), as dropping the last clone would.
    pub fn close(&self) {
        self.session.iter().for_each(|session| session.shutdown(session.shared.tuning.shutdown_timeout));
    }

    /// How delivery is going.
    pub fn status(&self) -> Status {
        let Some(session) = self.session.as_ref().filter(|session| !session.shared.is_forked()) else {
            return Status::default();
        };
        let mut status = lock(&session.shared.status).clone();
        if !session.shared.is_running() {
            status.connection = Connection::ShutDown;
        }
        status
    }

    /// The session's id as the API shows it, or the empty string if the SDK is disabled.
    pub fn session_id(&self) -> &str {
        self.session.as_ref().map_or("", |session| &session.id)
    }

    /// With `exit`, it starts on behalf of a game that has ended, and is no session of its own.
    pub(crate) fn start_for(config: Config, exit: Option<Exit>) -> Result<Self, StartError> {
        if !config.tuning.enabled {
            return Ok(Self::disabled());
        }
        let (id, shared, threads) = background::start(config.clone(), exit)?;
        forks::watch(&shared);
        Ok(Self { session: Some(Arc::new(Session { id, config, shared, threads: Mutex::new(Some(threads)) })) })
    }

    pub(crate) fn shared(&self) -> Option<&Arc<Shared>> {
        self.session.as_ref().map(|session| &session.shared).filter(|shared| shared.is_running())
    }

    pub(crate) fn is_disabled(&self) -> bool {
        self.session.is_none()
    }

    /// Runs `register`, whose answer is a handle's bits, and warns if that is 0.
    fn register<B: Default + PartialEq>(&self, name: &str, register: impl FnOnce(&mut Names, &Ring) -> B) -> B {
        let Some(shared) = self.shared() else { return B::default() };
        let bits = register(&mut lock(&shared.names), &shared.ring);
        if bits == B::default() {
            tracing::warn!(name = cut_name(name), "not registered: the name is empty, or a limit is reached");
        }
        bits
    }
}

impl Session {
    /// The session's own threads are gone, so another SDK is started on its behalf.
    fn report_after_end(&self, report: CrashReport) {
        let Shared { clock, ring, tuning, .. } = &*self.shared;
        let (session_id, server) = (self.id.clone(), Some(self.config.server()));
        let mut crash = Crash { time_us: clock.now_us(), session_id, server, ..report.crash };
        ring.dump(&mut crash);
        let exit = Exit::reported(crash, clock.anchor_unix_us);
        if let Err(error) = deliver_remains(self.config.clone(), exit, tuning.shutdown_timeout) {
            tracing::warn!(%error, "a crash after the shutdown cannot be reported");
        }
    }

    fn shutdown(&self, timeout: Duration) {
        let shared = &self.shared;
        if shared.is_forked() {
            return forks::child_leaves(shared);
        }
        let Some(threads) = lock(&self.threads).take() else { return };
        shared.stopped.store(true, Release);
        if !stacks::end(shared) && !shared.is_dying.load(Acquire) {
            shared.ring.mark_clean();
        }
        forks::stop_watching(shared);

        // The sender stops a little early, to leave time for both threads to end.
        let until_us = shared.clock.now_us() + micros(timeout);
        shared.urge(Command::Shutdown { until_us: until_us - (micros(timeout) / 5).min(100_000) });
        threads.join(|| shared.clock.now_us() >= until_us);
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if self.shared.is_forked() {
            forks::child_leaves(&self.shared);
            // The handles name threads that do not exist in this process.
            return std::mem::forget(self.threads.get_mut().map(Option::take));
        }
        if std::thread::panicking() && self.shared.is_running() && !self.shared.ring.was_just_dumped() {
            let (message, stack) = stacks::own_panic(&self.shared).unwrap_or_default();
            dump(&self.shared, CrashReport::new("panic").message(&message).or_stack(|| stack));
        }
        self.shutdown(self.shared.tuning.shutdown_timeout);
    }
}

fn dump(shared: &Shared, report: CrashReport) {
    let crash = Crash { time_us: shared.clock.now_us(), ..report.crash };
    let (safe, is_safe) = mpsc::sync_channel(1);
    shared.urge(Command::Crash { crash: Box::new(crash), safe });
    let _ = is_safe.recv_timeout(shared.tuning.shutdown_timeout);
}
