//! What a build's frames cost, in all and slice by slice.

use std::{collections::BTreeMap, ops::ControlFlow};

use matchspool_model::{documents::FrameStats, values::milliseconds};
use matchspool_queue::KeyRange;
use matchspool_state::views::slices::{self, PassTotal, SLICES};
use serde::Serialize;
use utoipa::ToSchema;

use crate::{error::Result, project::ProjectSnapshot};

/// The frames of a build that have something in common.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, ToSchema)]
pub struct Slice {
    /// `map`, `mode`, `players`, or `label:` and the label's name.
    pub by: String,
    /// For `players` it is a band, such as `5-8`.
    pub value: String,
}

/// What some frames have cost.
#[derive(Debug, Clone, Default, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Cost {
    /// Null without frames.
    #[schema(required)]
    pub frame_time: Option<FrameStats>,
    /// Null unless the game reports it.
    #[schema(required)]
    pub busy_time: Option<FrameStats>,
    /// What each pass takes of a mean frame. Its single longest time is left out, as that may be a loading.
    pub passes_ms: BTreeMap<String, f64>,
}

/// One slice of a build, with its cost.
#[derive(Debug, Clone, Serialize, ToSchema)]
#[allow(missing_docs, reason = "their fields are this one's")]
pub struct SliceCost {
    #[serde(flatten)]
    pub slice: Slice,
    #[serde(flatten)]
    pub cost: Cost,
}

/// Those of one build.
#[derive(Debug, Default)]
pub struct Costs {
    /// Of all its frames.
    pub whole: Cost,
    /// Of each slice.
    pub slices: BTreeMap<Slice, Cost>,
}

impl ProjectSnapshot<'_> {
    /// What the frames of this build have cost. One that is unknown has had none.
    pub fn costs(&self, build: &str) -> Result<Costs> {
        let (prefix, mut costs) = (self.key().text(build), Costs::default());
        SLICES.scan(self.txn, &KeyRange::under(&prefix), |key, stored| {
            let rest = key.after(&prefix);
            let mut parts = rest.parts();
            match (Slice { by: parts.text(), value: parts.text() }, Cost::new(&stored)) {
                (slice, cost) if slice.by.is_empty() => costs.whole = cost,
                (slice, cost) => _ = costs.slices.insert(slice, cost),
            }
            ControlFlow::Continue(())
        })?;
        Ok(costs)
    }
}

impl Slice {
    /// The name of the label that it is sliced by, if it is by one.
    pub fn label(&self) -> Option<&str> {
        self.by.strip_prefix(slices::LABEL)
    }
}

impl Cost {
    /// How many frames it is of.
    pub fn frames(&self) -> u64 {
        self.frame_time.map_or(0, |stats| stats.frames)
    }

    fn new(stored: &slices::Slice) -> Self {
        let other_frames = stored.frame_time.count().saturating_sub(1).max(1) as f64;
        let mean_ms = |pass: &PassTotal| {
            let longest_seconds = if pass.count > 1 { pass.max_seconds } else { 0.0 };
            milliseconds((pass.total_seconds - longest_seconds).max(0.0) / other_frames)
        };
        Self {
            frame_time: FrameStats::of(&stored.frame_time),
            busy_time: FrameStats::of(&stored.busy_time),
            passes_ms: stored.passes.iter().map(|(name, pass)| (name.clone(), mean_ms(pass))).collect(),
        }
    }
}
