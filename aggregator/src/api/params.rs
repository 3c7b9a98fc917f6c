//! Reading a list's query string. A parameter that a list does not know is an error, since ignoring a filter would
//! answer another question than the one asked.

use std::collections::BTreeMap;

use axum::{extract::FromRequestParts, http::request::Parts};

use crate::{
    api::ApiError,
    views::{Facet, Query},
};

const DEFAULT_LIMIT: usize = 50;
const MAX_LIMIT: usize = 1000;
const COMMON: [&str; 5] = ["project", "limit", "cursor", "since", "until"];

/// A request's query parameters. Empty ones count as absent, as a form sends them.
pub(crate) struct Params(BTreeMap<String, String>);

impl<S: Sync> FromRequestParts<S> for Params {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, ApiError> {
        let parsed = axum::extract::Query::<BTreeMap<String, String>>::try_from_uri(&parts.uri);
        let mut params = parsed.map_err(|rejection| ApiError::BadRequest(rejection.body_text()))?.0;
        params.retain(|_, value| !value.is_empty());
        Ok(Self(params))
    }
}

impl Params {
    /// Takes out a parameter that is the route's own.
    pub(crate) fn take(&mut self, name: &str) -> Option<String> {
        self.0.remove(name)
    }

    /// Reads the rest, for a list that can be filtered by `facets`.
    pub(crate) fn query(mut self, facets: &[Facet]) -> Result<Query, ApiError> {
        let mut filters = Vec::new();
        for facet in Facet::ALL.into_iter().filter(|facet| facets.contains(facet)) {
            filters.extend(self.take(facet.name()).map(|value| (facet, value)));
        }
        let limit = |text: &str| text.parse().ok().filter(|limit| (1..=MAX_LIMIT).contains(limit));
        let cursor = |text: &str| hex::decode(text).ok().map(|bytes| bytes[..].into());
        // An unescaped `+` in an offset arrives as a space.
        let time = |text: &str| text.replace(' ', "+").parse().ok().map(jiff::Timestamp::as_microsecond);
        let query = Query {
            project: self.take("project").unwrap_or_else(|| "default".into()),
            limit: self.parse("limit", "a number from 1 to 1000", limit)?.unwrap_or(DEFAULT_LIMIT),
            cursor: self.parse("cursor", "the `next` of the page before", cursor)?,
            since_unix_us: self.parse("since", "an RFC 3339 time", time)?,
            until_unix_us: self.parse("until", "an RFC 3339 time", time)?,
            filters,
        };
        match self.0.keys().next() {
            None => Ok(query),
            Some(unknown) => {
                let known: Vec<&str> = COMMON.into_iter().chain(facets.iter().map(|facet| facet.name())).collect();
                Err(ApiError::BadRequest(format!(
                    "unknown parameter {unknown:?}; this route takes {}",
                    known.join(", ")
                )))
            }
        }
    }

    /// Takes out a parameter and reads it. `expected` completes "must be".
    pub(crate) fn parse<T>(
        &mut self,
        name: &str,
        expected: &str,
        read: impl FnOnce(&str) -> Option<T>,
    ) -> Result<Option<T>, ApiError> {
        let mistake = |text: &str| ApiError::BadRequest(format!("{name} must be {expected}, not {text:?}"));
        self.take(name).map(|text| read(&text).ok_or_else(|| mistake(&text))).transpose()
    }
}
