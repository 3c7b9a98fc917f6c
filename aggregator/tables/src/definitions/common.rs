//! What several tables have in common.

use std::collections::BTreeMap;

use matchspool_model::{
    documents::{Crash, Diagnostic, Encounter, FrameDetail, Header, Run, Session},
    values::Scalar,
};

use crate::{
    column::{Cells, Column},
    events::attribute_text,
};

pub(super) trait HasHeader {
    fn header(&self) -> &Header;
}

macro_rules! have_headers {
    ($($document:ty),*) => {$(
        impl HasHeader for $document {
            fn header(&self) -> &Header {
                &self.header
            }
        }
    )*};
}

have_headers!(Crash, Diagnostic, Encounter, FrameDetail, Run, Session);

/// The columns that every document begins with, and then its `own`.
pub(super) fn with_header<R: HasHeader>(about_time: &'static str, own: Vec<Column<R>>) -> Vec<Column<R>> {
    let header = [
        Column::new("time", about_time, Cells::Time(|it: &R| Some(it.header().time.unix_us))),
        Column::new("id", "Its id in the API.", Cells::Text(|it: &R| Some(&it.header().id))),
        Column::new("server", "", Cells::Text(|it: &R| Some(&it.header().server_id))),
        Column::new("build", "", Cells::Text(|it: &R| Some(&it.header().build))),
        Column::new("session", "", Cells::Text(|it: &R| Some(&it.header().session_id))),
    ];
    header.into_iter().chain(own).collect()
}

pub(super) fn integer(number: impl TryInto<i64>) -> Option<i64> {
    number.try_into().ok()
}

pub(super) fn entries<V: Clone>(map: &BTreeMap<String, V>) -> Vec<(String, V)> {
    map.clone().into_iter().collect()
}

pub(super) fn as_texts(values: &BTreeMap<String, Scalar>) -> Vec<(String, String)> {
    let texts = values.iter().filter_map(|(name, value)| Some((name.clone(), attribute_text(value.kind.clone()?))));
    texts.collect()
}
