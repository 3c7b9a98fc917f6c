//! The documents of every kind: a list of each, and each by its id.

use axum::extract::{Path, State};
use matchspool_model::{DataKind, documents::Match};
use matchspool_query::Filters;

use super::{
    description::{
        parameters::{Id, InProject},
        responses::OfAnyLookup,
    },
    json::{JsonBody, item_json},
};
use crate::{
    backend::Backend,
    error::{Result, WebError},
    params::{ListRequest, Params},
};

pub(super) async fn list(kind: DataKind, State(backend): State<Backend>, params: Params) -> Result<JsonBody> {
    let ListRequest { project, query } = backend.list_request(params, Filters::of(kind))?;
    backend.read_project(project, move |project| JsonBody::of(&project.documents(kind, &query, item_json)?)).await
}

pub(super) async fn get(
    kind: DataKind,
    State(backend): State<Backend>,
    Path(id): Path<String>,
    params: Params,
) -> Result<JsonBody> {
    let read = backend.read_project(params.into_project()?, move |project| {
        let document = project.document(kind, &id)?.ok_or_else(|| WebError::unknown_id(&id))?;
        JsonBody::of(&document)
    });
    read.await
}

#[utoipa::path(
    get,
    path = "/api/v1/matches/{id}/report",
    operation_id = "getMatchReport",
    summary = "The report from which a match was scored",
    params(Id, InProject),
    responses((status = 200, description = "OK", body = Object), OfAnyLookup),
)]
pub(super) async fn get_match_report(
    State(backend): State<Backend>,
    Path(id): Path<String>,
    params: Params,
) -> Result<JsonBody> {
    let read = backend.read_project(params.into_project()?, move |project| {
        let scored: Match = project.get(&id)?.ok_or_else(|| WebError::unknown_id(&id))?;
        Ok(JsonBody(scored.report_json()))
    });
    read.await
}
