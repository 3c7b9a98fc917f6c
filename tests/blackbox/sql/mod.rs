//! SQL, the Explore page, and the Parquet files behind them.

mod duckdb;
mod explore;
mod files;
#[cfg(target_os = "linux")]
mod limits;
mod object_store;
mod statements;

use matchspool_proto::v1::{Event, Records, Value};

use crate::harness::{
    Pipeline,
    wire::{self, Source},
};

const SEAL_INTERVAL: &str = "MATCHSPOOL_SEAL_INTERVAL";

/// A pipeline that seals each record almost at once.
fn sealing() -> Pipeline {
    Pipeline::start_with(|_| {}, |aggregator| _ = aggregator.env(SEAL_INTERVAL, "50ms"))
}

/// A pipeline that seals nothing until [`seal`] is called.
fn not_sealing() -> Pipeline {
    Pipeline::start_with(|_| {}, |aggregator| _ = aggregator.env(SEAL_INTERVAL, "1h"))
}

fn seal(pipeline: &mut Pipeline) {
    pipeline.restart_aggregator_with(SEAL_INTERVAL, "50ms");
    pipeline.await_sealed();
}

fn event<const N: usize>(name: &str, attributes: [(&str, Value); N]) -> Event {
    let attributes = attributes.into_iter().map(|(name, value)| (name.into(), value)).collect();
    Event { name: name.into(), attributes, ..Event::default() }
}

/// They have been applied when this returns.
fn apply(pipeline: &Pipeline, source: &mut Source, events: impl IntoIterator<Item = Event>) {
    let records = Records { events: events.into_iter().collect(), ..Records::default() };
    wire::forward(&pipeline.intake, source.batch(&records));
}
