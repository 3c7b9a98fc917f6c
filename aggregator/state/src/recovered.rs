//! How far the store has made up for its losses.

use matchspool_queue::{Key, Loss, Losses, Read, Result, Table, WriteTxn};

/// It has one row: the [latest](Losses::latest) loss that was made up for.
const RECOVERED: Table<u64> = Table::new("local/recovered");

pub(crate) fn latest(txn: &impl Read) -> Result<u64> {
    Ok(RECOVERED.get(txn, &Key::default())?.unwrap_or(0))
}

/// The losses up to this one are made up for.
pub(crate) fn note_through(txn: &WriteTxn<'_>, loss: u64) -> Result<()> {
    RECOVERED.put(txn, &Key::default(), &loss)
}

/// All losses are made up for.
pub(crate) fn note(txn: &WriteTxn<'_>) -> Result<()> {
    note_through(txn, Losses::load(txn)?.latest)
}

/// Whether damage has left a replica's data unlike its cluster's, and no operator has said to go on with it.
pub fn needs_copy(txn: &impl Read) -> Result<bool> {
    let losses = Losses::load(txn)?;
    let has_damage = losses.unacknowledged.as_ref().is_some_and(Loss::has_damage);
    Ok(has_damage && losses.latest != latest(txn)?)
}

/// Notes the loss of so many `rows` that every replica has lost alike, so that no copy would bring them back.
pub(crate) fn note_common_loss(txn: &WriteTxn<'_>, table: &str, rows: u64) -> Result<()> {
    let is_sound = !needs_copy(txn)?;
    txn.note_lost_rows(table, rows)?;
    if is_sound { note(txn) } else { Ok(()) }
}
