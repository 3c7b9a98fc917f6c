//! Taking an erased player out of everything that is stored.
//!
//! Erasures are carried out one at a time, oldest first. The small tables come first and events last. An erasure then
//! waits for the segments, which are rewritten for all waiting erasures at once.

use bytes::Bytes;
use matchspool_model::{DataKind, Erased, Erasure, Facet, command::Erase, outbox::Lane};
use matchspool_queue::{Key, KeyRange, Read, Result, WriteTxn};
use prost::Message;

use crate::{
    context::{Context, continue_if},
    erasure_list::ErasureList,
    erasures::{self, PENDING, PendingErasure, erase_from_row},
    intake::{
        held,
        open_matches::{PARTS, Part},
    },
    outbox::{Accounts, Outbox, ROW_COUNTER, decode_row, rows_through},
    ratings::{
        accounts::{self, Player},
        outcomes::{APPEARANCES, Appearance},
    },
    results::{removal::remove_document, seen},
    views::{
        documents::{self, Address, INDEX},
        events::{self, RowSummary},
        players::{self, HISTORY, HistoryStep},
    },
};

/// The names under which the API tells what an erasure has touched. Documents go by their list's name.
const RATINGS: &str = "ratings";
const OPEN_MATCH_PARTS: &str = "openMatchParts";
const SINK_ITEMS: &str = "sinkItems";
const EVENT_BATCHES: &str = "eventBatches";

/// Opening a document and searching it takes about as long as storing so many times its bytes.
const COST_FACTOR: usize = 2;

/// One table that can hold a player.
enum Target {
    History,
    Appearances,
    MatchParts,
    Documents(DataKind),
    /// One lane of an outbox or, without a lane, dead letters. `take` is how the accounts give up one of its items.
    Sink {
        outbox: Outbox,
        table: String,
        lane: Option<Lane>,
        take: fn(&mut Accounts, u64) -> u64,
    },
    Events,
}

/// One for each id that was merged with that of `erase`, which comes last.
pub(crate) fn of_each_id(txn: &impl Read, erase: Erase) -> Result<Vec<Erase>> {
    let others = Player::other_ids(txn, &erase.project, &erase.player_id)?.into_iter();
    let mut all: Vec<Erase> = others.map(|player_id| Erase { project: erase.project.clone(), player_id }).collect();
    all.push(erase);
    Ok(all)
}

/// Puts an erasure into effect. Only the ratings are removed at once, since new matches would build on them.
pub(crate) fn begin(txn: &WriteTxn<'_>, list: &ErasureList, erase: Erase, now_ms: i64) -> Result<PendingErasure> {
    let Erase { project, player_id } = erase;
    let erasure = Erasure { number: txn.next_number(erasures::COUNTER)?, project, player_id };
    list.add(txn, &erasure, now_ms)?;
    let ratings = players::remove_standings(txn, &erasure.project, &erasure.player_id)?;
    put_into_effect(txn, erasure, ratings)
}

/// Carries out once more an erasure that was made before. What the player has done since then stays.
pub(crate) fn repeat(txn: &WriteTxn<'_>, erasure: Erasure) -> Result<()> {
    let player = Player::find(txn, &erasure.project, &erasure.player_id)?;
    let account = player.iter().flat_map(Player::accounts).find(|account| account.player_id == erasure.player_id);
    let mut has_returned = account.is_some_and(|account| !erasure.reaches(&erasure.project, account.erasures_before));
    HISTORY.scan(txn, &KeyRange::under(&Key::of(&erasure.project).text(&erasure.player_id)), |_, step| {
        has_returned |= !erasure.reaches(&erasure.project, step.erasures_before);
        continue_if(!has_returned)
    })?;
    let ratings = if has_returned { 0 } else { players::remove_standings(txn, &erasure.project, &erasure.player_id)? };
    put_into_effect(txn, erasure, ratings).map(drop)
}

/// So many `ratings` have been removed for it.
fn put_into_effect(txn: &WriteTxn<'_>, erasure: Erasure, ratings: u64) -> Result<PendingErasure> {
    held::note_erasure(txn, &erasure)?;
    for outbox in Outbox::all(txn)?.iter().filter(|outbox| txn.table_bytes(outbox.table()) > 0) {
        outbox.account(txn, |accounts| accounts.edition = accounts.edition.wrapping_add(1))?;
    }

    let account = accounts::erase(txn, &erasure)?;
    let mut pending = PendingErasure { account, ..PendingErasure::new(erasure) };
    let names = DataKind::of_documents().map(DataKind::table).chain([OPEN_MATCH_PARTS, SINK_ITEMS, EVENT_BATCHES]);
    pending.counts = names.map(|name| (name.into(), 0)).chain([(RATINGS.into(), ratings)]).collect();
    pending.last_outbox_row = Some(txn.last_number(ROW_COUNTER)?);
    pending.save(txn)?;
    Ok(pending)
}

/// The oldest erasure whose player may still be in the store's rows.
pub(super) fn next(txn: &impl Read) -> Result<Option<PendingErasure>> {
    let mut next = None;
    PENDING.scan(txn, &KeyRange::all(), |_, pending| {
        next = Some(pending).filter(|pending| !pending.has_left_rows);
        continue_if(next.is_none())
    })?;
    Ok(next)
}

/// Goes on with the [`next`] erasure.
pub(super) fn step(context: Context<'_>) -> Result<()> {
    let txn = context.txn;
    let Some(mut pending) = next(txn)? else { return Ok(()) };
    for target in Target::all(txn)? {
        let name = target.name();
        if pending.finished_tables.contains(&name) {
            continue;
        }
        if pending.table != name {
            (pending.table, pending.next) = (name.clone(), Vec::new());
        }

        let (table, range) = target.rows_to_visit(&pending);
        let mut touched = 0;
        let next = context.walk(&table, range.from(pending.next[..].into()), |key, value| {
            touched += target.erase(context, &pending.erasure, key, value)?;
            Ok(())
        })?;
        if let Some(counted_as) = target.counted_as() {
            *pending.counts.entry(counted_as.into()).or_default() += touched;
        }
        if let Some(next) = next {
            pending.next = next.as_bytes().into();
            return pending.save(txn);
        }
        pending.finished_tables.push(name);
    }
    pending.has_left_rows = true;
    pending.save(txn)
}

/// The player of the erasure with this `number` has been taken out of so many sealed batches.
pub(super) fn count_event_batches(txn: &WriteTxn<'_>, number: u64, batches: u64) -> Result<()> {
    let Some(mut pending) = PendingErasure::load(txn, number)? else { return Ok(()) };
    *pending.counts.entry(EVENT_BATCHES.into()).or_default() += batches;
    pending.save(txn)
}

/// Ends the erasure with this `number`, whose player no segment has any more, and returns it.
pub(super) fn finish(txn: &WriteTxn<'_>, number: u64) -> Result<Option<PendingErasure>> {
    let Some(pending) = PendingErasure::load(txn, number)?.filter(|it| it.has_left_rows) else { return Ok(None) };
    PENDING.remove(txn, &Key::default().number(number))?;
    tracing::info!(project = pending.erasure.project, number = pending.erasure.number, "finished erasing a player");
    Ok(Some(pending))
}

impl Target {
    /// Rows move from an outbox to its unshared letters and on to its letters, so the job follows that order.
    fn all(txn: &impl Read) -> Result<Vec<Self>> {
        let mut all = vec![Self::History, Self::Appearances, Self::MatchParts];
        all.extend(DataKind::of_documents().map(Self::Documents));
        for outbox in Outbox::all(txn)? {
            let sink = |table, lane, take| Self::Sink { outbox: outbox.clone(), table, lane, take };
            all.extend(Lane::ALL.map(|lane| sink(outbox.table().into(), Some(lane), Accounts::take_waiting)));
            all.push(sink(outbox.unshared_table(), None, |_, items| items));
            all.push(sink(outbox.letter_table(), None, Accounts::take_dead));
        }
        all.push(Self::Events);
        Ok(all)
    }

    fn name(&self) -> String {
        match self {
            Self::History => HISTORY.name(),
            Self::Appearances => APPEARANCES.name(),
            Self::MatchParts => PARTS.name(),
            Self::Documents(kind) => kind.table(),
            Self::Sink { table, lane: Some(lane), .. } => return format!("{table}/{}", *lane as i32),
            Self::Sink { table, .. } => table,
            Self::Events => events::ROWS.name(),
        }
        .into()
    }

    fn counted_as(&self) -> Option<&'static str> {
        match self {
            Self::History | Self::Appearances => None,
            Self::MatchParts => Some(OPEN_MATCH_PARTS),
            Self::Documents(kind) => Some(kind.table()),
            Self::Sink { .. } => Some(SINK_ITEMS),
            Self::Events => Some(EVENT_BATCHES),
        }
    }

    /// The table and the range whose rows lead to the player.
    fn rows_to_visit(&self, pending: &PendingErasure) -> (String, KeyRange) {
        let Erasure { project, player_id, .. } = &pending.erasure;
        let whole_project = KeyRange::under(&Key::of(project));
        match self {
            Self::History => (self.name(), KeyRange::under(&Key::of(project).text(player_id))),
            // No account has the number 0.
            Self::Appearances => (self.name(), KeyRange::under(&accounts::key(project, pending.account.unwrap_or(0)))),
            // A dead batch keeps input that was never indexed.
            Self::MatchParts | Self::Documents(DataKind::DeadBatches) => (self.name(), whole_project),
            Self::Documents(kind) => {
                let theirs = documents::index_prefix(project, *kind, Facet::Player, player_id);
                (INDEX.name().into(), KeyRange::under(&theirs))
            }
            Self::Sink { table, lane: Some(lane), .. } => {
                (table.clone(), rows_through(*lane, pending.last_outbox_row.unwrap_or(u64::MAX)))
            }
            Self::Sink { table, .. } => (table.clone(), KeyRange::all()),
            Self::Events => (events::SUMMARIES.name().into(), whole_project),
        }
    }

    /// Erases the player from what one visited row leads to, and returns how many things that touched.
    fn erase(&self, context: Context<'_>, erasure: &Erasure, key: &Key, value: Bytes) -> Result<u64> {
        let (txn, project) = (context.txn, &erasure.project);
        let is_touched = match self {
            Self::History => {
                let step = HistoryStep::decode(value).unwrap_or_default();
                erasure.reaches(project, step.erasures_before) && HISTORY.remove(txn, key).map(|()| true)?
            }
            Self::Appearances => APPEARANCES.put(txn, key, &Appearance { display_name: None }).map(|()| true)?,
            Self::MatchParts => {
                let mut part = Part::decode(value).unwrap_or_default();
                part.erase(erasure) && PARTS.put(txn, key, &part).map(|()| true)?
            }
            Self::Documents(kind) => {
                let prefix = match kind {
                    DataKind::DeadBatches => Key::of(project),
                    _ => documents::index_prefix(project, *kind, Facet::Player, &erasure.player_id),
                };
                erase_document(context, erasure, &Address { project, kind: *kind, place: key.after(&prefix) })?
            }
            Self::Sink { outbox, table, take, .. } => {
                let row = decode_row(&value);
                if !erasure.reaches(&row.origin.project, row.erasures_before) {
                    return Ok(0);
                }
                txn.add_work(row.body.as_ref().map_or(0, |body| COST_FACTOR * body.plain_bytes()));
                match erase_from_row(erasure, &row) {
                    Erased::Untouched => return Ok(0),
                    Erased::Changed(row) => txn.put(table, key, &row.encode_to_vec())?,
                    Erased::Removed => {
                        txn.remove(table, key)?;
                        outbox.account(txn, |accounts| accounts.skipped += take(accounts, row.count))?;
                    }
                }
                true
            }
            Self::Events => return events::erase(txn, erasure, key, &RowSummary::decode(value).unwrap_or_default()),
        };
        Ok(is_touched.into())
    }
}

/// Says whether the document had the player.
fn erase_document(context: Context<'_>, erasure: &Erasure, address: &Address<'_>) -> Result<bool> {
    let (txn, Address { project, kind, .. }) = (context.txn, address);
    let reached = address.load(txn)?.filter(|stored| erasure.reaches(project, stored.erasures_before));
    let Some(mut stored) = reached else { return Ok(false) };
    txn.add_work(COST_FACTOR * stored.plain_bytes());
    if stored.upgrade(*kind).is_some() {
        seen::adopt_v1(txn, project, *kind, &stored.key, context.now_ms)?;
    }

    match stored.packed.as_ref().map_or(Erased::Untouched, |packed| erasure.document(packed)) {
        Erased::Untouched => return Ok(false),
        Erased::Removed => remove_document(context, address)?,
        Erased::Changed(packed) => {
            stored.packed = Some(packed);
            address.unlist(txn, &mut stored, Facet::Player, &erasure.player_id)?;
            address.save(txn, stored)?;
        }
    }
    Ok(true)
}
