//! The protocols that sinks speak, one to a file, and what some of them share.

mod base_url;
pub(super) mod clickhouse;
pub(super) mod match_api;
pub(super) mod otlp_logs;
pub(super) mod postgrest;
pub(super) mod sentry;
mod sentry_event;
mod sentry_stack;
mod tables;
pub(super) mod webhook;
