//! The OpenAPI document.

mod document;
mod document_kinds;
mod other_routes;

pub(super) use document::get;
