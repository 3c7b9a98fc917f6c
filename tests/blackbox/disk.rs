//! Quotas, full disks, damaged files and files from later releases.

use std::{fs, path::Path, process::Command};

use matchspool_proto::{
    FORMAT_VERSION,
    v1::{Batch, BatchHeader, Event, Records, Verdict},
};
use matchspool_queue::{FileDisk, Format, Store};
use prost::Message;

use crate::harness::{
    KEY, Pipeline, eventually, get, matchspool, run,
    wire::{self, Source, events},
};

fn bulky(name: &str) -> Records {
    noisy(name, 200_000)
}

/// One event of this size that hardly compresses, and whose noise starts with its name.
fn noisy(name: &str, bytes: usize) -> Records {
    let noise: String = name.chars().chain(std::iter::repeat_with(fastrand::alphanumeric).take(bytes)).collect();
    let event = Event { name: name.into(), attributes: [("noise".into(), noise.into())].into(), ..Event::default() };
    Records { events: vec![event], ..Records::default() }
}

/// Sends batches until one is not taken. Returns how many were, that one, and what the collector said of it.
fn fill(pipeline: &Pipeline) -> (u64, Batch, String) {
    let mut source = Source::new("s");
    for stored in 0..1000 {
        let batch = source.batch(&bulky("filler"));
        let ack = wire::send_as(&pipeline.grpc, KEY, std::slice::from_ref(&batch)).unwrap().remove(0);
        if ack.verdict() != Verdict::Stored {
            assert_eq!(ack.verdict(), Verdict::Retry);
            return (stored, batch, ack.detail);
        }
    }
    panic!("the collector never pushed back")
}

#[track_caller]
fn await_readiness(url: &str, status: u16) -> String {
    eventually("readiness to change", || Some(get(&format!("{url}/readyz"))).filter(|it| it.status == status)).text
}

#[test]
fn at_its_quota_a_collector_pushes_back_and_after_a_drain_its_file_shrinks() {
    let mut pipeline = Pipeline::start_with(|collector| _ = collector.args(["--queue-quota", "24MiB"]), |_| {});
    pipeline.aggregator.kill();
    let (stored, waiting, cause) = fill(&pipeline);
    assert_eq!(cause, "the queue is at its disk quota");
    assert_eq!(await_readiness(&pipeline.http, 503).trim(), cause);
    let file = pipeline.path("collector/collector.redb");
    assert!(fs::metadata(&file).unwrap().len() > 16 << 20);

    pipeline.restart_aggregator();
    await_readiness(&pipeline.http, 200);
    wire::store(&pipeline.grpc, &[waiting]);
    pipeline.await_ledger("event", |line| line["applied"] == stored + 1);
    eventually("the file to shrink", || (fs::metadata(&file).unwrap().len() < 9 << 20).then_some(()));
}

#[test]
fn at_its_quota_an_aggregator_gives_up_its_oldest_and_goes_on() {
    let pipeline = Pipeline::start_with(|_| {}, |aggregator| _ = aggregator.args(["--state-quota", "1MiB"]));
    let mut source = Source::new("s");
    let mut sent = 0;
    let mut send = || {
        wire::store(&pipeline.grpc, &[source.batch(&noisy(&sent.to_string(), 20_000))]);
        sent += 1;
    };
    (0..200).for_each(|_| send());

    // Sealing makes some room, so the store is full only while records keep coming.
    let mut await_while_sending = |what: &str, is_so: &dyn Fn() -> bool| {
        eventually(what, || {
            send();
            is_so().then_some(())
        });
    };
    let status = || run(&mut matchspool(&["status", "--api", &pipeline.api])).stdout;
    await_while_sending("the log's warning", &|| pipeline.aggregator.stderr().contains("the store is full"));
    await_while_sending("the command's warning", &|| status().contains("warning: the store is full"));
    let page = || get(&format!("{}/pipeline", pipeline.api)).text;
    await_while_sending("the page's warning", &|| page().contains("the store is full"));
    pipeline.await_ledger("event", |line| line["applied"] == sent);

    let names = Vec::from_iter(pipeline.items("events?limit=1000").iter().map(|event| event["name"].clone()));
    assert!((20..70).contains(&names.len()), "{names:?}");
    assert_eq!(names, Vec::from_iter((0..sent).rev().take(names.len()).map(|number| number.to_string())));
    assert_eq!(get(&format!("{}/readyz", pipeline.api)).status, 200);
}

#[test]
fn a_batch_of_a_newer_format_is_held_and_too_many_of_them_stay_with_the_collector() {
    let mut pipeline = Pipeline::start_with(|_| {}, |aggregator| _ = aggregator.args(["--state-quota", "400kB"]));
    let mut source = Source::new("s");
    let mut batch = source.batch(&bulky("first"));
    let header = BatchHeader { format_version: FORMAT_VERSION + 1, ..batch.read_header().unwrap() };
    batch.header = header.encode_to_vec().into();
    // Only a collector of a later release would take it.
    wire::forward(&pipeline.intake, batch);
    assert_eq!(pipeline.await_items("dead-batches", 1)[0]["reason"], "newer_format");

    pipeline.restart_aggregator();
    assert!(pipeline.api("status")["store"]["heldBytes"].as_u64() > Some(200_000));
    assert!(await_readiness(&pipeline.api, 503).contains("newer release"));
    wire::store(&pipeline.grpc, &[source.batch(&events("second", 1))]);
    pipeline.collector.await_log("the aggregator is at its disk quota");
    assert!(pipeline.items("events").is_empty());
}

#[test]
#[ignore = "mounts a file system, which takes root"]
fn an_aggregator_on_a_disk_that_is_smaller_than_its_quota_goes_on() {
    let mount = Tmpfs::mount("100m");
    let pipeline = Pipeline::start_with(|_| {}, |aggregator| _ = aggregator.arg("--data-dir").arg(mount.0.path()));
    let (mut source, filler) = (Source::new("s"), bulky("filler"));
    for _ in 0..1000 {
        wire::store(&pipeline.grpc, &[source.batch(&filler)]);
    }
    pipeline.await_ledger("event", |line| line["applied"] == 1000);
    assert_eq!(get(&format!("{}/readyz", pipeline.api)).status, 200);
    assert!(!pipeline.aggregator.stderr().contains("the store failed"));
}

#[test]
#[ignore = "mounts a file system, which takes root"]
fn a_full_file_system_is_survived_without_a_restart() {
    let mount = Tmpfs::mount("160m");
    let mut pipeline = Pipeline::start_with(|collector| _ = collector.arg("--data-dir").arg(mount.0.path()), |_| {});
    pipeline.aggregator.kill();

    // First another program takes all the room, with no warning, and then the queue itself takes what it may.
    let hog = mount.0.path().join("hog");
    assert!(fs::write(&hog, vec![1; 160 << 20]).is_err());
    let (stored_before, waiting, _) = fill(&pipeline);
    await_readiness(&pipeline.http, 503);
    fs::remove_file(hog).unwrap();
    await_readiness(&pipeline.http, 200);
    wire::store(&pipeline.grpc, &[waiting]);

    let (stored_after, waiting, cause) = fill(&pipeline);
    assert!(cause.contains("less than 64 MiB free"), "{cause}");
    pipeline.restart_aggregator();
    await_readiness(&pipeline.http, 200);
    wire::store(&pipeline.grpc, &[waiting]);
    pipeline.await_ledger("event", |line| line["applied"] == stored_before + stored_after + 2);
}

#[test]
fn a_damaged_batch_is_quarantined_and_the_rest_are_forwarded() {
    let mut pipeline = Pipeline::start();
    pipeline.aggregator.kill();
    let mut source = Source::new("s");
    for name in ["before", "the-victim", "after"] {
        wire::store(&pipeline.grpc, &[source.batch(&bulky(name))]);
    }
    pipeline.collector.signal("TERM");
    pipeline.collector.finish();
    overwrite(&pipeline.path("collector/collector.redb"), b"the-victim");

    pipeline.restart_collector();
    pipeline.restart_aggregator();
    assert_eq!(pipeline.await_ledger("event", |line| line["applied"] == 2)["pending"], 1);
    let metrics = format!("{}/metrics", pipeline.http);
    eventually("the count", || get(&metrics).text.contains("collector_quarantined_rows 1").then_some(()));
}

#[test]
fn a_service_starts_on_a_file_of_garbage_and_keeps_it_aside() {
    let mut pipeline = Pipeline::start();
    pipeline.collector.kill();
    pipeline.aggregator.kill();
    for service in ["collector", "aggregator"] {
        fs::write(pipeline.path(&format!("{service}/{service}.redb")), "garbage".repeat(10_000)).unwrap();
    }
    pipeline.restart_aggregator();
    pipeline.restart_collector();

    wire::store(&pipeline.grpc, &[Source::new("s").batch(&events("e", 1))]);
    pipeline.await_items("events", 1);
    assert!(fs::read(pipeline.path("collector/collector.damaged-1")).unwrap().starts_with(b"garbage"));
}

#[test]
fn a_file_from_a_later_release_is_refused_by_name() {
    let listeners = [["--grpc-listen", "--http-listen"], ["--intake-listen", "--api-listen"]];
    let formats = [("collector", matchspool_collector::FORMAT), ("aggregator", matchspool_aggregator::FORMAT)];
    for ((service, format), [first, second]) in formats.into_iter().zip(listeners) {
        let folder = tempfile::tempdir().unwrap();
        let newer = Format { version: format.version + 1, ..format };
        drop(Store::open(FileDisk::new(folder.path().join(format!("{service}.redb"))), newer).unwrap());

        let args = [service, first, "127.0.0.1:0", second, "127.0.0.1:0", "--data-dir"];
        let output = run(matchspool(&args).arg(folder.path()));
        assert_eq!(output.code, Some(1));
        assert!(output.stderr.contains(&format!("format {}, from a newer release", newer.version)), "{output:?}");
    }
}

fn overwrite(path: &Path, mark: &[u8]) {
    let mut bytes = fs::read(path).unwrap();
    let places = Vec::from_iter((0..bytes.len()).filter(|&at| bytes[at] == mark[0] && bytes[at..].starts_with(mark)));
    places.into_iter().for_each(|at| bytes[at] ^= 1);
    fs::write(path, bytes).unwrap();
}

struct Tmpfs(tempfile::TempDir);

impl Tmpfs {
    fn mount(size: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let output =
            run(Command::new("mount").args(["-t", "tmpfs", "-o", &format!("size={size}"), "tmpfs"]).arg(folder.path()));
        assert_eq!(output.code, Some(0), "{output:?}");
        Self(folder)
    }
}

impl Drop for Tmpfs {
    fn drop(&mut self) {
        run(Command::new("umount").arg(self.0.path()));
    }
}
