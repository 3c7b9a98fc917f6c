//! Walking a tree, and checking each page on the way.

use std::collections::{BTreeMap, BTreeSet};

use bytes::Bytes;

use super::{Node, Pages, StoredRow, Widths, field, node::Pointer};
use crate::Result;

/// Offsets within a table's definition. The root and each width have a byte before them that says whether they are there.
const ROOT_AT: usize = 10;
const KEY_WIDTH_AT: usize = 43;
const VALUE_WIDTH_AT: usize = 48;

/// A table, or a list of tables.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Tree {
    root: Option<Pointer>,
    widths: Widths,
    /// How many rows it had when it was committed.
    pub(crate) rows: u64,
}

/// The tables that a list names.
#[derive(Debug, Default)]
pub(crate) struct Catalog {
    pub(crate) tables: BTreeMap<String, Tree>,
    /// If it is not, there may be more.
    pub(crate) is_whole: bool,
}

/// The keys that a page answers for. The default is all of them.
#[derive(Debug, Clone, Default)]
pub(crate) struct KeySpan {
    after: Option<Bytes>,
    through: Option<Bytes>,
}

/// Where a walk can go no deeper: at a leaf, or at a page of either kind that is damaged.
#[derive(Debug)]
pub(crate) struct Leaf {
    pub(crate) address: u64,
    pub(crate) bytes: u64,
    pub(crate) span: KeySpan,
    pub(crate) is_sound: bool,
    /// Of a damaged page, these are whatever it seems to hold.
    pub(crate) rows: Vec<StoredRow>,
}

/// Visits a tree's leaves in the order of their keys.
#[derive(Debug)]
pub(crate) struct Walk<'a> {
    pages: &'a Pages,
    widths: Widths,
    unvisited: Vec<(Pointer, KeySpan)>,
}

impl Tree {
    /// `root` starts with the root's page, its checksum and the number of rows.
    pub(super) fn parse(has_root: bool, root: &[u8]) -> Option<Self> {
        if !has_root {
            return Some(Self::default());
        }
        let (pointer, rows) = (Pointer::new(field(root, 0)?, field(root, 8)?)?, u64::from_le_bytes(field(root, 24)?));
        Some(Self { root: Some(pointer), widths: Widths::default(), rows })
    }

    /// The name and the tree of the table that a row of a list defines.
    pub(crate) fn defined_by(StoredRow { key, row }: &StoredRow) -> Option<(String, Self)> {
        let width = |at: usize| {
            let width = u32::from_le_bytes(field(row, at)?) as usize;
            Some((row[at - 1] != 0).then_some(width))
        };
        let widths = Widths { key: width(KEY_WIDTH_AT)?, value: width(VALUE_WIDTH_AT)? };
        let tree = Self::parse(row[ROOT_AT - 1] != 0, &row[ROOT_AT..])?;
        Some((str::from_utf8(key).ok()?.to_owned(), Self { widths, ..tree }))
    }

    pub(crate) fn walk(self, pages: &Pages) -> Walk<'_> {
        Walk {
            pages,
            widths: self.widths,
            unvisited: self.root.map(|it| (it, KeySpan::default())).into_iter().collect(),
        }
    }

    /// Whether every page is sound that it does not share with what it was `before`. It goes level by level, and so
    /// reads little more than the pages that differ.
    pub(super) fn has_sound_changes(&self, before: Option<&Self>, pages: &Pages) -> Result<bool> {
        let mut old: BTreeSet<Pointer> = before.and_then(|tree| tree.root).into_iter().collect();
        let mut new: BTreeSet<Pointer> = self.root.into_iter().collect();
        while !new.is_empty() {
            let (old_below, _) = children(old.difference(&new), self.widths, pages)?;
            let (new_below, are_sound) = children(new.difference(&old), self.widths, pages)?;
            if !are_sound {
                return Ok(false);
            }
            (old, new) = (old_below, new_below);
        }
        Ok(true)
    }
}

impl Catalog {
    pub(crate) fn read(pages: &Pages, list: Tree) -> Result<Self> {
        let (mut catalog, mut walk) = (Self { is_whole: true, ..Self::default() }, list.walk(pages));
        while let Some(leaf) = walk.next()? {
            catalog.is_whole &= leaf.is_sound;
            catalog.tables.extend(leaf.rows.iter().filter(|_| leaf.is_sound).filter_map(Tree::defined_by));
        }
        Ok(catalog)
    }
}

impl KeySpan {
    /// Whether it is that of a tree's root.
    pub(crate) fn is_whole(&self) -> bool {
        self.after.is_none() && self.through.is_none()
    }

    pub(crate) fn contains(&self, key: &[u8]) -> bool {
        self.after.as_ref().is_none_or(|after| key > after) && !self.ends_before(key)
    }

    pub(crate) fn ends_before(&self, key: &[u8]) -> bool {
        self.through.as_ref().is_some_and(|through| key > through)
    }

    /// The lowest key after it, unless it reaches to the end.
    pub(crate) fn next_key(&self) -> Option<Vec<u8>> {
        self.through.as_ref().map(|through| [through, &[0][..]].concat())
    }
}

impl Walk<'_> {
    pub(crate) fn next(&mut self) -> Result<Option<Leaf>> {
        self.next_among(|_, _| true)
    }

    /// Goes only into the pages that `is_wanted` says yes to, given the pointer to each and its keys.
    pub(crate) fn next_among(&mut self, mut is_wanted: impl FnMut(Pointer, &KeySpan) -> bool) -> Result<Option<Leaf>> {
        while let Some((pointer, span)) = self.unvisited.pop() {
            if !is_wanted(pointer, &span) {
                continue;
            }
            let (is_sound, rows) = match load(pointer, self.widths, self.pages)? {
                Some((Node::Branch { children, keys }, true)) => {
                    for (index, child) in children.into_iter().enumerate().rev() {
                        let after = index.checked_sub(1).map(|before| &keys[before]).or(span.after.as_ref());
                        let through = keys.get(index).or(span.through.as_ref());
                        self.unvisited.push((child, KeySpan { after: after.cloned(), through: through.cloned() }));
                    }
                    continue;
                }
                Some((Node::Leaf(rows), is_sound)) => (is_sound, rows),
                _ => (false, Vec::new()),
            };
            return Ok(Some(Leaf { address: pointer.address, bytes: pointer.bytes, span, is_sound, rows }));
        }
        Ok(None)
    }
}

/// The node that a page seems to hold, and whether it is sound.
fn load(pointer: Pointer, widths: Widths, pages: &Pages) -> Result<Option<(Node, bool)>> {
    let page = pages.read(pointer.address, pointer.bytes)?;
    Ok(Node::parse(&page, widths).map(|(node, used)| (node, pointer.matches(used))))
}

/// The children of those `parents` that are sound, and whether all are.
fn children<'a>(
    parents: impl Iterator<Item = &'a Pointer>,
    widths: Widths,
    pages: &Pages,
) -> Result<(BTreeSet<Pointer>, bool)> {
    let (mut all, mut are_sound) = (BTreeSet::new(), true);
    for parent in parents {
        match load(*parent, widths, pages)? {
            Some((Node::Branch { children, .. }, true)) => all.extend(children),
            Some((Node::Leaf(_), true)) => {}
            _ => are_sound = false,
        }
    }
    Ok((all, are_sound))
}
