//! Turns one export request into parcels: one for each server, or more if its records are many.
//!
//! OTLP gives a request no id, and an exporter sends a retry with the same records. So the item key of a parcel is a hash
//! of its server's resource and records. It holds whatever the encoding, and whichever other servers are in the request.

use std::collections::HashMap;

use axum::http::StatusCode;
use matchspool_proto::{
    OTLP_ITEM_KEY_PREFIX,
    limits::MAX_RECORDS_PER_BATCH,
    text,
    v1::{Records, Server},
};
use matchspool_scoring::Privacy;
use prost::Message;
use sha2::{Digest, Sha256};

use super::{
    mapping,
    messages::{Outline, PartialSuccess, Request, Response},
};
use crate::http::{answer::Rejection, large_json, parcel::Parcel};

/// What one parcel holds at most. It then fits in a batch even if it does not compress, and is a small step to apply.
const PARCEL_BYTES: usize = 512 << 10;
const PARCEL_RECORDS: usize = 4096;

/// An answer names so many of the records that were rejected.
const NAMED_PROBLEMS: usize = 5;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Encoding {
    Protobuf,
    Json,
}

/// What a request comes to.
pub(super) struct Export {
    pub(super) parcels: Vec<Parcel>,
    pub(super) response: Response,
}

/// The records of one server, and the hash of them and their resources as they were sent.
struct Group {
    server: Server,
    records: Records,
    digest: Sha256,
}

/// What the sender is told of a request that was taken.
#[derive(Default)]
struct Problems {
    rejected: i64,
    causes: Vec<String>,
    has_misread_time: bool,
}

/// An `idempotency_key` only tells equal requests apart. An exporter can send nothing but the same one every time.
pub(super) fn read(
    body: &[u8],
    encoding: Encoding,
    idempotency_key: Option<&[u8]>,
    privacy: &Privacy,
) -> Result<Export, Rejection> {
    let (mut problems, mut parcels) = (Problems::default(), Vec::new());
    for Group { server, mut records, digest } in group(decode(body, encoding)?, privacy, &mut problems) {
        let digest = hex::encode(&digest.chain_update(idempotency_key.unwrap_or_default()).finalize()[..16]);
        privacy.scrub_records(&mut records);
        for (index, records) in split(records, &server, &mut problems).into_iter().enumerate() {
            let item_key = format!("{OTLP_ITEM_KEY_PREFIX}{digest}:{index}");
            parcels.push(Parcel { server: server.clone(), records, item_key, ..Parcel::default() });
        }
    }
    Ok(Export { parcels, response: problems.into_response() })
}

fn decode(body: &[u8], encoding: Encoding) -> Result<Request, Rejection> {
    let unreadable = |what: &str, error: &dyn std::error::Error| {
        Rejection::new(StatusCode::BAD_REQUEST, format!("the body is no ExportLogsServiceRequest in {what}: {error}"))
    };
    match encoding {
        Encoding::Protobuf => {
            // Two bytes can stand for a record that takes a hundred times as much once it is decoded.
            let outline = Outline::decode(body).map_err(|error| unreadable("protobuf", &error))?;
            let scopes = || outline.resource_logs.iter().flat_map(|resource| &resource.scope_logs);
            let records = scopes().map(|scope| scope.log_records.len()).sum::<usize>();
            check_count(records.max(scopes().count()).max(outline.resource_logs.len()))?;
            Request::decode(body).map_err(|error| unreadable("protobuf", &error))
        }
        Encoding::Json => {
            let json = text::decode(body);
            // serde would take a list for any message, with its items as the fields.
            if !json.trim_start().starts_with('{') {
                return Err(Rejection::new(StatusCode::BAD_REQUEST, "the body is no JSON object"));
            }
            large_json::check_objects_and_lists(&json)?;
            let request: Request = serde_json::from_str(&json).map_err(|error| unreadable("JSON", &error))?;
            let scopes = request.resource_logs.iter().flat_map(|resource| &resource.scope_logs);
            check_count(scopes.map(|scope| scope.log_records.len()).sum()).map(|()| request)
        }
    }
}

fn check_count(records: usize) -> Result<(), Rejection> {
    if records as u64 > MAX_RECORDS_PER_BATCH {
        return Err(Rejection::new(
            StatusCode::PAYLOAD_TOO_LARGE,
            format!("the request has over {MAX_RECORDS_PER_BATCH} log records"),
        ));
    }
    Ok(())
}

/// An OpenTelemetry Collector repeats a resource for each request that it has merged, so equal ones are put together.
fn group(request: Request, privacy: &Privacy, problems: &mut Problems) -> Vec<Group> {
    let (mut groups, mut places) = (Vec::new(), HashMap::new());
    for (resource_index, resource) in request.resource_logs.into_iter().enumerate() {
        let described = resource.resource.unwrap_or_default();
        let server = mapping::server(&described.attributes, privacy);
        let place = *places.entry(server.encode_to_vec()).or_insert_with(|| {
            groups.push(Group { server, records: Records::default(), digest: Sha256::new() });
            groups.len() - 1
        });
        let Some(Group { records, digest, .. }) = groups.get_mut(place) else { continue };

        digest.update(described.encode_length_delimited_to_vec());
        for (scope_index, logs) in resource.scope_logs.into_iter().enumerate() {
            logs.scope.iter().for_each(|scope| digest.update(scope.encode_length_delimited_to_vec()));
            let logger = mapping::logger(logs.scope.as_ref());
            for (index, record) in logs.log_records.into_iter().enumerate() {
                digest.update(record.encode_length_delimited_to_vec());
                problems.has_misread_time |= mapping::has_misread_time(&record);
                if let Err(error) = mapping::add(&record, &logger, privacy, records) {
                    problems.reject(|| {
                        format!("resourceLogs[{resource_index}].scopeLogs[{scope_index}].logRecords[{index}]: {error}")
                    });
                }
            }
        }
    }
    groups
}

/// Each part has records of one kind, as the SDK's batches mostly do. The aggregator then keeps events as they came.
fn split(records: Records, server: &Server, problems: &mut Problems) -> Vec<Records> {
    let mut too_large = |kind: &str| {
        problems.reject(|| {
            format!("{kind} of the server {:?} is over {} KiB once its ids are hashed", server.id, PARCEL_BYTES >> 10)
        });
    };
    let mut parts = Vec::new();
    for heartbeats in chunks(records.heartbeats, || too_large("a heartbeat")) {
        parts.push(Records { heartbeats, ..Records::default() });
    }
    for events in chunks(records.events, || too_large("an event")) {
        parts.push(Records { events, ..Records::default() });
    }
    for diagnostics in chunks(records.diagnostics, || too_large("a diagnostic")) {
        parts.push(Records { diagnostics, ..Records::default() });
    }
    parts
}

fn chunks<R: Message>(records: Vec<R>, mut on_too_large: impl FnMut()) -> Vec<Vec<R>> {
    let (mut chunks, mut last_bytes) = (Vec::<Vec<R>>::new(), 0);
    for record in records {
        let bytes = record.encoded_len();
        match chunks.last_mut() {
            _ if bytes > PARCEL_BYTES => on_too_large(),
            Some(last) if last.len() < PARCEL_RECORDS && last_bytes + bytes <= PARCEL_BYTES => {
                last.push(record);
                last_bytes += bytes;
            }
            _ => {
                chunks.push(vec![record]);
                last_bytes = bytes;
            }
        }
    }
    chunks
}

impl Problems {
    fn reject(&mut self, cause: impl FnOnce() -> String) {
        self.rejected += 1;
        if self.causes.len() < NAMED_PROBLEMS {
            self.causes.push(cause());
        }
    }

    fn into_response(mut self) -> Response {
        if self.has_misread_time {
            self.causes.push("a time is not in Unix nanoseconds, so it is left out".into());
        }
        let partial = PartialSuccess { rejected_log_records: self.rejected, error_message: self.causes.join("; ") };
        Response { partial_success: (!self.causes.is_empty()).then_some(partial) }
    }
}
