//! The benchmark's record: a named event with two small integers, a short string and two random floats.

use bytes::Bytes;
use matchspool_proto::v1::{
    Batch, BatchHeader, Column, Compression, EventBlock, KindCount, RecordKind, Records, Server,
};

/// The name, the five keys, and the strings to choose from.
const DICTIONARY: [&str; 10] =
    ["shot", "shooter", "damage", "weapon", "x", "y", "railgun", "rocket", "shotgun", "plasma"];

/// One pretended game server.
pub(super) struct Source {
    id: Bytes,
    server: Server,
    random: fastrand::Rng,
    sequence: u64,
    total: u64,
}

impl Source {
    pub(super) fn new(id: [u8; 16], number: u64) -> Self {
        let server = Server { id: format!("load-{number}"), build: "load".into(), ..Server::default() };
        Self { id: id.to_vec().into(), server, random: fastrand::Rng::new(), sequence: 0, total: 0 }
    }

    pub(super) fn batch(&mut self, events: u64, now_unix_us: i64) -> Batch {
        let (random, rows) = (&mut self.random, 0..events);
        let column = |key| Column { key, ..Column::default() };
        let block = EventBlock {
            name: 1,
            time_deltas_us: rows.clone().map(|_| random.i64(1..2000)).collect(),
            columns: vec![
                Column { ints: rows.clone().map(|_| random.i64(0..64)).collect(), ..column(2) },
                Column { ints: rows.clone().map(|_| random.i64(1..100)).collect(), ..column(3) },
                Column { strings: rows.clone().map(|_| random.u32(7..=10)).collect(), ..column(4) },
                Column { doubles: rows.clone().map(|_| random.f64() * 4096.0).collect(), ..column(5) },
                Column { doubles: rows.map(|_| random.f64() * 4096.0).collect(), ..column(6) },
            ],
            ..EventBlock::default()
        };
        let span_us: i64 = block.time_deltas_us.iter().sum();

        self.sequence += 1;
        self.total += events;
        let header = BatchHeader {
            priority: RecordKind::Event.priority().into(),
            anchor_unix_us: now_unix_us - span_us,
            created_us: span_us,
            server: Some(self.server.clone()),
            compression: Compression::Lz4.into(),
            totals: vec![KindCount { kind: RecordKind::Event.into(), count: self.total }],
            ..BatchHeader::default()
        };
        let records = Records {
            dictionary: DICTIONARY.map(String::from).into(),
            event_blocks: vec![block],
            ..Records::default()
        };
        Batch::seal(self.id.clone(), self.sequence, header, &records)
    }
}
