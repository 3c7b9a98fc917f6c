//! What surrounds every page.

use axum::http::StatusCode;
use jiff::Timestamp;
use maud::{DOCTYPE, Markup, html};

use super::{
    address::Address,
    assets::{ICON, SCRIPT, STYLE},
    format::{self, printable},
    troubles::troubles,
    visit::Visit,
    widgets::empty,
};
use crate::error::WebError;

/// An entry of the menu.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Section {
    Fleet,
    Explore,
    Builds,
    Matches,
    Players,
    Crashes,
    SlowFrames,
    Diagnostics,
    Runs,
    Encounters,
    Pipeline,
}

/// A page's own part.
pub(super) struct Screen {
    pub(super) title: String,
    /// What stands beside the title: a state, and links to more.
    pub(super) aside: Markup,
    pub(super) body: Markup,
    pub(super) status: StatusCode,
    /// Whether it keeps itself up to date.
    is_live: bool,
}

impl Section {
    const ALL: [Self; 11] = [
        Self::Fleet,
        Self::Explore,
        Self::Builds,
        Self::Matches,
        Self::Players,
        Self::Crashes,
        Self::SlowFrames,
        Self::Diagnostics,
        Self::Runs,
        Self::Encounters,
        Self::Pipeline,
    ];

    fn name_and_path(self) -> (&'static str, &'static str) {
        match self {
            Self::Fleet => ("Fleet", "/"),
            Self::Explore => ("Explore", "/explore"),
            Self::Builds => ("Builds", "/builds"),
            Self::Matches => ("Matches", "/matches"),
            Self::Players => ("Leaderboard", "/players"),
            Self::Crashes => ("Crashes", "/crashes"),
            Self::SlowFrames => ("Slow frames", "/slow-frames"),
            Self::Diagnostics => ("Diagnostics", "/diagnostics"),
            Self::Runs => ("Runs", "/runs"),
            Self::Encounters => ("Encounters", "/encounters"),
            Self::Pipeline => ("Pipeline", "/pipeline"),
        }
    }
}

impl Screen {
    pub(super) fn new(title: impl Into<String>, body: Markup) -> Self {
        Self { title: title.into(), aside: Markup::default(), body, status: StatusCode::OK, is_live: true }
    }

    /// For a page that is too costly to draw again every few seconds.
    pub(super) fn still(self, status: StatusCode) -> Self {
        Self { status, is_live: false, ..self }
    }

    pub(super) fn aside(self, aside: Markup) -> Self {
        Self { aside, ..self }
    }
}

pub(super) fn document(visit: &Visit<'_>, current: Section, screen: Screen) -> Markup {
    let is_troubled = !troubles(visit.status, visit.now_ms()).is_empty();
    let (_, current_path) = current.name_and_path();
    let menu = html! {
        nav aria-label="Sections" {
            @for section in Section::ALL {
                @let (name, path) = section.name_and_path();
                a href=(visit.to(path)) aria-current=[(section == current).then_some("page")] {
                    (name)
                    @if section == Section::Pipeline && is_troubled {
                        span.alarm role="img" aria-label="needs attention" {}
                    }
                }
            }
        }
        @if visit.projects.iter().any(|name| name != visit.project.name()) {
            details.projects {
                summary { (printable(visit.project.name())) }
                div { @for name in visit.projects {
                    a href=(Address::new(current_path).with("project", name)) { (name) }
                } }
            }
        }
    };
    let now_ms = screen.is_live.then(|| visit.now_ms());
    shell(visit.to("/"), menu, screen, now_ms)
}

pub(super) fn error(error: &WebError) -> Screen {
    let (title, advice) = match error {
        WebError::NotFound(_) => {
            ("Not found", "It may not have arrived yet, be past its retention, or belong to another project.")
        }
        WebError::BadRequest(_) => ("That address has a mistake", "Correct it, or start again from the menu."),
        _ => ("Not available", "This page tries again by itself."),
    };
    Screen::new(title, empty(&printable(&error.to_string()), html! { (advice) }))
}

/// The page for when the store cannot be read, and so cannot even say which projects there are.
pub(super) fn error_without_menu(cause: &WebError) -> Markup {
    shell(Address::new("/"), Markup::default(), error(cause), Some(Timestamp::now().as_millisecond()))
}

/// The page for a button that did nothing. Its address takes only posts, so it does not update itself.
pub(super) fn refusal(cause: &WebError) -> Markup {
    let body = empty(&printable(&cause.to_string()), html! { "Go back to the page before to try again." });
    shell(Address::new("/"), Markup::default(), Screen::new("That was not done", body), None)
}

/// A page that says when it was made keeps itself up to date.
fn shell(home: Address, menu: Markup, screen: Screen, now_ms: Option<i64>) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (screen.title) " · matchspool" }
                link rel="icon" href=(ICON.url());
                link rel="stylesheet" href=(STYLE.url());
                script type="module" src=(SCRIPT.url()) {}
                @if now_ms.is_some() { noscript { meta http-equiv="refresh" content="15"; } }
            }
            body {
                header {
                    a.brand href=(home) { img src=(ICON.url()) alt="" width="22" height="22"; "matchspool" }
                    (menu)
                    @if let Some(now_ms) = now_ms {
                        label.live title="Update every few seconds" {
                            input #live type="checkbox" checked;
                            (format::clock(now_ms, "%H:%M:%S UTC"))
                        }
                    }
                }
                p.offline role="alert" { "The aggregator does not answer. This is what it last showed." }
                main {
                    div.heading { h1 { (screen.title) } (screen.aside) }
                    (screen.body)
                }
                footer {
                    "matchspool " (env!("CARGO_PKG_VERSION")) " · Times are UTC · " a href="/openapi.json" { "API" }
                }
            }
        }
    }
}
