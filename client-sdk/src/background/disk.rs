//! The thread that touches files.

use std::{
    sync::{
        Arc,
        mpsc::{self, RecvTimeoutError},
    },
    time::Duration,
};

use tokio::sync::mpsc::UnboundedSender;

use super::sender::Signal;
use crate::{
    assembly::Timer,
    delivery::{DiskRequest, Folder, Spool},
    ring::{Claim, RingFolder},
    shared::Shared,
};

const CHECK_RING_EVERY: Duration = Duration::from_millis(250);

pub(super) enum Job {
    Spool(DiskRequest),
    ClaimRings,
    RemoveRings(Vec<Claim>),
}

pub(super) struct Disk {
    shared: Arc<Shared>,
    spool: Spool<Folder>,
    rings: RingFolder,
    jobs: mpsc::Receiver<Job>,
    signals: UnboundedSender<Signal>,
}

impl Disk {
    /// The queue needs no bound, since the sender has at most one job of each kind under way.
    pub(super) fn new(
        shared: Arc<Shared>,
        folder: Folder,
        rings: RingFolder,
        signals: UnboundedSender<Signal>,
    ) -> (Self, mpsc::Sender<Job>) {
        let (queue, jobs) = mpsc::channel();
        (Self { shared, spool: Spool(folder), rings, jobs, signals }, queue)
    }

    /// Works until the sender is gone.
    pub(super) fn run(mut self) {
        let mut ring_timer = Timer::new(CHECK_RING_EVERY, 0);
        loop {
            let job = self.jobs.recv_timeout(CHECK_RING_EVERY);
            if ring_timer.is_due(self.shared.clock.now_us())
                && let Err(error) = self.shared.ring.replace_deleted_file()
            {
                tracing::debug!(%error, "the flight recorder's file was deleted, and cannot be made again");
            }
            let job = match job {
                Ok(job) => job,
                Err(RecvTimeoutError::Timeout) => continue,
                Err(RecvTimeoutError::Disconnected) => break,
            };
            let signal = match job {
                Job::Spool(request) => Signal::Disk(self.spool.serve(request)),
                Job::ClaimRings => Signal::Rings(self.rings.claim_dead(self.spool.0.noted_rings())),
                Job::RemoveRings(claims) => {
                    claims.into_iter().for_each(Claim::remove);
                    continue;
                }
            };
            let _ = self.signals.send(signal);
        }
        // A supervisor learns from a clean ring too.
        let keeps_ring = self.shared.is_watched || !self.shared.ring.is_clean();
        if !keeps_ring {
            self.shared.ring.remove_file();
        }
        self.spool.0.close(keeps_ring);
    }
}
