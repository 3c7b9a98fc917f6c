//! The parts that pages are made of.

use maud::{Markup, Render, html};

use super::{
    address::Address,
    format::{self, printable},
};

/// How many of a sender's fields are listed.
const MAX_FACTS: usize = 100;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Tone {
    Bad,
    Warn,
    Good,
    Plain,
}

/// The cells of a table's row.
pub(super) type Cells = Vec<Markup>;

/// Makes [`Cells`] from anything that renders.
macro_rules! cells {
    ($($cell:expr),* $(,)?) => { vec![$(maud::Render::render(&$cell)),*] };
}
pub(super) use cells;

impl Tone {
    pub(super) fn class(self) -> &'static str {
        match self {
            Self::Bad => "bad",
            Self::Warn => "warn",
            Self::Good => "good",
            Self::Plain => "plain",
        }
    }

    /// This tone if `holds`, and otherwise the plain one.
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

/// A rise or a fall of something that is better when higher.
pub(super) fn change(difference: f64, decimals: usize) -> Markup {
    let tone = if difference < 0.0 { Tone::Bad } else { Tone::Good };
    html! { span.change.(tone.class()) { (format!("{difference:+.decimals$}")) } }
}

/// A headline figure. Several of them go in a `div.tiles`.
pub(super) fn tile(label: &str, figure: impl Render, note: impl Render, tone: Tone) -> Markup {
    html! { div.tile.(tone.class()) { span { (label) } strong { (figure) } small { (note) } } }
}

pub(super) fn panel(title: &str, content: Markup) -> Markup {
    panel_with(title, Markup::default(), content)
}

/// A panel with something beside its title.
pub(super) fn panel_with(title: &str, aside: Markup, content: Markup) -> Markup {
    html! { section.panel { div.heading { h2 { (title) } (aside) } (content) } }
}

/// A link beside a title.
pub(super) fn more(address: Address, text: &str) -> Markup {
    html! { a.more href=(address) { (text) } }
}

/// Says what is not there, and how it gets there.
pub(super) fn empty(what: &str, advice: Markup) -> Markup {
    html! { div.empty { strong { (what) } p { (advice) } } }
}

/// A heading that starts with `#` is over numbers, and one with `~` is over a column that a phone does without.
pub(super) fn table(headings: &[impl AsRef<str>], rows: impl IntoIterator<Item = Cells>) -> Markup {
    let class_of = |heading: &str| match (heading.starts_with('~'), heading.trim_start_matches('~').starts_with('#')) {
        (true, true) => Some("wide num"),
        (true, false) => Some("wide"),
        (false, true) => Some("num"),
        (false, false) => None,
    };
    let classes: Vec<_> = headings.iter().map(|heading| class_of(heading.as_ref())).collect();
    html! {
        div.scroll tabindex="0" { table {
            thead { tr { @for (heading, class) in headings.iter().zip(&classes) {
                th scope="col" class=[class] { (heading.as_ref().trim_start_matches(['~', '#'])) }
            } } }
            tbody { @for row in rows {
                tr { @for (cell, class) in row.into_iter().zip(&classes) { td class=[class] { (cell) } } }
            } }
        } }
    }
}

/// Labelled values. Those that are missing are left out.
pub(super) fn facts(facts: impl IntoIterator<Item = (impl Render, Markup)>) -> Markup {
    html! {
        dl.facts { @for (label, value) in facts {
            @if value.0 != format::NONE { div { dt { (label) } dd { (value) } } }
        } }
    }
}

/// A panel of a sender's fields, if there are any. `show` makes a text of a field's value.
pub(super) fn fields_panel<'a, V: 'a>(
    title: &str,
    fields: impl IntoIterator<Item = (&'a String, &'a V)>,
    show: impl Fn(&V) -> String,
) -> Markup {
    let fact = |(name, value): (&String, &V)| (printable(name), show(value).render());
    let listed: Vec<_> = fields.into_iter().take(MAX_FACTS).map(fact).collect();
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

/// Says what each colour's class stands for.
pub(super) fn legend(entries: impl IntoIterator<Item = (&'static str, impl Render)>) -> Markup {
    html! { ul.legend { @for (class, name) in entries { li { i.(class) {} (name) } } } }
}
