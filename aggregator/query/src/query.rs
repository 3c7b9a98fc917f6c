//! Asking for a page of a list.

use std::{collections::BTreeMap, ops::RangeInclusive};

use matchspool_model::{DataKind, Facet};
use matchspool_queue::{Key, KeyRange};

use crate::page::Cursor;

/// Which page of a list is wanted, and how the list is narrowed.
#[derive(Debug, Clone)]
pub struct Query {
    /// The most items on the page.
    pub limit: usize,
    /// Where the page before ended.
    pub cursor: Option<Cursor>,
    /// The value that each of these facets must have.
    pub facets: BTreeMap<Facet, String>,
    /// Only what is from this time on.
    pub since_unix_us: Option<i64>,
    /// Only what is before this time.
    pub until_unix_us: Option<i64>,
}

/// What a list can be narrowed by.
#[derive(Debug, Clone, Copy)]
pub struct Filters {
    /// Its facets, the most selective first.
    pub facets: &'static [Facet],
    /// Whether it takes `since` and `until`. A list of running totals has no times to go by.
    pub by_time: bool,
}

/// The type of a list's items.
pub trait Listed {
    /// What that list can be narrowed by.
    fn filters() -> Filters;
}

impl Filters {
    /// Those of the list of one kind of data.
    pub fn of(kind: DataKind) -> Self {
        Self { facets: kind.filters(), by_time: true }
    }
}

impl Query {
    /// The first `limit` items of a list.
    pub fn first(limit: usize) -> Self {
        Self { limit, cursor: None, facets: BTreeMap::new(), since_unix_us: None, until_unix_us: None }
    }

    /// The same query, for only those items whose `facet` is `value`.
    pub fn with(mut self, facet: Facet, value: &str) -> Self {
        self.facets.insert(facet, value.to_owned());
        self
    }

    /// The value that `facet` must have, if the query narrows by it.
    pub fn value_of(&self, facet: Facet) -> Option<&str> {
        self.facets.get(&facet).map(String::as_str)
    }

    pub(crate) fn allows(&self, facet: Facet, value: &str) -> bool {
        self.value_of(facet).is_none_or(|wanted| wanted == value)
    }

    /// Whether anything from `first_unix_us` through `last_unix_us` is within the query's time.
    pub(crate) fn overlaps(&self, first_unix_us: i64, last_unix_us: i64) -> bool {
        self.since_unix_us.is_none_or(|since| last_unix_us >= since)
            && self.until_unix_us.is_none_or(|until| first_unix_us < until)
    }

    /// The times that are within the query's.
    pub(crate) fn unix_us(&self) -> RangeInclusive<i64> {
        self.since_unix_us.unwrap_or(i64::MIN)..=self.until_unix_us.map_or(i64::MAX, |until| until.saturating_sub(1))
    }

    /// The column of a segment that each of the query's facets is in, with the text that it must have.
    pub(crate) fn column_texts(&self) -> Vec<(&'static str, &str)> {
        self.facets.iter().map(|(facet, value)| (column_of(*facet), value.as_str())).collect()
    }

    /// The keys under `prefix` that the earlier pages have left, highest first. The cursor is what follows the prefix.
    pub(crate) fn highest_first(&self, prefix: &Key) -> KeyRange {
        let range = KeyRange::under(prefix).reversed();
        match &self.cursor {
            Some(Cursor(end)) => range.before(prefix.clone().join(end)),
            None => range,
        }
    }

    /// The same within the query's time, for keys in which a time follows `prefix`.
    pub(crate) fn newest_first(&self, prefix: &Key) -> KeyRange {
        let mut range = self.highest_first(prefix);
        if let Some(since) = self.since_unix_us {
            range = range.from(prefix.clone().signed(since));
        }
        if let Some(until) = self.until_unix_us {
            range = range.before(prefix.clone().signed(until));
        }
        range
    }
}

/// The column of a segment that has `facet`.
pub(crate) fn column_of(facet: Facet) -> &'static str {
    match facet {
        Facet::Match => "match_id",
        Facet::Player => "player_id",
        other => other.name(),
    }
}
