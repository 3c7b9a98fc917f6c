//! The pipeline's own health: the ledger, sinks, collectors, the store and its jobs.

use std::cmp::Reverse;

use matchspool_export::status::{Collector, DeliveryState, ExportStatus, SinkStatus};
use matchspool_model::{LedgerLine, documents::DeadBatch};
use matchspool_query::{JobStatus, Query, SegmentStatus, Status, StoreStatus, WorkUnit, may};
use maud::{Markup, html};

use crate::{
    dashboard::{
        format::{self, count, counted, size, span, text, words},
        layout::Screen,
        troubles::{LATE_SECONDS, backlog_age_seconds, troubles},
        visit::Visit,
        widgets::{Cells, Tone, badge, bar, cells, empty, more, notice, panel, table, tile},
    },
    error::Result,
    params::Params,
};

const DEAD_BATCHES: usize = 8;

pub(in crate::dashboard) fn draw(visit: &Visit<'_>, params: Params) -> Result<Screen> {
    params.into_project()?;
    let Status { store, segments, jobs, peers, .. } = visit.status;
    let ledger: Vec<_> = visit.status.ledger.iter().filter(|line| line.project == visit.project.name()).collect();
    // The status of a token for some projects lacks what all of them share, and that must not read as if there were none.
    let sees_all = visit.backend.access().may::<may::Read>(None);
    let troubles = troubles(visit.status, visit.now_ms());

    let body = html! {
        @for trouble in &troubles { (notice(Tone::Bad, trouble)) }
        @if sees_all { (tiles(peers, &ledger)) }
        (panel("Ledger", accounts(&ledger)))
        @if sees_all || !peers.sinks.is_empty() { (panel("Sinks", sinks(visit, &peers.sinks))) }
        div.columns {
            @if sees_all { (panel("Collectors", collectors(visit, &peers.collectors))) }
            (panel("Store", store_sizes(store, segments)))
        }
        (panel("Jobs", due_jobs(jobs)))
        (dead_batches(visit)?)
    };
    let verdict = if troubles.is_empty() { badge(Tone::Good, "healthy") } else { badge(Tone::Bad, "needs attention") };
    let aside = html! { (verdict) @if visit.may::<may::Administer>() { (more(visit.to("/audit"), "Audit log")) } };
    Ok(Screen::new("Pipeline", body).aside(aside))
}

fn tiles(peers: &ExportStatus, ledger: &[&LedgerLine]) -> Markup {
    let records = |figure: fn(&LedgerLine) -> u64| total(ledger.iter().map(|line| figure(line)));
    let (applied, dropped) = (records(|line| line.applied), records(|line| line.dropped));
    let pending = format!("records, and {} pending", count(records(|line| line.pending)));

    let of_collectors = |name| total(peers.collectors.iter().filter_map(|collector| gauge(collector, name)));
    let collectors = counted(peers.collectors.len() as u64, "collector", "collectors");
    let lag_seconds = peers.sinks.iter().map(|sink| sink.lag_seconds).reduce(f64::max);
    let waiting = counted(total(peers.sinks.iter().map(|sink| sink.waiting)), "item waits", "items wait");
    html! {
        div.tiles {
            (tile("Connections", count(of_collectors("connections")), format!("to {collectors}"), Tone::Plain))
            (tile("Backlog", count(of_collectors("backlog_batches")), "batches in collectors", Tone::Plain))
            (tile("Applied", count(applied), pending, Tone::Plain))
            (tile("Dropped", count(dropped), "records", Tone::Warn.when(dropped > 0)))
            (tile("Sink lag", span(lag_seconds), waiting, Tone::Bad.when(lag_seconds >= Some(LATE_SECONDS))))
        }
    }
}

/// A sum that cannot overflow, since a sender can drive a count as high as it likes.
fn total(counts: impl Iterator<Item = u64>) -> u64 {
    counts.fold(0, u64::saturating_add)
}

fn gauge(collector: &Collector, name: &str) -> Option<u64> {
    collector.gauges.get(name).copied()
}

fn accounts(ledger: &[&LedgerLine]) -> Markup {
    if ledger.is_empty() {
        let advice = html! { "Each record that this project sends is accounted for here, applied or not." };
        return empty("No records yet", advice);
    }
    let headings = ["Kind", "~#Recorded", "#Applied", "#Pending", "#Dropped", "~#Duplicates", "Balance"];
    html! {
        (table(&headings, ledger.iter().map(|line| ledger_row(line))))
        p.muted { "Recorded = applied + pending + dropped. Duplicates are counted apart." }
    }
}

fn ledger_row(line: &LedgerLine) -> Cells {
    let balance = html! {
        span.wrap {
            @if line.balanced { (badge(Tone::Good, "balances")) } @else { (badge(Tone::Bad, "does not balance")) }
            @for (reason, records) in &line.dropped_by_reason {
                " " (badge(Tone::Warn, &format!("{} {}", count(*records), words(reason))))
            }
        }
    };
    cells![
        words(&line.kind),
        count(line.recorded),
        count(line.applied),
        count(line.pending),
        count(line.dropped),
        count(line.duplicates),
        balance,
    ]
}

fn sinks(visit: &Visit<'_>, sinks: &[SinkStatus]) -> Markup {
    if sinks.is_empty() {
        let advice =
            html! { "Add one with " code { "--webhook URL" } ", or with " code { "[[sinks]]" } " in the config file." };
        return empty("No sinks", advice);
    }
    let headings =
        ["Sink", "State", "#Lag", "#Waiting", "~#Delivered", "~#Dead letters", "~#Dropped", "~Last response"];
    table(&headings, sinks.iter().map(|sink| sink_row(visit, sink)))
}

fn sink_row(visit: &Visit<'_>, sink: &SinkStatus) -> Cells {
    let tone = match sink.state {
        DeliveryState::Ok => Tone::Good,
        DeliveryState::Standby => Tone::Plain,
        DeliveryState::Retrying => Tone::Warn,
        DeliveryState::Paused | DeliveryState::Disabled => Tone::Bad,
    };
    let last_response = html! {
        span.prose {
            @if let Some(response) = &sink.last_response {
                (text(&response.summary)) span.muted { " · " (visit.ago(response.time)) }
            } @else { (format::NONE) }
        }
    };
    cells![
        html! { span title=(text(&sink.endpoint)) { (text(&sink.name)) } },
        badge(tone, sink.state.name()),
        span(sink.lag_seconds),
        count(sink.waiting),
        count(sink.delivered),
        count(sink.dead_letters),
        count(sink.dropped),
        last_response,
    ]
}

fn collectors(visit: &Visit<'_>, collectors: &[Collector]) -> Markup {
    if collectors.is_empty() {
        return empty("No collector in the last hour", html! { "Point one here with " code { "--forward-to" } "." });
    }
    let rows = collectors.iter().map(|collector| {
        cells![
            html! { span.id { (text(&collector.id)) } },
            count(gauge(collector, "connections")),
            count(gauge(collector, "backlog_batches")),
            span(backlog_age_seconds(collector)),
            size(gauge(collector, "backlog_bytes")),
            visit.ago(collector.last_seen),
        ]
    });
    html! {
        (table(&["Collector", "~#Connections", "#Backlog", "#Oldest", "~#Disk", "Heard"], rows))
        @for collector in collectors {
            @for (name, times) in &collector.gauges {
                @if let Some(reason) = name.strip_prefix("refused_") {
                    p.muted.prose {
                        (text(&collector.id)) " has refused " (counted(*times, "time", "times")) ": " (words(reason))
                    }
                }
            }
        }
    }
}

fn store_sizes(store: &StoreStatus, segments: &SegmentStatus) -> Markup {
    let mut largest_first: Vec<_> = store.bytes_by_kind.iter().filter(|(_, bytes)| **bytes > 0).collect();
    largest_first.sort_by_key(|(_, bytes)| Reverse(**bytes));
    let rows = largest_first
        .iter()
        .map(|&(kind, &bytes)| cells![words(kind), bar(bytes as f64 / store.charged_bytes as f64, "c0"), size(bytes)]);
    let held = format!("{} of batches are held for a newer release.", size(store.held_bytes));
    let quarantined = format!("{} damaged rows were set aside.", count(store.quarantined_rows));
    html! {
        p {
            (size(store.charged_bytes)) " of " (size(store.room_bytes))
            span.muted { ", in a file of " (size(store.file_bytes)) " and " (counted(segments.files, "segment", "segments")) " of " (size(segments.bytes)) }
        }
        @if segments.shared_files > 0 {
            p.muted { "The cluster shares " (counted(segments.shared_files, "segment", "segments")) " of " (size(segments.shared_bytes)) " besides." }
        }
        @if store.held_bytes > 0 { (notice(Tone::Warn, held)) }
        @if store.quarantined_rows > 0 { (notice(Tone::Warn, quarantined)) }
        @if !largest_first.is_empty() { (table(&["Data", "", "#Size"], rows)) }
        p.muted { "At 80%, the oldest data makes way for new data." }
    }
}

fn due_jobs(jobs: &[JobStatus]) -> Markup {
    if jobs.is_empty() {
        return html! { p.muted { "No job has work to do." } };
    }
    let rows = jobs.iter().map(|job| {
        let remaining = match job.remaining.zip(job.unit) {
            Some((bytes, WorkUnit::Bytes)) => size(bytes),
            Some((players, WorkUnit::Players)) => counted(players, "player", "players"),
            Some((matches, WorkUnit::Matches)) => counted(matches, "match", "matches"),
            None => format::NONE.into(),
        };
        cells![words(job.name), remaining]
    });
    table(&["Job", "#Remaining"], rows)
}

/// A panel of the latest batches that were set aside, if there are any.
fn dead_batches(visit: &Visit<'_>) -> Result<Markup> {
    let page = visit.project.list(&Query::first(DEAD_BATCHES), |batch: DeadBatch| {
        cells![
            text(&batch.reason),
            html! { span.prose { (text(&batch.detail)) } },
            visit.linked_id("/servers", &batch.header.server_id),
            visit.ago(batch.header.time),
        ]
    })?;
    let headings = ["Reason", "Detail", "~Server", "When"];
    Ok(html! { @if !page.items.is_empty() { (panel("Batches that were set aside", table(&headings, page.items))) } })
}
