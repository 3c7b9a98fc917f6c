//! The operations on documents. Two handlers serve every kind, so their descriptions are made here, for each kind.

use matchspool_model::documents::{Crash, DeadBatch, Diagnostic, Encounter, FrameDetail, Match, Run, Session};
use matchspool_query::{DocumentType, Listed, Page};
use utoipa::{
    IntoResponses, Modify, ToSchema,
    openapi::{
        HttpMethod, OpenApi, ResponsesBuilder,
        path::{Operation, OperationBuilder, Parameter},
    },
};

use crate::api::description::{
    parameters::{self, Id, InProject, ListOf},
    responses::{OfAnyLookup, OfAnyQuery, One, PageOf},
};

/// Adds a list, a look-up and a schema for each kind of document.
pub(super) struct DocumentKinds;

impl Modify for DocumentKinds {
    fn modify(&self, document: &mut OpenApi) {
        add::<Match>(document, "listMatches", "Scored matches, by end time");
        add::<Crash>(document, "listCrashes", "Crashes, each with its flight recorder");
        add::<Session>(document, "listSessions", "Starts of the SDK");
        add::<Run>(document, "listRuns", "The latest summary of each run");
        add::<Diagnostic>(document, "listDiagnostics", "Messages for the game's developers");
        add::<Encounter>(document, "listEncounters", "Encounters, each with the player's path");
        add::<FrameDetail>(document, "listFrameDetails", "Spikes, hangs, long tasks, snapshots and bursts");
        add::<DeadBatch>(document, "listDeadBatches", "Batches and reports that could not be applied");
    }
}

fn add<D: DocumentType + Listed + ToSchema>(document: &mut OpenApi, list_id: &str, list_summary: &str) {
    let path = format!("/api/v1/{}", D::KIND.table());
    let list = operation::<PageOf<D>, OfAnyQuery>(list_id, list_summary, parameters::of::<ListOf<D>>());
    document.paths.add_path_operation(&path, vec![HttpMethod::Get], list);

    let id_in_project = [parameters::of::<Id>(), parameters::of::<InProject>()].concat();
    let lookup = operation::<One<D>, OfAnyLookup>(&format!("get{}", D::name()), "One of those", id_in_project);
    document.paths.add_path_operation(format!("{path}/{{id}}"), vec![HttpMethod::Get], lookup);

    let mut schemas = Vec::new();
    Page::<D>::schemas(&mut schemas);
    document.components.get_or_insert_default().schemas.extend(schemas);
}

fn operation<Success: IntoResponses, Failures: IntoResponses>(
    id: &str,
    summary: &str,
    parameters: Vec<Parameter>,
) -> Operation {
    let responses = Success::responses().into_iter().chain(Failures::responses());
    OperationBuilder::new()
        .operation_id(Some(id))
        .summary(Some(summary))
        .parameters(Some(parameters))
        .responses(ResponsesBuilder::new().responses_from_iter(responses))
        .build()
}
