//! Diagnostics from `tracing`.

use std::{fmt, sync::Weak};

use tracing::{
    Event, Level, Subscriber,
    field::{Field, Visit},
};
use tracing_subscriber::layer::{Context, Layer};

use crate::{Diagnostic, Severity, Telemetry, Value, background, shared::Shared};

/// A `tracing` layer that sends warnings and errors as diagnostics, from [`Telemetry::diagnostics_layer`].
///
/// The event's target becomes a tag and its fields become extras. The SDK's own log lines are left out.
#[derive(Debug)]
pub struct DiagnosticsLayer {
    shared: Weak<Shared>,
}

impl Telemetry {
    /// A layer to add to the game's `tracing` subscriber. It does not keep the SDK running.
    pub fn diagnostics_layer(&self) -> DiagnosticsLayer {
        DiagnosticsLayer { shared: self.shared().map(std::sync::Arc::downgrade).unwrap_or_default() }
    }
}

impl<S: Subscriber> Layer<S> for DiagnosticsLayer {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let metadata = event.metadata();
        let severity = match *metadata.level() {
            Level::ERROR => Severity::Error,
            Level::WARN => Severity::Warning,
            _ => return,
        };
        // A warning about a failed send must not become one more thing to send.
        if background::is_own_thread() || metadata.target().starts_with("matchspool_sdk") {
            return;
        }
        let Some(shared) = self.shared.upgrade().filter(|shared| shared.is_running()) else { return };

        let mut fields = Fields::default();
        event.record(&mut fields);
        let mut diagnostic = Diagnostic::new(severity, fields.message.as_deref().unwrap_or(metadata.name()));
        diagnostic.0.extra = fields.extras.map(|extras| extras.0.extra).unwrap_or_default();
        if let (Some(file), Some(line)) = (metadata.file(), metadata.line()) {
            diagnostic = diagnostic.extra("location", &format!("{file}:{line}"));
        }
        shared.current_diagnostic(diagnostic.tag("target", metadata.target()));
    }
}

#[derive(Default)]
struct Fields {
    message: Option<String>,
    /// Only a holder, which keeps the extras within their bounds.
    extras: Option<Diagnostic>,
}

impl Fields {
    fn add(&mut self, field: &Field, value: Value<'_>) {
        match (field.name(), value) {
            ("message", Value::Text(message)) => self.message = Some(message.to_owned()),
            (name, _) => {
                let extras = self.extras.take().unwrap_or_else(|| Diagnostic::new(Severity::Debug, ""));
                self.extras = Some(extras.extra(name, value));
            }
        }
    }
}

impl Visit for Fields {
    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        self.add(field, (&format!("{value:?}")).into());
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        self.add(field, value.into());
    }

    fn record_i64(&mut self, field: &Field, value: i64) {
        self.add(field, value.into());
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.add(field, value.into());
    }

    fn record_f64(&mut self, field: &Field, value: f64) {
        self.add(field, value.into());
    }

    fn record_bool(&mut self, field: &Field, value: bool) {
        self.add(field, value.into());
    }
}
