//! What surrounds every page.

use maud::{DOCTYPE, Markup, html};

use crate::{
    api::ApiError,
    dashboard::{ICON, Link, SCRIPT, STYLE, Visit, format, pages::pipeline, widgets::empty},
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Section {
    Fleet,
    Builds,
    Matches,
    Players,
    Crashes,
    Runs,
    Encounters,
    Pipeline,
}

const MENU: [(Section, &str, &str); 8] = [
    (Section::Fleet, "Fleet", "/"),
    (Section::Builds, "Builds", "/builds"),
    (Section::Matches, "Matches", "/matches"),
    (Section::Players, "Leaderboard", "/players"),
    (Section::Crashes, "Crashes", "/crashes"),
    (Section::Runs, "Runs", "/runs"),
    (Section::Encounters, "Encounters", "/encounters"),
    (Section::Pipeline, "Pipeline", "/pipeline"),
];

/// A page's own part.
pub(super) struct Screen {
    pub(super) title: String,
    /// Beside the title: its state, and links to more.
    pub(super) aside: Markup,
    pub(super) body: Markup,
}

impl Screen {
    pub(super) fn new(title: impl Into<String>, body: Markup) -> Self {
        Self { title: title.into(), aside: Markup::default(), body }
    }

    pub(super) fn aside(self, aside: Markup) -> Self {
        Self { aside, ..self }
    }
}

pub(super) fn document(visit: &Visit<'_>, section: Section, screen: Screen) -> Markup {
    let is_troubled = !pipeline::troubles(visit.status, visit.now_ms).is_empty();
    let home = MENU.iter().find(|(it, ..)| *it == section).map_or("/", |(.., path)| path);
    let menu = html! {
        nav aria-label="Sections" {
            @for (it, name, path) in MENU {
                a href=(visit.to(path)) aria-current=[(it == section).then_some("page")] {
                    (name)
                    @if it == Section::Pipeline && is_troubled { span.alarm role="img" aria-label="needs attention" {} }
                }
            }
        }
        @if visit.projects.iter().any(|name| *name != visit.project) {
            details.projects {
                summary { (format::tame(&visit.project)) }
                div { @for name in &visit.projects { a href=(Link::new(home).with("project", name)) { (name) } } }
            }
        }
    };
    shell(visit.to("/"), menu, screen, visit.now_ms)
}

pub(super) fn error(error: &ApiError) -> Screen {
    let (title, advice) = match error {
        ApiError::NotFound(_) => {
            ("Not found", "It may not have arrived yet, be past its retention, or belong to another project.")
        }
        ApiError::BadRequest(_) => ("That address has a mistake", "Correct it, or start again from the menu."),
        _ => ("Not available", "This page tries again by itself."),
    };
    Screen::new(title, empty(&format::tame(&error.to_string()), html! { (advice) }))
}

/// For when the store cannot even say which projects there are.
pub(super) fn bare_error(cause: &ApiError) -> Markup {
    shell(Link::new("/"), Markup::default(), error(cause), crate::now_ms())
}

fn shell(home: Link, menu: Markup, screen: Screen, now_ms: i64) -> Markup {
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
                noscript { meta http-equiv="refresh" content="15"; }
            }
            body {
                header {
                    a.brand href=(home) { img src=(ICON.url()) alt="" width="22" height="22"; "matchspool" }
                    (menu)
                    label.live title="Update every few seconds" {
                        input #live type="checkbox" checked;
                        (format::clock(now_ms, "%H:%M:%S UTC"))
                    }
                }
                p.offline role="alert" { "The aggregator does not answer. This is what it last showed." }
                main {
                    div.heading { h1 { (screen.title) } (screen.aside) }
                    (screen.body)
                }
                footer { "matchspool " (env!("CARGO_PKG_VERSION")) " · Times are UTC · " a href="/openapi.json" { "API" } }
            }
        }
    }
}
