//! Two collectors, two aggregators and three NATS servers in containers, under load, through one failure after another.
//! They do it once with an object store, and once without.

use std::{
    collections::HashSet,
    sync::{
        Mutex, PoisonError, RwLock,
        atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    },
    thread,
    time::{Duration, Instant},
};

use matchspool_proto::v1::{Records, Verdict};
use reqwest::StatusCode;

use super::{
    Api, MATCH_LENGTH, StopOnDrop, TOKEN, await_delivered,
    docker::{
        Docker, Host,
        Network::{Island, Mainland},
    },
    match_records,
};
use crate::harness::{
    KEY, LINK_KEY, block_on, eventually, minio,
    receiver::{Receiver, code},
    wire::{self, Source, events},
};

const NATS: [Host; 3] = [Host("nats-1", 11), Host("nats-2", 12), Host("nats-3", 13)];
const COLLECTORS: [Host; 2] = [Host("collector-1", 21), Host("collector-2", 22)];
const AGGREGATORS: [Host; 2] = [Host("aggregator-1", 31), Host("aggregator-2", 32)];
const OBJECT_STORE: Host = Host("minio", 41);

/// Each collector's game servers, and what each of them sends in a round besides one record of a match.
const SERVERS: u64 = 16;
const EVENTS: u64 = 40;
const ROUND: Duration = Duration::from_millis(400);

const TAKEOVER: Duration = Duration::from_secs(30);

/// A NATS server catches up in a few seconds. One that has not after this long never will by itself.
const STUCK: Duration = Duration::from_secs(45);

#[derive(Clone, Copy, PartialEq)]
enum Storage {
    EachItsOwn,
    Shared,
}

#[test]
#[ignore = "needs Docker, nats-server and MinIO"]
fn briefly() {
    endure(&NATS[..1], 4, Storage::EachItsOwn);
}

#[test]
#[ignore = "needs Docker, nats-server and MinIO"]
fn briefly_with_an_object_store() {
    endure(&NATS[..1], 4, Storage::Shared);
}

/// Every NATS server has its turn at being cut off and being lost, and each state lasts longer.
#[test]
#[ignore = "needs Docker, nats-server and MinIO, and takes twenty minutes"]
fn in_full() {
    [Storage::EachItsOwn, Storage::Shared].into_iter().for_each(|storage| endure(&NATS, 40, storage));
}

/// Each state lasts for `rounds` of the load.
fn endure(victims: &[Host], rounds: u64, storage: Storage) {
    // Two clusters of unoptimized services fill two cores, and then none that has fallen behind can catch up.
    static MACHINE: Mutex<()> = Mutex::new(());
    let _alone = MACHINE.lock().unwrap_or_else(PoisonError::into_inner);
    let docker = Docker::prepare();
    let webhook = Receiver::start_on(&docker.address(Mainland, 1), 200);
    let cluster = Cluster { docker, webhook, rounds, storage, load: Load::default() };
    if storage == Storage::Shared {
        cluster.create(OBJECT_STORE);
        let health = format!("http://{}:9000/minio/health/cluster", cluster.docker.address(Mainland, OBJECT_STORE.1));
        eventually("MinIO", || text(&health));
    }
    NATS.into_iter().for_each(|host| cluster.create(host));
    NATS.into_iter().for_each(|host| cluster.await_nats(host));
    [COLLECTORS, AGGREGATORS].concat().into_iter().for_each(|host| cluster.create(host));
    cluster.await_health();
    assert_eq!(cluster.api(0).cluster()["warnings"], serde_json::json!([]));

    thread::scope(|scope| {
        let _then_stop_the_load = StopOnDrop(&cluster.load.stopped);
        for nearest in [0, 1] {
            let cluster = &cluster;
            scope.spawn(move || cluster.load.play([0, 1].map(|it| cluster.collector(it, 7410)), nearest));
        }
        for &victim in victims {
            cluster.partition(victim);
            cluster.lose_one_of_each(victim);
        }
        if storage == Storage::Shared {
            cluster.cut_off_the_object_store();
        }
        cluster.restart_in_turn();
    });

    let records = cluster.load.acked.load(Relaxed);
    let views = [0, 1].map(|number| {
        let api = cluster.api(number);
        api.await_applied("event", records * EVENTS);
        api.await_applied("match_record", records);
        let counts = api.rows("select count(*), count(distinct (server, number)) from event.e");
        assert_eq!(counts, serde_json::json!([[records * EVENTS, records * EVENTS]]));
        assert_eq!(api.segments()["sharedFiles"] != 0, storage == Storage::Shared);
        (api.await_matches((records / MATCH_LENGTH) as usize), api.all("players"), api.get("ledger"))
    });
    let [(matches, players, ledger), (other_matches, other_players, other_ledger)] = &views;
    assert_eq!((ledger, players), (other_ledger, other_players));
    matches.iter().zip(other_matches).for_each(|(one, other)| assert_eq!(one, other));
    assert_eq!(players.len(), 2);
    assert!(matches.iter().all(|it| it["status"] == "complete" && it["revision"] == 1));
    await_delivered(&cluster.webhook, matches.len());
    println!("{} matches in {} deliveries; {ledger}", matches.len(), cluster.webhook.taken().len());
}

struct Cluster {
    docker: Docker,
    webhook: Receiver,
    rounds: u64,
    storage: Storage,
    load: Load,
}

impl Cluster {
    /// The majority goes on without `victim`, the first collector and the first aggregator.
    fn partition(&self, victim: Host) {
        let minority = [victim, COLLECTORS[0], AGGREGATORS[0]];
        self.docker.connect(victim, Island);
        minority.iter().for_each(|host| self.docker.disconnect(*host, Mainland));
        self.await_takeover("a partition", 1);
        // It has acked much that it could not forward.
        self.docker.restart(COLLECTORS[0], "KILL");
        self.dwell();
        minority.iter().for_each(|host| self.docker.connect(*host, Mainland));
        self.docker.disconnect(victim, Island);
        self.await_health();
    }

    /// All at once, disks and all, while the webhook is down. Empty machines then take their places.
    fn lose_one_of_each(&self, victim: Host) {
        self.webhook.respond(|_| code(503));
        // A collector's disk has the only copy of what it has yet to forward, so it is given the time to.
        *self.load.avoided.write().unwrap() = Some(1);
        self.dwell();
        let metrics = format!("{}/metrics", self.collector(1, 7411));
        eventually("an empty queue", || text(&metrics)?.contains("collector_backlog_batches 0\n").then_some(()));

        let deliverer = eventually("a deliverer", || (0..2).find(|number| self.api(*number).delivers()));
        let lost = [COLLECTORS[1], victim, AGGREGATORS[deliverer]];
        lost.iter().for_each(|host| self.docker.destroy(*host));
        self.webhook.respond(|_| code(200));
        self.await_takeover("a loss", 1 - deliverer);
        self.dwell();
        lost.iter().for_each(|host| self.create(*host));
        self.await_health();
        *self.load.avoided.write().unwrap() = None;
    }

    /// Ingest must go on meanwhile, also when an aggregator dies in the middle of it.
    fn cut_off_the_object_store(&self) {
        self.docker.disconnect(OBJECT_STORE, Mainland);
        self.await_acked_events(0);
        self.docker.restart(AGGREGATORS[0], "KILL");
        self.await_acked_events(1);
        self.docker.connect(OBJECT_STORE, Mainland);
        self.await_health();
        eventually("sealing", || (0..2).all(|number| self.api(number).segments()["trouble"].is_null()).then_some(()));
    }

    /// Until the aggregator has applied as many events as will have been acked a little later.
    fn await_acked_events(&self, number: usize) {
        self.dwell();
        let acked = Some(self.load.acked.load(Relaxed) * EVENTS);
        eventually("the events", || (self.api(number).ledger("event")["applied"].as_u64() >= acked).then_some(()));
    }

    fn restart_in_turn(&self) {
        for host in [&NATS[..], &COLLECTORS, &AGGREGATORS].concat() {
            self.docker.restart(host, "TERM");
            self.await_health();
            self.dwell();
        }
    }

    /// Until the aggregator has all partitions and the sink, and has applied something new.
    fn await_takeover(&self, after: &str, number: usize) {
        let (started, api) = (Instant::now(), self.api(number));
        api.await_partitions(12);
        let applied = api.ledger("event")["applied"].as_u64();
        eventually("progress", || (api.delivers() && api.ledger("event")["applied"].as_u64() > applied).then_some(()));
        println!("took over {:.1?} after {after}", started.elapsed());
        assert!(started.elapsed() < TAKEOVER);
    }

    /// Until every NATS server is up to date, every service is ready, and the aggregators have equal shares.
    fn await_health(&self) {
        NATS.into_iter().for_each(|host| self.await_nats(host));
        COLLECTORS.into_iter().for_each(|host| self.await_ready(host, 7411));
        AGGREGATORS.into_iter().for_each(|host| self.await_ready(host, 7421));
        (0..2).for_each(|number| self.api(number).await_partitions(6));
    }

    /// Until the server is up to date. One that is stuck is restarted once, as the manual tells an operator to.
    fn await_nats(&self, host: Host) {
        // After a partition, NATS 2.10 can complain of a consumer that is long gone until it is restarted.
        let is_harmless = |error: &serde_json::Value| error["type"] == "CONSUMER";
        let mut probe = self.probe(host, "8222/healthz?details=true");
        let mut restart_at = Some(Instant::now() + STUCK);
        eventually(host.0, || {
            if restart_at.take_if(|time| *time < Instant::now()).is_some() {
                eprintln!("{} is stuck, and is restarted", host.0);
                self.docker.restart(host, "TERM");
            }
            let health: serde_json::Value = serde_json::from_str(&probe()?.1).ok()?;
            let errors = health["errors"].as_array();
            errors.map_or(health["status"] == "ok", |errors| errors.iter().all(is_harmless)).then_some(())
        });
    }

    fn await_ready(&self, host: Host, port: u16) {
        let mut probe = self.probe(host, &format!("{port}/readyz"));
        eventually(host.0, || probe().filter(|(status, _)| status.is_success()));
    }

    /// Asks after the host's health at each call. Each new complaint is printed, since logs do not have them all.
    fn probe(&self, host: Host, port_and_path: &str) -> impl FnMut() -> Option<(StatusCode, String)> + use<> {
        let url = format!("http://{}:{port_and_path}", self.docker.address(Mainland, host.1));
        let mut printed = HashSet::new();
        move || {
            let (status, body) = answer(&url)?;
            if (!status.is_success() || body.contains("error")) && printed.insert(body.clone()) {
                eprintln!("{}: {body}", host.0);
            }
            Some((status, body))
        }
    }

    fn dwell(&self) {
        let until = self.load.acked.load(Relaxed) + self.rounds * 2 * SERVERS;
        eventually("more load", || (self.load.acked.load(Relaxed) >= until).then_some(()));
    }

    fn create(&self, host: Host) {
        let list = |scheme, port| NATS.map(|Host(name, _)| format!("{scheme}://{name}:{port}")).join(",");
        let (nats, monitors) = (list("nats", 4222), list("http", 8222));
        let command = if NATS.contains(&host) {
            format!("/nats-server -c /nats.conf -n {}", host.0)
        } else if host == OBJECT_STORE {
            "/minio server /objects".into()
        } else if COLLECTORS.contains(&host) {
            format!("/matchspool collector --forward-to {nats} --grpc-listen 0.0.0.0:7410 --http-listen 0.0.0.0:7411")
        } else {
            let flags = format!("--api-listen 0.0.0.0:7421 --webhook {} --nats-monitor {monitors}", self.webhook.url);
            format!("/matchspool aggregator --consume {nats} {flags}")
        };
        let variables = [("API_KEY", KEY), ("LINK_KEY", LINK_KEY), ("ADMIN_TOKEN", TOKEN), ("ALLOW_PLAINTEXT", "yes")];
        let mut variables = Vec::from(variables.map(|(name, value)| format!("MATCHSPOOL_{name}={value}")));
        if self.storage == Storage::Shared {
            let others = [("MATCHSPOOL_OBJECT_STORE", minio::URL), ("HOME", "/")];
            let all = minio::SERVER_VARIABLES.into_iter().chain(minio::account("http://minio:9000")).chain(others);
            variables.extend(all.map(|(name, value)| format!("{name}={value}")));
        }
        self.docker.create(host, &variables, &Vec::from_iter(command.split(' ')));
        if [COLLECTORS[0], AGGREGATORS[0]].contains(&host) {
            self.docker.connect(host, Island);
        }
    }

    fn api(&self, number: usize) -> Api {
        Api(format!("http://{}:7421", self.docker.address(Mainland, AGGREGATORS[number].1)))
    }

    /// The first collector's game servers are on the island with it.
    fn collector(&self, number: usize, port: u16) -> String {
        format!("http://{}:{port}", self.docker.address([Island, Mainland][number], COLLECTORS[number].1))
    }
}

#[derive(Default)]
struct Load {
    /// Match records, each of which comes with [`EVENTS`] events.
    acked: AtomicU64,
    avoided: RwLock<Option<usize>>,
    stopped: AtomicBool,
}

impl Load {
    /// Plays whole matches until it is stopped. Like the SDK, it sends again what was not acked, to either collector.
    fn play(&self, collectors: [String; 2], nearest: usize) {
        let mut servers = Vec::from_iter((0..SERVERS).map(|number| Source::new(&format!("{nearest}-{number}"))));
        for round in (0..).take_while(|round| round % MATCH_LENGTH > 0 || !self.stopped.load(Relaxed)) {
            let index = round % MATCH_LENGTH;
            let batches = servers.iter_mut().zip(0..).flat_map(|(server, number)| {
                let log = match_records(&format!("{nearest}-{number}-{}", round / MATCH_LENGTH), index..index + 1);
                let mut events = events("e", EVENTS as usize);
                for (event, place) in events.events.iter_mut().zip(0..) {
                    event.attributes.insert("number".into(), ((round * EVENTS + place) as i64).into());
                }
                // The SDK sends the two kinds apart, and other senders together.
                let records =
                    if number % 2 == 0 { vec![log, events] } else { vec![Records { events: events.events, ..log }] };
                Vec::from_iter(records.iter().map(|records| server.batch(records)))
            });
            let (batches, mut turns) = (Vec::from_iter(batches), [nearest, 1 - nearest].into_iter().cycle());
            eventually("a collector to ack", || {
                let avoided = self.avoided.read().unwrap();
                let collector = turns.next().filter(|turn| Some(*turn) != *avoided)?;
                let acks = wire::send_as(&collectors[collector], KEY, &batches).ok()?;
                (acks.iter().filter(|ack| ack.verdict() == Verdict::Stored).count() == batches.len()).then_some(())
            });
            self.acked.fetch_add(SERVERS, Relaxed);
            thread::sleep(ROUND);
        }
    }
}

/// The body at `url`, if something there answers with a success.
fn text(url: &str) -> Option<String> {
    answer(url).filter(|(status, _)| status.is_success()).map(|(_, body)| body)
}

fn answer(url: &str) -> Option<(StatusCode, String)> {
    block_on(async {
        let client = reqwest::Client::builder().no_proxy().timeout(Duration::from_secs(5)).tls_certs_only([]);
        let response = client.build().unwrap().get(url).send().await.ok()?;
        Some((response.status(), response.text().await.ok()?))
    })
}
