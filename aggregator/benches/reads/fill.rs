//! A busy studio's store, filled through the engine as collectors would fill it.

use bytes::Bytes;
use fastrand::Rng;
use matchspool_aggregator::{Engine, simulation};
use matchspool_proto::v1::{
    AdmittedBatch, Batch, BatchHeader, Crash, Diagnostic, Encounter, EncounterSample, Event, Frame, FrameDetail,
    FrameHistogram, Heartbeat, MatchReport, Module, PassTiming, Records, RingRow, RunSummary, Server, Session, Stack,
    StackFrame, StackSample, frame_detail::Detail, ring_row::Row,
};
use prost::Message;
use serde_json::{Value, json};

use crate::Result;

const SERVERS: usize = 500;
const PLAYERS: usize = 50_000;
const PLAYERS_PER_MATCH: usize = 8;
const MATCHES_PER_COMMIT: usize = 5000;
const MODES: [&str; 3] = ["GT_DEATHMATCH", "GT_TEAM", "GT_CTF"];

const SECOND_US: i64 = 1_000_000;
const HEARTBEAT_US: i64 = 5 * SECOND_US;

/// Matches end this far apart.
const MATCH_US: i64 = 2 * SECOND_US;

pub(crate) struct Fleet {
    matches: usize,
    sequences: Vec<u64>,
    rng: Rng,
}

impl Fleet {
    pub(crate) fn new(matches: usize) -> Self {
        Self { matches, sequences: vec![0; SERVERS], rng: Rng::with_seed(1) }
    }

    /// The last of them ends just before `until_us`.
    pub(crate) fn store_matches(&mut self, engine: &Engine, until_us: i64) -> Result<()> {
        let matches = self.matches;
        for first in (0..matches).step_by(MATCHES_PER_COMMIT) {
            let batches = (first..matches.min(first + MATCHES_PER_COMMIT)).map(|number| {
                let time_us = until_us - (matches - number) as i64 * MATCH_US;
                let match_reports = vec![MatchReport { time_us, json: self.report(number, time_us).to_string() }];
                self.batch(number % SERVERS, &Records { match_reports, ..Records::default() })
            });
            apply(engine, batches.collect())?;
        }
        Ok(())
    }

    /// All of this is dated from now, and some pages show only the last few minutes of it.
    pub(crate) fn store_the_rest(&mut self, engine: &Engine) -> Result<()> {
        for server in 0..SERVERS {
            let records = self.everything_else();
            apply(engine, vec![self.batch(server, &records)])?;
        }

        // The first server has a day of heartbeats, and each of the others ten minutes. Each stretch is sealed by itself.
        let ended_us = now_us();
        for stretch in (0..144).rev() {
            let batches = (0..if stretch == 0 { SERVERS } else { 1 }).map(|server| {
                let times_us = (0..120).map(|index| ended_us - (stretch * 120 + index) * HEARTBEAT_US);
                let heartbeats = times_us.map(|time_us| self.heartbeat(time_us)).collect();
                self.batch(server, &Records { heartbeats, ..Records::default() })
            });
            apply(engine, batches.collect())?;
            simulation::hasten_sealing(engine);
            engine.maintain(now_us() / 1000)?;
        }

        for line in engine.ledger("default")? {
            let lacks_matches = line.kind == "match_report" && line.applied != self.matches as u64;
            if line.applied != line.recorded || lacks_matches {
                return Err(format!("not all was stored: {line:?}").into());
            }
            println!("{:>9} {}", line.applied, line.kind);
        }
        Ok(())
    }

    /// Its anchor is 1970, so that records' times are Unix microseconds.
    fn batch(&mut self, server: usize, records: &Records) -> Bytes {
        self.sequences[server] += 1;
        let identity =
            Server { id: format!("server-{server}"), build: format!("1.{}", server % 5), ..Server::default() };
        let header = BatchHeader { created_us: now_us(), server: Some(identity), ..BatchHeader::default() };
        let source = (server as u128).to_be_bytes().to_vec().into();
        let batch = Some(Batch::seal(source, self.sequences[server], header, records));
        let admitted =
            AdmittedBatch { project: "default".into(), batch, received_unix_ms: now_us() / 1000, ..Default::default() };
        admitted.encode_to_vec().into()
    }

    fn report(&mut self, number: usize, ended_us: i64) -> Value {
        let first = self.rng.usize(..PLAYERS);
        let players = (0..PLAYERS_PER_MATCH).map(|seat| {
            let player = (first + seat * 101) % PLAYERS;
            json!({
                "playerId": format!("guid-{player}"),
                "displayName": format!("Player {player}"),
                "team": if seat % 2 == 0 { "red" } else { "blue" },
                "rawScore": self.rng.u32(..50),
                "frags": self.rng.u32(..40),
                "deaths": self.rng.u32(..40),
                "accuracy": self.rng.u32(..100),
                "captures": self.rng.u32(..4),
                "damageDealt": self.rng.u32(..9000),
            })
        });
        json!({
            "matchId": format!("match-{number}"),
            "mode": MODES[number % MODES.len()],
            "server": {"map": "harbour", "build": format!("1.{}", number % 5)},
            "endTime": ended_us / 1000,
            "duration": 600_000,
            "players": players.collect::<Value>(),
        })
    }

    /// One server's share of what is neither a match nor a heartbeat.
    fn everything_else(&mut self) -> Records {
        let ended_us = now_us();
        let times = |count: i64| (0..count).map(move |index| ended_us - index * 3600 * SECOND_US / count);
        let event = |time_us| Event {
            time_us,
            name: "shot".into(),
            attributes: [("damage".into(), 25.into())].into(),
            ..Event::default()
        };
        let run = |time_us| RunSummary {
            time_us,
            start_time_us: time_us,
            run_id: time_us.to_string(),
            is_final: true,
            frame_time: Some(self.frames()),
            ..RunSummary::default()
        };
        Records {
            runs: times(40).map(run).collect(),
            sessions: vec![Session::default()],
            events: times(1000).map(event).collect(),
            diagnostics: times(20)
                .map(|time_us| Diagnostic { time_us, message: "a slow query".into(), ..Diagnostic::default() })
                .collect(),
            frame_details: times(200)
                .map(|time_us| FrameDetail {
                    time_us,
                    detail: Some(Detail::Spike(self.frame())),
                    samples: vec![StackSample { stack: Some(self.stack()), seconds: 0.02 }],
                    ..FrameDetail::default()
                })
                .collect(),
            encounters: times(40).map(|time_us| self.encounter(time_us)).collect(),
            crashes: times(2).zip(0..).map(|(time_us, index)| self.crash(time_us, index)).collect(),
            ..Records::default()
        }
    }

    fn crash(&mut self, time_us: i64, index: u32) -> Crash {
        let ring = (0..600).rev().map(|age| RingRow {
            time_us: time_us - age * 16_667,
            recorder: 0,
            row: Some(Row::Frame(self.frame())),
        });
        let ring = ring.collect();
        Crash {
            time_us,
            index,
            reason: "panic".into(),
            message: format!("cause {}", self.rng.char('g'..='z')),
            ring,
            stack: Some(self.stack()),
            ..Crash::default()
        }
    }

    /// One of 64 stacks of 20 frames, in a module that has no symbols.
    fn stack(&mut self) -> Stack {
        let path = self.rng.u64(..64);
        let frame = |depth: u64| StackFrame { offset: depth * 0x1000 + (path >> depth), ..StackFrame::default() };
        let game = Module { name: "game".into(), build_id: "ab".repeat(20) };
        Stack { modules: vec![game], frames: (0..20).map(frame).collect() }
    }

    fn encounter(&mut self, time_us: i64) -> Encounter {
        let enemy_type = format!("enemy-{}", self.rng.u32(..6));
        let sample = |step| EncounterSample {
            t: f64::from(step) / 10.0,
            dx: self.rng.f64() * 200.0,
            dy: self.rng.f64() * 200.0,
            dz: None,
            phase: "lunge".into(),
        };
        Encounter { time_us, enemy_type, samples: (0..20).map(sample).collect(), ..Encounter::default() }
    }

    fn heartbeat(&mut self, time_us: i64) -> Heartbeat {
        let pass = |name: &str| PassTiming { name: name.into(), count: 300, total_seconds: 0.6, max_seconds: 0.004 };
        Heartbeat {
            time_us,
            interval_us: HEARTBEAT_US as u64,
            frame_time: Some(self.frames()),
            fps: 60.0,
            tick_rate_hz: 60.0,
            passes: ["ai", "network", "physics"].map(pass).into(),
            memory_bytes: 200 << 20,
            cpu_cores: 0.4,
            player_count: Some(8),
            gauges: [("entities".into(), 400.0), ("projectiles".into(), 30.0)].into(),
            ..Heartbeat::default()
        }
    }

    /// 300 frames or so, in the 32 buckets from 16 to 31 ms.
    fn frames(&mut self) -> FrameHistogram {
        let counts = (0..32).map(|_| self.rng.u64(1..19)).collect();
        FrameHistogram { offset: -192, counts, zero_count: 0, sum_seconds: 6.5, min_seconds: 0.016, max_seconds: 0.031 }
    }

    fn frame(&mut self) -> Frame {
        let pass_seconds = ["ai", "network", "physics"].map(|name| (name.to_owned(), self.rng.f64() / 300.0)).into();
        Frame { number: 1, interval_seconds: 0.016 + self.rng.f64() / 100.0, busy_seconds: Some(0.006), pass_seconds }
    }
}

fn apply(engine: &Engine, batches: Vec<Bytes>) -> Result<()> {
    engine.apply(&batches, now_us() / 1000)?;
    Ok(())
}

pub(crate) fn now_us() -> i64 {
    jiff::Timestamp::now().as_microsecond()
}
