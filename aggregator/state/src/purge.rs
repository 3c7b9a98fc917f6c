//! Removing all of a project, in steps that go through a cluster's log. [`Purges`] says what holds meanwhile.

use bytes::Bytes;
use matchspool_model::{
    DataKind,
    command::{Command, Purge as Step, PurgeStep},
    outbox::OutboxRow,
    segments::Segment,
};
use matchspool_proto::v1::AdmittedBatch;
use matchspool_queue::{Key, KeyRange, Read, Result, WriteTxn};
use prost::Message;

use crate::{
    alerts,
    context::Context,
    intake::{
        held::{self, Held},
        open_matches::{self, OpenMatch},
        sources, tombstones,
    },
    ledger,
    outbox::{Accounts, Outbox},
    purges::{PURGES, Purge, Purges},
    ratings::{accounts, league, outcomes, standings},
    results::{keys, seen},
    segments::{identity, manifest, shared, totals},
    symbols::files,
    views::{crash_groups, documents, encounters, events, fleet, players, shares, slices},
};

/// The tables whose keys begin with a project, besides those of the kinds of data. Those that replicas sweep in step
/// come first, so that they stay the same on all.
const TABLES: [&str; 35] = [
    sources::SOURCES.name(),
    tombstones::TOMBSTONES.name(),
    keys::ITEM_KEYS.name(),
    keys::EVENT_SCOPES.name(),
    seen::OTHER_ITEMS.name(),
    seen::MATCHES.name(),
    held::MISSED_ERASURES.name(),
    alerts::BOARDS.name(),
    alerts::ALERTS.name(),
    outcomes::OUTCOMES.name(),
    outcomes::TIMES.name(),
    outcomes::APPEARANCES.name(),
    accounts::ACCOUNTS.name(),
    accounts::NUMBERS.name(),
    accounts::CHECKPOINTS.name(),
    standings::STALE.name(),
    players::STANDINGS.name(),
    players::LEADERBOARDS.name(),
    players::HISTORY.name(),
    files::TO_APPLY.name(),
    files::FILES.name(),
    files::UNFINISHED.name(),
    files::DISCARDED.name(),
    documents::ARRIVALS.name(),
    documents::LOCATORS.name(),
    documents::INDEX.name(),
    events::SUMMARIES.name(),
    fleet::SERVERS.name(),
    fleet::RECENT_SERVERS.name(),
    fleet::BUILDS.name(),
    slices::SLICES.name(),
    crash_groups::GROUPS.name(),
    crash_groups::RECENT_GROUPS.name(),
    crash_groups::DECISIONS.name(),
    encounters::SUMMARIES.name(),
];

/// The same, for the tables that have only a few rows of a project and that jobs find their work by. They are emptied
/// when a purge begins, and again at its end, since jobs may have touched them.
const SUMMARY_TABLES: [&str; 4] =
    [ledger::LEDGER.name(), league::LEAGUES.name(), shares::SHARES.name(), open_matches::OPEN_COUNTS.name()];

/// Every replica must remove the same ones, so this does not go by its budget.
const SHARED_SEGMENTS_PER_STEP: usize = 256;

/// A table that has the rows of all projects mixed.
enum Mixed {
    Held(&'static str),
    Waiting(Outbox),
    Refused(Outbox),
    Unshared(Outbox),
}

/// The next step of each purge that is under way.
pub fn due_steps(txn: &impl Read) -> Result<Vec<Command>> {
    let step = |(project, purge): (&String, &Purge)| {
        let step = if purge.has_removed_all { PurgeStep::End } else { PurgeStep::Remove };
        Command::Purge(Step { project: project.clone(), step: step.into() })
    };
    Ok(Purges::load(txn)?.under_way().map(step).collect())
}

pub(crate) fn take_step(context: Context<'_>, step: &Step) -> Result<()> {
    let (txn, project, key) = (context.txn, &*step.project, Key::of(&step.project));
    let under_way = PURGES.get(txn, &key)?.filter(|purge| purge.ended_ms.is_none());
    let purge = match (step.step(), under_way) {
        (PurgeStep::Begin, None) => {
            alerts::remove_silences(txn, |silence| silence.project.as_deref() == Some(project))?;
            remove_summaries(txn, project)?;
            shared::void_changes_under_way(txn)?;
            Purge::default()
        }
        (PurgeStep::Remove, Some(mut purge)) => {
            let has_no_shared = shared::remove_project(context, project, SHARED_SEGMENTS_PER_STEP)?;
            purge.has_removed_all = remove_some(context, project, &mut purge)? && has_no_shared;
            purge
        }
        (PurgeStep::End, Some(mut purge)) => {
            shared::remove_project(context, project, usize::MAX)?;
            // A replica keeps its own views and so can have a few rows more than the step's author had.
            remove_some(Context { work_limit: u64::MAX, ..context }, project, &mut purge)?;
            remove_summaries(txn, project)?;
            totals::remove_project(txn, project)?;
            // The sealer may be about to commit a file of rows that it read before they went.
            identity::void_changes_under_way(txn)?;
            Purge { ended_ms: Some(context.now_ms), ..Purge::default() }
        }
        (PurgeStep::Begin, Some(_)) | (PurgeStep::Remove | PurgeStep::End, None) => return Ok(()),
    };
    PURGES.put(txn, &key, &purge)
}

fn remove_summaries(txn: &WriteTxn<'_>, project: &str) -> Result<()> {
    SUMMARY_TABLES.iter().try_for_each(|table| txn.remove_range(table, &rows_of(project)))
}

/// Removes what the budget allows, and says whether nothing is left.
fn remove_some(context: Context<'_>, project: &str, purge: &mut Purge) -> Result<bool> {
    let txn = context.txn;
    let empty = |table: &str, remove: &dyn Fn(&Key, Bytes) -> Result<()>| {
        context.walk(table, rows_of(project), remove).map(|next| next.is_none())
    };
    for table in TABLES.into_iter().chain(DataKind::ALL.map(DataKind::table)) {
        if !empty(table, &|key, _| txn.remove(table, key))? {
            return Ok(false);
        }
    }

    let remove_match = |key: &Key, row| open_matches::remove(txn, key, &OpenMatch::decode(row).unwrap_or_default());
    let remove_segment = |_: &Key, row| manifest::replace(txn, &[Segment::decode(row).unwrap_or_default()], None);
    if !empty(open_matches::MATCHES.name(), &remove_match)? || !empty(manifest::OWN.name(), &remove_segment)? {
        return Ok(false);
    }

    for mixed in Mixed::all(txn)? {
        if !mixed.search(context, project, purge)? {
            return Ok(false);
        }
    }
    Ok(true)
}

impl Mixed {
    /// An item moves from an outbox to the dead letters, so they are searched in that order.
    fn all(txn: &impl Read) -> Result<Vec<Self>> {
        let of_sinks = Outbox::all(txn)?
            .into_iter()
            .flat_map(|it| [Self::Waiting(it.clone()), Self::Unshared(it.clone()), Self::Refused(it)]);
        Ok([held::NEWER_FORMATS.name(), held::UNKNOWN_KINDS.name()]
            .map(Self::Held)
            .into_iter()
            .chain(of_sinks)
            .collect())
    }

    fn table(&self) -> String {
        match self {
            Self::Held(table) => (*table).into(),
            Self::Waiting(outbox) => outbox.table().into(),
            Self::Refused(outbox) => outbox.letter_table(),
            Self::Unshared(outbox) => outbox.unshared_table(),
        }
    }

    /// Goes on through the table, and says whether it has reached the end.
    fn search(&self, context: Context<'_>, project: &str, purge: &mut Purge) -> Result<bool> {
        let table = self.table();
        if purge.searched_tables.contains(&table) {
            return Ok(true);
        }
        let start = if purge.table == table { Key::from(&purge.next[..]) } else { Key::default() };
        let visit = |key: &Key, row| self.remove_if_of(context.txn, project, key, row);
        match context.walk(&table, KeyRange::all().from(start), visit)? {
            Some(next) => (purge.table, purge.next) = (table, next.as_bytes().into()),
            None => {
                purge.searched_tables.push(table);
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn remove_if_of(&self, txn: &WriteTxn<'_>, project: &str, key: &Key, row: Bytes) -> Result<()> {
        let (outbox, take): (_, fn(&mut Accounts, u64) -> u64) = match self {
            Self::Held(table) => {
                let admitted = AdmittedBatch::decode(Held::decode(row).unwrap_or_default().batch.entry);
                return if admitted.is_ok_and(|it| it.project == project) { txn.remove(table, key) } else { Ok(()) };
            }
            Self::Waiting(outbox) => (outbox, Accounts::take_waiting),
            Self::Refused(outbox) => (outbox, Accounts::take_dead),
            Self::Unshared(outbox) => (outbox, |_, items| items),
        };
        let Some(row) = OutboxRow::decode(row).ok().filter(|row| row.origin.project == project) else { return Ok(()) };
        txn.remove(&self.table(), key)?;
        outbox.account(txn, |accounts| {
            accounts.skipped += take(accounts, row.count);
            accounts.edition = accounts.edition.wrapping_add(1);
        })
    }
}

fn rows_of(project: &str) -> KeyRange {
    KeyRange::under(&Key::of(project))
}
