//! Copying one replica's data to another, row by row, for when the log no longer reaches back far enough.

use std::ops::ControlFlow;

use bytes::{Buf, Bytes, BytesMut};
use matchspool_queue::{Change, KeyRange, Read, Result, WriteTxn};
use prost::Message;

use crate::{
    replica::{Position, Replica, position::POSITION},
    sinks::outbox::Outbox,
};

/// Starts the names of the tables that are about one aggregator, and so are not copied.
pub(crate) const LOCAL_TABLES: &str = "local/";

/// Rows are stored in transactions of about this size.
const TRANSACTION_BYTES: usize = 8 << 20;

/// Takes the pieces of [`Replica::export`] in order. Until it is finished, the replica stands in no log.
pub struct Import {
    replica: Replica,
    unread: BytesMut,
}

impl Replica {
    /// Hands a snapshot to `send` in pieces of at most `piece_bytes`, for as long as `send` returns true.
    pub fn export(&self, piece_bytes: usize, mut send: impl FnMut(Bytes) -> bool) -> Result<()> {
        self.engine().store().read(|txn| {
            let mut tables: Vec<String> = txn.tables()?.into_iter().filter(|table| is_shared(table)).collect();
            // The position comes last, so that a copy which has it is whole.
            tables.sort_by_key(|table| table == POSITION.name());

            let (mut unsent, mut is_wanted) = (BytesMut::new(), true);
            for table in tables {
                txn.scan(&table, &KeyRange::all(), &mut |key, value| {
                    let row = Change::put(&table, &key, value);
                    unsent.extend_from_slice(&row.encode_length_delimited_to_vec());
                    while is_wanted && unsent.len() >= piece_bytes {
                        is_wanted = send(unsent.split_to(piece_bytes).freeze());
                    }
                    if is_wanted { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
                })?;
            }
            if is_wanted && !unsent.is_empty() {
                send(unsent.freeze());
            }
            Ok(())
        })
    }

    /// Removes this replica's data, to make way for another's.
    pub fn import(&self) -> Result<Import> {
        self.engine().store().write(|txn| {
            clear(txn)?;
            Position::partial().save(txn)
        })?;
        Ok(Import { replica: self.clone(), unread: BytesMut::new() })
    }
}

impl Import {
    /// Takes the next piece.
    pub fn take(&mut self, piece: &[u8]) -> Result<()> {
        self.unread.extend_from_slice(piece);
        if self.unread.len() >= TRANSACTION_BYTES { self.store_rows() } else { Ok(()) }
    }

    /// Stores the rest, and says whether the copy is whole.
    pub fn finish(mut self) -> Result<bool> {
        self.store_rows()?;
        self.replica.engine().store().write(|txn| {
            let position = Position::load(txn)?;
            for sink in self.replica.sinks() {
                Outbox::of(&sink).note_replaced(txn, position.sequence)?;
            }
            Ok(!position.is_partial)
        })
    }

    fn store_rows(&mut self) -> Result<()> {
        self.replica.engine().store().write(|txn| {
            let mut rest = &self.unread[..];
            let mut stored = 0;
            // It fails at a row that has not come whole.
            while let Ok(row) = Change::decode_length_delimited(&mut rest) {
                txn.apply(&row)?;
                stored = self.unread.len() - rest.len();
            }
            self.unread.advance(stored);
            Ok(())
        })
    }
}

pub(super) fn clear(txn: &WriteTxn<'_>) -> Result<()> {
    txn.tables().iter().filter(|table| is_shared(table)).try_for_each(|table| txn.remove_range(table, &KeyRange::all()))
}

fn is_shared(table: &str) -> bool {
    !table.starts_with(LOCAL_TABLES)
}
