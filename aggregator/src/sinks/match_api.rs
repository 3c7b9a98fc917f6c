//! Another service's `POST /v1/matches`, and its `/v1/pings` for heartbeats.

use axum::http::Method;
use hmac::{Hmac, KeyInit, Mac};
use serde_json::{Value, json};
use sha2::Sha256;

use crate::{
    ItemKind,
    sinks::{
        Request, Response,
        http::{Base, escape},
        pace::Backoff,
        protocol::{Judgement, Outgoing, Parcel, Protocol, Route, Verdict, join, json_bytes},
    },
};

const MATCHES: Route = "v1/matches";
const PINGS: Route = "v1/pings";
const POLL: Route = "poll";

const POLL_WAIT_MS: std::ops::RangeInclusive<f64> = 1000.0..=300_000.0;

/// How a match API is spoken to.
#[derive(Clone, Default)]
pub struct MatchApiTerms {
    /// The bearer key.
    pub key: String,
    /// Signs requests. Without one, the key does.
    pub signing_secret: Option<String>,
    /// Whether the signature covers the timestamp, in the `v2=` form.
    pub timestamped: bool,
    /// Whether a match that was answered 202 is asked after until it is accepted.
    pub poll: bool,
}

pub(super) struct MatchApi {
    pub(super) base: Base,
    pub(super) terms: MatchApiTerms,
}

impl Protocol for MatchApi {
    fn backoff(&self) -> Backoff {
        Backoff { first_ms: 5000, longest_ms: 300_000 }
    }

    fn encode(&self, item: Outgoing<'_>) -> (Route, Vec<u8>) {
        let (server, mut document) = (&item.origin.server, item.document);
        if item.kind == ItemKind::Heartbeat {
            let ping = json!({
                "server": {"id": server.id, "name": server.name, "host": server.host, "build": server.build},
                "matchId": document["runId"],
                "playerCount": document["playerCount"],
                "fps": document["fps"],
                "frameTimeMs": document["frameTime"]["meanMs"],
            });
            return (PINGS, json_bytes(&ping));
        }
        // These two are this aggregator's own. The receiver tells servers apart by `server`.
        if let Some(fields) = document.as_object_mut() {
            fields.retain(|field, _| !["project", "serverId"].contains(&field.as_str()));
            if let Some(named) = fields.entry("server").or_insert(json!({})).as_object_mut() {
                named.entry("id").or_insert(json!(server.id));
            }
        }
        (MATCHES, json_bytes(&document))
    }

    fn request(&self, route: Route, parcels: &[Parcel], now_ms: i64) -> Request {
        let request = if route == POLL {
            let path = format!("{MATCHES}/{}", escape(&parcels[0].key));
            Request { method: Method::GET, ..Request::post(self.base.url(&path, &[]), "application/json", "") }
        } else {
            let request = Request::post(self.base.url(route, &[]), "application/json", join(parcels, b""));
            let signature = self.sign(&request.body, now_ms);
            request
                .header("x-q3r-timestamp", now_ms.to_string())
                .header("x-q3r-signature", signature)
                .header("idempotency-key", &parcels[0].idempotency_key)
        };
        request.header("authorization", format!("Bearer {}", self.terms.key))
    }

    fn judge(&mut self, route: Route, response: &Response, now_ms: i64) -> Judgement {
        let usual = Judgement::usual(response, now_ms);
        let answer: Value = serde_json::from_slice(&response.body).unwrap_or_default();
        match usual.verdict {
            // The 202 said that it is stored. Behind a load balancer, this may be another collector.
            _ if route == POLL && response.status == 404 => usual.but(Verdict::Delivered),
            Verdict::Delivered if answer["status"] == "rejected" => {
                Judgement::new(Verdict::Refused, format!("{}: {answer}", usual.summary))
            }
            Verdict::Delivered
                if self.terms.poll && route != PINGS && (response.status == 202 || answer["status"] == "queued") =>
            {
                let asked_ms = answer["nextPollAfter"].as_f64().unwrap_or(5.0) * 1000.0;
                let wait_ms = asked_ms.clamp(*POLL_WAIT_MS.start(), *POLL_WAIT_MS.end()) as i64;
                usual.but(Verdict::Continue { route: POLL, wait_ms })
            }
            _ => usual,
        }
    }
}

impl MatchApi {
    fn sign(&self, body: &[u8], now_ms: i64) -> String {
        let MatchApiTerms { key, signing_secret, timestamped, .. } = &self.terms;
        let (form, prefix) = if *timestamped { ("v2=", format!("{now_ms}.")) } else { ("", String::new()) };
        // HMAC takes keys of every length.
        let mac = Hmac::<Sha256>::new_from_slice(signing_secret.as_ref().unwrap_or(key).as_bytes());
        let digest = mac.map(|mac| mac.chain_update(prefix).chain_update(body).finalize().into_bytes());
        format!("{form}{}", digest.map(hex::encode).unwrap_or_default())
    }
}
