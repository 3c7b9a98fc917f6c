//! A collector that is killed with a large queue, starts again and forwards it. One run of each size.

use std::time::Instant;

use anyhow::Result;

use super::{
    Options, Pipeline, figure,
    throughput::{BATCH, STREAMS},
};
use crate::table::{Samples, Target, row};

pub fn measure() -> Result<()> {
    for records in [21_500_000, 215_000_000] {
        let mut pipeline = Pipeline::start(Options::default())?;
        pipeline.aggregator.kill();
        let gigabytes =
            figure(&pipeline.load(records, BATCH, STREAMS, None)?.json()?, "bytesPerRecord")? * records as f64 / 1e9;
        let show = |what: &str, figure, target| {
            row(&format!("A backlog of {gigabytes:.1} GB: {what}"), &Samples::from_iter([figure]), target)
        };

        pipeline.collector.kill();
        pipeline.aggregator = pipeline.setup.aggregator()?;
        let started = Instant::now();
        pipeline.collector = pipeline.setup.collector()?;
        show("ready after `kill -9`, s", started.elapsed().as_secs_f64(), Target::AtMost(1.0));
        pipeline.await_applied("event", records)?;
        show("drained in, s", started.elapsed().as_secs_f64(), Target::None);
        let [collector, aggregator] = pipeline.peak_mebibytes()?;
        show("collector's peak MiB", collector, Target::AtMost(200.0));
        show("aggregator's peak MiB", aggregator, Target::AtMost(200.0));
    }
    Ok(())
}
