//! The routes that the binary adds to the API's listener.
#![expect(dead_code, reason = "these functions only describe")]

use utoipa::ToSchema;

use crate::{api::description::responses::OfAnyRoute, error::ErrorBody};

#[utoipa::path(
    get,
    path = "/admin/backup",
    operation_id = "getBackup",
    summary = "A snapshot of the aggregator's file",
    responses(
        (status = 200, description = "OK", content_type = "application/octet-stream"),
        (status = 409, description = "Another backup is being made.", body = ErrorBody),
        OfAnyRoute,
    ),
)]
pub(super) fn get_backup() {}

/// The losses that were acknowledged.
#[derive(ToSchema)]
pub(super) struct Acknowledged {
    /// A sentence for each.
    acknowledged: Vec<String>,
}

#[utoipa::path(
    post,
    path = "/admin/acknowledge",
    operation_id = "acknowledgeLoss",
    summary = "Stop telling of the loss that the status shows",
    responses((status = 200, description = "OK", body = Acknowledged), OfAnyRoute),
)]
pub(super) fn acknowledge_loss() {}

#[utoipa::path(
    get,
    path = "/healthz",
    operation_id = "getHealth",
    summary = "Whether the process is up",
    security(),
    responses((status = 200, description = "OK", body = String)),
)]
pub(super) fn get_health() {}

#[utoipa::path(
    get,
    path = "/readyz",
    operation_id = "getReadiness",
    summary = "Whether batches are being applied",
    security(),
    responses(
        (status = 200, description = "OK", body = String),
        (status = 503, description = "Why not.", body = String),
    ),
)]
pub(super) fn get_readiness() {}

#[utoipa::path(
    get,
    path = "/metrics",
    operation_id = "getMetrics",
    summary = "Prometheus metrics",
    security(),
    responses((status = 200, description = "OK", body = String, content_type = "application/openmetrics-text")),
)]
pub(super) fn get_metrics() {}
