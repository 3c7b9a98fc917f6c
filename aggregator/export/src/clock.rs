//! The wall clock. Only the tasks read it, and all else is handed the time.

pub(crate) fn now_ms() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}
