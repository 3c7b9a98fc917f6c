//! What can be wrong with a report.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A report keeps this many warnings, and a refusal lists this many errors.
const MAX_WARNINGS: usize = 64;
pub(super) const MAX_ERRORS: usize = 2048;

/// Something odd about a report that did not stop it from being scored.
#[derive(Clone, Debug, Deserialize, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Warning {
    /// A stable name such as `metrics/unknown`.
    pub code: String,
    /// What it is about, for a person.
    pub detail: String,
}

impl Warning {
    /// Makes a warning.
    pub fn new(code: impl Into<String>, detail: impl Into<String>) -> Self {
        Self { code: code.into(), detail: detail.into() }
    }

    /// A full list gives up its last entry, so that a sender's noise cannot hide what the pipeline adds later.
    pub(crate) fn add_to(self, warnings: &mut Vec<Self>) {
        if !warnings.contains(&self) {
            warnings.truncate(MAX_WARNINGS - 1);
            warnings.push(self);
        }
    }
}

/// One mistake in a report.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct FieldError {
    /// Where it is, such as `players[2].bestLap`; `$` for the document as a whole.
    pub path: String,
    /// What is wrong there.
    pub detail: String,
}

impl FieldError {
    /// Makes an error.
    pub fn new(path: impl Into<String>, detail: impl Into<String>) -> Self {
        Self { path: path.into(), detail: detail.into() }
    }
}

impl fmt::Display for FieldError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.path.as_str() {
            "$" => f.write_str(&self.detail),
            path => write!(f, "{path}: {}", self.detail),
        }
    }
}

/// Why a report was refused. Sending it again cannot help.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}", .errors.iter().map(ToString::to_string).collect::<Vec<_>>().join("; "))]
pub struct ReportError {
    pub(super) errors: Vec<FieldError>,
}

impl ReportError {
    /// Every mistake found; never empty.
    pub fn errors(&self) -> &[FieldError] {
        &self.errors
    }

    pub(super) fn whole(detail: String) -> Self {
        Self { errors: vec![FieldError::new("$", detail)] }
    }
}
