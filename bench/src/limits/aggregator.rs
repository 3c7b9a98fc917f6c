//! An aggregator by itself, with at most 1 GiB of memory.

use std::{
    fs,
    os::unix::fs::MetadataExt,
    process::Command,
    sync::atomic::{AtomicBool, Ordering},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use bytes::Bytes;
use hyper::Request;
use matchspool_proto::{Key, v1::ForwardRequest};
use prost::Message;
use serde_json::Value;
use tempfile::TempDir;

use super::records::{self, Source};
use crate::{
    KEY, http,
    process::{Process, await_listener, free_address, wait_until},
    scratch,
};

pub struct Aggregator {
    process: Process,
    setup: Setup,
}

struct Setup {
    flags: Vec<String>,
    intake: String,
    api: String,
    folder: TempDir,
}

impl Aggregator {
    /// `settings` is the text of its config file.
    pub fn start(flags: &[&str], settings: &str) -> Result<Self> {
        let flags = flags.iter().map(ToString::to_string).collect();
        let setup = Setup { flags, intake: free_address()?, api: free_address()?, folder: scratch()? };
        Ok(Self { process: setup.start(settings)?, setup })
    }

    pub fn restart(&mut self, settings: &str) -> Result<()> {
        self.process.kill();
        self.process = self.setup.start(settings)?;
        Ok(())
    }

    /// Returns once the batches are committed, and fails if they are refused.
    pub fn forward(&self, batches: Vec<Bytes>) -> Result<()> {
        let mut request = ForwardRequest { batches, ..ForwardRequest::default() };
        Key::new(KEY)?.sign_forward(&mut request);
        let framed =
            [&[0][..], &u32::try_from(request.encoded_len())?.to_be_bytes(), &request.encode_to_vec()].concat();
        let url = format!("http://{}/matchspool.v1.LinkService/Forward", self.setup.intake);
        http::call(Request::post(url).header("content-type", "application/grpc").body(framed.into())?).map(drop)
    }

    /// Sends one event after another during `work`, and returns how long the slowest took to be committed.
    pub fn longest_wait_ms(&self, work: impl FnOnce() -> Result<()>) -> Result<f64> {
        let is_over = AtomicBool::new(false);
        let probe = || {
            let (mut source, mut longest) = (Source::new("probe"), Duration::ZERO);
            while !is_over.load(Ordering::Relaxed) {
                let sent = Instant::now();
                self.forward(vec![source.batch(&records::events_of("probe", 1))])?;
                longest = longest.max(sent.elapsed());
            }
            Ok(longest.as_secs_f64() * 1000.0)
        };
        thread::scope(|scope| {
            let (probing, outcome) = (scope.spawn(probe), work());
            is_over.store(true, Ordering::Relaxed);
            outcome.and(probing.join().expect("the probe does not panic"))
        })
    }

    pub fn api_url(&self) -> String {
        format!("http://{}", self.setup.api)
    }

    pub fn page(&self, path: &str) -> Result<Bytes> {
        http::call(Request::get(format!("http://{}{path}", self.setup.api)).body(Default::default())?)
    }

    pub fn get(&self, path: &str) -> Result<Value> {
        http::get_json(&format!("{}{path}", self.api_url()))
    }

    pub fn ask(&self, method: &str, path: &str) -> Result<()> {
        let request = Request::builder().method(method).uri(format!("http://{}{path}", self.setup.api));
        http::call(request.body(Default::default())?).map(drop)
    }

    pub fn applied(&self, kind: &str) -> Result<f64> {
        let ledger = self.get("/api/v1/ledger")?;
        let line = ledger["items"].as_array().into_iter().flatten().find(|line| line["kind"] == kind);
        line.and_then(|line| line["applied"].as_f64()).with_context(|| format!("the ledger has no {kind}"))
    }

    /// The bytes that one kind of data takes.
    pub fn size_of(&self, kind: &str) -> Result<f64> {
        self.get("/api/v1/status")?["store"]["bytesByKind"][kind].as_f64().context("the status has no sizes")
    }

    pub fn await_jobs(&self) -> Result<()> {
        let are_done = || Ok(self.get("/api/v1/status")?["jobs"].as_array().is_none_or(Vec::is_empty));
        wait_until("the jobs", Duration::from_millis(200), are_done)
    }

    /// What its store's file takes of the disk.
    pub fn occupied_bytes(&self) -> Result<u64> {
        Ok(fs::metadata(self.setup.folder.path().join("aggregator.redb"))?.blocks() * 512)
    }

    pub fn cpu_seconds(&self) -> Result<f64> {
        self.process.cpu_seconds()
    }

    pub fn peak_mebibytes(&self) -> Result<f64> {
        self.process.peak_mebibytes()
    }
}

impl Setup {
    fn start(&self, settings: &str) -> Result<Process> {
        let file = self.folder.path().join("matchspool.toml");
        fs::write(&file, settings)?;
        let mut command = Command::new("prlimit");
        command.args(["--data=1073741824", "matchspool", "aggregator"]).args(&self.flags);
        command.args(["--intake-listen", &self.intake, "--api-listen", &self.api]).arg("--config").arg(file);
        command.envs([("MATCHSPOOL_LINK_KEY", KEY), ("MATCHSPOOL_LOG", "error")]);
        let process = Process::start(command.env("MATCHSPOOL_DATA_DIR", self.folder.path()))?;
        await_listener(&self.intake)?;
        // A socket is bound before the store is opened, and answers only after.
        http::call(Request::get(format!("http://{}/healthz", self.api)).body(Default::default())?)?;
        Ok(process)
    }
}
