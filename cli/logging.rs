//! Logs go to stderr, as text or as JSON lines.

use std::{
    fmt::Display,
    io::{IsTerminal, Write},
};

use tracing::Level;
use tracing_subscriber::{
    EnvFilter, Layer, Registry,
    filter::{FilterExt, filter_fn},
    layer::SubscriberExt,
    util::SubscriberInitExt,
};

use crate::{
    failure::Failure,
    settings::{GlobalFlags, LogFormat},
    traces::{self, Traces},
};

/// Installs the process's subscriber, which writes the log and feeds `traces`.
pub(crate) fn start(flags: &GlobalFlags, traces: Option<&Traces>) -> Result<(), Failure> {
    let subscriber = tracing_subscriber::registry().with(log_layer(&flags.log, flags.log_format)?);
    match traces {
        Some(traces) => subscriber.with(traces.layer()).init(),
        None => subscriber.init(),
    }
    Ok(())
}

/// Writes a line for people, beside the results. If nobody reads any more, there is nobody to tell that to either.
pub(crate) fn tell(line: impl Display) {
    let _ = writeln!(std::io::stderr(), "{line}");
}

fn log_layer(filter: &str, format: LogFormat) -> Result<impl Layer<Registry> + use<>, Failure> {
    // The clients of NATS and S3 log each attempt, and their users say once what is wrong.
    let asked_for = EnvFilter::try_new(format!("async_nats=off,object_store=off,{filter}"))
        .map_err(|error| Failure::usage(format!("--log: {error}")))?;
    // A span that the log can see is written into every line within it. Without the hint, `tracing` would take this
    // filter's level for unknown, and could no longer skip a disabled span or event by its level alone.
    let not_for_export = filter_fn(|metadata| !traces::is_exported(metadata)).with_max_level_hint(Level::TRACE);

    // With stderr closed, reporting the failed write would panic.
    let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).log_internal_errors(false);
    let lines = match format {
        LogFormat::Text => lines.with_ansi(std::io::stderr().is_terminal()).with_target(false).boxed(),
        LogFormat::Json => lines.json().flatten_event(true).boxed(),
    };
    Ok(lines.with_filter(asked_for.and(not_for_export)))
}

#[cfg(test)]
mod tests {
    use tracing::{Subscriber, level_filters::LevelFilter};

    use super::*;

    #[test]
    fn without_traces_a_span_is_skipped_by_its_level_alone() {
        let subscriber = tracing_subscriber::registry().with(log_layer("info", LogFormat::Text).unwrap());

        assert_eq!(subscriber.max_level_hint(), Some(LevelFilter::INFO));
    }
}
