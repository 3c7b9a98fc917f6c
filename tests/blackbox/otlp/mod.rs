//! OTLP logs, from a request over HTTP or gRPC to the API.

mod json;
mod protobuf;
#[cfg(target_os = "linux")]
mod python;

use std::fs;

use crate::harness::Pipeline;

const SLOW: &str = "a key with a low rate";
const SIGNING: &str = "a key with a signing secret";

/// A pipeline whose default project has those two keys too.
fn with_further_keys(records_per_second: u32) -> Pipeline {
    let config = tempfile::NamedTempFile::new().unwrap();
    let keys = format!(
        "{{ key = \"{SLOW}\", records_per_second = {records_per_second} }}, \
         {{ key = \"{SIGNING}\", signing_secret = \"a secret that is never sent\" }}"
    );
    fs::write(&config, format!("[[projects]]\nname = \"default\"\nkeys = [{keys}]\n")).unwrap();
    Pipeline::start_with(|collector| _ = collector.arg("--config").arg(config.path()), |_| {})
}
