//! A batch as a collector forwards it, with its envelope and header read and its payload still closed.

use bytes::Bytes;
use matchspool_model::Origin;
use matchspool_proto::{
    BatchError,
    v1::{AdmittedBatch, Batch, BatchHeader, KindCount, RecordKind},
};
use prost::Message;

/// An encoded `AdmittedBatch` whose cost is known.
pub struct Arrival {
    pub(crate) entry: Bytes,
    pub(crate) project: String,
    pub(crate) opened: Result<Envelope, BatchError>,
}

pub(crate) struct Envelope {
    pub(crate) origin: Origin,
    pub(crate) header: BatchHeader,
    pub(crate) batch: Batch,
}

impl Arrival {
    /// The encoded `AdmittedBatch`.
    pub fn entry(&self) -> &Bytes {
        &self.entry
    }

    /// Reads as much of `entry` as is cheap. Whatever is wrong with it comes out when it is prepared.
    pub fn new(entry: Bytes) -> Self {
        let mut admitted = match AdmittedBatch::decode(entry.clone()) {
            Ok(admitted) => admitted,
            Err(error) => {
                let opened = Err(BatchError::Undecodable(error.to_string()));
                return Self { entry, project: "default".into(), opened };
            }
        };
        let batch = admitted.batch.take().unwrap_or_default();
        let header = batch.read_header();
        let opened = header.map(|header| Envelope { origin: Origin::new(&admitted, &batch, &header), header, batch });
        Self { entry, project: admitted.project, opened }
    }

    /// Takes entries from the front of `entries` until they come to `plain_bytes`, and at least one if there is one.
    pub fn take_from(entries: &mut &[Bytes], plain_bytes: usize) -> Vec<Self> {
        let (mut taken, mut taken_bytes) = (Vec::new(), 0);
        while let Some(entry) = entries.split_off_first() {
            let arrival = Self::new(entry.clone());
            taken_bytes += arrival.plain_bytes();
            taken.push(arrival);
            if taken_bytes >= plain_bytes {
                break;
            }
        }
        taken
    }

    /// Whether a cluster applies it at once, ahead of its partition's cursor, while the batches before it wait to be sealed.
    /// It then has no bulk records, and a header by which it is known should it be read again.
    pub fn is_prompt(&self) -> bool {
        let is_bulk = |count: &KindCount| {
            matches!(count.kind(), RecordKind::Event | RecordKind::Heartbeat | RecordKind::FrameDetail)
        };
        self.opened
            .as_ref()
            .is_ok_and(|Envelope { header, .. }| !header.is_tombstone() && !header.counts.iter().any(is_bulk))
    }

    /// Its size once decompressed, which is what the time and the memory that it takes depend on.
    pub fn plain_bytes(&self) -> usize {
        let payload_bytes = self.opened.as_ref().map_or(0, |envelope| envelope.header.uncompressed_bytes as usize);
        self.entry.len().max(payload_bytes)
    }
}
