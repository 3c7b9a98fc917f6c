//! Delivery to sinks.
//!
//! An item joins the `outbox` of every sink that wants it, in the transaction that makes the item, and leaves it once
//! the sink has taken or refused it. A [`Courier`] decides what to send and when, with no socket and no clock. A
//! `protocol` only encodes items and judges answers, and `delivery` is the shell that runs a courier.
//!
//! Delivery is at least once. An item has the same idempotency key on every attempt and on every aggregator.

mod clickhouse;
mod courier;
pub(crate) mod dead_letters;
pub(crate) mod delivery;
pub(crate) mod http;
mod match_api;
pub(crate) mod outbox;
pub(crate) mod pace;
mod postgrest;
pub(crate) mod protocol;
mod sentry;
mod sink;
mod tables;
mod upkeep;
mod webhook;
mod window;

pub use clickhouse::ClickHouseLogin;
pub use courier::{Courier, Next, Ticket};
pub use delivery::Transport;
pub use http::{Answer, Request, Response};
pub use match_api::MatchApiTerms;
pub use outbox::Accounts;
pub use sink::{Sink, Target};
pub(crate) use upkeep::{erase_player, forget_removed_sinks};
pub use webhook::WebhookSecret;
