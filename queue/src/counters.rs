//! Numbers that only rise. Callers make keys of them, so one that started again would overwrite what is stored.

use crate::{Key, KeyRange, Read, Result, Table, WriteTxn};

/// By name. The row with the empty key, if there is one, is where every counter starts that has no row of its own.
pub(crate) const COUNTERS: Table<u64> = Table::new("counters");

/// More than a counter gets to in years, and small enough that JavaScript holds thousands of leaps exactly.
const LEAP: u64 = 1 << 40;

/// More than a counter rises by in the average commit.
const NUMBERS_PER_COMMIT: u64 = 1 << 16;

pub(crate) fn last_number(txn: &impl Read, name: &str) -> Result<u64> {
    if let Some(number) = COUNTERS.get(txn, &Key::of(name))? {
        return Ok(number);
    }
    // All rows are read, because that fails if one is damaged, and it could be this counter's under a damaged key.
    let all = COUNTERS.list(txn, &KeyRange::all(), usize::MAX)?;
    Ok(all.into_iter().find(|(key, _)| *key == Key::default()).map_or(0, |(_, start)| start))
}

pub(crate) fn next_number(txn: &WriteTxn<'_>, name: &str) -> Result<u64> {
    let number = last_number(txn, name)?.saturating_add(1);
    COUNTERS.put(txn, &Key::of(name), &number).map(|()| number)
}

/// Has every counter go on far above any number that it can have given in so many `commits`.
pub(crate) fn leap(txn: &WriteTxn<'_>, commits: u64) -> Result<()> {
    let known = COUNTERS.list(txn, &KeyRange::all(), usize::MAX)?.into_iter().map(|(_, number)| number);
    let highest = known.fold(commits.saturating_mul(NUMBERS_PER_COMMIT), u64::max);
    COUNTERS.remove_range(txn, &KeyRange::all())?;
    COUNTERS.put(txn, &Key::default(), &highest.saturating_add(LEAP))
}
