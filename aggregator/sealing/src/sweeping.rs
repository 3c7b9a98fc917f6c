//! Deleting retired files, once no read can be using them.

use matchspool_model::segments::{FileList, SegmentFile, SegmentStep};
use matchspool_segments::Epoch;
use matchspool_state::segments::retired;

use crate::{Result, workshop::Workshop};

/// One step deletes no more than this.
pub(crate) const MAX_DELETED: usize = 256;

/// The files that are next to go.
#[derive(Debug, Default)]
pub(crate) struct Sweeper {
    /// They were retired before this epoch ended, so only its reads can be using them.
    waiting: Option<(Epoch, Vec<SegmentFile>)>,
}

impl Sweeper {
    /// Deletes some files, and says whether it could.
    pub(crate) fn step(&mut self, workshop: Workshop<'_>) -> Result<bool> {
        if self.waiting.is_none() {
            let retired = workshop.state.store().read(|txn| retired::all(txn))?.into_iter();
            let files: Vec<SegmentFile> = retired.take(MAX_DELETED).map(|retired| retired.file).collect();
            self.waiting = (!files.is_empty()).then(|| (workshop.files.end_epoch(), files));
        }
        let Some((_, files)) = self.waiting.take_if(|(epoch, _)| epoch.is_over()) else { return Ok(false) };

        // A file in a home that is no longer given is swept up if that is ever given again.
        let is_in_reach = |file: &&SegmentFile| workshop.files.homes().any(|home| home == file.home());
        let storage = workshop.files;
        storage.for_each(files.iter().filter(is_in_reach), |file| storage.delete(file))?;
        workshop.commit([SegmentStep::Deleted(FileList { files })]).map(|()| true)
    }
}
