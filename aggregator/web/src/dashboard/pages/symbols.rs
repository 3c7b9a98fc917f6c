//! The symbols that have been uploaded, and those that crashes lack.

use maud::html;

use crate::{
    dashboard::{
        format::{self, optional_text, text},
        layout::Screen,
        navigation::{cursor_pager, empty_list},
        visit::Visit,
        widgets::{Tone, badge, cells, panel, table},
    },
    error::Result,
    params::Params,
};

pub(in crate::dashboard) fn draw(visit: &Visit<'_>, params: Params) -> Result<Screen> {
    let uploaded = visit.project.symbols(&visit.query(params, &[])?)?;
    let lacking = visit.project.symbols_that_crashes_lack()?;

    let missing_rows = lacking.iter().map(|(missing, crash)| {
        let module = html! { (text(&missing.module)) @if missing.is_system { " " (badge(Tone::Plain, "system")) } };
        let latest = html! { a href=(visit.to("/crashes").join(&crash.id)) { (visit.ago(crash.time)) } };
        cells![
            module,
            html! { span.symbol { (optional_text(missing.build_id.as_deref())) } },
            text(&crash.build),
            latest
        ]
    });
    let uploaded_rows = uploaded.items.iter().map(|symbols| {
        let build_id = html! { span.symbol { (text(&symbols.build_id)) } };
        cells![
            text(&symbols.name),
            build_id,
            symbols.coverage,
            format::size(symbols.bytes),
            visit.ago(symbols.uploaded)
        ]
    });
    let advice = html! { "Run " code { "matchspool symbols upload FILE" } " on each build before it is stripped." };
    let body = html! {
        @if !lacking.is_empty() {
            (panel("Missing from the latest crashes", html! {
                (table(&["Module", "Build id", "~Build", "Latest crash"], missing_rows))
                p.muted { (advice) " Stored crashes are then named, and grouped anew." }
            }))
        }
        (panel("Uploaded", html! {
            @if uploaded.items.is_empty() { (empty_list(visit, "symbols", advice)) }
            @else { (table(&["File", "~Build id", "Has", "~#Size", "When"], uploaded_rows)) }
        }))
        (cursor_pager(visit, uploaded.next.as_deref()))
    };
    Ok(Screen::new("Symbols", body))
}
