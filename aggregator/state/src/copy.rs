//! Copying one replica's data to another, row by row, for when the log no longer reaches back far enough.

use bytes::{Buf, Bytes, BytesMut};
use matchspool_queue::{Change, Key, KeyRange, Read, Result, Table, Timeline, WriteTxn};
use prost::Message;

use crate::{
    context::{Context, continue_if},
    ledger::Tally,
    outbox::Outbox,
    position::{LOCAL_TABLES, POSITION, Position},
    recovery,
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
}

/// Hands a snapshot to `send` in pieces of at most `piece_bytes`, for as long as `send` returns true.
pub fn export(state: &State, piece_bytes: usize, mut send: impl FnMut(Bytes) -> bool) -> Result<()> {
    state.store().read(|txn| {
        let mut tables: Vec<String> = txn.tables()?.into_iter().filter(|table| is_shared(table)).collect();
        // The position comes last, so that a copy which has it is whole.
        tables.sort_by_key(|table| table == POSITION.name());

        let (mut unsent, mut is_wanted) = (BytesMut::new(), true);
        let timeline = Change::put(TIMELINE.name(), &Key::default(), &state.timeline().encode_to_vec());
        unsent.extend_from_slice(&timeline.encode_length_delimited_to_vec());
        for table in tables {
            txn.scan(&table, &KeyRange::all(), &mut |key, value| {
                unsent.extend_from_slice(&Change::put(&table, &key, value).encode_length_delimited_to_vec());
                while is_wanted && unsent.len() >= piece_bytes {
                    is_wanted = send(unsent.split_to(piece_bytes).freeze());
                }
                continue_if(is_wanted)
            })?;
        }
        if is_wanted && !unsent.is_empty() {
            send(unsent.freeze());
        }
        Ok(())
    })
}

impl Incoming {
    /// Removes the store's data, to make way for another's.
    pub fn begin(state: &State) -> Result<Self> {
        state.store().write(|txn| Position { is_partial: true, ..Position::default() }.save(txn))?;
        clear_if_partial(state)?;
        Ok(Self { unread: BytesMut::new() })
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
            let position = Position::load(txn)?.unwrap_or_default();
            if !position.is_partial {
                recovery::note_copy(txn)?;
            }
            // A courier must forget what it has read. The copied edition could be the one that it knows, so it moves by
            // an amount that is new with each copy.
            let new_editions = position.sequence << 20;
            for subscription in &state.settings().sinks {
                let outbox = Outbox::of(&subscription.sink);
                outbox.account(txn, |accounts| accounts.edition = accounts.edition.wrapping_add(new_editions))?;
            }
            Ok(!position.is_partial)
        })
    }

    fn store_rows(&mut self, state: &State) -> Result<()> {
        state.store().write(|txn| {
            let (mut rest, mut stored_bytes) = (&self.unread[..], 0);
            // Decoding fails at a row that has not come whole.
            while let Ok(row) = Change::decode_length_delimited(&mut rest) {
                txn.apply(&row)?;
                stored_bytes = self.unread.len() - rest.len();
            }
            self.unread.advance(stored_bytes);
            Ok(())
        })
    }
}

/// Empties a store that is marked as holding a part of a copy, all but that mark.
pub(crate) fn clear_if_partial(state: &State) -> Result<()> {
    let (store, settings, tally) = (state.store(), state.settings(), &Tally::default());
    if !store.read(|txn| Position::load(txn))?.is_some_and(|position| position.is_partial) {
        return Ok(());
    }
    for table in store.tables().iter().filter(|table| is_shared(table) && *table != POSITION.name()) {
        let clear_some = |txn: &WriteTxn<'_>| {
            let work_limit = settings.budget.commit_work;
            let timeline = &Timeline::default();
            let context =
                Context { txn, settings, tally, timeline, disk: None, now_ms: 0, erasures_before: 0, work_limit };
            context.walk(table, KeyRange::all(), |key, _| txn.remove(table, key))
        };
        while store.write(clear_some)?.is_some() {}
    }
    Ok(())
}

fn is_shared(table: &str) -> bool {
    !table.starts_with(LOCAL_TABLES)
}
