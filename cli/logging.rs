//! Logs go to stderr, as text or as JSON lines.

use std::io::IsTerminal;

use tracing_subscriber::EnvFilter;

use crate::{failure::Failure, settings::GlobalFlags};

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
pub(crate) enum LogFormat {
    Text,
    Json,
}

pub(crate) fn start(flags: &GlobalFlags) -> Result<(), Failure> {
    // The NATS client logs each attempt to connect, and the cluster says once what is wrong.
    let filter = EnvFilter::try_new(format!("async_nats=off,{}", flags.log))
        .map_err(|error| Failure::usage(format!("--log: {error}")))?;
    // With stderr closed, reporting the failed write would panic.
    let logs =
        tracing_subscriber::fmt().with_env_filter(filter).with_writer(std::io::stderr).log_internal_errors(false);
    match flags.log_format {
        LogFormat::Text => logs.with_ansi(std::io::stderr().is_terminal()).with_target(false).init(),
        LogFormat::Json => logs.json().flatten_event(true).init(),
    }
    Ok(())
}
