//! One request for a page: what it may read, and how it links to other pages.

use std::collections::BTreeMap;

use matchspool_queue::ReadTxn;
use maud::{Markup, html};
use serde_json::{Value, value::RawValue};

use crate::{
    api::{ApiError, DEFAULT_PROJECT, Params},
    dashboard::{
        Link, Result,
        format::{self, raw, text},
        link,
    },
    views::{
        Facet, Page, Query,
        documents::{self, Collection},
    },
};

/// The rows of a list, unless the visitor sets a `limit`.
const PAGE_ROWS: usize = 25;

/// No list shows these fields, and they can be nearly all of a document.
const BULKY: [&str; 4] = ["ring", "events", "rollups", "backtrace"];

pub(super) struct Visit<'a> {
    pub(super) txn: &'a ReadTxn<'a>,
    pub(super) here: Link,
    /// From the path, on a page about one thing.
    pub(super) id: String,
    pub(super) project: String,
    /// Those that have sent anything.
    pub(super) projects: Vec<String>,
    /// What `/api/v1/status` answers.
    pub(super) status: &'a Value,
    pub(super) now_ms: i64,
}

impl<'a> Visit<'a> {
    pub(super) fn new(
        txn: &'a ReadTxn<'a>,
        here: Link,
        id: String,
        projects: Vec<String>,
        status: &'a Value,
        now_ms: i64,
    ) -> Self {
        let usual = projects.iter().find(|name| *name == DEFAULT_PROJECT).or(projects.first());
        let project = here.param("project").or(usual.map(String::as_str)).unwrap_or(DEFAULT_PROJECT).to_owned();
        let id = here.param(link::ID).map_or(id, Into::into);
        Self { txn, here, id, project, projects, status, now_ms }
    }

    /// The list that the visitor asks for.
    pub(super) fn asked(&self, params: Params, facets: &[Facet]) -> Result<Query> {
        let query = params.query(facets)?;
        let limit = if self.here.param("limit").is_some() { query.limit } else { PAGE_ROWS };
        Ok(Query { project: self.project.clone(), limit, ..query })
    }

    /// The newest `limit` of a list.
    pub(super) fn latest(&self, limit: usize, filters: &[(Facet, &str)]) -> Query {
        let mut filters: Vec<_> = filters.iter().map(|(facet, value)| (*facet, (*value).to_owned())).collect();
        filters.sort();
        Query { project: self.project.clone(), limit, filters, ..Query::default() }
    }

    pub(super) fn list(&self, collection: Collection, query: &Query) -> Result<Vec<Value>> {
        Ok(rows(&documents::list(self.txn, collection, query)?))
    }

    /// The whole document that the page is about. `noun` begins a sentence.
    pub(super) fn subject(&self, collection: Collection, noun: &str) -> Result<Value> {
        let stored = documents::get(self.txn, &self.project, collection, &self.id)?.and_then(|stored| stored.json());
        stored.and_then(|json| serde_json::from_str(json.get()).ok()).ok_or_else(|| self.missing(noun))
    }

    pub(super) fn missing(&self, noun: &str) -> ApiError {
        ApiError::NotFound(format!("{noun} “{}”", format::tame(&self.id)))
    }

    /// Another page of the same project.
    pub(super) fn to(&self, path: &str) -> Link {
        Link::new(path).with("project", if self.project == DEFAULT_PROJECT { "" } else { &self.project })
    }

    /// This page from its beginning, with one parameter changed.
    pub(super) fn again(&self, name: &str, value: &str) -> Link {
        self.here.clone().with("cursor", "").with("from", "").with(name, value)
    }

    /// An id that leads to its page under `path`.
    pub(super) fn named(&self, path: &str, id: &Value) -> Markup {
        html! { @if id.is_string() { a href=(self.to(path).join(raw(id))) { (text(id)) } } @else { (format::NONE) } }
    }

    /// How long ago, with the time itself on hover.
    pub(super) fn ago(&self, time: &Value) -> Markup {
        html! {
            @if let Some(unix_ms) = format::unix_ms(time) {
                time datetime=(raw(time)) title=(format::date(time)) { (format::ago(self.now_ms - unix_ms)) }
            } @else { (format::NONE) }
        }
    }
}

/// A page's items, less their bulky fields.
pub(super) fn rows(page: &Page) -> Vec<Value> {
    let slim = |item: &RawValue| {
        let fields: BTreeMap<String, &RawValue> = serde_json::from_str(item.get()).unwrap_or_default();
        let kept = fields.into_iter().filter(|(name, _)| !BULKY.contains(&name.as_str()));
        Value::Object(kept.map(|(name, json)| (name, serde_json::from_str(json.get()).unwrap_or_default())).collect())
    };
    page.items.iter().map(|item| slim(item)).collect()
}
