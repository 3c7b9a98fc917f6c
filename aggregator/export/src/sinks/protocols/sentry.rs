//! Sentry: each crash or diagnostic as an event, in an envelope of its own.

use http::Uri;
use serde_json::json;

use super::sentry_event;
use crate::{
    judgement::{Judgement, Route},
    sinks::{
        outgoing::Outgoing,
        protocol::{ONLY_ROUTE, Parcel, Protocol, join, json_bytes},
    },
    transport::{Request, Response, seconds_as_ms},
};

/// The wait after a 429 that does not say how long.
const DEFAULT_RATE_LIMIT_MS: i64 = 60_000;

pub(in crate::sinks) struct Sentry {
    url: Uri,
    key: String,
}

/// The public key of a DSN, and the URL that takes its envelopes.
pub(in crate::sinks) fn parse_dsn(dsn: &str) -> Option<(String, Uri)> {
    let dsn: Uri = dsn.trim().parse().ok()?;
    let scheme = dsn.scheme_str().filter(|scheme| ["http", "https"].contains(scheme))?;
    let (user, host) = dsn.authority()?.as_str().rsplit_once('@')?;
    let key = user.split(':').next().filter(|key| !key.is_empty())?;
    let (prefix, project) = dsn.path().trim_end_matches('/').rsplit_once('/')?;
    let url = format!("{scheme}://{host}{prefix}/api/{project}/envelope/").parse().ok()?;
    Some((key.into(), url))
}

impl Sentry {
    pub(in crate::sinks) fn new(url: &Uri, key: String) -> Self {
        Self { url: url.clone(), key }
    }
}

impl Protocol for Sentry {
    fn encode(&self, item: Outgoing<'_>) -> (Route, Vec<u8>) {
        let event = sentry_event::encode(&item);
        let envelope_header = json_bytes(&json!({"event_id": item.digest()}));
        let item_header = json_bytes(&json!({"type": "event", "length": event.len()}));
        (ONLY_ROUTE, [envelope_header, item_header, event, Vec::new()].join(&b'\n'))
    }

    fn request(&self, _: Route, parcels: &[Parcel], _: i64) -> Request {
        let client = concat!("matchspool/", env!("CARGO_PKG_VERSION"));
        let auth = format!("Sentry sentry_version=7, sentry_client={client}, sentry_key={}", self.key);
        Request::post(&self.url, "application/x-sentry-envelope", join(parcels, b"")).header("x-sentry-auth", auth)
    }

    fn judge(&mut self, _: Route, response: &Response, now_ms: i64) -> Judgement {
        let usual = Judgement::usual(response, now_ms);
        let bare_429 = (response.status == 429).then(|| usual.pause_ms.unwrap_or(DEFAULT_RATE_LIMIT_MS));
        let limit_ms = response.header("x-sentry-rate-limits").and_then(longest_limit_ms);
        // A key that is malformed gets a 400, where one that is only unknown gets a 401 or a 403.
        let is_doubtful = response.status == 400;
        Judgement { pause_ms: limit_ms.or(bare_429).or(usual.pause_ms), is_doubtful, ..usual }
    }
}

/// Of limits such as `60:error;default:project, 2700::organization`, the longest that holds for our events.
fn longest_limit_ms(header: &str) -> Option<i64> {
    let limits = header.split(',').filter_map(|limit| {
        let mut parts = limit.split(':');
        let (wait_ms, categories) = (seconds_as_ms(parts.next()?)?, parts.next().unwrap_or_default());
        categories.split(';').any(|category| ["", "error", "default"].contains(&category)).then_some(wait_ms)
    });
    limits.max()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_limits_on_our_categories_count() {
        let headers =
            ["60:transaction:key, 5:error;session:project", "7.5::organization, 2:default", "60:span:key", "?"];
        assert_eq!(headers.map(longest_limit_ms), [Some(5000), Some(7500), None, None]);
    }

    #[test]
    fn a_dsn_keeps_its_port_and_path() {
        let (key, url) = parse_dsn("https://abc:old@example.org:9000/sentry/42").unwrap();
        assert_eq!(key, "abc");
        assert_eq!(url, "https://example.org:9000/sentry/api/42/envelope/");
        assert_eq!(["https://example.org/42", "https://abc@example.org/", "abc"].map(parse_dsn), [None, None, None]);
    }
}
