//! The HTTP routes over a real queue, with the next hop under the test's control.
//!
//! Every response in these tests is checked against the OpenAPI document.
#![expect(clippy::unwrap_used, clippy::panic, reason = "a test fails by panicking")]

mod derived_schemas;
mod openapi;
mod records;
mod reports;
mod schema;
mod signatures;

use std::{
    net::SocketAddr,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    time::Duration,
};

use axum::{
    Router,
    body::Body,
    extract::ConnectInfo,
    http::{HeaderMap, Request, request::Builder},
};
use matchspool_collector::{ApiKey, Backlog, Collector, Config, HttpSignature, Keyring, Project, Uplink};
use matchspool_proto::v1::{AdmittedBatch, BatchHeader, ForwardRequest, Records};
use matchspool_queue::MemoryDisk;
use parking_lot::Mutex;
use prost::Message;
use serde_json::Value;
use tokio_util::sync::{CancellationToken, DropGuard};
use tower::ServiceExt;

const SIGNED: &str = "key-that-needs-a-signature";
const TIMESTAMPED: &str = "key-that-needs-a-timestamped-signature";
const SIGNING_SECRET: &str = "the-timestamped-keys-signing-secret";
const OPEN: &str = "key-that-needs-no-signature";
const SLOW: &str = "key-with-a-low-rate";
const FENCED: &str = "key-for-another-network";
const OTHER_PROJECT: &str = "key-of-another-project";

const RACE: &str = include_str!("../../../examples/reports/race.json");
const Q3RALLY: &str = include_str!("../../../examples/reports/q3rally.json");

struct Server {
    collector: Collector,
    routes: Router,
    next_hop: NextHop,
    _stop: DropGuard,
}

#[derive(Clone, Default)]
struct NextHop {
    down: Arc<AtomicBool>,
    batches: Arc<Mutex<Vec<AdmittedBatch>>>,
}

struct Reply {
    status: u16,
    headers: HeaderMap,
    body: Value,
}

impl Uplink for NextHop {
    async fn forward(&mut self, request: ForwardRequest) -> Result<(), String> {
        if self.down.load(SeqCst) {
            return Err("down".into());
        }
        self.batches.lock().extend(request.batches.into_iter().map(|batch| AdmittedBatch::decode(batch).unwrap()));
        Ok(())
    }
}

impl Server {
    fn start() -> Self {
        Self::on(MemoryDisk::default(), u64::MAX, false)
    }

    fn on(disk: MemoryDisk, quota_bytes: u64, next_hop_down: bool) -> Self {
        let minute = Duration::from_secs(60);
        let config = Config { max_streams: 1, max_stream_age: minute, stream_idle_time: minute, drain_time: minute };
        let backlog = Backlog::open(disk, quota_bytes).unwrap();
        let collector = Collector::new(config, keyring(), backlog, &mut Default::default());

        let (next_hop, stop) = (NextHop::default(), CancellationToken::new());
        next_hop.down.store(next_hop_down, SeqCst);
        // On a thread of its own, so that the writer is told to stop even when a test's runtime ends first.
        let run = collector.clone().run(next_hop.clone(), stop.clone());
        std::thread::spawn(|| {
            tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap().block_on(run)
        });

        Self { routes: collector.http_routes(), collector, next_hop, _stop: stop.drop_guard() }
    }

    async fn post(&self, path: &str, key: &str, body: impl Into<Body>) -> Reply {
        self.send(request("POST", path, key).header("Content-Type", "application/json"), body).await
    }

    async fn get(&self, path: &str, key: &str) -> Reply {
        self.send(request("GET", path, key), ()).await
    }

    async fn send(&self, request: Builder, body: impl Into<Body>) -> Reply {
        let request = request.extension(ConnectInfo(SocketAddr::from(([127, 0, 0, 1], 1)))).body(body.into()).unwrap();
        let (method, path) = (request.method().clone(), request.uri().path().to_owned());

        let (parts, body) = self.routes.clone().oneshot(request).await.unwrap().into_parts();
        let body = serde_json::from_slice(&axum::body::to_bytes(body, usize::MAX).await.unwrap()).unwrap();
        let reply = Reply { status: parts.status.as_u16(), headers: parts.headers, body };
        openapi::check(method.as_str(), &path, &reply);
        reply
    }

    /// Everything stored so far, once it has been forwarded.
    async fn forwarded(&self) -> Vec<(BatchHeader, Records)> {
        eventually(async || self.collector.backlog().shipment().unwrap().is_none()).await;

        let open = |admitted: &AdmittedBatch| {
            let batch = admitted.batch.as_ref().unwrap();
            let header = batch.read_header().unwrap();
            let records = batch.open(&header).unwrap();
            (header, records)
        };
        self.next_hop.batches.lock().iter().map(open).collect()
    }
}

impl Reply {
    fn each(&self, list: &str, field: &str) -> Vec<&str> {
        self.body[list].as_array().unwrap().iter().map(|entry| entry[field].as_str().unwrap()).collect()
    }
}

fn request(method: &str, path: &str, key: &str) -> Builder {
    Request::builder().method(method).uri(path).header("Authorization", format!("Bearer {key}"))
}

fn keyring() -> Keyring {
    let open = |secret| ApiKey { signature: HttpSignature::None, ..ApiKey::new(secret) };
    let keys = vec![
        ApiKey::new(SIGNED),
        ApiKey {
            signature: HttpSignature::Timestamped,
            signing_secret: Some(SIGNING_SECRET.into()),
            ..open(TIMESTAMPED)
        },
        open(OPEN),
        ApiKey { records_per_second: 1, ..open(SLOW) },
        ApiKey { allowed_networks: vec!["192.0.2.0/24".parse().unwrap()], ..open(FENCED) },
    ];

    let project = |name: &str, keys| Project {
        name: name.into(),
        namespace: name.into(),
        drop_display_names: name == "other",
        keys,
    };
    Keyring::new(&[project("default", keys), project("other", vec![open(OTHER_PROJECT)])]).unwrap()
}

async fn eventually(mut holds: impl AsyncFnMut() -> bool) {
    for _ in 0..3000 {
        if holds().await {
            return;
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    panic!("waited for a minute in vain");
}
