//! A collector that is killed with a large queue, starts again and forwards it. One run of each size.

use std::time::Instant;

use anyhow::Result;

use super::{
    Options, Pipeline, figure,
    throughput::{BATCH, STREAMS},
};
use crate::table::single_row;

pub fn measure() -> Result<()> {
    for events in [21_500_000, 215_000_000] {
        let mut pipeline = Pipeline::start(Options::default())?;
        pipeline.aggregator.kill();
        let gigabytes =
            figure(&pipeline.load(events, BATCH, STREAMS, None)?.json()?, "bytesPerRecord")? * events as f64 / 1e9;
        let show = |what: &str, figure| single_row(&format!("A backlog of {gigabytes:.1} GB: {what}"), figure);

        pipeline.collector.kill();
        pipeline.aggregator = pipeline.setup.aggregator()?;
        let started = Instant::now();
        pipeline.collector = pipeline.setup.collector()?;
        show("ready after `kill -9`, s", started.elapsed().as_secs_f64());
        pipeline.await_applied("event", events)?;
        show("drained in, s", started.elapsed().as_secs_f64());
        let [collector, aggregator] = pipeline.peak_mebibytes()?;
        show("collector's peak MiB", collector);
        show("aggregator's peak MiB", aggregator);
    }
    Ok(())
}
