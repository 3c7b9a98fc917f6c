//! Writing a commit's items as lines, a chunk at a time.

use std::{collections::VecDeque, sync::Arc};

use jiff::Timestamp;
use matchspool_model::{
    Body, Item,
    documents::Document,
    events::{self, EventBatch},
    values::Time,
};
use serde::Serialize;
use utoipa::ToSchema;

use super::filter::Filter;

/// Lines are written until this much is ready to send. Each chunk opens its batch of events anew, so it is not small.
const CHUNK_BYTES: usize = 1 << 20;

/// One line of a tail.
#[derive(Serialize, ToSchema)]
pub(super) struct TailLine {
    /// An item's type, or `tail.started`, `tail.idle` or `tail.lagged`.
    #[serde(rename = "type")]
    line_type: &'static str,
    timestamp: Time,
    /// What the API serves for the item. For `tail.lagged`, `missedCommits`.
    #[schema(value_type = Object)]
    data: Data,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Data {
    Document(Document),
    Notice(Notice),
}

/// What a tail says of itself.
#[derive(Clone, Copy, Serialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
pub(super) enum Notice {
    Started {},
    Idle {},
    Lagged { missed_commits: u64 },
}

/// What is still to be written of one commit.
#[derive(Default)]
pub(super) struct Backlog {
    commit: Arc<[Item]>,
    /// The indexes of the items that may be wanted.
    indexes: VecDeque<usize>,
    /// If the first of those is a batch of events, the index of the event at which it goes on.
    next_event: usize,
}

impl Notice {
    pub(super) fn line(self) -> Vec<u8> {
        let line_type = match self {
            Self::Started {} => "tail.started",
            Self::Idle {} => "tail.idle",
            Self::Lagged { .. } => "tail.lagged",
        };
        let timestamp = Time::from_ms(Timestamp::now().as_millisecond());
        let mut line = Vec::new();
        TailLine { line_type, timestamp, data: Data::Notice(self) }.write_to(&mut line);
        line
    }
}

impl Backlog {
    pub(super) fn new(commit: Arc<[Item]>, filter: &Filter) -> Self {
        let indexes = (0..commit.len()).filter(|index| filter.may_want(&commit[*index])).collect();
        Self { commit, indexes, next_event: 0 }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.indexes.is_empty()
    }

    /// The next lines. There are none only if nothing that was left is wanted.
    pub(super) fn next_chunk(&mut self, filter: &Filter) -> Vec<u8> {
        let mut chunk = Vec::new();
        while chunk.len() < CHUNK_BYTES
            && let Some(&index) = self.indexes.front()
        {
            let item = &self.commit[index];
            let unwritten_event = match &item.body {
                Body::Events(batch) => write_events(item, batch, self.next_event, filter, &mut chunk),
                Body::Document(_) | Body::Heartbeat(_) => {
                    write_document(item, filter, &mut chunk);
                    None
                }
            };
            self.next_event = unwritten_event.unwrap_or(0);
            if unwritten_event.is_none() {
                self.indexes.pop_front();
            }
        }
        chunk
    }
}

impl TailLine {
    fn write_to(&self, lines: &mut Vec<u8>) {
        // Only a damaged document has no JSON, and half a line must not be sent.
        if let Ok(json) = serde_json::to_vec(self) {
            lines.extend(json);
            lines.push(b'\n');
        }
    }
}

fn write_document(item: &Item, filter: &Filter, chunk: &mut Vec<u8>) {
    let (line_type, timestamp) = (item.kind.name(), Time::from_us(item.time_unix_us));
    for document in item.open().into_iter().filter(|document| filter.wants_document(document)) {
        TailLine { line_type, timestamp, data: Data::Document(document) }.write_to(chunk);
    }
}

/// Writes the wanted events from the index `first` on. Returns the index of one that the chunk had no room for.
fn write_events(item: &Item, batch: &EventBatch, first: usize, filter: &Filter, chunk: &mut Vec<u8>) -> Option<usize> {
    let records = batch.open();
    for event in events::each(&records).skip(first).filter(|event| filter.wants_event(event)) {
        if chunk.len() >= CHUNK_BYTES {
            return Some(event.index);
        }
        let document = event.document(&item.origin);
        let timestamp = document.header.time;
        TailLine { line_type: item.kind.name(), timestamp, data: Data::Document(document.into()) }.write_to(chunk);
    }
    None
}

#[cfg(test)]
mod tests {
    use matchspool_model::ItemKind;
    use matchspool_proto::v1::{Event, Records};

    use super::*;

    #[test]
    fn a_large_batch_of_events_is_written_whole_in_several_chunks() {
        let event = |number: usize| Event { name: format!("{number:0>200}"), ..Event::default() };
        let records = Records { events: (0..8_000).map(event).collect(), ..Records::default() };
        let body = Body::Events(Box::new(EventBatch::pack(&records)));
        let item = Item::new(ItemKind::Event, String::new(), 0, Arc::default(), body);
        let filter = Filter::default();
        let mut backlog = Backlog::new([item].into(), &filter);

        let mut chunks = Vec::new();
        while !backlog.is_empty() {
            chunks.push(String::from_utf8(backlog.next_chunk(&filter)).unwrap());
        }

        assert!(chunks.len() > 1 && chunks.iter().all(|chunk| chunk.len() < CHUNK_BYTES + 1000));
        let lines: Vec<&str> = chunks.iter().flat_map(|chunk| chunk.lines()).collect();
        assert_eq!(lines.len(), records.events.len());
        assert!(lines.iter().zip(&records.events).all(|(line, event)| line.contains(&event.name)));
    }
}
