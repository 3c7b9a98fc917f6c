//! How every redb file is opened and committed, whether it is a store, a backup or what was salvaged.

use redb::Builder;

use crate::{
    Key, Read, Result, Table, Usage, WriteTxn,
    error::distrusting,
    open_tables::Writable,
    transaction::{META, Suspects},
};

const USAGE: Table<Usage> = Table::new(META);

/// redb's default of 1 GiB is no faster for these access patterns.
const CACHE_BYTES: usize = 16 << 20;

pub(crate) fn builder() -> Builder {
    let mut builder = Builder::new();
    builder.set_cache_size(CACHE_BYTES);
    builder
}

pub(crate) fn usage_key() -> Key {
    Key::of("usage")
}

pub(crate) fn load_usage(txn: &impl Read) -> Result<Usage> {
    Ok(USAGE.get(txn, &usage_key())?.unwrap_or_default())
}

/// Runs `change` in `txn` and commits it together with the tables' new `usage`.
pub(crate) fn transact<T>(
    mut txn: redb::WriteTransaction,
    usage: &mut Usage,
    suspects: &Suspects,
    change: impl FnOnce(&WriteTxn<'_>) -> Result<T>,
) -> Result<T> {
    // Reopening after a crash then takes milliseconds, however large the file.
    txn.set_quick_repair(true);
    let tables = Writable::new(&txn);
    let writing = WriteTxn::new(&tables, suspects, std::mem::take(usage), None);
    let answer = change(&writing).and_then(|answer| {
        *usage = writing.usage.take();
        usage.tidy(META);
        usage.commits = writing.commit_number();
        USAGE.put(&writing, &usage_key(), usage)?;
        Ok(answer)
    });
    let answer = tables.close().and(answer);
    // Rolling back, which dropping does, reads pages too.
    distrusting(move || {
        let answer = answer?;
        txn.commit()?;
        Ok(answer)
    })
}
