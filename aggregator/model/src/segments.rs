//! Segments: the Parquet files into which events, heartbeats and frame details are sealed, as the manifest knows them.

use std::collections::{BTreeMap, BTreeSet};

use prost::{Enumeration, Message, Oneof};

use crate::{DataKind, heartbeats::Point};

/// What a segment holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Enumeration)]
#[allow(missing_docs, reason = "the names say all")]
pub enum SegmentKind {
    Events = 0,
    Heartbeats = 1,
    Frames = 2,
}

/// Where a segment's file is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Enumeration)]
pub enum Home {
    /// In a folder beside the store.
    Folder = 0,
    /// In the object store.
    Bucket = 1,
    /// In the store's own rows, as in a backup or in a copy from another replica.
    Carried = 2,
    /// In the object store, in the folder of a cluster. Its path begins with that folder.
    Cluster = 3,
}

/// The type of an attribute's column.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Enumeration)]
#[allow(missing_docs, reason = "the names say all")]
pub enum AttributeType {
    Text = 0,
    Integer = 1,
    Float = 2,
    Flag = 3,
}

/// One file. It is never changed, and no other ever has its path.
#[derive(Clone, PartialEq, Eq, Hash, Message)]
pub struct SegmentFile {
    /// Where it is.
    #[prost(enumeration = "Home", tag = "1")]
    pub home: i32,
    /// Its path there, with `/` between the parts.
    #[prost(string, tag = "2")]
    pub path: String,
    /// Its size.
    #[prost(uint64, tag = "3")]
    pub bytes: u64,
    /// The XXH3 of all of it.
    #[prost(fixed64, tag = "4")]
    pub checksum: u64,
}

/// An entry of the manifest: some records of one project and kind.
#[derive(Clone, PartialEq, Message)]
pub struct Segment {
    /// Whose records they are.
    #[prost(string, tag = "1")]
    pub project: String,
    /// What they are.
    #[prost(enumeration = "SegmentKind", tag = "2")]
    pub kind: i32,
    /// The name of all its events. It is empty for a mixed segment, which has the names that a project has too many of.
    #[prost(string, tag = "3")]
    pub event_name: String,
    /// Its place in the order of sealing. A merged segment has that of its latest part.
    #[prost(uint64, tag = "4")]
    pub number: u64,
    /// Its file.
    #[prost(message, required, tag = "5")]
    pub file: SegmentFile,
    /// How many records the file has.
    #[prost(uint64, tag = "6")]
    pub rows: u64,
    /// About how much memory they take once read.
    #[prost(uint64, tag = "7")]
    pub plain_bytes: u64,
    /// What it ages by: when its latest record was stored or, for heartbeats, that record's own time.
    #[prost(int64, tag = "8")]
    pub stored_ms: i64,
    /// The time of its earliest record.
    #[prost(int64, tag = "9")]
    pub first_unix_us: i64,
    /// The time of its latest.
    #[prost(int64, tag = "10")]
    pub last_unix_us: i64,
    /// The [`Arrival`] of its first event.
    #[prost(int64, tag = "11")]
    pub first_arrival: i64,
    /// That of its last.
    #[prost(int64, tag = "12")]
    pub last_arrival: i64,
    /// The attributes of its events that have a column.
    #[prost(btree_map = "string, enumeration(AttributeType)", tag = "13")]
    pub attributes: BTreeMap<String, i32>,
    /// So many erasures have been carried out in it: see [`Erasure::number`](crate::Erasure::number).
    #[prost(uint64, tag = "14")]
    pub erasures_before: u64,
    /// Its heartbeats are to be rolled up, and no longer count against a limit.
    #[prost(bool, tag = "15")]
    pub is_expired: bool,
    /// Its first so many heartbeats are in the roll-ups by now, so every read passes over them.
    #[prost(uint64, tag = "16")]
    pub rolled_up_rows: u64,
    /// Its file is missing or damaged. Every read passes over it, unless the file comes back.
    #[prost(bool, tag = "17")]
    pub is_lost: bool,
    /// The builds that its events may be from, so that they can be offered without reading it.
    #[prost(string, repeated, tag = "18")]
    pub builds: Vec<String>,
    /// Set if all aggregators of a cluster share it. The owner of this partition merges and rewrites it.
    #[prost(uint32, optional, tag = "19")]
    pub partition: Option<u32>,
}

/// A batch's place in the order in which its project's events came.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Arrival {
    /// The number of the store's row that the batch was packed in.
    pub row: u64,
    /// Its index in that row.
    pub batch: u64,
}

/// One change to the manifest. It was worked out outside any transaction, so it is void if what it was worked out from has
/// changed. Its new files are then retired.
#[derive(Clone, PartialEq, Message)]
pub struct SegmentChange {
    /// The manifest's generation when the work began. That rises with whatever voids all work under way, such as a purge.
    #[prost(uint64, tag = "1")]
    pub generation: u64,
    /// What changes.
    #[prost(oneof = "SegmentStep", tags = "2, 3, 4, 5, 6, 7, 8")]
    pub step: Option<SegmentStep>,
}

/// What a [`SegmentChange`] does.
#[derive(Clone, PartialEq, Oneof)]
pub enum SegmentStep {
    /// Add segments, and remove the rows that they were made from.
    #[prost(message, tag = "2")]
    Seal(Seal),
    /// Put a segment in the place of some others.
    #[prost(message, boxed, tag = "3")]
    Replace(Box<Replace>),
    /// Have files deleted that the manifest does not name.
    #[prost(message, tag = "4")]
    Retire(FileList),
    /// Note that retired files have been deleted.
    #[prost(message, tag = "5")]
    Deleted(FileList),
    /// End the erasure with this number, since no file has its player any more.
    #[prost(uint64, tag = "6")]
    FinishErasure(u64),
    /// Add shared segments, which have the bulk records of the batches that follow in the same entry.
    #[prost(message, tag = "7")]
    Share(Share),
    /// Have the files in the cluster's folder deleted that the shared manifest does not name.
    #[prost(message, tag = "8")]
    Sweep(Sweep),
}

/// What a partition's owner has sealed for all of its cluster.
#[derive(Clone, PartialEq, Message)]
pub struct Share {
    /// The object store that the files are in.
    #[prost(string, tag = "1")]
    pub url: String,
    /// The commit numbers them.
    #[prost(message, repeated, tag = "2")]
    pub segments: Vec<Segment>,
}

/// What a look through a cluster's folder has found.
#[derive(Clone, PartialEq, Message)]
pub struct Sweep {
    /// The files that nothing named. Some may have been on their way into the manifest.
    #[prost(message, repeated, tag = "1")]
    pub files: Vec<SegmentFile>,
    /// How many erasures there had been before the look.
    #[prost(uint64, tag = "2")]
    pub erasures: u64,
}

/// Rows of the store, and the segments that take their place.
#[derive(Clone, PartialEq, Message)]
pub struct Seal {
    /// The rows' project.
    #[prost(string, tag = "1")]
    pub project: String,
    /// Their kind.
    #[prost(enumeration = "SegmentKind", tag = "2")]
    pub kind: i32,
    /// Their keys, less the project.
    #[prost(bytes = "vec", repeated, tag = "3")]
    pub rows: Vec<Vec<u8>>,
    /// The commit numbers them.
    #[prost(message, repeated, tag = "4")]
    pub segments: Vec<Segment>,
}

/// A merge, a rewrite, a move, a step of a roll-up, or a mere change to an entry.
#[derive(Clone, PartialEq, Message)]
pub struct Replace {
    /// The entries that go, as they were read.
    #[prost(message, repeated, tag = "1")]
    pub old: Vec<Segment>,
    /// The one that comes.
    #[prost(message, optional, tag = "2")]
    pub new: Option<Segment>,
    /// By an erasure's number: how many batches its player was taken out of.
    #[prost(btree_map = "uint64, uint64", tag = "3")]
    pub erased_batches: BTreeMap<u64, u64>,
    /// What the heartbeats that go add to the roll-ups.
    #[prost(message, repeated, tag = "4")]
    pub rollups: Vec<ServerPoint>,
}

/// Some heartbeats of one server, merged.
#[derive(Clone, PartialEq, Message)]
#[allow(missing_docs, reason = "the names say all")]
pub struct ServerPoint {
    #[prost(string, tag = "1")]
    pub server_id: String,
    #[prost(message, required, tag = "2")]
    pub point: Point,
}

/// Protobuf has no list in a oneof, only a message that holds one.
#[derive(Clone, PartialEq, Message)]
pub struct FileList {
    /// The files.
    #[prost(message, repeated, tag = "1")]
    pub files: Vec<SegmentFile>,
}

impl SegmentKind {
    /// Every kind.
    pub const ALL: [Self; 3] = [Self::Events, Self::Heartbeats, Self::Frames];

    /// The kind of segment that `data` is sealed into, if it is.
    pub fn of(data: DataKind) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.data() == data)
    }

    /// What its records are kept as.
    pub fn data(self) -> DataKind {
        match self {
            Self::Events => DataKind::Events,
            Self::Heartbeats => DataKind::Heartbeats,
            Self::Frames => DataKind::Frames,
        }
    }
}

impl Home {
    /// Whether it is in the object store.
    pub fn is_remote(self) -> bool {
        matches!(self, Self::Bucket | Self::Cluster)
    }
}

impl AttributeType {
    /// The narrowest type that can hold the values of both.
    pub fn widen(self, other: Self) -> Self {
        match (self, other) {
            _ if self == other => self,
            (Self::Integer, Self::Float) | (Self::Float, Self::Integer) => Self::Float,
            _ => Self::Text,
        }
    }

    /// Has the `known` types of some attributes, by name, hold `more` too.
    pub fn widen_all<'a>(known: &mut BTreeMap<String, Self>, more: impl IntoIterator<Item = (&'a str, Self)>) {
        for (name, other) in more {
            match known.get_mut(name) {
                Some(own) => *own = own.widen(other),
                None => _ = known.insert(name.into(), other),
            }
        }
    }
}

impl Segment {
    /// An entry names no more builds than this.
    pub const MAX_BUILDS: usize = 16;

    /// Names the last of `builds`, which are likely the latest.
    pub fn set_builds(&mut self, builds: &BTreeSet<String>) {
        self.builds = builds.iter().rev().take(Self::MAX_BUILDS).cloned().collect();
    }

    /// The attributes that have a column, in the order of their names.
    pub fn attribute_types(&self) -> impl Iterator<Item = (&str, AttributeType)> {
        let typed = |number: &i32| AttributeType::try_from(*number).unwrap_or_default();
        self.attributes.iter().map(move |(name, number)| (name.as_str(), typed(number)))
    }

    /// Whether it is a cluster's, and so changes only through the log.
    pub fn is_shared(&self) -> bool {
        self.partition.is_some()
    }

    /// What takes its place when retention gives it up. Heartbeats stay until they have been rolled up.
    pub fn once_expired(&self) -> Option<Self> {
        let stays = self.kind() == SegmentKind::Heartbeats && !self.is_lost;
        stays.then(|| Self { is_expired: true, ..self.clone() })
    }

    /// Whether it can have events of this name.
    pub fn may_have_events(&self, name: &str) -> bool {
        self.event_name.is_empty() || self.event_name == name
    }
}

impl Arrival {
    /// More batches than a row has room for.
    const BATCHES_PER_ROW: u64 = 1 << 12;

    /// That of the batch with this `index` among those that the owner of `partition` seals for its cluster at `now_ms`.
    /// Owners share no counter, so they go by the time, and no two of them make the same.
    pub fn in_cluster(now_ms: i64, partition: u32, index: usize) -> Self {
        const INDEX_BITS: u32 = 17;
        const PARTITION_BITS: u32 = 4;
        let time = now_ms.clamp(0, (i64::MAX >> (PARTITION_BITS + INDEX_BITS)) - 1);
        Self::of(
            (time << PARTITION_BITS | i64::from(partition)) << INDEX_BITS | index.min((1 << INDEX_BITS) - 1) as i64,
        )
    }

    /// Its place as one number, which is how segments have it.
    pub fn number(self) -> i64 {
        let number = self.row.saturating_mul(Self::BATCHES_PER_ROW);
        i64::try_from(number.saturating_add(self.batch.min(Self::BATCHES_PER_ROW - 1))).unwrap_or(i64::MAX)
    }

    /// The one with this [`number`](Self::number).
    pub fn of(number: i64) -> Self {
        let number = number.unsigned_abs();
        Self { row: number / Self::BATCHES_PER_ROW, batch: number % Self::BATCHES_PER_ROW }
    }
}

/// The folder of the cluster whose log is called `log`. Each log has its own, so that a new one never sweeps up the files of
/// an aggregator that had got further in the last.
pub fn cluster_folder(log: u64) -> String {
    format!("cluster-{log:016x}")
}
