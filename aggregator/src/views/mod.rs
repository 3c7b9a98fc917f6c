//! The third stage: what the API reads. Every key starts with the project.

pub(crate) mod crash_groups;
pub(crate) mod documents;
pub(crate) mod encounters;
pub(crate) mod events;
pub(crate) mod fleet;
pub(crate) mod heartbeats;
pub(crate) mod players;
mod query;
mod shares;
pub(crate) mod trace;

use matchspool_proto::v1::{Batch, Records};
use matchspool_queue::Result;
pub(crate) use query::{Facet, Page, Query};

use crate::{Item, ItemKind, Origin, engine::Context, item::Body};

/// The views that follow from items, within one transaction.
pub(crate) struct Views<'a> {
    context: Context<'a>,
    fleet: fleet::Fleet,
    events: events::Packer,
}

impl<'a> Views<'a> {
    pub(crate) fn new(context: Context<'a>) -> Self {
        Self { context, fleet: fleet::Fleet::new(), events: events::Packer::default() }
    }

    /// A batch has come from this server.
    pub(crate) fn note_server(&mut self, origin: &Origin) -> Result<()> {
        self.fleet.note_server(self.context, origin)
    }

    /// `untouched` is the batch as it came, if it holds these events and nothing else.
    pub(crate) fn store_events(&mut self, origin: &Origin, events: &Records, untouched: Option<Batch>) -> Result<()> {
        self.events.add(self.context, origin, events, untouched)
    }

    pub(crate) fn observe(&mut self, item: &Item) -> Result<()> {
        match (item.kind, &item.body) {
            (ItemKind::Crash, Body::Document(crash)) => crash_groups::add(self.context, item, crash)?,
            (ItemKind::Encounter, Body::Document(encounter)) => encounters::add(self.context, item, encounter)?,
            (_, Body::Heartbeat(heartbeat)) => heartbeats::add(self.context, item, heartbeat)?,
            _ => {}
        }
        self.fleet.observe(self.context, item)
    }

    pub(crate) fn finish(self) -> Result<()> {
        self.fleet.save(self.context)?;
        self.events.finish(self.context)
    }
}
