//! What an operator decides about a collector.

use std::{fmt, time::Duration};

use ipnet::IpNet;

/// A collector's bounds.
#[derive(Debug, Clone)]
pub struct Config {
    /// The most ingest streams open at once.
    pub max_streams: usize,
    /// A stream is told to go away at about this age, so that new collectors get their share.
    pub max_stream_age: Duration,
    /// A stream that sends nothing for this long is told to go away.
    pub stream_idle_time: Duration,
    /// How long a stopping collector goes on forwarding.
    pub drain_time: Duration,
}

/// One game's data, and the keys that may add to it.
#[derive(Debug, Clone)]
pub struct Project {
    /// Names the project in storage and in the API.
    pub name: String,
    /// What player ids are hashed with.
    pub namespace: String,
    /// Whether display names are removed from reports.
    pub drop_display_names: bool,
    /// Any of these admits data.
    pub keys: Vec<ApiKey>,
}

/// A secret, and the terms on which it is accepted.
#[derive(Clone)]
pub struct ApiKey {
    /// The key itself.
    pub secret: String,
    /// Signs HTTP requests, if the key itself does not.
    pub signing_secret: Option<String>,
    /// Which signatures HTTP requests need.
    pub signature: HttpSignature,
    /// The networks from which it may be used; empty for all.
    pub allowed_networks: Vec<IpNet>,
    /// The sustained rate. A second's worth may come at once.
    pub records_per_second: u64,
}

/// Which signatures a key's HTTP requests need.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum HttpSignature {
    /// A signature of the body, or of the timestamp and the body.
    #[default]
    Body,
    /// Only a signature of the timestamp and the body.
    Timestamped,
    /// No signature and no timestamp.
    None,
}

impl ApiKey {
    /// A key on the default terms.
    pub fn new(secret: impl Into<String>) -> Self {
        Self {
            secret: secret.into(),
            signing_secret: None,
            signature: HttpSignature::default(),
            allowed_networks: Vec::new(),
            records_per_second: 50_000_000,
        }
    }
}

impl fmt::Debug for ApiKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ApiKey").field("signature", &self.signature).finish_non_exhaustive()
    }
}
