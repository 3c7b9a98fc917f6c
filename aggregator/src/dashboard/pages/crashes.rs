//! Crashes by cause, and the crashes of one cause, server or build.

use maud::{Markup, html};
use serde_json::Value;

use crate::{
    api::Params,
    dashboard::{
        Link, Result, Screen, Visit,
        format::{self, fields, float, raw, tame, text},
        visit::rows,
        widgets::{Tone, badge, bar, cells, cursor_pager, empty, filters, nothing, panel, table},
    },
    views::{
        Facet, crash_groups,
        documents::{self, Collection},
    },
};

const LISTED_BUILDS: usize = 3;

pub(in crate::dashboard) fn draw(visit: &Visit<'_>, params: Params) -> Result<Screen> {
    let query = visit.asked(params, Collection::Crashes.facets())?;
    let form = filters(visit, Collection::Crashes, &[Facet::Build, Facet::Server])?;
    let is_grouped = query.filters.iter().all(|(facet, _)| *facet == Facet::Build);
    let page = match is_grouped {
        true => crash_groups::list(visit.txn, &query)?,
        false => documents::list(visit.txn, Collection::Crashes, &query)?,
    };
    let own_group = query.filter(Facet::Fingerprint).map(|it| visit.latest(1, &[(Facet::Fingerprint, it)]));
    let own_group = own_group.map(|query| crash_groups::list(visit.txn, &query)).transpose()?;

    let body = html! {
        (form)
        @if let Some(group) = own_group.filter(|group| !group.items.is_empty()) { section.panel { (groups(visit, &rows(&group))) } }
        @if page.items.is_empty() {
            section.panel { (nothing(visit, "crashes", advice())) }
        } @else if is_grouped {
            (panel("By cause", groups(visit, &rows(&page))))
        } @else {
            (panel("Each crash", singles(visit, &rows(&page))))
        }
        (cursor_pager(visit, page.next.as_deref()))
    };
    Ok(Screen::new("Crashes", body))
}

/// A few groups, for a narrow place. Each leads to its latest crash.
pub(super) fn brief(visit: &Visit<'_>, groups: &[Value]) -> Markup {
    if groups.is_empty() {
        return empty("No crashes", advice());
    }
    table(&["Cause", "#Times", "Last"], groups, |group| {
        let link = visit.to("/crashes").join(raw(&group["lastCrashId"]));
        cells![cause(group, link), text(&group["count"]), visit.ago(&group["lastSeen"])]
    })
}

fn groups(visit: &Visit<'_>, groups: &[Value]) -> Markup {
    let most = groups.iter().map(|group| float(&group["count"])).fold(0.0, f64::max);
    table(&["Cause", "#Times", "~", "~Builds", "~First", "Last"], groups, |group| {
        let mut builds: Vec<_> = fields(&group["countByBuild"]).collect();
        builds.sort_by(|a, b| float(b.1).total_cmp(&float(a.1)));
        let builds = html! {
            @for (build, count) in builds.iter().take(LISTED_BUILDS) {
                (badge(Tone::Plain, &format!("{} × {}", if build.is_empty() { "other".into() } else { tame(build) }, text(count)))) " "
            }
            @if builds.len() > LISTED_BUILDS { span.muted { "and " (builds.len() - LISTED_BUILDS) " more" } }
        };
        cells![
            cause(group, visit.again("fingerprint", raw(&group["fingerprint"]))),
            text(&group["count"]),
            bar(float(&group["count"]) / most, "bad"),
            builds,
            visit.ago(&group["firstSeen"]),
            html! { a href=(visit.to("/crashes").join(raw(&group["lastCrashId"]))) { (visit.ago(&group["lastSeen"])) } },
        ]
    })
}

fn singles(visit: &Visit<'_>, crashes: &[Value]) -> Markup {
    table(&["Crash", "~Server", "~Build", "~Process", "When"], crashes, |crash| {
        cells![
            cause(crash, visit.to("/crashes").join(raw(&crash["id"]))),
            visit.named("/servers", &crash["serverId"]),
            text(&crash["build"]),
            if crash["fatal"] == true { "died" } else { "lived on" },
            visit.ago(&crash["time"]),
        ]
    })
}

fn cause(crash: &Value, link: Link) -> Markup {
    let message = raw(&crash["message"]).lines().next().unwrap_or_default();
    html! { span.prose { a href=(link) { (text(&crash["reason"])) } " " span.muted { (format::tame(message)) } } }
}

fn advice() -> Markup {
    html! {
        "When a server dies, its last frames come with its next start, or at once if it runs under "
        code { "matchspool watch" } "."
    }
}
