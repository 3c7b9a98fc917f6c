//! Addresses within the dashboard, with every part escaped.

use std::collections::BTreeMap;

use axum::{extract::Query, http::Uri};
use maud::Render;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::params::DEFAULT_PROJECT;

/// Carries the two ids that a browser would resolve away in a path, `.` and `..`.
pub(super) const ID: &str = "id";

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

#[derive(Clone)]
pub(super) struct Address {
    /// It is escaped already.
    path: String,
    params: BTreeMap<String, String>,
}

impl Address {
    pub(super) fn new(path: &str) -> Self {
        Self { path: path.into(), params: BTreeMap::new() }
    }

    /// A page of `project`.
    pub(super) fn in_project(path: &str, project: &str) -> Self {
        Self::new(path).with("project", if project == DEFAULT_PROJECT { "" } else { project })
    }

    pub(super) fn of(uri: &Uri) -> Self {
        let mut params: BTreeMap<String, String> =
            Query::try_from_uri(uri).map(|Query(pairs)| pairs).unwrap_or_default();
        params.retain(|_, value| !value.is_empty());
        Self { path: uri.path().into(), params }
    }

    /// Adds a segment to the path.
    pub(super) fn join(mut self, segment: &str) -> Self {
        if matches!(segment, "." | "..") {
            return self.join("-").with(ID, segment);
        }
        self.path = format!("{}/{}", self.path, utf8_percent_encode(segment, ESCAPED));
        self
    }

    /// The same parameters on another path.
    pub(super) fn at(self, path: &str) -> Self {
        Self { path: path.into(), ..self }
    }

    /// Sets a parameter. An empty value removes it.
    pub(super) fn with(mut self, name: &str, value: &str) -> Self {
        match value {
            "" => self.params.remove(name),
            _ => self.params.insert(name.into(), value.into()),
        };
        self
    }

    pub(super) fn param(&self, name: &str) -> Option<&str> {
        self.params.get(name).map(String::as_str)
    }

    pub(super) fn params(&self) -> impl Iterator<Item = (&str, &str)> {
        self.params.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    pub(super) fn url(&self) -> String {
        let mut url = self.path.clone();
        for (index, (name, value)) in self.params().enumerate() {
            url.push(if index == 0 { '?' } else { '&' });
            url.extend(utf8_percent_encode(name, ESCAPED).chain(["="]).chain(utf8_percent_encode(value, ESCAPED)));
        }
        url
    }
}

impl Render for Address {
    fn render_to(&self, buffer: &mut String) {
        self.url().render_to(buffer);
    }
}
