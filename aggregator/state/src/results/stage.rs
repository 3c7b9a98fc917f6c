//! Making items of what intake has accepted, and handing them to the views.

use std::sync::Arc;

use matchspool_model::{
    Body, DataKind, Facet, Item, ItemKind, Origin, Packed,
    documents::{Document, Match},
    prepared::{Gist, Merit, PreparedDocument, PreparedEvents, PreparedMatch, PreparedRecords},
};
use matchspool_proto::v1::{DropReason, RecordKind};
use matchspool_queue::{Result, WriteTxn};
use sha2::{Digest, Sha256};

use super::{
    crash_names, keys,
    seen::{self, Seen},
};
use crate::{
    context::Context,
    erasures::Erasures,
    intake::stage::Bulk,
    ledger::Fate,
    ratings::{
        inheritance,
        placing::{self, Earlier},
    },
    views::{
        crash_groups::{self, Member},
        documents, encounters,
        events::Packer,
        fleet::Fleet,
        heartbeats,
        players::{self, HISTORY},
    },
};

/// The rows that a transaction is filling, and the items that it has made.
pub(crate) struct Results {
    fleet: Fleet,
    events: Packer,
    pub(crate) items: Vec<Item>,
    /// Set until a cluster's log has an entry that earlier releases stop at.
    pub(crate) rates_on_arrival: bool,
}

impl Results {
    pub(crate) fn new() -> Self {
        Self { fleet: Fleet::new(), events: Packer::default(), items: Vec::new(), rates_on_arrival: false }
    }

    /// `erasures` are those that reach the records, which is none unless their batch was held.
    pub(crate) fn publish_records(
        &mut self,
        context: Context<'_>,
        origin: &Arc<Origin>,
        records: PreparedRecords,
        bulk: Bulk,
        erasures: &Erasures,
    ) -> Result<()> {
        let count = |kind: RecordKind, fate, records| context.tally.add(&origin.project, kind, fate, records);
        if !records.item_key.is_empty() && !keys::claim_item_key(context, &origin.project, &records.item_key)? {
            records.counts.iter().for_each(|all| count(all.kind(), Fate::RepeatedItem, all.count));
            return Ok(());
        }
        // Anyone can post a match back, so a report says that its server is there only if it stands.
        let has_only = |kind| !records.counts.is_empty() && records.counts.iter().all(|all| all.kind() == kind);
        let is_of_reports = has_only(RecordKind::MatchReport) && !records.matches.is_empty();
        // Nor is a supervisor that tells of a crash a sign of life, when the game has told of that already.
        let is_of_the_dead =
            has_only(RecordKind::Crash) && records.documents.iter().all(|crash| crash.origin.is_some());
        if !is_of_reports && !is_of_the_dead {
            self.fleet.note_server(context, origin)?;
        }

        for scored in records.matches {
            let stands = self.publish_match(context, origin, scored, erasures)?;
            count(RecordKind::MatchReport, if stands { Fate::Applied } else { Fate::RepeatedItem }, 1);
        }
        for dead in records.invalid_reports {
            set_aside(context, origin, dead)?;
            count(RecordKind::MatchReport, Fate::Dropped(DropReason::Invalid.into()), 1);
        }
        for document in records.documents {
            count(document.record(), self.publish_document(context, origin, document, bulk)?, 1);
        }

        for session_id in &records.stopped_session_ids {
            self.fleet.note_end(context, &origin.on_behalf_of(session_id, None), origin.unix_us(0), false)?;
            count(RecordKind::Session, Fate::Applied, 1);
        }

        count(RecordKind::Heartbeat, Fate::Applied, records.heartbeats.len() as u64);
        for (index, heartbeat) in records.heartbeats.into_iter().enumerate() {
            let (key, time_unix_us) = (origin.record_id(index), origin.unix_us(heartbeat.time_us));
            if bulk == Bulk::Unsealed {
                heartbeats::add(context.txn, origin, &key, &heartbeat)?;
            }
            let body = Body::Heartbeat(Box::new(heartbeat));
            self.emit(context, Item::new(ItemKind::Heartbeat, key, time_unix_us, origin.clone(), body), None)?;
        }

        if let Some(events) = records.events {
            let sent = events.batch.count();
            let applied = self.publish_events(context, origin, events, bulk)?;
            count(RecordKind::Event, Fate::Applied, applied);
            count(RecordKind::Event, Fate::RepeatedItem, sent.saturating_sub(applied));
        }
        Ok(())
    }

    /// Stores and rates a match, unless it already has a report as good. Says whether this one stands.
    pub(crate) fn publish_match(
        &mut self,
        context: Context<'_>,
        origin: &Arc<Origin>,
        mut scored: PreparedMatch,
        erasures: &Erasures,
    ) -> Result<bool> {
        let (txn, project, server_id) = (context.txn, &origin.project, &origin.server.id);
        let mut earlier = seen::get(txn, project, DataKind::Matches, &scored.document.key)?;
        if earlier.is_some_and(|earlier| earlier.is_another_servers(server_id)) {
            move_to_free_id(txn, &mut scored.document, server_id);
            earlier = seen::get(txn, project, DataKind::Matches, &scored.document.key)?;
        }
        if earlier.is_none() {
            earlier = seen::get_removed_match(txn, project, &scored)?;
        }
        let earlier_merit = earlier.map(|earlier| earlier.merit.unwrap_or_default());
        if let Some(merit) = earlier_merit
            && !supersedes(context, project, &scored, merit)?
        {
            return Ok(false);
        }

        let next_revision = earlier.map_or(0, |earlier| earlier.revision).saturating_add(1);
        let revision = next_revision.max(scored.merit.reported_revision);
        let is_void = earlier.is_some_and(|earlier| earlier.is_void);
        let seen = Seen { is_void, ..Seen::of_match(server_id, scored.merit, revision) };
        seen::put(txn, project, DataKind::Matches, &scored.document.key, &seen)?;
        if is_void {
            change_match(txn, &mut scored.document, |scored| scored.set_voided(true));
        }

        let was_complete = earlier_merit.is_some_and(|merit| merit.is_complete);
        if !self.rates_on_arrival {
            placing::rate(context, project, &scored, Earlier { was_complete, is_void }, erasures)?;
        }
        replace_document(context, project, DataKind::Matches, &scored.document, revision)?;
        if self.rates_on_arrival && scored.merit.is_complete && !was_complete {
            inheritance::rate_on_arrival(context, project, &scored, erasures)?;
        }

        let PreparedDocument { key, time_unix_us, packed, .. } = scored.document;
        let mut item = Item::new(ItemKind::Match, key, time_unix_us, origin.clone(), Body::Document(packed));
        (item.revision, item.is_first) = (revision, earlier.is_none());
        self.emit(context, item, None)?;
        Ok(true)
    }

    /// Writes the rows that are being filled.
    pub(crate) fn save(&mut self, txn: &WriteTxn<'_>) -> Result<()> {
        self.fleet.save(txn)?;
        self.events.save(txn)
    }

    fn publish_document(
        &mut self,
        context: Context<'_>,
        batch_origin: &Arc<Origin>,
        mut document: PreparedDocument,
        bulk: Bulk,
    ) -> Result<Fate> {
        let Some((kind, data)) = ItemKind::of_record(document.record()) else {
            return Ok(Fate::Dropped(DropReason::Undecodable.into()));
        };
        let (txn, project) = (context.txn, &batch_origin.project);

        let mut revision = 1;
        if document.may_repeat {
            match seen::get(txn, project, data, &document.key)? {
                Some(earlier) if earlier.rank == document.rank => {
                    if matches!(&document.gist, Some(Gist::Crash(crash)) if crash.fatal) {
                        let origin = document.origin.as_ref().unwrap_or(batch_origin);
                        self.fleet.note_end(context, origin, document.time_unix_us, true)?;
                    }
                    return Ok(Fate::RepeatedItem);
                }
                // A summary that a later one has overtaken is no copy of anything: it did what it could.
                Some(earlier) if earlier.rank > document.rank => return Ok(Fate::Applied),
                Some(earlier) => revision = earlier.revision + 1,
                None => {}
            }
            let seen = Seen::of_document(document.rank, revision, context.now_ms);
            seen::put(txn, project, data, &document.key, &seen)?;
        }
        crash_names::name_new(context, project, &mut document)?;
        if data != DataKind::Frames || bulk == Bulk::Unsealed {
            replace_document(context, project, data, &document, revision)?;
        }

        let PreparedDocument { key, time_unix_us, origin, packed, gist, .. } = document;
        let origin = origin.map_or_else(|| batch_origin.clone(), Arc::new);
        let mut item = Item::new(kind, key, time_unix_us, origin, Body::Document(packed));
        (item.revision, item.is_first) = (revision, revision == 1);
        self.count_unreported_session(context, &item, gist.as_ref())?;
        self.emit(context, item, gist.as_ref())?;
        Ok(Fate::Applied)
    }

    /// A process that crashes in its first second leaves no record of its session, and must count as one all the same.
    fn count_unreported_session(&mut self, context: Context<'_>, item: &Item, gist: Option<&Gist>) -> Result<()> {
        let Origin { project, session_id, .. } = &*item.origin;
        let has_seen = |kind, key: &str| seen::get(context.txn, project, kind, key).map(|seen| seen.is_some());
        let change = match gist {
            _ if !item.is_first => 0,
            Some(Gist::Crash(crash)) => i64::from(!crash.is_further && !has_seen(DataKind::Sessions, session_id)?),
            _ if item.kind == ItemKind::Session => -i64::from(has_seen(DataKind::Crashes, &format!("{session_id}-0"))?),
            _ => 0,
        };
        if change == 0 { Ok(()) } else { self.fleet.count_unreported_sessions(context, &item.origin, change) }
    }

    /// Returns how many of the events were new.
    fn publish_events(
        &mut self,
        context: Context<'_>,
        origin: &Arc<Origin>,
        events: PreparedEvents,
        bulk: Bulk,
    ) -> Result<u64> {
        let Some(events) = keys::new_events(context, origin, events)? else { return Ok(0) };
        if bulk == Bulk::Unsealed {
            self.events.add(context, origin, &events)?;
        }
        let (count, body) = (events.batch.count(), Body::Events(Box::new(events.batch)));
        self.items.push(Item::new(ItemKind::Event, origin.record_id(0), origin.unix_us(0), origin.clone(), body));
        Ok(count)
    }

    fn emit(&mut self, context: Context<'_>, item: Item, gist: Option<&Gist>) -> Result<()> {
        match gist {
            Some(Gist::Crash(crash)) => {
                let Origin { project, server, .. } = &*item.origin;
                let (crash_id, time_unix_us) = (&item.key, item.time_unix_us);
                let member = Member { project, crash_id, build: &server.build, server_id: &server.id, time_unix_us };
                crash_groups::add(context, &member, crash)?;
            }
            Some(Gist::Encounter(encounter)) => encounters::add(context, &item, encounter)?,
            _ => {}
        }
        self.fleet.observe(context, &item, gist)?;
        self.items.push(item);
        Ok(())
    }
}

/// A log that is imported again has the same revisions. A newer reader's match stands only if it corrects the result.
fn supersedes(context: Context<'_>, project: &str, scored: &PreparedMatch, earlier: Merit) -> Result<bool> {
    let is_read_anew = scored.merit.is_newer_reading_of(&earlier);
    Ok(scored.merit.beats(&earlier) || (is_read_anew && placing::has_other_result(context, project, scored)?))
}

/// Stores a dead batch under the next number.
pub(crate) fn set_aside(context: Context<'_>, origin: &Origin, mut dead: PreparedDocument) -> Result<()> {
    if let Some(Gist::DeadBatch(gist)) = &dead.gist {
        let (reason, detail) = (&gist.reason, &gist.detail);
        tracing::warn!(project = origin.project, server = origin.server.id, reason, detail, "set a batch aside");
    }
    dead.key = context.txn.next_number("dead_batches")?.to_string();
    documents::insert(context, &origin.project, DataKind::DeadBatches, &dead, 1)
}

/// Stores a document in place of its earlier revision, if that is still there.
fn replace_document(
    context: Context<'_>,
    project: &str,
    kind: DataKind,
    document: &PreparedDocument,
    revision: u64,
) -> Result<()> {
    let txn = context.txn;
    if let Some(address) = documents::find(txn, project, kind, &document.key)? {
        let earlier = address.load(txn)?;
        for player_id in earlier.iter().filter(|_| kind == DataKind::Matches).flat_map(|it| it.player_ids()) {
            move_history_step(txn, project, &player_id, address.time_unix_us(), document)?;
        }
        address.remove(txn, earlier.as_ref())?;
    }
    documents::insert(context, project, kind, document, revision)
}

/// A step that an earlier release stored in a player's history is found through its match, so it follows the match's new `revision`: it is filed under
/// the new time, or goes if the player is no longer in the match.
fn move_history_step(
    txn: &WriteTxn<'_>,
    project: &str,
    player_id: &str,
    old_unix_us: i64,
    revision: &PreparedDocument,
) -> Result<()> {
    let key_at = |time_unix_us| players::history_key(project, player_id, time_unix_us, &revision.key);
    let Some(step) = HISTORY.get(txn, &key_at(old_unix_us))? else { return Ok(()) };
    HISTORY.remove(txn, &key_at(old_unix_us))?;
    if revision.facets.iter().any(|found| found.value == player_id) {
        HISTORY.put(txn, &key_at(revision.time_unix_us), &step)?;
    }
    Ok(())
}

/// Gives a match whose id another server has taken an id of its own, the same for every report that its server sends.
fn move_to_free_id(txn: &WriteTxn<'_>, document: &mut PreparedDocument, server_id: &str) {
    let free_id = format!("{}~{}", document.key, hex::encode(&Sha256::digest(server_id)[..6]));
    change_match(txn, document, |scored| scored.move_to(free_id.clone()));
    for found in document.facets.iter_mut().filter(|found| found.facet == Facet::Match.name()) {
        found.value.clone_from(&free_id);
    }
    document.key = free_id;
}

fn change_match(txn: &WriteTxn<'_>, document: &mut PreparedDocument, change: impl FnOnce(&mut Match)) {
    txn.add_work(document.packed.plain_bytes());
    if let Some(Document::Match(mut scored)) = document.packed.open(&document.key, 0) {
        change(&mut scored);
        document.packed = Packed::new(&Document::Match(scored));
    }
}
