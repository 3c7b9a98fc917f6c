//! The answer to a statement, for what shows it in another form than JSON.

use bytes::Bytes;
use serde::Deserialize;
use serde_json::{Value, value::RawValue};
use utoipa::ToSchema;

use crate::{error::Result, spreadsheet};

/// What a statement has found.
#[derive(Deserialize, ToSchema)]
#[schema(as = QueryAnswer)]
pub(crate) struct Answer<'a> {
    /// The columns' names.
    pub(crate) columns: Vec<String>,
    /// What each column has.
    pub(crate) types: Vec<CellType>,
    /// Each row has a value for each column. Times are RFC 3339, and a number that is not finite is null.
    #[serde(borrow)]
    #[schema(value_type = Vec<Vec<Value>>)]
    rows: Vec<&'a RawValue>,
}

/// What a column has. Lists, maps and lengths of time are `other`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum CellType {
    Text,
    Integer,
    Float,
    Boolean,
    Timestamp,
    Date,
    Other,
}

impl CellType {
    pub(crate) fn is_number(self) -> bool {
        matches!(self, Self::Integer | Self::Float)
    }

    pub(crate) fn is_time(self) -> bool {
        matches!(self, Self::Timestamp | Self::Date)
    }
}

impl<'a> Answer<'a> {
    pub(crate) fn read(json: &'a Bytes) -> Result<Self> {
        Ok(serde_json::from_slice(json)?)
    }

    pub(crate) fn row_count(&self) -> usize {
        self.rows.len()
    }

    /// A row takes many times its size once it is parsed, so each is parsed when it is asked for.
    pub(crate) fn rows(&self) -> impl Iterator<Item = Vec<Value>> {
        self.rows.iter().map(|row| serde_json::from_str(row.get()).unwrap_or_default())
    }

    pub(crate) fn to_csv(&self) -> Result<Vec<u8>> {
        let cell = |value: Value| match value {
            Value::Null => String::new(),
            Value::Number(_) | Value::Bool(_) => value.to_string(),
            Value::String(text) => spreadsheet::text(&text),
            Value::Array(_) | Value::Object(_) => spreadsheet::text(&value.to_string()),
        };
        let headings = self.columns.iter().map(|name| spreadsheet::text(name)).collect();
        Ok(spreadsheet::lines(
            [headings].into_iter().chain(self.rows().map(|row| row.into_iter().map(cell).collect())),
        )?)
    }
}
