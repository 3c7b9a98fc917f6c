//! Messages for the game's developers.

use matchspool_proto::v1;

use crate::{
    Value,
    value::{cut, cut_name},
};

const MAX_MESSAGE_BYTES: usize = 16 << 10;
const MAX_FIELDS: usize = 64;

/// A message with a severity, tags and extra fields.
///
/// ```
/// # use matchspool_sdk::{Diagnostic, Severity, Telemetry};
/// # let telemetry = Telemetry::disabled();
/// telemetry.diagnostic(Diagnostic::new(Severity::Warning, "no path found").tag("map", "harbour").extra("node", 412));
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct Diagnostic(pub(crate) v1::Diagnostic);

/// How bad a [`Diagnostic`] is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Severity {
    /// Of use only while looking for a fault.
    Debug,
    /// Worth knowing.
    Info,
    /// Something is off, and the game carries on.
    Warning,
    /// Something failed.
    Error,
    /// The game cannot carry on.
    Fatal,
}

impl Diagnostic {
    /// Keeps the first 16 KiB of `message`.
    pub fn new(severity: Severity, message: &str) -> Self {
        let severity = match severity {
            Severity::Debug => v1::Severity::Debug,
            Severity::Info => v1::Severity::Info,
            Severity::Warning => v1::Severity::Warning,
            Severity::Error => v1::Severity::Error,
            Severity::Fatal => v1::Severity::Fatal,
        };
        let message = cut(message, MAX_MESSAGE_BYTES).to_owned();
        Self(v1::Diagnostic { severity: severity.into(), message, ..Default::default() })
    }

    /// Adds a short value to search by. The first 64 are kept.
    pub fn tag(mut self, key: &str, value: &str) -> Self {
        if self.0.tags.len() < MAX_FIELDS {
            self.0.tags.insert(cut_name(key).to_owned(), cut_name(value).to_owned());
        }
        self
    }

    /// Adds a value for whoever reads the diagnostic. The first 64 are kept, with up to 4 KiB of text each.
    pub fn extra<'a>(mut self, key: &str, value: impl Into<Value<'a>>) -> Self {
        if self.0.extra.len() < MAX_FIELDS {
            self.0.extra.insert(cut_name(key).to_owned(), value.into().to_wire());
        }
        self
    }
}
