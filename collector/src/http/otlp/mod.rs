//! OTLP logs, over HTTP and over gRPC. Both take the same way from the moment that their message has been read.

mod export;
mod json;
mod mapping;
mod messages;
pub(super) mod over_grpc;
pub(super) mod over_http;
mod severity;

use std::time::Duration;

use axum::http::StatusCode;
use prost::Message;
use tonic::Code;
use tonic_types::pb::{RetryInfo, Status};

use self::{
    export::{Encoding, Export},
    messages::Response,
};
use super::{Ingest, Received, answer::Rejection, parcel, room};
use crate::{Credential, now_ms};

impl Ingest {
    /// Stores the logs in a request whose body is neither framed nor compressed any more.
    async fn take_logs(&self, received: Received, encoding: Encoding) -> Result<Response, Rejection> {
        let idempotency_key = super::idempotency_key(&received.headers);
        let parsed_bytes = match encoding {
            Encoding::Protobuf => room::parsed_protobuf_bytes,
            Encoding::Json => room::parsed_json_bytes,
        };
        // The parcels are sealed in the same turn, since they can take hundreds of times the body until then.
        let read = move |body: &[u8], credential: &Credential| {
            let Export { parcels, response } =
                export::read(body, encoding, idempotency_key.as_deref(), &credential.privacy)?;
            let seal = |parcel| parcel::seal(parcel, credential.namespace_fingerprint, now_ms());
            Ok((parcels.into_iter().map(seal).collect::<Result<Vec<_>, _>>()?, response))
        };
        let (credential, _slot, (batches, response)) = self.parse(received, parsed_bytes, read).await?;
        let unclaimed = batches.into_iter().map(|sealed| (sealed, None)).collect();
        self.store_all(&credential, unclaimed, now_ms()).await?;
        if response.partial_success.as_ref().is_some_and(|partial| partial.rejected_log_records > 0) {
            self.shared.metrics.refused("otlp_partly_invalid");
        }
        Ok(response)
    }
}

/// A rejection as OTLP tells it, with the codes that make an exporter retry exactly when that can help.
struct Failure {
    http_status: StatusCode,
    code: Code,
    message: String,
    retry_after: Option<Duration>,
}

impl Failure {
    fn of(ingest: &Ingest, rejection: Rejection) -> Self {
        ingest.count(&rejection);
        // An exporter would drop its data after a 408.
        let rejection = match rejection.status {
            StatusCode::REQUEST_TIMEOUT => Rejection::unavailable(rejection.message),
            _ => rejection,
        };
        let retry_after = rejection.retry_after_seconds.map(|seconds| Duration::from_secs(seconds.into()));
        let code = match rejection.status {
            _ if retry_after.is_some() => Code::Unavailable,
            StatusCode::UNAUTHORIZED => Code::Unauthenticated,
            StatusCode::FORBIDDEN => Code::PermissionDenied,
            StatusCode::PAYLOAD_TOO_LARGE => Code::ResourceExhausted,
            StatusCode::UNSUPPORTED_MEDIA_TYPE | StatusCode::NOT_FOUND => Code::Unimplemented,
            _ => Code::InvalidArgument,
        };
        Self { http_status: rejection.status, code, message: rejection.message, retry_after }
    }

    /// An encoded `RetryInfo`, if the sender is to wait.
    fn retry_info(&self) -> Option<Vec<u8>> {
        Some(RetryInfo { retry_delay: self.retry_after?.try_into().ok() }.encode_to_vec())
    }

    /// An encoded `google.rpc.Status`.
    fn to_status(&self) -> Vec<u8> {
        let mut status = Status { code: self.code.into(), message: self.message.clone(), details: Vec::new() };
        if let Some(value) = self.retry_info() {
            let detail = status.details.push_mut(Default::default());
            (detail.type_url, detail.value) = (tonic_types::RetryInfo::TYPE_URL.into(), value);
        }
        status.encode_to_vec()
    }
}
