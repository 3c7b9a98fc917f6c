//! Taking turns among the jobs on shared segments.

use std::cell::RefCell;

use matchspool_model::{
    Partitions,
    command::Command,
    segments::{FileList, SegmentStep},
};
use matchspool_state::{PendingErasure, segments::shared::Retired};

use super::{Footing, SharedSealer, auditing, expiring};
use crate::{
    Result, checking, erasing, merging, rolling_up,
    sweeping::MAX_DELETED,
    workshop::{Scope, Workshop},
};

/// What falls to one aggregator just now.
#[derive(Debug, Clone, Copy)]
pub struct Duty {
    /// Those that it owns.
    pub partitions: Partitions,
    /// The lowest [`reads_from`](SharedSealer::reads_from) of the aggregators that are in step.
    pub all_read_from: u64,
}

impl SharedSealer {
    /// Takes a step of the first job that is due, and returns its commands. Those must have been applied before the next call.
    pub fn due_step(&self, duty: Duty, now_ms: i64) -> matchspool_queue::Result<Vec<Command>> {
        let Some(footing) = self.footing()? else { return Ok(Vec::new()) };
        let commands = RefCell::new(Vec::new());
        let workshop = Workshop {
            state: &self.sealer.state,
            files: self.sealer.files(),
            now_ms,
            scope: Scope::Shared { partitions: Partitions::ALL, folder: &footing.folder },
            generation: footing.sharing.generation,
            has_loss: footing.has_loss,
            commit: &|more| {
                commands.borrow_mut().extend(more);
                Ok(())
            },
        };
        self.unless_files_fail(self.take_step(workshop, &footing, duty), now_ms)?;
        Ok(commands.into_inner())
    }

    /// `whole` has all shared segments in its scope.
    fn take_step(&self, whole: Workshop<'_>, footing: &Footing, duty: Duty) -> Result<bool> {
        let has_common_work = duty.partitions.includes_common_work();
        if has_common_work && expiring::step(whole)? {
            return Ok(true);
        }
        if self.sealer.trouble().is_some() {
            return Ok(false);
        }
        // Whoever deletes files waits for this aggregator's pins, so none vanishes under these jobs.
        let _pin = whole.files.pin();
        let suspect = self.sealer.shared_suspects.lock().pop_first();
        let own = Workshop { scope: Scope::Shared { partitions: duty.partitions, folder: &footing.folder }, ..whole };
        Ok(suspect.map_or(Ok(false), |path| checking::examine(whole, &path))?
            || (has_common_work && delete(whole, footing.log, duty.all_read_from)?)
            || (has_common_work && auditing::step(whole, footing, duty.partitions, &mut self.last_audit.lock())?)
            || rolling_up::step(own)?
            || erasing::step(own)?
            || merging::due(own)?.step(own)?)
    }
}

/// Deletes some of the retired files that no aggregator can be reading, and says whether there were any.
fn delete(workshop: Workshop<'_>, log: u64, all_read_from: u64) -> Result<bool> {
    let (retired, erasures) = workshop.state.store().read(|txn| Ok((Retired::all(txn)?, PendingErasure::all(txn)?)))?;
    let free = retired.into_iter().filter(|retired| retired.is_free(log, all_read_from, &erasures, workshop.now_ms));
    let files = Vec::from_iter(free.take(MAX_DELETED).map(|retired| retired.file));
    if files.is_empty() {
        return Ok(false);
    }
    let storage = workshop.files;
    storage.for_each(&files, |file| storage.delete(file))?;
    workshop.commit([SegmentStep::Deleted(FileList { files })]).map(|()| true)
}
