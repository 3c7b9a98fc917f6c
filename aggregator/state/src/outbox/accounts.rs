//! The count of what became of a sink's items.

use prost::Message;

/// What became of a sink's items. Each that it was given is in exactly one of these figures.
#[derive(Clone, Copy, PartialEq, Eq, Message)]
#[non_exhaustive]
pub struct Accounts {
    /// In its outbox.
    #[prost(uint64, tag = "1")]
    pub waiting: u64,
    /// Taken by the receiver.
    #[prost(uint64, tag = "2")]
    pub delivered: u64,
    /// Refused, and kept as dead letters.
    #[prost(uint64, tag = "3")]
    pub dead: u64,
    /// Given up for lack of room, or lost to damage.
    #[prost(uint64, tag = "4")]
    pub dropped: u64,
    /// Left to another aggregator, erased, or discarded by an operator.
    #[prost(uint64, tag = "5")]
    pub skipped: u64,
    /// See `Outbox::edition`.
    #[prost(uint64, tag = "6")]
    pub(crate) edition: u64,
}

impl Accounts {
    /// Takes `items` off those that wait, and returns them for another figure.
    pub(crate) fn take_waiting(&mut self, items: u64) -> u64 {
        self.waiting = self.waiting.saturating_sub(items);
        items
    }

    /// Takes `items` off the dead letters, and returns them for another figure.
    pub(crate) fn take_dead(&mut self, items: u64) -> u64 {
        self.dead = self.dead.saturating_sub(items);
        items
    }
}
