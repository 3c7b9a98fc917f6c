//! The tables of a new file as they fill, and what each still lacks.

use std::collections::BTreeMap;

use bytes::Bytes;
use prost::Message;

use crate::{
    Key, KeyRange, Log, Loss, Read, Result, Usage, WriteTxn,
    counters::COUNTERS,
    database, format, log, loss,
    pages::{KeySpan, Pages, StoredRow, Tree},
    rebuild::Rebuild,
    row,
    transaction::META,
};

/// Takes the entries whose own log cannot be told.
const LOG_OF_STRAYS: &str = "(salvaged)";

pub(super) struct Tables {
    rebuild: Rebuild,
    outcome: Outcome,
    /// The size of each table, as the damaged file last noted it.
    usage: Option<Usage>,
}

/// What became of the tables.
#[derive(Default)]
pub(super) struct Outcome {
    tables: BTreeMap<String, Progress>,
    /// Whether the damaged file still listed all its tables.
    is_list_whole: bool,
    /// The highest number of a commit that was seen.
    pub(super) last_commit: u64,
    stray_entries: u64,
}

struct Progress {
    /// In the order of their keys.
    gaps: Vec<KeySpan>,
    missing: Missing,
    doubtful_rows: u64,
}

/// How much a table lacks.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Missing {
    Rows(u64),
    Bytes(u64),
    Unknown,
}

impl Tables {
    pub(super) fn new(rebuild: Rebuild, is_list_whole: bool) -> Self {
        Self { rebuild, outcome: Outcome { is_list_whole, ..Outcome::default() }, usage: None }
    }

    /// Takes the rows that a table's tree still leads to.
    pub(super) fn copy(&mut self, table: &str, tree: Tree, pages: &Pages) -> Result<()> {
        let mut progress = Progress { gaps: Vec::new(), missing: Missing::Rows(tree.rows), doubtful_rows: 0 };
        let mut walk = tree.walk(pages);
        while let Some(mut leaf) = walk.next()? {
            let is_astray = |stored: &StoredRow| !leaf.is_sound && format::is_astray(table, &stored.key);
            leaf.rows.retain(|stored| leaf.span.contains(&stored.key) && !is_astray(stored));
            let taken = self.store(table, &leaf.rows, &mut progress.missing)?;
            let are_rows_sound = taken == leaf.rows.len() as u64;
            // If no row explains the damage, the disk may have lost a write and left an earlier version of the page.
            if !leaf.is_sound && are_rows_sound {
                progress.doubtful_rows += taken;
            }
            if !leaf.is_sound || !are_rows_sound {
                progress.gaps.push(leaf.span);
            }
        }
        self.outcome.tables.insert(table.into(), progress);
        Ok(())
    }

    pub(super) fn is_list_whole(&self) -> bool {
        self.outcome.is_list_whole
    }

    pub(super) fn has_gaps(&self) -> bool {
        !self.is_list_whole() || self.with_gaps().next().is_some()
    }

    /// The names of the tables that have gaps.
    pub(super) fn with_gaps(&self) -> impl Iterator<Item = &str> {
        self.outcome.tables.iter().filter(|(_, progress)| !progress.gaps.is_empty()).map(|(name, _)| name.as_str())
    }

    pub(super) fn is_in_gap(&self, table: &str, key: &[u8]) -> bool {
        self.outcome.tables.get(table).is_some_and(|progress| progress.is_in_gap(key))
    }

    pub(super) fn usage(&self) -> Option<&Usage> {
        self.usage.as_ref()
    }

    /// Adds a table that the list may have named, as one gap, unless it is known. It had so many `bytes`, if that is known.
    pub(super) fn add_unlisted(&mut self, table: &str, bytes: Option<u64>) {
        let missing = bytes.map_or(Missing::Unknown, Missing::Bytes);
        let unlisted = Progress { gaps: vec![KeySpan::default()], missing, doubtful_rows: 0 };
        self.outcome.tables.entry(table.into()).or_insert(unlisted);
    }

    /// Takes those of a stray leaf's rows that lie in gaps, unless the table is complete or has rows among them.
    ///
    /// Leaves that belong together never overlap. So if the newest are offered first, an earlier version is turned away.
    pub(super) fn offer(&mut self, table: &str, mut rows: Vec<StoredRow>) -> Result<()> {
        let Some(progress) = self.outcome.tables.get(table) else { return Ok(()) };
        let mut missing = progress.missing;
        rows.retain(|stored| progress.is_in_gap(&stored.key));
        let (Some(first), Some(last)) = (rows.first(), rows.last()) else { return Ok(()) };
        let among = KeyRange::all().from(first.key[..].into()).before(Key::from(&last.key[..]).successor());
        if missing.is_nothing() || self.rebuild.write(|txn| has_rows(txn, table, &among))? {
            return Ok(());
        }
        let taken = self.store(table, &rows, &mut missing)?;
        if let Some(progress) = self.outcome.tables.get_mut(table) {
            (progress.missing, progress.doubtful_rows) = (missing, progress.doubtful_rows + taken);
        }
        Ok(())
    }

    /// Takes entries whose log cannot be told. Some may have been delivered, and a log's readers expect second copies.
    pub(super) fn add_stray_entries(&mut self, entries: Vec<Bytes>) -> Result<()> {
        self.outcome.stray_entries += entries.len() as u64;
        self.rebuild.write(|txn| Log::new(LOG_OF_STRAYS).append(txn, entries))
    }

    pub(super) fn finish(self) -> (Rebuild, Outcome) {
        (self.rebuild, self.outcome)
    }

    /// Stores the sound ones of `rows`, and returns how many they are.
    fn store(&mut self, table: &str, rows: &[StoredRow], missing: &mut Missing) -> Result<u64> {
        self.rebuild.write(|txn| {
            let mut taken = 0;
            for StoredRow { key, row } in rows {
                let Some(content) = row::verified(table, key, row) else { continue };
                self.outcome.last_commit = self.outcome.last_commit.max(content.commit);
                missing.lessen_by_row(key.len() + row.len());
                taken += 1;

                let key = Key::from(&key[..]);
                txn.put(table, &key, content.value)?;
                if table == META && key == database::usage_key() {
                    self.usage = Usage::decode(content.value).ok();
                }
            }
            Ok(taken)
        })
    }
}

impl Outcome {
    pub(super) fn has_lost_counters(&self) -> bool {
        self.tables.get(COUNTERS.name()).map_or(!self.is_list_whole, |progress| !progress.gaps.is_empty())
    }

    /// Makes each log's end agree with its rows, and counts what is lost.
    pub(super) fn settle(mut self, txn: &WriteTxn<'_>) -> Result<Loss> {
        let is_uncounted = !self.is_list_whole && self.tables.keys().all(|table| table == META);
        let mut loss = Loss { salvages: 1, is_uncounted, ..Loss::default() };
        let are_ends_sure = self.tables.get(log::ENDS.name()).is_some_and(|progress| progress.gaps.is_empty());
        for (table, progress) in self.tables.iter().filter(|(table, _)| *table != META) {
            loss.is_uncounted |= matches!(progress.missing, Missing::Unknown | Missing::Bytes(1..));
            if let Some(log) = Log::of_table(table) {
                log.mend_end(txn)?;
                let missing = if progress.gaps.is_empty() { 0 } else { log.missing_entries(txn)? };
                // The entries without a log are among the missing ones, unless they had been delivered.
                let found = missing.min(self.stray_entries);
                self.stray_entries -= found;
                loss.is_uncounted |= found > 0 || !(are_ends_sure || progress.missing.is_nothing());
                loss::add(&mut loss.entries, log.name(), missing - found);
            } else {
                loss::add(&mut loss.doubtful_rows, table, progress.doubtful_rows);
                if let Missing::Rows(rows) = progress.missing {
                    loss::add(&mut loss.rows, table, rows);
                }
            }
        }
        Ok(loss)
    }
}

impl Progress {
    fn is_in_gap(&self, key: &[u8]) -> bool {
        self.gaps.get(self.gaps.partition_point(|gap| gap.ends_before(key))).is_some_and(|gap| gap.contains(key))
    }
}

impl Missing {
    fn is_nothing(self) -> bool {
        matches!(self, Self::Rows(0) | Self::Bytes(0))
    }

    fn lessen_by_row(&mut self, row_bytes: usize) {
        match self {
            Self::Rows(rows) => *rows = rows.saturating_sub(1),
            Self::Bytes(bytes) => *bytes = bytes.saturating_sub(row_bytes as u64),
            Self::Unknown => {}
        }
    }
}

fn has_rows(txn: &impl Read, table: &str, range: &KeyRange) -> Result<bool> {
    let mut has_any = false;
    txn.scan(table, range, &mut |_, _| {
        has_any = true;
        std::ops::ControlFlow::Break(())
    })?;
    Ok(has_any)
}
