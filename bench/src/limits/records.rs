//! What the pretended servers send.

use std::time::SystemTime;

use bytes::Bytes;
use matchspool_proto::{
    hash_player_id,
    v1::{
        AdmittedBatch, Batch, BatchHeader, Column, Compression, EventBlock, Frame, FrameDetail, FrameHistogram,
        Heartbeat, MatchEvent, MatchLog, MatchRecord, MatchReport, MatchStart, PlayerJoin, Records, Server,
        frame_detail::Detail, match_record::Change,
    },
};
use prost::Message;

use crate::pipeline::reports;

/// One start of a game server.
pub struct Source {
    id: Bytes,
    server: Server,
    sequence: u64,
}

impl Source {
    pub fn new(server_id: &str) -> Self {
        let labels = [("region".into(), "eu-west".into())].into();
        let server = Server { id: server_id.into(), build: "1.4.0".into(), labels, ..Server::default() };
        Self { id: fastrand::u128(..).to_be_bytes().to_vec().into(), server, sequence: 0 }
    }

    /// Its next batch, as a collector would forward it.
    pub fn batch(&mut self, records: &Records) -> Bytes {
        let now_ms = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as i64;
        let (server, compression) = (Some(self.server.clone()), Compression::Lz4.into());
        let header = BatchHeader { anchor_unix_us: now_ms * 1000, server, compression, ..BatchHeader::default() };
        self.sequence += 1;
        let batch = Some(Batch::seal(self.id.clone(), self.sequence, header, records));
        let admitted =
            AdmittedBatch { project: "default".into(), batch, received_unix_ms: now_ms, ..Default::default() };
        admitted.encode_to_vec().into()
    }
}

/// The report of a match of 16.
pub fn report(number: usize) -> Records {
    let json = reports::report(number, 16).to_string();
    Records { match_reports: vec![MatchReport { json, time_us: 0 }], ..Records::default() }
}

/// The batches of a match of 16 that has so many events, and no end.
pub fn open_match(number: usize, events: usize) -> Vec<Records> {
    let start = Change::Start(MatchStart { mode: "GT_DEATHMATCH".into(), ..MatchStart::default() });
    let joins = (1..=16).map(|player| {
        let (player_id, display_name) = (format!("guid-{number}-{player}"), format!("Player {player}"));
        Change::Join(PlayerJoin { player, player_id, display_name, ..PlayerJoin::default() })
    });
    let kills = (0..events).map(|_| {
        let attributes = [("weapon".into(), "railgun".into()), ("damage".into(), fastrand::i64(1..100).into())].into();
        Change::Event(MatchEvent { name: "kill".into(), player: fastrand::u32(1..=16), attributes })
    });
    let changes = std::iter::once(start).chain(joins).chain(kills);
    let record = |(index, change)| MatchRecord { index, time_us: 0, change: Some(change) };
    let records: Vec<MatchRecord> = (0..).zip(changes).map(record).collect();

    let log = |part: &[MatchRecord]| MatchLog { match_id: format!("match-{number}"), records: part.to_vec() };
    records.chunks(100).map(|part| Records { match_logs: vec![log(part)], ..Records::default() }).collect()
}

/// Events of one player, each with an integer and two random floats.
pub fn events_of(player: &str, count: usize) -> Records {
    let floats = |key| Column { key, doubles: (0..count).map(|_| fastrand::f64()).collect(), ..Column::default() };
    let damage = Column { key: 3, ints: (0..count).map(|_| fastrand::i64(1..100)).collect(), ..Column::default() };
    let block = EventBlock {
        name: 1,
        time_deltas_us: vec![1; count],
        player_ids: vec![2; count],
        columns: vec![damage, floats(4), floats(5)],
        ..EventBlock::default()
    };
    let dictionary = ["hit", &hash_player_id("default", player), "damage", "x", "y"].map(String::from).into();
    Records { dictionary, event_blocks: vec![block], ..Records::default() }
}

pub fn heartbeat() -> Records {
    let mut frames = FrameHistogram::default();
    (0..100).for_each(|_| frames.record(0.005 + fastrand::f64() * 0.01));
    let heartbeat = Heartbeat {
        interval_us: 5_000_000,
        frame_time: Some(frames.clone()),
        busy_time: Some(frames),
        tick_rate_hz: 128.0,
        player_count: Some(fastrand::u32(..16)),
        gauges: ["entities", "bots", "projectiles"].map(|name| (name.into(), fastrand::f64() * 100.0)).into(),
        ..Heartbeat::default()
    };
    Records { heartbeats: vec![heartbeat], ..Records::default() }
}

pub fn spikes(count: usize) -> Vec<FrameDetail> {
    let spike = || Frame { number: fastrand::u64(..1 << 20), interval_seconds: fastrand::f64(), ..Frame::default() };
    (0..count).map(|_| FrameDetail { detail: Some(Detail::Spike(spike())), ..FrameDetail::default() }).collect()
}
