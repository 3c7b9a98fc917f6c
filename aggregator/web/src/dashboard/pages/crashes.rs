//! Crashes by cause, and the crashes of one cause, server or build.

use std::cmp::Reverse;

use matchspool_model::{DataKind, Facet, documents::Crash};
use matchspool_query::{CrashGroup, Query};
use maud::{Markup, html};

use crate::{
    dashboard::{
        address::Address,
        format::{count, printable, text},
        layout::Screen,
        navigation::{cursor_pager, empty_list, filter_form},
        visit::Visit,
        widgets::{Cells, Tone, badge, bar, cells, empty, panel, table},
    },
    error::Result,
    params::Params,
};

const LISTED_BUILDS: usize = 3;

pub(in crate::dashboard) fn draw(visit: &Visit<'_>, params: Params) -> Result<Screen> {
    let query = visit.query(params, DataKind::Crashes.filters())?;

    // A group counts its crashes by build, and so cannot answer for a server or a match.
    let (listed, next) = if query.facets.keys().all(|facet| *facet == Facet::Build) {
        let page = visit.project.crash_groups(&query)?;
        ((!page.items.is_empty()).then(|| panel("By cause", groups(visit, &page.items))), page.next)
    } else {
        let page = visit.project.list(&query, |crash| crash_row(visit, &crash))?;
        let headings = ["Crash", "~Server", "~Build", "~Process", "When"];
        ((!page.items.is_empty()).then(|| panel("Each crash", table(&headings, page.items))), page.next)
    };

    let body = html! {
        (filter_form(visit, DataKind::Crashes, &[Facet::Build, Facet::Server])?)
        @if let Some(fingerprint) = query.value_of(Facet::Fingerprint) { (one_group(visit, fingerprint)?) }
        @if let Some(listed) = listed { (listed) } @else { section.panel { (empty_list(visit, "crashes", advice())) } }
        (cursor_pager(visit, next.as_deref()))
    };
    Ok(Screen::new("Crashes", body))
}

/// A table of the groups that were seen last, for a narrow place. Each leads to its latest crash.
pub(super) fn latest(visit: &Visit<'_>, rows: usize) -> Result<Markup> {
    let groups = visit.project.crash_groups(&Query::first(rows))?.items;
    if groups.is_empty() {
        return Ok(empty("No crashes", advice()));
    }
    let rows = groups.iter().map(|group| {
        let latest_crash = visit.to("/crashes").join(&group.last_crash_id);
        cells![cause(&group.reason, &group.message, latest_crash), count(group.count), visit.ago(group.last_seen)]
    });
    Ok(table(&["Cause", "#Times", "Last"], rows))
}

fn one_group(visit: &Visit<'_>, fingerprint: &str) -> Result<Markup> {
    let found = visit.project.crash_groups(&Query::first(1).with(Facet::Fingerprint, fingerprint))?.items;
    Ok(html! { @if !found.is_empty() { section.panel { (groups(visit, &found)) } } })
}

fn groups(visit: &Visit<'_>, groups: &[CrashGroup]) -> Markup {
    let most_crashes = groups.iter().map(|group| group.count).max().unwrap_or(0);
    let rows = groups.iter().map(|group| {
        cells![
            cause(&group.reason, &group.message, visit.again("fingerprint", &group.fingerprint)),
            count(group.count),
            bar(group.count as f64 / most_crashes as f64, "bad"),
            builds(group),
            visit.ago(group.first_seen),
            html! { a href=(visit.to("/crashes").join(&group.last_crash_id)) { (visit.ago(group.last_seen)) } },
        ]
    });
    table(&["Cause", "#Times", "~", "~Builds", "~First", "Last"], rows)
}

/// The builds with the most of a group's crashes.
fn builds(group: &CrashGroup) -> Markup {
    let mut most_first: Vec<_> = group.count_by_build.iter().collect();
    most_first.sort_by_key(|(_, crashes)| Reverse(**crashes));
    let unlisted = most_first.len().saturating_sub(LISTED_BUILDS);
    html! {
        @for (build, crashes) in most_first.into_iter().take(LISTED_BUILDS) {
            @let name = if build.is_empty() { "other".into() } else { printable(build) };
            (badge(Tone::Plain, &format!("{name} × {}", count(*crashes)))) " "
        }
        @if unlisted > 0 { span.muted { "and " (unlisted) " more" } }
    }
}

fn crash_row(visit: &Visit<'_>, crash: &Crash) -> Cells {
    let Crash { header, reason, message, .. } = crash;
    cells![
        cause(reason, message.as_deref().unwrap_or_default(), visit.to("/crashes").join(&header.id)),
        visit.linked_id("/servers", &header.server_id),
        text(&header.build),
        if crash.fatal { "died" } else { "lived on" },
        visit.ago(header.time),
    ]
}

fn cause(reason: &str, message: &str, address: Address) -> Markup {
    let first_line = message.lines().next().unwrap_or_default();
    html! { span.prose { a href=(address) { (text(reason)) } " " span.muted { (printable(first_line)) } } }
}

fn advice() -> Markup {
    html! {
        "When a server dies, its last frames come with its next start, or at once if it runs under "
        code { "matchspool watch" } "."
    }
}
