//! Moving files to where this aggregator keeps them: out of a restored backup or a cluster that it has left, or from the folder to an object store.

use matchspool_model::segments::Segment;
use matchspool_tables::Encoded;

use crate::{
    Result,
    workshop::{Workshop, change_of_entry, content, put},
};

/// Moves one file, and says whether any was due.
pub(crate) fn step(workshop: Workshop<'_>) -> Result<bool> {
    let Some(home) = workshop.files.homes().next().filter(|_| workshop.has_room()) else { return Ok(false) };
    let is_away = |segment: &Segment| segment.file.home() != home && !segment.is_lost;
    let Some(old) = workshop.manifest()?.into_iter().find(is_away) else { return Ok(false) };

    let content = content(workshop.state, workshop.files, &old.file)?;
    let new = put(workshop.files, Encoded { segment: old.clone(), content }, None)?;
    workshop.commit([change_of_entry(old, Some(new))]).map(|()| true)
}
