//! Finding hashed player ids, wherever a game has put them. Each function returns every id once.

use bytes::Bytes;
use matchspool_proto::{is_hashed_player_id, v1::AdmittedBatch};
use prost::Message;

use crate::{Body, Packed, documents::Document};

/// What every hashed id starts with, and how long one is.
const ID_PREFIX: &str = "sha256:";
const ID_BYTES: usize = ID_PREFIX.len() + 64;

/// Those in anything that is not compressed.
pub fn in_bytes(bytes: &[u8]) -> Vec<String> {
    let starts = memchr::memmem::find_iter(bytes, ID_PREFIX);
    let texts = starts.filter_map(|start| str::from_utf8(bytes.get(start..start + ID_BYTES)?).ok());
    let mut ids: Vec<&str> = texts.filter(|text| is_hashed_player_id(text)).collect();
    ids.sort_unstable();
    ids.dedup();
    ids.into_iter().map(str::to_owned).collect()
}

/// Those in an encoded `AdmittedBatch`, as it is or once opened.
pub fn in_batch(entry: &Bytes) -> Vec<String> {
    let open = || {
        let batch = AdmittedBatch::decode(entry.clone()).ok()?.batch?;
        batch.open(&batch.read_header().ok()?).ok()
    };
    in_bytes(&[&entry[..], &open().unwrap_or_default().encode_to_vec()].concat())
}

/// Those in a document.
pub fn in_document(packed: &Packed) -> Vec<String> {
    let encoded = packed.unpack();
    match encoded.decode() {
        Some(Document::DeadBatch(batch)) if !batch.input.is_empty() => in_batch(&batch.input),
        _ => in_bytes(&encoded.0),
    }
}

/// Those in an item's body.
pub fn in_body(body: &Body) -> Vec<String> {
    match body {
        Body::Document(packed) => in_document(packed),
        Body::Events(batch) => in_bytes(&batch.open().encode_to_vec()),
        Body::Heartbeat(_) => Vec::new(),
    }
}
