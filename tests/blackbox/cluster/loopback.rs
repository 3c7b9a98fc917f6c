//! Two aggregators and one NATS server, as processes.

use std::{collections::BTreeSet, fs};

use matchspool_proto::{
    limits::MAX_BATCH_BYTES,
    v1::{Crash, Event, Records},
};
use serde_json::json;

use super::{
    MATCH_LENGTH, SOURCES, await_delivered, match_records,
    nats::{Aggregator, Collector, Nats},
    play, sources,
};
use crate::harness::{
    Process, eventually, get, http, matchspool,
    receiver::{Receiver, code},
    run,
    wire::{self, Source, events},
};

#[test]
#[ignore = "needs nats-server"]
fn every_aggregator_shows_everything_once_and_one_delivers() {
    let (nats, webhook) = (Nats::start(), Receiver::start(200));
    let [a, b] = nats.pair(&["--webhook", &webhook.url]);
    let collector = Collector::start(&mut nats.collecting());
    let batches = Vec::from_iter(sources().iter_mut().map(|source| source.batch(&events("e", 10))));
    wire::store(&collector.grpc, &[&batches[..], &batches[..]].concat());
    play(&collector, &mut sources(), "m", 0..MATCH_LENGTH);

    assert_eq!(a.api.await_matches(SOURCES), b.api.await_matches(SOURCES));
    assert_eq!(a.api.all("players"), b.api.all("players"));
    await_delivered(&webhook, SOURCES);
    for aggregator in [&a, &b] {
        aggregator.api.await_applied("event", 300);
        assert_eq!(aggregator.api.ledger("event")["duplicates"], 300);
        assert_eq!(aggregator.api.all("servers").len(), SOURCES);
        eventually("an empty outbox and a collector", || {
            let status = aggregator.api.get("status");
            (status["sinks"][0]["waiting"] == 0 && status["collectors"][0].is_object()).then_some(())
        });
    }
    assert_eq!(webhook.requests().len(), SOURCES);
    eventually("the batches to leave NATS", || nats.is_empty("MATCHSPOOL_BATCHES").then_some(()));
}

#[test]
#[ignore = "needs nats-server"]
fn the_survivor_finishes_open_matches_and_delivers_what_was_waiting() {
    let (nats, webhook) = (Nats::start(), Receiver::start(503));
    let mut pair = nats.pair(&["--webhook", &webhook.url]);
    let (collector, mut sources) = (Collector::start(&mut nats.collecting()), sources());
    play(&collector, &mut sources, "done", 0..MATCH_LENGTH);
    play(&collector, &mut sources, "open", 0..3);
    let deliverer = eventually("a deliverer", || pair.iter().position(|it| it.api.delivers()));
    pair[deliverer].api.await_applied("match_record", SOURCES as u64 * (MATCH_LENGTH + 3));

    pair[deliverer].process.kill();
    webhook.respond(|_| code(200));
    play(&collector, &mut sources, "open", 3..MATCH_LENGTH);
    let matches = pair[1 - deliverer].api.await_matches(2 * SOURCES);
    assert!(matches.iter().all(|it| it["status"] == "complete" && it["revision"] == 1), "{matches:?}");
    await_delivered(&webhook, 2 * SOURCES);
}

#[test]
#[ignore = "needs nats-server"]
fn an_owner_that_was_frozen_counts_nothing_twice() {
    let nats = Nats::start();
    let [a, b] = nats.pair(&[]);
    let collector = Collector::start(&mut nats.collecting());
    let args = ["load", "--endpoint", &collector.grpc, "--records", "96000", "--streams", "24", "--rate", "200"];
    let mut load = Process::start(&mut matchspool(&args));
    eventually("the first events", || a.api.ledger("event").is_object().then_some(()));

    a.process.signal("STOP");
    b.api.await_partitions(12);
    a.process.signal("CONT");
    assert_eq!(load.finish().code, Some(0));
    for aggregator in [a, b] {
        aggregator.api.await_partitions(6);
        aggregator.api.await_applied("event", 96_000);
    }
}

#[test]
#[ignore = "needs nats-server"]
fn a_crash_reported_in_another_partition_closes_the_dead_servers_match() {
    let nats = Nats::start();
    let [a, b] = nats.pair(&[]);
    let collector = Collector::start(&mut nats.collecting());
    let last_words = sources().into_iter().zip(0..).map(|(mut it, n)| it.batch(&match_records(&format!("m{n}"), 0..4)));
    let last_words = Vec::from_iter(last_words);
    wire::store(&collector.grpc, &last_words);
    let crashes = last_words.iter().map(|batch| Crash {
        session_id: hex::encode(&batch.source),
        fatal: true,
        ..Crash::default()
    });
    let report = Records { crashes: crashes.collect(), ..Records::default() };
    wire::store(&collector.grpc, &[Source::new("watcher").batch(&report)]);

    // The grace period is longer than the test's patience.
    for aggregator in [a, b] {
        assert!(aggregator.api.await_matches(SOURCES).iter().all(|it| it["status"] == "incomplete"));
        assert_eq!(aggregator.api.all("crashes").len(), SOURCES);
    }
}

#[test]
#[ignore = "needs nats-server"]
fn the_largest_batches_fit_through() {
    let nats = Nats::start();
    let [a, b] = nats.pair(&[]);
    let (collector, mut source) = (Collector::start(&mut nats.collecting()), Source::new("s"));
    let filler = "x".repeat(MAX_BATCH_BYTES - 100);
    let event =
        Event { name: "e".into(), attributes: [("k".into(), filler.as_str().into())].into(), ..Event::default() };
    let records = Records { events: vec![event], ..Records::default() };
    wire::store(&collector.grpc, &[(); 5].map(|()| source.batch(&records)));
    [a, b].iter().for_each(|aggregator| aggregator.api.await_applied("event", 5));
}

#[test]
#[ignore = "needs nats-server"]
fn collectors_ack_while_nats_is_down_and_aggregators_say_that_it_is() {
    let mut nats = Nats::start();
    let a = Aggregator::start(&mut nats.aggregating("a"));
    let (mut collector, mut source) = (Collector::start(&mut nats.collecting()), Source::new("s"));
    wire::store(&collector.grpc, &[source.batch(&events("e", 1))]);
    a.api.await_applied("event", 1);

    nats.server.kill();
    wire::store(&collector.grpc, &[source.batch(&events("e", 2))]);
    collector.process.await_log("cannot forward");
    let unready = eventually("not ready", || Some(get(&format!("{}/readyz", a.api.0))).filter(|it| it.status == 503));
    assert!(unready.text.contains("cannot connect to NATS"), "{unready:?}");
    nats.restart();
    a.api.await_applied("event", 3);
    eventually("ready", || (get(&format!("{}/readyz", a.api.0)).status == 200).then_some(()));
}

#[test]
#[ignore = "needs nats-server"]
fn once_results_have_aged_out_new_and_returning_aggregators_copy_another() {
    let nats = Nats::start();
    let [mut a, mut b] = nats.pair(&["--nats-history", "8s"]);
    let (collector, mut sources) = (Collector::start(&mut nats.collecting()), sources());
    b.process.signal("TERM");
    assert_eq!(b.process.finish().code, Some(0));
    play(&collector, &mut sources, "m", 0..3);
    a.api.await_applied("match_record", 3 * SOURCES as u64);
    a.process.signal("TERM");
    a.process.finish();
    eventually("the results to age out", || nats.is_empty("MATCHSPOOL_RESULTS").then_some(()));

    let mut late = ["b", "c"].map(|name| Aggregator::start(&mut nats.aggregating(name)));
    late.iter_mut().for_each(|it| drop(it.process.await_log("no other aggregator offers its data")));
    let a = Aggregator::start(&mut nats.aggregating("a"));
    late.iter().for_each(|it| it.api.await_partitions(4));
    play(&collector, &mut sources, "m", 3..MATCH_LENGTH);
    let matches = a.api.await_matches(SOURCES);
    assert!(matches.iter().all(|it| it["status"] == "complete"));
    late.iter().for_each(|it| assert_eq!(it.api.await_matches(SOURCES), matches));
}

#[test]
#[ignore = "needs nats-server"]
fn a_lone_aggregators_data_starts_a_cluster_and_anothers_is_not_overwritten() {
    let (nats, webhook) = (Nats::start(), Receiver::start(503));
    let start = |name, is_alone| {
        let mut command = nats.aggregating(name);
        if is_alone {
            command.env_remove("MATCHSPOOL_CONSUME");
        }
        let mut aggregator = Aggregator::start(command.args(["--webhook", &webhook.url]));
        let mut collecting = nats.collecting();
        collecting.env("MATCHSPOOL_DATA_DIR", nats.path(&format!("{name}-collector")));
        let direct = Collector::start(collecting.env("MATCHSPOOL_FORWARD_TO", aggregator.process.url("intake")));
        play(&direct, &mut sources(), &format!("{name}-{is_alone}"), 0..MATCH_LENGTH);
        (aggregator, direct)
    };
    for name in ["a", "other"] {
        start(name, true).0.api.await_matches(SOURCES);
    }
    let (mut a, _direct) = start("a", false);
    let matches = a.api.await_matches(2 * SOURCES);
    let b = Aggregator::start(nats.aggregating("b").args(["--webhook", &webhook.url]));
    b.api.await_partitions(6);
    assert_eq!(b.api.all("matches"), matches);

    let mut other = Aggregator::start(&mut nats.aggregating("other"));
    other.process.await_log("holds data that is not the cluster's");
    other.api.await_matches(SOURCES);

    a.process.kill();
    webhook.respond(|_| code(200));
    webhook.await_taken(2 * SOURCES);
}

#[test]
#[ignore = "needs nats-server"]
fn aggregators_go_on_from_their_data_when_nats_loses_all_of_its_own() {
    let mut nats = Nats::start();
    let mut pair = nats.pair(&[]);
    let (collector, mut sources) = (Collector::start(&mut nats.collecting()), sources());
    play(&collector, &mut sources, "m", 0..3);
    pair.iter().for_each(|it| it.api.await_applied("match_record", 3 * SOURCES as u64));

    nats.server.kill();
    fs::remove_dir_all(nats.path("nats")).unwrap();
    // Ageing adds entries of its own, so one of the two may have got further. That one must start the new log.
    pair.sort_by_cached_key(|it| {
        let cut_off = eventually("the loss of NATS", || Some(it.api.cluster()).filter(|it| it["connected"] == false));
        cut_off["applied"].as_u64().unwrap()
    });
    let [behind, ahead] = &pair;
    behind.process.signal("STOP");
    nats.restart();
    ahead.api.await_partitions(12);
    behind.process.signal("CONT");
    play(&collector, &mut sources, "m", 3..MATCH_LENGTH);
    pair.iter().for_each(|it| assert!(it.api.await_matches(SOURCES).iter().all(|it| it["status"] == "complete")));
}

#[test]
#[ignore = "needs nats-server"]
fn results_that_were_meant_for_a_lost_stream_count_for_nothing_in_the_next() {
    let mut nats = Nats::start();
    let mut aggregator = Aggregator::start(&mut nats.aggregating("a"));
    aggregator.api.await_partitions(12);
    http(|client| client.delete(format!("{}/api/v1/players/Ada", aggregator.api.0))).json();
    let (collector, mut sources) = (Collector::start(&mut nats.collecting()), sources());
    play(&collector, &mut sources, "m", 0..3);
    aggregator.api.await_applied("match_record", 3 * SOURCES as u64);
    let strays = nats.results();

    [&mut aggregator.process, &mut nats.server].into_iter().for_each(Process::kill);
    fs::remove_dir_all(nats.path("nats")).unwrap();
    nats.restart();
    play(&collector, &mut sources, "m", 3..4);
    eventually("the collector to make new streams", || nats.is_empty("MATCHSPOOL_RESULTS").then_some(()));
    nats.publish(&strays);
    let aggregator = Aggregator::start(&mut nats.aggregating("a"));
    aggregator.api.await_partitions(12);
    nats.publish(&strays);

    play(&collector, &mut sources, "m", 4..MATCH_LENGTH);
    let matches = aggregator.api.await_matches(SOURCES);
    assert!(matches.iter().all(|it| it["status"] == "complete" && it.to_string().contains("Ada")), "{matches:?}");
}

#[test]
#[ignore = "needs nats-server"]
fn a_player_erased_on_one_is_erased_on_all() {
    let nats = Nats::start();
    let [a, b] = nats.pair(&[]);
    let (collector, mut sources) = (Collector::start(&mut nats.collecting()), sources());
    play(&collector, &mut sources, "done", 0..MATCH_LENGTH);
    play(&collector, &mut sources, "open", 0..3);
    a.api.await_applied("match_record", SOURCES as u64 * (MATCH_LENGTH + 3));
    a.api.await_matches(SOURCES);

    let answer = http(|client| client.delete(format!("{}/api/v1/players/Ada", a.api.0))).json();
    assert_eq!(answer["erased"]["matches"], SOURCES, "{answer}");
    play(&collector, &mut sources, "open", 3..MATCH_LENGTH);
    let matches = b.api.await_matches(2 * SOURCES);
    assert!(json!(matches).to_string().contains("Bob") && !json!(matches).to_string().contains("Ada"));
    assert_eq!(a.api.await_matches(2 * SOURCES), matches);
}

#[test]
#[ignore = "needs nats-server"]
#[cfg(target_arch = "x86_64")]
fn symbols_and_decisions_that_one_is_given_hold_on_all() {
    use matchspool_proto::v1::{Module, Stack, StackFrame};

    let (nats, folder) = (Nats::start(), tempfile::tempdir().unwrap());
    let ([a, b], collector) = (nats.pair(&[]), Collector::start(&mut nats.collecting()));
    let placed = ["-Wl,--build-id=0xab12", "-nostartfiles", "-Wl,--section-start=.text=0x10000"];
    let plugin = crate::stacks::games::plugin(&folder.path().join("plugin.so"), &placed);
    let stack = Stack {
        modules: vec![Module { name: "plugin.so".into(), build_id: "ab12".into() }],
        frames: vec![StackFrame { module: 1, offset: 0x10000, ..StackFrame::default() }],
    };
    let crashes = vec![Crash { reason: "SIGSEGV".into(), stack: Some(stack), ..Crash::default() }];
    let batches =
        sources().into_iter().map(|mut it| it.batch(&Records { crashes: crashes.clone(), ..Records::default() }));
    wire::store(&collector.grpc, &Vec::from_iter(batches));
    a.api.await_applied("crash", SOURCES as u64);

    assert_eq!(run(matchspool(&["symbols", "upload", "--api", &a.api.0]).arg(plugin)).code, Some(0));

    let is_named =
        |group: &serde_json::Value| group["count"] == SOURCES && group["culprit"]["function"] == "score_goal";
    let group = eventually("the named group", || b.api.all("crash-groups").into_iter().find(is_named));
    let route = format!("crash-groups/{}", group["fingerprint"].as_str().unwrap());
    assert_eq!(http(|client| client.post(format!("{}/api/v1/{route}/ignore", b.api.0))).status, 200);
    eventually("the same groups", || (a.api.all("crash-groups") == b.api.all("crash-groups")).then_some(()));
    assert_eq!(a.api.get(&route)["status"], "ignored");
}

#[test]
#[ignore = "needs nats-server"]
fn the_aggregators_metrics_add_up_to_the_fleet() {
    let nats = Nats::start();
    let pair = nats.pair(&[]);
    let collector = Collector::start(&mut nats.collecting());
    wire::store(&collector.grpc, &Vec::from_iter(sources().iter_mut().map(|source| source.batch(&events("e", 10)))));
    pair.iter().for_each(|aggregator| aggregator.api.await_applied("event", 300));

    for metric in ["matchspool_events_total", "matchspool_ledger_applied_total"] {
        let share = |aggregator: &Aggregator| -> Option<f64> {
            let text = get(&format!("{}/metrics", aggregator.api.0)).text;
            text.lines().find(|line| line.starts_with(metric))?.rsplit(' ').next()?.parse().ok()
        };
        assert_eq!(eventually(metric, || Some(share(&pair[0])? + share(&pair[1])?)), 300.0);
    }
}

#[test]
#[ignore = "needs nats-server"]
fn a_dead_letter_shows_on_all_and_is_replayed_from_any() {
    let (nats, webhook) = (Nats::start(), Receiver::start(400));
    let pair = nats.pair(&["--webhook", &webhook.url]);
    let collector = Collector::start(&mut nats.collecting());
    play(&collector, &mut sources()[..1], "m", 0..MATCH_LENGTH);
    let await_letters = |count| {
        pair.iter()
            .for_each(|it| eventually("dead letters", || (it.api.all("dead-letters").len() == count).then_some(())));
    };
    await_letters(1);

    webhook.respond(|_| code(200));
    let standby = pair.iter().find(|it| !it.api.delivers()).unwrap();
    let answer = http(|client| client.post(format!("{}/api/v1/dead-letters/replay", standby.api.0)));
    assert_eq!(answer.json(), json!({"replayed": 1}));
    await_delivered(&webhook, 1);
    await_letters(0);
}

#[test]
#[ignore = "needs nats-server"]
fn an_aggregator_never_gives_up_its_data_for_a_staler_ones() {
    let mut nats = Nats::start();
    let [mut fresh, mut stale] = nats.pair(&[]);
    stale.process.signal("TERM");
    stale.process.finish();
    let mut collector = Collector::start(&mut nats.collecting());
    play(&collector, &mut sources(), "m", 0..MATCH_LENGTH);
    let matches = fresh.api.await_matches(SOURCES);

    [&mut collector.process, &mut fresh.process, &mut nats.server].into_iter().for_each(Process::kill);
    fs::remove_dir_all(nats.path("nats")).unwrap();
    nats.restart();
    let stale = Aggregator::start(&mut nats.aggregating("b"));
    stale.api.await_partitions(12);
    let mut fresh = Aggregator::start(&mut nats.aggregating("a"));
    fresh.process.await_log("holds data that is not the cluster's");
    assert_eq!(fresh.api.all("matches"), matches);
}

#[test]
#[ignore = "needs nats-server"]
fn aggregators_with_different_rules_show_the_same_winners() {
    let nats = Nats::start();
    fs::write(nats.path("rules.toml"), "[metrics.score]\ninvert = true").unwrap();
    let a = Aggregator::start(&mut nats.aggregating("a"));
    let b = Aggregator::start(nats.aggregating("b").arg("--rules").arg(nats.path("rules.toml")));
    [&a, &b].iter().for_each(|aggregator| aggregator.api.await_partitions(6));
    let collector = Collector::start(&mut nats.collecting());
    play(&collector, &mut sources(), "m", 0..MATCH_LENGTH);

    let matches = a.api.await_matches(SOURCES);
    assert_eq!(b.api.await_matches(SOURCES), matches);
    assert_eq!(a.api.all("players"), b.api.all("players"));
    let versions = BTreeSet::from_iter(matches.iter().map(|scored| scored["rulesVersion"].as_str()));
    assert_eq!(versions.len(), 2, "each has scored some");
}

#[test]
#[ignore = "needs nats-server"]
fn a_damaged_aggregator_takes_a_copy_of_a_sound_one() {
    let nats = Nats::start();
    let [mut damaged, sound] = nats.pair(&[]);
    let collector = Collector::start(&mut nats.collecting());
    wire::store(&collector.grpc, &[sources()[0].batch(&events("a name to find", 1))]);
    [&damaged, &sound].iter().for_each(|aggregator| aggregator.api.await_applied("event", 1));

    damaged.process.kill();
    let path = nats.path("a/aggregator.redb");
    let mut file = fs::read(&path).unwrap();
    let places = Vec::from_iter((0..file.len()).filter(|at| file[*at..].starts_with(b"a name to find")));
    places.into_iter().for_each(|at| file[at] ^= 1);
    fs::write(path, file).unwrap();

    let mut mended = Aggregator::start(&mut nats.aggregating("a"));
    mended.process.await_log("copied another aggregator's data");
    assert_eq!(mended.api.all("events"), sound.api.all("events"));
    assert_eq!(mended.api.get("status")["losses"][0]["count"], 1);
}
