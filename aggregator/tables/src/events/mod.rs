//! Events as columns.
//!
//! A segment has the events of one name, with a typed column for each attribute. What does not fit there is kept in
//! `other_attributes`, as JSON: an attribute past the limit of columns, or the value of one whose column had to be widened.
//! So every event can be given back exactly as it came.

mod attributes;
mod builder;
mod chunk;
mod documents;
mod erasing;
pub mod layout;
mod table;

pub(crate) use attributes::attribute_text;
pub use builder::{Builder, Place, Series};
pub use documents::documents;
pub use erasing::{Eraser, can_have_players, player_ids};
pub use table::{headings, is_needed, table_rows};
