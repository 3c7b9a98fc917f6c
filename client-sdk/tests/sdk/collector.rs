//! A collector that checks signatures, keeps batches in memory, and misbehaves on request.

use std::{
    collections::BTreeMap,
    path::PathBuf,
    sync::{Arc, Mutex, MutexGuard},
    time::{SystemTime, UNIX_EPOCH},
};

use matchspool_proto::{
    KEY_ID_METADATA, Key,
    v1::{
        Ack, Batch, BatchHeader, DropReason, Limits, Records, StreamRequest, StreamResponse, Verdict,
        ingest_service_server::{IngestService, IngestServiceServer},
    },
};
use matchspool_sdk::{Config, Telemetry};
use prost::Message;
use tempfile::TempDir;
use tokio::{net::TcpListener, runtime::Runtime, sync::mpsc};
use tokio_stream::wrappers::{TcpListenerStream, UnboundedReceiverStream};
use tonic::{Request, Response, Status, Streaming, transport::Server};

use crate::PATIENCE;

pub(crate) const KEY: &str = "a key for the tests";

pub(crate) struct Collector {
    pub(crate) url: String,
    pub(crate) folder: TempDir,
    state: Arc<Mutex<State>>,
    _runtime: Runtime,
}

#[derive(Default)]
pub(crate) struct State {
    pub(crate) behaviour: Behaviour,
    pub(crate) clock_skew_ms: i64,
    /// Everything that came, in order, repeats included.
    pub(crate) received: Vec<StreamRequest>,
    stored: BTreeMap<(Vec<u8>, u64), Batch>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Behaviour {
    #[default]
    Store,
    /// Ends every stream at once.
    Down,
    /// Takes batches and never acks.
    Silent,
    Retry,
    Refuse,
    /// Stores, and asks the sender to leave.
    GoAway,
}

impl Collector {
    pub(crate) fn start() -> Self {
        Self::behaving(Behaviour::Store)
    }

    pub(crate) fn behaving(behaviour: Behaviour) -> Self {
        Self::serve(Server::builder(), "http", behaviour)
    }

    pub(crate) fn serve(mut server: Server, scheme: &str, behaviour: Behaviour) -> Self {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("{scheme}://{}", listener.local_addr().unwrap());
        let state = Arc::new(Mutex::new(State { behaviour, ..State::default() }));
        let service = IngestServiceServer::new(Service(state.clone()));
        runtime.spawn(server.add_service(service).serve_with_incoming(TcpListenerStream::new(listener)));
        Self { url, folder: tempfile::tempdir().unwrap(), state, _runtime: runtime }
    }

    pub(crate) fn config(&self) -> Config {
        let config = Config::new(&self.url, KEY).spool_dir(self.spool_dir()).ring_dir(self.ring_dir());
        config.server_id("eu-1").timeout(PATIENCE).shutdown_timeout(PATIENCE)
    }

    pub(crate) fn spool_dir(&self) -> PathBuf {
        self.folder.path().join("spool")
    }

    pub(crate) fn ring_dir(&self) -> PathBuf {
        self.folder.path().join("rings")
    }

    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub(crate) fn headers(&self) -> Vec<BatchHeader> {
        self.state().stored.values().map(|batch| batch.read_header().unwrap()).collect()
    }

    /// All that is stored, each batch once. References into the dictionary hold only within the first batch of events.
    pub(crate) fn records(&self) -> Records {
        let mut all = Records::default();
        for batch in self.state().stored.values() {
            let header = batch.read_header().unwrap();
            let records = batch.open(&header).unwrap();
            assert!(header.is_tombstone() || records.counts() == header.counts);
            all.merge(records.encode_to_vec().as_slice()).unwrap();
        }
        all
    }

    /// Runs one whole session, and returns all that is stored.
    pub(crate) fn session(&self, config: Config, play: impl FnOnce(&Telemetry)) -> Records {
        let telemetry = Telemetry::start(config).unwrap();
        play(&telemetry);
        telemetry.shutdown(PATIENCE);
        self.records()
    }
}

/// What one session sends when it is changed by `configure` and does `play`.
pub(crate) fn recorded(configure: impl FnOnce(Config) -> Config, play: impl FnOnce(&Telemetry)) -> Records {
    let collector = Collector::start();
    collector.session(configure(collector.config()), play)
}

pub(crate) fn file_names(folder: PathBuf) -> Vec<String> {
    let entries = std::fs::read_dir(folder).into_iter().flatten();
    entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
}

struct Service(Arc<Mutex<State>>);

#[tonic::async_trait]
impl IngestService for Service {
    type StreamStream = UnboundedReceiverStream<Result<StreamResponse, Status>>;

    async fn stream(&self, request: Request<Streaming<StreamRequest>>) -> Result<Response<Self::StreamStream>, Status> {
        let (key, state) = (Key::new(KEY).unwrap(), self.0.clone());
        if request.metadata().get(KEY_ID_METADATA).is_none_or(|id| id != key.id()) {
            return Err(Status::unauthenticated("the key is unknown"));
        }
        if state.lock().unwrap().behaviour == Behaviour::Down {
            return Err(Status::unavailable("down for the test"));
        }

        let (responses, outbound) = mpsc::unbounded_channel();
        let limits = Some(Limits { max_batches_in_flight: 8, ..Limits::default() });
        let server_unix_ms = state.lock().unwrap().now_ms();
        responses.send(Ok(StreamResponse { server_unix_ms, limits, ..StreamResponse::default() })).unwrap();
        let mut requests = request.into_inner();
        tokio::spawn(async move {
            while let Ok(Some(request)) = requests.message().await {
                assert!(key.verifies(&request));
                if let Some(response) = state.lock().unwrap().answer(request) {
                    let _ = responses.send(response);
                }
            }
        });
        Ok(Response::new(outbound.into()))
    }
}

impl State {
    fn answer(&mut self, request: StreamRequest) -> Option<Result<StreamResponse, Status>> {
        self.received.push(request.clone());
        let batch = request.batch.unwrap();
        let mut ack = Ack { source: batch.source.clone(), sequence: batch.sequence, ..Ack::default() };
        match self.behaviour {
            Behaviour::Silent => return None,
            Behaviour::Down => return Some(Err(Status::unavailable("down for the test"))),
            Behaviour::Retry => ack.set_verdict(Verdict::Retry),
            _ if (request.sent_unix_ms - self.now_ms()).abs() > 300_000 => ack.set_verdict(Verdict::Retry),
            Behaviour::Refuse => {
                ack.set_verdict(Verdict::Refused);
                ack.set_reason(DropReason::TooLarge);
            }
            Behaviour::Store | Behaviour::GoAway => {
                ack.set_verdict(Verdict::Stored);
                self.stored.entry((batch.source.to_vec(), batch.sequence)).or_insert(batch);
            }
        }
        let go_away = self.behaviour == Behaviour::GoAway;
        Some(Ok(StreamResponse { acks: vec![ack], server_unix_ms: self.now_ms(), go_away, limits: None }))
    }

    fn now_ms(&self) -> i64 {
        SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_millis() as i64 + self.clock_skew_ms
    }
}
