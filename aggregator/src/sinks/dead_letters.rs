//! The items that a sink refused. They are kept, in a tenth of the sink's quota, until they are replayed or discarded.

use std::ops::ControlFlow;

use matchspool_queue::{Change, Key, KeyRange, Read, Result, WriteTxn};
use prost::Message;
use serde_json::{Value, json};

use crate::{
    Engine,
    engine::Context,
    render, replica,
    sinks::{
        Accounts, Sink,
        outbox::{Outbox, Row},
        window::OpenRow,
    },
};

/// What one entry of a cluster's log takes of the letters to be shared.
const SHARED_BYTES: usize = 1 << 20;

/// Which dead letters are meant. What is not set matches all. It travels in a cluster's log.
#[derive(Clone, PartialEq, Message)]
pub(crate) struct Selection {
    #[prost(string, optional, tag = "1")]
    pub(crate) sink: Option<String>,
    #[prost(string, optional, tag = "2")]
    pub(crate) project: Option<String>,
    #[prost(uint64, optional, tag = "3")]
    pub(crate) id: Option<u64>,
}

/// What an operator wants done with dead letters.
#[derive(Clone, Copy)]
pub(crate) enum Disposal {
    /// They go back to their sinks' outboxes, under the same idempotency keys.
    Replay,
    Discard,
}

impl Selection {
    fn sinks<'a>(&'a self, config: &'a crate::Config) -> impl Iterator<Item = &'a Sink> {
        config.sinks.iter().filter(|sink| self.sink.as_ref().is_none_or(|name| *name == sink.name))
    }
}

impl Engine {
    /// The newest `limit` dead letters with an id below `before`, each with its id.
    pub(crate) fn dead_letters(
        &self,
        txn: &impl Read,
        selection: &Selection,
        before: u64,
        limit: usize,
    ) -> Result<Vec<(u64, Value)>> {
        let mut all = Vec::new();
        for sink in selection.sinks(self.config()) {
            let letters = read(txn, sink, selection, KeyRange::all().before(key(before)).reversed(), limit)?;
            all.extend(letters.iter().map(|(id, row)| (*id, document(sink, *id, row))));
        }
        all.sort_by_key(|(id, _)| std::cmp::Reverse(*id));
        all.truncate(limit);
        Ok(all)
    }
}

/// Returns how many letters were selected. Replayed ones get `mark`: see [`Outbox::skip_before`].
pub(crate) fn dispose(context: Context<'_>, selection: &Selection, disposal: Disposal, mark: u64) -> Result<u64> {
    let Context { txn, config, now_ms, .. } = context;
    let mut taken = 0;
    for sink in selection.sinks(config) {
        let outbox = Outbox::of(&sink.name);
        let letters = read(txn, sink, selection, KeyRange::all(), usize::MAX)?;
        letters.iter().try_for_each(|(id, _)| txn.remove(&outbox.dead_letter_table(), &key(*id)))?;
        outbox.account(txn, |accounts| taken += accounts.take_dead(letters.len() as u64))?;
        match disposal {
            Disposal::Discard => outbox.account(txn, |accounts| accounts.skipped += letters.len() as u64)?,
            Disposal::Replay => {
                let fresh = |(_, row)| Row { refusal: String::new(), queued_ms: now_ms, mark, ..row };
                outbox.append(txn, &Vec::from_iter(letters.into_iter().map(fresh)), sink.quota_bytes)?;
            }
        }
    }
    Ok(taken)
}

/// Keeps the refused items of `open`.
pub(super) fn add(txn: &WriteTxn<'_>, sink: &Sink, open: &OpenRow, accounts: &mut Accounts, now_ms: i64) -> Result<()> {
    if open.refused.is_empty() {
        return Ok(());
    }
    for (index, item) in open.row.unpack().iter().enumerate() {
        let Some(refusal) = open.refused.get(&index).cloned() else { continue };
        let letter = Row { refusal, queued_ms: now_ms, ..open.row.with_only(item) }.encode_to_vec();
        if replica::is_member(|table| txn.table_bytes(table)) {
            txn.put(&unshared_table(&sink.name), &key(txn.next_number("unshared_dead_letters")?), &letter)?;
        } else {
            keep(txn, sink, &letter, accounts)?;
        }
    }
    Ok(())
}

/// Some of the letters that this aggregator has yet to share with its cluster, and whether they are all.
pub(crate) fn unshared(txn: &impl Read, sink: &str) -> Result<(Vec<Change>, bool)> {
    let (table, mut letters, mut bytes) = (unshared_table(sink), Vec::new(), 0);
    txn.scan(&table, &KeyRange::all(), &mut |key, letter| {
        letters.push(Change::put(&table, &key, letter));
        bytes += letter.len();
        if bytes < SHARED_BYTES { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    })?;
    Ok((letters, bytes < SHARED_BYTES))
}

/// Keeps the letters that an aggregator has shared, under the same numbers as on every other.
pub(crate) fn add_shared(txn: &WriteTxn<'_>, sink: &Sink, letters: Vec<Change>) -> Result<()> {
    let (outbox, table) = (Outbox::of(&sink.name), unshared_table(&sink.name));
    let mut accounts = outbox.accounts(txn)?;
    for Change { key, value, .. } in letters {
        let (key, letter) = (Key::from(&key[..]), value.unwrap_or_default());
        if txn.get(&table, &key)?.is_some_and(|own| own == letter) {
            txn.remove(&table, &key)?;
        } else {
            // Here its item was counted as left to another.
            accounts.skipped = accounts.skipped.saturating_sub(1);
        }
        keep(txn, sink, &letter, &mut accounts)?;
    }
    outbox.account(txn, |stored| *stored = accounts)
}

fn unshared_table(sink: &str) -> String {
    format!("{}sink/{sink}/dead_letters", replica::LOCAL_TABLES)
}

fn keep(txn: &WriteTxn<'_>, sink: &Sink, letter: &[u8], accounts: &mut Accounts) -> Result<()> {
    let table = Outbox::of(&sink.name).dead_letter_table();
    txn.put(&table, &key(txn.next_number("dead_letters")?), letter)?;
    accounts.dead += 1;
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
