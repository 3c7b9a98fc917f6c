//! Crashes by cause, and the crashes of one cause, server or build.

use matchspool_model::{
    DataKind, Facet,
    documents::{Crash, StackFrame},
    grouping,
};
use matchspool_query::{CrashGroup, GroupStatus, Query};
use maud::{Markup, html};

use super::{crash_group, stacks::place};
use crate::{
    dashboard::{
        address::Address,
        format::{count, optional_text, printable, text},
        layout::Screen,
        navigation::{choices, cursor_pager, empty_list, filter_form},
        visit::Visit,
        widgets::{Cells, cells, empty, more, panel, panel_with, table},
    },
    error::Result,
    params::Params,
};

pub(in crate::dashboard) fn draw(visit: &Visit<'_>, mut params: Params) -> Result<Screen> {
    let statuses = params.take_group_statuses()?.unwrap_or(&GroupStatus::UNRESOLVED);
    let query = visit.query(params, DataKind::Crashes.filters())?;

    // A group counts its crashes by build, and so cannot answer for a server or a match.
    let (listed, next) = if query.facets.keys().all(|facet| *facet == Facet::Build) {
        let page = visit.project.crash_groups(&query, statuses)?;
        (panel_with("By cause", status_choices(visit), groups(visit, &page.items)?), page.next)
    } else {
        let page = visit.project.list(&query, |crash| crash_row(visit, &crash))?;
        let rows = html! {
            @if page.items.is_empty() { (empty_list(visit, "crashes", advice())) }
            @else { (table(&["Crash", "~Server", "~Build", "~Process", "When"], page.items)) }
        };
        (panel("Each crash", rows), page.next)
    };

    let body = html! {
        (filter_form(visit, DataKind::Crashes, &[Facet::Build, Facet::Server])?)
        @if let Some(fingerprint) = query.value_of(Facet::Fingerprint) { (crash_group::panels(visit, fingerprint)?) }
        (listed)
        (cursor_pager(visit, next.as_deref()))
    };
    Ok(Screen::new("Crashes", body).aside(more(visit.to("/symbols"), "Symbols")))
}

/// A table of the unresolved groups that were seen last, for a narrow place. Each leads to its latest crash.
pub(super) fn latest(visit: &Visit<'_>, rows: usize) -> Result<Markup> {
    let groups = visit.project.crash_groups(&Query::first(rows), &GroupStatus::UNRESOLVED)?.items;
    if groups.is_empty() {
        return Ok(empty("No unresolved crashes", advice()));
    }
    let rows = groups.iter().map(|group| {
        let latest_crash = visit.to("/crashes").join(&group.last_crash_id);
        let cause = cause(&group.reason, group.culprit.as_ref(), &group.message, latest_crash);
        cells![cause, count(group.count), visit.ago(group.last_seen)]
    });
    Ok(table(&["Cause", "#Times", "Last"], rows))
}

fn status_choices(visit: &Visit<'_>) -> Markup {
    let options = [("", "unresolved"), ("resolved", "resolved"), ("ignored", "ignored"), ("all", "all")];
    choices(visit, "status", visit.here.param("status").unwrap_or_default(), options)
}

fn groups(visit: &Visit<'_>, groups: &[CrashGroup]) -> Result<Markup> {
    if groups.is_empty() {
        let has_any = !visit.project.crash_groups(&Query::first(1), &GroupStatus::ALL)?.items.is_empty();
        let elsewhere = html! { "Others are under " a href=(visit.to("/crashes").with("status", "all")) { "all" } "." };
        return Ok(if has_any { empty("No such crashes", elsewhere) } else { empty_list(visit, "crashes", advice()) });
    }
    let rows = groups.iter().map(|group| {
        let address = visit.again("fingerprint", &group.fingerprint).with("status", "");
        cells![
            cause(&group.reason, group.culprit.as_ref(), &group.message, address),
            count(group.count),
            crash_group::servers(group),
            crash_group::trend(&group.trend.days, "small"),
            builds(group),
            crash_group::status(group),
            html! { a href=(visit.to("/crashes").join(&group.last_crash_id)) { (visit.ago(group.last_seen)) } },
        ]
    });
    Ok(table(&["Cause", "#Times", "~#Servers", "~14 days", "~Builds", "~Status", "Last"], rows))
}

/// The first build and the last.
fn builds(CrashGroup { first_build, last_build, .. }: &CrashGroup) -> String {
    let [first, last] = [first_build, last_build].map(|build| optional_text(build.as_deref()));
    if first_build == last_build { first } else { format!("{first} to {last}") }
}

fn crash_row(visit: &Visit<'_>, crash: &Crash) -> Cells {
    let Crash { header, reason, message, .. } = crash;
    let address = visit.to("/crashes").join(&header.id);
    cells![
        cause(reason, grouping::culprit(crash), message.as_deref().unwrap_or_default(), address),
        visit.linked_id("/servers", &header.server_id),
        text(&header.build),
        if crash.fatal { "died" } else { "lived on" },
        visit.ago(header.time),
    ]
}

fn cause(reason: &str, culprit: Option<&StackFrame>, message: &str, address: Address) -> Markup {
    let first_line = message.lines().next().unwrap_or_default();
    html! {
        span.prose {
            a href=(address) { (text(reason)) } " "
            @if let Some(frame) = culprit { "in " (place(frame)) " " }
            span.muted { (printable(first_line)) }
        }
    }
}

fn advice() -> Markup {
    html! {
        "When a server dies, its last frames come with its next start, or at once if it runs under "
        code { "matchspool watch" } "."
    }
}
