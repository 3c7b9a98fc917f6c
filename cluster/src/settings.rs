//! What an operator decides about NATS.

use std::{str::FromStr, sync::Arc, time::Duration};

use async_nats::{ConnectOptions, ServerAddr, rustls::ClientConfig};

/// How to reach NATS, and how to make the streams if they are not there.
#[derive(Clone)]
pub struct Settings {
    /// Any one of them is enough to find the rest of their cluster.
    pub servers: Servers,
    /// Who this process is to NATS.
    pub credentials: Credentials,
    /// Makes the TLS settings, from their files as they are now.
    pub tls: Arc<dyn Fn() -> Result<ClientConfig, String> + Send + Sync>,
    /// How many servers keep each stream. `None` is three in a cluster, and otherwise one.
    pub replicas: Option<usize>,
    /// The most that each stream holds.
    pub stream_bytes: u64,
    /// How long results stay in their stream.
    pub history: Duration,
}

/// `nats://` or `tls://` URLs, separated by commas.
#[derive(Debug, Clone)]
pub struct Servers(pub(crate) Vec<ServerAddr>);

/// The ways to log in to NATS.
#[derive(Clone, Default)]
pub struct Credentials(Login);

#[derive(Clone, Default)]
enum Login {
    #[default]
    Anonymous,
    Password(String, String),
    Token(String),
    Seed(String),
    File(String),
}

impl Servers {
    /// Whether `text` is meant as such a list.
    pub fn is_meant(text: &str) -> bool {
        ["nats://", "tls://"].iter().any(|scheme| text.trim().starts_with(scheme))
    }

    /// Whether TLS is demanded, as it is of all servers if of any.
    pub fn is_encrypted(&self) -> bool {
        self.0.iter().any(ServerAddr::tls_required)
    }

    /// Whether a URL has a user, a password or a token in it.
    pub fn has_secret(&self) -> bool {
        self.0.iter().any(|server| server.username().is_some() || server.password().is_some())
    }

    /// Each server's name or address.
    pub fn hosts(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(ServerAddr::host)
    }
}

impl FromStr for Servers {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let expected = || "expected URLs such as nats://host:4222 or tls://host:4222, separated by commas".to_owned();
        let servers = text.split(',').map(str::trim).map(|url| {
            let server = url.parse::<ServerAddr>().ok().filter(|_| Self::is_meant(url));
            server.filter(|server| server.clone().into_inner().host_str().is_some_and(|host| !host.is_empty()))
        });
        servers.collect::<Option<_>>().map(Self).ok_or_else(expected)
    }
}

impl Credentials {
    /// A user's name and password.
    pub fn password(user: String, password: String) -> Self {
        Self(Login::Password(user, password))
    }

    /// A token that the server is configured with.
    pub fn token(token: String) -> Self {
        Self(Login::Token(token))
    }

    /// The text of a `.creds` file, or a user's NKey seed alone.
    pub fn key(text: String) -> Result<Self, String> {
        let is_seed = text.starts_with("SU") && text.bytes().all(|byte| byte.is_ascii_alphanumeric());
        let credentials = Self(if is_seed { Login::Seed(text) } else { Login::File(text) });
        credentials.options().map(|_| credentials)
    }

    pub(crate) fn options(&self) -> Result<ConnectOptions, String> {
        Ok(match self.0.clone() {
            Login::Anonymous => ConnectOptions::new(),
            Login::Password(user, password) => ConnectOptions::with_user_and_password(user, password),
            Login::Token(token) => ConnectOptions::with_token(token),
            Login::Seed(seed) => ConnectOptions::with_nkey(seed),
            Login::File(text) => ConnectOptions::with_credentials(&format!("{text}\n"))
                .map_err(|_| "expected the text of a .creds file, or a user's NKey seed")?,
        })
    }
}
