//! Every erasure that this aggregator has made, in a file of its own, which a restore leaves as it is.
//!
//! It names a player by a keyed hash of their id. That finds them in an older copy of the state, and is no id itself.

use std::{fmt, sync::OnceLock};

use matchspool_model::Erasure;
use matchspool_queue::{Disk, Format, Key, KeyRange, Read, Result, Store, Table, WriteTxn};
use prost::Message;
use sha2::{Digest, Sha256};

/// What the file holds.
pub const FORMAT: Format = Format { name: "erasure list", version: 1 };

/// By [`Place::index`].
const ENTRIES: Table<Listed> = Table::new("erasures");

/// It is in the state, and has one row: the last entry that is in effect there.
const APPLIED: Table<Place> = Table::new("local/applied_erasures");

/// The list. The default one has no file, and remembers nothing.
#[derive(Default)]
pub struct ErasureList {
    open: Option<Box<dyn Fn() -> Result<Store> + Send + Sync>>,
    had_file: bool,
    /// The file is made by the first erasure.
    store: OnceLock<Store>,
}

/// One erasure.
#[derive(Clone, PartialEq, Message)]
pub(crate) struct Listed {
    #[prost(message, required, tag = "1")]
    pub(crate) place: Place,
    #[prost(string, tag = "2")]
    pub(crate) project: String,
    /// See [`keyed_hash`].
    #[prost(bytes = "vec", tag = "3")]
    pub(crate) player: Vec<u8>,
    /// See [`Erasure::number`].
    #[prost(uint64, tag = "4")]
    pub(crate) number: u64,
    #[prost(int64, tag = "5")]
    pub(crate) erased_ms: i64,
}

/// Where an entry is. Each entry has the key, so that damage to one costs no other.
#[derive(Clone, PartialEq, Message)]
pub(crate) struct Place {
    /// It is the same throughout a list, and so also names the list.
    #[prost(bytes = "vec", tag = "1")]
    pub(crate) hash_key: Vec<u8>,
    #[prost(uint64, tag = "2")]
    index: u64,
}

impl ErasureList {
    /// The list on `disk`.
    pub fn on(disk: impl Disk + Clone) -> Self {
        let had_file = disk.backend().map_or(true, |backend| backend.is_some());
        Self { had_file, open: Some(Box::new(move || Store::open(disk.clone(), FORMAT))), store: OnceLock::new() }
    }

    /// Adds an erasure that `txn` is making. It is durable here before it is there, so no erasure that was answered is
    /// missing from the list.
    pub(crate) fn add(&self, txn: &WriteTxn<'_>, erasure: &Erasure, now_ms: i64) -> Result<()> {
        let Some(store) = self.store()? else { return Ok(()) };
        let place = store.write(|list| {
            let last = ENTRIES.first(list, &KeyRange::all().reversed())?.map(|(_, last)| last.place);
            let hash_key = last.map_or_else(|| keyed_hash(&now_ms.to_be_bytes(), &erasure.player_id), |it| it.hash_key);
            let player = keyed_hash(&hash_key, &erasure.player_id);
            let place = Place { hash_key, index: list.next_number(ENTRIES.name())? };
            let (project, number) = (erasure.project.clone(), erasure.number);
            let listed = Listed { place: place.clone(), project, player, number, erased_ms: now_ms };
            ENTRIES.put(list, &Key::default().number(place.index), &listed).map(|()| place)
        })?;
        place.note_applied(txn)
    }

    /// Has the state's store tell of any damage to the list, which nobody would see otherwise.
    pub(crate) fn report_loss(&self, state: &Store) -> Result<()> {
        self.existing_store()?.map_or(Ok(()), |list| state.take_over_loss(list, FORMAT.name))
    }

    /// All of them, oldest first.
    pub(crate) fn entries(&self) -> Result<Vec<Listed>> {
        let store = self.existing_store()?;
        let rows =
            store.map(|store| store.read(|list| ENTRIES.list(list, &KeyRange::all(), usize::MAX))).transpose()?;
        Ok(rows.into_iter().flatten().map(|(_, listed)| listed).collect())
    }

    fn existing_store(&self) -> Result<Option<&Store>> {
        if self.had_file { self.store() } else { Ok(self.store.get()) }
    }

    fn store(&self) -> Result<Option<&Store>> {
        let Some(open) = &self.open else { return Ok(None) };
        if self.store.get().is_none() {
            let store = open()?;
            store.scrub_whole()?;
            return Ok(Some(self.store.get_or_init(|| store)));
        }
        Ok(self.store.get())
    }
}

impl fmt::Debug for ErasureList {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("ErasureList").field("store", &self.store).finish_non_exhaustive()
    }
}

impl Place {
    /// That of the last entry that is in effect in the state, if any is.
    pub(crate) fn applied(txn: &impl Read) -> Result<Option<Self>> {
        APPLIED.get(txn, &Key::default())
    }

    pub(crate) fn note_applied(&self, txn: &WriteTxn<'_>) -> Result<()> {
        APPLIED.put(txn, &Key::default(), self)
    }

    /// Whether it comes after `other`, or is in another list.
    pub(crate) fn is_beyond(&self, other: &Self) -> bool {
        self.hash_key != other.hash_key || self.index > other.index
    }
}

/// `player_id` is hashed already, so it has one length, and a key before it is enough.
pub(crate) fn keyed_hash(key: &[u8], player_id: &str) -> Vec<u8> {
    Sha256::new().chain_update(key).chain_update(player_id).finalize().to_vec()
}
