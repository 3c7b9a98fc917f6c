//! Intake's rows as they pass between the aggregators of a cluster.

use std::ops::ControlFlow;

use matchspool_queue::{Change, Key, KeyRange, Read, Result, Table, WriteTxn};

use crate::intake::{
    Intake, Scope,
    open_matches::{self, DEADLINES, OPEN_COUNTS},
    sources,
};

/// By source key: the sessions whose death was reported in another partition than their own.
const OBITUARIES: Table<()> = Table::new("obituaries");

const READ_PER_STEP: usize = 1024;

impl Intake<'_> {
    /// Notes that a session is over, or leaves word of it for the intake that answers for the session.
    pub(super) fn report_session_gone(&mut self, project: &str, session_id: &str) -> Result<()> {
        let key = sources::key(project, session_id);
        if self.scope.holds(key.parts()) {
            self.note_session_gone(project, session_id)
        } else {
            OBITUARIES.put(self.context.txn, &key, &())
        }
    }

    /// Acts on the word that other partitions have left.
    pub(crate) fn read_obituaries(&mut self) -> Result<()> {
        for key in obituaries(self.context.txn, self.scope, READ_PER_STEP)? {
            OBITUARIES.remove(self.context.txn, &key)?;
            let mut parts = key.parts();
            self.note_session_gone(&parts.text(), &parts.text())?;
        }
        Ok(())
    }
}

/// Whether an intake has something to do in `scope` even without a batch.
pub(crate) fn has_chores(txn: &impl Read, scope: Scope, now_ms: i64) -> Result<bool> {
    Ok(!open_matches::due(txn, scope, now_ms, 1)?.is_empty() || !obituaries(txn, scope, 1)?.is_empty())
}

/// Makes the changes that an intake made elsewhere.
pub(crate) fn adopt_rows(txn: &WriteTxn<'_>, changes: Vec<Change>) -> Result<()> {
    // A project's count of open matches spans partitions, so it is kept up here, from the deadlines.
    for change in changes.into_iter().filter(|change| change.table != OPEN_COUNTS.name()) {
        if change.table == DEADLINES.name() {
            let key = Key::from(&change.key[..]);
            let opened = i64::from(change.value.is_some()) - i64::from(DEADLINES.get(txn, &key)?.is_some());
            let mut parts = key.parts();
            parts.signed();
            OPEN_COUNTS.update(txn, &Key::of(&parts.text()), |count| *count = count.saturating_add_signed(opened))?;
        }
        txn.apply(&change)?;
    }
    Ok(())
}

fn obituaries(txn: &impl Read, scope: Scope, limit: usize) -> Result<Vec<Key>> {
    let mut keys = Vec::new();
    OBITUARIES.scan(txn, &KeyRange::all(), |key, ()| {
        keys.extend(scope.holds(key.parts()).then_some(key));
        if keys.len() < limit { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    })?;
    Ok(keys)
}
