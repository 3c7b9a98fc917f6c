//! Aggregators that divide the work of storing, through one object store.

use std::{fs, ops::Range, process::Command};

use matchspool_proto::{
    hash_player_id,
    v1::{Event, FrameDetail, Heartbeat, LongTask, Records, frame_detail::Detail},
};
use serde_json::{Value, json};

use super::{
    Api, MATCH_LENGTH, SOURCES, match_records,
    nats::{Aggregator, Collector, Nats},
    play, sources,
};
use crate::harness::{
    Pipeline, Process, eventually, get, http, matchspool,
    minio::{Minio, URL, account},
    receiver::Receiver,
    run,
    wire::{self, Source},
};

/// How many events each source sends in a round, each with a number that no other has.
const SHOTS: usize = 10;
pub(super) const ROUND: usize = SOURCES * SHOTS;

/// A cluster's NATS and object store, and a collector with its game servers.
pub(super) struct Site {
    pub(super) nats: Nats,
    pub(super) minio: Minio,
    pub(super) collector: Collector,
    sources: Vec<Source>,
}

impl Site {
    pub(super) fn start() -> Self {
        Self::start_with(&[])
    }

    /// The collector may be the one that makes the streams, so it has the `flags` that shape those.
    pub(super) fn start_with(flags: &[&str]) -> Self {
        let nats = Nats::start();
        let collector = Collector::start(nats.collecting().args(flags));
        Self { nats, minio: Minio::start(), collector, sources: sources() }
    }

    pub(super) fn aggregating(&self, name: &str) -> Command {
        let mut command = self.nats.aggregating(name);
        command
            .envs(account(&self.minio.url))
            .envs([("MATCHSPOOL_OBJECT_STORE", URL), ("MATCHSPOOL_SEAL_INTERVAL", "200ms")]);
        command
    }

    pub(super) fn pair(&self, flags: &[&str]) -> [Aggregator; 2] {
        let pair = ["a", "b"].map(|name| Aggregator::start(self.aggregating(name).args(flags)));
        pair.iter().for_each(|aggregator| aggregator.api.await_partitions(6));
        pair
    }

    /// Sends the rounds with these numbers.
    pub(super) fn shoot(&mut self, rounds: Range<usize>) {
        let mut batches = Vec::new();
        for round in rounds {
            for (index, source) in self.sources.iter_mut().enumerate() {
                let first = round * ROUND + index * SHOTS;
                batches.push(
                    source.batch(&Records { events: (first..first + SHOTS).map(shot).collect(), ..Records::default() }),
                );
            }
        }
        wire::store(&self.collector.grpc, &batches);
    }

    /// Waits until the object store has the files that `api` lists, and no others.
    #[track_caller]
    fn await_tidy(&self, api: &Api) {
        eventually("the sweep", || (self.minio.objects().len() == api.files().len()).then_some(()));
    }
}

fn shot(number: usize) -> Event {
    let attributes = [("number".into(), (number as i64).into())].into();
    Event { name: "shot".into(), player_id: hash_player_id("default", "ada"), attributes, ..Event::default() }
}

/// The ledger, the list and SQL must each have every event of so many `rounds` once.
#[track_caller]
pub(super) fn await_shots(api: &Api, rounds: usize) {
    let count = rounds * ROUND;
    api.await_applied("event", count as u64);
    assert_eq!(api.rows("select count(*), count(distinct number) from event.shot"), json!([[count, count]]));
    let mut listed = numbers(api);
    listed.sort_unstable();
    assert_eq!(listed, Vec::from_iter(0..count));
}

fn numbers(api: &Api) -> Vec<usize> {
    api.all("events").iter().map(|event| event["attributes"]["number"].as_u64().unwrap() as usize).collect()
}

fn has_nothing_of_its_own(api: &Api) -> bool {
    let segments = api.segments();
    segments["files"] == 0 && segments["unsealedBytes"] == 0
}

#[test]
#[ignore = "needs nats-server and MinIO"]
fn each_seals_its_own_share_once_and_answers_for_all() {
    let mut site = Site::start();
    let pair = site.pair(&[]);
    site.shoot(0..3);
    let task = Detail::LongTask(LongTask { name: "save".into(), seconds: 1.0, ..LongTask::default() });
    let frame_details = vec![FrameDetail { detail: Some(task), ..FrameDetail::default() }];
    let heartbeats = vec![Heartbeat { player_count: Some(7), ..Heartbeat::default() }];
    let others = Records { frame_details, heartbeats, ..Records::default() };
    let batches = Vec::from_iter(site.sources.iter_mut().map(|source| source.batch(&others)));
    wire::store(&site.collector.grpc, &[&batches[..], &batches[..]].concat());
    play(&site.collector, &mut site.sources, "m", 0..MATCH_LENGTH);

    for Aggregator { api, .. } in &pair {
        await_shots(api, 3);
        ["heartbeat", "frame_detail"].iter().for_each(|kind| api.await_applied(kind, SOURCES as u64));
        eventually("the second copies", || (api.ledger("heartbeat")["duplicates"] == SOURCES).then_some(()));
        assert_eq!(api.rows("select count(*), count(distinct server) from heartbeats"), json!([[SOURCES, SOURCES]]));
        assert_eq!([api.all("frames").len(), api.all("servers/s0/heartbeats").len()], [SOURCES, 1]);
        assert!(api.all("servers").len() == SOURCES && api.await_matches(SOURCES).len() == SOURCES);
        assert!(has_nothing_of_its_own(api), "{}", api.segments());
    }
    assert_eq!(pair[0].api.all("events"), pair[1].api.all("events"));
    let player = hash_player_id("default", "ada");
    let has_player = |payload: &[u8]| payload.windows(player.len()).any(|bytes| bytes == player.as_bytes());
    assert!(site.nats.results().iter().all(|message| !has_player(&message.payload)), "the log has events");
    eventually("the batches to leave NATS", || site.nats.is_empty("MATCHSPOOL_BATCHES").then_some(()));
    site.await_tidy(&pair[0].api);

    let url = &pair[0].api.0;
    assert!(run(&mut matchspool(&["status", "--api", url])).stdout.contains("files that the cluster shares"));
    assert!(get(&format!("{url}/pipeline")).text.contains("The cluster shares"));
    let has_size =
        |line: &str| line.starts_with("matchspool_aggregator_segments_shared_bytes") && !line.ends_with(" 0");
    assert!(get(&format!("{url}/metrics")).text.lines().any(has_size));
}

#[test]
#[ignore = "needs nats-server and MinIO"]
fn keys_count_once_whichever_partitions_bring_them() {
    let site = Site::start();
    let pair = site.pair(&[]);
    for round in 0..5 {
        let batches = sources().into_iter().enumerate().map(|(index, mut source)| {
            let mut events = Vec::from_iter((round * ROUND..(round + 1) * ROUND).map(shot));
            if round % 2 == 0 {
                source.header.item_key = format!("request {round}");
            } else {
                // Each has all that the one before it has, and more.
                events.truncate((index + 1) * SHOTS);
                (0..)
                    .zip(&mut events)
                    .for_each(|(ordinal, it)| (it.key_scope, it.key_ordinal) = (round.to_string(), ordinal));
            }
            source.batch(&Records { events, ..Records::default() })
        });
        wire::store(&site.collector.grpc, &Vec::from_iter(batches));
    }
    eventually("the batches to leave NATS", || {
        let is_done = pair[0].api.ledger("event")["applied"].as_u64() >= Some(5 * ROUND as u64);
        (is_done && site.nats.is_empty("MATCHSPOOL_BATCHES")).then_some(())
    });
    pair.iter().for_each(|aggregator| await_shots(&aggregator.api, 5));
}

#[test]
#[ignore = "needs nats-server and MinIO"]
fn ingest_goes_on_without_the_object_store_and_the_list_stays_in_order() {
    let mut site = Site::start();
    let mut pair = site.pair(&[]);
    site.shoot(0..1);
    pair.iter().for_each(|aggregator| await_shots(&aggregator.api, 1));

    // With this interval, what comes during the outage is still in rows when later events have been shared.
    for (aggregator, name) in pair.iter_mut().zip(["a", "b"]) {
        aggregator.process.kill();
        *aggregator = Aggregator::start(site.aggregating(name).env("MATCHSPOOL_SEAL_INTERVAL", "1h"));
    }
    pair.iter().for_each(|aggregator| aggregator.api.await_partitions(6));
    site.minio.process.kill();
    site.shoot(1..2);
    play(&site.collector, &mut site.sources, "m", 0..MATCH_LENGTH);
    for Aggregator { api, .. } in &pair {
        api.await_applied("event", 2 * ROUND as u64);
        api.await_matches(SOURCES);
        assert!(api.segments()["trouble"].is_string() && api.try_rows("select count(*) from events").is_err());
    }

    site.minio.restart();
    eventually("the recovery", || pair.iter().all(|it| it.api.segments()["trouble"].is_null()).then_some(()));
    site.shoot(2..3);
    for Aggregator { api, .. } in &pair {
        await_shots(api, 3);
        assert!(
            numbers(api).iter().map(|number| number / ROUND).rev().is_sorted() && api.segments()["unsealedBytes"] != 0
        );
    }
}

#[test]
#[ignore = "needs nats-server and MinIO"]
fn kills_lose_and_double_nothing_and_small_files_are_merged() {
    let mut site = Site::start();
    let mut pair = site.pair(&[]);
    for round in 0..24 {
        let before = site.minio.objects();
        site.shoot(round..round + 1);
        // A kill comes as a file appears, which is about when the log is to name it.
        eventually("a new file", || (!site.minio.objects().is_subset(&before)).then_some(()));
        if round % 10 == 1 {
            pair[1].process.kill();
            pair[1] = Aggregator::start(&mut site.aggregating("b"));
        }
    }
    for Aggregator { api, .. } in &pair {
        await_shots(api, 24);
        assert!(has_nothing_of_its_own(api) && api.get("status")["losses"] == json!([]), "{}", api.segments());
    }
    // Each round has made one file or two.
    eventually("the merges", || (pair[0].api.files().len() < 24).then_some(()));
    site.await_tidy(&pair[0].api);
}

#[test]
#[ignore = "needs nats-server and MinIO"]
fn an_erasure_and_a_purge_reach_the_shared_files() {
    let mut site = Site::start();
    let [a, b] = site.pair(&[]);
    site.shoot(0..1);
    await_shots(&b.api, 1);
    let before = site.minio.objects();

    assert_eq!(http(|client| client.delete(format!("{}/api/v1/players/ada", b.api.0))).status, 200);
    assert_eq!(b.api.rows("select count(*), count(player_id) from events"), json!([[ROUND, 0]]));
    for Aggregator { api, .. } in [&b, &a] {
        eventually("the erasure", || {
            (api.all("audit").len() == 1 && api.get("status")["jobs"] == json!([])).then_some(())
        });
        assert_eq!(api.rows("select count(*), count(player_id) from events"), json!([[ROUND, 0]]));
        assert!(site.minio.objects().is_disjoint(&before), "the erasure has ended before its files were deleted");
    }

    assert_eq!(run(&mut matchspool(&["purge", "default", "--yes", "--api", &a.api.0])).code, Some(0));
    eventually("the files to go", || site.minio.objects().is_empty().then_some(()));
    assert_eq!(b.api.segments()["sharedFiles"], 0);
}

#[test]
#[ignore = "needs nats-server and MinIO"]
fn an_erasure_reaches_the_events_that_wait_to_be_sealed() {
    let mut site = Site::start();
    let only = Aggregator::start(site.aggregating("a").env("MATCHSPOOL_SEAL_INTERVAL", "4s"));
    site.shoot(0..1);
    await_shots(&only.api, 1);
    eventually("the batches to leave NATS", || site.nats.is_empty("MATCHSPOOL_BATCHES").then_some(()));
    // The second round is sealed at once, and so the third must wait.
    site.shoot(1..2);
    await_shots(&only.api, 2);
    let waiting = site.nats.messages_ever("MATCHSPOOL_BATCHES");
    wire::store(
        &site.collector.grpc,
        &[site.sources[0].batch(&Records { events: vec![shot(2 * ROUND)], ..Records::default() })],
    );
    eventually("NATS to have it", || (site.nats.messages_ever("MATCHSPOOL_BATCHES") > waiting).then_some(()));

    assert_eq!(http(|client| client.delete(format!("{}/api/v1/players/ada", only.api.0))).status, 200);

    only.api.await_applied("event", 2 * ROUND as u64 + 1);
    assert_eq!(only.api.rows("select count(*), count(player_id) from events"), json!([[2 * ROUND + 1, 0]]));
}

#[test]
#[ignore = "needs nats-server and MinIO"]
fn an_erasure_leaves_nothing_in_the_folders_of_an_earlier_log() {
    let mut site = Site::start();
    let only = Aggregator::start(&mut site.aggregating("a"));
    site.shoot(0..1);
    await_shots(&only.api, 1);
    let snapshots = eventually("a snapshot", || site.minio.folders().into_iter().find(|it| it.ends_with("-snapshots")));
    let segments = site.minio.objects();

    site.nats.delete("MATCHSPOOL_RESULTS");
    eventually("a new log", || {
        site.minio.folders().into_iter().find(|it| it.ends_with("-snapshots") && *it != snapshots)
    });
    assert_eq!(http(|client| client.delete(format!("{}/api/v1/players/ada", only.api.0))).status, 200);

    eventually("the erasure", || (only.api.get("status")["jobs"] == json!([])).then_some(()));
    assert!(site.minio.objects().is_disjoint(&segments) && !site.minio.folders().contains(&snapshots));
    assert_eq!(only.api.rows("select count(*), count(player_id) from events"), json!([[ROUND, 0]]));
}

#[test]
#[ignore = "needs nats-server and MinIO"]
fn an_event_has_the_mode_of_a_match_that_starts_in_its_own_batch() {
    let mut site = Site::start();
    let only = Aggregator::start(&mut site.aggregating("a"));
    let records = Records { events: vec![Event { run_id: "m".into(), ..shot(0) }], ..match_records("m", 0..1) };

    wire::store(&site.collector.grpc, &[site.sources[0].batch(&records)]);

    only.api.await_applied("event", 1);
    assert_eq!(only.api.rows("select mode from events"), json!([["GT_DEATHMATCH"]]));
}

#[test]
#[ignore = "needs nats-server and MinIO"]
fn a_backup_that_the_log_does_not_reach_keeps_its_segments() {
    let mut site = Site::start();
    let only = Aggregator::start(&mut site.aggregating("a"));
    site.shoot(0..1);
    await_shots(&only.api, 1);
    assert_eq!(run(matchspool(&["backup", "--api", &only.api.0]).arg(site.nats.path("backup"))).code, Some(0));
    for round in 1..4 {
        site.shoot(round..round + 1);
        await_shots(&only.api, round + 1);
    }
    eventually("the batches to leave NATS", || site.nats.is_empty("MATCHSPOOL_BATCHES").then_some(()));
    drop(only);
    site.nats.limit_results_to(1);
    site.minio = Minio::start();

    let mut restored = Aggregator::start(&mut site.aggregating("backup"));
    restored.process.await_log("does not reach back far enough");
    site.nats.delete("MATCHSPOOL_RESULTS");

    restored.api.await_partitions(12);
    await_shots(&restored.api, 1);
}

#[test]
#[ignore = "needs nats-server and MinIO"]
fn retention_removes_shared_events_and_rolls_up_shared_heartbeats() {
    let mut site = Site::start();
    let config = site.nats.path("matchspool.toml");
    fs::write(&config, "[retention.events]\nmax_size = '1KiB'\n[retention.heartbeats]\nmax_size = '1KiB'").unwrap();
    let pair = site.pair(&["--config", config.to_str().unwrap()]);
    site.shoot(0..1);
    let heartbeat =
        Records { heartbeats: vec![Heartbeat { interval_us: 5, ..Heartbeat::default() }], ..Records::default() };
    wire::store(&site.collector.grpc, &[site.sources[0].batch(&heartbeat)]);

    for Aggregator { api, .. } in &pair {
        api.await_applied("event", ROUND as u64);
        api.await_applied("heartbeat", 1);
        eventually("retention", || (api.segments()["sharedFiles"] == 0).then_some(()));
        assert_eq!([api.all("events").len(), api.all("servers/s0/heartbeats").len()], [0, 1]);
    }
    site.await_tidy(&pair[0].api);
}

#[test]
#[ignore = "needs nats-server and MinIO"]
fn a_sink_and_a_tail_get_the_events_of_all_partitions() {
    let (mut site, webhook) = (Site::start(), Receiver::start(200));
    let [a, mut b] = site.pair(&[]);
    let tail = Process::start(&mut matchspool(&["tail", "--type", "event", "--json", "--api", &a.api.0]));
    let mut rounds = 0;
    eventually("every server in the tail", || {
        site.shoot(rounds..rounds + 1);
        rounds += 1;
        a.api.await_applied("event", (rounds * ROUND) as u64);
        (0..SOURCES).all(|number| tail.stdout().contains(&format!("\"s{number}\""))).then_some(())
    });
    drop(tail);

    // Only one of the two has the sink.
    let config = site.nats.path("matchspool.toml");
    fs::write(
        &config,
        format!("[[sinks]]\nname = 'all'\ntype = 'webhook'\nurl = '{}'\nitems = ['event']", webhook.url),
    )
    .unwrap();
    b.process.signal("TERM");
    b.process.finish();
    let b = Aggregator::start(site.aggregating("b").arg("--config").arg(config));
    [&a, &b].iter().for_each(|aggregator| aggregator.api.await_partitions(6));
    site.shoot(rounds..rounds + 1);
    eventually("the deliveries", || (b.api.get("status")["sinks"][0]["delivered"] == ROUND).then_some(()));
    assert!(has_nothing_of_its_own(&a.api) && has_nothing_of_its_own(&b.api));
}

#[test]
#[ignore = "needs nats-server and MinIO"]
fn a_backup_has_the_shared_files_and_serves_alone_or_in_the_cluster() {
    let mut site = Site::start();
    let [a, b] = site.pair(&[]);
    site.shoot(0..1);
    await_shots(&a.api, 1);
    for name in ["alone", "rejoining"] {
        assert_eq!(run(matchspool(&["backup", "--api", &a.api.0]).arg(site.nats.path(name))).code, Some(0));
    }
    site.shoot(1..2);
    await_shots(&b.api, 2);
    drop([a, b]);

    let mut rejoined = Aggregator::start(&mut site.aggregating("rejoining"));
    rejoined.api.await_partitions(12);
    await_shots(&rejoined.api, 2);
    assert!(has_nothing_of_its_own(&rejoined.api));

    // It leaves the cluster, and takes a copy of each file along.
    rejoined.process.kill();
    let left = Aggregator::start(site.aggregating("rejoining").env_remove("MATCHSPOOL_CONSUME"));
    let is_its_own = |segment: &Value| !segment["file"].as_str().unwrap().contains("/cluster-");
    eventually("the copies", || left.api.files().iter().all(is_its_own).then_some(()));
    await_shots(&left.api, 2);

    site.minio.process.kill();
    let alone =
        Pipeline::start_with(|_| {}, |aggregator| _ = aggregator.arg("--data-dir").arg(site.nats.path("alone")));
    await_shots(&Api(alone.api.clone()), 1);
}

#[test]
#[ignore = "needs nats-server and MinIO"]
fn an_aggregator_with_another_object_store_says_so_and_loses_nothing() {
    let mut site = Site::start();
    let a = Aggregator::start(&mut site.aggregating("a"));
    site.shoot(0..1);
    await_shots(&a.api, 1);

    let mut astray = Aggregator::start(site.aggregating("b").env("MATCHSPOOL_OBJECT_STORE", "s3://games/elsewhere"));
    astray.process.await_log(&format!("the cluster's segments are in {URL}"));
    assert!(get(&format!("{}/readyz", astray.api.0)).text.contains("--object-store"));
    a.api.await_partitions(12);
    site.shoot(1..2);
    await_shots(&a.api, 2);
    assert!(astray.api.try_rows("select count(number) from event.shot").is_err());
    assert_eq!(a.api.get("status")["losses"], json!([]));
}

#[test]
#[ignore = "needs nats-server and MinIO"]
fn a_lost_file_is_a_loss_on_all_and_no_reason_for_a_copy() {
    let mut site = Site::start();
    let pair = site.pair(&[]);
    // Each round has files of its own, so some are left to make the table.
    for round in 0..2 {
        site.shoot(round..round + 1);
        await_shots(&pair[0].api, round + 1);
    }
    fs::remove_dir_all(site.minio.objects().first().unwrap()).unwrap();

    for Aggregator { api, process } in &pair {
        let left =
            eventually("SQL", || api.try_rows("select count(number) from event.shot").ok())[0][0].as_u64().unwrap();
        let lost = 2 * ROUND as u64 - left;
        assert!(lost > 0 && api.get("status")["losses"][0]["count"] == lost);
        assert!(!process.stderr().contains("copying"));
    }
}
