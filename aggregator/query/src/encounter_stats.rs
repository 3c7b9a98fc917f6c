//! How players fare against each enemy in each build.

use std::ops::ControlFlow;

use matchspool_model::Facet;
use matchspool_proto::v1::FrameHistogram;
use matchspool_queue::{KeyRange, Read};
use matchspool_state::views::encounters::{EncounterSummary, PX_PER_UNIT, SUMMARIES};
use prost::Message;
use serde::Serialize;
use utoipa::ToSchema;

use crate::{
    error::Result,
    page::{Cursor, Page, PageBuilder},
    project::ProjectSnapshot,
    query::{Filters, Listed, Query},
};

/// The encounters with one type of enemy in one build, over all time.
#[derive(Debug, Clone, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct EncounterStats {
    /// The type of enemy.
    pub enemy_type: String,
    /// The build.
    pub build: String,
    /// Whether the players were automated.
    pub automated: bool,
    /// All of the encounters.
    #[serde(flatten)]
    pub all: Outcomes,
    /// How many were aborted.
    pub aborted: u64,
    /// Those in which the player dashed.
    pub with_dash: Outcomes,
    /// The others.
    pub without_dash: Outcomes,
    /// How close the players came.
    pub closest_approach_px: ClosestApproach,
}

/// How some encounters ended.
#[derive(Debug, Clone, Copy, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Outcomes {
    /// How many there were.
    pub encounters: u64,
    /// In how many the enemy made contact.
    pub contacts: u64,
    /// The share of those. It is null without encounters.
    #[schema(required)]
    pub contact_rate: Option<f64>,
}

/// The least distance between player and enemy in each encounter, in pixels.
#[derive(Debug, Clone, Copy, Serialize, ToSchema)]
pub struct ClosestApproach {
    /// The least of them.
    pub min: f64,
    /// Their mean.
    pub mean: f64,
    /// Their 10th percentile.
    #[schema(required)]
    pub p10: Option<f64>,
    /// Their median.
    #[schema(required)]
    pub p50: Option<f64>,
    /// Their 90th percentile.
    #[schema(required)]
    pub p90: Option<f64>,
}

impl Listed for EncounterStats {
    fn filters() -> Filters {
        Filters { facets: &[Facet::Enemy, Facet::Build], by_time: false }
    }
}

impl ProjectSnapshot<'_> {
    /// A page of encounter statistics, by enemy type and then by build, from the end of the alphabet.
    pub fn encounter_stats(&self, query: &Query) -> Result<Page<EncounterStats>> {
        let prefix = query.value_of(Facet::Enemy).map_or_else(|| self.key(), |enemy| self.key().text(enemy));
        let mut range = KeyRange::under(&prefix).reversed();
        // This list's cursor is a whole key, with the project.
        if let Some(Cursor(end)) = &query.cursor {
            range = range.before(end.clone());
        }

        let mut page = PageBuilder::new(query.limit);
        self.txn.scan(SUMMARIES.name(), &range, &mut |key, row| {
            let mut parts = key.parts();
            let (_project, enemy_type, build) = (parts.text(), parts.text(), parts.text());
            let automated = parts.number() != 0;
            if !query.allows(Facet::Build, &build) {
                return ControlFlow::Continue(());
            }
            page.offer(Cursor(key), row.len(), || {
                let summary = EncounterSummary::decode(row).ok()?;
                Some(EncounterStats::new(enemy_type, build, automated, &summary))
            })
        })?;
        Ok(page.finish())
    }
}

impl EncounterStats {
    fn new(enemy_type: String, build: String, automated: bool, summary: &EncounterSummary) -> Self {
        let EncounterSummary { with_dash, without_dash, .. } = summary;
        let encounters = with_dash.encounters + without_dash.encounters;
        let contacts = with_dash.contacts + without_dash.contacts;
        Self {
            enemy_type,
            build,
            automated,
            all: Outcomes::new(encounters, contacts),
            aborted: summary.aborted,
            with_dash: Outcomes::new(with_dash.encounters, with_dash.contacts),
            without_dash: Outcomes::new(without_dash.encounters, without_dash.contacts),
            closest_approach_px: ClosestApproach::of(&summary.closest),
        }
    }
}

impl Outcomes {
    fn new(encounters: u64, contacts: u64) -> Self {
        let contact_rate = (encounters > 0).then(|| contacts as f64 / encounters as f64);
        Self { encounters, contacts, contact_rate }
    }
}

impl ClosestApproach {
    /// The histogram's "seconds" are units of distance.
    fn of(distances: &FrameHistogram) -> Self {
        let pixels = |units: f64| (units * PX_PER_UNIT * 100.0).round() / 100.0;
        Self {
            min: pixels(distances.min_seconds),
            mean: pixels(distances.sum_seconds / distances.count() as f64),
            p10: distances.quantile(0.1).map(pixels),
            p50: distances.quantile(0.5).map(pixels),
            p90: distances.quantile(0.9).map(pixels),
        }
    }
}
