//! Which page answers which path, and how a page is served.

use axum::{
    Router,
    extract::{Path, State, rejection::PathRejection},
    http::{
        HeaderName, StatusCode, Uri,
        header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS},
    },
    response::{Html, IntoResponse, Response},
    routing::{MethodRouter, get, post},
};
use matchspool_query::{Snapshot, Status};
use maud::Markup;

use super::{
    actions,
    address::{self, Address},
    assets::{Asset, EXPLORE_SCRIPT, ICON, SCRIPT, STYLE},
    explore,
    layout::{self, Screen, Section},
    pages::{
        build, builds, crash, crashes, diagnostics, encounters, fleet, leaderboard, matches, pipeline, player, rescore,
        runs, scores, server, slow_frames, stall, symbols,
    },
    visit::{self, Visit},
};
use crate::{
    backend::Backend,
    error::{Result, WebError},
    params::Params,
    spreadsheet::download_headers,
};

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
    form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

const PAGE_HEADERS: [(HeaderName, &str); 4] = [
    (CONTENT_SECURITY_POLICY, POLICY),
    (X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (REFERRER_POLICY, "same-origin"),
    (CACHE_CONTROL, "no-store"),
];

/// A request for a page. Whatever is wrong with it is also shown as a page.
struct PageRequest<Draw> {
    section: Section,
    draw: Draw,
    here: Address,
    id_in_path: String,
}

pub(crate) fn routes() -> Router<Backend> {
    let mut router = Router::new()
        .route("/", page(Section::Fleet, fleet::draw))
        .route("/servers/{id}", page(Section::Fleet, server::draw))
        .route(explore::PATH, get(explore_page))
        .route(explore::CSV_PATH, get(explore_csv))
        .route("/builds", page(Section::Builds, builds::draw))
        .route("/builds/{id}", page(Section::Builds, build::draw))
        .route("/slow-frames", page(Section::SlowFrames, slow_frames::draw))
        .route("/frames/{id}", page(Section::SlowFrames, stall::draw))
        .route("/matches", page(Section::Matches, matches::draw))
        .route("/matches/{id}", page(Section::Matches, scores::draw))
        .route("/players", page(Section::Players, leaderboard::draw))
        .route("/players/{id}", page(Section::Players, player::draw))
        .route("/rescore", page(Section::Players, rescore::draw))
        .route(actions::PATH, button())
        .route("/crashes", page(Section::Crashes, crashes::draw))
        .route("/crashes/{id}", page(Section::Crashes, crash::draw))
        .route("/symbols", page(Section::Crashes, symbols::draw))
        .route("/diagnostics", page(Section::Diagnostics, diagnostics::draw_list))
        .route("/diagnostics/{id}", page(Section::Diagnostics, diagnostics::draw_one))
        .route("/runs", page(Section::Runs, runs::draw_list))
        .route("/runs/{id}", page(Section::Runs, runs::draw_run))
        .route("/encounters", page(Section::Encounters, encounters::draw))
        .route("/pipeline", page(Section::Pipeline, pipeline::draw))
        .fallback(page(Section::Fleet, |_, _| Err(WebError::NotFound("This page".into()))));

    for Asset { path, media_type, text } in [STYLE, SCRIPT, EXPLORE_SCRIPT, ICON] {
        let headers = [(CONTENT_TYPE, media_type), (CACHE_CONTROL, "private, max-age=31536000, immutable")];
        router = router.route(path, get((headers, text)));
    }
    router
}

fn page(section: Section, draw: fn(&Visit<'_>, Params) -> Result<Screen>) -> MethodRouter<Backend> {
    type IdInPath = std::result::Result<Path<String>, PathRejection>;

    get(move |State(backend): State<Backend>, uri: Uri, id: IdInPath, params: Result<Params>| async move {
        let id_in_path = id.map(|Path(id)| id).unwrap_or_default();
        let draw = move |visit: &Visit<'_>| draw(visit, params?.without(address::ID));
        PageRequest { section, draw, here: Address::of(&uri), id_in_path }.serve(backend).await
    })
}

async fn explore_page(State(backend): State<Backend>, uri: Uri, params: Result<Params>) -> Response {
    let here = Address::of(&uri);
    let session = async { explore::Session::run(&backend, here.clone(), params?).await }.await;
    let draw = move |visit: &Visit<'_>| explore::draw(visit, &session?);
    PageRequest { section: Section::Explore, draw, here, id_in_path: String::new() }.serve(backend).await
}

async fn explore_csv(State(backend): State<Backend>, uri: Uri, params: Result<Params>) -> Response {
    match async { explore::download(&backend, Address::of(&uri), params?).await }.await {
        Ok(table) => (download_headers("explore"), PAGE_HEADERS, table).into_response(),
        Err(error) => respond(error.status(), layout::refusal(&error)),
    }
}

/// A button that fails says why on a page of its own.
fn button() -> MethodRouter<Backend> {
    post(|backend, form| async {
        match actions::press(backend, form).await {
            Ok(back) => back.into_response(),
            Err(error) => respond(error.status(), layout::refusal(&error)),
        }
    })
}

impl<Draw: FnOnce(&Visit<'_>) -> Result<Screen> + Send + 'static> PageRequest<Draw> {
    async fn serve(self, backend: Backend) -> Response {
        let for_page = backend.clone();
        let answer = backend.read_with_status(move |snapshot, status| self.answer(&for_page, snapshot, status)).await;
        answer.unwrap_or_else(|error| respond(error.status(), layout::error_without_menu(&error)))
    }

    fn answer(self, backend: &Backend, snapshot: &Snapshot<'_>, status: &Status) -> Result<Response> {
        let Self { section, draw, here, id_in_path } = self;
        let projects = snapshot.projects()?;
        let visit = Visit {
            backend,
            snapshot,
            project: snapshot.project(visit::chosen_project(&here, &projects))?,
            projects: &projects,
            status,
            id: here.param(address::ID).unwrap_or(&id_in_path),
            here: &here,
        };
        let (code, screen) = match draw(&visit) {
            Ok(screen) => (screen.status, screen),
            // A read that failed fails as a whole, so that the store hears of it.
            Err(error @ WebError::Read(_)) => return Err(error),
            Err(error) => (error.status(), layout::error(&error)),
        };
        Ok(respond(code, layout::document(&visit, section, screen)))
    }
}

fn respond(status: StatusCode, document: Markup) -> Response {
    (status, PAGE_HEADERS, Html(document.into_string())).into_response()
}
