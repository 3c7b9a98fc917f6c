//! What a store has lost, which it remembers until an operator has acknowledged it.

use std::{collections::BTreeMap, fmt, time::SystemTime};

use prost::Message;

use crate::{Key, Read, Result, Table, WriteTxn, transaction::META};

const LOSSES: Table<Losses> = Table::new(META);

/// All that was lost since the last acknowledgement. It displays as a sentence for an operator.
#[derive(Clone, PartialEq, Message)]
#[non_exhaustive]
pub struct Loss {
    /// When the latest part of it was noted.
    #[prost(int64, tag = "1")]
    pub noted_unix_ms: i64,
    /// How many times a damaged file was rebuilt.
    #[prost(uint64, tag = "2")]
    pub salvages: u64,
    /// If the file is a backup, when that was taken.
    #[prost(int64, optional, tag = "3")]
    pub backup_unix_ms: Option<i64>,
    /// By table, logs apart: the rows that are gone.
    #[prost(btree_map = "string, uint64", tag = "4")]
    pub rows: BTreeMap<String, u64>,
    /// By log: the entries that are gone before every cursor had passed them.
    #[prost(btree_map = "string, uint64", tag = "5")]
    pub entries: BTreeMap<String, u64>,
    /// By table, logs apart: the rows that were found outside the tree. Some may be earlier versions, or had been removed.
    #[prost(btree_map = "string, uint64", tag = "6")]
    pub doubtful_rows: BTreeMap<String, u64>,
    /// More may be gone than could be counted.
    #[prost(bool, tag = "7")]
    pub is_uncounted: bool,
}

/// How a store stands with its losses.
#[derive(Clone, PartialEq, Message)]
#[non_exhaustive]
pub struct Losses {
    /// It rises with each loss, by any amount, and is 0 in a store that has had none.
    #[prost(uint64, tag = "1")]
    pub latest: u64,
    /// It is the `latest` of the last damage that cost rows or put them in doubt, or 0.
    #[prost(uint64, tag = "2")]
    pub latest_harm: u64,
    /// What no operator has acknowledged yet.
    #[prost(message, optional, tag = "3")]
    pub unacknowledged: Option<Loss>,
}

impl Losses {
    /// Those of the store that `txn` belongs to.
    pub fn load(txn: &impl Read) -> Result<Self> {
        Ok(LOSSES.get(txn, &key())?.unwrap_or_default())
    }
}

impl Loss {
    /// How many rows and entries are known to be gone.
    pub fn count(&self) -> u64 {
        self.rows.values().chain(self.entries.values()).fold(0, |sum, count| sum.saturating_add(*count))
    }

    /// Whether the file was damaged, as opposed to only being a backup.
    pub fn has_damage(&self) -> bool {
        self.salvages > 0 || self.count() > 0
    }

    /// Whether the store has exactly the rows that it had, for all the damage.
    pub fn is_harmless(&self) -> bool {
        self.backup_unix_ms.is_none() && !self.has_harmed_rows()
    }

    fn has_harmed_rows(&self) -> bool {
        self.count() > 0 || !self.doubtful_rows.is_empty() || self.is_uncounted
    }

    /// Adds it to what is unacknowledged.
    pub(crate) fn note(&self, txn: &WriteTxn<'_>) -> Result<()> {
        LOSSES.update(txn, &key(), |losses| {
            losses.latest = txn.commit_number();
            if self.has_harmed_rows() {
                losses.latest_harm = losses.latest;
            }
            let sum = losses.unacknowledged.get_or_insert_default();
            sum.noted_unix_ms = unix_ms(SystemTime::now());
            sum.salvages += self.salvages;
            sum.backup_unix_ms = self.backup_unix_ms.or(sum.backup_unix_ms);
            sum.is_uncounted |= self.is_uncounted;
            let pairs = [
                (&mut sum.rows, &self.rows),
                (&mut sum.entries, &self.entries),
                (&mut sum.doubtful_rows, &self.doubtful_rows),
            ];
            for (sums, counts) in pairs {
                counts.iter().for_each(|(name, count)| add(sums, name, *count));
            }
        })
    }
}

impl fmt::Display for Loss {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let list = |counts: &BTreeMap<String, u64>, one: &str, many: &str| -> Vec<String> {
            let noun = |count: u64| if count == 1 { one } else { many };
            counts.iter().map(|(name, count)| format!("{count} {} of {name:?}", noun(*count))).collect()
        };
        let mut clauses = Vec::new();
        if let Some(taken) = self.backup_unix_ms.and_then(|ms| jiff::Timestamp::from_millisecond(ms).ok()) {
            clauses.push(format!("it was restored from a backup of {taken:.0}, and lacks what came after that"));
        }
        let lost = [list(&self.entries, "batch", "batches"), list(&self.rows, "row", "rows")].concat().join(", ");
        if self.has_damage() {
            clauses.push(match (lost.is_empty(), self.is_uncounted) {
                (true, false) => "its file was damaged, and no row is missing".into(),
                (true, true) => "its file was damaged, and what it lost could not be counted".into(),
                (false, false) => format!("its file was damaged, and it lost {lost}"),
                (false, true) => format!("its file was damaged, and it lost at least {lost}"),
            });
        }
        match self.doubtful_rows.len() {
            0 => {}
            1..=3 => {
                clauses.push(format!("{} may be out of date", list(&self.doubtful_rows, "row", "rows").join(", ")))
            }
            tables => clauses.push(format!("rows of {tables} tables were found by a search, and may be out of date")),
        }
        formatter.write_str(&clauses.join("; "))
    }
}

impl WriteTxn<'_> {
    /// Adds to the store's [`Loss`] so many rows of `table` that were kept outside its file.
    pub fn note_lost_rows(&self, table: &str, rows: u64) -> Result<()> {
        let mut loss = Loss::default();
        add(&mut loss.rows, table, rows);
        loss.note(self)
    }
}

/// Returns what was unacknowledged.
pub(crate) fn acknowledge(txn: &WriteTxn<'_>) -> Result<Option<Loss>> {
    LOSSES.update(txn, &key(), |losses| losses.unacknowledged.take())
}

/// Adds to one of a loss's counts. A count of 0 gets no entry.
pub(crate) fn add(counts: &mut BTreeMap<String, u64>, name: &str, more: u64) {
    if more > 0 {
        let count = counts.entry(name.into()).or_default();
        *count = count.saturating_add(more);
    }
}

pub(crate) fn unix_ms(time: SystemTime) -> i64 {
    time.duration_since(SystemTime::UNIX_EPOCH).map_or(0, |elapsed| elapsed.as_millis() as i64)
}

pub(crate) fn key() -> Key {
    Key::of("losses")
}
