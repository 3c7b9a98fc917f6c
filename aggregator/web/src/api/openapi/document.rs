//! Gathering the operations into one document, and serving it.

use std::sync::LazyLock;

use axum::{http::header::CONTENT_TYPE, response::IntoResponse};
use matchspool_model::{
    LedgerLine,
    documents::{Event, Heartbeat},
};
use matchspool_query::{
    Build, CrashGroup, DeadLetter, EncounterStats, Player, Rescore, SegmentListing, Server, SliceCost, Standing,
    Status, Symbols,
};
use utoipa::{
    Modify, OpenApi,
    openapi::security::{HttpAuthScheme, HttpBuilder, SecurityScheme},
};

use super::{document_kinds::DocumentKinds, other_routes};
use crate::{
    api::{
        corrections, crashes, dead_letters,
        description::responses::{BadRequest, NotFound, OfAnyRoute, Refused},
        documents, fleet, gameplay, match_csv, pipeline, players, sql, symbols, tail,
    },
    error::ErrorBody,
};

#[derive(OpenApi)]
#[openapi(
    info(
        title = "matchspool API",
        version = "1",
        description = "What an aggregator has stored. Lists are newest first. A page can be short, even empty, and \
                       still have a `next`. Later releases may add fields.",
        license(name = "MIT", identifier = "MIT"),
    ),
    security(("bearer" = []), ("basic" = []), ()),
    modifiers(&DocumentKinds, &AdminToken, &WithoutTags),
    paths(
        documents::get_match_report,
        match_csv::list,
        fleet::list_servers,
        fleet::get_server,
        fleet::list_heartbeats,
        fleet::list_builds,
        fleet::list_slices,
        crashes::list_groups,
        crashes::get_group,
        crashes::resolve,
        crashes::ignore,
        crashes::reopen,
        symbols::list,
        symbols::store_part,
        symbols::finish,
        gameplay::list_events,
        gameplay::list_encounter_stats,
        sql::query,
        sql::list_tables,
        sql::list_segments,
        players::list,
        players::get,
        players::erase,
        corrections::void,
        corrections::restore,
        corrections::merge,
        corrections::unmerge,
        corrections::bar,
        corrections::unbar,
        corrections::begin_rescore,
        corrections::get_rescore,
        dead_letters::list,
        dead_letters::discard,
        dead_letters::replay,
        pipeline::list_ledger,
        pipeline::list_projects,
        pipeline::get_status,
        tail::stream::follow,
        other_routes::get_backup,
        other_routes::acknowledge_loss,
        other_routes::get_health,
        other_routes::get_readiness,
        other_routes::get_metrics,
        get,
    ),
    components(
        schemas(
            Build,
            CrashGroup,
            DeadLetter,
            EncounterStats,
            ErrorBody,
            Event,
            Heartbeat,
            LedgerLine,
            pipeline::Project,
            Player,
            Rescore,
            SegmentListing,
            Server,
            SliceCost,
            Standing,
            Status,
            Symbols,
            sql::TableListing,
        ),
        responses(BadRequest, NotFound, Refused),
    ),
)]
struct Document;

/// Declares the two ways to give the token, for which the derive has no attribute.
struct AdminToken;

/// utoipa tags each operation with its Rust module, and generated clients would take that name for a class.
struct WithoutTags;

#[utoipa::path(
    get,
    path = "/openapi.json",
    operation_id = "getOpenApi",
    summary = "This document",
    responses((status = 200, description = "OK", body = Object), OfAnyRoute),
)]
pub(in crate::api) async fn get() -> impl IntoResponse {
    // Only a map whose keys are not texts fails to serialize, and the document has none.
    static JSON: LazyLock<String> = LazyLock::new(|| Document::openapi().to_pretty_json().unwrap_or_default());
    ([(CONTENT_TYPE, "application/json")], JSON.as_str())
}

impl Modify for AdminToken {
    fn modify(&self, document: &mut utoipa::openapi::OpenApi) {
        let components = document.components.get_or_insert_default();
        for (name, scheme, description) in [
            ("bearer", HttpAuthScheme::Bearer, "The admin token, if one is set."),
            ("basic", HttpAuthScheme::Basic, "Any user, with the admin token as the password."),
        ] {
            let http = HttpBuilder::new().scheme(scheme).description(Some(description)).build();
            components.add_security_scheme(name, SecurityScheme::Http(http));
        }
    }
}

impl Modify for WithoutTags {
    fn modify(&self, document: &mut utoipa::openapi::OpenApi) {
        for path in document.paths.paths.values_mut() {
            for operation in [&mut path.get, &mut path.post, &mut path.delete].into_iter().flatten() {
                operation.tags = None;
            }
        }
    }
}
