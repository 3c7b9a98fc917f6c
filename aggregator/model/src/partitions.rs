//! How a cluster divides the sources among its aggregators.

use bytes::Bytes;
use matchspool_proto::v1::AdmittedBatch;
use prost::Message;

/// How many partitions a cluster has, for good. Two, three, four or six aggregators get equal shares.
pub const PARTITIONS: u32 = 12;

/// A set of partitions.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Partitions {
    bits: u32,
}

/// How far one partition has got.
#[derive(Clone, Copy, PartialEq, Eq, Message)]
pub struct Cursor {
    /// The last entry of the log that took from the partition. An entry that was built on an earlier one is void.
    #[prost(uint64, tag = "1")]
    fence: u64,
    /// Names the stream that the batches came from.
    #[prost(fixed64, tag = "2")]
    pub input: u64,
    /// The last message taken from there.
    #[prost(uint64, tag = "3")]
    pub sequence: u64,
}

/// The partition of an encoded `AdmittedBatch`. All batches of one source have the same.
pub fn partition_of(batch: &Bytes) -> u32 {
    let admitted = AdmittedBatch::decode(batch.clone()).unwrap_or_default();
    partition_of_source(&admitted.project, &hex::encode(admitted.batch.unwrap_or_default().source))
}

/// The partition of a source. Collectors and aggregators of every release must agree on it.
pub fn partition_of_source(project: &str, session_id: &str) -> u32 {
    crc32fast::hash(format!("{project}/{session_id}").as_bytes()) % PARTITIONS
}

impl Partitions {
    /// What an aggregator that runs alone answers for.
    pub const ALL: Self = Self { bits: (1 << PARTITIONS) - 1 };

    /// The set of these partitions.
    pub fn of(partitions: impl IntoIterator<Item = u32>) -> Self {
        let valid = partitions.into_iter().filter(|partition| *partition < PARTITIONS);
        Self { bits: valid.fold(0, |bits, partition| bits | 1 << partition) }
    }

    /// Whether the set has `partition`.
    pub fn contains(self, partition: u32) -> bool {
        partition < PARTITIONS && self.bits & 1 << partition != 0
    }

    /// Its partitions, in order.
    pub fn iter(self) -> impl Iterator<Item = u32> {
        (0..PARTITIONS).filter(move |partition| self.contains(*partition))
    }

    /// Whether their owner also does the work that belongs to no partition.
    pub fn includes_common_work(self) -> bool {
        self.contains(0)
    }

    /// Whether the set has the partition of this source.
    pub fn contains_source(self, project: &str, session_id: &str) -> bool {
        self == Self::ALL || self.contains(partition_of_source(project, session_id))
    }
}

impl Cursor {
    /// The same cursor, once the log's entry number `sequence` has taken from its partition.
    #[must_use]
    #[doc(hidden)]
    pub fn fenced_at(self, sequence: u64) -> Self {
        Self { fence: sequence, ..self }
    }

    /// Whether this cursor was moved on from `stored`, with no other entry in between.
    #[doc(hidden)]
    pub fn follows(self, stored: Self) -> bool {
        self.fence == stored.fence
    }
}
