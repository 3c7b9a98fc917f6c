//! The moments at which a server's loop stalled: its spikes, hangs and long tasks.

use matchspool_model::{
    Facet,
    documents::{Detail, FrameDetail, Header},
    values::Time,
};
use matchspool_query::Query;
use maud::{Markup, html};

use super::{common::slowest_pass, stacks::own_place};
use crate::{
    dashboard::{
        address::Address,
        format::{self, finite_or_zero, millis, printable},
        plot::Marker,
        visit::Visit,
        widgets::{Tone, cells, more, notice, panel_with, table},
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
    /// Where in the game's code it was.
    place: Option<Markup>,
    id: String,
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
    pub(super) fn markers(&self, visit: &Visit<'_>) -> impl Iterator<Item = Marker> {
        self.all.iter().filter_map(|stall| stall.marker(visit))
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
            let kind = format::words(stall.kind.name());
            let kind =
                html! { @if let Some(address) = stall.address(visit) { a href=(address) { (kind) } } @else { (kind) } };
            let spent_in = html! { span.prose { (stall.spent_in) " " @if let Some(place) = &stall.place { (place) } } };
            cells![kind, millis(stall.took_ms), spent_in, visit.ago(stall.time)]
        });
        let flame_graph = more(visit.to("/slow-frames").with("server", visit.id), "Flame graph");
        html! {
            @if !self.all.is_empty() {
                (panel_with("Worst spikes", flame_graph, table(&["Kind", "#Took", "Spent in", "When"], rows)))
            }
        }
    }

    /// Says where a server that is hung is stuck.
    pub(super) fn hang_notice(&self, visit: &Visit<'_>) -> Markup {
        let latest = self.all.iter().find(|stall| stall.kind == StallKind::Hang);
        notice(
            Tone::Bad,
            html! {
                strong { "A game loop has stopped ticking." }
                @if let Some(hang) = latest {
                    " It has been stuck for " (format::span(hang.took_ms / 1e3))
                    @if let Some(place) = &hang.place { " in " (place) } ". "
                    a href=[hang.address(visit)] { "Show the stack" }
                }
            },
        )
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
        let (place, Header { id, time, .. }) = (own_place(&frame.stack), frame.header);
        let spent_in = if spent_in == format::NONE && place.is_some() { String::new() } else { spent_in };
        Some(Self { kind, time, took_ms: finite_or_zero(took_ms), spent_in, place, id })
    }

    fn address(&self, visit: &Visit<'_>) -> Option<Address> {
        (self.kind != StallKind::LongTask).then(|| visit.to("/frames").join(&self.id))
    }

    fn marker(&self, visit: &Visit<'_>) -> Option<Marker> {
        let (class, y) = match self.kind {
            StallKind::Spike => ("warn", Some(self.took_ms)),
            StallKind::Hang => ("c4", None),
            StallKind::LongTask => return None,
        };
        let kind = self.kind.name();
        let tip = format!("{}: {kind} of {}", format::date(self.time), millis(self.took_ms));
        Some(Marker { x: self.time.unix_ms() as f64 / 1000.0, y, kind, class, tip, link: self.address(visit) })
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
