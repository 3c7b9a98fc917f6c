//! Deciding what becomes of a batch.

use bytes::Bytes;
use matchspool_proto::{
    BatchError,
    limits::MAX_CLOCK_SKEW_MS,
    v1::{AdmittedBatch, Batch, BatchHeader, StreamRequest},
};
use prost::Message;

use crate::{Credential, receipts::Claim};

/// The decision about one batch.
#[derive(Debug)]
pub enum Admission {
    /// Store it, then ack.
    Accept(Admitted),
    /// The batch can never be taken. If its header could be read, store this tombstone before saying so.
    Refuse(BatchError, Option<Admitted>),
    /// The batch cannot be taken now, but may be later.
    Retry(Retry),
    /// It was not signed with the key that the stream names.
    BadSignature,
}

/// A batch on its way into the queue.
#[derive(Debug, Clone)]
pub struct Admitted {
    pub(crate) project: String,
    pub(crate) records: u64,
    /// An encoded [`AdmittedBatch`].
    pub(crate) entry: Bytes,
    pub(crate) namespace_mismatch: bool,
    /// The receipt to commit with it.
    pub(crate) claim: Option<Claim>,
}

/// Why a sender should keep a batch and try again.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Retry {
    /// The sender corrects its clock from the collector's answer.
    #[error("the send time is {0} s from the collector's clock")]
    ClockSkew(i64),
    /// The key is over its rate.
    #[error("the key is over its rate limit")]
    OverRate {
        /// How long until the key is within its rate again.
        wait_ms: u32,
    },
    /// The project has used its share of the disk quota.
    #[error("the queue is at its disk quota")]
    OverQuota,
    /// The collector cannot store just now.
    #[error("{0}")]
    Unavailable(String),
}

/// Checks a batch's signature, send time and limits.
pub fn admit(credential: &Credential, request: StreamRequest, now_ms: i64) -> Admission {
    let (true, Some(batch)) = (credential.key.verifies(&request), request.batch) else {
        return Admission::BadSignature;
    };
    let skew_ms = request.sent_unix_ms.saturating_sub(now_ms);
    if skew_ms.saturating_abs() > MAX_CLOCK_SKEW_MS {
        return Admission::Retry(Retry::ClockSkew(skew_ms / 1000));
    }
    let header = match batch.read_header() {
        Ok(header) => header,
        // A newer collector will be able to read this batch, so the sender should not throw it away.
        Err(error @ BatchError::NewerFormat(_)) => return Admission::Retry(Retry::Unavailable(error.to_string())),
        Err(error) => return Admission::Refuse(error, None),
    };

    let admitted = |batch| Admitted::new(credential, batch, &header, request.clock_offset_ms, now_ms);
    match batch.check_size(&header) {
        Ok(()) => Admission::Accept(admitted(batch)),
        Err(error) => {
            let tombstone = admitted(batch.tombstone(header.clone(), error.reason()));
            Admission::Refuse(error, Some(tombstone))
        }
    }
}

impl Admitted {
    /// Wraps a batch that has passed its checks. `header` is the batch's own.
    pub(crate) fn new(
        credential: &Credential,
        batch: Batch,
        header: &BatchHeader,
        clock_offset_ms: i64,
        now_ms: i64,
    ) -> Self {
        let namespace_mismatch = ![0, credential.namespace_fingerprint].contains(&header.namespace_fingerprint);
        let records = if batch.payload.is_empty() { 0 } else { header.record_count() };
        let stored = AdmittedBatch {
            project: credential.project.name.clone(),
            batch: Some(batch),
            received_unix_ms: now_ms,
            clock_offset_ms,
            namespace_mismatch,
        };
        Self { entry: stored.encode_to_vec().into(), project: stored.project, records, namespace_mismatch, claim: None }
    }
}

impl Retry {
    /// How long the sender should wait.
    pub fn wait_ms(&self) -> u32 {
        match self {
            Self::ClockSkew(_) => 0,
            Self::OverRate { wait_ms } => *wait_ms,
            Self::OverQuota | Self::Unavailable(_) => 1000,
        }
    }

    pub(crate) fn label(&self) -> &'static str {
        match self {
            Self::ClockSkew(_) => "clock_skew",
            Self::OverRate { .. } => "over_rate",
            Self::OverQuota => "over_quota",
            Self::Unavailable(_) => "unavailable",
        }
    }
}
