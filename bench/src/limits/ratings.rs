//! What corrections cost: replaying a long history, and rating a match that is a little late.

use std::time::{Instant, SystemTime};

use anyhow::{Result, ensure};
use matchspool_proto::v1::{MatchReport, Records};
use serde_json::json;

use super::{aggregator::Aggregator, records::Source, show};
use crate::table::{Samples, row, row_beside};

/// Matches end this far apart in a fleet of 10,000 servers.
const SPACING_MS: i64 = 60;
const LATE_BY_MS: i64 = 5000;

/// So many reports are sent in one request.
const AT_ONCE: usize = 100;

/// Who plays in a match.
#[derive(Clone, Copy)]
enum Draw {
    /// Any 16 of so many players, even those who would still be in another match.
    AnyOf(usize),
    /// The 16 of so many who have waited longest, so that nobody is in two matches at once.
    InTurn(usize),
}

/// Matches that end one after another.
struct Fleet {
    source: Source,
    draw: Draw,
    first_end_ms: i64,
    matches: usize,
}

pub fn replay() -> Result<()> {
    const MATCHES: usize = 100_000;
    for population in [10_000, 100_000] {
        let aggregator = Aggregator::start(&[], "")?;
        Fleet::new(Draw::AnyOf(population)).play(&aggregator, MATCHES, |_| 0)?;
        aggregator.await_jobs()?;

        let mut runs = Vec::new();
        for (method, path) in [("DELETE", ""), ("POST", "/restore"), ("DELETE", "")] {
            let (best, started) = (aggregator.get("/api/v1/players?limit=1")?, Instant::now());
            let wait_ms = aggregator.longest_wait_ms(|| {
                aggregator.ask(method, &format!("/api/v1/matches/match-0{path}"))?;
                aggregator.await_jobs()
            })?;
            runs.push((started.elapsed().as_secs_f64(), wait_ms));
            ensure!(aggregator.get("/api/v1/players?limit=1")? != best, "the correction did not reach the leader");
        }
        let what = format!("Voiding the first of 100,000 matches of 16, among {} thousand players", population / 1000);
        row(&format!("{what}: until all is replayed, s"), &Samples::of(&runs, |it| it.0));
        row(&format!("{what}: an event's longest wait, ms"), &Samples::of(&runs, |it| it.1));
        show(&what, "peak MiB", aggregator.peak_mebibytes()?);

        let started = Instant::now();
        aggregator.get("/api/v1/players?since=2020-01-01")?;
        show("A season of all those matches", "s", started.elapsed().as_secs_f64());
    }
    Ok(())
}

pub fn lateness() -> Result<()> {
    const MATCHES: usize = 3000;
    let cases = [
        (Draw::InTurn(10_000), "whose players have not played since"),
        (Draw::AnyOf(10_000), "whose players are drawn at random from 10,000"),
    ];
    for (draw, who) in cases {
        let (aggregator, mut fleet) = (Aggregator::start(&[], "")?, Fleet::new(draw));
        fleet.play(&aggregator, MATCHES, |_| 0)?;
        let mut cpu_ms_for_each = |late_by_ms: fn(usize) -> i64| {
            let before = aggregator.cpu_seconds()?;
            fleet.play(&aggregator, MATCHES, late_by_ms)?;
            aggregator.await_jobs()?;
            anyhow::Ok((aggregator.cpu_seconds()? - before) * 1000.0 / MATCHES as f64)
        };
        let mut runs = Vec::new();
        for _ in 0..5 {
            let punctual = cpu_ms_for_each(|_| 0)?;
            // A match is late only beside others that are not, so every second one is, and bears the whole difference.
            let mixed = cpu_ms_for_each(|number| if number % 2 == 0 { 0 } else { LATE_BY_MS })?;
            runs.push((2.0 * mixed - punctual, punctual));
        }
        let what = format!("A match that is 5 s late and {who}, beside a punctual one: aggregator's CPU, ms");
        row_beside(&what, &Samples::of(&runs, |it| it.0), &Samples::of(&runs, |it| it.1));
    }
    Ok(())
}

impl Fleet {
    fn new(draw: Draw) -> Self {
        let a_day_ago_ms = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as i64 - 86_400_000;
        Self { source: Source::new("server"), draw, first_end_ms: a_day_ago_ms, matches: 0 }
    }

    /// Sends so many further matches. `late_by_ms` is given the number of each.
    fn play(&mut self, aggregator: &Aggregator, matches: usize, late_by_ms: fn(usize) -> i64) -> Result<()> {
        for _ in 0..matches / AT_ONCE {
            aggregator.forward((0..AT_ONCE).map(|_| self.next_batch(late_by_ms)).collect())?;
        }
        Ok(())
    }

    fn next_batch(&mut self, late_by_ms: fn(usize) -> i64) -> bytes::Bytes {
        let number = self.matches;
        self.matches += 1;
        let mut players = std::collections::BTreeSet::new();
        while players.len() < 16 {
            players.insert(match self.draw {
                Draw::AnyOf(population) => fastrand::usize(..population),
                Draw::InTurn(population) => (16 * number + players.len()) % population,
            });
        }
        let mut report = crate::pipeline::reports::report_of(number, players);
        report["endTime"] = json!(self.first_end_ms + number as i64 * SPACING_MS - late_by_ms(number));
        let match_reports = vec![MatchReport { json: report.to_string(), time_us: 0 }];
        self.source.batch(&Records { match_reports, ..Records::default() })
    }
}
