//! otel-arrow's dataflow engine, as `bench/otel-arrow` builds it. Nothing is compressed on either side of it.

use std::process::Command;

use anyhow::Result;
use serde_json::{Map, Value, json};
use tempfile::TempDir;

use super::{Run, otlp::FarEnd};
use crate::{
    process::{Process, await_listener, free_address},
    scratch,
};

#[derive(Clone, Copy, PartialEq)]
pub enum Protocol {
    /// The engine passes such a request on without decoding it.
    Otlp,
    /// Its own, which carries Arrow's columns.
    Otap,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Buffer {
    Memory,
    Durable,
}

struct Engine {
    process: Process,
    address: String,
    _folder: TempDir,
}

pub fn forward(protocol: Protocol, buffer: Buffer) -> Result<Run> {
    let far_end = FarEnd::start()?;
    if protocol == Protocol::Otlp {
        let engine = Engine::start(protocol, buffer, protocol, &far_end.url)?;
        return far_end.measure(&engine.process, &engine.address);
    }
    // Two more engines translate, and only the one between them is measured.
    let last = Engine::start(protocol, Buffer::Memory, Protocol::Otlp, &far_end.url)?;
    let measured = Engine::start(protocol, buffer, protocol, &format!("http://{}", last.address))?;
    let first = Engine::start(Protocol::Otlp, Buffer::Memory, protocol, &format!("http://{}", measured.address))?;
    far_end.measure(&measured.process, &first.address)
}

impl Engine {
    fn start(input: Protocol, buffer: Buffer, output: Protocol, next_url: &str) -> Result<Self> {
        let (address, folder) = (free_address()?, scratch()?);
        let durable = json!({"type": "processor:durable_buffer", "config": {"path": folder.path().join("buffer")}});
        let mut nodes = vec![("receiver", input.receiver(&address)), ("exporter", output.exporter(next_url))];
        if buffer == Buffer::Durable {
            nodes.insert(1, ("buffer", durable));
        }
        let connections = Value::from_iter(nodes.windows(2).map(|pair| json!({"from": pair[0].0, "to": pair[1].0})));
        let nodes = Map::from_iter(nodes.into_iter().map(|(name, node)| (name.into(), node)));
        let config = json!({
            "version": "otel_dataflow/v1",
            "engine": {"http_admin": {"bind_address": free_address()?}},
            "groups": {"default": {"pipelines": {"main": {"nodes": nodes, "connections": connections}}}},
        });
        let file = folder.path().join("engine.json");
        std::fs::write(&file, config.to_string())?;
        let process = Process::start(Command::new("otel-arrow-peer").arg(file).env("RUST_LOG", "error"))?;
        await_listener(&address)?;
        Ok(Self { process, address, _folder: folder })
    }
}

impl Protocol {
    /// It answers a request once the next node has taken it, as our collector does.
    fn receiver(self, address: &str) -> Value {
        let mut listener = json!({"listening_addr": address, "wait_for_result": true});
        match self {
            Self::Otlp => json!({"type": "receiver:otlp", "config": {"protocols": {"grpc": listener}}}),
            Self::Otap => {
                listener["response_stream_channel_size"] = 256.into();
                json!({"type": "receiver:otap", "config": listener})
            }
        }
    }

    fn exporter(self, url: &str) -> Value {
        match self {
            Self::Otlp => json!({"type": "exporter:otlp_grpc", "config": {"grpc_endpoint": url}}),
            Self::Otap => {
                let config = json!({"grpc_endpoint": url, "compression_method": "none", "arrow": {"payload_compression": "none"}});
                json!({"type": "exporter:otap", "config": config})
            }
        }
    }
}
