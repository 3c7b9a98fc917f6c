//! The messages that games send to their developers.

use matchspool_model::{
    DataKind, Facet,
    documents::{Diagnostic, Severity},
};
use matchspool_query::Query;
use maud::{Markup, Render, html};

use crate::{
    dashboard::{
        format::{self, optional_text, printable, text},
        layout::Screen,
        navigation::{choices, cursor_pager, empty_list, filter_form},
        visit::Visit,
        widgets::{Tone, badge, cells, facts, fields_panel, more, panel_with, table},
    },
    error::Result,
    params::Params,
};

pub(in crate::dashboard) fn draw_list(visit: &Visit<'_>, params: Params) -> Result<Screen> {
    let query = visit.query(params, DataKind::Diagnostics.filters())?;
    let page = visit.project.list(&query, |diagnostic: Diagnostic| {
        let tags = html! { span.prose.muted { (format::pairs(diagnostic.tags.iter().map(|(name, tag)| (name, printable(tag))))) } };
        let Diagnostic { header, .. } = &diagnostic;
        let server = visit.linked_id("/servers", &header.server_id);
        cells![severity(&diagnostic), message(visit, &diagnostic), tags, server, text(&header.build), visit.ago(header.time)]
    })?;

    let severities = Severity::ALL.into_iter().rev().map(|severity| (severity.name(), severity.name()));
    let chosen = query.value_of(Facet::Severity).unwrap_or_default();
    let advice = html! { "A game sends them with the SDK’s " code { "diagnostic" } ", or through its " code { "tracing" } " layer." };
    let body = html! {
        div.toolbar {
            (choices(visit, "severity", chosen, [("", "all")].into_iter().chain(severities)))
            (filter_form(visit, DataKind::Diagnostics, &[Facet::Build, Facet::Server])?)
        }
        section.panel {
            @if page.items.is_empty() { (empty_list(visit, "diagnostics", advice)) }
            @else { (table(&["Severity", "Message", "~Tags", "~Server", "~Build", "When"], page.items)) }
        }
        (cursor_pager(visit, page.next.as_deref()))
    };
    Ok(Screen::new("Diagnostics", body))
}

pub(in crate::dashboard) fn draw_one(visit: &Visit<'_>, params: Params) -> Result<Screen> {
    params.into_project()?;
    let diagnostic: Diagnostic = visit.subject("The diagnostic")?;
    let Diagnostic { header, .. } = &diagnostic;
    let about = [
        ("When", format::date(header.time).render()),
        ("Server", visit.linked_id("/servers", &header.server_id)),
        ("Build", text(&header.build).render()),
        ("Match or run", optional_text(diagnostic.run_id.as_deref()).render()),
        ("Player", optional_text(diagnostic.player_id.as_deref().map(format::short_id).as_deref()).render()),
    ];
    let body = html! {
        section.panel { pre.message { (diagnostic.message) } (facts(about)) }
        div.columns {
            (fields_panel("Tags", &diagnostic.tags, |tag| text(tag)))
            (fields_panel("Extra", &diagnostic.extra, format::scalar))
        }
    };
    let aside = html! {
        (severity(&diagnostic))
        (more(visit.to("/diagnostics").with("session", &header.session_id), "All of its session"))
        (more(visit.to("/api/v1/diagnostics").join(visit.id), "JSON"))
    };
    Ok(Screen::new("Diagnostic", body).aside(aside))
}

/// A panel of the diagnostics that `query` finds, if there are any.
pub(super) fn panel(visit: &Visit<'_>, query: &Query) -> Result<Markup> {
    let row = |it: Diagnostic| cells![severity(&it), message(visit, &it), visit.ago(it.header.time)];
    let rows = visit.project.list(query, row)?.items;
    let all =
        query.facets.iter().fold(visit.to("/diagnostics"), |address, (facet, value)| address.with(facet.name(), value));
    Ok(html! {
        @if !rows.is_empty() { (panel_with("Diagnostics", more(all, "All"), table(&["Severity", "Message", "When"], rows))) }
    })
}

fn severity(diagnostic: &Diagnostic) -> Markup {
    let tone = match diagnostic.severity() {
        Severity::Error | Severity::Fatal => Tone::Bad,
        Severity::Warning => Tone::Warn,
        Severity::Debug | Severity::Info => Tone::Plain,
    };
    badge(tone, diagnostic.severity().name())
}

fn message(visit: &Visit<'_>, diagnostic: &Diagnostic) -> Markup {
    html! { a.prose href=(visit.to("/diagnostics").join(&diagnostic.header.id)) { (text(&diagnostic.message)) } }
}
