//! The SDK's threads. `matchspool` assembles and sends, and `matchspool-disk` does whatever a disk could stall. If slow
//! frames are sampled, `matchspool-slow` looks out for those.

mod disk;
mod pacing;
mod sampler;
mod sender;
mod transport;

use std::{
    cell::Cell,
    io,
    path::{self, PathBuf},
    sync::{Arc, atomic::Ordering::Release},
    thread::{self, JoinHandle},
    time::Duration,
};

use disk::Disk;
use matchspool_proto::{SOURCE_BYTES, namespace_fingerprint};
use sender::Sender;
use tokio::sync::mpsc;
use transport::Transport;
#[cfg(feature = "tls")]
pub(crate) use transport::causes;

use crate::{
    Config, Connection, Exit, Stacks, StartError, Status, WATCHER_VARIABLE,
    assembly::Session,
    delivery::{Delivery, DeliverySettings, Folder, Origin},
    forks, os,
    ring::{Geometry, Identity, Ring, RingFolder},
    shared::{Clock, Shared},
    stacks,
    value::cut_name,
};

thread_local! {
    static IS_OWN_THREAD: Cell<bool> = const { Cell::new(false) };
}

#[derive(Debug, Default)]
pub(crate) struct Threads(Vec<JoinHandle<()>>);

/// Starts a session, and returns its id. With `exit`, it only delivers what a game left behind.
pub(crate) fn start(config: Config, exit: Option<Exit>) -> Result<(String, Arc<Shared>, Threads), StartError> {
    let (key, endpoints) = config.check()?;
    let mut source = [0; SOURCE_BYTES];
    getrandom::fill(&mut source).map_err(|error| StartError::System(io::Error::other(error.to_string())))?;
    os::watch_process(forks::before_fork, forks::before_exit);

    let (id, clock, server) = (hex::encode(source), Clock::start(), config.server());
    let Config { tuning, places, stacks, .. } = config;
    let spool_dir = places.spool_dir.map(absolute);
    let ring_dir = absolute(places.ring_dir.unwrap_or_else(os::default_ring_dir));
    let rings = spool_dir.as_ref().map(|spool_dir| RingFolder::new(ring_dir, spool_dir, key.id()));

    let identity = Identity {
        session_id: id.clone(),
        anchor_unix_us: clock.anchor_unix_us,
        server: Some(server.clone()),
        watcher: cut_name(&std::env::var(WATCHER_VARIABLE).unwrap_or_default()).to_owned(),
        spool_dir: spool_dir.as_ref().and_then(|path| path.to_str()).unwrap_or_default().to_owned(),
        process_id: std::process::id(),
    };
    let is_watched = !identity.watcher.is_empty();
    let stacks = match stacks {
        _ if exit.is_some() => Stacks::Off,
        Some(chosen) => stacks::prepare(chosen),
        None => stacks::prepare(if is_watched { Stacks::Crashes } else { Stacks::Off }),
    };
    let geometry = Geometry { frame_slots: tuning.ring_frames, state_slots: tuning.ring_seconds };
    let ring = Ring::create(rings.as_ref().filter(|_| exit.is_none()), geometry, &identity);

    let namespace_fingerprint = namespace_fingerprint(&tuning.namespace);
    let origin = Origin { source, anchor_unix_us: clock.anchor_unix_us, server, namespace_fingerprint };
    let (signals, inbound) = mpsc::unbounded_channel();
    let transport = Transport::new(endpoints, key.id(), signals.clone());
    let delivery = Delivery::new(origin, key, DeliverySettings::new(places.endpoints, &tuning, spool_dir.is_some()));
    let status = Status { connection: Connection::Connecting, ..delivery.status(0) };
    let shared = Arc::new(Shared::new(tuning, clock, ring, status, stacks, is_watched));

    let mut threads = Threads::default();
    let spawn = || {
        let mut jobs = None;
        if let Some((spool_dir, rings)) = spool_dir.zip(rings) {
            let folder = Folder::new(spool_dir, id.clone(), shared.ring.path().map(PathBuf::from));
            let (disk, queue) = Disk::new(shared.clone(), folder, rings, signals);
            threads.spawn("matchspool-disk", move || disk.run())?;
            jobs = Some(queue);
        }

        if stacks == Stacks::All {
            let shared = shared.clone();
            threads.spawn("matchspool-slow", move || sampler::run(&shared))?;
        }

        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_io()
            .enable_time()
            .max_blocking_threads(2)
            // The runtime's end would wait for an idle one, which cannot end while Windows is unloading a DLL.
            .thread_keep_alive(Duration::ZERO)
            .thread_name("matchspool-dns")
            .build()?;
        let (shared, id) = (shared.clone(), id.clone());
        threads.spawn("matchspool", move || {
            let session = Session::new(id, exit.is_none());
            runtime.block_on(Sender::new(shared, session, delivery, transport, jobs, exit).run(inbound));
        })
    };
    if let Err(error) = os::with_signals_blocked(spawn) {
        shared.stopped.store(true, Release);
        shared.ring.mark_clean();
        threads.join(|| clock.now_us() > 1_000_000);
        return Err(StartError::System(error));
    }
    stacks::begin(&shared);
    Ok((id, shared, threads))
}

/// Whether this is one of the SDK's threads, which must not wait for the SDK or feed it.
pub(crate) fn is_own_thread() -> bool {
    IS_OWN_THREAD.get()
}

impl Threads {
    fn spawn(&mut self, name: &str, work: impl FnOnce() + Send + 'static) -> io::Result<()> {
        self.0.push(thread::Builder::new().name(name.to_owned()).spawn(move || {
            IS_OWN_THREAD.set(true);
            work();
        })?);
        Ok(())
    }

    /// Waits for the threads to end until it `is_late`. One that is stuck is then left to end by itself.
    pub(crate) fn join(self, is_late: impl Fn() -> bool) {
        for thread in self.0 {
            thread.thread().unpark();
            while !os::is_done(&thread) && !is_late() {
                thread::sleep(Duration::from_micros(500));
            }
            if os::is_done(&thread) {
                os::join(thread);
            } else {
                tracing::warn!(thread = thread.thread().name(), "a telemetry thread did not end in time");
                os::pin_module();
            }
        }
    }
}

/// The game may change its working folder later.
fn absolute(path: PathBuf) -> PathBuf {
    path::absolute(&path).unwrap_or(path)
}
