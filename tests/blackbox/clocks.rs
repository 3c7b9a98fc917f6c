//! Services whose clock is far off, under libfaketime.

use std::{fs, path::PathBuf, process::Command};

use jiff::Timestamp;
use matchspool_proto::v1::{Heartbeat, Records};

use crate::harness::{
    Pipeline, eventually,
    wire::{self, Source, events},
};

/// A clock that the test sets. Time itself passes as it does for everyone.
struct FakeClock(tempfile::TempDir);

impl FakeClock {
    fn new() -> Self {
        let clock = Self(tempfile::tempdir().unwrap());
        clock.set("+0");
        clock
    }

    fn set(&self, offset: &str) {
        fs::write(self.0.path().join("next"), offset).unwrap();
        fs::rename(self.0.path().join("next"), self.file()).unwrap();
    }

    fn drive(&self, service: &mut Command) {
        service.env("LD_PRELOAD", "/usr/$LIB/faketime/libfaketimeMT.so.1").env("FAKETIME_TIMESTAMP_FILE", self.file());
        service.envs([("FAKETIME_NO_CACHE", "1"), ("FAKETIME_DONT_FAKE_MONOTONIC", "1")]);
    }

    fn file(&self) -> PathBuf {
        self.0.path().join("offset")
    }
}

#[test]
#[ignore = "needs libfaketime"]
fn a_clock_that_is_400_days_off_deletes_nothing_and_counts_nothing_twice() {
    for (offset, is_started_under_it) in [("+400d", false), ("+400d", true), ("-400d", false), ("-400d", true)] {
        let (clock, mut source) = (FakeClock::new(), Source::new("s"));
        let mut pipeline = Pipeline::start_with(|_| {}, |aggregator| clock.drive(aggregator));
        let (first, second) = (source.batch(&events("before", 5)), source.batch(&events("meanwhile", 5)));
        wire::forward(&pipeline.intake, first.clone());

        clock.set(offset);
        if is_started_under_it {
            pipeline.restart_aggregator();
        }
        pipeline.aggregator.await_log("which makes no data older");
        // A commit that stores a batch also removes whatever has expired.
        wire::forward(&pipeline.intake, second.clone());
        eventually("all jobs to end", || pipeline.api("status")["jobs"].get(0).is_none().then_some(()));
        clock.set("+0");
        eventually("the jump back", || {
            (pipeline.aggregator.stderr().matches("no data older").count() == 2).then_some(())
        });

        [first, second, source.batch(&events("after", 5))]
            .into_iter()
            .for_each(|it| wire::forward(&pipeline.intake, it));
        let line = pipeline.await_ledger("event", |_| true);
        assert!(line["applied"] == 15 && line["duplicates"] == 10 && line["dropped"] == 0, "{offset}: {line}");
        assert_eq!(pipeline.items("events").len(), 15, "{offset}");
    }
}

#[test]
#[ignore = "needs libfaketime"]
fn a_server_that_was_heard_under_a_wrong_clock_goes_by_what_comes_afterwards() {
    let (clock, mut source) = (FakeClock::new(), Source::new("s"));
    clock.set("+400d");
    let pipeline = Pipeline::start_with(|_| {}, |aggregator| clock.drive(aggregator));
    let heartbeat = Records { heartbeats: vec![Heartbeat::default()], ..Records::default() };
    let last_seen = || pipeline.api("servers/s")["lastSeen"].as_str().unwrap().parse::<Timestamp>().unwrap();
    let mut wrong = Source::new("s");
    wrong.header.anchor_unix_us += 400 * 86_400_000_000;
    wire::forward(&pipeline.intake, wrong.batch(&heartbeat));
    assert!(last_seen() > Timestamp::now());

    clock.set("+0");
    wire::forward(&pipeline.intake, source.batch(&heartbeat));
    assert!(last_seen() <= Timestamp::now());
}

#[test]
#[ignore = "needs libfaketime"]
fn after_real_downtime_data_ages_out_as_time_is_seen_to_pass() {
    let clock = FakeClock::new();
    let config = clock.0.path().join("matchspool.toml");
    fs::write(&config, "[retention.events]\nmax_age = \"5s\"").unwrap();
    let mut pipeline = Pipeline::start_with(|_| {}, |aggregator| clock.drive(aggregator.arg("--config").arg(&config)));
    wire::forward(&pipeline.intake, Source::new("s").batch(&events("old", 1)));
    pipeline.aggregator.kill();

    clock.set("+400d");
    pipeline.restart_aggregator();
    pipeline.aggregator.await_log("since the last run");
    eventually("the event to expire", || pipeline.items("events").is_empty().then_some(()));
}
