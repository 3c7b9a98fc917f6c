//! Setting aside the rows that have failed their checksum.

use std::ops::ControlFlow;

use redb::ReadableTable;

use crate::{
    Key, KeyRange, Log, Loss, Read, Result, WriteTxn, loss,
    transaction::{QUARANTINE, VITAL_TABLES},
};

/// Moves the suspects that reads have met out of their tables, and notes the loss.
pub(crate) fn take_suspects(txn: &WriteTxn<'_>) -> Result<()> {
    let suspects = std::mem::take(&mut *txn.suspects.lock());
    let mut loss = Loss::default();
    for ((table, key), row) in suspects {
        let place = Key::of(&table).join(&key);
        // A snapshot from before the row was set aside can report it again.
        if txn.get(QUARANTINE, &place)?.is_some_and(|kept| kept == row) {
            continue;
        }
        let is_unchanged =
            txn.in_table(&table, |rows| Ok(rows.get(key.as_bytes())?.is_some_and(|stored| stored.value() == row)))?;
        match Log::of_table(&table) {
            Some(log) => loss::add(&mut loss.entries, log.name(), log.entries_in_row(txn, &key)?.max(1)),
            None => loss::add(&mut loss.rows, &table, 1),
        }
        if is_unchanged {
            txn.remove(&table, &key)?;
        }
        tracing::error!(table, bytes = row.len(), "a row failed its checksum and was quarantined");
        txn.put(QUARANTINE, &place, &row)?;
    }
    if loss.count() > 0 { loss.note(txn) } else { Ok(()) }
}

/// How many rows were set aside, plus how many times the whole file was salvaged.
pub(crate) fn count(txn: &impl Read) -> Result<u64> {
    count_in(txn, &KeyRange::all())
}

/// Version 1 set aside the rows of vital tables like any others, and went on as if they had never been.
pub(crate) fn has_vital_rows(txn: &impl Read) -> Result<bool> {
    for range in vital_rows() {
        if count_in(txn, &range)? > 0 {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Leaves the mark of a salvage, which has made up for any vital rows.
pub(crate) fn note_salvage(txn: &WriteTxn<'_>) -> Result<()> {
    vital_rows().iter().try_for_each(|range| txn.remove_range(QUARANTINE, range))?;
    txn.put(QUARANTINE, &Key::of("salvage").number(txn.commit_number()), &[])
}

fn vital_rows() -> [KeyRange; 2] {
    VITAL_TABLES.map(|table| KeyRange::under(&Key::of(table)))
}

fn count_in(txn: &impl Read, range: &KeyRange) -> Result<u64> {
    let mut rows = 0;
    txn.scan(QUARANTINE, range, &mut |_, _| {
        rows += 1;
        ControlFlow::Continue(())
    })?;
    Ok(rows)
}
