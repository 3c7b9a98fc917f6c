//! The OpenAPI document. Each operation is described on its handler, from the parts in this folder.

pub(super) mod bodies;
pub(super) mod headers;
pub(super) mod otlp;
pub(super) mod responses;

use serde_json::{Value, json};
use utoipa::{
    Modify, OpenApi,
    openapi::security::{Http, HttpAuthScheme, SecurityScheme},
};

use super::{
    answer::{AnswerBody, RejectionBody},
    matches, records, samples,
};

/// The document as it is served.
pub(super) fn document() -> Value {
    let mut document = json!(Document::openapi());

    // utoipa tags each operation with its Rust module, and generated clients would take that name for a class.
    for operation in members(&mut document, "/paths").flat_map(|path| members(path, "")) {
        operation.as_object_mut().and_then(|fields| fields.remove("tags"));
    }
    // utoipa has no way to say that a response always has a header.
    for responses in ["/components/responses", "/paths/~1v1~1logs/post/responses"] {
        for header in members(&mut document, responses).flat_map(|response| members(response, "/headers")) {
            header["required"] = true.into();
        }
    }
    document
}

/// The values of the object at `pointer`, if there is one.
fn members<'a>(json: &'a mut Value, pointer: &str) -> impl Iterator<Item = &'a mut Value> + use<'a> {
    json.pointer_mut(pointer).and_then(Value::as_object_mut).into_iter().flat_map(|object| object.values_mut())
}

#[derive(OpenApi)]
#[openapi(
    info(
        title = "matchspool HTTP ingest",
        version = "1",
        description = "Takes match reports and telemetry from servers that do not embed the SDK. \
                       A 200 or 202 means that the data is fsynced.",
        license(name = "MIT", identifier = "MIT"),
    ),
    servers((url = "http://127.0.0.1:7411")),
    security(("key" = [])),
    modifiers(&BearerKey),
    paths(
        matches::post,
        matches::get,
        samples::post_ping,
        samples::post_encounter,
        records::post,
        super::otlp::over_http::post,
        matches::post_q3rally,
        matches::post_q3rally_legacy,
    ),
    components(
        schemas(AnswerBody, RejectionBody, otlp::LogsResponse, otlp::LogsFailure),
        responses(
            responses::Accepted,
            responses::Queued,
            responses::Invalid,
            responses::Unauthorized,
            responses::Forbidden,
            responses::NotFound,
            responses::TooSlow,
            responses::TooLarge,
            responses::OverRate,
            responses::Unavailable,
        ),
    ),
)]
struct Document;

/// Declares the security scheme `key`, for which the derive has no attribute.
struct BearerKey;

impl Modify for BearerKey {
    fn modify(&self, document: &mut utoipa::openapi::OpenApi) {
        let scheme = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
        document.components.get_or_insert_default().add_security_scheme("key", scheme);
    }
}
