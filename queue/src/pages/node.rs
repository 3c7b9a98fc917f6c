//! One page of a tree.
//!
//! | Kind | After the kind's byte, a spare byte and a count of 2 bytes |
//! |---|---|
//! | Leaf | Where each key ends, where each value ends, the keys, the values |
//! | Branch | 4 spare bytes, each child's checksum, each child's page, where each key ends, the keys |
//!
//! The ends are left out for keys or values of a fixed width. A branch has one child more than it has keys.

use std::ops::Range;

use bytes::Bytes;

use super::{PAGE_BYTES, checksum, field};

const LEAF: u8 = 1;
const BRANCH: u8 = 2;
const COUNT_AT: usize = 2;
const LEAF_HEAD_BYTES: usize = 4;
const BRANCH_HEAD_BYTES: usize = 8;
const END_BYTES: usize = 4;

/// A page's number holds its place in its region, its region and, as a power of two, its size.
const INDEX_BITS: u64 = 20;
const REGION_BITS: u64 = 20;
const ORDER_SHIFT: u64 = 59;

/// Where a page is, and what it must hold.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Pointer {
    pub(super) address: u64,
    pub(super) bytes: u64,
    checksum: u128,
}

/// The widths of a table's keys and values, where they are fixed. In a store's own tables neither is.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Widths {
    pub(super) key: Option<usize>,
    pub(super) value: Option<usize>,
}

/// A row as a leaf holds it, checksum and all.
#[derive(Debug, Clone)]
pub(crate) struct StoredRow {
    pub(crate) key: Bytes,
    pub(crate) row: Bytes,
}

#[derive(Debug)]
pub(crate) enum Node {
    Leaf(Vec<StoredRow>),
    /// Each key is the highest that the child before it may hold.
    Branch {
        children: Vec<Pointer>,
        keys: Vec<Bytes>,
    },
}

impl Pointer {
    pub(super) fn new(page_number: [u8; 8], checksum: [u8; 16]) -> Option<Self> {
        let number = u64::from_le_bytes(page_number);
        let order = number >> ORDER_SHIFT;
        let index = number & ((1 << INDEX_BITS.checked_sub(order)?) - 1);
        let region = (number >> INDEX_BITS) & ((1 << REGION_BITS) - 1);
        // The header has the first page.
        let page = 1 + (region << INDEX_BITS) + (index << order);
        let page_bytes = PAGE_BYTES as u64;
        Some(Self { address: page * page_bytes, bytes: page_bytes << order, checksum: u128::from_le_bytes(checksum) })
    }

    /// Whether `used`, the part of a page that a node takes, is what this points to.
    pub(super) fn matches(&self, used: &[u8]) -> bool {
        checksum(used) == self.checksum
    }
}

impl Node {
    /// The node that `page` seems to hold, and the part of the page that it takes.
    pub(crate) fn parse(page: &Bytes, widths: Widths) -> Option<(Self, &[u8])> {
        let (node, end) = match *page.first()? {
            LEAF => parse_leaf(page, widths)?,
            BRANCH => parse_branch(page, widths)?,
            _ => return None,
        };
        Some((node, &page[..end]))
    }
}

/// How long the leaf of a store's table is that seems to start with `first_page`.
pub(crate) fn leaf_bytes(first_page: &[u8]) -> Option<u64> {
    let count = count(first_page).filter(|_| first_page[0] == LEAF)?;
    field(first_page, LEAF_HEAD_BYTES + (2 * count - 1) * END_BYTES).map(|end| u32::from_le_bytes(end).into())
}

fn parse_leaf(page: &Bytes, widths: Widths) -> Option<(Node, usize)> {
    let count = count(page)?;
    let ends_bytes = |width: Option<usize>| if width.is_none() { count * END_BYTES } else { 0 };
    let value_ends_at = LEAF_HEAD_BYTES + ends_bytes(widths.key);
    let keys = pieces(page, count, widths.key, LEAF_HEAD_BYTES, value_ends_at + ends_bytes(widths.value))?;
    let values = pieces(page, count, widths.value, value_ends_at, keys.last()?.end)?;
    let end = values.last()?.end;
    let rows = keys.into_iter().zip(values).map(|(key, row)| StoredRow { key: page.slice(key), row: page.slice(row) });
    Some((Node::Leaf(rows.collect()), end))
}

fn parse_branch(page: &Bytes, widths: Widths) -> Option<(Node, usize)> {
    let count = count(page)?;
    let numbers_at = BRANCH_HEAD_BYTES + (count + 1) * size_of::<u128>();
    let key_ends_at = numbers_at + (count + 1) * size_of::<u64>();
    let child = |index: usize| {
        let number = field(page, numbers_at + index * size_of::<u64>())?;
        Pointer::new(number, field(page, BRANCH_HEAD_BYTES + index * size_of::<u128>())?)
    };
    let children = (0..=count).map(child).collect::<Option<_>>()?;
    let keys_at = key_ends_at + if widths.key.is_none() { count * END_BYTES } else { 0 };
    let keys = pieces(page, count, widths.key, key_ends_at, keys_at)?;
    let end = keys.last()?.end;
    Some((Node::Branch { children, keys: keys.into_iter().map(|key| page.slice(key)).collect() }, end))
}

fn count(page: &[u8]) -> Option<usize> {
    Some(usize::from(u16::from_le_bytes(field(page, COUNT_AT)?))).filter(|count| *count > 0)
}

/// Where each of `count` keys or values lies. They follow one another from `start`.
fn pieces(
    page: &[u8],
    count: usize,
    width: Option<usize>,
    ends_at: usize,
    mut start: usize,
) -> Option<Vec<Range<usize>>> {
    let mut next = |index: usize| {
        let end = match width {
            Some(width) => start.checked_add(width)?,
            None => u32::from_le_bytes(field(page, ends_at + index * END_BYTES)?) as usize,
        };
        (start <= end && end <= page.len()).then(|| std::mem::replace(&mut start, end)..end)
    };
    (0..count).map(&mut next).collect()
}
