//! Copying a store row by row: whole for a backup, or as far as it can be read after damage.

use std::{fs, path::Path};

use redb::{Database, ReadTransaction, ReadableDatabase, ReadableTable, TableHandle};

use crate::{
    Error, Key, Result, Usage, database,
    error::distrusting,
    transaction::{META, QUARANTINE, definition, verified},
};

/// Rows are copied in transactions of about this size, which bounds memory.
const CHUNK_BYTES: usize = 8 << 20;

/// Copies every row that `source` sees into a new file.
pub(crate) fn backup(source: &ReadTransaction, path: &Path) -> Result<()> {
    let target = create(path)?;
    for name in table_names(source)? {
        copy_table(source, &name, &target, false)?;
    }
    Ok(target.close()?)
}

/// Copies what can be read of the file at `damaged` into a new one at `fresh`, and returns the number of rows.
pub(crate) fn salvage(damaged: &Path, fresh: &Path) -> Result<u64> {
    let target = create(fresh)?;
    let copied = distrusting(|| {
        let database = database::builder().open(damaged)?;
        let source = database.begin_read()?;
        for name in table_names(&source)? {
            // From both ends, so that one bad page costs only the rows on it.
            if unless_damaged(distrusting(|| copy_table(&source, &name, &target, false)))?.is_none() {
                unless_damaged(distrusting(|| copy_table(&source, &name, &target, true)))?;
            }
        }
        Ok(())
    });
    unless_damaged(copied)?;
    let rows = recount(&target)?;
    target.close()?;
    Ok(rows)
}

fn unless_damaged<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(Error::Damaged(_)) => Ok(None),
        other => other.map(Some),
    }
}

fn create(path: &Path) -> Result<Database> {
    fs::File::create(path)?;
    Ok(database::builder().create(path)?)
}

fn table_names(source: &ReadTransaction) -> Result<Vec<String>> {
    Ok(source.list_tables()?.map(|table| table.name().to_owned()).collect())
}

fn copy_table(source: &ReadTransaction, name: &str, target: &Database, reverse: bool) -> Result<()> {
    let table = source.open_table(definition(name))?;
    let mut rows = table.iter()?;
    let mut next = || {
        distrusting(|| {
            let row = if reverse { rows.next_back() } else { rows.next() }.transpose()?;
            Ok(row.map(|(key, value)| (key.value().to_vec(), value.value().to_vec())))
        })
    };
    loop {
        let txn = target.begin_write()?;
        let mut copy = txn.open_table(definition(name))?;
        let mut bytes = 0;
        let outcome = loop {
            match next() {
                Ok(Some((key, value))) => {
                    copy.insert(&*key, &*value)?;
                    bytes += key.len() + value.len();
                    if bytes >= CHUNK_BYTES {
                        break None;
                    }
                }
                ended => break Some(ended.map(drop)),
            }
        };
        drop(copy);
        txn.commit()?;
        if let Some(outcome) = outcome {
            return outcome;
        }
    }
}

/// Measures the tables afresh, drops rows that fail their checksum, and leaves a mark in the quarantine.
fn recount(target: &Database) -> Result<u64> {
    let mut usage = Usage::default();
    let mut rows = 0;
    let txn = target.begin_write()?;
    let names: Vec<String> = txn.list_tables()?.map(|table| table.name().to_owned()).collect();
    for name in names.into_iter().filter(|name| name != META) {
        txn.open_table(definition(&name))?.retain(|key, value| {
            let is_sound = verified(key, value).is_some();
            if is_sound {
                rows += 1;
                usage.add_row(&name, key.len() + value.len());
            }
            is_sound
        })?;
    }
    database::transact(txn, &mut usage, &Default::default(), |txn| {
        let mark = Key::of("salvage").number(txn.next_number(QUARANTINE)?);
        txn.put(QUARANTINE, &mark, &[])
    })?;
    Ok(rows)
}
