//! Opening a fixture's files, and feeding the aggregator that has them.

use std::{
    fs,
    io::Read,
    path::{Path, PathBuf},
    time::Duration,
};

use bytes::Bytes;
use matchspool_aggregator::{
    Aggregator, Config, Engine, Item, ItemKind, SegmentSettings,
    simulation::{self, Budget, MemoryStorage},
    sinks::{Sink, Target},
};
use matchspool_proto::v1::{AdmittedBatch, MatchReport, Records};
use matchspool_queue::{Disk, FileDisk, MemoryDisk};
use prost::Message;
use serde_json::Value;
use tempfile::TempDir;

use crate::harness::wire::Source;

pub(super) const CLUSTERS: [&str; 4] = ["v1-cluster", "v2-cluster", "v3-cluster", "v4-cluster"];

pub(super) struct Fixture {
    pub(super) name: &'static str,
    pub(super) expected: Value,
    pub(super) now_ms: i64,
    scratch: TempDir,
}

impl Fixture {
    pub(super) fn named(name: &'static str) -> Self {
        let expected: Value = serde_json::from_slice(&read(name, "expected.json")).unwrap();
        Self { name, now_ms: expected["madeUnixMs"].as_i64().unwrap(), expected, scratch: tempfile::tempdir().unwrap() }
    }

    /// Of a file that has each after its length.
    pub(super) fn parts_of(&self, file: &str) -> Vec<Bytes> {
        let mut rest = Bytes::from(self.unzipped(file));
        std::iter::from_fn(|| Bytes::decode_length_delimited(&mut rest).ok()).collect()
    }

    pub(super) fn unpack(&self, file: &str) -> PathBuf {
        let path = self.scratch.path().join(file);
        fs::write(&path, self.unzipped(file)).unwrap();
        path
    }

    pub(super) fn disk(&self, file: &str) -> FileDisk {
        FileDisk::new(self.unpack(file))
    }

    pub(super) fn open(&self, disk: impl Disk) -> Aggregator {
        let config = Config { sinks: vec![webhook()], ..Config::default() };
        Aggregator::new(Engine::open(disk, config, self.now_ms).unwrap())
    }

    pub(super) fn open_with_segments(&self) -> Aggregator {
        let (disk, segments) = (self.disk("aggregator.redb"), self.scratch.path().join("segments"));
        let (segments, config) = (SegmentSettings::in_folder(segments), Config::default());
        Aggregator::new(
            Engine::open_with_segments(disk, MemoryDisk::default(), &segments, config, self.now_ms).unwrap(),
        )
    }

    pub(super) fn open_sharing(&self, disk: impl Disk, shared: &MemoryStorage) -> Aggregator {
        let storage = (MemoryStorage::default(), Some(shared.clone()), Duration::from_secs(1));
        let engine = simulation::open_with_storage(disk, storage, Config::default(), Budget::default(), self.now_ms);
        Aggregator::new(engine.unwrap())
    }

    fn unzipped(&self, file: &str) -> Vec<u8> {
        let mut plain = Vec::new();
        flate2::read::GzDecoder::new(&read(self.name, &format!("{file}.gz"))[..]).read_to_end(&mut plain).unwrap();
        plain
    }
}

pub(super) fn read(fixture: &str, file: &str) -> Vec<u8> {
    fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(fixture).join(file)).unwrap()
}

pub(super) fn webhook() -> Sink {
    let mut sink = Sink::new("webhook", Target::Webhook(None), "http://127.0.0.1:1".parse().unwrap());
    sink.kinds = ItemKind::ALL.into();
    sink
}

/// Returns the items that came of it.
pub(super) fn send_report(aggregator: &Aggregator, server_id: &str, json: String, now_ms: i64) -> Vec<Item> {
    let mut source = Source::new(server_id);
    source.header.anchor_unix_us = now_ms * 1000;
    let batch =
        Some(source.batch(&Records { match_reports: vec![MatchReport { json, time_us: 0 }], ..Records::default() }));
    let admitted = AdmittedBatch { project: "default".into(), batch, received_unix_ms: now_ms, ..Default::default() };
    aggregator.engine().apply(&[admitted.encode_to_vec().into()], now_ms).unwrap()
}
