//! The leaderboard, one player, and erasing a player.

use axum::{
    Json,
    extract::{Path, State},
};
use matchspool_query::{Listed, Player, RatingStep, Standing};

use super::{
    description::{
        parameters::{Id, InProject, ListOf, PlayerSearch},
        responses::{OfAnyLookup, OfAnyQuery, One, PageOf},
    },
    json::JsonBody,
};
use crate::{
    backend::Backend,
    control::ErasureReport,
    error::{ErrorBody, Result, WebError},
    params::{ListRequest, Params},
};

#[utoipa::path(
    get,
    path = "/api/v1/players",
    operation_id = "listPlayers",
    summary = "The leaderboard, best first",
    description = "With `since` or `until` it is a season's: the ratings that the matches of that span give from scratch.",
    params(ListOf<Standing>, PlayerSearch),
    responses(PageOf<Standing>, OfAnyQuery),
)]
pub(super) async fn list(State(backend): State<Backend>, mut params: Params) -> Result<JsonBody> {
    let search = params.take_player_search()?;
    let ListRequest { project, query } = backend.list_request(params, Standing::filters())?;
    backend.read_project(project, move |project| JsonBody::of(&project.leaderboard(&query, &search)?)).await
}

#[utoipa::path(
    get,
    path = "/api/v1/players/{id}",
    operation_id = "getPlayer",
    summary = "A player's ratings, and a page of their history, by hashed or raw id",
    params(Id, ListOf<RatingStep>),
    responses(One<Player>, OfAnyLookup),
)]
pub(super) async fn get(State(backend): State<Backend>, Path(id): Path<String>, params: Params) -> Result<JsonBody> {
    let ListRequest { project, query } = params.into_list_request(RatingStep::filters())?;
    let player_id = backend.control.hashed_id(&project, &id);
    let read = backend.read_project(project, move |project| {
        let player = project.player(&player_id, &query)?.ok_or_else(|| WebError::unknown_id(&id))?;
        JsonBody::of(&player)
    });
    read.await
}

#[utoipa::path(
    delete,
    path = "/api/v1/players/{id}",
    operation_id = "erasePlayer",
    summary = "Erases a player, by hashed or raw id, from all that the project has stored",
    params(Id, InProject),
    responses(
        (status = 200, description = "OK, also if nothing was found", body = ErasureReport),
        (status = 409, description = "A raw id found nothing, and the project is not in the aggregator's settings.", body = ErrorBody),
        OfAnyLookup,
    ),
)]
pub(super) async fn erase(
    State(backend): State<Backend>,
    Path(id): Path<String>,
    params: Params,
) -> Result<Json<ErasureReport>> {
    let project = params.into_project()?;
    backend.check_project(&project).await?;
    let report = backend.control.erase_player(project.clone(), id.clone()).await?;
    // A raw id that was hashed in a namespace which is only a guess must not pass for an erasure that found nothing.
    let is_configured = backend.control.is_configured(&project);
    let was_raw = !report.player_id.eq_ignore_ascii_case(&id);
    if !is_configured && was_raw && report.finished && report.erased.values().all(|count| *count == 0) {
        return Err(WebError::UnknownNamespace(project));
    }
    Ok(Json(report))
}
