//! Asking a view for a page.

use matchspool_queue::{Key, KeyRange, Read, Result, Table};
use serde::Serialize;
use serde_json::{Value, value::RawValue};

/// A page stops growing at about this size, whatever its limit.
const MAX_PAGE_BYTES: usize = 16 << 20;

/// Something that a list can be filtered by. The most selective come first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Facet {
    /// A match or run id.
    Match,
    Session,
    Player,
    Fingerprint,
    Server,
    Enemy,
    Name,
    Kind,
    Severity,
    Mode,
    Build,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Query {
    pub(crate) project: String,
    pub(crate) limit: usize,
    /// Where the page before ended, in the view's own terms.
    pub(crate) cursor: Option<Key>,
    /// Sorted. All must hold.
    pub(crate) filters: Vec<(Facet, String)>,
    /// Inclusive.
    pub(crate) since_unix_us: Option<i64>,
    /// Exclusive.
    pub(crate) until_unix_us: Option<i64>,
}

/// A page can be short, even empty, and still have a `next`: a view looks only so far for one request.
#[derive(Debug, Default, Serialize)]
pub(crate) struct Page {
    pub(crate) items: Vec<Box<RawValue>>,
    pub(crate) next: Option<String>,
    #[serde(skip)]
    bytes: usize,
}

impl Facet {
    pub(crate) const ALL: [Self; 11] = [
        Self::Match,
        Self::Session,
        Self::Player,
        Self::Fingerprint,
        Self::Server,
        Self::Enemy,
        Self::Name,
        Self::Kind,
        Self::Severity,
        Self::Mode,
        Self::Build,
    ];

    /// Its query parameter. Indexes store it too, so it never changes.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Match => "match",
            Self::Session => "session",
            Self::Player => "player",
            Self::Fingerprint => "fingerprint",
            Self::Server => "server",
            Self::Enemy => "enemy",
            Self::Name => "name",
            Self::Kind => "kind",
            Self::Severity => "severity",
            Self::Mode => "mode",
            Self::Build => "build",
        }
    }
}

impl Query {
    pub(crate) fn filter(&self, facet: Facet) -> Option<&str> {
        self.filters.iter().find(|(it, _)| *it == facet).map(|(_, value)| value.as_str())
    }

    /// Whether the filter on `facet`, if there is one, lets `value` through.
    pub(crate) fn allows(&self, facet: Facet, value: &str) -> bool {
        self.filter(facet).is_none_or(|wanted| wanted == value)
    }

    /// Whether anything from `first_unix_us` through `last_unix_us` is within the asked time.
    pub(crate) fn overlaps(&self, first_unix_us: i64, last_unix_us: i64) -> bool {
        self.since_unix_us.is_none_or(|since| last_unix_us >= since)
            && self.until_unix_us.is_none_or(|until| first_unix_us < until)
    }

    /// What is left of a table whose keys are `prefix`, a time and more, newest first. The cursor is what follows
    /// the prefix.
    pub(crate) fn newest_first(&self, prefix: &Key) -> KeyRange {
        let mut range = KeyRange::under(prefix).reversed();
        if let Some(since) = self.since_unix_us {
            range = range.from(prefix.clone().signed(since));
        }
        if let Some(until) = self.until_unix_us {
            range = range.before(prefix.clone().signed(until));
        }
        match &self.cursor {
            Some(cursor) => range.before(prefix.clone().join(cursor)),
            None => range,
        }
    }
}

impl Page {
    /// A page of a view that is small enough to sort whole: `rows` with the highest key first.
    pub(crate) fn of_sorted<T>(query: &Query, mut rows: Vec<(Key, T)>, render: impl Fn(&T) -> Value) -> Self {
        rows.retain(|(key, _)| query.cursor.as_ref().is_none_or(|cursor| key < cursor));
        rows.sort_unstable_by(|a, b| b.0.cmp(&a.0));
        Self::of(query, rows, render)
    }

    /// A page from the start of `rows`, each under the cursor that leads past it. Pass one more than the limit, if
    /// there is one, so that the page knows that it is not the last.
    pub(crate) fn of<T>(query: &Query, rows: Vec<(Key, T)>, render: impl Fn(&T) -> Value) -> Self {
        let mut page = Self::default();
        for (index, (key, row)) in rows.iter().enumerate() {
            page.push(&render(row));
            if page.is_full(query) && index + 1 < rows.len() {
                return page.continued_at(key);
            }
        }
        page
    }

    pub(crate) fn push(&mut self, document: &Value) {
        // A `Value` always serializes.
        self.items.extend(serde_json::value::to_raw_value(document).inspect(|raw| self.bytes += raw.get().len()));
    }

    pub(crate) fn push_raw(&mut self, document: Box<RawValue>) {
        self.bytes += document.get().len();
        self.items.push(document);
    }

    pub(crate) fn is_full(&self, query: &Query) -> bool {
        self.items.len() >= query.limit || self.bytes >= MAX_PAGE_BYTES
    }

    pub(crate) fn continued_at(self, cursor: &Key) -> Self {
        Self { next: Some(hex::encode(cursor.as_bytes())), ..self }
    }
}

/// Up to `limit` of the different texts that follow `prefix` in a table's keys, in order. It takes a look-up for each.
pub(super) fn distinct(txn: &impl Read, table: &Table<()>, prefix: &Key, limit: usize) -> Result<Vec<String>> {
    let (mut texts, mut rest) = (Vec::new(), KeyRange::under(prefix).reversed());
    while texts.len() < limit
        && let Some((key, ())) = table.first(txn, &rest)?
    {
        let text = after(prefix, &key).parts().text();
        rest = rest.before(prefix.clone().text(&text));
        texts.push(text);
    }
    texts.reverse();
    Ok(texts)
}

/// What follows `prefix` in `key`.
pub(crate) fn after(prefix: &Key, key: &Key) -> Key {
    key.as_bytes().get(prefix.as_bytes().len()..).unwrap_or_default().into()
}
