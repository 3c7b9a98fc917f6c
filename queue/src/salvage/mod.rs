//! Building a new file from what can be read of a damaged one.
//!
//! Whatever the tree still leads to is exactly what was committed, and is taken first. Where a page is damaged, the keys
//! below it are a gap. Gaps are filled from [strays](strays): leaves that are found by reading the whole file.

mod strays;
mod tables;

use redb::Database;

use self::tables::Tables;
use crate::{
    Loss, Result, counters,
    pages::{Catalog, Header, Pages},
    quarantine,
    rebuild::Rebuild,
};

/// Fills the empty `target`, closes it, and returns what is lost. The new file remembers that.
pub(crate) fn salvage(pages: &Pages, target: Database) -> Result<Loss> {
    let commit = Header::read(pages)?.last_commit(pages)?;
    let catalog = commit.map(|commit| Catalog::read(pages, commit.tables)).transpose()?.unwrap_or_default();

    let mut tables = Tables::new(Rebuild::new(target), catalog.is_whole);
    for (name, tree) in &catalog.tables {
        tables.copy(name, *tree, pages)?;
    }
    if tables.has_gaps() {
        strays::fill_gaps(&mut tables, pages)?;
    }

    let (rebuild, outcome) = tables.finish();
    rebuild.finish(outcome.last_commit, |txn| {
        if outcome.has_lost_counters() || quarantine::has_vital_rows(txn)? {
            counters::leap(txn, outcome.last_commit)?;
        }
        quarantine::note_salvage(txn)?;
        let loss = outcome.settle(txn)?;
        loss.note(txn).map(|()| loss)
    })
}
