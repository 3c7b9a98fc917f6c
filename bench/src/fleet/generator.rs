//! A whole fleet on one thread. Its servers take their turns evenly through each second.

use std::{
    collections::{HashMap, VecDeque},
    time::{Duration, Instant, SystemTime},
};

use anyhow::{Context, Result, ensure};
use matchspool_proto::{
    Key,
    v1::{RecordKind, Verdict},
};
use mio::{Events, Interest, Poll, Token};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use super::{connection::Connection, server::Server};
use crate::KEY;

/// The servers start over so many seconds.
const STARTING_SECONDS: usize = 10;

pub struct Generator {
    address: String,
    key: Key,
    poll: Poll,
    servers: Vec<Option<Playing>>,
    started: Instant,
    /// Of all servers together.
    turns: usize,
    unacked: usize,
}

struct Playing {
    server: Server,
    connection: Connection,
    /// When each unacked batch was due to be sent.
    unacked: VecDeque<Instant>,
}

/// Its times count from when a batch was due, so a generator that falls behind hides nothing.
#[derive(Default)]
pub struct Observed {
    pub ack_ms: Vec<f64>,
    /// By the match's id.
    pub match_ends: HashMap<String, Instant>,
}

impl Generator {
    /// For the collector whose gRPC listener is at `address`.
    pub fn new(address: &str, servers: usize) -> Result<Self> {
        let most_files = getrlimit(Resource::Nofile).maximum;
        setrlimit(Resource::Nofile, Rlimit { current: most_files, maximum: most_files })?;
        let (key, poll, servers) = (Key::new(KEY)?, Poll::new()?, (0..servers).map(|_| None).collect());
        Ok(Self { address: address.into(), key, poll, servers, started: Instant::now(), turns: 0, unacked: 0 })
    }

    /// Plays on for so many seconds, and then until every batch is acked.
    pub fn play(&mut self, seconds: usize) -> Result<Observed> {
        let (mut observed, mut events, mut buffer) = (Observed::default(), Events::with_capacity(1024), [0; 4096]);
        let last_turn = self.turns + seconds * self.servers.len();
        // The time between two calls is no delay.
        self.started = Instant::now() - (self.due() - self.started);
        while self.turns < last_turn || self.unacked > 0 {
            while self.turns < last_turn && self.due() <= Instant::now() {
                self.take_turn(&mut observed)?;
            }
            let is_over = self.turns == last_turn;
            let patience =
                if is_over { Duration::from_secs(60) } else { self.due().saturating_duration_since(Instant::now()) };
            self.poll.poll(&mut events, Some(patience))?;
            ensure!(!is_over || !events.is_empty(), "{} batches were never acked", self.unacked);
            for event in &events {
                self.take_acks(event.token(), &mut buffer, &mut observed)?;
            }
        }
        Ok(observed)
    }

    /// The records of `kind` that all servers have sent.
    pub fn sent(&self, kind: RecordKind) -> usize {
        let totals = self.servers.iter().flatten().flat_map(|playing| playing.server.totals());
        totals.filter(|total| total.kind() == kind).map(|total| total.count as usize).sum()
    }

    fn due(&self) -> Instant {
        self.started + Duration::from_secs_f64(self.turns as f64 / self.servers.len() as f64)
    }

    fn take_turn(&mut self, observed: &mut Observed) -> Result<()> {
        let (due, servers) = (self.due(), self.servers.len());
        let (second, number) = (self.turns / servers, self.turns % servers);
        self.turns += 1;
        let Some(own_second) = second.checked_sub(number % STARTING_SECONDS) else { return Ok(()) };
        let now_unix_us = SystemTime::UNIX_EPOCH.elapsed()?.as_micros() as i64;
        let playing = match &mut self.servers[number] {
            Some(playing) => playing,
            absent => {
                let mut connection = Connection::open(&self.address, self.key.id())?;
                self.poll.registry().register(connection.socket(), Token(number), Interest::READABLE)?;
                let server = Server::new(number, servers, now_unix_us);
                absent.insert(Playing { server, connection, unacked: VecDeque::new() })
            }
        };
        let turn = playing.server.turn(own_second, now_unix_us);
        observed.match_ends.extend(turn.ended_match.map(|id| (id, due)));
        for batch in turn.batches {
            playing.connection.send(&self.key.sign(batch, now_unix_us / 1000, 0))?;
            playing.unacked.push_back(due);
            self.unacked += 1;
        }
        Ok(())
    }

    fn take_acks(&mut self, Token(number): Token, buffer: &mut [u8], observed: &mut Observed) -> Result<()> {
        let playing = self.servers[number].as_mut().context("a server that has not started was answered")?;
        for ack in playing.connection.receive(buffer)?.into_iter().flat_map(|response| response.acks) {
            ensure!(ack.verdict() == Verdict::Stored, "a batch was not stored: {}", ack.detail);
            let due = playing.unacked.pop_front().context("a batch was acked twice")?;
            observed.ack_ms.push(due.elapsed().as_secs_f64() * 1000.0);
            self.unacked -= 1;
        }
        Ok(())
    }
}
