//! Requests and answers as plain values.

use std::fmt;

use axum::http::{HeaderMap, HeaderValue, Method, Uri, header::RETRY_AFTER};
use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

/// How much of an answer is quoted in the status and in dead letters.
const QUOTED_CHARS: usize = 300;

/// Anything shorter is no secret, and hiding it would garble the text around it.
const MIN_SECRET_BYTES: usize = 6;

/// What is escaped in one part of a URL.
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// One request to a receiver.
#[derive(Clone)]
#[non_exhaustive]
pub struct Request {
    /// `POST`, or `GET` for a poll.
    pub method: Method,
    /// It may hold secrets.
    pub url: String,
    /// So may these.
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

/// A URL to which paths and parameters are added.
pub(super) struct Base {
    /// Without a slash at its end.
    start: String,
    query: Option<String>,
}

impl Base {
    /// `url`, less `ending` if it has it.
    pub(super) fn new(url: &Uri, ending: &str) -> Self {
        let whole = url.to_string();
        let start = whole.split('?').next().unwrap_or_default().trim_end_matches('/');
        Self { start: start.strip_suffix(ending).unwrap_or(start).into(), query: url.query().map(str::to_owned) }
    }

    pub(super) fn url(&self, path: &str, parameters: &[(&str, &str)]) -> String {
        let added = parameters.iter().map(|(name, value)| format!("{name}={}", escape(value)));
        let query = self.query.iter().cloned().chain(added).collect::<Vec<_>>().join("&");
        format!("{}/{path}{}{query}", self.start, if query.is_empty() { "" } else { "?" })
    }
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

    /// `Retry-After`, which is seconds or a date.
    pub(crate) fn retry_after_ms(&self, now_ms: i64) -> Option<i64> {
        let text = self.header(RETRY_AFTER.as_str())?;
        let date = || jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(text).ok();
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

pub(super) fn escape(text: &str) -> impl fmt::Display {
    utf8_percent_encode(text, RESERVED)
}

pub(super) fn seconds_as_ms(text: &str) -> Option<i64> {
    text.trim().parse::<f64>().ok().filter(|seconds| *seconds >= 0.0).map(|seconds| (seconds * 1000.0) as i64)
}

/// The part of `url` that may be shown.
pub(crate) fn public_part(url: &Uri) -> String {
    let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
    format!("{}://{}{port}", url.scheme_str().unwrap_or("http"), url.host().unwrap_or_default())
}

/// The pieces of a URL and of headers that could be secrets.
pub(crate) fn secrets(url: &Uri, headers: &HeaderMap) -> Vec<String> {
    let user = url.authority().and_then(|authority| authority.as_str().rsplit_once('@')).map_or("", |(user, _)| user);
    let in_query = url.query().unwrap_or_default().split('&').filter_map(|pair| pair.splitn(2, '=').last());
    let in_headers = headers.values().filter_map(|value| value.to_str().ok()?.rsplit(' ').next());
    let as_written = user.split(':').chain(url.path().split('/')).chain(in_query).chain(in_headers);
    let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    // A user and a password travel as a Basic header.
    let basic = BASE64_STANDARD.encode(decoded(user) + if user.contains(':') { "" } else { ":" });
    as_written.flat_map(|text| [text.to_owned(), decoded(text)]).chain([basic]).collect()
}

/// A receiver's words as one short line that is safe to log and to serve.
pub(crate) fn quote(text: &str, secrets: &[String]) -> String {
    let hide = |text: String, secret: &String| text.replace(secret, "[hidden]");
    let text = secrets.iter().filter(|secret| secret.len() >= MIN_SECRET_BYTES).fold(text.to_owned(), hide);
    text.chars().take(QUOTED_CHARS).map(|c| if c.is_control() { ' ' } else { c }).collect()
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

    #[test]
    fn a_quoted_answer_repeats_no_secret() {
        let url = "https://me:hunter22@example.org:8443/in/T0KEN-1?key=T0KEN-2".parse().unwrap();
        let headers = HeaderMap::from_iter([("x-key".parse().unwrap(), HeaderValue::from_static("Bearer T0KEN-3"))]);
        let quoted = quote("no /in/T0KEN-1?key=T0KEN-2\nfor hunter22, T0KEN-3", &secrets(&url, &headers));
        assert_eq!(quoted, "no /in/[hidden]?key=[hidden] for [hidden], [hidden]");
        assert_eq!(quote("Basic bWU6aHVudGVyMjI=", &secrets(&url, &headers)), "Basic [hidden]");
        assert_eq!(public_part(&url), "https://example.org:8443");
    }
}
