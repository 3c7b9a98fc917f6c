//! Reading segments for the API's lists.
//!
//! A list narrows a segment down by its cheap columns first, and reads whole only the rows that are on the page.

mod records;
mod search;

pub(crate) use records::SealedRecords;
pub(crate) use search::{Place, Search, matching_rows};
