//! Diagnostics, crashes and finished reports.

use matchspool_sdk::{CrashReport, Diagnostic, SendError, Severity, Value};

use crate::{
    input::{Field, Text, array},
    telemetry::{Outcome, Telemetry, attempt, with},
};

/// Of use only while looking for a fault.
pub const MATCHSPOOL_SEVERITY_DEBUG: u32 = 0;
/// Worth knowing.
pub const MATCHSPOOL_SEVERITY_INFO: u32 = 1;
/// Something is off, and the game carries on.
pub const MATCHSPOOL_SEVERITY_WARNING: u32 = 2;
/// Something failed.
pub const MATCHSPOOL_SEVERITY_ERROR: u32 = 3;
/// The game cannot carry on.
pub const MATCHSPOOL_SEVERITY_FATAL: u32 = 4;

/// One call on a stack that the game has walked itself. What is not known is NULL or 0.
#[repr(C)]
pub struct Call {
    /// The assembly, script or library that has the function.
    module: Text,
    function: Text,
    file: Text,
    line: u32,
}

/// Sends a message under the run and the player that a recorder chose last. `tags` are short values to search by, and
/// `extras` are for whoever reads it. The first 64 of each are kept.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn matchspool_diagnostic(
    telemetry: Option<&Telemetry>,
    severity: u32,
    message: Text,
    tags: *const Field,
    tag_count: usize,
    extras: *const Field,
    extra_count: usize,
) {
    // SAFETY: the caller vouches for the arrays.
    let (tags, extras) = unsafe { (array(tags, tag_count), array(extras, extra_count)) };
    let severity = match severity {
        MATCHSPOOL_SEVERITY_DEBUG => Severity::Debug,
        MATCHSPOOL_SEVERITY_INFO => Severity::Info,
        MATCHSPOOL_SEVERITY_WARNING => Severity::Warning,
        MATCHSPOOL_SEVERITY_FATAL => Severity::Fatal,
        _ => Severity::Error,
    };
    with(telemetry, |telemetry| {
        let mut diagnostic = Diagnostic::new(severity, &message.whole());
        for Field { name, value } in tags {
            diagnostic = diagnostic.tag(&name.whole(), &value.with_whole(as_text));
        }
        for Field { name, value } in extras {
            diagnostic = value.with_whole(|value| diagnostic.extra(&name.whole(), value));
        }
        telemetry.diagnostic(diagnostic);
    });
}

/// Dumps the flight recorder, and waits up to `shutdown_timeout_ms` until the dump is on disk or stored. The game can
/// carry on afterwards. In a signal handler, use `matchspool_note_death`.
#[unsafe(no_mangle)]
pub extern "C" fn matchspool_crash(telemetry: Option<&Telemetry>, reason: Text) {
    with(telemetry, |telemetry| telemetry.crash(&reason.whole()));
}

/// Like `matchspool_crash`, for one whose stack only the game knows, such as an error in a script. `calls` begin with the
/// innermost, and `backtrace` is the stack as the language prints it. `is_fatal` says that the process is about to end:
/// that end is then this crash, and the call waits for the collector too. It then works even after a shutdown.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn matchspool_report_crash(
    telemetry: Option<&Telemetry>,
    reason: Text,
    message: Text,
    backtrace: Text,
    calls: *const Call,
    call_count: usize,
    is_fatal: bool,
) {
    // SAFETY: the caller vouches for the array.
    let calls = unsafe { array(calls, call_count) };
    with(telemetry, |telemetry| {
        let mut report = CrashReport::new(&reason.whole()).message(&message.whole()).backtrace(&backtrace.whole());
        for Call { module, function, file, line } in calls {
            report = report.call(&module.whole(), &function.whole(), &file.whole(), *line);
        }
        telemetry.report_crash(report.fatal(is_fatal));
    });
}

/// Notes the cause of an imminent death in the flight recorder, with up to 8 KiB of `stack`. Any part may be NULL.
/// This is the one call that is safe in a signal handler.
#[unsafe(no_mangle)]
pub extern "C" fn matchspool_note_death(telemetry: Option<&Telemetry>, reason: Text, stack: Text, minidump_path: Text) {
    with(telemetry, |telemetry| {
        telemetry.note_death(reason.short(), stack.valid_start(8192), minidump_path.valid_start(1024));
    });
}

/// Sends a finished match as a JSON report, with its player ids hashed. It never waits. The logger is told why a
/// report is invalid.
#[unsafe(no_mangle)]
pub extern "C" fn matchspool_send_report(telemetry: Option<&Telemetry>, json: Text) -> Outcome {
    attempt(telemetry, |telemetry| match telemetry.send_report(&json.whole()) {
        Ok(()) => Outcome::MatchspoolOk,
        Err(SendError::Full) => Outcome::MatchspoolFull,
        Err(SendError::ShutDown) => Outcome::MatchspoolShutDown,
        Err(error) => {
            tracing::warn!("{error}");
            Outcome::MatchspoolInvalid
        }
    })
}

fn as_text(value: Value<'_>) -> String {
    match value {
        Value::Int(number) => number.to_string(),
        Value::Float(number) => number.to_string(),
        Value::Bool(flag) => flag.to_string(),
        Value::Text(text) => text.to_owned(),
        _ => String::new(),
    }
}
