//! The items of one request, and how the receiver has fared with them.
//!
//! An item that makes a receiver hang or crash looks like an outage. The two are told apart by letting other requests
//! go first: a bundle that fails again just after another has passed is itself to blame, and gets a strike.
//! Likewise, a receiver that refuses everything looks like a bad item, which is given up only once it is known to be one.

use super::protocol::{Parcel, Place};
use crate::{judgement::Route, pause::Pause};

/// After this many failures of one bundle, others are tried first.
const FAILURES_TO_DEFER: u32 = 3;

/// After this many strikes a bundle is split, and after that many a single item is given up as refused.
const STRIKES_TO_SPLIT: u32 = 2;
const STRIKES_TO_REFUSE: u32 = 20;

/// The items that go in one request.
#[derive(Default)]
pub(super) struct Bundle {
    pub(super) route: Route,
    pub(super) parcels: Vec<Parcel>,
    /// The bundle is not sent during this.
    pub(super) pause: Pause,
    /// It only tests the receiver. Its item is sent again in its turn, whatever the answer.
    pub(super) is_probe: bool,
    /// How often the receiver has broken over it.
    failures: u32,
    /// How often the receiver did so although it had just taken another request.
    strikes: u32,
    /// How often the receiver has refused it, as a single item.
    refusals: u32,
    turn: Turn,
}

/// Whom a failed request is put down to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Blame {
    /// The receiver, which may be failing for everything.
    Receiver,
    /// The bundle, which now has so many strikes.
    Bundle { strikes: u32 },
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
enum Turn {
    #[default]
    InOrder,
    /// The bundle keeps failing, so others go first.
    Deferred,
    /// Another request has passed since the bundle last failed.
    Overtaken,
}

impl Bundle {
    pub(super) fn new(route: Route, parcels: Vec<Parcel>) -> Self {
        Self { route, parcels, ..Self::default() }
    }

    /// The place of the first item, by which bundles are ordered.
    pub(super) fn place(&self) -> Option<Place> {
        self.parcels.first().map(|parcel| parcel.place)
    }

    pub(super) fn bytes(&self) -> usize {
        self.parcels.iter().map(|parcel| parcel.encoded.len()).sum()
    }

    pub(super) fn failures(&self) -> u32 {
        self.failures
    }

    /// Whether the bundle goes only when there is nothing else to send.
    pub(super) fn is_deferred(&self) -> bool {
        self.turn == Turn::Deferred
    }

    /// Whether the bundle has so many strikes that it is treated as refused.
    pub(super) fn has_struck_out(&self) -> bool {
        self.strikes >= if self.parcels.len() > 1 { STRIKES_TO_SPLIT } else { STRIKES_TO_REFUSE }
    }

    /// Notes that the receiver broke or hung while it had this bundle.
    pub(super) fn note_failure(&mut self) -> Blame {
        self.failures += 1;
        if self.turn == Turn::Overtaken {
            self.strikes += 1;
            self.turn = Turn::InOrder;
            return Blame::Bundle { strikes: self.strikes };
        }
        self.turn = if self.failures >= FAILURES_TO_DEFER { Turn::Deferred } else { Turn::InOrder };
        Blame::Receiver
    }

    pub(super) fn refusals(&self) -> u32 {
        self.refusals
    }

    /// Notes that the receiver has refused its one item, and says whether it had just taken another request.
    pub(super) fn note_refusal(&mut self) -> bool {
        (self.failures, self.refusals) = (self.failures.saturating_add(1), self.refusals.saturating_add(1));
        std::mem::replace(&mut self.turn, Turn::Deferred) == Turn::Overtaken
    }

    /// Notes that the receiver has taken another request.
    pub(super) fn note_other_passed(&mut self) {
        if self.failures > 0 {
            self.turn = Turn::Overtaken;
        }
    }

    /// The two halves, each with a clean record. By halving again and again, a bad item ends up alone.
    pub(super) fn halves(mut self) -> [Self; 2] {
        let second = self.parcels.split_off(self.parcels.len() / 2);
        [Self::new(self.route, self.parcels), Self::new(self.route, second)]
    }
}
