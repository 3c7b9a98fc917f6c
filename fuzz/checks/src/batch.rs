//! A batch from a sender who has the key, through admission and into an aggregator.

use std::sync::{Arc, LazyLock};

use bytes::Bytes;
use matchspool_aggregator::{Config, Engine, Item};
use matchspool_collector::{Admission, ApiKey, Credential, Keyring, Project, admit};
use matchspool_proto::{
    Key, SOURCE_BYTES,
    v1::{AdmittedBatch, Batch, BatchHeader, Records},
};
use matchspool_queue::MemoryDisk;
use prost::Message;

const SECRET: &str = "a key for fuzzing";
const PROJECT: &str = "default";

/// Shortly after the seeds were made, or they would be too old.
const NOW_MS: i64 = 1_798_200_000_000;
const HOUR_MS: i64 = 3_600_000;

static KEY: LazyLock<Key> = LazyLock::new(|| Key::new(SECRET).unwrap());
static CREDENTIAL: LazyLock<Arc<Credential>> = LazyLock::new(|| {
    let keys = vec![ApiKey::new(SECRET)];
    let project = Project { name: PROJECT.into(), namespace: "default".into(), drop_display_names: false, keys };
    Keyring::new(&[project]).unwrap().by_id(KEY.id()).unwrap()
});

/// `input` is one encoded `Batch`, or a JSON list of `[sequence, time, records]`, whose values mutate more freely.
pub fn check(input: &[u8]) {
    let batches = if input.starts_with(b"[") { from_json(input) } else { from_wire(input) };
    let entries: Vec<Bytes> = batches.into_iter().filter_map(admitted).collect();
    if entries.is_empty() {
        return;
    }

    let engine = Engine::open(MemoryDisk::default(), Config::default(), NOW_MS).unwrap();
    let mut items = engine.apply(&entries, NOW_MS).unwrap();
    assert!(engine.apply(&entries, NOW_MS).unwrap().is_empty(), "a batch was applied twice");
    items.extend(engine.maintain(NOW_MS + HOUR_MS).unwrap());

    assert!(items.iter().flat_map(Item::documents).all(|document| document.is_object()));
    let ledger = engine.ledger(PROJECT).unwrap();
    assert!(ledger.iter().all(|line| line.balanced), "{ledger:#?}");
}

fn from_json(input: &[u8]) -> Vec<Batch> {
    let list: Vec<(u64, i64, Records)> = serde_json::from_slice(input).unwrap_or_default();
    let seal = |(sequence, created_us, records): (u64, i64, Records)| {
        let header = BatchHeader { anchor_unix_us: (NOW_MS - HOUR_MS) * 1000, created_us, ..Default::default() };
        Batch::seal(Bytes::from_static(&[1; SOURCE_BYTES]), sequence, header, &records)
    };
    list.into_iter().map(seal).collect()
}

/// The batch as it is, and then its records under a header that counts them rightly.
fn from_wire(input: &[u8]) -> Vec<Batch> {
    let Ok(batch) = Batch::decode(input) else { return Vec::new() };
    let resealed = batch.read_header().ok().and_then(|header| {
        let records = batch.open(&header).ok()?;
        Some(Batch::seal(batch.source.clone(), batch.sequence + 1, header, &records))
    });
    [batch].into_iter().chain(resealed).collect()
}

/// What a collector would forward, which for a refused batch is its tombstone.
fn admitted(batch: Batch) -> Option<Bytes> {
    let batch = match admit(&CREDENTIAL, KEY.sign(batch.clone(), NOW_MS, 0), NOW_MS) {
        Admission::Accept(_) => batch,
        Admission::Refuse(error, Some(_)) => batch.tombstone(batch.read_header().unwrap(), error.reason()),
        Admission::Refuse(_, None) | Admission::Retry(_) => return None,
        Admission::BadSignature => unreachable!("the batch was signed"),
    };
    let entry =
        AdmittedBatch { project: PROJECT.into(), batch: Some(batch), received_unix_ms: NOW_MS, ..Default::default() };
    Some(entry.encode_to_vec().into())
}
