//! How much the segments take. Every commit asks, so the manifest is added up as it changes.

use matchspool_model::segments::{Home, Segment, SegmentKind};
use matchspool_queue::{Key, KeyRange, Read, Result, Table, WriteTxn};
use prost::Message;

use super::retired;

/// By project and kind.
const TOTALS: Table<Total> = Table::new("local/segment_totals");

/// What some segments come to.
#[derive(Clone, Copy, PartialEq, Message)]
pub struct Total {
    /// How many there are.
    #[prost(uint64, tag = "1")]
    pub files: u64,
    /// The size of those that count against the limits.
    #[prost(uint64, tag = "2")]
    pub bytes: u64,
    /// The part of that which is in the object store.
    #[prost(uint64, tag = "3")]
    pub(crate) bucket_bytes: u64,
    /// The size of those in the folder, whether they count or not.
    #[prost(uint64, tag = "4")]
    pub(crate) folder_bytes: u64,
    /// How many a cluster shares. They are in none of the figures above.
    #[prost(uint64, tag = "5")]
    pub shared_files: u64,
    /// The size of those.
    #[prost(uint64, tag = "6")]
    pub shared_bytes: u64,
}

/// The total of each project and kind.
#[derive(Debug, Default)]
pub struct Totals {
    rows: Vec<(String, SegmentKind, Total)>,
    retired_folder_bytes: u64,
}

impl Totals {
    /// Those of this snapshot.
    pub fn load(txn: &impl Read) -> Result<Self> {
        let rows = TOTALS.list(txn, &KeyRange::all(), usize::MAX)?.into_iter().filter_map(|(key, total)| {
            let mut parts = key.parts();
            let (project, number) = (parts.text(), parts.number());
            Some((project, *SegmentKind::ALL.get(usize::try_from(number).ok()?)?, total))
        });
        Ok(Self { rows: rows.collect(), retired_folder_bytes: retired::folder_bytes(txn)? })
    }

    /// Of all projects and kinds.
    pub fn sum(&self) -> Total {
        let retired = Total { folder_bytes: self.retired_folder_bytes, ..Total::default() };
        self.rows.iter().fold(retired, |sum, (_, _, total)| sum.combine(*total, u64::saturating_add))
    }

    /// Each project that has segments of this kind, with the size of those that count.
    pub(crate) fn by_project(&self, kind: SegmentKind) -> impl Iterator<Item = (&str, u64)> {
        self.rows.iter().filter(move |row| row.1 == kind).map(|(project, _, total)| (project.as_str(), total.bytes))
    }
}

impl Total {
    fn of(segment: &Segment) -> Self {
        if segment.is_shared() {
            return Self { shared_files: 1, shared_bytes: segment.file.bytes, ..Self::default() };
        }
        let bytes_if = |holds: bool| if holds { segment.file.bytes } else { 0 };
        Self {
            files: 1,
            bytes: bytes_if(!segment.is_expired),
            bucket_bytes: bytes_if(!segment.is_expired && segment.file.home().is_remote()),
            folder_bytes: bytes_if(segment.file.home() == Home::Folder),
            ..Self::default()
        }
    }

    fn combine(self, other: Self, by: fn(u64, u64) -> u64) -> Self {
        Self {
            files: by(self.files, other.files),
            bytes: by(self.bytes, other.bytes),
            bucket_bytes: by(self.bucket_bytes, other.bucket_bytes),
            folder_bytes: by(self.folder_bytes, other.folder_bytes),
            shared_files: by(self.shared_files, other.shared_files),
            shared_bytes: by(self.shared_bytes, other.shared_bytes),
        }
    }
}

pub(super) fn add(txn: &WriteTxn<'_>, segment: &Segment) -> Result<()> {
    change(txn, segment, u64::saturating_add)
}

pub(super) fn remove(txn: &WriteTxn<'_>, segment: &Segment) -> Result<()> {
    change(txn, segment, u64::saturating_sub)
}

/// The project has no segment left.
pub(crate) fn remove_project(txn: &WriteTxn<'_>, project: &str) -> Result<()> {
    txn.remove_range(TOTALS.name(), &KeyRange::under(&Key::of(project)))
}

pub(super) fn clear(txn: &WriteTxn<'_>) -> Result<()> {
    txn.remove_range(TOTALS.name(), &KeyRange::all())
}

fn change(txn: &WriteTxn<'_>, segment: &Segment, by: fn(u64, u64) -> u64) -> Result<()> {
    let key = Key::of(&segment.project).number(segment.kind() as u64);
    TOTALS.update(txn, &key, |total| *total = total.combine(Total::of(segment), by))
}
