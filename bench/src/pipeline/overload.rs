//! Ten generators at once, each of which would keep the pipeline busy by itself.

use std::{
    thread::sleep,
    time::{Duration, Instant},
};

use anyhow::Result;

use super::{
    Options, Pipeline,
    throughput::{BATCH, STREAMS},
};
use crate::{
    repeat,
    table::{Samples, row},
};

/// What the generators send between them.
const EVENTS: usize = 60_000_000;

struct Run {
    accepted_per_second: f64,
    peak_mebibytes: f64,
    /// What the peak rose by in the second half.
    late_rise_mebibytes: f64,
}

pub fn measure() -> Result<()> {
    let runs = repeat(3, || Ok((run(1)?, run(10)?)))?;
    let share = Samples::of(&runs, |(one, ten)| ten.accepted_per_second / one.accepted_per_second);
    row("Ten generators: accepted rate, as a share of that with one", &share);
    row("Ten generators: peak MiB of both services", &Samples::of(&runs, |it| it.1.peak_mebibytes));
    row("Ten generators: its rise in the second half, MiB", &Samples::of(&runs, |it| it.1.late_rise_mebibytes));
    Ok(())
}

fn run(generators: usize) -> Result<Run> {
    let (pipeline, started) = (Pipeline::start(Options::default())?, Instant::now());
    let loads = repeat(generators, || pipeline.load(EVENTS / generators, BATCH, STREAMS, None))?;
    let mut peaks = Vec::new();
    for mut load in loads {
        while load.is_running()? {
            sleep(Duration::from_millis(100));
            peaks.push(pipeline.peak_mebibytes()?.iter().sum::<f64>());
        }
        load.succeed()?;
    }
    let (accepted_per_second, peak_mebibytes) =
        (EVENTS as f64 / started.elapsed().as_secs_f64(), peaks[peaks.len() - 1]);
    pipeline.await_applied("event", EVENTS)?;
    Ok(Run { accepted_per_second, peak_mebibytes, late_rise_mebibytes: peak_mebibytes - peaks[peaks.len() / 2] })
}
