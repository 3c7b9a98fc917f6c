//! Which sources an intake answers for.

use bytes::Bytes;
use matchspool_proto::v1::AdmittedBatch;
use matchspool_queue::KeyReader;
use prost::Message;

/// How many partitions a cluster has, for good. Two, three, four or six aggregators get equal shares.
pub const PARTITIONS: u32 = 12;

/// A set of partitions, one bit each.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Scope(u32);

/// The partition of an encoded `AdmittedBatch`. All batches of one source have the same.
pub fn partition_of(batch: &Bytes) -> u32 {
    let admitted = AdmittedBatch::decode(batch.clone()).unwrap_or_default();
    of_source(&admitted.project, &hex::encode(admitted.batch.unwrap_or_default().source))
}

impl Scope {
    pub(crate) const ALL: Self = Self((1 << PARTITIONS) - 1);

    pub(crate) fn of(partitions: impl IntoIterator<Item = u32>) -> Self {
        Self(partitions.into_iter().filter(|partition| *partition < PARTITIONS).fold(0, |bits, it| bits | 1 << it))
    }

    /// Whether it holds the source whose key `parts` go on with.
    pub(crate) fn holds(self, mut parts: KeyReader<'_>) -> bool {
        self == Self::ALL || self.0 & 1 << of_source(&parts.text(), &parts.text()) != 0
    }
}

/// Collectors and aggregators of every release must agree on this.
fn of_source(project: &str, session_id: &str) -> u32 {
    crc32fast::hash(format!("{project}/{session_id}").as_bytes()) % PARTITIONS
}
