//! Finding the leaves that the tree no longer leads to, by reading the whole file.
//!
//! Free pages hold earlier versions of leaves, which look just like the current ones. A tagged row says which table it is
//! of and how new it is. A plain one says neither, so its table is known only if an earlier list of tables leads to it.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
};

use super::tables::Tables;
use crate::{
    Log, Result, log,
    pages::{Node, PAGE_BYTES, Pages, StoredRow, Tree, Widths, leaf_bytes},
    row::{self, Tag},
    transaction::META,
};

/// How much of the file is read at a time.
const READ_BYTES: u64 = 1 << 20;

/// No row is this large.
const MAX_LEAF_BYTES: u64 = 256 << 20;

/// Ends the definition of each of a store's tables, since it is the type of their values.
const DEFINITION_END: &[u8] = b"&[u8]";

/// A leaf that was found somewhere in the file.
#[derive(Debug, Clone, Copy)]
struct Stray {
    address: u64,
    bytes: u64,
    tag: Tag,
    /// The highest among its rows.
    commit: u64,
    rows: usize,
}

/// What reading the whole file has found.
#[derive(Default)]
struct Finds {
    strays: Vec<Stray>,
    /// From every list of tables, however old.
    definitions: Vec<(String, Tree)>,
}

pub(super) fn fill_gaps(tables: &mut Tables, pages: &Pages) -> Result<()> {
    let gap_tags: BTreeSet<Tag> = tables.with_gaps().map(Tag::of_table).collect();
    let mut finds =
        Finds::search(pages, |tag| !tables.is_list_whole() || tag == Tag::PLAIN || gap_tags.contains(&tag))?;
    finds.tag_plain_leaves(pages)?;
    // Of two equally new leaves, the fuller may have a row that was removed. The other could lack some that were not.
    finds.strays.sort_by_key(|stray| Reverse((stray.commit, stray.rows)));
    if !tables.is_list_whole() {
        finds.add_unlisted_tables(tables, pages)?;
    }

    let names: BTreeMap<Tag, String> = tables.with_gaps().map(|name| (Tag::of_table(name), name.into())).collect();
    let mut unplaced = Vec::new();
    for stray in &finds.strays {
        match names.get(&stray.tag) {
            Some(table) => tables.offer(table, stray.read(pages)?)?,
            None if stray.tag == Tag::PLAIN => unplaced.push(stray),
            None => {}
        }
    }
    rescue_entries(tables, &unplaced, pages)
}

/// The rows of a log can be told by their shape, so they are not lost for want of a table.
fn rescue_entries(tables: &mut Tables, plain_leaves: &[&Stray], pages: &Pages) -> Result<()> {
    let logs: Vec<Log> = tables.with_gaps().filter_map(Log::of_table).collect();
    let knows_no_table = tables.with_gaps().all(|table| table == META) && !tables.is_list_whole();
    let mut rescued = BTreeSet::new();
    for stray in plain_leaves.iter().filter(|_| knows_no_table || !logs.is_empty()) {
        for StoredRow { key, row } in stray.read(pages)? {
            let entries = row::unverified(&key, &row).and_then(|(_, content)| log::entries_of_row(&key, content.value));
            let is_missed = knows_no_table || logs.iter().any(|log| tables.is_in_gap(log.table(), &key));
            if let Some(entries) =
                entries.filter(|_| is_missed && rescued.insert((key.to_vec(), crc32fast::hash(&row))))
            {
                tables.add_stray_entries(entries)?;
            }
        }
    }
    Ok(())
}

impl Finds {
    fn search(pages: &Pages, is_wanted: impl Fn(Tag) -> bool) -> Result<Self> {
        let mut finds = Self::default();
        for start in (PAGE_BYTES as u64..pages.file_bytes()).step_by(READ_BYTES as usize) {
            let stretch = pages.read(start, READ_BYTES)?;
            for (address, page) in (start..).step_by(PAGE_BYTES).zip(stretch.chunks(PAGE_BYTES)) {
                // A leaf lies at a multiple of its size. Any other is data that only looks like one, and is not read.
                let is_aligned = |bytes: &u64| (address - PAGE_BYTES as u64).is_multiple_of(bytes.next_power_of_two());
                let Some(bytes) = leaf_bytes(page).filter(|bytes| *bytes <= MAX_LEAF_BYTES).filter(is_aligned) else {
                    continue;
                };
                let rows = read_leaf(pages, address, bytes)?;
                if rows.iter().all(|stored| stored.row.ends_with(DEFINITION_END)) {
                    finds.definitions.extend(rows.iter().filter_map(Tree::defined_by));
                }
                finds.strays.extend(Stray::of(address, bytes, &rows).filter(|stray| is_wanted(stray.tag)));
            }
        }
        Ok(finds)
    }

    /// Gives a plain leaf the tag of the table whose tree, in some earlier commit, leads to it.
    fn tag_plain_leaves(&mut self, pages: &Pages) -> Result<()> {
        if self.strays.iter().all(|stray| stray.tag != Tag::PLAIN) {
            return Ok(());
        }
        let mut visited = BTreeSet::new();
        for (table, tree) in &self.definitions {
            let mut walk = tree.walk(pages);
            while let Some(leaf) = walk.next_among(|pointer, _| visited.insert(pointer))? {
                let found = self.strays.binary_search_by_key(&leaf.address, |stray| stray.address);
                if let Some(index) = found.ok().filter(|_| leaf.is_sound) {
                    self.strays[index].tag = Tag::of_table(table);
                }
            }
        }
        Ok(())
    }

    /// Without a list, the store's own note of its tables' sizes says which there were.
    fn add_unlisted_tables(&self, tables: &mut Tables, pages: &Pages) -> Result<()> {
        tables.add_unlisted(META, None);
        for stray in self.strays.iter().filter(|stray| stray.tag == Tag::of_table(META)) {
            tables.offer(META, stray.read(pages)?)?;
        }
        let usage = tables.usage().cloned().unwrap_or_default();
        let names: BTreeSet<&str> = usage.tables().chain(self.definitions.iter().map(|(name, _)| &**name)).collect();
        let tags: BTreeSet<Tag> = names.iter().map(|name| Tag::of_table(name)).collect();
        let is_newer = |stray: &Stray| stray.commit > usage.commits && tags.contains(&stray.tag);
        let is_current = usage.commits > 0 && !self.strays.iter().any(is_newer);
        names.into_iter().for_each(|name| tables.add_unlisted(name, is_current.then(|| usage.bytes(name))));
        Ok(())
    }
}

impl Stray {
    /// `None` unless the rows agree on their table, as sound ones do.
    fn of(address: u64, bytes: u64, rows: &[StoredRow]) -> Option<Self> {
        let mut stray = Self { address, bytes, tag: Tag::PLAIN, commit: 0, rows: rows.len() };
        for StoredRow { key, row } in rows {
            let (tag, content) = row::unverified(key, row)?;
            if tag != Tag::PLAIN {
                if ![Tag::PLAIN, tag].contains(&stray.tag) {
                    return None;
                }
                (stray.tag, stray.commit) = (tag, stray.commit.max(content.commit));
            }
        }
        (!rows.is_empty()).then_some(stray)
    }

    fn read(&self, pages: &Pages) -> Result<Vec<StoredRow>> {
        read_leaf(pages, self.address, self.bytes)
    }
}

fn read_leaf(pages: &Pages, address: u64, bytes: u64) -> Result<Vec<StoredRow>> {
    match Node::parse(&pages.read(address, bytes)?, Widths::default()) {
        Some((Node::Leaf(rows), _)) => Ok(rows),
        _ => Ok(Vec::new()),
    }
}
