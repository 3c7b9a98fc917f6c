//! How delivery is going.

use std::ffi::c_char;

use matchspool_sdk::{self as sdk, Connection};

use crate::{
    input::write_text,
    telemetry::{Telemetry, with},
};

/// A look at the sender. Later releases may add fields at the end.
#[repr(C)]
pub struct Status {
    /// The batches that a collector has stored.
    stored_batches: u64,
    /// The batches without an ack, in memory and on disk.
    queued_batches: u64,
    /// Their size.
    queued_bytes: u64,
    /// The age of the oldest of them.
    oldest_unsent_ms: u64,
    /// The records given up since the start.
    dropped_records: u64,
    /// 1 if a collector has answered and the stream is still open, else 0.
    connected: u32,
    /// 1 if unsent batches are only in memory, else 0.
    memory_only: u32,
}

/// Fills in `status`. Pass `sizeof *status` as `size`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn matchspool_status(telemetry: Option<&Telemetry>, status: *mut Status, size: usize) {
    let found = with(telemetry, sdk::Telemetry::status);
    let filled = Status {
        stored_batches: found.stored_batches,
        queued_batches: found.queued_batches,
        queued_bytes: found.queued_bytes,
        oldest_unsent_ms: found.oldest_unsent.map_or(0, |age| age.as_millis() as u64),
        dropped_records: found.dropped_records(),
        connected: (found.connection == Connection::Connected).into(),
        memory_only: found.memory_only.is_some().into(),
    };
    if !status.is_null() {
        // SAFETY: the caller vouches for `size` bytes, and no more than `filled` has are copied.
        unsafe {
            status.cast::<u8>().write_bytes(0, size);
            status.cast::<u8>().copy_from_nonoverlapping((&raw const filled).cast(), size.min(size_of::<Status>()));
        }
    }
}

/// Writes the status as lines for a console, with the drops by reason and the latest responses. Like `snprintf`, it
/// returns the length of the whole text.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn matchspool_status_text(
    telemetry: Option<&Telemetry>,
    buffer: *mut c_char,
    size: usize,
) -> usize {
    // SAFETY: the caller vouches for the buffer.
    unsafe { write_text(&with(telemetry, sdk::Telemetry::status).to_string(), buffer, size) }
}

/// Writes the session's id as the API shows it. Like `snprintf`, it returns the whole length: 32, or 0 without a session.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn matchspool_session_id(
    telemetry: Option<&Telemetry>,
    buffer: *mut c_char,
    size: usize,
) -> usize {
    // SAFETY: the caller vouches for the buffer.
    unsafe { write_text(&with(telemetry, |telemetry| telemetry.session_id().to_owned()), buffer, size) }
}
