//! The pipeline itself: its ledger, its projects and its status.

use axum::extract::State;
use matchspool_model::LedgerLine;
use matchspool_query::{Access, Page, Status};
use serde::Serialize;
use utoipa::ToSchema;

use super::{
    description::{
        parameters::InProject,
        responses::{OfAnyQuery, OfAnyRoute, One, PageOf},
    },
    json::JsonBody,
};
use crate::{backend::Backend, error::Result, params::Params};

/// A project that has sent something.
#[derive(Serialize, ToSchema)]
pub(super) struct Project {
    /// Its name.
    project: String,
}

#[utoipa::path(
    get,
    path = "/api/v1/ledger",
    operation_id = "listLedger",
    summary = "The accounts of each record kind",
    params(InProject),
    responses(PageOf<LedgerLine>, OfAnyQuery),
)]
pub(super) async fn list_ledger(State(backend): State<Backend>, params: Params) -> Result<JsonBody> {
    let access = Access::Project(params.into_project()?);
    backend.read(access, |snapshot| JsonBody::of(&Page::whole(snapshot.ledger()?))).await
}

#[utoipa::path(
    get,
    path = "/api/v1/projects",
    operation_id = "listProjects",
    summary = "Every project that has sent anything",
    responses(PageOf<Project>, OfAnyRoute),
)]
pub(super) async fn list_projects(State(backend): State<Backend>) -> Result<JsonBody> {
    let read = backend.read(Access::AllProjects, |snapshot| {
        let projects = snapshot.projects()?.into_iter().map(|project| Project { project });
        JsonBody::of(&Page::whole(projects.collect()))
    });
    read.await
}

#[utoipa::path(
    get,
    path = "/api/v1/status",
    operation_id = "getStatus",
    summary = "How the pipeline is doing",
    responses(One<Status>, OfAnyRoute),
)]
pub(super) async fn get_status(State(backend): State<Backend>) -> Result<JsonBody> {
    backend.read_with_status(|_, status| JsonBody::of(status)).await
}
