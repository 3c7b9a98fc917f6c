//! Connecting to NATS, and finding or making the streams.

use std::time::Duration;

use async_nats::{
    Client,
    connection::State,
    jetstream::{
        self, ContextBuilder,
        message::StreamMessage,
        stream::{self, DiscardPolicy, Info, RawMessageErrorKind},
    },
};
use bytes::Bytes;
use futures_util::future::try_join_all;
use matchspool_aggregator::replica::{Cursor, PARTITIONS};
use tokio::sync::Mutex;

use crate::{
    Settings,
    error::{Error, Result, failed_to},
    safety,
};

/// This is a subject of plain NATS, which nothing stores.
pub(crate) const COLLECTORS: &str = "matchspool.v1.collectors";

/// Each followed by a partition, or by the kind of message.
pub(crate) const BATCHES: &str = "matchspool.v1.batches";
pub(crate) const RESULTS: &str = "matchspool.v1.results";

/// The size that messages are filled to. One batch alone may be larger.
pub(crate) const MESSAGE_BYTES: usize = 512 << 10;

/// Long enough for a busy disk, short enough to try several servers before a takeover is late.
pub(crate) const TIMEOUT: Duration = Duration::from_secs(5);

const MIN_PAYLOAD_BYTES: usize = 1 << 20;

/// The key, in a stream's metadata, of a number that tells it from any other that had or will have its name.
const ID_KEY: &str = "matchspool.id";

/// Opens sessions.
pub(crate) struct Connector {
    pub(crate) settings: Settings,
    name: String,
    /// It outlasts sessions, since it knows the servers that the settings do not name.
    client: Mutex<Option<Client>>,
}

/// A connection with the streams as they were when it was made.
#[derive(Clone)]
pub(crate) struct Session {
    pub(crate) client: Client,
    pub(crate) jetstream: jetstream::Context,
    pub(crate) batches: Stream,
    pub(crate) results: Stream,
}

#[derive(Clone)]
pub(crate) struct Stream {
    pub(crate) id: u64,
    pub(crate) nats: stream::Stream,
}

impl Connector {
    /// `name` is what NATS's monitoring shows.
    pub(crate) fn new(settings: Settings, name: String) -> Self {
        Self { settings, name, client: Mutex::default() }
    }

    pub(crate) async fn open(&self) -> Result<Session> {
        let client = self.client().await?;
        let server = client.server_info();
        if server.max_payload < MIN_PAYLOAD_BYTES {
            return Err(Error::Mismatch(format!(
                "NATS has a max_payload of {}; it must be 1MB or more",
                server.max_payload
            )));
        }
        if !client.is_server_compatible(2, 10, 0) {
            return Err(Error::Mismatch(format!("NATS is {}; it must be 2.10 or later", server.version)));
        }

        let jetstream = ContextBuilder::new().timeout(TIMEOUT).build(client.clone());
        let config = |name: &str, subject: &str| stream::Config {
            name: name.into(),
            subjects: vec![format!("{subject}.*")],
            max_bytes: i64::try_from(self.settings.stream_bytes).unwrap_or(i64::MAX),
            num_replicas: self.settings.replicas.unwrap_or(if server.cluster.is_some() { 3 } else { 1 }),
            metadata: [(ID_KEY.into(), fastrand::u64(1..).to_string())].into(),
            ..Default::default()
        };
        // A full batches stream has collectors wait. A full results stream has a lagging aggregator copy another.
        let batches = stream::Config { discard: DiscardPolicy::New, ..config("MATCHSPOOL_BATCHES", BATCHES) };
        let results = stream::Config { max_age: self.settings.history, ..config("MATCHSPOOL_RESULTS", RESULTS) };
        let (batches, results) =
            tokio::try_join!(Stream::open(&jetstream, batches), Stream::open(&jetstream, results))?;
        Ok(Session { client, jetstream, batches, results })
    }

    /// A session has ended with `error`. Its server may be cut off from the others, so the next tries another.
    pub(crate) async fn give_up(&self, error: &Error) {
        if let (Error::Nats { .. }, Some(client)) = (error, &*self.client.lock().await)
            && client.connection_state() == State::Connected
            && client.server_info().cluster.is_some()
        {
            // If it fails, the next session makes a new client.
            let _ = tokio::time::timeout(TIMEOUT, client.force_reconnect()).await;
        }
    }

    /// While the old client looks for a server, a new one is tried too: it says what is wrong, and has fresh certificates.
    async fn client(&self) -> Result<Client> {
        let mut kept = self.client.lock().await;
        if let Some(client) = kept.as_ref().filter(|client| client.connection_state() == State::Connected) {
            return Ok(client.clone());
        }
        let Settings { servers, credentials, tls, .. } = &self.settings;
        let mut options = credentials.options().map_err(Error::Mismatch)?;
        options = options.tls_client_config(tls().map_err(Error::Mismatch)?);
        options = if servers.is_encrypted() { options.require_tls(true) } else { options.tls_optional() };
        let options = options
            .name(&self.name)
            .connection_timeout(Duration::from_secs(2))
            .ping_interval(TIMEOUT)
            .request_timeout(Some(TIMEOUT));
        let client = options.connect(&servers.0[..]).await.map_err(failed_to("connect to NATS"))?;
        Ok(kept.insert(client).clone())
    }
}

impl Session {
    /// Succeeds, with the message's sequence number, once it is stored.
    pub(crate) async fn publish(&self, subject: String, payload: Bytes) -> Result<u64> {
        let ack = self.jetstream.publish(subject, payload).await.map_err(failed_to("publish to NATS"))?;
        Ok(ack.await.map_err(failed_to("publish to NATS"))?.sequence)
    }

    /// For each partition that has batches waiting: the cursor that the log must reach to have taken them.
    pub(crate) async fn partition_ends(&self) -> Result<Vec<(u32, Cursor)>> {
        let end_of =
            async |partition| match self.batches.nats.get_last_raw_message_by_subject(&subject_of(partition)).await {
                Ok(last) => {
                    let mut end = Cursor::default();
                    (end.input, end.sequence) = (self.batches.id, last.sequence);
                    Ok(Some((partition, end)))
                }
                Err(error) if error.kind() == RawMessageErrorKind::NoMessageFound => Ok(None),
                Err(error) => Err(failed_to("read from NATS")(error)),
            };
        Ok(try_join_all((0..PARTITIONS).map(end_of)).await?.into_iter().flatten().collect())
    }

    /// The ways in which this NATS can lose what it has acked, as far as a client can see.
    pub(crate) fn weaknesses(&self) -> Vec<String> {
        safety::weaknesses(&self.client.server_info().version, self.batches.replicas().min(self.results.replicas()))
    }
}

impl Stream {
    /// The stream's settings and extent, from its leader.
    pub(crate) async fn info(&self) -> Result<Info> {
        let info = self.nats.get_info().await.map_err(failed_to("reach a stream in NATS"))?;
        if id(&info) != Some(self.id) {
            return Err(Error::Mismatch(format!("the stream {} was replaced", info.config.name)));
        }
        Ok(info)
    }

    /// Its first and last sequence numbers.
    pub(crate) async fn bounds(&self) -> Result<(u64, u64)> {
        self.info().await.map(|info| (info.state.first_sequence, info.state.last_sequence))
    }

    /// The same, for a caller who has been given the message `seen`. Another server can store that a moment before the leader
    /// does, so the stream has lost its end only if it is still shorter a while later.
    pub(crate) async fn bounds_after(&self, seen: u64) -> Result<(u64, u64)> {
        let bounds = self.bounds().await?;
        if bounds.1 >= seen {
            return Ok(bounds);
        }
        tokio::time::sleep(Duration::from_secs(1)).await;
        self.bounds().await
    }

    /// How many servers keep it.
    pub(crate) fn replicas(&self) -> usize {
        self.nats.cached_info().config.num_replicas
    }

    /// From the leader. A direct get goes to any replica, so for as long as NATS has not noticed that one is cut off,
    /// a third of them would time out.
    pub(crate) async fn get(&self, sequence: u64) -> Result<Option<StreamMessage>> {
        match self.nats.get_raw_message(sequence).await {
            Err(error) if error.kind() == RawMessageErrorKind::NoMessageFound => Ok(None),
            answer => answer.map(Some).map_err(failed_to("read from NATS")),
        }
    }

    async fn open(jetstream: &jetstream::Context, config: stream::Config) -> Result<Self> {
        let name = config.name.clone();
        let nats = match jetstream.get_or_create_stream(config).await {
            Ok(stream) => stream,
            Err(error) if error.kind() == jetstream::context::CreateStreamErrorKind::TimedOut => {
                return Err(failed_to("open a stream in NATS")(error));
            }
            // Another process may have made it in the same moment.
            Err(error) => jetstream.get_stream(&name).await.map_err(|_| failed_to("open a stream in NATS")(&error))?,
        };
        let foreign = || Error::Mismatch(format!("the stream {name} was not made by matchspool; delete it"));
        Ok(Self { id: id(nats.cached_info()).ok_or_else(foreign)?, nats })
    }
}

/// That of a partition's batches.
pub(crate) fn subject_of(partition: u32) -> String {
    format!("{BATCHES}.{partition}")
}

fn id(info: &Info) -> Option<u64> {
    info.config.metadata.get(ID_KEY)?.parse().ok()
}
