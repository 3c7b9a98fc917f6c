//! Rotel, which keeps nothing on disk. This build gzips what it forwards, whatever it is told.

use std::process::Command;

use anyhow::Result;

use super::{Run, otlp::FarEnd};
use crate::process::{Process, free_address};

pub fn forward() -> Result<Run> {
    let (address, far_end) = (free_address()?, FarEnd::start()?);
    let mut command = Command::new("rotel-agent");
    command.args(["start", "--otlp-grpc-endpoint", &address, "--otlp-http-endpoint", &free_address()?]);
    command.args(["--otlp-exporter-endpoint", &far_end.url, "--otlp-exporter-protocol=grpc"]);
    far_end.measure(&Process::start(command.env("RUST_LOG", "error"))?, &address)
}
