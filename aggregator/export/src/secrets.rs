//! Keeps what a receiver was told in confidence out of logs, dead letters and the status.

use base64::{Engine, prelude::BASE64_STANDARD};
use http::{HeaderMap, Uri};
use percent_encoding::percent_decode_str;

/// How much of an answer is quoted.
const QUOTED_CHARS: usize = 300;

/// Anything shorter is no secret, and hiding it would garble the text around it.
const MIN_SECRET_BYTES: usize = 6;

/// The texts that a receiver is told, and so could repeat in an answer.
pub(crate) struct Secrets(Vec<String>);

impl Secrets {
    /// Every piece of a URL and of headers that could be a secret, and the `key` that a protocol adds, if any.
    pub(crate) fn new(url: &Uri, headers: &HeaderMap, key: Option<&str>) -> Self {
        let authority = url.authority().map_or("", |authority| authority.as_str());
        let user = authority.rsplit_once('@').map_or("", |(user, _)| user);
        let in_query = url.query().unwrap_or_default().split('&').filter_map(|pair| pair.splitn(2, '=').last());
        let in_headers = headers.values().filter_map(|value| value.to_str().ok()?.rsplit(' ').next());
        let as_written = user.split(':').chain(url.path().split('/')).chain(in_query).chain(in_headers);

        let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let mut secrets: Vec<String> = as_written.flat_map(|text| [text.to_owned(), decoded(text)]).collect();
        // A user and a password travel as a Basic header.
        secrets.push(BASE64_STANDARD.encode(decoded(user) + if user.contains(':') { "" } else { ":" }));
        secrets.extend(key.map(str::to_owned));
        secrets.retain(|secret| secret.len() >= MIN_SECRET_BYTES);
        Self(secrets)
    }

    /// A receiver's words as one short line that is safe to log and to serve.
    pub(crate) fn quote(&self, text: &str) -> String {
        let hidden = self.0.iter().fold(text.to_owned(), |text, secret| text.replace(secret, "[hidden]"));
        hidden.chars().take(QUOTED_CHARS).map(|c| if c.is_control() { ' ' } else { c }).collect()
    }
}

/// The part of `url` that may be shown.
pub(crate) fn public_part(url: &Uri) -> String {
    let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
    format!("{}://{}{port}", url.scheme_str().unwrap_or("http"), url.host().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use http::HeaderValue;

    use super::*;

    #[test]
    fn a_quoted_answer_repeats_no_secret() {
        let url = "https://me:hunter22@example.org:8443/in/T0KEN-1?key=T0KEN-2".parse().unwrap();
        let headers = HeaderMap::from_iter([("x-key".parse().unwrap(), HeaderValue::from_static("Bearer T0KEN-3"))]);
        let secrets = Secrets::new(&url, &headers, Some("T0KEN-4"));

        let quoted = secrets.quote("no /in/T0KEN-1?key=T0KEN-2\nfor hunter22, T0KEN-3, T0KEN-4");
        assert_eq!(quoted, "no /in/[hidden]?key=[hidden] for [hidden], [hidden], [hidden]");
        assert_eq!(secrets.quote("Basic bWU6aHVudGVyMjI="), "Basic [hidden]");
        assert_eq!(public_part(&url), "https://example.org:8443");
    }
}
