//! Wraps what a request held in a batch, and stores it.

use std::collections::HashMap;

use axum::http::StatusCode;
use bytes::Bytes;
use matchspool_proto::{
    SOURCE_BYTES,
    limits::MAX_NAME_BYTES,
    reporting_server_id,
    v1::{Batch, BatchHeader, Compression, RecordKind, Records, Server},
};
use matchspool_scoring::Warning;
use parking_lot::Mutex;
use prost::Message;
use sha2::{Digest, Sha256};

use super::{Ingest, answer::Rejection};
use crate::{Admitted, Credential, now_ms, receipts::Claim};

/// What one request held, with its ids already hashed. Its times count from the Unix epoch.
#[derive(Default)]
pub(super) struct Parcel {
    pub(super) server: Server,
    pub(super) records: Records,
    /// Lets the aggregator know a retry, which may have come through another collector.
    pub(super) item_key: String,
    /// The match that the answer names, if any.
    pub(super) match_id: Option<String>,
    pub(super) warnings: Vec<Warning>,
}

/// A parcel as a batch that is within the limits.
pub(super) struct Sealed {
    batch: Batch,
    header: BatchHeader,
}

/// The collector's own source in each project, and the last sequence number used there.
#[derive(Default)]
pub(super) struct Sources(Mutex<HashMap<String, (Bytes, u64)>>);

impl Ingest {
    /// Returns once the parcel is fsynced, with the time at which it was admitted.
    pub(super) async fn store(
        &self,
        credential: &Credential,
        parcel: Parcel,
        claim: Option<Claim>,
    ) -> Result<i64, Rejection> {
        let now_ms = claim.as_ref().map_or_else(now_ms, |claim| claim.now_ms);
        let fingerprint = credential.namespace_fingerprint;
        let sealed = self.blocking(move || seal(parcel, fingerprint, now_ms)).await??;
        self.store_all(credential, vec![(sealed, claim)], now_ms).await.map(|()| now_ms)
    }

    /// Returns once every batch is fsynced. They are admitted together, so none is stored if the sender must wait.
    pub(super) async fn store_all(
        &self,
        credential: &Credential,
        all: Vec<(Sealed, Option<Claim>)>,
        now_ms: i64,
    ) -> Result<(), Rejection> {
        if all.is_empty() {
            return Ok(());
        }
        let records = all.iter().map(|(sealed, _)| sealed.header.record_count()).sum();
        self.shared.check_admission(credential, records, now_ms)?;

        // The batches are numbered last of all, so that a refusal leaves no gap in the sequence.
        let mut commits = Vec::new();
        for (Sealed { mut batch, header }, claim) in all {
            // A source is also a session, so a sender's own session must not be taken for the collector's.
            if !header.counts.iter().any(|count| count.kind() == RecordKind::Session) {
                (batch.source, batch.sequence) = self.sources.next(&credential.project.name);
            }
            let admitted = Admitted { claim, ..Admitted::new(credential, batch, &header, 0, now_ms) };
            commits.push(self.shared.submit(admitted).await);
        }
        for commit in commits {
            commit.wait().await.map_err(|error| Rejection::unavailable(format!("cannot store: {error}")))?;
        }
        Ok(())
    }
}

impl Sources {
    fn next(&self, project: &str) -> (Bytes, u64) {
        let mut sources = self.0.lock();
        let (source, sequence) = sources.entry(project.to_owned()).or_insert_with(|| (new_source(), 0));
        *sequence += 1;
        (source.clone(), *sequence)
    }
}

/// A server as a sender describes it.
pub(super) fn server(id: Option<&str>, name: Option<&str>, host: Option<&str>, build: Option<&str>) -> Server {
    let id = reporting_server_id(id, name, host);
    let [name, host, build] = [name, host, build].map(|text| clip(text.unwrap_or_default()));
    Server { id, name, host, build, ..Server::default() }
}

/// As much of `text` as a name may have.
pub(super) fn clip(text: &str) -> String {
    text[..text.floor_char_boundary(MAX_NAME_BYTES)].to_owned()
}

pub(super) fn digest(bytes: &[u8]) -> String {
    hex::encode(&Sha256::digest(bytes)[..16])
}

/// Makes the only batch of a new source, and holds it to the limits that a batch from the SDK is held to.
pub(super) fn seal(parcel: Parcel, namespace_fingerprint: u64, now_ms: i64) -> Result<Sealed, Rejection> {
    let priorities = parcel.records.counts().into_iter().map(|count| count.kind().priority());
    let header = BatchHeader {
        priority: priorities.max().unwrap_or_default().into(),
        created_us: now_ms.saturating_mul(1000),
        server: Some(parcel.server),
        compression: compression_for(&parcel.records).into(),
        namespace_fingerprint,
        item_key: parcel.item_key,
        ..BatchHeader::default()
    };

    let batch = Batch::seal(new_source(), 1, header, &parcel.records);
    let checked = batch.read_header().and_then(|header| batch.check_size(&header).map(|()| header));
    let header = checked.map_err(|error| Rejection::new(StatusCode::PAYLOAD_TOO_LARGE, error.to_string()))?;
    Ok(Sealed { batch, header })
}

/// Zstandard takes longer to start than LZ4 does over a usual report. A large request needs it to fit into a batch.
fn compression_for(records: &Records) -> Compression {
    const LARGE_BYTES: usize = 64 << 10;
    if records.encoded_len() < LARGE_BYTES { Compression::Lz4 } else { Compression::Zstd }
}

/// A source needs only to be unique. Should the system have no randomness to give, a seeded generator has to do.
fn new_source() -> Bytes {
    let mut source = [0; SOURCE_BYTES];
    if getrandom::fill(&mut source).is_err() {
        fastrand::fill(&mut source);
    }
    Bytes::copy_from_slice(&source)
}
