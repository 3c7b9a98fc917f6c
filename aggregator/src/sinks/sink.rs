//! What an operator decides about one sink.

use std::{fmt, time::Duration};

use axum::http::{HeaderMap, Uri};

use crate::{
    Item, ItemKind,
    otlp::{Encoding, Logs},
    sinks::{
        ClickHouseLogin, MatchApiTerms, WebhookSecret, clickhouse::ClickHouse, http::Base, match_api::MatchApi,
        postgrest::Postgrest, protocol::Protocol, sentry::Sentry, webhook::Webhook,
    },
};

/// A receiver of items.
#[derive(Clone)]
#[non_exhaustive]
pub struct Sink {
    /// Names its outbox, so it must stay the same across restarts.
    pub name: String,
    /// What it speaks.
    pub target: Target,
    /// Where it is. All but the host and port is treated as a secret.
    pub url: Uri,
    /// Sent with every request, and treated as secrets.
    pub headers: HeaderMap,
    /// What it gets.
    pub kinds: Vec<ItemKind>,
    /// Whose items it gets; empty for everyone's.
    pub projects: Vec<String>,
    /// Past this, its oldest waiting items are dropped, matches and crashes last.
    pub quota_bytes: u64,
    /// How long one request may take.
    pub timeout: Duration,
    /// How many requests may be under way at once.
    pub concurrency: usize,
}

/// The protocols that a sink can speak.
#[derive(Clone)]
#[non_exhaustive]
pub enum Target {
    /// Standard Webhooks. Without a secret, requests are not signed.
    Webhook(Option<WebhookSecret>),
    /// Another service's `POST /v1/matches`.
    MatchApi(MatchApiTerms),
    /// PostgREST or Supabase, with its key.
    Postgrest(Option<String>),
    /// Sentry, with a DSN's public key. See [`Target::sentry`].
    Sentry(String),
    /// ClickHouse over HTTP.
    ClickHouse(ClickHouseLogin),
    /// OTLP log records.
    OtlpLogs(Encoding),
}

impl Sink {
    /// A sink with the defaults of its target.
    pub fn new(name: impl Into<String>, target: Target, url: Uri) -> Self {
        Self {
            name: name.into(),
            kinds: target.default_kinds().to_vec(),
            target,
            url,
            headers: HeaderMap::new(),
            projects: Vec::new(),
            quota_bytes: 1 << 30,
            timeout: Duration::from_secs(15),
            concurrency: 1,
        }
    }

    pub(crate) fn wants(&self, item: &Item) -> bool {
        self.kinds.contains(&item.kind) && (self.projects.is_empty() || self.projects.contains(&item.origin.project))
    }

    pub(super) fn protocol(&self) -> Box<dyn Protocol> {
        let url = self.url.clone();
        match self.target.clone() {
            Target::Webhook(secret) => Box::new(Webhook { url, secret }),
            Target::MatchApi(terms) => Box::new(MatchApi { base: Base::new(&url, "/v1/matches"), terms }),
            Target::Postgrest(key) => Box::new(Postgrest::new(Base::new(&url, ""), key)),
            Target::Sentry(key) => Box::new(Sentry { url, key }),
            Target::ClickHouse(login) => Box::new(ClickHouse { base: Base::new(&url, ""), login }),
            Target::OtlpLogs(encoding) => Box::new(Logs { url, encoding }),
        }
    }

    /// What a receiver is told, and so could repeat in an answer.
    pub(super) fn secrets(&self) -> Vec<String> {
        let mut secrets = super::http::secrets(&self.url, &self.headers);
        secrets.extend(match &self.target {
            Target::MatchApi(MatchApiTerms { key, .. }) | Target::Sentry(key) => Some(key.clone()),
            Target::Postgrest(secret) | Target::ClickHouse(ClickHouseLogin { password: secret, .. }) => secret.clone(),
            Target::Webhook(_) | Target::OtlpLogs(_) => None,
        });
        secrets
    }
}

impl Target {
    /// Its `type` in the config file and the API.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Webhook(_) => "webhook",
            Self::MatchApi(_) => "match_api",
            Self::Postgrest(_) => "postgrest",
            Self::Sentry(_) => "sentry",
            Self::ClickHouse(_) => "clickhouse",
            Self::OtlpLogs(_) => "otlp",
        }
    }

    /// What it can be given.
    pub fn possible_kinds(&self) -> &'static [ItemKind] {
        match self {
            Self::Webhook(_) | Self::Postgrest(_) | Self::ClickHouse(_) => &ItemKind::ALL,
            Self::MatchApi(_) => &[ItemKind::Match, ItemKind::Heartbeat],
            Self::Sentry(_) => &[ItemKind::Crash, ItemKind::Diagnostic],
            Self::OtlpLogs(_) => &[ItemKind::Crash, ItemKind::Diagnostic, ItemKind::Event],
        }
    }

    fn default_kinds(&self) -> &'static [ItemKind] {
        match self {
            Self::Webhook(_) => &[ItemKind::Match, ItemKind::Crash],
            Self::MatchApi(_) => &[ItemKind::Match],
            Self::Sentry(_) | Self::OtlpLogs(_) => &[ItemKind::Crash, ItemKind::Diagnostic],
            Self::Postgrest(_) | Self::ClickHouse(_) => &ItemKind::ALL,
        }
    }
}

impl fmt::Debug for Sink {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Sink({}, {})", self.name, self.target.name())
    }
}
