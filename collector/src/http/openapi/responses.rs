//! What each status means, and which routes can answer with it.
#![expect(dead_code, reason = "these types only describe")]

use std::collections::BTreeMap;

use utoipa::{
    IntoResponses, ToResponse,
    openapi::{Ref, RefOr, Response},
};

use crate::http::answer::{AnswerBody, RejectionBody};

/// Stored, and forwarding is healthy.
#[derive(ToResponse)]
pub(crate) struct Accepted(AnswerBody);

/// Stored, but the aggregator is unreachable or behind.
#[derive(ToResponse)]
pub(crate) struct Queued(AnswerBody);

/// The body is wrong; `errors` lists every mistake.
#[derive(ToResponse)]
pub(crate) struct Invalid(RejectionBody);

/// The key, signature or timestamp is wrong; `message` says which.
#[derive(ToResponse)]
pub(crate) struct Unauthorized(RejectionBody);

/// The key may not be used from this address.
#[derive(ToResponse)]
pub(crate) struct Forbidden(RejectionBody);

/// No such report.
#[derive(ToResponse)]
pub(crate) struct NotFound(RejectionBody);

/// The body broke off, or took over 30 seconds.
#[derive(ToResponse)]
pub(crate) struct TooSlow(RejectionBody);

/// The body is over 4 MiB, or does not compress to under 1 MiB.
#[derive(ToResponse)]
pub(crate) struct TooLarge(RejectionBody);

/// The key is over its rate.
#[derive(ToResponse)]
#[response(headers(("Retry-After" = u32, description = "Seconds to wait.")))]
pub(crate) struct OverRate(RejectionBody);

/// The collector is out of room, busy or stopping.
#[derive(ToResponse)]
#[response(headers(("Retry-After" = u32, description = "Seconds to wait.")))]
pub(crate) struct Unavailable(RejectionBody);

/// The responses that every route has.
pub(crate) struct OfAnyRoute;

/// The responses that every route which takes a body has.
pub(crate) struct OfAnyPost;

/// The responses of the routes that take anything but a report.
pub(crate) struct OfRecordsPost;

impl IntoResponses for OfAnyRoute {
    fn responses() -> BTreeMap<String, RefOr<Response>> {
        BTreeMap::from([
            refer_to::<Accepted>(200),
            refer_to::<Queued>(202),
            refer_to::<Unauthorized>(401),
            refer_to::<Forbidden>(403),
            refer_to::<Unavailable>(503),
        ])
    }
}

impl IntoResponses for OfAnyPost {
    fn responses() -> BTreeMap<String, RefOr<Response>> {
        let mut responses = OfAnyRoute::responses();
        responses.extend([refer_to::<Invalid>(400), refer_to::<TooLarge>(413)]);
        responses
    }
}

impl IntoResponses for OfRecordsPost {
    fn responses() -> BTreeMap<String, RefOr<Response>> {
        let mut responses = OfAnyPost::responses();
        responses.extend([refer_to::<TooSlow>(408), refer_to::<OverRate>(429)]);
        responses
    }
}

fn refer_to<R: ToResponse<'static>>(status: u16) -> (String, RefOr<Response>) {
    let (name, _) = R::response();
    (status.to_string(), Ref::from_response_name(name).into())
}
