//! As many events as are taken, timed until the last has arrived at the far end.

use std::time::Instant;

use anyhow::Result;

use super::{Build, Options, Pipeline, figure};
use crate::{
    peers::{
        self,
        otel_arrow::{self, Buffer, Protocol},
        otlp, rotel,
    },
    repeat,
    table::{Samples, row, row_beside},
};

pub const BATCH: usize = 100;
pub const STREAMS: usize = 4;
pub const EVENTS: usize = 20_000_000;
const ROUNDS: usize = 3;

type Peer = fn() -> Result<peers::Run>;

const PEERS: [(&str, Peer); 5] = [
    ("otel-arrow, durable", || otel_arrow::forward(Protocol::Otlp, Buffer::Durable)),
    ("otel-arrow, in memory", || otel_arrow::forward(Protocol::Otlp, Buffer::Memory)),
    ("otel-arrow, durable, over OTAP", || otel_arrow::forward(Protocol::Otap, Buffer::Durable)),
    ("otel-arrow, in memory, over OTAP", || otel_arrow::forward(Protocol::Otap, Buffer::Memory)),
    ("Rotel", rotel::forward),
];

pub struct Run {
    events_per_second: f64,
    /// Of the collector and of the aggregator.
    nanoseconds_per_event: [f64; 2],
    peak_mebibytes: [f64; 2],
    bytes_per_event: f64,
}

struct Round {
    ours: Run,
    released: Run,
    /// In the order of [`PEERS`].
    peers: Vec<peers::Run>,
}

pub fn beside_the_peers() -> Result<()> {
    let rounds = repeat(ROUNDS, || {
        let (ours, released) =
            (run(Options::default())?, run(Options { build: Build::Released, ..Options::default() })?);
        Ok(Round { ours, released, peers: PEERS.iter().map(|(_, forward)| forward()).collect::<Result<_>>()? })
    })?;
    let ours = |figure: fn(&Run) -> f64| Samples::of(&rounds, |it| figure(&it.ours));
    let peers = |index: usize, figure: fn(&peers::Run) -> f64| Samples::of(&rounds, |it| figure(&it.peers[index]));

    for (index, (name, _)) in PEERS.iter().enumerate() {
        let theirs = peers(index, |it| it.nanoseconds_per_event);
        row_beside(&format!("Collector's CPU, ns an event, beside {name}"), &ours(Run::collector), &theirs);
    }
    for (what, figure) in [("Collector's", Run::collector as fn(&Run) -> f64), ("Both services'", Run::both)] {
        let released = Samples::of(&rounds, |it| figure(&it.released));
        row_beside(&format!("{what} CPU, ns an event, beside the release"), &ours(figure), &released);
    }
    for (index, (name, _)) in PEERS.iter().enumerate().take(2) {
        let rates = [ours(|it| it.events_per_second / 1e6), peers(index, |it| it.events_per_second / 1e6)];
        row_beside(&format!("Million events a second, beside {name}"), &rates[0], &rates[1]);
        let memory = [ours(|it| it.peak_mebibytes[0]), peers(index, |it| it.peak_mebibytes)];
        row_beside(&format!("Collector's peak MiB, beside {name}"), &memory[0], &memory[1]);
    }
    row("Aggregator's peak MiB", &ours(|it| it.peak_mebibytes[1]));
    let gzipped = Samples::from_iter(repeat(ROUNDS, otlp::gzipped_bytes_per_event)?);
    row_beside("Bytes on the wire for an event, beside gzipped OTLP", &ours(|it| it.bytes_per_event), &gzipped);
    Ok(())
}

pub fn with_tls() -> Result<()> {
    let runs = repeat(ROUNDS, || run(Options { tls: true, ..Options::default() }))?;
    row("With TLS: collector's CPU, ns an event", &Samples::of(&runs, Run::collector));
    row("With TLS: both services' CPU, ns an event", &Samples::of(&runs, Run::both));
    row("With TLS: million events a second", &Samples::of(&runs, |it| it.events_per_second / 1e6));
    Ok(())
}

/// The rate counts until all is applied, and the CPU time until all is sealed.
pub fn run(options: Options) -> Result<Run> {
    let pipeline = Pipeline::start(options)?;
    let started = Instant::now();
    let summary = pipeline.load(EVENTS, BATCH, STREAMS, None)?.json()?;
    pipeline.await_applied("event", EVENTS)?;
    let events_per_second = EVENTS as f64 / started.elapsed().as_secs_f64();
    pipeline.await_sealed()?;
    Ok(Run {
        events_per_second,
        nanoseconds_per_event: pipeline.cpu_seconds()?.map(|seconds| seconds * 1e9 / EVENTS as f64),
        peak_mebibytes: pipeline.peak_mebibytes()?,
        bytes_per_event: figure(&summary, "bytesPerRecord")?,
    })
}

impl Run {
    fn collector(&self) -> f64 {
        self.nanoseconds_per_event[0]
    }

    pub fn both(&self) -> f64 {
        self.nanoseconds_per_event.iter().sum()
    }
}
