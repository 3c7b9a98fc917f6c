//! The erasures that are in effect and not yet carried out.
//!
//! An erasure takes effect when it is committed, because whatever reads stored data passes it through [`Erasures`]. A job
//! then rewrites that data, and at its end removes the erasure from here, the player's id with it.

use std::{collections::BTreeMap, ops::RangeInclusive};

use matchspool_model::{Erased, Erasure, Item, events::value_hash, outbox::OutboxRow};
use matchspool_queue::{Key, KeyRange, Read, Result, Table, WriteTxn};
use prost::Message;

/// By the erasure's number.
pub(crate) const PENDING: Table<PendingErasure> = Table::new("pending_erasures");

/// By the erasure's number, for the latest so many: a checksum of the player's id, which is too short to name them.
/// Unlike [`PENDING`], it is the same on every replica.
const RECENT: Table<u32> = Table::new("recent_erasures");
const RECENT_COUNT: u64 = 256;

/// The counter that numbers erasures.
pub(crate) const COUNTER: &str = "erasures";

/// The erasures that every read must apply, oldest first.
#[derive(Debug, Default)]
pub struct Erasures(Vec<Erasure>);

/// An erasure, and how far its job has got.
#[derive(Clone, PartialEq, Message)]
pub struct PendingErasure {
    /// The erasure.
    #[prost(message, required, tag = "1")]
    pub erasure: Erasure,
    /// How much it has touched so far, by the name under which the API tells of it.
    #[prost(btree_map = "string, uint64", tag = "2")]
    pub counts: BTreeMap<String, u64>,
    #[prost(string, repeated, tag = "3")]
    pub(crate) finished_tables: Vec<String>,
    /// The table that the job is in, and the key at which it goes on there.
    #[prost(string, tag = "4")]
    pub(crate) table: String,
    #[prost(bytes = "vec", tag = "5")]
    pub(crate) next: Vec<u8>,
    /// If it is set, no later row of an outbox can hold what the erasure reaches.
    #[prost(uint64, optional, tag = "6")]
    pub(crate) last_outbox_row: Option<u64>,
    /// The account that the player had.
    #[prost(uint64, optional, tag = "7")]
    pub(crate) account: Option<u64>,
    /// The store's rows no longer have the player, so only segments may.
    #[prost(bool, tag = "8")]
    pub has_left_rows: bool,
}

impl Erasures {
    /// Those that are pending in this snapshot.
    pub fn pending(txn: &impl Read) -> Result<Self> {
        Ok(Self(PendingErasure::all(txn)?.into_iter().map(|pending| pending.erasure).collect()))
    }

    /// How many erasures there have been, pending or not.
    pub fn so_far(txn: &impl Read) -> Result<u64> {
        txn.last_number(COUNTER)
    }

    /// How many there are.
    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// Those that reach what `project` stored when there had been `erasures_before`.
    pub fn reaching(&self, project: &str, erasures_before: u64) -> impl Iterator<Item = &Erasure> {
        self.0.iter().filter(move |erasure| erasure.reaches(project, erasures_before))
    }

    /// Whether the player is erased from what `project` stored when there had been `erasures_before`.
    pub fn hide(&self, project: &str, erasures_before: u64, player_id: &str) -> bool {
        self.reaching(project, erasures_before).any(|erasure| erasure.player_id == player_id)
    }

    /// An item as it may be shown, if it was made from what was stored when there had been `erasures_before`.
    pub(crate) fn filter_item(&self, mut item: Item, erasures_before: u64) -> Option<Item> {
        for erasure in self.reaching(&item.origin.project.clone(), erasures_before) {
            match erasure.body(&item.body) {
                Erased::Untouched => {}
                Erased::Changed(body) => item.body = body,
                Erased::Removed => return None,
            }
        }
        Some(item)
    }

    /// A row of an outbox or a dead letter as it may be shown, or `None` if it was about an erased player alone.
    pub fn filter_row(&self, mut row: OutboxRow) -> Option<OutboxRow> {
        for erasure in &self.0 {
            match erase_from_row(erasure, &row) {
                Erased::Untouched => {}
                Erased::Changed(changed) => row = changed,
                Erased::Removed => return None,
            }
        }
        Some(row)
    }
}

impl PendingErasure {
    /// All of them, oldest first.
    pub fn all(txn: &impl Read) -> Result<Vec<Self>> {
        Ok(PENDING.list(txn, &KeyRange::all(), usize::MAX)?.into_iter().map(|(_, pending)| pending).collect())
    }

    /// The erasure with this number, unless its job has finished.
    pub fn load(txn: &impl Read, number: u64) -> Result<Option<Self>> {
        PENDING.get(txn, &Key::default().number(number))
    }

    pub(crate) fn new(erasure: Erasure) -> Self {
        Self { erasure, ..Self::default() }
    }

    pub(crate) fn save(&self, txn: &WriteTxn<'_>) -> Result<()> {
        PENDING.put(txn, &Key::default().number(self.erasure.number), self)
    }
}

pub(crate) fn note_recent(txn: &WriteTxn<'_>, erasure: &Erasure) -> Result<()> {
    RECENT.remove(txn, &Key::default().number(erasure.number.saturating_sub(RECENT_COUNT)))?;
    RECENT.put(txn, &Key::default().number(erasure.number), &value_hash(&erasure.player_id))
}

/// Whether one of the erasures with these `numbers` may have been of one of these ids. A `false` is certain.
pub(crate) fn may_have_erased_any(txn: &impl Read, numbers: RangeInclusive<u64>, ids: &[&str]) -> Result<bool> {
    for number in numbers {
        let erased = RECENT.get(txn, &Key::default().number(number))?;
        if erased.is_none_or(|hash| ids.iter().any(|id| value_hash(id) == hash)) {
            return Ok(true);
        }
    }
    Ok(false)
}

pub(crate) fn erase_from_row(erasure: &Erasure, row: &OutboxRow) -> Erased<OutboxRow> {
    let body = row.body.as_ref().filter(|_| erasure.reaches(&row.origin.project, row.erasures_before));
    match body.map_or(Erased::Untouched, |body| erasure.body(body)) {
        Erased::Untouched => Erased::Untouched,
        Erased::Removed => Erased::Removed,
        Erased::Changed(body) => {
            // A receiver's complaint can quote the item, so only its status is kept.
            let refusal = row.refusal.split(':').next().unwrap_or_default().to_owned();
            Erased::Changed(OutboxRow { body: Some(body), refusal, ..row.clone() })
        }
    }
}
