//! OTLP/gRPC. Its one call is served as a plain HTTP request, since tonic would read the message before the key is
//! checked, and outside the room that requests have.

use std::sync::Arc;

use axum::{
    body::Body,
    extract::{Request, State},
    http::{HeaderValue, StatusCode, header},
    response::Response,
};
use tonic::{
    Status,
    codec::{Codec, EncodeBody},
    metadata::{GRPC_CONTENT_TYPE, MetadataValue},
};
use tonic_prost::ProstCodec;

use super::{Failure, export::Encoding, messages};
use crate::http::{Ingest, Received, answer::Rejection, auth};

pub(in crate::http) const PATH: &str = "/opentelemetry.proto.collector.logs.v1.LogsService/Export";

pub(in crate::http) async fn export(State(ingest): State<Arc<Ingest>>, request: Request) -> Response {
    let taken = async {
        let mut received = ingest.read(request, auth::verify_exporter).await?;
        let is_gzip = take_prefix(&mut received)?;
        ingest.take_logs(ingest.decompress(received, is_gzip).await?, Encoding::Protobuf).await
    };
    let mut response = match taken.await {
        Ok(response) => success(response),
        Err(rejection) => status(&Failure::of(&ingest, rejection)).into_http(),
    };
    response.headers_mut().insert("grpc-accept-encoding", HeaderValue::from_static("identity,gzip"));
    response
}

/// Removes the flag and the length that come before a message, and says whether that is gzipped.
fn take_prefix(Received { headers, body, .. }: &mut Received) -> Result<bool, Rejection> {
    let (prefix, message) = body.split_first_chunk::<5>().unzip();
    let is_compressed = match prefix.zip(message) {
        Some((&[flag, a, b, c, d], message)) if u32::from_be_bytes([a, b, c, d]) as usize == message.len() => flag != 0,
        _ => return Err(Rejection::new(StatusCode::BAD_REQUEST, "the request is not one whole gRPC message")),
    };
    if is_compressed && headers.get("grpc-encoding").is_none_or(|encoding| encoding != "gzip") {
        return Err(Rejection::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, "a message can be compressed only by gzip"));
    }
    body.drain(..5);
    Ok(is_compressed)
}

fn success(response: messages::Response) -> Response {
    let (encoder, messages) = (ProstCodec::<_, ()>::default().encoder(), tokio_stream::once(Ok(response)));
    let mut response =
        Response::new(Body::new(EncodeBody::new_server(encoder, messages, None, Default::default(), None)));
    response.headers_mut().insert(header::CONTENT_TYPE, GRPC_CONTENT_TYPE);
    response
}

fn status(failure: &Failure) -> Status {
    let mut status = Status::with_details(failure.code, &failure.message, failure.to_status().into());
    // Python's exporter looks for the delay here, and not among the details.
    if let Some(retry_info) = failure.retry_info() {
        status.metadata_mut().insert_bin("google.rpc.retryinfo-bin", MetadataValue::from_bytes(&retry_info));
    }
    status
}
