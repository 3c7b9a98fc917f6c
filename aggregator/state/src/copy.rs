//! Copying one replica's data to another, row by row, for when the log no longer reaches back far enough.

use bytes::{Buf, Bytes, BytesMut};
use matchspool_model::segments::SegmentFile;
use matchspool_queue::{Change, Key, KeyRange, Read, Result, Table, Timeline, WriteTxn};
use prost::Message;

use crate::{
    context::{Context, continue_if},
    ledger::Tally,
    position::{self, LOCAL_TABLES, POSITION, Position},
    recovered,
    segments::{identity, manifest},
    state::State,
};

/// Rows are stored in transactions of about this size.
const TRANSACTION_BYTES: usize = 8 << 20;

/// It has a row only within a copy: the timeline that tells how old the other rows are.
const TIMELINE: Table<Timeline> = Table::new("copied_timeline");

/// A copy that is coming in. Until it is finished, the store stands in no log.
#[derive(Debug)]
pub struct Incoming {
    unread: BytesMut,
    /// The row that makes the copy count. It is stored only together with all else that a whole copy needs.
    position: Option<Change>,
}

/// Hands a snapshot to `send` in pieces of at most `piece_bytes`, for as long as `send` returns true. `fetch` gives a
/// segment's file, and the caller sees to it that none is deleted meanwhile. If it gives none, the copy breaks off.
/// Says whether all of it was sent.
pub fn export(
    state: &State,
    piece_bytes: usize,
    fetch: impl Fn(&SegmentFile) -> Option<Bytes>,
    mut send: impl FnMut(Bytes) -> bool,
) -> Result<bool> {
    state.store().read(|txn| {
        let mut unsent = BytesMut::new();
        let mut add = |row: Change| {
            unsent.extend_from_slice(&row.encode_length_delimited_to_vec());
            std::iter::from_fn(|| (unsent.len() >= piece_bytes).then(|| unsent.split_to(piece_bytes).freeze()))
                .all(&mut send)
        };

        let mut is_wanted = add(Change::put(TIMELINE.name(), &Key::default(), &state.timeline().encode_to_vec()));
        for table in txn.tables()?.iter().filter(|table| is_shared(table) && *table != POSITION.name()) {
            is_wanted = is_wanted && export_table(txn, table, &mut add)?;
        }
        for segment in manifest::to_carry(manifest::own(txn)?) {
            let carry = |content: Bytes| manifest::rows_to_carry(&segment, &content).all(&mut add);
            is_wanted = is_wanted && fetch(&segment.file).is_some_and(carry);
        }
        // The position comes last, so that a copy which has it is whole.
        Ok(is_wanted && export_table(txn, POSITION.name(), &mut add)? && (unsent.is_empty() || send(unsent.freeze())))
    })
}

/// Hands rows to `add` for as long as it returns true, and says whether it always did.
fn export_table(txn: &impl Read, table: &str, add: &mut impl FnMut(Change) -> bool) -> Result<bool> {
    let mut is_wanted = true;
    txn.scan(table, &KeyRange::all(), &mut |key, value| {
        is_wanted = add(Change::put(table, &key, value));
        continue_if(is_wanted)
    })?;
    Ok(is_wanted)
}

impl Incoming {
    /// Removes the store's data, to make way for another's.
    pub fn begin(state: &State) -> Result<Self> {
        state.store().write(|txn| {
            identity::void_changes_under_way(txn)?;
            position::begin_copy(txn)
        })?;
        clear_if_partial(state)?;
        Ok(Self { unread: BytesMut::new(), position: None })
    }

    /// Takes the next piece.
    pub fn take(&mut self, state: &State, piece: &[u8]) -> Result<()> {
        self.unread.extend_from_slice(piece);
        if self.unread.len() >= TRANSACTION_BYTES { self.store_rows(state) } else { Ok(()) }
    }

    /// Stores the rest, and says whether the copy is whole.
    pub fn finish(mut self, state: &State) -> Result<bool> {
        self.store_rows(state)?;
        state.store().write(|txn| {
            state.adopt_timeline(txn, TIMELINE.get(txn, &Key::default())?)?;
            TIMELINE.remove(txn, &Key::default())?;
            manifest::recount(txn)?;
            self.position.iter().try_for_each(|row| txn.apply(row))?;
            let position = Position::load(txn)?.unwrap_or_default();
            if !position.is_partial {
                recovered::note(txn)?;
            }
            Ok(!position.is_partial)
        })
    }

    fn store_rows(&mut self, state: &State) -> Result<()> {
        state.store().write(|txn| {
            let (mut rest, mut stored_bytes) = (&self.unread[..], 0);
            // Decoding fails at a row that has not come whole.
            while let Ok(row) = Change::decode_length_delimited(&mut rest) {
                if row.table == POSITION.name() {
                    self.position = Some(row);
                } else {
                    txn.apply(&row)?;
                }
                stored_bytes = self.unread.len() - rest.len();
            }
            self.unread.advance(stored_bytes);
            Ok(())
        })
    }
}

/// Empties a store that is marked as holding a part of a copy, all but that mark.
pub(crate) fn clear_if_partial(state: &State) -> Result<()> {
    let (store, settings, tally) = (state.store(), &*state.settings(), &Tally::default());
    if !store.read(|txn| Position::load(txn))?.is_some_and(|position| position.is_partial) {
        return Ok(());
    }
    for table in store.tables().iter().filter(|table| is_shared(table) && *table != POSITION.name()) {
        let clear_some = |txn: &WriteTxn<'_>| {
            let work_limit = settings.budget.commit_work;
            let (timeline, disk, now_ms, erasures_before) = (&Timeline::default(), None, 0, 0);
            let (log, log_sequence) = (0, 0);
            let context = Context {
                txn,
                settings,
                tally,
                timeline,
                disk,
                now_ms,
                log,
                log_sequence,
                erasures_before,
                work_limit,
            };
            context.walk(table, KeyRange::all(), |key, _| txn.remove(table, key))
        };
        while store.write(clear_some)?.is_some() {}
    }
    store.write(manifest::recount)
}

fn is_shared(table: &str) -> bool {
    !table.starts_with(LOCAL_TABLES)
}
