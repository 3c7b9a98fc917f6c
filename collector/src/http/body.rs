//! Reads a request's body within bounds of size and time.

use std::{io::Read, time::Duration};

use axum::{
    body::{Body, HttpBody},
    http::{HeaderMap, StatusCode, header},
};
use flate2::read::MultiGzDecoder;
use tokio::time::timeout;
use tokio_stream::{Stream, StreamExt};

use super::{answer::Rejection, room::Slot};

/// The largest body, as sent and once decompressed.
const MAX_BYTES: usize = 4 << 20;
const READ_TIME: Duration = Duration::from_secs(30);

/// Closing a connection that is still being written to resets it, and the sender never sees the answer. So this
/// much of a refused body is still read.
const DISCARD_BYTES: usize = 32 << 20;
const DISCARD_TIME: Duration = Duration::from_secs(2);

/// The body as it was sent, in room that `slot` makes for it.
pub(super) async fn read(body: Body, slot: &mut Slot) -> Result<Vec<u8>, Rejection> {
    let reading = async {
        let announced = usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX);
        let (mut chunks, mut bytes) = (body.into_data_stream(), Vec::new());
        while let Some(chunk) = chunks.next().await {
            // A 408 asks the sender to try again, where a 400 would make Q3Rally delete the match.
            let chunk = chunk.map_err(|_| Rejection::new(StatusCode::REQUEST_TIMEOUT, "the body broke off"))?;
            let length = announced.max(bytes.len() + chunk.len());
            if let Err(rejection) = if length > MAX_BYTES { Err(too_large()) } else { slot.hold_body(length) } {
                drop(bytes);
                drain(chunks).await;
                return Err(rejection);
            }
            bytes.reserve(length - bytes.len());
            bytes.extend_from_slice(&chunk);
        }
        Ok(bytes)
    };

    let late = |_| Rejection::new(StatusCode::REQUEST_TIMEOUT, "the body did not arrive within 30 seconds");
    timeout(READ_TIME, reading).await.map_err(late)?
}

pub(super) async fn discard(body: Body) {
    drain(body.into_data_stream()).await;
}

/// gzip is known by its first bytes, with which no JSON starts, so a missing header does no harm.
pub(super) fn is_gzip(headers: &HeaderMap, sent: &[u8]) -> Result<bool, Rejection> {
    let is_gzip = sent.starts_with(&[0x1f, 0x8b]);
    if !is_gzip && headers.get(header::CONTENT_ENCODING).is_some_and(|encoding| encoding != "identity") {
        return Err(Rejection::unreadable("Content-Encoding is set, but the body is not gzip"));
    }
    Ok(is_gzip)
}

pub(super) fn gunzip(sent: Vec<u8>) -> Result<Vec<u8>, Rejection> {
    let mut plain = Vec::new();
    let mut decoder = MultiGzDecoder::new(sent.as_slice()).take(MAX_BYTES as u64 + 1);
    decoder.read_to_end(&mut plain).map_err(|error| Rejection::unreadable(format!("not valid gzip: {error}")))?;
    if plain.len() > MAX_BYTES { Err(too_large()) } else { Ok(plain) }
}

async fn drain(mut chunks: impl Stream<Item = Result<bytes::Bytes, axum::Error>> + Unpin) {
    let draining = async {
        let mut drained = 0;
        while drained < DISCARD_BYTES
            && let Some(Ok(chunk)) = chunks.next().await
        {
            drained += chunk.len();
        }
    };
    let _ = timeout(DISCARD_TIME, draining).await;
}

fn too_large() -> Rejection {
    Rejection::new(StatusCode::PAYLOAD_TOO_LARGE, "the body is over 4 MiB, as sent or once decompressed")
}
