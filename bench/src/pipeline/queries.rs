//! SQL on millions of events, beside DuckDB on the same files.

use std::{process::Command, thread, time::Duration};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::{
    Options, Pipeline,
    throughput::{BATCH, STREAMS},
};
use crate::{
    process::{Process, wait_until},
    repeat,
    table::{Samples, row_beside, single_row},
};

const FEW: usize = 20_000_000;
const MANY: usize = 10 * FEW;
const ROUNDS: usize = 5;

/// DuckDB calls its percentile `approx_quantile`, and otherwise takes them as they are.
const QUERIES: [(&str, &str); 4] = [
    ("a group by", "select build, weapon, count(*), avg(damage) from event.shot group by 1, 2"),
    ("a heat map", "select floor(x / 64), floor(y / 64), count(*) from event.shot group by 1, 2"),
    ("p95", "select weapon, percentile(x, 0.95) from event.shot group by 1"),
    (
        "a selective filter",
        "select count(*), avg(x) from event.shot where shooter = 7 and damage = 99 and weapon = 'railgun'",
    ),
];

/// The seconds that each query took, here and in DuckDB.
type Round = Vec<[f64; 2]>;

/// A pipeline that has sealed so many events.
struct Filled {
    pipeline: Pipeline,
    events: usize,
    files: Vec<Value>,
}

/// The two sizes take turns, since the machine's speed drifts.
pub fn measure() -> Result<()> {
    let (few, many) = (Filled::with(FEW)?, Filled::with(MANY)?);
    let both = repeat(ROUNDS, || Ok((few.take_turns()?, many.take_turns()?)))?;
    let (few_rounds, many_rounds): (Vec<_>, Vec<_>) = both.into_iter().unzip();
    let (few, many) = (few.show(&few_rounds)?, many.show(&many_rounds)?);
    row_beside("SQL on 200 million events: all four, beside 20 million, s", &many, &few);
    Ok(())
}

impl Filled {
    fn with(events: usize) -> Result<Self> {
        let pipeline = Pipeline::start(Options::default())?;
        pipeline.load(events, BATCH, STREAMS, None)?.json()?;
        pipeline.await_applied("event", events)?;
        let files = await_segments(&pipeline)?;
        let (_, counted) = pipeline.ask("select count(*) from event.shot")?;
        ensure!(counted[0][0] == events, "{events} events were sent, and SQL counts {counted}");
        Ok(Self { pipeline, events, files })
    }

    /// DuckDB is timed within its own process, and on its second run, when it has the files' footers already.
    fn take_turns(&self) -> Result<Round> {
        let paths = json!(Vec::from_iter(self.files.iter().map(|file| &file["file"]))).to_string().replace('"', "'");
        let setup = format!("create schema event; create view event.shot as from read_parquet({paths})");
        let both = |(_, statement): &(&str, &str)| {
            let (seconds, rows) = self.pipeline.ask(statement)?;
            let theirs = statement.replace("percentile", "approx_quantile");
            let printed =
                Process::start(Command::new("python3").args(["tests/peers/duck.py", &setup, &theirs, &theirs]))?;
            let peer: Value = serde_json::from_str(printed.succeed()?.lines().last().unwrap_or_default())?;
            let count = |rows: &Value| rows.as_array().map(Vec::len);
            ensure!(count(&rows) == count(&peer["rows"]), "DuckDB has other rows for {statement}");
            Ok([seconds, peer["seconds"].as_f64().context("DuckDB was not timed")?])
        };
        QUERIES.iter().map(both).collect()
    }

    /// Returns the seconds that all queries took together.
    fn show(&self, rounds: &[Round]) -> Result<Samples> {
        let Self { pipeline, events, files } = self;
        let what = format!("SQL on {} million events", events / 1_000_000);
        for (index, (name, _)) in QUERIES.iter().enumerate() {
            let [ours, peers] = [0, 1].map(|side| Samples::of(rounds, |round| round[index][side]));
            row_beside(&format!("{what}: {name}, s"), &ours, &peers);
        }
        let [ours, peers] = [0, 1].map(|side| Samples::of(rounds, |round| round.iter().map(|both| both[side]).sum()));
        row_beside(&format!("{what}: all four, s"), &ours, &peers);

        let show = |figure: &str, value| single_row(&format!("{what}: {figure}"), value);
        let memory = peak_mebibytes_of_queries(pipeline)? + pipeline.aggregator.peak_mebibytes()?;
        show("peak MiB of the aggregator and a query", memory);
        let bytes: f64 = files.iter().filter_map(|file| file["bytes"].as_f64()).sum();
        show("bytes of Parquet for an event", bytes / *events as f64);
        let in_all = bytes + pipeline.state_file_bytes()? as f64;
        show("the same, with all of `aggregator.redb`", in_all / *events as f64);
        Ok(ours)
    }
}

/// Waits until all is sealed and nothing more is being merged.
fn await_segments(pipeline: &Pipeline) -> Result<Vec<Value>> {
    let mut files = Value::Null;
    wait_until("the segments", Duration::from_secs(3), || {
        let before = std::mem::replace(&mut files, pipeline.get("segments")?["items"].take());
        Ok(before == files && pipeline.get("status")?["segments"]["unsealedBytes"] == 0)
    })?;
    Ok(serde_json::from_value(files)?)
}

/// Looking takes time, so this is a round of its own.
fn peak_mebibytes_of_queries(pipeline: &Pipeline) -> Result<f64> {
    thread::scope(|scope| {
        let asking = scope.spawn(|| QUERIES.iter().try_for_each(|(_, statement)| pipeline.ask(statement).map(drop)));
        let mut peak = 0.0_f64;
        while !asking.is_finished() {
            peak = peak.max(pipeline.aggregator.peak_mebibytes_of_children()?);
        }
        asking.join().expect("a request does not panic").map(|()| peak)
    })
}
