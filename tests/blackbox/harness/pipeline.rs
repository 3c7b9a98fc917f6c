//! A collector and an aggregator, as separate processes.

use std::{path::PathBuf, process::Command};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Answer, Process, eventually, get_json, http, matchspool};

pub(crate) struct Pipeline {
    pub(crate) collector: Process,
    pub(crate) aggregator: Process,
    /// The URLs of the listeners, which stay the same across restarts.
    pub(crate) grpc: String,
    pub(crate) http: String,
    pub(crate) intake: String,
    pub(crate) api: String,
    commands: [Command; 2],
    folder: TempDir,
}

impl Pipeline {
    pub(crate) fn start() -> Self {
        Self::start_with(|_| {}, |_| {})
    }

    /// Lets the test add flags and variables to each service.
    pub(crate) fn start_with(
        for_collector: impl FnOnce(&mut Command),
        for_aggregator: impl FnOnce(&mut Command),
    ) -> Self {
        let folder = tempfile::tempdir().unwrap();
        // An address of its own keeps other tests off its ports while a service is down. Only Linux has more than one.
        let ip = if cfg!(target_os = "linux") {
            format!("127.{}.{}.{}", fastrand::u8(1..), fastrand::u8(..), fastrand::u8(1..255))
        } else {
            "127.0.0.1".into()
        };
        let service = |name: &str, listeners: [&str; 2]| {
            let mut command = matchspool(&[name]);
            command.env("MATCHSPOOL_DATA_DIR", folder.path().join(name));
            command.envs(listeners.map(|listener| (variable(listener), format!("{ip}:0"))));
            command
        };

        let mut aggregating = service("aggregator", ["intake", "api"]);
        for_aggregator(&mut aggregating);
        let mut aggregator = Process::start(&mut aggregating);
        let [intake, api] = ["intake", "api"].map(|listener| pin(&mut aggregating, &mut aggregator, listener));

        let mut collecting = service("collector", ["grpc", "http"]);
        for_collector(collecting.env("MATCHSPOOL_FORWARD_TO", &intake));
        let mut collector = Process::start(&mut collecting);
        let [grpc, http] = ["grpc", "http"].map(|listener| pin(&mut collecting, &mut collector, listener));

        Self { collector, aggregator, grpc, http, intake, api, commands: [collecting, aggregating], folder }
    }

    /// A path in the pipeline's own folder, where `collector` and `aggregator` are the data folders.
    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Kills the collector if it is running, and starts it again.
    pub(crate) fn restart_collector(&mut self) {
        self.collector.kill();
        self.collector = Process::start(&mut self.commands[0]);
        self.collector.url("http");
    }

    /// Kills the aggregator if it is running, and starts it again.
    pub(crate) fn restart_aggregator(&mut self) {
        self.aggregator.kill();
        self.aggregator = Process::start(&mut self.commands[1]);
        self.aggregator.url("api");
    }

    /// Like [`restart_aggregator`](Self::restart_aggregator), with another value of a variable from now on.
    pub(crate) fn restart_aggregator_with(&mut self, variable: &str, value: &str) {
        self.commands[1].env(variable, value);
        self.restart_aggregator();
    }

    /// The answer of `/api/v1/{path}`.
    #[track_caller]
    pub(crate) fn api(&self, path: &str) -> Value {
        get_json(&format!("{}/api/v1/{path}", self.api))
    }

    /// The items of the list at `/api/v1/{path}`.
    #[track_caller]
    pub(crate) fn items(&self, path: &str) -> Vec<Value> {
        self.api(path)["items"].as_array().unwrap().clone()
    }

    /// What the API answers to a statement about the default project.
    pub(crate) fn sql(&self, statement: &str) -> Answer {
        http(|client| client.post(format!("{}/api/v1/query", self.api)).json(&json!({"sql": statement})))
    }

    /// The rows that a statement gives.
    #[track_caller]
    pub(crate) fn rows(&self, statement: &str) -> Value {
        let answer = self.sql(statement);
        assert_eq!(answer.status, 200, "{statement}: {}", answer.text);
        answer.json()["rows"].take()
    }

    /// Waits until there are segments, and no record is left to seal.
    #[track_caller]
    pub(crate) fn await_sealed(&self) {
        let is_sealed = |segments: &Value| segments["unsealedBytes"] == 0 && segments["files"] != 0;
        eventually("all to be sealed", || is_sealed(&self.api("status")["segments"]).then_some(()));
    }

    /// Waits for the list at `/api/v1/{path}` to have `count` items or more.
    #[track_caller]
    pub(crate) fn await_items(&self, path: &str, count: usize) -> Vec<Value> {
        eventually(&format!("{count} of {path}"), || Some(self.items(path)).filter(|items| items.len() >= count))
    }

    /// Waits for the default project's ledger line of `kind` to satisfy `holds`. It must balance all along.
    #[track_caller]
    pub(crate) fn await_ledger(&self, kind: &str, holds: impl Fn(&Value) -> bool) -> Value {
        eventually(&format!("the ledger of {kind}"), || {
            let lines = self.items("ledger");
            assert!(lines.iter().all(|line| line["balanced"] == true), "{lines:?}");
            lines.into_iter().find(|line| line["kind"] == kind && holds(line))
        })
    }
}

fn variable(listener: &str) -> String {
    format!("MATCHSPOOL_{}_LISTEN", listener.to_uppercase())
}

/// Finds the port that a listener got, and has later starts take the same.
fn pin(command: &mut Command, process: &mut Process, listener: &str) -> String {
    let url = process.url(listener);
    command.env(variable(listener), url.split_once("://").unwrap().1);
    url
}
