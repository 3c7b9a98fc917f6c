//! Putting one project's events into columns, batch by batch.

use std::collections::BTreeSet;

use matchspool_model::{
    Origin,
    segments::{Arrival, SegmentKind},
};
use matchspool_proto::v1::Records;
use matchspool_queue::{Read, Result};
use matchspool_state::segments::manifest;
use matchspool_tables::events::{Builder, Series};

use crate::circumstances::Circumstances;

/// The events of one stretch take no more memory than this, once they are in columns.
const MAX_COLUMN_BYTES: usize = 32 << 20;

/// The events of a stretch so far.
pub(crate) struct Gathering<'a, R> {
    builder: Builder,
    pub(crate) circumstances: Circumstances<'a, R>,
    builds: BTreeSet<String>,
}

impl<'a, R: Read> Gathering<'a, R> {
    pub(crate) fn new(txn: &'a R, project: &str) -> Result<Self> {
        let sealed = manifest::readable(txn, project, SegmentKind::Events)?.into_iter();
        let own_names = sealed.map(|it| it.event_name).filter(|name| !name.is_empty()).collect();
        Ok(Self { builder: Builder::new(own_names), circumstances: Circumstances::new(txn), builds: BTreeSet::new() })
    }

    pub(crate) fn is_full(&self) -> bool {
        self.builder.memory_bytes() >= MAX_COLUMN_BYTES
    }

    pub(crate) fn add(&mut self, origin: &Origin, arrival: Arrival, events: &Records) -> Result<()> {
        if !self.builds.contains(&origin.server.build) {
            self.builds.insert(origin.server.build.clone());
        }
        let mut failure = Ok(());
        let mut place_of = |match_id: &str| {
            self.circumstances.place(origin, match_id).map_err(|error| failure = Err(error)).unwrap_or_default()
        };
        self.builder.add(origin, arrival, events, &mut place_of);
        failure
    }

    /// One series for each segment that there is to be, and the builds that the events are from.
    pub(crate) fn finish(self) -> (Vec<Series>, BTreeSet<String>) {
        (self.builder.finish(), self.builds)
    }
}
