//! Changes to what waits for sinks that no delivery causes: erasing a player, and forgetting a sink that is gone.

use std::ops::ControlFlow;

use matchspool_proto::v1::Records;
use matchspool_queue::{Key, KeyRange, Read, Result, WriteTxn};
use prost::Message;
use serde_json::Value;

use crate::{
    engine::Context,
    erasure::redact,
    sinks::{
        outbox::{Lane, Outbox, Row},
        protocol::json_bytes,
    },
    views::events,
};

/// A sink that is no longer configured keeps its items this long, in case it was left out by mistake.
const ORPHAN_LIFE_MS: i64 = 7 * 24 * 60 * 60 * 1000;

/// The most rows of one table that one transaction forgets.
const BUDGET: usize = 2000;

/// Does to every waiting item and dead letter what erasure does to the views, and returns how many it touched.
pub(crate) fn erase_player(txn: &WriteTxn<'_>, project: &str, player_id: &str, stand_in: &str) -> Result<usize> {
    let mut touched = 0;
    for outbox in Outbox::all(txn)? {
        let (mut removed, before) = ([0, 0], touched);
        for (table, removed) in [outbox.table().to_owned(), outbox.dead_letter_table()].iter().zip(&mut removed) {
            for key in keys_where(txn, table, |value| memchr::memmem::find(value, player_id.as_bytes()).is_some())? {
                let mut row = Row::decode(&txn.get(table, &key)?.unwrap_or_default()[..]).unwrap_or_default();
                if row.origin.project != project {
                    continue;
                }
                touched += 1;
                if erase_from(&mut row, player_id, stand_in) {
                    txn.put(table, &key, &row.encode_to_vec())?;
                } else {
                    txn.remove(table, &key)?;
                    *removed += row.count;
                }
            }
        }
        outbox.account(txn, |accounts| {
            let [waiting, dead] = removed;
            accounts.skipped += accounts.take_waiting(waiting) + accounts.take_dead(dead);
            accounts.edition += u64::from(touched > before);
        })?;
    }
    Ok(touched)
}

/// Removes some of the old items of sinks that are not configured.
pub(crate) fn forget_removed_sinks(context: Context<'_>) -> Result<()> {
    let Context { txn, config, now_ms, .. } = context;
    for outbox in Outbox::all(txn)?.iter().filter(|it| !config.sinks.iter().any(|sink| sink.name == it.name())) {
        let is_old = |row: &Row| row.queued_ms < now_ms - ORPHAN_LIFE_MS;
        let mut waiting = 0;
        for lane in Lane::ALL {
            waiting += outbox.remove_while(txn, lane, |row, _| is_old(row))?;
        }
        let table = outbox.dead_letter_table();
        let mut letters = Vec::new();
        txn.scan(&table, &KeyRange::all(), &mut |key, value| {
            if letters.len() == BUDGET || !is_old(&Row::decode(value).unwrap_or_default()) {
                return ControlFlow::Break(());
            }
            letters.push(key);
            ControlFlow::Continue(())
        })?;
        letters.iter().try_for_each(|key| txn.remove(&table, key))?;
        outbox.account(txn, |it| it.dropped += it.take_waiting(waiting) + it.take_dead(letters.len() as u64))?;
    }
    Ok(())
}

/// Says whether the row stays.
fn erase_from(row: &mut Row, player_id: &str, stand_in: &str) -> bool {
    if let Some(mut records) = Records::decode(row.events.clone()).ok().filter(|_| !row.events.is_empty()) {
        events::erase_from_records(&mut records, player_id);
        row.events = records.encode_to_vec().into();
        return true;
    }
    let mut document: Value = serde_json::from_slice(&row.document).unwrap_or_default();
    let is_theirs = document["playerId"] == *player_id;
    redact(&mut document, player_id, stand_in);
    row.document = json_bytes(&document).into();
    // A receiver's complaint can quote the item.
    row.refusal = row.refusal.split(':').next().unwrap_or_default().to_owned();
    !is_theirs
}

fn keys_where(txn: &impl Read, table: &str, holds: impl Fn(&[u8]) -> bool) -> Result<Vec<Key>> {
    let mut keys = Vec::new();
    txn.scan(table, &KeyRange::all(), &mut |key, value| {
        keys.extend(holds(value).then_some(key));
        ControlFlow::Continue(())
    })?;
    Ok(keys)
}
