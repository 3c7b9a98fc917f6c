//! Who sent a request, and whether they signed it.

use std::{
    net::SocketAddr,
    sync::{
        Arc,
        atomic::{AtomicI64, Ordering},
    },
};

use axum::{
    extract::ConnectInfo,
    http::{HeaderMap, StatusCode, header, request::Parts},
};
use hmac::{Hmac, KeyInit, Mac};
use matchspool_proto::limits::MAX_CLOCK_SKEW_MS;
use sha2::Sha256;

use super::answer::{Rejection, rfc3339};
use crate::{Credential, HttpSignature, Keyring};

const TIMESTAMP: &str = "X-Q3R-Timestamp";
const SIGNATURE: &str = "X-Q3R-Signature";

/// Failures to authenticate are logged at most this often, or anyone could fill the log.
const LOG_INTERVAL_MS: i64 = 10_000;

/// Finds the bearer key, and checks where it is used from.
pub(super) fn identify(keyring: &Keyring, parts: &Parts) -> Result<Arc<Credential>, Rejection> {
    let secret = text(&parts.headers, header::AUTHORIZATION.as_str())
        .and_then(|value| value.split_once(' '))
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        .ok_or_else(|| unauthorized("no key: send `Authorization: Bearer <key>`"))?
        .1;
    let credential = keyring.by_secret(secret.trim()).ok_or_else(|| unauthorized("unknown key"))?;

    if !credential.allows(peer(parts).map(|peer| peer.ip())) {
        return Err(Rejection::new(StatusCode::FORBIDDEN, "this key may not be used from your address"));
    }
    Ok(credential)
}

/// Checks the timestamp and the signature of `body` as it was sent, on the key's terms.
pub(super) fn verify(credential: &Credential, headers: &HeaderMap, body: &[u8], now_ms: i64) -> Result<(), Rejection> {
    let terms = &credential.terms;
    if terms.signature == HttpSignature::None {
        return Ok(());
    }

    let signature = text(headers, SIGNATURE).ok_or_else(|| unauthorized(format!("no signature: send {SIGNATURE}")))?;
    let timestamp = check_timestamp(headers, now_ms)?;

    let (digits, prefix) = match signature.strip_prefix("v2=") {
        Some(digits) => (digits, format!("{timestamp}.")),
        None if terms.signature == HttpSignature::Timestamped => {
            return Err(unauthorized("bad signature: this key takes only the `v2=` form"));
        }
        None => (signature, String::new()),
    };

    let secret = terms.signing_secret.as_ref().unwrap_or(&terms.secret);
    let is_valid = Hmac::<Sha256>::new_from_slice(secret.as_bytes())
        .ok()
        .zip(hex::decode(digits).ok())
        .is_some_and(|(mac, claimed)| mac.chain_update(prefix).chain_update(body).verify_slice(&claimed).is_ok());
    if is_valid {
        Ok(())
    } else {
        Err(unauthorized("bad signature: it is not the hex HMAC-SHA256 of the body as sent"))
    }
}

/// An OTLP exporter cannot sign, so its key is enough, unless the operator has asked for more than a key can prove.
pub(super) fn verify_exporter(credential: &Credential, _: &HeaderMap, _: &[u8], _: i64) -> Result<(), Rejection> {
    match (credential.terms.signature, &credential.terms.signing_secret) {
        (HttpSignature::None, _) | (HttpSignature::Body, None) => Ok(()),
        _ => Err(unauthorized(
            "this key has a signing secret or wants timestamps, and OTLP is not signed: give exporters another key",
        )),
    }
}

/// Logs failures to authenticate, at a bounded rate. Each field is the time of the last such line.
#[derive(Default)]
pub(super) struct AuthFailureLog {
    of_anyone_ms: AtomicI64,
    of_q3rally_ms: AtomicI64,
}

impl AuthFailureLog {
    pub(super) fn note(&self, parts: &Parts, rejection: &Rejection) {
        // Q3Rally's reporter never signs, and can be pointed at `/v1/matches` too.
        let may_be_q3rally = parts.uri.path().ends_with("/matches") && !parts.headers.contains_key(SIGNATURE);

        let last = if may_be_q3rally { &self.of_q3rally_ms } else { &self.of_anyone_ms };
        let now_ms = crate::now_ms();
        let due = |last: i64| (now_ms.saturating_sub(last).abs() >= LOG_INTERVAL_MS).then_some(now_ms);
        if last.fetch_update(Ordering::Relaxed, Ordering::Relaxed, due).is_err() {
            return;
        }

        let (peer, cause) = (peer(parts), rejection.message.as_str());
        if may_be_q3rally {
            tracing::error!(
                ?peer,
                cause,
                "refused an unsigned match report. If it came from Q3Rally, THAT SERVER HAS DELETED THE MATCH and will \
                 delete the next: set its sv_ladderApiKey to a key whose signature is `none`"
            );
        } else {
            tracing::warn!(?peer, cause, "refused an HTTP request");
        }
    }
}

fn check_timestamp(headers: &HeaderMap, now_ms: i64) -> Result<&str, Rejection> {
    let timestamp = text(headers, TIMESTAMP);
    let fault = match timestamp.map(|text| (text, text.parse::<i64>())) {
        Some((text, Ok(sent_ms))) if sent_ms.abs_diff(now_ms) <= MAX_CLOCK_SKEW_MS.unsigned_abs() => return Ok(text),
        Some((_, Ok(_))) => "is over 5 minutes off, or not in milliseconds",
        Some((_, Err(_))) => "is not a number of Unix milliseconds",
        None => "is missing",
    };
    Err(unauthorized(format!(
        "bad timestamp: {TIMESTAMP} {fault}; the server's time is {now_ms} ({})",
        rfc3339(now_ms)
    )))
}

fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    std::str::from_utf8(headers.get(name)?.as_bytes()).ok().map(str::trim)
}

fn peer(parts: &Parts) -> Option<SocketAddr> {
    parts.extensions.get::<ConnectInfo<SocketAddr>>().map(|info| info.0)
}

fn unauthorized(message: impl Into<String>) -> Rejection {
    Rejection::new(StatusCode::UNAUTHORIZED, message)
}
