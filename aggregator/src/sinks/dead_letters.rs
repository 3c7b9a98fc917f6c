//! The items that a sink refused. They are kept, in a tenth of the sink's quota, until they are replayed or discarded.

use std::ops::ControlFlow;

use matchspool_queue::{Key, KeyRange, Read, Result, WriteTxn};
use prost::Message;
use serde_json::{Value, json};

use crate::{
    Engine, render,
    sinks::{
        Accounts, Sink,
        outbox::{Outbox, Row},
        window::OpenRow,
    },
};

/// Which dead letters are meant. What is not set matches all.
#[derive(Debug, Clone, Default)]
pub struct Selection {
    /// The name of their sink.
    pub sink: Option<String>,
    /// Their project.
    pub project: Option<String>,
    /// The id of one.
    pub id: Option<u64>,
}

impl Engine {
    /// Puts dead letters back in their sinks' outboxes, under the same idempotency keys. Returns how many.
    pub fn replay_dead_letters(&self, selection: &Selection, now_ms: i64) -> Result<u64> {
        self.take_dead_letters(selection, |txn, sink, letters| {
            let rows = Vec::from_iter(letters.into_iter().map(|row| Row { refusal: String::new(), queued_ms: now_ms, ..row }));
            Outbox::of(&sink.name).append(txn, &rows, sink.quota_bytes)
        })
    }

    /// Removes dead letters for good. Returns how many.
    pub fn discard_dead_letters(&self, selection: &Selection) -> Result<u64> {
        self.take_dead_letters(selection, |txn, sink, letters| {
            Outbox::of(&sink.name).account(txn, |accounts| accounts.skipped += letters.len() as u64)
        })
    }

    /// The newest `limit` dead letters with an id below `before`, each with its id.
    pub(crate) fn dead_letters(
        &self,
        txn: &impl Read,
        selection: &Selection,
        before: u64,
        limit: usize,
    ) -> Result<Vec<(u64, Value)>> {
        let mut all = Vec::new();
        for sink in self.selected_sinks(selection) {
            let letters = read(txn, sink, selection, KeyRange::all().before(key(before)).reversed(), limit)?;
            all.extend(letters.iter().map(|(id, row)| (*id, document(sink, *id, row))));
        }
        all.sort_by_key(|(id, _)| std::cmp::Reverse(*id));
        all.truncate(limit);
        Ok(all)
    }

    fn take_dead_letters(
        &self,
        selection: &Selection,
        put: impl Fn(&WriteTxn<'_>, &Sink, Vec<Row>) -> Result<()>,
    ) -> Result<u64> {
        self.store().write(|txn| {
            let mut taken = 0;
            for sink in self.selected_sinks(selection) {
                let outbox = Outbox::of(&sink.name);
                let (ids, letters): (Vec<_>, Vec<_>) = read(txn, sink, selection, KeyRange::all(), usize::MAX)?.into_iter().unzip();
                ids.iter().try_for_each(|id| txn.remove(&outbox.dead_letter_table(), &key(*id)))?;
                outbox.account(txn, |accounts| taken += accounts.take_dead(ids.len() as u64))?;
                put(txn, sink, letters)?;
            }
            Ok(taken)
        })
    }

    fn selected_sinks(&self, selection: &Selection) -> impl Iterator<Item = &Sink> {
        self.config().sinks.iter().filter(|sink| selection.sink.as_ref().is_none_or(|name| *name == sink.name))
    }
}

/// Keeps the refused items of `open`.
pub(super) fn add(txn: &WriteTxn<'_>, sink: &Sink, open: &OpenRow, accounts: &mut Accounts, now_ms: i64) -> Result<()> {
    if open.refused.is_empty() {
        return Ok(());
    }
    let table = Outbox::of(&sink.name).dead_letter_table();
    for (index, item) in open.row.unpack().iter().enumerate() {
        let Some(refusal) = open.refused.get(&index).cloned() else { continue };
        let letter = Row { refusal, queued_ms: now_ms, ..open.row.with_only(item) };
        txn.put(&table, &key(txn.next_number("dead_letters")?), &letter.encode_to_vec())?;
        accounts.dead += 1;
    }
    while txn.table_bytes(&table) > sink.quota_bytes / 10 {
        let Some((oldest, _)) = read(txn, sink, &Selection::default(), KeyRange::all(), 1)?.pop() else { break };
        txn.remove(&table, &key(oldest))?;
        accounts.dropped += accounts.take_dead(1);
    }
    Ok(())
}

/// The first `limit` selected letters in `range`, each with its id.
fn read(txn: &impl Read, sink: &Sink, selection: &Selection, range: KeyRange, limit: usize) -> Result<Vec<(u64, Row)>> {
    let mut letters = Vec::new();
    txn.scan(&Outbox::of(&sink.name).dead_letter_table(), &range, &mut |key, value| {
        let id = key.parts().number();
        if selection.id.is_none_or(|wanted| wanted == id) {
            let row = Row::decode(value).unwrap_or_default();
            letters.extend(selection.project.as_ref().is_none_or(|it| *it == row.origin.project).then_some((id, row)));
        }
        if letters.len() < limit { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    })?;
    Ok(letters)
}

fn document(sink: &Sink, id: u64, row: &Row) -> Value {
    json!({
        "id": id.to_string(),
        "sink": sink.name,
        "project": row.origin.project,
        "time": render::time(row.queued_ms.saturating_mul(1000)),
        "reason": row.refusal,
        "type": row.kind,
        "itemId": row.key,
        "revision": row.revision,
        "data": row.unpack().pop().map(|item| item.document),
    })
}

fn key(id: u64) -> Key {
    Key::default().number(id)
}
