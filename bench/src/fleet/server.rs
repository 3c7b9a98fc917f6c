//! What one pretended game server sends, batched as the SDK batches it.

use bytes::Bytes;
use matchspool_proto::{
    hash_player_id,
    v1::{
        self, Batch, BatchHeader, Column, Compression, EventBlock, KindCount, MatchEnd, MatchLog, MatchRecord,
        MatchStart, MetricChange, PlayerJoin, Priority, Records, match_record::Change,
    },
};

use crate::{limits::records, shot::Shot};

const EVENTS_PER_SECOND: usize = 20;
const HEARTBEAT_SECONDS: usize = 5;
const SPIKE_SECONDS: usize = 60;
const MATCH_SECONDS: usize = 600;
const PLAYERS: u32 = 16;

const MODE: &str = "GT_DEATHMATCH";
const MAP: &str = "foundry";

pub struct Server {
    number: usize,
    /// So many players take turns in the fleet.
    population: usize,
    source: Bytes,
    header: BatchHeader,
    sequence: u64,
    /// How many matches it has ended.
    matches: usize,
}

/// What a server sends in one second.
#[derive(Default)]
pub struct Turn {
    pub batches: Vec<Batch>,
    pub ended_match: Option<String>,
}

impl Server {
    pub fn new(number: usize, servers: usize, now_unix_us: i64) -> Self {
        let labels = [("region".into(), "eu-west".into())].into();
        let identity =
            v1::Server { id: format!("server-{number}"), build: "1.4.0".into(), labels, ..Default::default() };
        let header = BatchHeader {
            anchor_unix_us: now_unix_us,
            server: Some(identity),
            compression: Compression::Lz4.into(),
            ..BatchHeader::default()
        };
        let source = fastrand::u128(..).to_be_bytes().to_vec().into();
        Self { number, population: 2 * PLAYERS as usize * servers, source, header, sequence: 0, matches: 0 }
    }

    /// The records of each kind that it has sent.
    pub fn totals(&self) -> &[KindCount] {
        &self.header.totals
    }

    /// Its turn in its own `second`, counted from 0. It starts in the middle of a match, so that the fleet's matches end evenly.
    pub fn turn(&mut self, second: usize, now_unix_us: i64) -> Turn {
        self.header.created_us = now_unix_us - self.header.anchor_unix_us;
        // This number has no factor in common with the periods, and spreads even a few servers over them.
        let phase = second + 229 * self.number;
        let is_due = |period: usize| phase.is_multiple_of(period);

        let (mut turn, mut events) = (Turn::default(), self.events());
        events.frame_details = records::spikes(is_due(SPIKE_SECONDS).into());
        turn.batches.push(self.batch(Priority::Events, &events));
        if is_due(HEARTBEAT_SECONDS) {
            turn.batches.push(self.batch(Priority::Heartbeats, &records::heartbeat()));
        }
        let mut match_logs = Vec::new();
        if second > 0 && is_due(MATCH_SECONDS) {
            turn.ended_match = Some(self.match_id());
            match_logs.push(self.end_of_match());
            self.matches += 1;
        }
        if second == 0 || is_due(MATCH_SECONDS) {
            match_logs.push(self.start_of_match());
            turn.batches.push(self.batch(Priority::Results, &Records { match_logs, ..Records::default() }));
        }
        turn
    }

    fn batch(&mut self, priority: Priority, records: &Records) -> Batch {
        for added in records.counts() {
            match self.header.totals.iter_mut().find(|total| total.kind == added.kind) {
                Some(total) => total.count += added.count,
                None => self.header.totals.push(added),
            }
        }
        self.sequence += 1;
        self.header.set_priority(priority);
        Batch::seal(self.source.clone(), self.sequence, self.header.clone(), records)
    }

    /// The last second's.
    fn events(&self) -> Records {
        let mut dictionary = Vec::from_iter(["shot"].into_iter().chain(Shot::KEYS).map(String::from));
        let mut reference = |text: &str| match dictionary.iter().position(|known| known == text) {
            Some(index) => index as u32 + 1,
            None => {
                dictionary.push(text.into());
                dictionary.len() as u32
            }
        };
        let shots: [Shot; EVENTS_PER_SECOND] = std::array::from_fn(|_| Shot::random());
        let column = |key| Column { key, ..Column::default() };
        let mut time_deltas_us = Vec::from_iter(shots.iter().map(|_| fastrand::i64(1..50_000)));
        time_deltas_us[0] += self.header.created_us - 1_000_000;
        let block = EventBlock {
            name: 1,
            time_deltas_us,
            columns: vec![
                Column { ints: shots.iter().map(|it| it.shooter).collect(), ..column(2) },
                Column { ints: shots.iter().map(|it| it.damage).collect(), ..column(3) },
                Column { strings: shots.iter().map(|it| reference(it.weapon)).collect(), ..column(4) },
                Column { doubles: shots.iter().map(|it| it.x).collect(), ..column(5) },
                Column { doubles: shots.iter().map(|it| it.y).collect(), ..column(6) },
            ],
            run_id: reference(&self.match_id()),
            map: reference(MAP),
            mode: reference(MODE),
            ..EventBlock::default()
        };
        Records { dictionary, event_blocks: vec![block], ..Records::default() }
    }

    fn start_of_match(&self) -> MatchLog {
        let first = fastrand::usize(..self.population);
        let joins = (1..=PLAYERS).map(|player| {
            let number = (first + player as usize) % self.population;
            let (player_id, display_name) =
                (hash_player_id("default", &number.to_string()), format!("Player {number}"));
            Change::Join(PlayerJoin { player, player_id, display_name, ..PlayerJoin::default() })
        });
        let start = Change::Start(MatchStart { mode: MODE.into(), map: MAP.into(), ..MatchStart::default() });
        self.log(0, [start].into_iter().chain(joins))
    }

    fn end_of_match(&self) -> MatchLog {
        let metrics = (1..=PLAYERS).flat_map(|player| {
            let metric = move |name: &str| MetricChange {
                player,
                name: name.into(),
                value: fastrand::u8(..40).into(),
                add: false,
            };
            ["rawScore", "frags", "deaths"].map(|name| Change::Metric(metric(name)))
        });
        self.log(u64::from(1 + PLAYERS), metrics.chain([Change::End(MatchEnd::default())]))
    }

    fn log(&self, first_index: u64, changes: impl Iterator<Item = Change>) -> MatchLog {
        let record = |(index, change)| MatchRecord { index, time_us: self.header.created_us, change: Some(change) };
        MatchLog { match_id: self.match_id(), records: (first_index..).zip(changes).map(record).collect() }
    }

    fn match_id(&self) -> String {
        format!("match-{}-{}", self.number, self.matches)
    }
}
