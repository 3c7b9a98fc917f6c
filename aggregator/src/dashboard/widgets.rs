//! The parts that pages are made of.

use maud::{Markup, Render, html};
use serde_json::Value;

use crate::{
    dashboard::{
        Link, Result, Visit,
        format::{self, fields, tame},
    },
    views::{
        Facet,
        documents::{self, Collection},
    },
};

/// How many values a filter suggests.
const MAX_SUGGESTIONS: usize = 50;

/// How many fields of a sender's object are listed.
const MAX_FACTS: usize = 100;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Tone {
    Bad,
    Warn,
    Good,
    Plain,
}

impl Tone {
    pub(super) fn class(self) -> &'static str {
        match self {
            Self::Bad => "bad",
            Self::Warn => "warn",
            Self::Good => "good",
            Self::Plain => "plain",
        }
    }

    /// This tone if `holds`, and otherwise none.
    pub(super) fn when(self, holds: bool) -> Self {
        if holds { self } else { Self::Plain }
    }
}

pub(super) fn badge(tone: Tone, text: &str) -> Markup {
    html! { span.badge.(tone.class()) { (text) } }
}

pub(super) fn notice(tone: Tone, content: impl Render) -> Markup {
    html! { p.notice.(tone.class()) { (content) } }
}

/// A headline figure. Put several in a `div.tiles`.
pub(super) fn tile(label: &str, figure: impl Render, note: impl Render, tone: Tone) -> Markup {
    html! { div.tile.(tone.class()) { span { (label) } strong { (figure) } small { (note) } } }
}

pub(super) fn panel(title: &str, content: Markup) -> Markup {
    panel_with(title, Markup::default(), content)
}

pub(super) fn panel_with(title: &str, aside: Markup, content: Markup) -> Markup {
    html! { section.panel { div.heading { h2 { (title) } (aside) } (content) } }
}

pub(super) fn more(link: Link, text: &str) -> Markup {
    html! { a.more href=(link) { (text) } }
}

/// Says what is not there, and how it gets there.
pub(super) fn empty(what: &str, advice: Markup) -> Markup {
    html! { div.empty { strong { (what) } p { (advice) } } }
}

/// The empty state of a list, which may only be empty as it is filtered or paged.
pub(super) fn nothing(visit: &Visit<'_>, things: &str, advice: Markup) -> Markup {
    if visit.here.params().all(|(name, _)| ["project", "limit"].contains(&name)) {
        return empty(&format!("No {things} yet"), advice);
    }
    let all = visit.here.params().fold(visit.here.clone(), |link, (name, _)| link.with(name, ""));
    let all = all.with("project", visit.here.param("project").unwrap_or_default());
    empty(&format!("No {things} here"), html! { "Nothing fits what was asked for. " a href=(all) { "Show all" } })
}

/// A heading that starts with `#` is over numbers, and one with `~` over a column that a phone does without.
pub(super) fn table<T>(
    headings: &[impl AsRef<str>],
    rows: impl IntoIterator<Item = T>,
    cells: impl Fn(T) -> Vec<Markup>,
) -> Markup {
    let class = |heading: &str| match (heading.starts_with('~'), heading.trim_start_matches('~').starts_with('#')) {
        (true, true) => Some("wide num"),
        (true, false) => Some("wide"),
        (false, true) => Some("num"),
        (false, false) => None,
    };
    let headings: Vec<_> =
        headings.iter().map(|it| (class(it.as_ref()), it.as_ref().trim_start_matches(['~', '#']))).collect();
    html! {
        div.scroll tabindex="0" { table {
            thead { tr { @for (class, heading) in &headings { th scope="col" class=[class] { (heading) } } } }
            tbody { @for row in rows {
                tr { @for (cell, (class, _)) in cells(row).into_iter().zip(&headings) { td class=[class] { (cell) } } }
            } }
        } }
    }
}

/// The cells of a table's row, from anything that renders.
macro_rules! cells {
    ($($cell:expr),* $(,)?) => { vec![$(maud::Render::render(&$cell)),*] };
}
pub(super) use cells;

/// Labelled values. Those that are missing are left out.
pub(super) fn facts(facts: impl IntoIterator<Item = (impl Render, Markup)>) -> Markup {
    html! {
        dl.facts { @for (label, value) in facts {
            @if value.0 != format::NONE { div { dt { (label) } dd { (value) } } }
        } }
    }
}

/// A panel of an object's fields, if it has any.
pub(super) fn fields_panel(title: &str, object: &Value) -> Markup {
    let listed: Vec<_> =
        fields(object).take(MAX_FACTS).map(|(name, it)| (tame(name), format::text(it).render())).collect();
    html! { @if !listed.is_empty() { (panel(title, facts(listed))) } }
}

/// A bar that is `share` full.
pub(super) fn bar(share: f64, class: &str) -> Markup {
    html! { svg.bar aria-hidden="true" { rect.(class) width=(length(share)) height="100%" {} } }
}

/// A share of an SVG's width or height.
pub(super) fn length(share: f64) -> String {
    format!("{:.2}%", if share.is_nan() { 0.0 } else { share.clamp(0.0, 1.0) * 100.0 })
}

/// The class that colours the `index`th of several things.
pub(super) fn colour(index: usize) -> &'static str {
    ["c0", "c1", "c2", "c3", "c4", "c5", "c6", "c7", "c8", "c9"][index % 10]
}

pub(super) fn legend(entries: impl IntoIterator<Item = (&'static str, impl Render)>) -> Markup {
    html! { ul.legend { @for (class, name) in entries { li { i.(class) {} (name) } } } }
}

/// Links that each set the parameter `name`, to a value with its label.
pub(super) fn choices(
    visit: &Visit<'_>,
    name: &str,
    chosen: &str,
    options: impl IntoIterator<Item = (impl AsRef<str>, impl Render)>,
) -> Markup {
    html! {
        div.choices { @for (value, label) in options {
            a href=(visit.again(name, value.as_ref())) aria-current=[(value.as_ref() == chosen).then_some("true")] { (label) }
        } }
    }
}

/// A form with a field for each of `offered`. Other filters that are in force can be taken off.
pub(super) fn filters(visit: &Visit<'_>, collection: Collection, offered: &[Facet]) -> Result<Markup> {
    let suggest =
        |facet: &Facet| documents::known_values(visit.txn, &visit.project, collection, *facet, MAX_SUGGESTIONS);
    let suggestions = offered.iter().map(suggest).collect::<matchspool_queue::Result<Vec<_>>>()?;
    let is_own = |name: &str| name == "cursor" || offered.iter().any(|facet| facet.name() == name);
    if suggestions.iter().all(Vec::is_empty) {
        return Ok(Markup::default());
    }
    Ok(html! {
        form.filters {
            @for (name, values) in offered.iter().map(|facet| facet.name()).zip(suggestions) {
                input type="search" name=(name) value=[visit.here.param(name)] placeholder={ "Any " (name) }
                    aria-label=(name) list={ (name) "-values" } autocomplete="off";
                datalist id={ (name) "-values" } { @for value in values { option value=(value) {} } }
            }
            button { "Filter" }
            @for (name, value) in visit.here.params().filter(|(name, _)| !is_own(name)) {
                input type="hidden" name=(name) value=(value);
                @if name != "project" {
                    a.chip href=(visit.again(name, "")) title="Remove this filter" { "× " (name) ": " (tame(value)) }
                }
            }
        }
    })
}

/// The way on from a page of a list, and back to its start.
pub(super) fn pager(visit: &Visit<'_>, next: Option<Link>) -> Markup {
    let is_later = visit.here.param("cursor").or(visit.here.param("from")).is_some();
    html! {
        @if is_later || next.is_some() {
            div.pager {
                @if is_later { a href=(visit.again("cursor", "")) { "← First page" } }
                @if let Some(next) = next { a rel="next" href=(next) { "Next page →" } }
            }
        }
    }
}

pub(super) fn cursor_pager(visit: &Visit<'_>, next: Option<&str>) -> Markup {
    pager(visit, next.map(|cursor| visit.again("cursor", cursor)))
}
