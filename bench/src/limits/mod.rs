//! The aggregator at its limits: a full store, a crowd of matches, a long erasure, a large fleet.
//!
//! Batches go straight to its intake, so a wait that is measured here is the aggregator's own.

mod aggregator;
pub mod ratings;
pub mod records;
pub mod symbols;

use std::{
    thread,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use matchspool_proto::v1::Records;

use self::{aggregator::Aggregator, records::Source};
use crate::{
    process::wait_until,
    table::{Samples, single_row},
};

const MIB: f64 = 1024.0 * 1024.0;

pub fn full_store() -> Result<()> {
    const MATCHES: usize = 30_000;
    let aggregator = Aggregator::start(&["--state-quota=16MiB"], "[retention.matches]\nmax_size = \"4MiB\"")?;
    send_reports(&aggregator, MATCHES)?;

    let what = "A quota of 16 MiB";
    show(what, "matches of 16 taken, of 30,000", aggregator.applied("match_report")?);
    show(what, "MiB of disk", aggregator.occupied_bytes()? as f64 / MIB);
    Ok(())
}

pub fn expiry() -> Result<()> {
    const MATCHES: usize = 250;
    let mut aggregator = Aggregator::start(&["--match-grace=15s"], "")?;
    for number in 0..MATCHES {
        let mut source = Source::new(&format!("server-{number}"));
        aggregator.forward(records::open_match(number, 5000).iter().map(|part| source.batch(part)).collect())?;
    }
    // After a restart every match waits out its whole grace, and so all of them expire at once.
    ensure!(
        aggregator.get("/api/v1/builds")?["items"][0]["matches"].as_u64().unwrap_or(0) == 0,
        "a match closed early"
    );
    aggregator.restart("")?;
    let scored = || Ok(aggregator.get("/api/v1/builds")?["items"][0]["matches"] == MATCHES);
    let wait_ms = aggregator.longest_wait_ms(|| wait_until("the scores", Duration::from_millis(200), scored))?;

    let what = "250 matches of 5,000 events expire together";
    show(what, "peak MiB", aggregator.peak_mebibytes()?);
    show(what, "an event's longest wait, ms", wait_ms);
    Ok(())
}

pub fn erasure() -> Result<()> {
    const EVENTS: usize = 20_000_000;
    let mut aggregator = Aggregator::start(&[], "")?;
    let mut source = Source::new("server");
    for _ in 0..EVENTS / 100_000 {
        aggregator.forward((0..1000).map(|_| source.batch(&records::events_of("guid-0", 100))).collect())?;
    }
    send_reports(&aggregator, 20_000)?;

    let started = Instant::now();
    let wait_ms = aggregator.longest_wait_ms(|| {
        aggregator.ask("DELETE", "/api/v1/players/guid-0")?;
        aggregator.await_jobs()
    })?;
    let what = "Erasing a player who is in 20 million events";
    show(what, "an event's longest wait, ms", wait_ms);
    show(what, "until the last is rewritten, s", started.elapsed().as_secs_f64());
    show(what, "peak MiB", aggregator.peak_mebibytes()?);

    aggregator.restart("[retention.events]\nmax_size = \"8MiB\"\n[retention.matches]\nmax_size = \"8MiB\"")?;
    let is_trimmed = || Ok(aggregator.size_of("events")?.max(aggregator.size_of("matches")?) <= 8.0 * MIB);
    let wait_ms = aggregator.longest_wait_ms(|| {
        wait_until("retention", Duration::from_millis(200), is_trimmed)?;
        // A file that is now nearly empty gives its room back, and records must not wait for that either.
        thread::sleep(Duration::from_secs(5));
        Ok(())
    })?;
    show("Retention cut to 8 MiB of those and of 20,000 matches", "an event's longest wait, ms", wait_ms);
    Ok(())
}

pub fn viewers() -> Result<()> {
    const VIEWING: Duration = Duration::from_secs(20);
    let aggregator = Aggregator::start(&[], "")?;
    for sources in fleet().chunks_mut(1000) {
        aggregator.forward(sources.iter_mut().map(|source| source.batch(&records::heartbeat())).collect())?;
    }

    // Each asks again as soon as it is answered, where a browser would wait for seconds.
    let view = || {
        let (started, mut times_ms) = (Instant::now(), Vec::new());
        while started.elapsed() < VIEWING {
            let asked = Instant::now();
            aggregator.page("/")?;
            times_ms.push(asked.elapsed().as_secs_f64() * 1000.0);
        }
        anyhow::Ok(times_ms)
    };
    let mut times_ms = Vec::new();
    let wait_ms = aggregator.longest_wait_ms(|| {
        thread::scope(|scope| {
            for viewer in Vec::from_iter((0..20).map(|_| scope.spawn(view))) {
                times_ms.extend(viewer.join().expect("a viewer does not panic")?);
            }
            Ok(())
        })
    })?;

    let what = "20,000 servers, 20 viewers of the fleet page";
    show(what, "peak MiB", aggregator.peak_mebibytes()?);
    show(what, "the slowest page, ms", Samples::from_iter(times_ms).quantile(1.0));
    show(what, "an event's longest wait, ms", wait_ms);
    Ok(())
}

pub fn retention() -> Result<()> {
    const LIMIT_MIB: f64 = 64.0;
    const SENDING: Duration = Duration::from_secs(40);
    let settings =
        ["frames", "heartbeats", "rollups"].map(|kind| format!("[retention.{kind}]\nmax_size = \"64MiB\"\n"));
    let aggregator = Aggregator::start(&[], &settings.concat())?;

    let (mut fleet, started, mut largest) = (fleet(), Instant::now(), 0.0_f64);
    let records = || Records { frame_details: records::spikes(4), ..records::heartbeat() };
    while started.elapsed() < SENDING {
        for sources in fleet.chunks_mut(1000) {
            aggregator.forward(sources.iter_mut().map(|source| source.batch(&records())).collect())?;
            largest = largest.max(aggregator.size_of("frames")?).max(aggregator.size_of("heartbeats")?);
        }
    }

    let what = "20,000 servers send spikes and heartbeats as fast as they are taken";
    let rate =
        (aggregator.applied("frame_detail")? + aggregator.applied("heartbeat")?) / started.elapsed().as_secs_f64();
    show(what, "records a second", rate);
    show(what, "the largest size of either, as a share of its limit", largest / MIB / LIMIT_MIB);
    Ok(())
}

fn fleet() -> Vec<Source> {
    (0..20_000).map(|number| Source::new(&format!("server-{number}"))).collect()
}

fn send_reports(aggregator: &Aggregator, matches: usize) -> Result<()> {
    const AT_ONCE: usize = 100;
    let mut source = Source::new("server");
    for first in (0..matches).step_by(AT_ONCE) {
        let batches = (first..first + AT_ONCE).map(|number| source.batch(&records::report(number))).collect();
        aggregator.forward(batches)?;
    }
    Ok(())
}

fn show(case: &str, figure: &str, value: f64) {
    single_row(&format!("{case}: {figure}"), value);
}
