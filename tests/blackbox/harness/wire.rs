//! Speaking the ingest protocol by hand, to send what the SDK never would.

use matchspool_proto::{
    KEY_ID_METADATA, Key,
    v1::{
        Ack, AdmittedBatch, Batch, BatchHeader, Event, ForwardRequest, Records, Server, StreamRequest, Verdict,
        ingest_service_client::IngestServiceClient, link_service_client::LinkServiceClient,
    },
};
use prost::Message;
use tonic::{Request, Status, transport::Endpoint};

use super::{KEY, LINK_KEY, block_on, now_ms};

/// One start of a pretended game server.
pub(crate) struct Source {
    id: [u8; 16],
    sequence: u64,
    /// What every batch's header starts from.
    pub(crate) header: BatchHeader,
}

impl Source {
    pub(crate) fn new(server_id: &str) -> Self {
        let server = Server { id: server_id.into(), build: "1.0".into(), ..Server::default() };
        let header = BatchHeader { anchor_unix_us: now_ms() * 1000, server: Some(server), ..BatchHeader::default() };
        Self { id: fastrand::u128(..).to_be_bytes(), sequence: 0, header }
    }

    /// The next batch, with the source's totals kept up.
    pub(crate) fn batch(&mut self, records: &Records) -> Batch {
        for count in records.counts() {
            match self.header.totals.iter_mut().find(|total| total.kind == count.kind) {
                Some(total) => total.count += count.count,
                None => self.header.totals.push(count),
            }
        }
        self.sequence += 1;
        Batch::seal(self.id.to_vec().into(), self.sequence, self.header.clone(), records)
    }
}

pub(crate) fn events(name: &str, count: usize) -> Records {
    Records { events: vec![Event { name: name.into(), ..Event::default() }; count], ..Records::default() }
}

/// Sends `requests` on one stream that names `key`, and returns the acks and how the stream ended.
pub(crate) fn exchange(url: &str, key: &Key, requests: Vec<StreamRequest>) -> (Vec<Ack>, Result<(), Status>) {
    let mut acks = Vec::new();
    let ending = block_on(async {
        let mut client = IngestServiceClient::new(Endpoint::from_shared(url.to_owned()).unwrap().connect_lazy());
        let mut request = Request::new(tokio_stream::iter(requests));
        request.metadata_mut().insert(KEY_ID_METADATA, key.id().parse().unwrap());
        let mut responses = client.stream(request).await?.into_inner();
        while let Some(response) = responses.message().await? {
            acks.extend(response.acks);
        }
        Ok(())
    });
    (acks, ending)
}

/// Signs and sends `batches` with `secret`.
pub(crate) fn send_as(url: &str, secret: &str, batches: &[Batch]) -> Result<Vec<Ack>, Status> {
    let key = Key::new(secret).unwrap();
    let (acks, ending) =
        exchange(url, &key, batches.iter().map(|batch| key.sign(batch.clone(), now_ms(), 0)).collect());
    ending.map(|()| acks)
}

/// Sends `batches` for the default project. All must be stored.
#[track_caller]
pub(crate) fn store(url: &str, batches: &[Batch]) {
    let acks = send_as(url, KEY, batches).unwrap();
    assert!(acks.len() == batches.len() && acks.iter().all(|ack| ack.verdict() == Verdict::Stored), "{acks:?}");
}

/// Hands `batch` to an aggregator's intake, as a collector would.
#[track_caller]
pub(crate) fn forward(url: &str, batch: Batch) {
    forward_as_received_at(url, batch, now_ms());
}

#[track_caller]
pub(crate) fn forward_as_received_at(url: &str, batch: Batch, received_unix_ms: i64) {
    forward_admitted(url, "default", batch, received_unix_ms);
}

#[track_caller]
pub(crate) fn forward_for(project: &str, url: &str, batch: Batch) {
    forward_admitted(url, project, batch, now_ms());
}

#[track_caller]
fn forward_admitted(url: &str, project: &str, batch: Batch, received_unix_ms: i64) {
    let admitted =
        AdmittedBatch { project: project.into(), batch: Some(batch), received_unix_ms, ..Default::default() };
    let mut request = ForwardRequest { batches: vec![admitted.encode_to_vec().into()], ..ForwardRequest::default() };
    Key::new(LINK_KEY).unwrap().sign_forward(&mut request);
    let forwarding = async {
        LinkServiceClient::new(Endpoint::from_shared(url.to_owned()).unwrap().connect_lazy()).forward(request).await
    };
    block_on(forwarding).unwrap();
}
