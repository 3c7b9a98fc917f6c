//! One page of a list, and the budget within which it is filled.

use std::{fmt, ops::ControlFlow};

use matchspool_queue::Key;
use serde::Serialize;
use utoipa::{
    PartialSchema, ToSchema,
    openapi::{ArrayBuilder, ObjectBuilder, Ref, RefOr, Schema, Type, schema::SchemaType},
};

/// A page takes no more than this of opened rows, unless its first row alone is larger. As JSON it is about twice that.
pub(crate) const MAX_PAGE_BYTES: usize = 8 << 20;

/// The most rows that are looked at for one page, those that it leaves out included.
pub(crate) const MAX_PAGE_ROWS: usize = 5_000;

/// Part of a list. A read looks only so far, so a page can be short, even empty, and still have a `next`.
#[derive(Debug, Serialize)]
pub struct Page<T> {
    /// The items, in the list's order.
    pub items: Vec<T>,
    /// The cursor of the next page, or `None` at the end of the list.
    pub next: Option<String>,
}

/// Where a page ended, in its list's own terms. Clients keep cursors, so no list ever changes those terms.
#[derive(Debug, Clone)]
pub struct Cursor(pub(crate) Key);

/// A page that is being filled. `C` is the type of its cursor.
pub(crate) struct PageBuilder<T, C = Cursor> {
    items: Vec<T>,
    limit: usize,
    rows: usize,
    bytes: usize,
    /// The cursor that leads past the last row that it took.
    end: Option<C>,
    has_more: bool,
}

impl<T> Page<T> {
    /// The only page of a list that is not paged.
    pub fn whole(items: Vec<T>) -> Self {
        Self { items, next: None }
    }
}

impl Cursor {
    /// Reads the `next` of a page.
    pub fn parse(text: &str) -> Option<Self> {
        let bytes = hex::decode(text).ok()?;
        Some(Self(Key::from(&bytes[..])))
    }
}

impl fmt::Display for Cursor {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&hex::encode(self.0.as_bytes()))
    }
}

impl<T, C: fmt::Display> PageBuilder<T, C> {
    pub(crate) fn new(limit: usize) -> Self {
        Self { items: Vec::new(), limit, rows: 0, bytes: 0, end: None, has_more: false }
    }

    /// Offers the list's next row, which `cursor` leads past. A full page breaks, and then has a `next`. Otherwise it
    /// calls `open`, which returns `None` for a row that is to be left out.
    pub(crate) fn offer(&mut self, cursor: C, plain_bytes: usize, open: impl FnOnce() -> Option<T>) -> ControlFlow<()> {
        let bytes = self.bytes.saturating_add(plain_bytes);
        let is_full = self.items.len() >= self.limit || self.rows >= MAX_PAGE_ROWS || bytes > MAX_PAGE_BYTES;
        if is_full && self.rows > 0 {
            self.has_more = true;
            return ControlFlow::Break(());
        }
        self.items.extend(open());
        (self.rows, self.bytes, self.end) = (self.rows + 1, bytes, Some(cursor));
        ControlFlow::Continue(())
    }

    /// Says that the list may go on after the rows that were offered.
    pub(crate) fn cut_short(&mut self) {
        self.has_more = true;
    }

    pub(crate) fn finish(self) -> Page<T> {
        let next = self.end.filter(|_| self.has_more);
        Page { items: self.items, next: next.map(|cursor| cursor.to_string()) }
    }
}

// The derive would write out the schema of `T` in every page, where this refers to it by name.
impl<T: ToSchema> PartialSchema for Page<T> {
    fn schema() -> RefOr<Schema> {
        ObjectBuilder::new()
            .property("items", ArrayBuilder::new().items(Ref::from_schema_name(T::name())))
            .required("items")
            .property("next", ObjectBuilder::new().schema_type(SchemaType::from_iter([Type::String, Type::Null])))
            .required("next")
            .into()
    }
}

impl<T: ToSchema> ToSchema for Page<T> {
    fn schemas(schemas: &mut Vec<(String, RefOr<Schema>)>) {
        schemas.push((T::name().into(), T::schema()));
        T::schemas(schemas);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Fills a page from rows of these sizes, and leaves out those without any.
    fn page_of(limit: usize, sizes: &[usize]) -> (Vec<usize>, Option<String>) {
        let mut page = PageBuilder::new(limit);
        for (index, &bytes) in sizes.iter().enumerate() {
            if page.offer(index, bytes, || (bytes > 0).then_some(index)).is_break() {
                break;
            }
        }
        let Page { items, next } = page.finish();
        (items, next)
    }

    #[test]
    fn a_page_has_a_next_only_if_a_row_was_turned_away() {
        assert_eq!(page_of(2, &[1, 1]), (vec![0, 1], None));
        assert_eq!(page_of(2, &[1, 0, 1, 1]), (vec![0, 2], Some("2".into())));
    }

    #[test]
    fn a_page_ends_at_its_budget_and_always_gets_on() {
        assert_eq!(page_of(9, &[MAX_PAGE_BYTES / 2; 3]), (vec![0, 1], Some("1".into())));
        assert_eq!(page_of(9, &[usize::MAX, 1]), (vec![0], Some("0".into())));
        assert_eq!(page_of(9, &[0; MAX_PAGE_ROWS + 1]), (vec![], Some((MAX_PAGE_ROWS - 1).to_string())));
    }
}
