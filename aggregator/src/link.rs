//! The gRPC service through which collectors hand over their queues.

use std::sync::{Arc, OnceLock};

use matchspool_export::Export;
use matchspool_proto::{
    Key,
    limits::MAX_FORWARD_BYTES,
    v1::{
        ForwardRequest, ForwardResponse,
        link_service_server::{LinkService, LinkServiceServer},
    },
};
use tonic::{Request, Response, Status, service::Routes};

use crate::{clock::now_ms, errors::Error, intake::Intake, membership::Membership, planner::Planner};

/// Where a collector's request goes: to the cluster if there is one, and otherwise to this aggregator's own intake.
#[derive(Clone)]
pub(crate) struct Entrance {
    pub(crate) intake: Arc<Intake>,
    pub(crate) planner: Arc<Planner>,
    pub(crate) export: Arc<Export>,
    pub(crate) membership: Arc<OnceLock<Arc<Membership>>>,
}

struct Service {
    entrance: Entrance,
    key: Option<Key>,
}

impl Entrance {
    /// With a `key`, every request must be signed with it.
    pub(crate) fn routes(self, key: Option<Key>) -> Routes {
        Routes::new(
            LinkServiceServer::new(Service { entrance: self, key }).max_decoding_message_size(MAX_FORWARD_BYTES),
        )
    }

    pub(crate) async fn take(&self, request: ForwardRequest) -> Result<(), Error> {
        if let Some(membership) = self.membership.get() {
            return membership.cluster.forward(request).await.map_err(Error::Cluster);
        }
        if let Some(status) = request.collector {
            self.planner.note_collector(&status);
            self.export.note_collector(status, now_ms());
        }
        self.intake.take(request.batches).await
    }
}

#[tonic::async_trait]
impl LinkService for Service {
    async fn forward(&self, request: Request<ForwardRequest>) -> Result<Response<ForwardResponse>, Status> {
        let request = request.into_inner();
        if self.key.as_ref().is_some_and(|key| !key.verifies_forward(&request)) {
            return Err(Status::unauthenticated(match request.signature.is_empty() {
                true => "the aggregator wants a link key, and the collector has none",
                false => "bad signature: the collector's link key is not the aggregator's",
            }));
        }
        self.entrance.take(request).await.map_err(|error| Status::unavailable(error.to_string()))?;
        Ok(Response::new(ForwardResponse {}))
    }
}
