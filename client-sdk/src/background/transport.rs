//! The gRPC stream.

use std::error::Error;

use matchspool_proto::{
    KEY_ID_METADATA,
    v1::{StreamRequest, StreamResponse, ingest_service_client::IngestServiceClient},
};
use tokio::{
    sync::mpsc::{self, UnboundedReceiver, UnboundedSender},
    task::JoinHandle,
};
use tokio_stream::wrappers::UnboundedReceiverStream;
use tonic::{Code, Request, Status, transport::Endpoint};

use super::sender::Signal;
use crate::delivery::{Failure, NetworkAction};

pub(super) struct Transport {
    endpoints: Vec<Endpoint>,
    key_id: String,
    signals: UnboundedSender<Signal>,
    /// The window of batches in flight is what bounds this queue.
    stream: Option<(UnboundedSender<StreamRequest>, JoinHandle<()>)>,
    /// Numbers the streams, so that the last words of one that was dropped are not taken for its successor's.
    attempt: u64,
}

impl Transport {
    pub(super) fn new(endpoints: Vec<Endpoint>, key_id: &str, signals: UnboundedSender<Signal>) -> Self {
        Self { endpoints, key_id: key_id.to_owned(), signals, stream: None, attempt: 0 }
    }

    pub(super) fn perform(&mut self, action: NetworkAction) {
        match action {
            NetworkAction::Connect(index) => self.connect(index),
            NetworkAction::Disconnect => self.disconnect(),
            // If the stream has just ended, the news of that is on its way.
            NetworkAction::Send(request) => {
                if let Some((requests, _)) = &self.stream {
                    let _ = requests.send(request);
                }
            }
        }
    }

    pub(super) fn is_current(&self, attempt: u64) -> bool {
        attempt == self.attempt
    }

    fn connect(&mut self, index: usize) {
        self.disconnect();
        let Some(endpoint) = self.endpoints.get(index).cloned() else { return };
        let (requests, outbound) = mpsc::unbounded_channel();
        let (key_id, signals, attempt) = (self.key_id.clone(), self.signals.clone(), self.attempt);
        let task = tokio::spawn(async move {
            let report = |news| _ = signals.send(Signal::Stream { attempt, news });
            let ended = stream(endpoint, &key_id, outbound, |response| report(Ok(response))).await;
            report(Err(ended.err().unwrap_or_else(|| Failure::Unavailable("the collector closed the stream".into()))));
        });
        self.stream = Some((requests, task));
    }

    fn disconnect(&mut self) {
        self.attempt += 1;
        if let Some((_, task)) = self.stream.take() {
            task.abort();
        }
    }
}

async fn stream(
    endpoint: Endpoint,
    key_id: &str,
    outbound: UnboundedReceiver<StreamRequest>,
    on_response: impl Fn(StreamResponse),
) -> Result<(), Failure> {
    let channel = endpoint.connect().await.map_err(|error| Failure::Unavailable(causes(&error)))?;
    let mut request = Request::new(UnboundedReceiverStream::new(outbound));
    if let Ok(key_id) = key_id.parse() {
        request.metadata_mut().insert(KEY_ID_METADATA, key_id);
    }

    let mut responses = IngestServiceClient::new(channel).stream(request).await.map_err(failure)?.into_inner();
    while let Some(response) = responses.message().await.map_err(failure)? {
        on_response(response);
    }
    Ok(())
}

fn failure(status: Status) -> Failure {
    match (status.code(), status.source()) {
        (Code::Unauthenticated | Code::PermissionDenied, _) => Failure::KeyRefused(status.message().to_owned()),
        (_, Some(source)) => Failure::Unavailable(causes(source)),
        (code, None) if status.message().is_empty() => Failure::Unavailable(code.description().to_owned()),
        (_, None) => Failure::Unavailable(status.message().to_owned()),
    }
}

/// An error and what led to it. The outermost alone says only "transport error".
pub(crate) fn causes(error: &(dyn Error + 'static)) -> String {
    let mut causes: Vec<_> =
        std::iter::successors(Some(error), |&error| error.source()).map(ToString::to_string).collect();
    causes.dedup();
    causes.split_off(usize::from(causes.len() > 1)).join(": ")
}
