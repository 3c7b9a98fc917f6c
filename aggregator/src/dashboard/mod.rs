//! The dashboard: pages drawn on the server from the same views that the API serves.
//!
//! A page is a function from a [`Visit`] to markup. It works without scripts; `live.js` only keeps it fresh. The
//! content security policy allows no inline style, so whatever is sized by data is an SVG attribute.

mod format;
mod layout;
mod link;
mod pages;
mod plot;
mod regression;
mod visit;
mod widgets;

use axum::{
    Router,
    extract::{Path, State, rejection::PathRejection},
    http::{
        HeaderName, StatusCode, Uri,
        header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS},
    },
    response::{Html, IntoResponse, Response},
    routing::{MethodRouter, get},
};
use layout::{Screen, Section};
use link::Link;
use visit::Visit;

use crate::{
    Aggregator,
    api::{ApiError, Params},
    ledger, now_ms,
};

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
    form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

const PAGE_HEADERS: [(HeaderName, &str); 4] = [
    (CONTENT_SECURITY_POLICY, POLICY),
    (X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (REFERRER_POLICY, "same-origin"),
    (CACHE_CONTROL, "no-store"),
];

type Result<T> = std::result::Result<T, ApiError>;
type Draw = fn(&Visit<'_>, Params) -> Result<Screen>;

/// A file that is compiled in.
struct Asset {
    path: &'static str,
    media_type: &'static str,
    text: &'static str,
}

const STYLE: Asset = Asset { path: "/assets/style.css", media_type: "text/css", text: include_str!("style.css") };
const SCRIPT: Asset = Asset { path: "/assets/live.js", media_type: "text/javascript", text: include_str!("live.js") };
const ICON: Asset = Asset { path: "/assets/icon.svg", media_type: "image/svg+xml", text: include_str!("icon.svg") };

pub(crate) fn routes(aggregator: Aggregator) -> Router {
    use pages::{builds, crash, crashes, encounters, fleet, matches, pipeline, players, runs, scores, server};

    let pages = Router::new()
        .route("/", page(Section::Fleet, fleet::draw))
        .route("/servers/{id}", page(Section::Fleet, server::draw))
        .route("/builds", page(Section::Builds, builds::draw))
        .route("/matches", page(Section::Matches, matches::draw))
        .route("/matches/{id}", page(Section::Matches, scores::draw))
        .route("/players", page(Section::Players, players::draw_leaderboard))
        .route("/players/{id}", page(Section::Players, players::draw_player))
        .route("/crashes", page(Section::Crashes, crashes::draw))
        .route("/crashes/{id}", page(Section::Crashes, crash::draw))
        .route("/runs", page(Section::Runs, runs::draw_list))
        .route("/runs/{id}", page(Section::Runs, runs::draw_run))
        .route("/encounters", page(Section::Encounters, encounters::draw))
        .route("/pipeline", page(Section::Pipeline, pipeline::draw))
        .fallback(page(Section::Fleet, |_, _| Err(ApiError::NotFound("This page".into()))));

    let with_assets = [STYLE, SCRIPT, ICON].into_iter().fold(pages, |router, Asset { path, media_type, text }| {
        let headers = [(CONTENT_TYPE, media_type), (CACHE_CONTROL, "private, max-age=31536000, immutable")];
        router.route(path, get((headers, text)))
    });
    with_assets.with_state(aggregator)
}

fn page(section: Section, draw: Draw) -> MethodRouter<Aggregator> {
    type Id = std::result::Result<Path<String>, PathRejection>;
    get(move |State(aggregator): State<Aggregator>, uri: Uri, id: Id, params: Result<Params>| async move {
        let id = id.map(|Path(id)| id).unwrap_or_default();
        let drawn = show(aggregator, section, draw, Link::of(&uri), id, params).await;
        drawn.unwrap_or_else(|error| respond(error.status(), layout::bare_error(&error)))
    })
}

async fn show(
    aggregator: Aggregator,
    section: Section,
    draw: Draw,
    here: Link,
    id: String,
    params: Result<Params>,
) -> Result<Response> {
    let status = aggregator.status().await?;
    let drawing = aggregator.read(move |txn| {
        let visit = Visit::new(txn, here, id, ledger::projects(txn)?, &status, now_ms());
        let (code, screen) = match params.and_then(|params| draw(&visit, params.without(link::ID))) {
            Ok(screen) => (StatusCode::OK, screen),
            Err(error) => (error.status(), layout::error(&error)),
        };
        Ok(respond(code, layout::document(&visit, section, screen)))
    });
    drawing.await
}

fn respond(status: StatusCode, document: maud::Markup) -> Response {
    (status, PAGE_HEADERS, Html(document.into_string())).into_response()
}

impl Asset {
    /// It changes with the content, so that a browser may keep the file for ever.
    fn url(&self) -> String {
        format!("{}?{:08x}", self.path, crc32fast::hash(self.text.as_bytes()))
    }
}
