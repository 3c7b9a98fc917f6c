//! Each project's share of a table that has a size limit. Past it, the project that stores the most loses its oldest, so
//! a noisy project does not push out a quiet one's data.

use matchspool_queue::{Key, Result, Table, WriteTxn};

use crate::{Limit, engine::Context, ledger};

/// By project and table.
const BYTES: Table<u64> = Table::new("project_bytes");

/// Charges `project` with what `change` does to the size of `table`.
pub(super) fn charge(
    txn: &WriteTxn<'_>,
    table: &str,
    project: &str,
    change: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let before = txn.table_bytes(table);
    change()?;
    let after = txn.table_bytes(table);
    BYTES.update(txn, &Key::of(project).text(table), |bytes| *bytes = (*bytes + after).saturating_sub(before))
}

/// Has up to `budget` rows of `table` that are past `limit` removed, and says whether that was all. `oldest` gives the
/// time at which a project's first row was stored, and what `remove` needs to find it.
pub(super) fn trim(
    context: Context<'_>,
    (table, limit, budget): (&str, Limit, usize),
    oldest: impl Fn(&str) -> Result<Option<(i64, Key)>>,
    remove: impl Fn(&str, &Key) -> Result<()>,
) -> Result<bool> {
    let Context { txn, now_ms, .. } = context;
    let projects = ledger::projects(txn)?;
    for _ in 0..budget {
        let mut candidates = Vec::new();
        for project in &projects {
            if let Some((stored_ms, key)) = oldest(project)? {
                let bytes = BYTES.get(txn, &Key::of(project).text(table))?;
                candidates.push((stored_ms < limit.oldest_ms(now_ms), bytes, project, key));
            }
        }
        match candidates.into_iter().max() {
            Some((expired, _, project, key)) if expired || txn.table_bytes(table) > limit.max_bytes => {
                remove(project, &key)?
            }
            _ => return Ok(true),
        }
    }
    Ok(false)
}
