//! Writing an answer as JSON, within its read.

use axum::{
    http::header::CONTENT_TYPE,
    response::{IntoResponse, Response},
};
use serde::Serialize;
use serde_json::value::RawValue;

use crate::error::Result;

/// JSON that has been written out already, so that the async threads only have to send it.
pub(super) struct JsonBody(pub(super) Vec<u8>);

impl JsonBody {
    pub(super) fn of(answer: &impl Serialize) -> Result<Self> {
        Ok(Self(serde_json::to_vec(answer)?))
    }
}

impl IntoResponse for JsonBody {
    fn into_response(self) -> Response {
        ([(CONTENT_TYPE, "application/json")], self.0).into_response()
    }
}

/// Writes out one item of a page, so that the page need not hold the item itself. Only a damaged item has no JSON.
pub(super) fn item_json(item: impl Serialize) -> Option<Box<RawValue>> {
    serde_json::value::to_raw_value(&item).ok()
}
