//! Both services killed again and again under load, with their connections cut and stalled.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

use matchspool_sdk::{Config, MatchSetup, Participant, Recorder, Telemetry};

use crate::harness::{KEY, PATIENCE, Pipeline, eventually, get, matchspool, proxy::Proxy, receiver::Receiver, run};

const RECORDS_PER_LOAD: u64 = 40_000;
const POINTS_PER_ROUND: u64 = 3;

#[test]
fn twelve_kills_lose_and_double_nothing() {
    survive(12);
}

#[test]
#[ignore = "takes a minute or two"]
fn two_hundred_kills_lose_and_double_nothing() {
    survive(200);
}

fn survive(kills: u64) {
    let (webhook, mut link) = (Receiver::start(200), None);
    let mut pipeline = Pipeline::start_with(
        |collector| {
            let (_, intake) = collector.get_envs().find(|(name, _)| *name == "MATCHSPOOL_FORWARD_TO").unwrap();
            let proxy = link.insert(Proxy::start(intake.unwrap().to_str().unwrap()));
            collector.env("MATCHSPOOL_FORWARD_TO", &proxy.url);
        },
        |aggregator| _ = aggregator.args(["--webhook", &webhook.url, "--seal-interval", "50ms"]),
    );
    let proxies = [Proxy::start(&pipeline.grpc), link.unwrap()];
    let config = Config::new(&proxies[0].url, KEY).server_id("chaos").spool_dir(pipeline.path("spool"));
    let telemetry = Telemetry::start(config.max_backoff(Duration::from_secs(1))).unwrap();

    let is_over = AtomicBool::new(false);
    let acked = std::thread::scope(|scope| {
        let load = scope.spawn(|| keep_loading(&proxies[0].url, &is_over));
        let _even_if_it_panics = SetOnDrop(&is_over);
        wreak_havoc(kills, &mut pipeline, &proxies, &mut telemetry.recorder());
        is_over.store(true, Ordering::Relaxed);
        load.join().unwrap()
    });
    telemetry.flush(PATIENCE).unwrap();

    let metrics = format!("{}/metrics", pipeline.http);
    pipeline.await_ledger("event", |line| line["applied"].as_u64() >= Some(acked));
    let matches = pipeline.await_items("matches?limit=1000", kills as usize);
    eventually("an empty queue", || get(&metrics).text.contains("collector_backlog_batches 0").then_some(()));
    let line = pipeline.await_ledger("event", |_| true);
    assert_eq!([&line["recorded"], &line["applied"], &line["pending"], &line["dropped"]], [acked, acked, 0, 0]);
    assert_eq!(pipeline.rows("select count(*) from events")[0][0], acked);
    pipeline.await_sealed();
    assert_eq!(pipeline.rows("select count(*) from events")[0][0], acked);
    assert_eq!(pipeline.api("status")["losses"].get(0), None);

    assert_eq!(matches.len() as u64, kills);
    for scored in &matches {
        assert!(scored["status"] == "complete" && scored["revision"] == 1, "{scored}");
        assert_eq!(scored["players"][0]["rawScore"], 2 * POINTS_PER_ROUND);
    }
    let keys_by_match = eventually("every match at the webhook", || {
        let mut keys: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
        for request in webhook.taken() {
            let match_id = request.json()["data"]["matchId"].to_string();
            keys.entry(match_id).or_default().insert(request.header("webhook-id").into());
        }
        (keys.len() == matches.len()).then_some(keys)
    });
    assert!(keys_by_match.values().all(|keys| keys.len() == 1), "{keys_by_match:?}");
    println!(
        "{kills} kills: {acked} events and {kills} matches acked and applied, {} events came twice",
        line["duplicates"]
    );
}

/// Each round has one kill, and one match that is played across it.
fn wreak_havoc(kills: u64, pipeline: &mut Pipeline, proxies: &[Proxy; 2], recorder: &mut Recorder) {
    let mut random = fastrand::Rng::with_seed(kills);
    // Not a wait for anything: it is what makes a fault land at an arbitrary point.
    let dawdle = |random: &mut fastrand::Rng| std::thread::sleep(Duration::from_millis(random.u64(..150)));
    let mut applied = 0;
    for round in 0..kills {
        let game = recorder.start_match(MatchSetup::new("GT_DEATHMATCH", "arena"));
        let player = recorder.join(game, Participant::new("ada", "Ada"));
        (0..POINTS_PER_ROUND).for_each(|_| recorder.add_metric(game, player, "rawScore", 1.0));

        // Most kills hit a pipeline in full flow, and the rest one that is still recovering.
        if round % 3 != 2 {
            let line = pipeline.await_ledger("event", |line| line["applied"].as_u64() > Some(applied));
            applied = line["applied"].as_u64().unwrap();
        }
        let proxy = &proxies[random.usize(..2)];
        proxy.stall(random.u8(..4) == 0, random.bool());
        dawdle(&mut random);
        if random.bool() {
            pipeline.restart_collector()
        } else {
            pipeline.restart_aggregator()
        }
        dawdle(&mut random);
        if random.bool() {
            proxy.cut();
        }
        proxy.stall(false, false);

        (0..POINTS_PER_ROUND).for_each(|_| recorder.add_metric(game, player, "rawScore", 1.0));
        recorder.end_match(game);
    }
}

/// Returns how many events were acked.
fn keep_loading(endpoint: &str, is_over: &AtomicBool) -> u64 {
    let (mut acked, records) = (0, RECORDS_PER_LOAD.to_string());
    while !is_over.load(Ordering::Relaxed) {
        let args = ["load", "--endpoint", endpoint, "--records", &records, "--streams", "8", "--rate", "2500"];
        let output = run(&mut matchspool(&args));
        assert_eq!(output.code, Some(0), "{output:?}");
        acked += RECORDS_PER_LOAD;
    }
    acked
}

struct SetOnDrop<'a>(&'a AtomicBool);

impl Drop for SetOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}
