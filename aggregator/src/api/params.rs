//! Reading a list's query string. A parameter that a list does not know is an error, since ignoring a filter would
//! answer another question than the one asked.

use std::collections::BTreeMap;

use axum::{extract::FromRequestParts, http::request::Parts};

use crate::{
    api::ApiError,
    views::{Facet, Query},
};

pub(crate) const DEFAULT_PROJECT: &str = "default";

const DEFAULT_LIMIT: usize = 50;
const MAX_LIMIT: usize = 1000;

/// A request's query parameters. Empty ones count as absent, as a form sends them.
pub(crate) struct Params {
    given: BTreeMap<String, String>,
    /// What the route has asked for so far.
    known: Vec<&'static str>,
}

impl<S: Sync> FromRequestParts<S> for Params {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, ApiError> {
        let parsed = axum::extract::Query::<Vec<(String, String)>>::try_from_uri(&parts.uri);
        let pairs = parsed.map_err(|rejection| ApiError::BadRequest(rejection.body_text()))?.0;
        let mut given = BTreeMap::new();
        for (name, value) in pairs.into_iter().filter(|(_, value)| !value.is_empty()) {
            if given.insert(name.clone(), value).is_some() {
                return Err(ApiError::BadRequest(format!("the parameter {name:?} is given twice")));
            }
        }
        Ok(Self { given, known: Vec::new() })
    }
}

impl Params {
    /// Takes out a parameter that is the route's own.
    pub(crate) fn take(&mut self, name: &'static str) -> Option<String> {
        if !self.known.contains(&name) {
            self.known.push(name);
        }
        self.given.remove(name)
    }

    /// Leaves out a parameter that has been read elsewhere.
    pub(crate) fn without(mut self, name: &str) -> Self {
        self.given.remove(name);
        self
    }

    /// Reads the rest, for a list that can be filtered by `facets`.
    pub(crate) fn query(mut self, facets: &[Facet]) -> Result<Query, ApiError> {
        // An unescaped `+` in an offset arrives as a space.
        let time = |text: &str| text.replace(' ', "+").parse().ok().map(jiff::Timestamp::as_microsecond);
        let since_unix_us = self.parse("since", "an RFC 3339 time", time)?;
        let until_unix_us = self.parse("until", "an RFC 3339 time", time)?;
        Ok(Query { since_unix_us, until_unix_us, ..self.timeless_query(facets)? })
    }

    /// The same without `since` and `until`.
    pub(crate) fn timeless_query(mut self, facets: &[Facet]) -> Result<Query, ApiError> {
        let mut filters = Vec::new();
        for facet in Facet::ALL.into_iter().filter(|facet| facets.contains(facet)) {
            filters.extend(self.take(facet.name()).map(|value| (facet, value)));
        }
        let limit = |text: &str| text.parse().ok().filter(|limit| (1..=MAX_LIMIT).contains(limit));
        let cursor = |text: &str| hex::decode(text).ok().map(|bytes| bytes[..].into());
        let query = Query {
            project: self.take("project").unwrap_or_else(|| DEFAULT_PROJECT.into()),
            limit: self.parse("limit", "a number from 1 to 1000", limit)?.unwrap_or(DEFAULT_LIMIT),
            cursor: self.parse("cursor", "the `next` of the page before", cursor)?,
            filters,
            ..Query::default()
        };
        self.finish().map(|()| query)
    }

    /// Reads the rest, for a route that takes nothing but the project.
    pub(crate) fn project(mut self) -> Result<String, ApiError> {
        let project = self.take("project").unwrap_or_else(|| DEFAULT_PROJECT.into());
        self.finish().map(|()| project)
    }

    /// Refuses whatever has not been taken.
    pub(crate) fn finish(self) -> Result<(), ApiError> {
        let Some(unknown) = self.given.keys().next() else { return Ok(()) };
        let known = self.known.join(", ");
        Err(ApiError::BadRequest(format!("unknown parameter {unknown:?}; this route takes {known}")))
    }

    /// Takes out a parameter and reads it. `expected` completes "must be".
    pub(crate) fn parse<T>(
        &mut self,
        name: &'static str,
        expected: &str,
        read: impl FnOnce(&str) -> Option<T>,
    ) -> Result<Option<T>, ApiError> {
        let mistake = |text: &str| ApiError::BadRequest(format!("{name} must be {expected}, not {text:?}"));
        self.take(name).map(|text| read(&text).ok_or_else(|| mistake(&text))).transpose()
    }
}
