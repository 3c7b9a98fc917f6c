//! Requests and answers as plain values, and the trait of whatever carries them.

use std::{fmt, time::Duration};

use bytes::Bytes;
use http::{HeaderMap, HeaderValue, Method, header::RETRY_AFTER};
use jiff::fmt::rfc2822::DateTimeParser;

/// Carries requests to one receiver.
pub trait Transport: Clone + Send + Sync + 'static {
    /// Sends `request` once, and follows no redirect. An error must not quote the URL.
    fn send(&self, request: Request) -> impl Future<Output = Answer> + Send;
}

/// One request to a receiver.
#[derive(Clone)]
#[non_exhaustive]
pub struct Request {
    /// `POST`, or `GET` for a poll.
    pub method: Method,
    /// It may hold secrets.
    pub url: String,
    /// They may hold secrets.
    pub headers: HeaderMap,
    /// For gRPC, one framed message.
    pub body: Bytes,
}

/// What a receiver said.
#[derive(Debug, Clone, Default)]
pub struct Response {
    /// The HTTP status.
    pub status: u16,
    /// Trailers included.
    pub headers: HeaderMap,
    /// The start of the body is enough.
    pub body: Bytes,
}

/// A response, or why there was none.
pub type Answer = Result<Response, String>;

/// Sends `request` once, and gives up after `timeout`.
pub(crate) async fn send_within(transport: &impl Transport, request: Request, timeout: Duration) -> Answer {
    let answer = tokio::time::timeout(timeout, transport.send(request)).await;
    answer.unwrap_or_else(|_| Err(format!("no answer within {timeout:?}")))
}

/// Reads a header's number of seconds, which may have a fraction.
pub(crate) fn seconds_as_ms(text: &str) -> Option<i64> {
    let seconds = text.trim().parse::<f64>().ok().filter(|seconds| *seconds >= 0.0)?;
    Some((seconds * 1000.0) as i64)
}

impl Request {
    pub(crate) fn post(url: impl ToString, content_type: &str, body: impl Into<Bytes>) -> Self {
        let request = Self { method: Method::POST, url: url.to_string(), headers: HeaderMap::new(), body: body.into() };
        request.header("content-type", content_type)
    }

    /// A value that cannot be a header is left out. Those that come from settings were checked when they were read.
    pub(crate) fn header(mut self, name: &'static str, value: impl AsRef<str>) -> Self {
        if let Ok(value) = HeaderValue::from_str(value.as_ref()) {
            self.headers.insert(name, value);
        }
        self
    }
}

impl fmt::Debug for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Request({}, {} bytes)", self.method, self.body.len())
    }
}

impl Response {
    /// A response that is only a status.
    pub fn new(status: u16) -> Self {
        Self { status, ..Self::default() }
    }

    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok().map(str::trim)
    }

    /// The wait that `Retry-After` asks for, in seconds or as a date.
    pub(crate) fn retry_after_ms(&self, now_ms: i64) -> Option<i64> {
        let text = self.header(RETRY_AFTER.as_str())?;
        let date = || DateTimeParser::new().parse_timestamp(text).ok();
        seconds_as_ms(text).or_else(|| Some(date()?.as_millisecond().saturating_sub(now_ms)))
    }

    /// The status, and for a failure what the body says.
    pub(crate) fn summary(&self) -> String {
        match String::from_utf8_lossy(&self.body).trim() {
            said if said.is_empty() || (200..300).contains(&self.status) => format!("HTTP {}", self.status),
            said => format!("HTTP {}: {said}", self.status),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        let wait = |text: &'static str| {
            let headers = HeaderMap::from_iter([(RETRY_AFTER, HeaderValue::from_static(text))]);
            Response { headers, ..Response::new(429) }.retry_after_ms(784_111_770_000)
        };
        assert_eq!(["2", "0.5", "Sun, 06 Nov 1994 08:49:37 GMT"].map(wait), [2000, 500, 7000].map(Some));
        assert_eq!(["soon", "-1", "NaN"].map(wait), [None; 3]);
    }
}
