//! Standard Webhooks: one signed item a request.

use base64::{
    Engine,
    prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD},
};
use hmac::{Hmac, KeyInit, Mac};
use http::Uri;
use matchspool_model::{documents::Document, values::Time};
use serde::Serialize;
use sha2::Sha256;

use crate::{
    judgement::{Judgement, Route, Verdict},
    sinks::{
        outgoing::Outgoing,
        protocol::{ONLY_ROUTE, Parcel, Protocol, join, json_bytes},
    },
    transport::{Request, Response},
};

/// The keys with which a webhook is signed: one, or several while a key is being replaced.
#[derive(Clone)]
pub struct WebhookSecret(Vec<Hmac<Sha256>>);

pub(in crate::sinks) struct Webhook {
    url: Uri,
    secret: Option<WebhookSecret>,
}

/// The body of a request.
#[derive(Serialize)]
struct Payload {
    r#type: &'static str,
    timestamp: Time,
    data: Document,
}

impl WebhookSecret {
    /// Reads `whsec_` and base64, or several of those with spaces between them.
    pub fn parse(text: &str) -> Result<Self, String> {
        let key = |text: &str| {
            let digits = text.strip_prefix("whsec_").unwrap_or(text).trim_end_matches('=');
            let bytes = BASE64_STANDARD_NO_PAD.decode(digits).ok().filter(|bytes| !bytes.is_empty())?;
            Hmac::new_from_slice(&bytes).ok()
        };
        let keys = text.split_whitespace().map(key).collect::<Option<Vec<_>>>().filter(|keys| !keys.is_empty());
        keys.map(Self).ok_or_else(|| "expected whsec_ and base64, as `matchspool keygen` prints it".into())
    }

    fn sign(&self, id: &str, timestamp: &str, body: &[u8]) -> String {
        let signatures = self.0.iter().map(|key| {
            let mac = key.clone().chain_update(format!("{id}.{timestamp}.")).chain_update(body);
            format!("v1,{}", BASE64_STANDARD.encode(mac.finalize().into_bytes()))
        });
        signatures.collect::<Vec<_>>().join(" ")
    }
}

impl Webhook {
    pub(in crate::sinks) fn new(url: &Uri, secret: Option<WebhookSecret>) -> Self {
        Self { url: url.clone(), secret }
    }
}

impl Protocol for Webhook {
    fn encode(&self, item: Outgoing<'_>) -> (Route, Vec<u8>) {
        let payload = Payload { r#type: item.kind.name(), timestamp: item.time, data: item.document };
        (ONLY_ROUTE, json_bytes(&payload))
    }

    fn request(&self, _: Route, parcels: &[Parcel], now_ms: i64) -> Request {
        let (id, timestamp) = (&parcels[0].idempotency_key, (now_ms / 1000).to_string());
        let request = Request::post(&self.url, "application/json", join(parcels, b""));
        let request = request.header("webhook-id", id).header("webhook-timestamp", &timestamp);
        match self.secret.as_ref().map(|secret| secret.sign(id, &timestamp, &request.body)) {
            Some(signature) => request.header("webhook-signature", signature),
            None => request,
        }
    }

    fn judge(&mut self, _: Route, response: &Response, now_ms: i64) -> Judgement {
        let usual = Judgement::usual(response, now_ms);
        if response.status == 410 { usual.with_verdict(Verdict::Gone) } else { usual }
    }
}
