//! Delivery to sinks.
//!
//! An item joins the `outbox` of every sink that wants it, in the transaction that makes the item, and leaves it once
//! the sink has taken or refused it. A [`Courier`] decides what to send and when, with no socket and no clock. A
//! `protocol` only encodes items and judges answers, and `delivery` is the shell that runs a courier.
//!
//! Delivery is at least once. An item has the same idempotency key on every attempt and on every aggregator.

mod courier;
pub(crate) mod dead_letters;
pub(crate) mod delivery;
mod http;
pub(crate) mod outbox;
mod pace;
pub(crate) mod protocol;
mod sink;
mod webhook;
mod window;

pub use courier::{Courier, Next, Ticket};
pub use delivery::Transport;
pub use http::{Answer, Request, Response};
pub use outbox::Accounts;
pub use sink::{Sink, Target};
pub use webhook::WebhookSecret;
