//! Writing a stream's messages, and the status that ends it.

use std::{convert::Infallible, future::poll_fn, time::Duration};

use axum::{
    body::Body,
    http::{HeaderMap, header::CONTENT_TYPE},
    response::{IntoResponse, Response},
};
use bytes::{BufMut, Bytes};
use futures_channel::mpsc;
use http_body::Frame;
use http_body_util::StreamBody;
use matchspool_proto::v1::StreamResponse;
use prost::Message;
use tokio::time::timeout;
use tokio_stream::StreamExt;
use tonic::{Status, metadata::GRPC_CONTENT_TYPE};

use super::messages::PREFIX_BYTES;

/// How long a client may leave its acks unread.
const SEND_TIMEOUT: Duration = Duration::from_secs(30);

/// This channel takes memory only for what is in it, where tokio's takes 2 KiB.
pub(super) struct Responses(mpsc::Sender<Frame<Bytes>>);

impl Responses {
    /// Also returns the response whose body they make.
    pub(super) fn start() -> (Self, Response) {
        let (sender, frames) = mpsc::channel(1);
        let body = Body::new(StreamBody::new(frames.map(Ok::<_, Infallible>)));
        (Self(sender), ([(CONTENT_TYPE, GRPC_CONTENT_TYPE)], body).into_response())
    }

    pub(super) async fn send(&mut self, response: &StreamResponse) -> Result<(), Status> {
        let length = response.encoded_len();
        let mut message = Vec::with_capacity(PREFIX_BYTES + length);
        message.put_u8(0);
        message.put_u32(length as u32);
        response.encode_raw(&mut message);
        // Either failure shows in what follows.
        let _ = timeout(SEND_TIMEOUT, poll_fn(|context| self.0.poll_ready(context))).await;
        let sent = self.0.try_send(Frame::data(message.into()));
        sent.map_err(|_| Status::deadline_exceeded("the client does not read its acks"))
    }

    /// The client gets `status` after all that was sent.
    pub(super) fn end(&self, status: &Status) {
        let mut trailers = HeaderMap::new();
        if status.add_header(&mut trailers).is_ok() {
            // A new sender always has room for one, so this fails only if the client has gone.
            let _ = self.0.clone().try_send(Frame::trailers(trailers));
        }
    }
}
