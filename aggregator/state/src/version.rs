//! The version of the state's file.

use matchspool_queue::Format;

/// What an aggregator's file holds. A release of an earlier version refuses a file that this one has opened.
pub const FORMAT: Format = Format { name: "aggregator state", version: 7 };
