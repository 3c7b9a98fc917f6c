//! The thread that touches files.

use std::sync::mpsc;

use tokio::sync::mpsc::UnboundedSender;

use super::sender::Signal;
use crate::{
    delivery::{DiskRequest, Folder, Spool},
    ring::{Claim, RingFolder},
};

pub(super) enum Job {
    Spool(DiskRequest),
    ClaimRings,
    RemoveRings(Vec<Claim>),
}

pub(super) struct Disk {
    spool: Spool<Folder>,
    rings: RingFolder,
    jobs: mpsc::Receiver<Job>,
    signals: UnboundedSender<Signal>,
}

impl Disk {
    /// The queue needs no bound, since the sender has at most one job of each kind under way.
    pub(super) fn new(
        folder: Folder,
        rings: RingFolder,
        signals: UnboundedSender<Signal>,
    ) -> (Self, mpsc::Sender<Job>) {
        let (queue, jobs) = mpsc::channel();
        (Self { spool: Spool(folder), rings, jobs, signals }, queue)
    }

    /// Works until the sender is gone.
    pub(super) fn run(mut self) {
        for job in self.jobs {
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
        self.spool.0.close();
    }
}
