//! How much each table holds, and how much of the file that takes.
//!
//! redb can tell its true use of pages only by walking every tree, so it is estimated from the rows as they are written.

use std::collections::BTreeMap;

const PAGE_BYTES: u64 = 4096;

/// What a page spends on finding one of its rows.
const ROW_OVERHEAD_BYTES: u64 = 8;

/// The size of every table that has rows.
#[derive(Clone, PartialEq, prost::Message)]
pub struct Usage {
    /// By table: the bytes in its rows, keys and checksums included.
    #[prost(btree_map = "string, uint64", tag = "1")]
    bytes: BTreeMap<String, u64>,
    /// By table: the bytes in the pages that hold those rows.
    #[prost(btree_map = "string, uint64", tag = "2")]
    footprints: BTreeMap<String, u64>,
    /// How many commits the file has had, which numbers them. Version 1 did not count.
    #[prost(uint64, tag = "3")]
    pub(crate) commits: u64,
}

/// The part of the file that a row of `row_bytes`, key included, takes.
///
/// Small rows share pages, which a split leaves half empty. A large row has pages of its own, and redb rounds their
/// number up to a power of two.
pub fn footprint_of_row(row_bytes: usize) -> u64 {
    let stored_bytes = row_bytes as u64 + ROW_OVERHEAD_BYTES;
    if stored_bytes <= PAGE_BYTES / 2 { 2 * stored_bytes } else { stored_bytes.next_power_of_two() }
}

impl Usage {
    /// The bytes in one table's rows.
    pub fn bytes(&self, table: &str) -> u64 {
        self.bytes.get(table).copied().unwrap_or(0)
    }

    /// The part of the file that one table takes.
    pub fn footprint(&self, table: &str) -> u64 {
        self.footprints.get(table).copied().unwrap_or(0)
    }

    /// The part of the file that all tables take.
    pub fn total_footprint(&self) -> u64 {
        self.footprints.values().sum()
    }

    /// The names of the tables that have rows.
    pub fn tables(&self) -> impl Iterator<Item = &str> {
        self.bytes.keys().map(String::as_str)
    }

    pub(crate) fn add_row(&mut self, table: &str, row_bytes: usize) {
        add(&mut self.bytes, table, row_bytes as u64);
        add(&mut self.footprints, table, footprint_of_row(row_bytes));
    }

    /// The rows take their share of the table's footprint with them, and not what they were estimated at. That way an
    /// error in a footprint fades as the table's rows are replaced, and an empty table takes nothing.
    pub(crate) fn remove_rows(&mut self, table: &str, removed_bytes: usize) {
        let (Some(bytes), Some(footprint)) = (self.bytes.get_mut(table), self.footprints.get_mut(table)) else {
            return;
        };
        let left = bytes.saturating_sub(removed_bytes as u64);
        *footprint = (u128::from(*footprint) * u128::from(left) / u128::from(*bytes).max(1)) as u64;
        *bytes = left;
    }

    /// Leaves out the tables that are empty, and `own_table`, which holds this very figure.
    pub(crate) fn tidy(&mut self, own_table: &str) {
        self.bytes.retain(|table, bytes| *bytes > 0 && table != own_table);
        self.footprints.retain(|table, _| self.bytes.contains_key(table));
    }

    /// Gives a footprint to each table of a file that was written without them, as if its rows were all of one size.
    pub(crate) fn estimate_missing<E>(&mut self, count_rows: impl Fn(&str) -> Result<u64, E>) -> Result<(), E> {
        for (table, bytes) in &self.bytes {
            if !self.footprints.contains_key(table) {
                let rows = count_rows(table)?.max(1);
                self.footprints.insert(table.clone(), rows * footprint_of_row((bytes / rows) as usize));
            }
        }
        Ok(())
    }
}

fn add(figures: &mut BTreeMap<String, u64>, table: &str, more: u64) {
    // Nearly every write is to a table that has rows already, and then its name need not be copied.
    match figures.get_mut(table) {
        Some(figure) => *figure += more,
        None => drop(figures.insert(table.to_owned(), more)),
    }
}
