//! Wrapping a request for HTTP or gRPC, and reading the answer.

use std::io::Write;

use axum::http::Uri;
use flate2::{Compression, write::GzEncoder};
use prost::Message;
use tonic::Code;

use crate::{
    otlp::messages::{ExportResponse, PartialSuccess, RetryInfo, RpcStatus, export_request},
    sinks::{
        Request, Response,
        protocol::{Judgement, Verdict},
    },
};

/// What goes into one request, well under the 4 MiB that receivers take by default.
pub(super) const MAX_REQUEST_BYTES: usize = 2 << 20;

/// A gRPC message follows a flag for compression and its length.
const FRAME_HEADER_BYTES: usize = 5;

/// How the requests of one signal are written.
#[derive(Debug, Clone, Default)]
pub struct Encoding {
    /// gRPC, and not HTTP with protobuf.
    pub grpc: bool,
    /// Whether requests are compressed.
    pub gzip: bool,
    /// The attributes of the sender.
    pub resource: Vec<(String, String)>,
}

impl Encoding {
    /// A request to `url` that holds these encoded metrics or log records.
    pub(super) fn request(&self, url: &Uri, items: Vec<Vec<u8>>) -> Request {
        let plain = export_request(&self.resource, items);
        let compressed = self.gzip.then(|| gzip(&plain).ok()).flatten();
        let is_compressed = compressed.is_some();
        let message = compressed.unwrap_or(plain);
        let (request, compression_header) = if self.grpc {
            let framed = [&[u8::from(is_compressed)][..], &(message.len() as u32).to_be_bytes(), &message].concat();
            (Request::post(url, "application/grpc", framed).header("te", "trailers"), "grpc-encoding")
        } else {
            (Request::post(url, "application/x-protobuf", message), "content-encoding")
        };
        if is_compressed { request.header(compression_header, "gzip") } else { request }
    }

    pub(super) fn judge(&self, response: &Response, now_ms: i64) -> Judgement {
        let (judgement, message) = match tonic::Status::from_header_map(&response.headers).filter(|_| self.grpc) {
            Some(status) => (judge_grpc(&status), response.body.get(FRAME_HEADER_BYTES..).unwrap_or_default()),
            None if self.grpc && response.status == 200 => {
                let summary = "HTTP 200 without a gRPC status".into();
                return Judgement::new(Verdict::Unavailable, summary);
            }
            None => (judge_http(response, now_ms), &response.body[..]),
        };
        let PartialSuccess { rejected, error_message } =
            ExportResponse::decode(message).unwrap_or_default().partial_success;
        if judgement.verdict != Verdict::Delivered || rejected <= 0 {
            return judgement;
        }
        let summary = format!("{}, but {rejected} rejected: {error_message}", judgement.summary);
        Judgement { rejected: rejected.cast_unsigned(), summary, ..judgement }
    }
}

fn judge_http(response: &Response, now_ms: i64) -> Judgement {
    let mut judgement = Judgement::usual(response, now_ms);
    if let Some(status) = RpcStatus::decode(&response.body[..]).ok().filter(|status| !status.message.is_empty()) {
        judgement.summary = format!("HTTP {}: {}", response.status, status.message);
    }
    // The specification names the statuses that may be retried, and 500 is not one.
    if judgement.verdict == Verdict::Failed { judgement.but(Verdict::Refused) } else { judgement }
}

fn judge_grpc(status: &tonic::Status) -> Judgement {
    let details = RpcStatus::decode(status.details()).unwrap_or_default().details;
    let retry_info = details.iter().find(|detail| detail.type_url.ends_with("/google.rpc.RetryInfo"));
    let delay = retry_info.and_then(|detail| RetryInfo::decode(&detail.value[..]).ok()).map(|info| info.retry_delay);
    let verdict = match status.code() {
        Code::Ok => Verdict::Delivered,
        Code::Cancelled
        | Code::DeadlineExceeded
        | Code::Aborted
        | Code::OutOfRange
        | Code::Unavailable
        | Code::DataLoss => Verdict::Unavailable,
        Code::ResourceExhausted if delay.is_some() => Verdict::Unavailable,
        Code::Unauthenticated | Code::PermissionDenied | Code::NotFound | Code::Unimplemented => Verdict::Misconfigured,
        _ => Verdict::Refused,
    };
    let summary = format!("gRPC {:?}: {}", status.code(), status.message()).trim_end_matches([':', ' ']).into();
    let pause_ms =
        delay.map(|delay| delay.seconds.saturating_mul(1000).saturating_add((delay.nanos / 1_000_000).into()));
    Judgement { pause_ms, ..Judgement::new(verdict, summary) }
}

fn gzip(bytes: &[u8]) -> std::io::Result<Vec<u8>> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes)?;
    encoder.finish()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::otlp::messages::{Any, Duration};

    fn grpc(status: tonic::Status) -> (Verdict, Option<i64>) {
        let mut response = Response::new(200);
        status.add_header(&mut response.headers).unwrap();
        let judgement = Encoding { grpc: true, ..Encoding::default() }.judge(&response, 0);
        (judgement.verdict, judgement.pause_ms)
    }

    #[test]
    fn only_what_the_specification_allows_is_retried() {
        let retried = |verdict| verdict == Verdict::Unavailable;
        let codes = (0..=16).filter(|code| retried(grpc(tonic::Status::new((*code).into(), "")).0));
        assert_eq!(Vec::from_iter(codes), [1, 4, 10, 11, 14, 15]);
        let statuses = [200, 400, 401, 429, 500, 501, 502, 503, 504].into_iter();
        let statuses = statuses.filter(|status| retried(Encoding::default().judge(&Response::new(*status), 0).verdict));
        assert_eq!(Vec::from_iter(statuses), [429, 502, 503, 504]);
    }

    #[test]
    fn an_exhausted_receiver_is_retried_when_it_says() {
        let value = RetryInfo { retry_delay: Duration { seconds: 2, nanos: 500_000_000 } }.encode_to_vec();
        let details = vec![Any { type_url: "type.googleapis.com/google.rpc.RetryInfo".into(), value }];
        let details = RpcStatus { details, ..RpcStatus::default() }.encode_to_vec().into();
        assert_eq!(
            grpc(tonic::Status::with_details(Code::ResourceExhausted, "", details)),
            (Verdict::Unavailable, Some(2500))
        );
    }
}
