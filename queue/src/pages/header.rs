//! The start of the file, which holds the last two commits and says which of them counts.

use super::{Catalog, PAGE_BYTES, Pages, Tree, checksum, field};
use crate::Result;

const MAGIC: &[u8] = b"redb\x1a\n\xa9\r\n";
const VERSION: u8 = 3;

const FLAGS_AT: usize = 9;
const SECOND_SLOT_IS_PRIMARY: u8 = 1;
const WAS_NOT_CLOSED: u8 = 2;
const HAS_TWO_PHASES: u8 = 4;

/// Three numbers: the size of a page, and the pages in a region's header and in its body.
const SIZES_AT: usize = 12;
const SIZES: [u32; 3] = [PAGE_BYTES as u32, 0, 1 << 20];

/// Two numbers, which hold only in a file that was closed: its full regions, and the pages after those.
const LENGTH_AT: usize = 24;

const SLOTS_AT: [usize; 2] = [64, 192];
const SLOT_BYTES: usize = 128;

/// Offsets within a slot. Each root has a byte that says whether it is there.
const TABLES_ROOT_AT: (usize, usize) = (1, 8);
const OWN_TABLES_ROOT_AT: (usize, usize) = (2, 40);
const NUMBER_AT: usize = 104;
const CHECKSUM_AT: usize = 112;

#[derive(Debug)]
pub(crate) struct Header([u8; SLOTS_AT[1] + SLOT_BYTES]);

/// The roots of one commit.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Commit {
    number: u64,
    /// The list of the store's tables.
    pub(crate) tables: Tree,
    /// The list of the tables in which redb notes which pages are free.
    pub(crate) own_tables: Tree,
}

impl Header {
    pub(crate) fn read(pages: &Pages) -> Result<Self> {
        let mut header = Self([0; _]);
        let bytes = pages.read(0, header.0.len() as u64)?;
        header.0[..bytes.len()].copy_from_slice(&bytes);
        Ok(header)
    }

    /// Whether only redb can judge the file: it is of another version, or a commit of one phase was cut short.
    pub(crate) fn is_beyond_inspection(&self) -> bool {
        let versions = SLOTS_AT.map(|slot| self.0[slot]);
        let is_of_other_version = versions[0] == versions[1] && ![0, VERSION].contains(&versions[0]);
        let may_be_torn = self.0[FLAGS_AT] & (WAS_NOT_CLOSED | HAS_TWO_PHASES) == WAS_NOT_CLOSED;
        self.0.starts_with(MAGIC) && (is_of_other_version || may_be_torn)
    }

    pub(crate) fn is_sound(&self) -> bool {
        let sizes = SIZES.map(u32::to_le_bytes);
        let has_usual_start = self.0.starts_with(MAGIC) && self.0[SIZES_AT..].starts_with(sizes.as_flattened());
        has_usual_start && self.slots().iter().all(|slot| is_sound(slot))
    }

    /// Whether the file is as long as it should be, as far as the header knows.
    pub(crate) fn fits(&self, pages: &Pages) -> bool {
        let number = |at| field(&self.0, at).map_or(0, |bytes| u64::from(u32::from_le_bytes(bytes)));
        let data_pages = number(LENGTH_AT) * u64::from(SIZES[2]) + number(LENGTH_AT + size_of::<u32>());
        let is_long_enough = pages.file_bytes() / PAGE_BYTES as u64 > data_pages;
        pages.file_bytes().is_multiple_of(PAGE_BYTES as u64)
            && (is_long_enough || self.0[FLAGS_AT] & WAS_NOT_CLOSED != 0)
    }

    /// The commit that redb takes for the last.
    pub(crate) fn primary(&self) -> Option<Commit> {
        Commit::parse(self.slots()[0])
    }

    /// The last commit that is all there.
    ///
    /// A commit is written beside the primary one, and then a single bit makes it the primary. If that bit flips back,
    /// the file looks just as it does after a crash in between. So a later commit counts if all its pages are sound.
    pub(crate) fn last_commit(&self, pages: &Pages) -> Result<Option<Commit>> {
        match self.slots().map(Commit::parse) {
            [Some(primary), Some(other)] if other.number > primary.number && other.is_all_there(&primary, pages)? => {
                Ok(Some(other))
            }
            [primary, _] => Ok(primary),
        }
    }

    /// Makes the other commit the primary one.
    pub(crate) fn switch_primary(&self, pages: &Pages) -> Result<()> {
        pages.write_in_order(FLAGS_AT as u64, self.0[FLAGS_AT] ^ SECOND_SLOT_IS_PRIMARY)
    }

    /// The primary slot comes first.
    fn slots(&self) -> [&[u8]; 2] {
        let [first, second] = SLOTS_AT.map(|start| &self.0[start..start + SLOT_BYTES]);
        if self.0[FLAGS_AT] & SECOND_SLOT_IS_PRIMARY == 0 { [first, second] } else { [second, first] }
    }
}

impl Commit {
    /// A slot is small enough to put one flipped bit right by trying each.
    fn parse(slot: &[u8]) -> Option<Self> {
        let flipped = |bit: usize| {
            let mut slot = slot.to_vec();
            slot[bit / 8] ^= 1 << (bit % 8);
            slot
        };
        let slot = std::iter::once(slot.to_vec()).chain((0..8 * SLOT_BYTES).map(flipped)).find(|it| is_sound(it))?;
        let tree = |(flag_at, root_at): (usize, usize)| Tree::parse(slot[flag_at] != 0, &slot[root_at..]);
        let number = u64::from_le_bytes(field(&slot, NUMBER_AT)?);
        Some(Self { number, tables: tree(TABLES_ROOT_AT)?, own_tables: tree(OWN_TABLES_ROOT_AT)? })
    }

    /// Whether every page is sound that this commit does not share with the one `before`.
    fn is_all_there(&self, before: &Self, pages: &Pages) -> Result<bool> {
        for (old_list, new_list) in [(before.tables, self.tables), (before.own_tables, self.own_tables)] {
            let (old, new) = (Catalog::read(pages, old_list)?, Catalog::read(pages, new_list)?);
            if !new.is_whole {
                return Ok(false);
            }
            for (name, tree) in &new.tables {
                if !tree.has_sound_changes(old.tables.get(name), pages)? {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }
}

fn is_sound(slot: &[u8]) -> bool {
    field(slot, CHECKSUM_AT) == Some(checksum(&slot[..CHECKSUM_AT]).to_le_bytes())
}
