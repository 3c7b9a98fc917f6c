//! The designer's question, by enemy type and build: how often is there contact, with and without a dash, and how
//! close do players come?

use matchspool_proto::v1::FrameHistogram;
use matchspool_queue::{Key, KeyRange, Read, Result, Table};
use serde_json::{Value, json};

use crate::{
    Item,
    engine::Context,
    retention::remove_where,
    views::{Facet, Page, Query},
};

/// By project, enemy type, build, and whether the players were automated.
const SUMMARIES: Table<Summary> = Table::new("encounter_summaries");

pub(crate) const FACETS: &[Facet] = &[Facet::Build, Facet::Enemy];

/// The histogram's range ends at 4,096, so distances go in as thousands.
const PX_PER_UNIT: f64 = 1000.0;

#[derive(Clone, PartialEq, prost::Message)]
struct Summary {
    #[prost(message, required, tag = "1")]
    with_dash: Outcomes,
    #[prost(message, required, tag = "2")]
    without_dash: Outcomes,
    #[prost(uint64, tag = "3")]
    aborted: u64,
    /// Of distances, not times. Where hitboxes overlap, a negative distance counts as 0.
    #[prost(message, required, tag = "4")]
    closest: FrameHistogram,
    #[prost(int64, tag = "5")]
    touched_ms: i64,
}

#[derive(Clone, Copy, PartialEq, prost::Message)]
struct Outcomes {
    #[prost(uint64, tag = "1")]
    encounters: u64,
    #[prost(uint64, tag = "2")]
    contacts: u64,
}

pub(super) fn add(context: Context<'_>, item: &Item, encounter: &Value) -> Result<()> {
    let enemy_type = encounter["enemy_type"].as_str().unwrap_or_default();
    let automated = encounter["is_auto"].as_u64().unwrap_or(0);
    let key = Key::of(&item.origin.project).text(enemy_type).text(&item.origin.server.build).number(automated);
    SUMMARIES.update(context.txn, &key, |summary| {
        let outcomes =
            if encounter["player_dashed"] == true { &mut summary.with_dash } else { &mut summary.without_dash };
        outcomes.encounters += 1;
        outcomes.contacts += u64::from(encounter["outcome"] == "contact");
        summary.aborted += u64::from(encounter["aborted"] == true);
        summary.closest.record(encounter["closest_approach_px"].as_f64().unwrap_or(0.0).max(0.0) / PX_PER_UNIT);
        summary.touched_ms = context.now_ms;
    })
}

pub(crate) fn list(txn: &impl Read, query: &Query) -> Result<Page> {
    let summaries = SUMMARIES.list(txn, &KeyRange::under(&Key::of(&query.project)), usize::MAX)?;
    let rows = summaries.into_iter().filter_map(|(key, summary)| {
        let mut parts = key.parts();
        let (_, enemy_type, build, automated) = (parts.text(), parts.text(), parts.text(), parts.number() != 0);
        let wanted = query.allows(Facet::Enemy, &enemy_type) && query.allows(Facet::Build, &build);
        wanted.then(|| (key.clone(), summary.document(&enemy_type, &build, automated)))
    });
    Ok(Page::of_sorted(query, rows.collect(), Value::clone))
}

pub(crate) fn forget(context: Context<'_>, oldest_ms: i64) -> Result<()> {
    remove_where(context.txn, &SUMMARIES, |summary| summary.touched_ms < oldest_ms)
}

impl Summary {
    fn document(&self, enemy_type: &str, build: &str, automated: bool) -> Value {
        let Self { with_dash, without_dash, closest, .. } = self;
        let px = |units: f64| (units * PX_PER_UNIT * 100.0).round() / 100.0;
        let all = Outcomes {
            encounters: with_dash.encounters + without_dash.encounters,
            contacts: with_dash.contacts + without_dash.contacts,
        };
        let mut document = all.document();
        document["enemyType"] = enemy_type.into();
        document["build"] = build.into();
        document["automated"] = automated.into();
        document["aborted"] = self.aborted.into();
        document["withDash"] = with_dash.document();
        document["withoutDash"] = without_dash.document();
        document["closestApproachPx"] = json!({
            "min": px(closest.min_seconds),
            "mean": px(closest.sum_seconds / closest.count() as f64),
            "p10": closest.quantile(0.1).map(px),
            "p50": closest.quantile(0.5).map(px),
            "p90": closest.quantile(0.9).map(px),
        });
        document
    }
}

impl Outcomes {
    fn document(self) -> Value {
        let rate = (self.encounters > 0).then(|| self.contacts as f64 / self.encounters as f64);
        json!({"encounters": self.encounters, "contacts": self.contacts, "contactRate": rate})
    }
}
