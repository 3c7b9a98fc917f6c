//! The second stage: deciding, across a project's sources, which findings are new, and making items of them.

mod fingerprint;
mod keys;
mod matches;

use std::sync::Arc;

pub(crate) use keys::forget_old_keys;
use matchspool_proto::v1::{Batch, DropReason, MatchReport, RecordKind, Records};
use matchspool_queue::Result;
use matchspool_scoring::Report;
use serde_json::{Value, json};

use crate::{
    Item, ItemKind, Origin,
    engine::Context,
    intake::{Accepted, DeadLetter, Finding},
    item::Body,
    ledger::Entry,
    render,
    views::{
        Views,
        documents::{self, Collection, NewDocument},
    },
};

pub(crate) struct Results<'a> {
    context: Context<'a>,
    views: Views<'a>,
    items: Vec<Item>,
    memory_bytes: usize,
}

/// A record as a document, which is new unless its key is taken by one that ranks as high.
struct Candidate {
    kinds: (RecordKind, ItemKind, Collection),
    origin: Arc<Origin>,
    key: String,
    rank: u64,
    time_us: i64,
    document: Value,
}

impl<'a> Results<'a> {
    pub(crate) fn new(context: Context<'a>) -> Self {
        Self { context, views: Views::new(context), items: Vec::new(), memory_bytes: 0 }
    }

    pub(crate) fn publish(&mut self, finding: Finding) -> Result<()> {
        match finding {
            Finding::Records(accepted) => self.publish_records(*accepted),
            Finding::Match(origin, report, records) => {
                let time_us = origin.unix_us(0);
                self.publish_match(&origin, *report, records, time_us).map(drop)
            }
            Finding::DeadLetter(letter) => self.set_aside(letter),
        }
    }

    /// Roughly what the items so far take.
    pub(crate) fn memory_bytes(&self) -> usize {
        self.memory_bytes
    }

    /// Writes what is left, and returns the new items.
    pub(crate) fn finish(self) -> Result<Vec<Item>> {
        self.views.finish()?;
        Ok(self.items)
    }

    fn publish_records(&mut self, accepted: Accepted) -> Result<()> {
        let Accepted { origin, item_key, mut records, untouched } = accepted;
        let counts = records.counts();
        if !item_key.is_empty() && !keys::claim_item_key(self.context, &origin.project, &item_key)? {
            counts.iter().for_each(|it| self.count(&origin, it.kind, Entry::RepeatedItem, it.count));
            return Ok(());
        }
        self.views.note_server(&origin)?;

        for report in std::mem::take(&mut records.match_reports) {
            self.publish_report(&origin, &report)?;
        }
        for candidate in candidates(&origin, &records) {
            self.publish_document(candidate)?;
        }
        self.count(&origin, RecordKind::Heartbeat, Entry::Applied, records.heartbeats.len() as u64);
        for (index, heartbeat) in std::mem::take(&mut records.heartbeats).into_iter().enumerate() {
            let (key, time_unix_us) = (origin.record_id(index), origin.unix_us(heartbeat.time_us));
            let body = Body::Heartbeat(Box::new(heartbeat));
            self.emit(Item::once(ItemKind::Heartbeat, key, time_unix_us, origin.clone(), body))?;
        }

        let only_events = counts.iter().all(|count| count.kind() == RecordKind::Event);
        let Records { dictionary, event_blocks, events, .. } = records;
        let events = Records { dictionary, event_blocks, events, ..Records::default() };
        self.publish_events(origin, events, untouched.filter(|_| only_events))
    }

    fn publish_events(&mut self, origin: Arc<Origin>, mut records: Records, untouched: Option<Batch>) -> Result<()> {
        let repeated = keys::remove_repeated_events(self.context, &origin.project, &mut records.events)?;
        self.count(&origin, RecordKind::Event, Entry::RepeatedItem, repeated);
        let count: u64 = records.counts().iter().map(|it| it.count).sum();
        if count == 0 {
            return Ok(());
        }
        self.count(&origin, RecordKind::Event, Entry::Applied, count);
        self.views.store_events(&origin, &records, untouched.filter(|_| repeated == 0))?;
        let (key, time_unix_us) = (origin.record_id(0), origin.unix_us(0));
        self.emit(Item::once(ItemKind::Event, key, time_unix_us, origin, Body::Events(Box::new(records))))
    }

    fn publish_report(&mut self, origin: &Arc<Origin>, sent: &MatchReport) -> Result<()> {
        let entry = match Report::parse(sent.json.as_bytes(), &self.context.config.project(&origin.project).privacy()) {
            Ok(report) => match self.publish_match(origin, report, 0, origin.unix_us(sent.time_us))? {
                true => Entry::Applied,
                false => Entry::RepeatedItem,
            },
            Err(error) => {
                // A report that does not parse was not cleaned of raw ids either, so only the cause is kept.
                let (reason, detail) = ("invalid".into(), format!("match_report: {error}"));
                self.set_aside(DeadLetter { origin: origin.clone(), reason, detail, input: Default::default() })?;
                Entry::Dropped(DropReason::Invalid.into())
            }
        };
        self.count(origin, RecordKind::MatchReport, entry, 1);
        Ok(())
    }

    fn publish_document(&mut self, candidate: Candidate) -> Result<()> {
        let Candidate { kinds: (record_kind, kind, collection), origin, key, rank, time_us, document } = candidate;
        let stored = documents::locate(self.context.txn, &origin.project, collection, &key)?;
        // A summary that a later one has overtaken is no copy of anything: it did what it could.
        if let Some(stored) = stored.as_ref().filter(|stored| stored.rank >= rank) {
            let entry = if stored.rank == rank { Entry::RepeatedItem } else { Entry::Applied };
            self.count(&origin, record_kind, entry, 1);
            return Ok(());
        }
        self.count(&origin, record_kind, Entry::Applied, 1);

        let revision = stored.map_or(0, |stored| stored.revision) + 1;
        let time_unix_us = origin.unix_us(time_us);
        let new = NewDocument { collection, origin: &origin, key: &key, time_unix_us, document: &document, input: &[] };
        documents::put(self.context, new, documents::Locator { rank, revision, ..Default::default() })?;
        self.emit(Item {
            kind,
            key,
            revision,
            is_first: revision == 1,
            time_unix_us,
            origin,
            body: Body::Document(document),
        })
    }

    fn set_aside(&mut self, letter: DeadLetter) -> Result<()> {
        let DeadLetter { origin, reason, detail, input } = letter;
        tracing::warn!(project = origin.project, server = origin.server.id, reason, detail, "set a batch aside");
        let key = self.context.txn.next_number("dead_batches")?.to_string();
        let time_unix_us = self.context.now_ms.saturating_mul(1000);
        let fields = json!({"sequence": origin.sequence, "reason": reason, "detail": detail, "keptBytes": input.len()});
        let document = render::envelope(&origin, &key, time_unix_us, fields);
        let collection = Collection::DeadBatches;
        let new =
            NewDocument { collection, origin: &origin, key: &key, time_unix_us, document: &document, input: &input };
        documents::put(self.context, new, Default::default())
    }

    fn emit(&mut self, item: Item) -> Result<()> {
        self.views.observe(&item)?;
        self.memory_bytes += item.memory_bytes();
        self.items.push(item);
        Ok(())
    }

    fn count(&self, origin: &Origin, kind: impl Into<i32>, entry: Entry, records: u64) {
        self.context.tally.add(&origin.project, kind, entry, records);
    }
}

fn candidates(origin: &Arc<Origin>, records: &Records) -> Vec<Candidate> {
    let mut all = Vec::new();
    let mut add = |kinds, origin: &Arc<Origin>, key, rank, time_us, document| {
        all.push(Candidate { kinds, origin: origin.clone(), key, rank, time_us, document });
    };

    for session in &records.sessions {
        let kinds = (RecordKind::Session, ItemKind::Session, Collection::Sessions);
        let rank = u64::from(session.ended) << 32 | u64::from(session.revision);
        add(kinds, origin, origin.session_id.clone(), rank, session.start_time_us, render::session(origin, session));
    }
    for run in &records.runs {
        // Two servers may well both call a run "1".
        let key = format!("{}-{}", origin.session_id, run.run_id);
        let (rank, document) =
            (u64::from(run.is_final) << 32 | u64::from(run.revision), render::run(origin, &key, run));
        add((RecordKind::Run, ItemKind::Run, Collection::Runs), origin, key, rank, run.start_time_us, document);
    }
    for crash in &records.crashes {
        let dead = Arc::new(origin.on_behalf_of(&crash.session_id, crash.server.as_ref()));
        let key = format!("{}-{}", dead.session_id, crash.index);
        let document = render::crash(&dead, &key, &fingerprint::of(crash), crash);
        add((RecordKind::Crash, ItemKind::Crash, Collection::Crashes), &dead, key, 0, crash.time_us, document);
    }
    for (index, encounter) in records.encounters.iter().enumerate() {
        let own = Arc::new(origin.on_behalf_of(&encounter.session_id, None));
        let key = if encounter.id.is_empty() {
            origin.record_id(index)
        } else {
            format!("{}-{}", own.session_id, encounter.id)
        };
        let document = render::encounter(&own, &key, encounter);
        add(
            (RecordKind::Encounter, ItemKind::Encounter, Collection::Encounters),
            &own,
            key,
            0,
            encounter.time_us,
            document,
        );
    }
    for (index, diagnostic) in records.diagnostics.iter().enumerate() {
        let kinds = (RecordKind::Diagnostic, ItemKind::Diagnostic, Collection::Diagnostics);
        let key = origin.record_id(index);
        let document = render::diagnostic(origin, &key, diagnostic);
        add(kinds, origin, key, 0, diagnostic.time_us, document);
    }
    for (index, detail) in records.frame_details.iter().enumerate() {
        let key = origin.record_id(index);
        let document = render::frame_detail(origin, &key, detail);
        add(
            (RecordKind::FrameDetail, ItemKind::FrameDetail, Collection::Frames),
            origin,
            key,
            0,
            detail.time_us,
            document,
        );
    }
    all
}
