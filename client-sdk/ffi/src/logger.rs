//! Where the SDK's own log lines go, in a program that has no `tracing` subscriber.

use std::{
    ffi::{c_char, c_void},
    fmt::{self, Write as _},
    io::Write as _,
    sync::{Once, PoisonError, RwLock},
};

use tracing::{Event, Level, Metadata, Subscriber, field::Field, span};

use crate::{
    guard,
    reports::{MATCHSPOOL_SEVERITY_DEBUG, MATCHSPOOL_SEVERITY_WARNING},
};

/// Takes one line: a failure as `MATCHSPOOL_SEVERITY_WARNING`, or a success as `_DEBUG`. It is called from any thread,
/// must not call the SDK, and holds up delivery while it runs.
pub type Logger = Option<unsafe extern "C" fn(context: *mut c_void, severity: u32, line: *const c_char)>;

/// The logger, and the address of its context.
static LOGGER: RwLock<(Logger, usize)> = RwLock::new((None, 0));

/// Sends the SDK's own log lines to `logger`. By default, and with NULL, warnings go to stderr. Once this returns, the
/// earlier logger is not called again, so set NULL before its module is unloaded.
#[unsafe(no_mangle)]
pub extern "C" fn matchspool_set_logger(logger: Logger, context: *mut c_void) {
    guard(|| {
        install();
        *LOGGER.write().unwrap_or_else(PoisonError::into_inner) = (logger, context.expose_provenance());
    });
}

pub(crate) fn install() {
    static INSTALLED: Once = Once::new();
    INSTALLED.call_once(|| _ = tracing::subscriber::set_global_default(Forwarder));
}

struct Forwarder;

impl Subscriber for Forwarder {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.is_event() && metadata.target().starts_with("matchspool")
    }

    fn event(&self, event: &Event<'_>) {
        let is_warning = *event.metadata().level() <= Level::WARN;
        let logger = LOGGER.read().unwrap_or_else(PoisonError::into_inner);
        match *logger {
            (Some(log), context) => {
                let severity = if is_warning { MATCHSPOOL_SEVERITY_WARNING } else { MATCHSPOOL_SEVERITY_DEBUG };
                let line = line(event) + "\0";
                // SAFETY: the game gave the two together, and the lock keeps it from taking them back meanwhile.
                unsafe { log(std::ptr::with_exposed_provenance_mut(context), severity, line.as_ptr().cast()) };
            }
            (None, _) if is_warning => {
                _ = std::io::stderr().write_all(format!("matchspool: {}\n", line(event)).as_bytes());
            }
            (None, _) => {}
        }
    }

    fn new_span(&self, _: &span::Attributes<'_>) -> span::Id {
        span::Id::from_u64(1)
    }

    fn record(&self, _: &span::Id, _: &span::Record<'_>) {}
    fn record_follows_from(&self, _: &span::Id, _: &span::Id) {}
    fn enter(&self, _: &span::Id) {}
    fn exit(&self, _: &span::Id) {}
}

fn line(event: &Event<'_>) -> String {
    let mut line = String::new();
    event.record(&mut |field: &Field, value: &dyn fmt::Debug| {
        let _ = if field.name() == "message" { write!(line, "{value:?}") } else { write!(line, " {field}={value:?}") };
    });
    line
}
