//! Looking for damage, which redb would not notice: it reads a page without checking it.

use std::{collections::BTreeMap, fs::File};

use prost::Message;
use redb::backends::FileBackend;

use crate::{
    Error, Format, Key, Loss, Losses, Result,
    format::{self, StoredFormat},
    loss,
    pages::{Catalog, Commit, Header, Leaf, PAGE_BYTES, Pages, StoredRow, Tree},
    row,
    transaction::{META, Suspects, VITAL_TABLES, suspect},
};

/// What a sound file holds.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Contents {
    /// How many rows each table has.
    pub rows: BTreeMap<String, u64>,
    /// What it had lost before, and no operator has acknowledged. A backup's also says when that was taken.
    pub loss: Option<Loss>,
}

/// Where a pass over all tables goes on.
#[derive(Debug, Clone, Default)]
pub(crate) struct Place {
    table: String,
    key: Vec<u8>,
}

/// Checks every page and every row of a store of this `format`, which no process has open. It changes nothing.
pub fn verify(file: File, format: Format) -> Result<Contents> {
    verify_and_visit(file, format, |_, _| {})
}

/// Like [`verify`], and it shows `visit` the table and the value of each row.
pub fn verify_and_visit(file: File, format: Format, mut visit: impl FnMut(&str, &[u8])) -> Result<Contents> {
    let pages = Pages::locked_for_reading(Box::new(FileBackend::new(file)))?;
    let commit = last_commit(&Header::read(&pages)?, &pages)?;
    check_redbs_own_tables(&pages, commit)?;

    let (mut contents, mut stored_format) = (Contents::default(), None);
    for (table, tree) in whole_catalog(&pages, commit.tables)? {
        let mut walk = tree.walk(&pages);
        while let Some(leaf) = walk.next()? {
            require_sound(&table, &leaf)?;
            for StoredRow { key, row } in &leaf.rows {
                let content = row::verified(&table, key, row).ok_or_else(|| damaged_page(&table, &leaf))?;
                visit(&table, content.value);
                if table == META && Key::from(&key[..]) == format::key() {
                    stored_format = StoredFormat::decode(content.value).ok();
                } else if table == META && Key::from(&key[..]) == loss::key() {
                    contents.loss = Losses::decode(content.value).unwrap_or_default().unacknowledged;
                }
            }
        }
        contents.rows.insert(table, tree.rows);
    }
    format.admit(&stored_format.ok_or_else(|| Error::Format("it is empty".into()))?)?;
    Ok(contents)
}

/// Whether a process has a store open on `file`.
pub fn is_in_use(file: File) -> bool {
    matches!(Pages::locked_for_reading(Box::new(FileBackend::new(file))), Err(Error::InUse))
}

/// Checks what redb and the store are about to build on, which is little whatever the size of the file.
pub(crate) fn before_opening(pages: &Pages) -> Result<()> {
    let header = Header::read(pages)?;
    if header.is_beyond_inspection() {
        return Ok(());
    }
    let commit = last_commit(&header, pages)?;
    check_redbs_own_tables(pages, commit)?;
    for (table, tree) in whole_catalog(pages, commit.tables)? {
        if VITAL_TABLES.contains(&table.as_str()) {
            check_tree(pages, &table, tree)?;
        }
    }
    if header.primary() == Some(commit) { Ok(()) } else { header.switch_primary(pages) }
}

/// Checks about `max_bytes` of the tables of `commit`, and returns where to go on, unless that was all. A row that is
/// damaged by itself becomes a suspect, and any other damage is an error.
pub(crate) fn scrub(
    pages: &Pages,
    commit: Commit,
    from: &Place,
    max_bytes: u64,
    suspects: &Suspects,
) -> Result<Option<Place>> {
    let mut bytes = 0;
    for (table, tree) in whole_catalog(pages, commit.tables)?.split_off(&from.table) {
        let mut walk = tree.walk(pages);
        while let Some(leaf) = walk.next_among(|_, span| table != from.table || !span.ends_before(&from.key))? {
            let is_damaged = |stored: &&StoredRow| row::verified(&table, &stored.key, &stored.row).is_none();
            let damaged: Vec<&StoredRow> = leaf.rows.iter().filter(is_damaged).collect();
            let is_astray = leaf.rows.iter().any(|stored| format::is_astray(&table, &stored.key));
            if damaged.len() != 1 || is_astray || !has_its_shape(&leaf, tree) {
                require_sound(&table, &leaf)?;
            }
            damaged.into_iter().try_for_each(|stored| suspect(&table, &stored.key, &stored.row, suspects))?;

            bytes += leaf.bytes;
            if let Some(key) = leaf.span.next_key().filter(|_| bytes >= max_bytes) {
                return Ok(Some(Place { table, key }));
            }
        }
    }
    Ok(None)
}

/// Whether redb can still find each row of a leaf in which one is damaged. If so, the rest of the page is good.
fn has_its_shape(leaf: &Leaf, tree: Tree) -> bool {
    let keys = || leaf.rows.iter().map(|stored| &stored.key);
    let has_its_count = match &leaf.rows[..] {
        rows if leaf.span.is_whole() => rows.len() as u64 == tree.rows,
        // Damage to the count of rows can make a full leaf seem to have a single short one.
        [only] => only.row.len() > PAGE_BYTES / 2,
        _ => true,
    };
    has_its_count && keys().is_sorted_by(|a, b| a < b) && keys().all(|key| leaf.span.contains(key))
}

pub(crate) fn damaged_header() -> Error {
    Error::Damaged("its header is not sound".into())
}

fn last_commit(header: &Header, pages: &Pages) -> Result<Commit> {
    if !header.is_sound() {
        return Err(damaged_header());
    }
    if !header.fits(pages) {
        return Err(Error::Damaged(format!("it is cut short, at {} bytes", pages.file_bytes())));
    }
    header.last_commit(pages)?.ok_or_else(damaged_header)
}

/// They say which pages are free, so damage to them would have redb overwrite rows.
fn check_redbs_own_tables(pages: &Pages, commit: Commit) -> Result<()> {
    whole_catalog(pages, commit.own_tables)?.into_iter().try_for_each(|(table, tree)| check_tree(pages, &table, tree))
}

fn check_tree(pages: &Pages, table: &str, tree: Tree) -> Result<()> {
    let mut walk = tree.walk(pages);
    while let Some(leaf) = walk.next()? {
        require_sound(table, &leaf)?;
    }
    Ok(())
}

fn whole_catalog(pages: &Pages, list: Tree) -> Result<BTreeMap<String, Tree>> {
    let catalog = Catalog::read(pages, list)?;
    if catalog.is_whole { Ok(catalog.tables) } else { Err(Error::Damaged("its list of tables is not sound".into())) }
}

fn require_sound(table: &str, leaf: &Leaf) -> Result<()> {
    if leaf.is_sound { Ok(()) } else { Err(damaged_page(table, leaf)) }
}

fn damaged_page(table: &str, leaf: &Leaf) -> Error {
    Error::Damaged(format!("the page at byte {} of the table {table:?} fails its checksum", leaf.address))
}
