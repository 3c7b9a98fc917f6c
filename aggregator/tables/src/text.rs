//! Columns of text, in whichever form they have been read.

use std::sync::Arc;

use arrow_array::{
    Array, ArrayRef, BooleanArray, DictionaryArray, StringArray, StringViewArray, cast::AsArray, types::Int32Type,
};
use arrow_buffer::BooleanBuffer;
use matchspool_segments::Result;

/// A column of text.
#[derive(Debug, Clone, Copy)]
#[allow(missing_docs, reason = "they are Arrow's forms")]
pub enum TextColumn<'a> {
    Dictionary(&'a DictionaryArray<Int32Type>, &'a StringArray),
    Views(&'a StringViewArray),
}

impl<'a> TextColumn<'a> {
    /// `None` if `array` has something else than text.
    pub fn of(array: &'a dyn Array) -> Option<Self> {
        match array.as_dictionary_opt() {
            Some(dictionary) => Some(Self::Dictionary(dictionary, dictionary.values().as_string_opt()?)),
            None => array.as_string_view_opt().map(Self::Views),
        }
    }

    /// The text in one row.
    pub fn get(self, row: usize) -> Option<&'a str> {
        match self {
            Self::Dictionary(keys, texts) => keys.key(row).map(|key| texts.value(key)),
            Self::Views(texts) => texts.is_valid(row).then(|| texts.value(row)),
        }
    }

    /// Each of its texts at least once. A dictionary can also have some that only other rows of its file use.
    pub fn texts(self) -> Box<dyn Iterator<Item = &'a str> + 'a> {
        match self {
            Self::Dictionary(_, texts) => Box::new(texts.iter().flatten()),
            Self::Views(texts) => Box::new(texts.iter().flatten()),
        }
    }

    /// Which rows have a text that is `wanted`.
    pub fn rows_where(self, wanted: impl Fn(&str) -> bool) -> BooleanBuffer {
        match self {
            // A dictionary is that of all rows in the file's group, and so can be larger than the column.
            Self::Dictionary(keys, texts) => {
                let mut verdicts = vec![None; texts.len()];
                BooleanBuffer::collect_bool(keys.len(), |row| {
                    keys.key(row).is_some_and(|key| *verdicts[key].get_or_insert_with(|| wanted(texts.value(key))))
                })
            }
            Self::Views(texts) => BooleanBuffer::collect_bool(texts.len(), |row| self.get(row).is_some_and(&wanted)),
        }
    }
}

/// `array` with nothing in the `rows` that are set.
pub(crate) fn without_rows(array: &ArrayRef, rows: BooleanBuffer) -> Result<ArrayRef> {
    if rows.count_set_bits() == 0 {
        return Ok(Arc::clone(array));
    }
    Ok(arrow_select::nullif::nullif(array, &BooleanArray::new(rows, None))?)
}
