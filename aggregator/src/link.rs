//! The gRPC service through which collectors hand over their queues.

use matchspool_proto::{
    Key,
    limits::MAX_FORWARD_BYTES,
    v1::{
        ForwardRequest, ForwardResponse,
        link_service_server::{LinkService, LinkServiceServer},
    },
};
use tonic::{Request, Response, Status, service::Routes};

use crate::Aggregator;

pub(crate) fn routes(aggregator: Aggregator, key: Option<Key>) -> Routes {
    Routes::new(LinkServiceServer::new(Link { aggregator, key }).max_decoding_message_size(MAX_FORWARD_BYTES))
}

struct Link {
    aggregator: Aggregator,
    key: Option<Key>,
}

#[tonic::async_trait]
impl LinkService for Link {
    async fn forward(&self, request: Request<ForwardRequest>) -> Result<Response<ForwardResponse>, Status> {
        let request = request.into_inner();
        if self.key.as_ref().is_some_and(|key| !key.verifies_forward(&request)) {
            return Err(Status::unauthenticated(match request.signature.is_empty() {
                true => "the aggregator wants a link key, and the collector has none",
                false => "bad signature: the collector's link key is not the aggregator's",
            }));
        }
        self.aggregator.intake(request).await.map_err(Status::unavailable)?;
        Ok(Response::new(ForwardResponse {}))
    }
}
