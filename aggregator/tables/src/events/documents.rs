//! Sealed events as the API shows them.

use arrow_array::{
    Array, RecordBatch,
    cast::AsArray,
    types::{Float64Type, Int32Type, Int64Type, TimestampMicrosecondType},
};
use matchspool_model::{
    Origin,
    documents::{Event, Header, Snapshot},
    values::unless_empty,
};
use matchspool_proto::v1::Server;
use prost::Message;

use super::{attributes::Attributes, layout::columns};
use crate::text::TextColumn;

/// The events in `batch`, which has all columns of a segment of `project`. Each is made when it is asked for.
pub fn documents<'a>(project: &'a str, batch: &'a RecordBatch) -> impl Fn(usize) -> Event + 'a {
    let attributes = Attributes::of(batch);
    move |row| {
        let column = |name| batch.column_by_name(name).filter(|values| values.is_valid(row));
        let text =
            |name| column(name).and_then(|values| TextColumn::of(values)?.get(row)).unwrap_or_default().to_owned();
        let time = column(columns::TIME).and_then(|it| it.as_primitive_opt::<TimestampMicrosecondType>());
        let sequence = column(columns::SEQUENCE).and_then(|it| it.as_primitive_opt::<Int64Type>());
        let index = column(columns::INDEX).and_then(|it| it.as_primitive_opt::<Int32Type>());
        let sample_rate = column(columns::SAMPLE_RATE).and_then(|it| it.as_primitive_opt::<Float64Type>());
        let snapshot = column(columns::SNAPSHOT).and_then(|it| it.as_binary_opt::<i32>());

        let origin = Origin {
            project: project.into(),
            session_id: text(columns::SESSION),
            sequence: sequence.map_or(0, |it| it.value(row).cast_unsigned()),
            server: Server { id: text(columns::SERVER), build: text(columns::BUILD), ..Server::default() },
            ..Origin::default()
        };
        let id = origin.record_id(index.map_or(0, |it| it.value(row).unsigned_abs() as usize));
        Event {
            header: Header::new(&origin, id, time.map_or(0, |it| it.value(row))),
            name: text(columns::NAME),
            run_id: unless_empty(text(columns::MATCH_ID)),
            player_id: unless_empty(text(columns::PLAYER_ID)),
            sample_rate: sample_rate.map_or(1.0, |it| it.value(row)),
            attributes: attributes.in_row(row),
            snapshot: snapshot.and_then(|it| Snapshot::decode(it.value(row)).ok()),
        }
    }
}
