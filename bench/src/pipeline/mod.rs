//! A collector and an aggregator as separate processes, at their default settings, and the measurements of them.

pub mod backlog;
pub mod fleet;
pub mod overload;
pub mod queries;
pub mod reports;
pub mod throughput;

use std::{
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use tempfile::TempDir;

use crate::{
    KEY,
    process::{Process, await_listener, free_address, wait_until},
    scratch,
};

pub struct Pipeline {
    collector: Process,
    aggregator: Process,
    setup: Setup,
}

#[derive(Default)]
pub struct Options {
    tls: bool,
    webhook: Option<String>,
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

    /// Starts `matchspool load`. Without a rate for each stream, it sends as much as is taken.
    fn load(&self, records: usize, batch: usize, streams: usize, rate: Option<usize>) -> Result<Process> {
        let mut load = self.setup.command("load");
        load.args(["--json", "--endpoint", &self.endpoint()]).args(rate.map(|rate| format!("--rate={rate}")));
        Process::start(load.args([
            format!("--records={records}"),
            format!("--batch={batch}"),
            format!("--streams={streams}"),
        ]))
    }

    /// How many records of `kind` the aggregator has stored and counted.
    fn applied(&self, kind: &str) -> Result<usize> {
        let status =
            Process::start(self.setup.command("status").args(["--json", "--api", &self.setup.url(&self.setup.api)]))?
                .json()?;
        let line = status["ledger"].as_array().into_iter().flatten().find(|line| line["kind"] == kind);
        ensure!(line.is_none_or(|line| line["balanced"] == true && line["dropped"] == 0), "the ledger has {line:?}");
        Ok(line.and_then(|line| line["applied"].as_u64()).unwrap_or(0) as usize)
    }

    /// Waits for exactly so many.
    fn await_applied(&self, kind: &str, records: usize) -> Result<()> {
        wait_until("the aggregator", Duration::from_millis(100), || {
            let applied = self.applied(kind)?;
            ensure!(applied <= records, "{applied} records were applied, and {records} sent");
            Ok(applied == records)
        })
    }

    /// What `aggregator.redb` takes of the disk.
    fn state_file_bytes(&self) -> Result<u64> {
        Ok(std::fs::metadata(self.setup.path("aggregator.redb"))?.blocks() * 512)
    }

    /// Of the collector and of the aggregator.
    fn cpu_seconds(&self) -> Result<[f64; 2]> {
        Ok([self.collector.cpu_seconds()?, self.aggregator.cpu_seconds()?])
    }

    fn peak_mebibytes(&self) -> Result<[f64; 2]> {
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
        let aggregator =
            Process::start(command.args(self.options.webhook.iter().map(|url| format!("--webhook={url}"))))?;
        await_listener(&self.intake).map(|()| aggregator)
    }

    fn command(&self, name: &str) -> Command {
        let mut command = Command::new("matchspool");
        command.arg(name).envs([
            ("MATCHSPOOL_API_KEY", KEY),
            ("MATCHSPOOL_LINK_KEY", KEY),
            ("MATCHSPOOL_LOG", "error"),
        ]);
        command.env("MATCHSPOOL_DATA_DIR", self.folder.path());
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

fn figure(summary: &Value, name: &str) -> Result<f64> {
    summary[name].as_f64().with_context(|| format!("`load` did not say {name}"))
}

fn repeat<T>(times: usize, mut run: impl FnMut() -> Result<T>) -> Result<Vec<T>> {
    (0..times).map(|_| run()).collect()
}
