//! One request for a page: what it may read, and how it links to other pages.

use matchspool_model::{Facet, values::Time};
use matchspool_query::{DocumentType, Filters, ProjectSnapshot, Query, Snapshot, Status};
use maud::{Markup, html};

use super::{
    address::Address,
    format::{self, printable, text},
};
use crate::{
    backend::Backend,
    error::{Result, WebError},
    params::{DEFAULT_PROJECT, Params},
};

/// The rows of a list, unless the visitor sets a `limit`.
const PAGE_ROWS: usize = 25;

pub(super) struct Visit<'a> {
    pub(super) backend: &'a Backend,
    pub(super) snapshot: &'a Snapshot<'a>,
    /// The project that the page is about.
    pub(super) project: ProjectSnapshot<'a>,
    /// The projects that have sent anything.
    pub(super) projects: &'a [String],
    pub(super) status: &'a Status,
    /// On a page about one thing, the id of that thing.
    pub(super) id: &'a str,
    pub(super) here: &'a Address,
}

/// The project that the address names, or else the one that a visitor most likely means.
pub(super) fn chosen_project<'a>(here: &'a Address, projects: &'a [String]) -> &'a str {
    let usual = projects.iter().find(|name| *name == DEFAULT_PROJECT).or(projects.first());
    here.param("project").or(usual.map(String::as_str)).unwrap_or(DEFAULT_PROJECT)
}

/// Says that there is nothing called `id`. `noun` begins the sentence.
pub(super) fn not_found(noun: &str, id: &str) -> WebError {
    WebError::NotFound(format!("{noun} “{}”", printable(id)))
}

impl Visit<'_> {
    pub(super) fn now_ms(&self) -> i64 {
        self.snapshot.now_ms()
    }

    /// The page of a list that the visitor asks for.
    pub(super) fn query(&self, params: Params, facets: &'static [Facet]) -> Result<Query> {
        let mut query = params.into_list_request(Filters { facets, by_time: true })?.query;
        self.backend.hash_player_filter(self.project.name(), &mut query);
        if self.here.param("limit").is_none() {
            query.limit = PAGE_ROWS;
        }
        Ok(query)
    }

    /// The document that the page is about. `noun` begins the sentence which says that there is none.
    pub(super) fn subject<D: DocumentType>(&self, noun: &str) -> Result<D> {
        self.project.get(self.id)?.ok_or_else(|| not_found(noun, self.id))
    }

    /// Another page of the same project.
    pub(super) fn to(&self, path: &str) -> Address {
        Address::in_project(path, self.project.name())
    }

    /// This page from its beginning, with one parameter changed.
    pub(super) fn again(&self, name: &str, value: &str) -> Address {
        self.here.clone().with("cursor", "").with("from", "").with(name, value)
    }

    /// An id that links to its page under `path`.
    pub(super) fn linked_id(&self, path: &str, id: &str) -> Markup {
        html! { a href=(self.to(path).join(id)) { (text(id)) } }
    }

    /// How long ago it was, with the time itself on hover.
    pub(super) fn ago(&self, time: impl Into<Option<Time>>) -> Markup {
        let time = time.into();
        html! {
            @if let Some((time, exact)) = time.zip(time.and_then(Time::text)) {
                time datetime=(exact) title=(format::date(time)) { (format::ago(self.now_ms() - time.unix_ms())) }
            } @else { (format::NONE) }
        }
    }
}
