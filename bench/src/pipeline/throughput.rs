//! As many events as are taken, timed until the last has arrived at the far end.

use std::time::Instant;

use anyhow::Result;

use super::{Options, Pipeline, figure, repeat};
use crate::{
    rotel,
    table::{Samples, Target, row, row_beside},
};

pub const BATCH: usize = 100;
pub const STREAMS: usize = 4;
const RECORDS: usize = 20_000_000;
const ROUNDS: usize = 5;

struct Run {
    records_per_second: f64,
    /// Of the collector and of the aggregator.
    nanoseconds_per_record: [f64; 2],
    peak_mebibytes: [f64; 2],
    bytes_per_record: f64,
}

pub fn beside_rotel() -> Result<()> {
    let runs = repeat(ROUNDS, || {
        Ok((run(Options::default())?, rotel::forward()?, rotel::gzipped_bytes_per_record()?, rotel::discard()?))
    })?;
    let ours = |figure: fn(&Run) -> f64| Samples::of(&runs, |it| figure(&it.0));
    let peers = |figure: fn(&rotel::Run) -> f64| Samples::of(&runs, |it| figure(&it.1));

    let cpu = peers(|it| it.nanoseconds_per_record);
    row_beside("Collector's CPU, ns a record", &ours(|it| it.nanoseconds_per_record[0]), &cpu, Target::AtMost(0.2));
    row_beside("Collector's and aggregator's CPU, ns a record", &ours(Run::both), &cpu, Target::AtMost(0.5));
    let discarding = Samples::of(&runs, |it| it.3);
    row_beside("The same, beside Rotel with no exporter", &ours(Run::both), &discarding, Target::None);
    let rates = (ours(|it| it.records_per_second / 1e6), peers(|it| it.records_per_second / 1e6));
    row_beside("Sustained rate, million records a second", &rates.0, &rates.1, Target::AtLeast(2.0));
    row_beside(
        "Peak memory of both, MiB",
        &ours(|it| it.peak_mebibytes.iter().sum()),
        &peers(|it| it.peak_mebibytes),
        Target::None,
    );
    row_beside(
        "Bytes on the wire for an event",
        &ours(|it| it.bytes_per_record),
        &Samples::of(&runs, |it| it.2),
        Target::AtMost(1.0),
    );
    Ok(())
}

pub fn with_tls() -> Result<()> {
    let runs = repeat(ROUNDS, || run(Options { tls: true, ..Options::default() }))?;
    row("With TLS: collector's CPU, ns a record", &Samples::of(&runs, |it| it.nanoseconds_per_record[0]), Target::None);
    row("With TLS: collector's and aggregator's CPU, ns a record", &Samples::of(&runs, Run::both), Target::None);
    row("With TLS: million records a second", &Samples::of(&runs, |it| it.records_per_second / 1e6), Target::None);
    Ok(())
}

fn run(options: Options) -> Result<Run> {
    let pipeline = Pipeline::start(options)?;
    let started = Instant::now();
    let summary = pipeline.load(RECORDS, BATCH, STREAMS, None)?.json()?;
    pipeline.await_applied("event", RECORDS)?;
    Ok(Run {
        records_per_second: RECORDS as f64 / started.elapsed().as_secs_f64(),
        nanoseconds_per_record: pipeline.cpu_seconds()?.map(|seconds| seconds * 1e9 / RECORDS as f64),
        peak_mebibytes: pipeline.peak_mebibytes()?,
        bytes_per_record: figure(&summary, "bytesPerRecord")?,
    })
}

impl Run {
    fn both(&self) -> f64 {
        self.nanoseconds_per_record.iter().sum()
    }
}
