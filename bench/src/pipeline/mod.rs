//! A collector and an aggregator as separate processes, at their default settings, and the measurements of them.

pub mod backlog;
pub mod overload;
pub mod queries;
pub mod reports;
pub mod throughput;

use std::{
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{
    KEY, http,
    process::{Process, await_listener, free_address, wait_until},
    scratch,
};

pub struct Pipeline {
    pub collector: Process,
    aggregator: Process,
    setup: Setup,
}

#[derive(Default)]
pub struct Options {
    pub build: Build,
    pub tls: bool,
    pub webhook: Option<String>,
    /// The text of the aggregator's config file.
    pub settings: Option<&'static str>,
}

#[derive(Default, Clone, Copy, PartialEq)]
pub enum Build {
    #[default]
    Current,
    Released,
}

struct Setup {
    options: Options,
    grpc: String,
    http: String,
    intake: String,
    api: String,
    folder: TempDir,
}

impl Pipeline {
    pub fn start(options: Options) -> Result<Self> {
        let (grpc, http, intake, api) = (free_address()?, free_address()?, free_address()?, free_address()?);
        let setup = Setup { options, grpc, http, intake, api, folder: scratch()? };
        if setup.options.tls {
            issue_certificate(setup.folder.path(), [&setup.grpc, &setup.intake, &setup.api])?;
        }
        Ok(Self { aggregator: setup.aggregator()?, collector: setup.collector()?, setup })
    }

    pub fn endpoint(&self) -> String {
        self.setup.url(&self.setup.grpc)
    }

    pub fn grpc_address(&self) -> &str {
        &self.setup.grpc
    }

    pub fn restart_collector(&mut self) -> Result<()> {
        self.collector.kill();
        self.collector = self.setup.collector()?;
        Ok(())
    }

    /// Starts `matchspool load`. Without a rate for each stream, it sends as much as is taken.
    pub fn load(&self, events: usize, batch: usize, streams: usize, rate: Option<usize>) -> Result<Process> {
        let mut load = self.setup.command_of(Build::Current, "load");
        Process::start(load.args(load_flags(&self.endpoint(), events, batch, streams, rate)))
    }

    /// Without TLS only.
    pub fn get(&self, path: &str) -> Result<Value> {
        http::get_json(&format!("http://{}/api/v1/{path}", self.setup.api))
    }

    /// The seconds that the whole request took, and its rows.
    pub fn ask(&self, statement: &str) -> Result<(f64, Value)> {
        let request = hyper::Request::post(format!("http://{}/api/v1/query", self.setup.api));
        let (request, started) = (request.body(json!({"sql": statement}).to_string().into())?, Instant::now());
        let answer = http::call(request)?;
        Ok((started.elapsed().as_secs_f64(), serde_json::from_slice::<Value>(&answer)?["rows"].take()))
    }

    fn status(&self) -> Result<Value> {
        Process::start(self.setup.command("status").args(["--json", "--api", &self.setup.url(&self.setup.api)]))?.json()
    }

    /// How many records of `kind` the aggregator has stored and counted.
    pub fn applied(&self, kind: &str) -> Result<usize> {
        applied_in(&self.status()?, kind)
    }

    /// Waits for exactly so many.
    pub fn await_applied(&self, kind: &str, records: usize) -> Result<()> {
        await_applied_in(|| self.status(), kind, records)
    }

    /// The release has no sealing to wait for.
    fn await_sealed(&self) -> Result<()> {
        let is_sealed =
            || Ok(self.setup.options.build == Build::Released || self.status()?["segments"]["unsealedBytes"] == 0);
        wait_until("sealing", Duration::from_millis(500), is_sealed)
    }

    /// What `aggregator.redb` takes of the disk.
    fn state_file_bytes(&self) -> Result<u64> {
        Ok(std::fs::metadata(self.setup.path("aggregator.redb"))?.blocks() * 512)
    }

    /// Of the collector and of the aggregator.
    pub fn cpu_seconds(&self) -> Result<[f64; 2]> {
        Ok([self.collector.cpu_seconds()?, self.aggregator.cpu_seconds()?])
    }

    pub fn peak_mebibytes(&self) -> Result<[f64; 2]> {
        Ok([self.collector.peak_mebibytes()?, self.aggregator.peak_mebibytes()?])
    }
}

impl Setup {
    fn collector(&self) -> Result<Process> {
        let flags = ["--grpc-listen", &self.grpc, "--http-listen", &self.http, "--forward-to", &self.url(&self.intake)];
        let collector = Process::start(self.command("collector").args(flags))?;
        // A socket is bound before its store is opened, and answers only after.
        await_listener(&self.http)?;
        Process::start(self.command("health").args(["collector", "--http-listen", &self.http]))?.succeed()?;
        Ok(collector)
    }

    fn aggregator(&self) -> Result<Process> {
        let mut command = self.command("aggregator");
        command.args(["--intake-listen", &self.intake, "--api-listen", &self.api]);
        if let Some(settings) = self.options.settings {
            std::fs::write(self.path("matchspool.toml"), settings)?;
            command.arg("--config").arg(self.path("matchspool.toml"));
        }
        let aggregator =
            Process::start(command.args(self.options.webhook.iter().map(|url| format!("--webhook={url}"))))?;
        await_listener(&self.intake).map(|()| aggregator)
    }

    fn command(&self, name: &str) -> Command {
        self.command_of(self.options.build, name)
    }

    fn command_of(&self, build: Build, name: &str) -> Command {
        let mut command = build.command(name, self.folder.path());
        if self.options.tls {
            let files = [
                ("MATCHSPOOL_TLS_CERT", "cert.pem"),
                ("MATCHSPOOL_TLS_KEY", "key.pem"),
                ("MATCHSPOOL_CA_FILE", "cert.pem"),
            ];
            command.envs(files.map(|(variable, name)| (variable, self.path(name))));
        }
        command
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn url(&self, address: &str) -> String {
        format!("{}://{address}", if self.options.tls { "https" } else { "http" })
    }
}

impl Build {
    /// With the benchmark's key, and its data in `folder`.
    pub fn command(self, name: &str, folder: &Path) -> Command {
        let mut command = Command::new(if self == Self::Released { "matchspool-released" } else { "matchspool" });
        command.arg(name).env("MATCHSPOOL_DATA_DIR", folder).env("MATCHSPOOL_LOG", "error");
        command.env("MATCHSPOOL_API_KEY", KEY).env("MATCHSPOOL_LINK_KEY", KEY);
        command
    }
}

/// For `matchspool load`. The `rate` is each stream's.
pub fn load_flags(endpoint: &str, events: usize, batch: usize, streams: usize, rate: Option<usize>) -> Vec<String> {
    let flags = format!("--json --endpoint={endpoint} --records={events} --batch={batch} --streams={streams}");
    flags.split(' ').map(String::from).chain(rate.map(|rate| format!("--rate={rate}"))).collect()
}

fn applied_in(status: &Value, kind: &str) -> Result<usize> {
    let line = status["ledger"].as_array().into_iter().flatten().find(|line| line["kind"] == kind);
    ensure!(line.is_none_or(|line| line["balanced"] == true && line["dropped"] == 0), "the ledger has {line:?}");
    Ok(line.and_then(|line| line["applied"].as_u64()).unwrap_or(0) as usize)
}

/// Waits until an aggregator's `status` has exactly so many `records` of `kind`.
pub fn await_applied_in(status: impl Fn() -> Result<Value>, kind: &str, records: usize) -> Result<()> {
    wait_until("the aggregator", Duration::from_millis(100), || {
        let applied = applied_in(&status()?, kind)?;
        ensure!(applied <= records, "{applied} records were applied, and {records} sent");
        Ok(applied == records)
    })
}

fn issue_certificate(folder: &Path, addresses: [&str; 3]) -> Result<()> {
    let names = addresses.map(|address| format!("IP:{}", address.split(':').next().unwrap_or_default())).join(",");
    let flags = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem -subj /CN=bench \
        -addext basicConstraints=critical,CA:FALSE -addext";
    let mut openssl = Command::new("openssl");
    openssl
        .args(flags.split_whitespace())
        .arg(format!("subjectAltName={names}"))
        .current_dir(folder)
        .stderr(Stdio::null());
    Process::start(&mut openssl)?.succeed().map(drop)
}

pub fn figure(summary: &Value, name: &str) -> Result<f64> {
    summary[name].as_f64().with_context(|| format!("`load` did not say {name}"))
}
