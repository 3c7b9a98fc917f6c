//! Where a collector sends its queue.

use std::time::Duration;

use matchspool_proto::{
    Key,
    v1::{ForwardRequest, link_service_client::LinkServiceClient},
};
use tonic::transport::Channel;

/// Long enough for a slow disk, short enough that a link which went silent is soon tried afresh.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);

/// The next hop.
pub trait Uplink: Send + 'static {
    /// Succeeds only once every batch in `request` is durable at the far end. The error is for the log.
    fn forward(&mut self, request: ForwardRequest) -> impl Future<Output = Result<(), String>> + Send;
}

/// An aggregator reached over gRPC.
#[derive(Debug)]
pub struct GrpcUplink {
    client: LinkServiceClient<Channel>,
    key: Option<Key>,
}

impl GrpcUplink {
    /// Forwards over `channel`, signing with the link key if there is one.
    pub fn new(channel: Channel, key: Option<Key>) -> Self {
        Self { client: LinkServiceClient::new(channel), key }
    }
}

impl Uplink for GrpcUplink {
    async fn forward(&mut self, mut request: ForwardRequest) -> Result<(), String> {
        if let Some(key) = &self.key {
            key.sign_forward(&mut request);
        }
        match tokio::time::timeout(REQUEST_TIMEOUT, self.client.forward(request)).await {
            Ok(answer) => answer.map(drop).map_err(|status| describe(&status)),
            Err(_) => Err(format!("no answer within {} s", REQUEST_TIMEOUT.as_secs())),
        }
    }
}

fn describe(status: &tonic::Status) -> String {
    let causes = std::iter::successors(std::error::Error::source(status), |error| error.source());
    match causes.last() {
        Some(root) => format!("{}: {root}", status.message()),
        None => format!("{:?}: {}", status.code(), status.message()),
    }
}
