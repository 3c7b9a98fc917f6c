//! Telling a date that only a wrong clock can have given.

use matchspool_proto::limits::MAX_CLOCK_SKEW_MS;

/// Whether `unix_ms` is further ahead of `now_ms` than clocks may differ. Such a date would stay the latest until it comes.
pub fn is_in_future(unix_ms: i64, now_ms: i64) -> bool {
    unix_ms > now_ms.saturating_add(MAX_CLOCK_SKEW_MS)
}
