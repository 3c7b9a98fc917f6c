//! The users of `deploy/nats/accounts.conf`: enough for a cluster, and no way to the results for a collector.

use std::{ops::Range, path::Path, process::Command};

use async_nats::{Client, ConnectOptions, jetstream};
use bytes::Bytes;
use futures_util::StreamExt;

use super::{
    MATCH_LENGTH, SOURCES, await_delivered, match_records,
    nats::{Aggregator, Collector, Nats},
};
use crate::harness::{
    PATIENCE, block_on, eventually,
    receiver::{Receiver, code},
    wire::{self, Source, events},
};

const RESULTS: &str = "MATCHSPOOL_RESULTS";
const RESULTS_INFO: &str = "$JS.API.STREAM.INFO.MATCHSPOOL_RESULTS";

struct User {
    name: &'static str,
    password: &'static str,
}

const AGGREGATOR: User = User { name: "aggregator", password: "the-aggregators-password" };
const COLLECTOR: User = User { name: "collector", password: "the-collectors-password" };

impl User {
    fn runs(&self, mut service: Command) -> Command {
        service.env("MATCHSPOOL_NATS_USER", self.name).env("MATCHSPOOL_NATS_PASSWORD", self.password);
        service
    }

    fn connect(&self, nats: &Nats) -> Client {
        let options = ConnectOptions::with_user_and_password(self.name.into(), self.password.into());
        block_on(options.connect(&nats.url)).unwrap()
    }
}

fn servers<const N: usize>() -> [Nats; N] {
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join("deploy/nats/accounts.conf");
    let passwords =
        &[("NATS_AGGREGATOR_PASSWORD", AGGREGATOR.password), ("NATS_COLLECTOR_PASSWORD", COLLECTOR.password)];
    Nats::including(&file, passwords)
}

/// Waits for NATS to log that the collectors' user may not do `action`, which is `Publish` or `Subscription`.
#[track_caller]
fn await_violation(nats: &mut Nats, action: &str, subject: &str) {
    nats.server.await_log(&format!("{action} Violation - User \"collector\", Subject \"{subject}\""));
}

#[test]
#[ignore = "needs nats-server"]
fn a_cluster_does_all_of_its_work_without_a_violation() {
    let (mut servers, webhook) = (servers::<3>(), Receiver::start(503));
    let aggregator_on = |nats: &Nats| {
        Aggregator::start(AGGREGATOR.runs(nats.aggregating("aggregator")).args(["--webhook", &webhook.url]))
    };
    let mut sources = Vec::from_iter((0..SOURCES).map(|number| Source::new(&format!("s{number}"))));
    let mut play = |collector: &Collector, name: &str, indexes: Range<u64>| {
        let records = (0..).map(|number| match_records(&format!("{name}-{number}"), indexes.clone()));
        wire::store(&collector.grpc, &Vec::from_iter(sources.iter_mut().zip(records).map(|(it, its)| it.batch(&its))));
    };

    // Each service dials a server of its own, so that what it sends has to cross to the others.
    let mut first = aggregator_on(&servers[0]);
    first.api.await_partitions(12);
    let mut collecting_directly = servers[0].collecting();
    let direct = Collector::start(collecting_directly.env("MATCHSPOOL_FORWARD_TO", first.process.url("intake")));
    let collector = Collector::start(&mut COLLECTOR.runs(servers[2].collecting()));
    play(&direct, "done", 0..MATCH_LENGTH);
    let matches = first.api.await_matches(SOURCES);
    play(&collector, "open", 0..3);
    first.api.await_applied("match_record", SOURCES as u64 * (MATCH_LENGTH + 3));

    let mut second = aggregator_on(&servers[1]);
    second.process.await_log("copied another aggregator's data");
    second.api.await_partitions(6);
    assert_eq!(second.api.all("matches"), matches);
    eventually("both collectors' status", || (second.api.get("status")["collectors"][1].is_object()).then_some(()));

    first.process.kill();
    webhook.respond(|_| code(200));
    play(&collector, "open", 3..MATCH_LENGTH);
    assert!(second.api.await_matches(2 * SOURCES).iter().all(|it| it["status"] == "complete"));
    await_delivered(&webhook, 2 * SOURCES);
    eventually("the batches to leave NATS", || servers[1].is_empty("MATCHSPOOL_BATCHES").then_some(()));
    second.process.signal("TERM");
    assert_eq!(second.process.finish().code, Some(0));

    for nats in &mut servers {
        nats.server.kill();
        let log = nats.server.finish().stderr;
        assert!(!log.contains("Violation"), "{log}");
    }
}

#[test]
#[ignore = "needs nats-server"]
fn a_collector_cannot_make_the_streams_and_keeps_its_batches_until_an_aggregator_has() {
    let [mut nats] = servers();
    let collector = Collector::start(&mut COLLECTOR.runs(nats.collecting()));
    wire::store(&collector.grpc, &[Source::new("s").batch(&events("e", 1))]);
    await_violation(&mut nats, "Publish", "$JS.API.STREAM.CREATE.MATCHSPOOL_RESULTS");

    Aggregator::start(&mut AGGREGATOR.runs(nats.aggregating("a"))).api.await_applied("event", 1);
}

#[test]
#[ignore = "needs nats-server"]
fn a_collectors_user_can_neither_read_nor_write_results() {
    let [mut nats] = servers();
    let mut service = Aggregator::start(&mut AGGREGATOR.runs(nats.aggregating("a")));
    service.api.await_partitions(12);
    service.process.signal("TERM");
    service.process.finish();
    let (aggregator, collector) = (AGGREGATOR.connect(&nats), COLLECTOR.connect(&nats));
    let results = block_on(async { jetstream::new(aggregator).get_stream(RESULTS).await }).unwrap();
    let last = results.cached_info().state.last_sequence;
    // One server takes a connection's messages in order, so by its answer it has dealt with all that came before.
    let catch_up = || block_on(collector.request(RESULTS_INFO, Bytes::new())).unwrap();

    for subject in [
        "matchspool.v1.results.entry",
        "$O.matchspool_snapshots.M.piece",
        "$KV.matchspool_leases.partition.0",
        "$JS.API.STREAM.MSG.GET.MATCHSPOOL_RESULTS",
        "$JS.API.STREAM.MSG.GET.MATCHSPOOL_BATCHES",
        "$JS.API.DIRECT.GET.MATCHSPOOL_RESULTS",
        "$JS.API.CONSUMER.CREATE.MATCHSPOOL_RESULTS",
        "$JS.API.STREAM.UPDATE.MATCHSPOOL_RESULTS",
        "$JS.API.STREAM.PURGE.MATCHSPOOL_RESULTS",
        "$JS.API.STREAM.DELETE.MATCHSPOOL_RESULTS",
    ] {
        block_on(collector.publish(subject, Bytes::new())).unwrap();
        await_violation(&mut nats, "Publish", subject);
    }
    for subject in ["matchspool.v1.results.*", "$O.matchspool_snapshots.>", "matchspool.v1.batches.*"] {
        block_on(async { collector.subscribe(subject).await.map(drop) }).unwrap();
        await_violation(&mut nats, "Subscription", subject);
    }

    // Permissions do not cover the rest, which holds only because the users are in different accounts.
    // Both users take their answers under _INBOX. The collector's must hear only its own there.
    let mut answers = block_on(collector.subscribe("_INBOX.>")).unwrap();
    let own = catch_up();
    block_on(results.get_raw_message(last)).unwrap();
    let next_own = catch_up();
    block_on(async move {
        for own in [own, next_own] {
            let heard = tokio::time::timeout(PATIENCE, answers.next()).await.unwrap().unwrap();
            assert_eq!(heard.subject, own.subject);
        }
    });

    // NATS sends an answer wherever the request says, so one can be addressed to the results.
    block_on(collector.publish_with_reply(RESULTS_INFO, "matchspool.v1.results.entry", Bytes::new())).unwrap();
    catch_up();
    assert_eq!(block_on(results.get_info()).unwrap().state.last_sequence, last);
}
