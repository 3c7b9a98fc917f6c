//! What can be wrong with one setting. A [`ConfigError`](crate::ConfigError) lists these as text, so none holds a key.

use std::{io, path::PathBuf};

/// Why a setting cannot take a value, or a line of a `.cfg` file cannot be followed.
#[derive(Debug, thiserror::Error)]
pub(super) enum SettingError {
    #[error("there is no such setting")]
    UnknownName,
    #[error("it is not UTF-8")]
    NotUtf8,
    #[error("{0:?} is neither 1 nor 0")]
    NotASwitch(String),
    #[error("{0:?} is not a whole number of 0 or more")]
    NotAWholeNumber(String),
    #[error("{0:?} is not a number")]
    NotANumber(String),
    #[error("{0:?} is not off, crashes or all")]
    NotAKindOfStacks(String),
    #[error("{0:?} is not key=value")]
    NotALabel(String),
    #[error("cannot read {}: {cause}", .path.display())]
    Unreadable { path: PathBuf, cause: io::Error },
    #[error("{} has several lines, but must hold only the secret", .0.display())]
    SeveralLines(PathBuf),
    #[error("exec {} goes round in a circle", .0.escape_debug())]
    CircularExec(String),
    #[error("{variable}: {cause}")]
    InVariable { variable: String, cause: Box<Self> },
}

/// Why the SDK cannot connect to an endpoint as it is set up.
#[derive(Debug, thiserror::Error)]
pub(super) enum EndpointError {
    #[error("endpoint: a URL cannot carry a user or a password")]
    HasCredentials,
    #[error("endpoint: {0:?} is not of the form http://HOST:PORT or https://HOST:PORT")]
    Malformed(String),
    #[error("endpoint: {0} is plain text to another machine; use https://, or set MATCHSPOOL_ALLOW_PLAINTEXT=1")]
    PlainText(String),
    #[cfg(feature = "tls")]
    #[error("ca_file: {}: {cause}", .path.display())]
    UnreadableCaFile { path: PathBuf, cause: io::Error },
    #[cfg(feature = "tls")]
    #[error("ca_file: {}: it holds no PEM certificate", .0.display())]
    NoCertificate(PathBuf),
    #[cfg(feature = "tls")]
    #[error("endpoint: cannot set up TLS: {}", crate::background::causes(.0))]
    Tls(tonic::transport::Error),
    #[cfg(not(feature = "tls"))]
    #[error("endpoint: https://{host} needs the SDK's feature `tls`")]
    TlsNotBuilt { host: String },
}
