//! The one place where the shell reads the time of day.

pub(crate) fn now_ms() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}
