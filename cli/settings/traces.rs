//! The standard `OTEL_*` variables that concern only traces.

use std::time::Duration;

use anyhow::{Context as _, bail};
use opentelemetry_sdk::trace::{BatchConfig, BatchConfigBuilder, Sampler};

use crate::{
    failure::Failure,
    settings::{
        Context,
        otlp::{Endpoint, Signal, milliseconds, read},
        values,
    },
};

/// The queue's memory is taken at the start, so a larger size is taken as this.
const MAX_QUEUED_SPANS: u64 = 100_000;

/// Which spans are exported, how often, and where to.
pub(crate) struct TraceSettings {
    pub(crate) endpoint: Endpoint,
    pub(crate) sampler: Sampler,
    pub(crate) batching: BatchConfig,
}

impl Context {
    /// `None` unless traces are asked for. `otlp_flag` is the value of `--otlp`.
    pub(crate) fn traces(&self, otlp_flag: Option<&str>) -> Result<Option<TraceSettings>, Failure> {
        let Some(endpoint) = self.endpoint(Signal::Traces, otlp_flag)? else { return Ok(None) };
        Ok(Some(TraceSettings { endpoint, sampler: sampler()?, batching: batching()? }))
    }
}

/// The SDK would read these variables itself, but it takes a mistyped one to mean "sample everything".
fn sampler() -> Result<Sampler, Failure> {
    let (is_parent_based, rule) = read("OTEL_TRACES_SAMPLER", sampler_name)?.unwrap_or((true, Rule::AlwaysOn));
    let sampler = match rule {
        Rule::AlwaysOn => Sampler::AlwaysOn,
        Rule::AlwaysOff => Sampler::AlwaysOff,
        Rule::Ratio => Sampler::TraceIdRatioBased(read("OTEL_TRACES_SAMPLER_ARG", ratio)?.unwrap_or(1.0)),
    };
    Ok(if is_parent_based { Sampler::ParentBased(Box::new(sampler)) } else { sampler })
}

enum Rule {
    AlwaysOn,
    AlwaysOff,
    Ratio,
}

/// Whether a span follows its parent's decision, and the rule that decides otherwise.
fn sampler_name(text: &str) -> anyhow::Result<(bool, Rule)> {
    let name = text.to_lowercase();
    let without_prefix = name.strip_prefix("parentbased_");
    let rule = match without_prefix.unwrap_or(&name) {
        "always_on" => Rule::AlwaysOn,
        "always_off" => Rule::AlwaysOff,
        "traceidratio" => Rule::Ratio,
        _ => bail!("expected always_on, always_off or traceidratio, with or without parentbased_ in front"),
    };
    Ok((without_prefix.is_some(), rule))
}

fn ratio(text: &str) -> anyhow::Result<f64> {
    text.parse().ok().filter(|ratio| (0.0..=1.0).contains(ratio)).context("expected a number from 0 to 1")
}

fn batching() -> Result<BatchConfig, Failure> {
    let delay = read("OTEL_BSP_SCHEDULE_DELAY", milliseconds)?.unwrap_or(Duration::from_secs(5));
    let queue_size = read("OTEL_BSP_MAX_QUEUE_SIZE", span_count)?.unwrap_or(2048);
    let batch_size = read("OTEL_BSP_MAX_EXPORT_BATCH_SIZE", span_count)?.unwrap_or(512);
    Ok(BatchConfigBuilder::default()
        .with_scheduled_delay(delay)
        .with_max_queue_size(queue_size)
        .with_max_export_batch_size(batch_size.min(queue_size))
        .build())
}

fn span_count(text: &str) -> anyhow::Result<usize> {
    let count = values::count(text).ok().filter(|count| i32::try_from(*count).is_ok());
    let count = count.with_context(|| format!("expected a whole number from 1 to {}", i32::MAX))?;
    Ok(count.min(MAX_QUEUED_SPANS) as usize)
}
