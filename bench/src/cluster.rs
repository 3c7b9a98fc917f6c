//! One aggregator and four under the same load, each time with a collector, one NATS server and MinIO.

use std::{
    fs,
    os::unix::fs::MetadataExt,
    path::Path,
    process::{Command, Stdio},
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use serde_json::Value;
use tempfile::TempDir;

use crate::{
    KEY,
    fleet::{KINDS, WARM_UP_SECONDS, generator::Generator},
    http,
    pipeline::{Build, await_applied_in, load_flags, throughput::BATCH},
    process::{Process, await_listener, free_address, wait_until},
    repeat, scratch,
    table::{Samples, row, row_beside},
};

const PARTITIONS: usize = 12;
const ROUNDS: usize = 3;
const SECONDS: usize = 40;

/// The last events wait for 5 s to be sealed.
const LAG_SECONDS: usize = 7;

/// A million events a second, from enough servers to fill the partitions evenly.
const STREAMS: usize = 1000;
const RATE: usize = 1000;

const FLEET_SERVERS: usize = 2000;

struct Cluster {
    aggregators: Vec<Aggregator>,
    grpc: String,
    /// The collector, NATS and MinIO.
    others: [Process; 3],
    folder: TempDir,
}

struct Aggregator {
    process: Process,
    api: String,
    folder: TempDir,
}

/// What a load took.
struct Run {
    /// Of the busiest aggregator.
    cores: f64,
    /// Of NATS and of MinIO.
    others_cores: [f64; 2],
    /// Of the fullest aggregator's data folder.
    disk_mebibytes: f64,
    /// Of MinIO's.
    stored_mebibytes: f64,
}

pub fn measure() -> Result<()> {
    let rounds = repeat(ROUNDS, || Ok([with_events(4)?, with_events(1)?]))?;
    let what = "A million events a second";
    show_cores(what, &rounds);
    let of_four = |figure: fn(&Run) -> f64| Samples::of(&rounds, |[four, _]| figure(four));
    row(&format!("{what}: NATS's cores"), &of_four(|it| it.others_cores[0]));
    row(&format!("{what}: MinIO's cores"), &of_four(|it| it.others_cores[1]));
    let disks = [of_four(|it| it.disk_mebibytes), of_four(|it| it.stored_mebibytes)];
    row_beside(&format!("{what}: MiB on the fullest of four, beside the object store"), &disks[0], &disks[1]);

    show_cores("2,000 servers", &repeat(ROUNDS, || Ok([with_a_fleet(4)?, with_a_fleet(1)?]))?);
    Ok(())
}

fn show_cores(what: &str, rounds: &[[Run; 2]]) {
    let [four, one] = [0, 1].map(|side| Samples::of(rounds, |round| round[side].cores));
    row_beside(&format!("{what}: cores of the busiest of four aggregators, beside one alone"), &four, &one);
}

fn with_events(aggregators: usize) -> Result<Run> {
    let (cluster, events) = (Cluster::start(aggregators)?, STREAMS * RATE * SECONDS);
    cluster.measure(|| {
        let flags = load_flags(&format!("http://{}", cluster.grpc), events, BATCH, STREAMS, Some(RATE));
        Process::start(Build::Current.command("load", cluster.folder.path()).args(flags))?.succeed()?;
        cluster.await_applied("event", events)
    })
}

fn with_a_fleet(aggregators: usize) -> Result<Run> {
    let cluster = Cluster::start(aggregators)?;
    let mut generator = Generator::new(&cluster.grpc, FLEET_SERVERS)?;
    let mut play = |seconds| {
        generator.play(seconds)?;
        KINDS.iter().try_for_each(|(kind, name)| cluster.await_applied(name, generator.sent(*kind)))
    };
    play(WARM_UP_SECONDS)?;
    cluster.measure(|| play(SECONDS))
}

impl Cluster {
    fn start(aggregators: usize) -> Result<Self> {
        let (folder, nats_address, minio_address, grpc) =
            (scratch()?, free_address()?, free_address()?, free_address()?);
        let (nats, minio) = (start_nats(&nats_address, folder.path())?, start_minio(&minio_address, folder.path())?);
        let nats_url = format!("nats://{nats_address}");
        let mut command = Build::Current.command("collector", folder.path());
        command.args(["--grpc-listen", &grpc, "--http-listen", &free_address()?, "--forward-to", &nats_url]);
        let collector = Process::start(&mut command)?;

        let all = repeat(aggregators, || Aggregator::start(&nats_url, &minio_address))?;
        for aggregator in &all {
            let share = || Ok(aggregator.status()?["cluster"]["partitions"].as_array().map_or(0, Vec::len));
            wait_until("even shares", Duration::from_millis(200), || share().map(|it| it == PARTITIONS / aggregators))?;
        }
        Ok(Self { aggregators: all, grpc, others: [collector, nats, minio], folder })
    }

    /// `load` sends for [`SECONDS`], and waits until every aggregator has all. The events are sealed by then.
    fn measure(&self, load: impl FnOnce() -> Result<()>) -> Result<Run> {
        let processes = Vec::from_iter(self.others[1..].iter().chain(self.aggregators.iter().map(|it| &it.process)));
        let cpu_seconds = || processes.iter().map(|it| it.cpu_seconds()).collect::<Result<Vec<_>>>();
        let (before, started) = (cpu_seconds()?, Instant::now());
        load()?;
        ensure!(
            started.elapsed().as_secs() <= (SECONDS + LAG_SECONDS) as u64,
            "the cluster has fallen behind its load"
        );
        let cores =
            Vec::from_iter(cpu_seconds()?.iter().zip(before).map(|(after, before)| (after - before) / SECONDS as f64));
        let disks = self.aggregators.iter().map(|it| mebibytes_in(it.folder.path()));
        Ok(Run {
            cores: cores[2..].iter().copied().fold(0.0, f64::max),
            others_cores: [cores[0], cores[1]],
            disk_mebibytes: disks.fold(0.0, f64::max),
            stored_mebibytes: mebibytes_in(&self.folder.path().join("minio/games")),
        })
    }

    fn await_applied(&self, kind: &str, records: usize) -> Result<()> {
        self.aggregators.iter().try_for_each(|it| await_applied_in(|| it.status(), kind, records))
    }
}

impl Aggregator {
    fn start(nats_url: &str, minio_address: &str) -> Result<Self> {
        let (api, folder) = (free_address()?, scratch()?);
        let mut command = Build::Current.command("aggregator", folder.path());
        command.args(["--consume", nats_url, "--object-store=s3://games/telemetry"]);
        command.args(["--api-listen", &api, "--intake-listen", &free_address()?]);
        command.env("AWS_ENDPOINT_URL", format!("http://{minio_address}"));
        let process = Process::start(command.env("AWS_ACCESS_KEY_ID", "bench").env("AWS_SECRET_ACCESS_KEY", KEY))?;
        await_listener(&api).map(|()| Self { process, api, folder })
    }

    fn status(&self) -> Result<Value> {
        http::get_json(&format!("http://{}/api/v1/status", self.api))
    }
}

/// It fsyncs every message, as in a real cluster.
fn start_nats(address: &str, folder: &Path) -> Result<Process> {
    let (file, store) = (folder.join("nats.conf"), folder.join("nats"));
    fs::write(&file, format!("listen: {address:?}\njetstream {{ store_dir: {store:?}, sync_interval: always }}"))?;
    let nats = Process::start(Command::new("nats-server").arg("--config").arg(file).stderr(Stdio::null()))?;
    await_listener(address).map(|()| nats)
}

fn start_minio(address: &str, folder: &Path) -> Result<Process> {
    fs::create_dir_all(folder.join("minio/games"))?;
    let mut command = Command::new("minio");
    command.args(["server", "--quiet", "--address", address]).arg(folder.join("minio")).env("HOME", folder);
    command.envs([("MINIO_ROOT_USER", "bench"), ("MINIO_ROOT_PASSWORD", KEY)]);
    let minio = Process::start(command.envs([("MINIO_UPDATE", "off"), ("MINIO_BROWSER", "off")]))?;
    await_listener(address).map(|()| minio)
}

/// What the files under `path` take of the disk. One that has just been deleted takes nothing.
fn mebibytes_in(path: &Path) -> f64 {
    let own = fs::metadata(path).map_or(0, |it| it.blocks() * 512) as f64 / f64::from(1 << 20);
    own + fs::read_dir(path).into_iter().flatten().flatten().map(|entry| mebibytes_in(&entry.path())).sum::<f64>()
}
