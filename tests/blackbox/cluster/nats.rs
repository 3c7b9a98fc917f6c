//! NATS servers on loopback, and services that use them.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use async_nats::jetstream::{self, message::StreamMessage};
use tempfile::TempDir;

use super::Api;
use crate::harness::{Process, block_on, get_json, matchspool};

pub(super) struct Nats {
    pub(super) server: Process,
    pub(super) url: String,
    pub(super) monitor: String,
    folder: TempDir,
    variables: Variables,
}

/// The server's environment, which its configuration can refer to.
type Variables = &'static [(&'static str, &'static str)];

pub(super) struct Aggregator {
    pub(super) process: Process,
    pub(super) api: Api,
}

pub(super) struct Collector {
    pub(super) process: Process,
    pub(super) grpc: String,
}

impl Nats {
    pub(super) fn start() -> Self {
        Self::start_with("")
    }

    /// With more of the server's configuration.
    pub(super) fn start_with(config: &str) -> Self {
        Self::start_in(tempfile::tempdir().unwrap(), &own_address(), config, &[])
    }

    /// `N` servers whose configurations include `file`. More than one make a cluster.
    pub(super) fn including<const N: usize>(file: &Path, variables: Variables) -> [Self; N] {
        let hosts = [(); N].map(|()| own_address());
        let routes = hosts.each_ref().map(|host| format!("nats://{host}:6222"));
        hosts.map(|host| {
            let folder = tempfile::tempdir().unwrap();
            // NATS looks for an included file only from the folder of the one that includes it.
            fs::copy(file, folder.path().join("included.conf")).unwrap();
            let mut config = String::from("include included.conf\n");
            if N > 1 {
                config += &format!("server_name: \"nats-{}\"\n", host.replace('.', "-"));
                config += &format!("cluster {{ name: tests, listen: \"{host}:6222\", routes: {routes:?} }}\n");
            }
            Self::start_in(folder, &host, &config, variables)
        })
    }

    fn start_in(folder: TempDir, host: &str, config: &str, variables: Variables) -> Self {
        let store = folder.path().join("nats");
        let config = format!("host: \"{host}\"\njetstream {{ store_dir: {store:?}, max_file_store: 8GB }}\n{config}");
        fs::write(folder.path().join("nats.conf"), config).unwrap();
        let mut server = run_server(&folder, variables, "-1", "-1");
        let mut address = |text| server.await_log(text).rsplit(' ').next().unwrap().to_owned();
        let (url, monitor) = (address("Listening for client connections"), address("Starting http monitor"));
        Self { server, url: format!("nats://{url}"), monitor: format!("http://{monitor}"), folder, variables }
    }

    /// Kills the server if it is running, and starts it again on the same ports.
    pub(super) fn restart(&mut self) {
        self.server.kill();
        let [port, monitor_port] = [&self.url, &self.monitor].map(|url| url.rsplit(':').next().unwrap());
        self.server = run_server(&self.folder, self.variables, port, monitor_port);
    }

    pub(super) fn is_empty(&self, stream: &str) -> bool {
        let report = get_json(&format!("{}/jsz?streams=true", self.monitor));
        let accounts = report["account_details"].as_array().into_iter().flatten();
        let mut streams = accounts.filter_map(|account| account["stream_detail"].as_array()).flatten();
        streams.any(|it| it["name"] == stream && it["state"]["messages"] == 0)
    }

    /// How many messages `stream` has had.
    pub(super) fn messages_ever(&self, stream: &str) -> u64 {
        self.with_jetstream(async |jetstream| {
            jetstream.get_stream(stream).await.unwrap().cached_info().state.last_sequence
        })
    }

    pub(super) fn delete(&self, stream: &str) {
        self.with_jetstream(async |jetstream| jetstream.delete_stream(stream).await.unwrap());
    }

    /// Every message of the results stream.
    pub(super) fn results(&self) -> Vec<StreamMessage> {
        self.with_jetstream(async |jetstream| {
            let (stream, mut messages) = (jetstream.get_stream("MATCHSPOOL_RESULTS").await.unwrap(), Vec::new());
            for sequence in 1..=stream.cached_info().state.last_sequence {
                messages.push(stream.get_raw_message(sequence).await.unwrap());
            }
            messages
        })
    }

    /// Makes the results stream smaller than a flag may.
    pub(super) fn limit_results_to(&self, max_bytes: i64) {
        self.with_jetstream(async |jetstream| {
            let config = jetstream.get_stream("MATCHSPOOL_RESULTS").await.unwrap().cached_info().config.clone();
            jetstream.update_stream(jetstream::stream::Config { max_bytes, ..config }).await.unwrap();
        });
    }

    /// Returns once `messages` are stored.
    pub(super) fn publish(&self, messages: &[StreamMessage]) {
        self.with_jetstream(async |jetstream| {
            for message in messages {
                jetstream.publish(message.subject.clone(), message.payload.clone()).await.unwrap().await.unwrap();
            }
        });
    }

    /// A path in a folder that lasts as long as the server, where `nats` is the server's own.
    pub(super) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// An aggregator whose data folder is `name`, yet to be started.
    pub(super) fn aggregating(&self, name: &str) -> Command {
        let mut command = matchspool(&["aggregator", "--api-listen", "127.0.0.1:0", "--intake-listen", "127.0.0.1:0"]);
        command.env("MATCHSPOOL_CONSUME", &self.url).arg("--data-dir").arg(self.path(name));
        command
    }

    pub(super) fn collecting(&self) -> Command {
        let mut command = matchspool(&["collector", "--grpc-listen", "127.0.0.1:0", "--http-listen", "127.0.0.1:0"]);
        command.env("MATCHSPOOL_FORWARD_TO", &self.url).env("MATCHSPOOL_DATA_DIR", self.path("collector"));
        command
    }

    /// Two aggregators with these flags, once they have shared the partitions.
    pub(super) fn pair(&self, flags: &[&str]) -> [Aggregator; 2] {
        let pair = ["a", "b"].map(|name| Aggregator::start(self.aggregating(name).args(flags)));
        pair.iter().for_each(|aggregator| aggregator.api.await_partitions(6));
        pair
    }

    fn with_jetstream<T>(&self, work: impl AsyncFnOnce(jetstream::Context) -> T) -> T {
        block_on(async { work(jetstream::new(async_nats::connect(&self.url).await.unwrap())).await })
    }
}

impl Aggregator {
    pub(super) fn start(command: &mut Command) -> Self {
        let mut process = Process::start(command);
        Self { api: Api(process.url("api")), process }
    }
}

impl Collector {
    pub(super) fn start(command: &mut Command) -> Self {
        let mut process = Process::start(command);
        Self { grpc: process.url("grpc"), process }
    }
}

/// An address of its own keeps other tests off a server's ports, even while it is down.
fn own_address() -> String {
    format!("127.{}.{}.{}", fastrand::u8(1..), fastrand::u8(..), fastrand::u8(1..255))
}

fn run_server(folder: &TempDir, variables: Variables, port: &str, monitor_port: &str) -> Process {
    let mut command = Command::new("nats-server");
    command
        .envs(variables.iter().copied())
        .args(["-p", port, "-m", monitor_port, "-c"])
        .arg(folder.path().join("nats.conf"));
    let mut server = Process::start(&mut command);
    server.await_log("Server is ready");
    server
}
