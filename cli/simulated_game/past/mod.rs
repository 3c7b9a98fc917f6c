//! A made-up week of play, so that the demo has something to explore from its first minute.
//!
//! The SDK stamps whatever it records with the present, so these batches are put together as it would have sent them.

mod crowd;
mod frames;
mod matches;
mod runs;
mod sitting;

use std::time::Duration;

use bytes::Bytes;
use crowd::Crowd;
use fastrand::Rng;
use matchspool_proto::v1::{AdmittedBatch, Batch, BatchHeader, Records, Server};
use prost::Message;
use sitting::Sitting;

const DAYS: i64 = 7;
const DAY_US: i64 = Duration::from_hours(24).as_micros() as i64;

/// What each server plays in a day.
const FIGHTS: usize = 9;
const RACES: usize = 4;
const RUNS: usize = 20;

/// The past ends a little before the live servers start.
const GAP_US: i64 = 60_000_000;

/// The sources of the past begin with this, and each server's ends with its number.
const SOURCE_PREFIX: &[u8; 15] = b"a week gone by ";

/// Whose past it is.
pub(crate) struct Past<'a> {
    pub(crate) project: &'a str,
    pub(crate) namespace: &'a str,
    pub(crate) servers: Vec<Server>,
}

impl Past<'_> {
    /// The encoded `AdmittedBatch`es, oldest first, a few at a time. They have the same names each time, so a data folder
    /// that has them already takes none again.
    pub(crate) fn batches(&self, now_unix_us: i64) -> impl Iterator<Item = Vec<Bytes>> {
        let (mut random, mut crowd) = (Rng::with_seed(7), Crowd::new(self.namespace));
        let end_us = now_unix_us - GAP_US;
        let first_midnight_us = (end_us / DAY_US - (DAYS - 1)) * DAY_US;
        (0..DAYS).map(move |day| {
            crowd.begin_day(&mut random);
            let start_us = first_midnight_us + day * DAY_US;
            let sittings = self.servers.iter().zip(0..).map(|(server, number)| {
                let (name, length_us) = (format!("{}-{day}", server.id), DAY_US.min(end_us - start_us));
                let mut sitting = Sitting { server, name, start_us, length_us, records: Records::default() };
                (0..FIGHTS).for_each(|index| matches::fight(&mut sitting, index, &crowd, &mut random));
                (0..RACES).for_each(|index| matches::race(&mut sitting, index, &crowd, &mut random));
                (0..RUNS).for_each(|index| runs::run(&mut sitting, index, &crowd, &mut random));
                if day == DAYS - 1 {
                    sitting.records.heartbeats = frames::heartbeats(&server.build, end_us, &mut random);
                }
                self.batch(sitting, number, day.unsigned_abs() + 1)
            });
            sittings.collect()
        })
    }

    /// Whether the session with this id is one of the past.
    pub(crate) fn has_session(session_id: &str) -> bool {
        session_id.starts_with(&hex::encode(SOURCE_PREFIX))
    }

    /// Its anchor is 1970, so that the records' times are Unix microseconds.
    fn batch(&self, sitting: Sitting<'_>, server_number: u8, sequence: u64) -> Bytes {
        let created_us = sitting.start_us + sitting.length_us;
        let header = BatchHeader { created_us, server: Some(sitting.server.clone()), ..BatchHeader::default() };
        let source = [&SOURCE_PREFIX[..], &[server_number]].concat();
        let batch = Some(Batch::seal(source.into(), sequence, header, &sitting.records));
        let (project, received_unix_ms) = (self.project.into(), created_us / 1000);
        AdmittedBatch { project, batch, received_unix_ms, ..AdmittedBatch::default() }.encode_to_vec().into()
    }
}
