//! What the answer of an OTLP receiver means.

use opentelemetry_proto::tonic::collector::{
    logs::v1::ExportLogsServiceResponse, metrics::v1::ExportMetricsServiceResponse,
};
use prost::Message;
use tonic::Code;
use tonic_types::pb::{RetryInfo, Status as RpcStatus};

use super::encoding::Encoding;
use crate::{
    judgement::{Judgement, Verdict},
    transport::Response,
};

/// A gRPC message follows a flag for compression and its length.
const FRAME_HEADER_BYTES: usize = 5;

/// What a request held.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Signal {
    Metrics,
    Logs,
}

/// Judges the `response` to a request of `signal` that was written in `encoding`.
pub(crate) fn judge(encoding: &Encoding, signal: Signal, response: &Response, now_ms: i64) -> Judgement {
    let grpc_status = tonic::Status::from_header_map(&response.headers).filter(|_| encoding.grpc);
    let (judgement, message) = match grpc_status {
        Some(status) => (judge_grpc(&status), response.body.get(FRAME_HEADER_BYTES..).unwrap_or_default()),
        None if encoding.grpc && response.status == 200 => {
            return Judgement::new(Verdict::Unavailable, "HTTP 200 without a gRPC status".into());
        }
        None => (judge_http(response, now_ms), &response.body[..]),
    };

    match partial_success(signal, message) {
        Some((rejected, cause)) if rejected > 0 && judgement.verdict == Verdict::Delivered => {
            let summary = format!("{}, but {rejected} rejected: {cause}", judgement.summary);
            Judgement { rejected: rejected.cast_unsigned(), summary, ..judgement }
        }
        _ => judgement,
    }
}

/// How many points or records the receiver says that it left out, and why.
fn partial_success(signal: Signal, message: &[u8]) -> Option<(i64, String)> {
    match signal {
        Signal::Metrics => {
            let partial = ExportMetricsServiceResponse::decode(message).ok()?.partial_success?;
            Some((partial.rejected_data_points, partial.error_message))
        }
        Signal::Logs => {
            let partial = ExportLogsServiceResponse::decode(message).ok()?.partial_success?;
            Some((partial.rejected_log_records, partial.error_message))
        }
    }
}

fn judge_http(response: &Response, now_ms: i64) -> Judgement {
    let mut judgement = Judgement::usual(response, now_ms);
    if let Some(status) = RpcStatus::decode(&response.body[..]).ok().filter(|status| !status.message.is_empty()) {
        judgement.summary = format!("HTTP {}: {}", response.status, status.message);
    }
    // The specification names the statuses that may be retried, and 500 is not one.
    match judgement.verdict {
        Verdict::Failed => Judgement { is_doubtful: true, ..judgement.with_verdict(Verdict::Refused) },
        _ => judgement,
    }
}

fn judge_grpc(status: &tonic::Status) -> Judgement {
    let pause_ms = retry_delay_ms(status);
    let verdict = match status.code() {
        Code::Ok => Verdict::Delivered,
        Code::Cancelled
        | Code::DeadlineExceeded
        | Code::Aborted
        | Code::OutOfRange
        | Code::Unavailable
        | Code::DataLoss => Verdict::Unavailable,
        Code::ResourceExhausted if pause_ms.is_some() => Verdict::Unavailable,
        Code::Unauthenticated | Code::PermissionDenied | Code::NotFound | Code::Unimplemented => Verdict::Misconfigured,
        _ => Verdict::Refused,
    };
    let summary = format!("gRPC {:?}: {}", status.code(), status.message()).trim_end_matches([':', ' ']).into();
    let is_doubtful = !matches!(status.code(), Code::InvalidArgument | Code::ResourceExhausted);
    Judgement { pause_ms, is_doubtful, ..Judgement::new(verdict, summary) }
}

/// The wait that the status asks for, if it has a `RetryInfo`. That may be named under any host.
fn retry_delay_ms(status: &tonic::Status) -> Option<i64> {
    let details = RpcStatus::decode(status.details()).ok()?.details;
    let retry_info = details.iter().find(|detail| detail.type_url.ends_with("/google.rpc.RetryInfo"))?;
    let delay = RetryInfo::decode(&retry_info.value[..]).ok()?.retry_delay.unwrap_or_default();
    Some(delay.seconds.saturating_mul(1000).saturating_add((delay.nanos / 1_000_000).into()))
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use opentelemetry_proto::tonic::collector::logs::v1::ExportLogsPartialSuccess;
    use tonic_types::{ErrorDetails, StatusExt};

    use super::*;

    fn over_grpc(status: tonic::Status) -> Judgement {
        let mut response = Response::new(200);
        status.add_header(&mut response.headers).unwrap();
        judge(&Encoding { grpc: true, ..Encoding::default() }, Signal::Metrics, &response, 0)
    }

    fn over_http(response: &Response) -> Judgement {
        judge(&Encoding::default(), Signal::Logs, response, 0)
    }

    #[test]
    fn only_what_the_specification_allows_is_retried() {
        let is_retried = |judgement: Judgement| judgement.verdict == Verdict::Unavailable;
        let codes = (0..=16).filter(|code| is_retried(over_grpc(tonic::Status::new((*code).into(), ""))));
        assert_eq!(Vec::from_iter(codes), [1, 4, 10, 11, 14, 15]);

        let statuses = [200, 400, 401, 429, 500, 501, 502, 503, 504].into_iter();
        let statuses = statuses.filter(|status| is_retried(over_http(&Response::new(*status))));
        assert_eq!(Vec::from_iter(statuses), [429, 502, 503, 504]);
    }

    #[test]
    fn an_exhausted_receiver_is_retried_when_it_says() {
        let details = ErrorDetails::with_retry_info(Some(Duration::from_millis(2500)));
        let judgement = over_grpc(tonic::Status::with_error_details(Code::ResourceExhausted, "", details));
        assert_eq!((judgement.verdict, judgement.pause_ms), (Verdict::Unavailable, Some(2500)));
    }

    #[test]
    fn a_partial_success_is_delivered_and_counted() {
        let partial = ExportLogsPartialSuccess { rejected_log_records: 2, error_message: "too old".into() };
        let body = ExportLogsServiceResponse { partial_success: Some(partial) }.encode_to_vec().into();
        let judgement = over_http(&Response { body, ..Response::new(200) });
        assert_eq!((judgement.verdict, judgement.rejected), (Verdict::Delivered, 2));
        assert_eq!(judgement.summary, "HTTP 200, but 2 rejected: too old");
    }
}
