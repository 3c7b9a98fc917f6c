//! The designer's question, by enemy type and build: how often is there contact, with and without a dash, and how
//! close do players come?

use matchspool_model::{Item, prepared::EncounterGist};
use matchspool_proto::v1::FrameHistogram;
use matchspool_queue::{Key, Result, Table};
use prost::Message;

use crate::context::Context;

/// By project, enemy type, build, and a number that is 1 if the players were automated.
pub const SUMMARIES: Table<EncounterSummary> = Table::new("encounter_summaries");

/// The histogram's range ends at 4,096, so distances go in as thousands.
pub const PX_PER_UNIT: f64 = 1000.0;

/// The encounters with one enemy in one build.
#[derive(Clone, PartialEq, Message)]
#[allow(missing_docs, reason = "the names say all")]
pub struct EncounterSummary {
    #[prost(message, required, tag = "1")]
    pub with_dash: Outcomes,
    #[prost(message, required, tag = "2")]
    pub without_dash: Outcomes,
    #[prost(uint64, tag = "3")]
    pub aborted: u64,
    /// It holds distances, not times. Where hitboxes overlap, a negative distance counts as 0.
    #[prost(message, required, tag = "4")]
    pub closest: FrameHistogram,
    #[prost(int64, tag = "5")]
    pub(crate) touched_ms: i64,
}

/// How many encounters there were, and in how many the enemy made contact.
#[derive(Clone, Copy, PartialEq, Message)]
#[allow(missing_docs, reason = "the names say all")]
pub struct Outcomes {
    #[prost(uint64, tag = "1")]
    pub encounters: u64,
    #[prost(uint64, tag = "2")]
    pub contacts: u64,
}

pub(crate) fn add(context: Context<'_>, item: &Item, encounter: &EncounterGist) -> Result<()> {
    let enemy = Key::of(&item.origin.project).text(&encounter.enemy_type);
    let key = enemy.text(&item.origin.server.build).number(encounter.is_auto.into());
    let closest_px = Some(encounter.closest_approach_px).filter(|px| px.is_finite()).unwrap_or(0.0);
    SUMMARIES.update(context.txn, &key, |summary| {
        let outcomes = if encounter.player_dashed { &mut summary.with_dash } else { &mut summary.without_dash };
        outcomes.encounters += 1;
        outcomes.contacts += u64::from(encounter.had_contact);
        summary.aborted += u64::from(encounter.aborted);
        summary.closest.record(closest_px.max(0.0) / PX_PER_UNIT);
        summary.touched_ms = context.now_ms;
    })
}
