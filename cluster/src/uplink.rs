//! A collector's way into the batches stream.

use std::{collections::BTreeMap, time::Duration};

use async_nats::connection::State;
use bytes::Bytes;
use matchspool_aggregator::replica::{partition_of, plain_bytes};
use matchspool_collector::Uplink;
use matchspool_proto::v1::ForwardRequest;
use prost::Message;
use tokio::time::Instant;

use crate::{
    Settings,
    error::{Result, failed_to},
    session::{BATCHES, COLLECTORS, Connector, MESSAGE_BYTES, Session},
};

/// Small shipments start this far apart, since each costs NATS an fsync for every partition in it.
const SPACING: Duration = Duration::from_millis(200);

/// Forwards to NATS. It connects when first used, and again after any failure.
pub struct NatsUplink {
    connector: Connector,
    session: Option<Session>,
    warned: Vec<String>,
    next_shipment: Instant,
}

impl NatsUplink {
    /// An uplink to the NATS of `settings`.
    pub fn new(settings: Settings) -> Self {
        let connector = Connector::new(settings, "matchspool collector".into());
        Self { connector, session: None, warned: Vec::new(), next_shipment: Instant::now() }
    }

    async fn ship(&mut self, request: ForwardRequest) -> Result<()> {
        let session = match self.session.take().filter(|it| it.client.connection_state() == State::Connected) {
            Some(session) => session,
            None => self.open().await?,
        };
        if request.batches.iter().map(Bytes::len).sum::<usize>() < MESSAGE_BYTES {
            tokio::time::sleep_until(self.next_shipment).await;
        }
        if !request.batches.is_empty() {
            self.next_shipment = Instant::now() + SPACING;
        }
        forward(&session, request).await?;
        self.session = Some(session);
        Ok(())
    }

    async fn open(&mut self) -> Result<Session> {
        let session = self.connector.open().await?;
        let weaknesses = session.weaknesses();
        crate::safety::warn_of_new(&weaknesses, &self.warned);
        self.warned = weaknesses;
        Ok(session)
    }
}

impl Uplink for NatsUplink {
    async fn forward(&mut self, request: ForwardRequest) -> std::result::Result<(), String> {
        let Err(error) = self.ship(request).await else { return Ok(()) };
        self.connector.give_up(&error).await;
        Err(error.to_string())
    }
}

/// Succeeds once all batches are stored. After a failure some may be, and intake knows them when they come again.
pub(crate) async fn forward(session: &Session, request: ForwardRequest) -> Result<()> {
    let messages = bundles(request.batches).into_iter().map(|(partition, batches)| {
        let bundle = ForwardRequest { batches, ..ForwardRequest::default() };
        session.publish(format!("{BATCHES}.{partition}"), bundle.encode_to_vec().into())
    });
    futures_util::future::try_join_all(messages).await?;
    if let Some(status) = request.collector {
        let publishing = session.client.publish(COLLECTORS, status.encode_to_vec().into());
        publishing.await.map_err(failed_to("publish to NATS"))?;
    }
    Ok(())
}

/// The batches of a message. What is no bundle goes on as one batch, for intake to set aside.
pub(crate) fn unbundle(payload: Bytes) -> Vec<Bytes> {
    let batches = ForwardRequest::decode(payload.clone()).unwrap_or_default().batches;
    if batches.is_empty() { vec![payload] } else { batches }
}

/// A message of several batches is at most so many times its limit once they are decompressed.
const MAX_INFLATION: usize = 2;

/// Sorts batches into messages, each with its partition.
fn bundles(batches: Vec<Bytes>) -> Vec<(u32, Vec<Bytes>)> {
    let mut full = Vec::new();
    let mut filling: BTreeMap<u32, (Vec<Bytes>, usize)> = BTreeMap::new();
    for batch in batches {
        let partition = partition_of(&batch);
        let (bundle, bytes) = filling.entry(partition).or_default();
        // A step takes whole messages, so one must not open into much more than its size either.
        let weight = (batch.len() + 4).max(plain_bytes(&batch) / MAX_INFLATION);
        if *bytes > 0 && *bytes + weight > MESSAGE_BYTES {
            full.push((partition, std::mem::take(bundle)));
            *bytes = 0;
        }
        *bytes += weight;
        bundle.push(batch);
    }
    full.extend(filling.into_iter().map(|(partition, (bundle, _))| (partition, bundle)));
    full
}
