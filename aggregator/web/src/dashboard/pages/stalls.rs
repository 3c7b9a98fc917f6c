//! The moments at which a server's loop stalled: its spikes, hangs and long tasks.

use matchspool_model::{
    Facet,
    documents::{Detail, FrameDetail},
    values::Time,
};
use matchspool_query::Query;
use maud::{Markup, html};

use super::common::slowest_pass;
use crate::{
    dashboard::{
        format::{self, finite_or_zero, millis, printable},
        plot::Marker,
        visit::Visit,
        widgets::{cells, panel, table},
    },
    error::Result,
};

const MAX_SPIKES: usize = 200;
const MAX_OF_OTHER_KINDS: usize = 20;
const LISTED_ROWS: usize = 8;

/// The latest stalls of one server.
pub(super) struct Stalls {
    all: Vec<Stall>,
    /// Whether there may be more spikes than were read.
    has_more_spikes: bool,
}

struct Stall {
    kind: StallKind,
    time: Time,
    took_ms: f64,
    /// The pass or the task in which the time went.
    spent_in: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum StallKind {
    Spike,
    Hang,
    LongTask,
}

impl Stalls {
    /// `latest_frames` makes the query for so many of the server's latest frame details.
    pub(super) fn read(visit: &Visit<'_>, latest_frames: impl Fn(usize) -> Query) -> Result<Self> {
        let latest = |kind: StallKind, limit| {
            let query = latest_frames(limit).with(Facet::Kind, kind.name());
            visit.project.list(&query, Stall::of)
        };
        let spikes = latest(StallKind::Spike, MAX_SPIKES)?;
        let hangs = latest(StallKind::Hang, MAX_OF_OTHER_KINDS)?;
        let long_tasks = latest(StallKind::LongTask, MAX_OF_OTHER_KINDS)?;

        let has_more_spikes = spikes.items.len() == MAX_SPIKES;
        let all = [spikes, hangs, long_tasks].into_iter().flat_map(|page| page.items).flatten().collect();
        Ok(Self { all, has_more_spikes })
    }

    /// The spikes and hangs, for a chart of frame times.
    pub(super) fn markers(&self) -> impl Iterator<Item = Marker> {
        self.all.iter().filter_map(Stall::marker)
    }

    /// What that chart leaves out, if anything.
    pub(super) fn caveat(&self) -> Markup {
        html! { @if self.has_more_spikes { p.muted { "Only the latest " (MAX_SPIKES) " spikes are marked." } } }
    }

    /// A panel of the longest stalls, if there are any.
    pub(super) fn worst(&self, visit: &Visit<'_>) -> Markup {
        let mut longest_first: Vec<&Stall> = self.all.iter().collect();
        longest_first.sort_by(|a, b| b.took_ms.total_cmp(&a.took_ms));
        let rows = longest_first.into_iter().take(LISTED_ROWS).map(|stall| {
            cells![format::words(stall.kind.name()), millis(stall.took_ms), stall.spent_in, visit.ago(stall.time)]
        });
        html! {
            @if !self.all.is_empty() { (panel("Worst spikes", table(&["Kind", "#Took", "Spent in", "When"], rows))) }
        }
    }
}

impl Stall {
    fn of(frame: FrameDetail) -> Option<Self> {
        let (kind, took_ms, spent_in) = match frame.detail? {
            Detail::Spike(spike) => (StallKind::Spike, spike.frame_time_ms, slowest_pass(&spike)),
            Detail::Hang(hang) => (StallKind::Hang, hang.duration_ms, format::NONE.into()),
            Detail::LongTask(task) => (StallKind::LongTask, task.duration_ms, printable(&task.name)),
            Detail::Snapshot(_) | Detail::Burst(_) | Detail::Unknown(_) => return None,
        };
        Some(Self { kind, time: frame.header.time, took_ms: finite_or_zero(took_ms), spent_in })
    }

    fn marker(&self) -> Option<Marker> {
        let (class, y) = match self.kind {
            StallKind::Spike => ("warn", Some(self.took_ms)),
            StallKind::Hang => ("c4", None),
            StallKind::LongTask => return None,
        };
        let kind = self.kind.name();
        let tip = format!("{}: {kind} of {}", format::date(self.time), millis(self.took_ms));
        Some(Marker { x: self.time.unix_ms() as f64 / 1000.0, y, kind, class, tip, link: None })
    }
}

impl StallKind {
    /// The `kind` of its frame details.
    fn name(self) -> &'static str {
        match self {
            Self::Spike => "spike",
            Self::Hang => "hang",
            Self::LongTask => "long_task",
        }
    }
}
