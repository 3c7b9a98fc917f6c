//! The items that a sink refused. They are kept, in a tenth of the sink's quota, until they are replayed.

use std::ops::ControlFlow;

use matchspool_queue::{Key, KeyRange, Read, Result, WriteTxn};
use prost::Message;

use crate::sinks::{
    Accounts, Sink,
    outbox::{Outbox, Row},
    window::OpenRow,
};

#[derive(Clone, PartialEq, Message)]
struct DeadLetter {
    /// It holds one item.
    #[prost(message, required, tag = "1")]
    row: Row,
    #[prost(string, tag = "2")]
    reason: String,
    #[prost(int64, tag = "3")]
    refused_ms: i64,
}

/// Keeps the refused items of `open`.
pub(super) fn add(txn: &WriteTxn<'_>, sink: &Sink, open: &OpenRow, accounts: &mut Accounts, now_ms: i64) -> Result<()> {
    if open.refused.is_empty() {
        return Ok(());
    }
    let table = Outbox::of(&sink.name).dead_letter_table();
    for (index, item) in open.row.unpack().iter().enumerate() {
        let Some(reason) = open.refused.get(&index) else { continue };
        let letter = DeadLetter { row: open.row.with_only(item), reason: reason.clone(), refused_ms: now_ms };
        txn.put(&table, &key(txn.next_number("dead_letters")?), &letter.encode_to_vec())?;
        accounts.dead += 1;
    }
    while txn.table_bytes(&table) > sink.quota_bytes / 10 {
        let Some((oldest, _)) = read(txn, &table, &KeyRange::all(), 1)?.pop() else { break };
        txn.remove(&table, &key(oldest))?;
        accounts.dead = accounts.dead.saturating_sub(1);
        accounts.dropped += 1;
    }
    Ok(())
}

/// The first `limit` letters in `range`, each with its number.
fn read(txn: &impl Read, table: &str, range: &KeyRange, limit: usize) -> Result<Vec<(u64, DeadLetter)>> {
    let mut letters = Vec::new();
    txn.scan(table, range, &mut |key, value| {
        letters.push((key.parts().number(), DeadLetter::decode(value).unwrap_or_default()));
        if letters.len() < limit { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    })?;
    Ok(letters)
}

fn key(number: u64) -> Key {
    Key::default().number(number)
}
