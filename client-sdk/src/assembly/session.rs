//! The session's record, and the figures about the process as a whole.

use matchspool_proto::{
    limits::MAX_ATTRIBUTES,
    v1::{self, RecordKind},
};

use super::Batcher;
use crate::os;

/// Changes are gathered for this long, so that a game that begins many runs sends few revisions.
const MIN_GAP_US: i64 = 1_000_000;

pub(crate) struct Session {
    id: String,
    /// `None` for an SDK that only delivers what another process left.
    record: Option<v1::Session>,
    changed: bool,
    next_us: i64,
}

impl Session {
    pub(crate) fn new(id: String, is_reported: bool) -> Self {
        let record = is_reported.then(|| v1::Session {
            start_time_us: 1,
            host: Some(os::host()),
            sdk: concat!(env!("CARGO_PKG_NAME"), "/", env!("CARGO_PKG_VERSION")).to_owned(),
            ..v1::Session::default()
        });
        Self { id, record, changed: true, next_us: 0 }
    }

    pub(super) fn id(&self) -> &str {
        &self.id
    }

    pub(crate) fn set_context(&mut self, key: String, value: v1::Value) {
        let Some(v1::Session { context, .. }) = &mut self.record else { return };
        if context.len() < MAX_ATTRIBUTES || context.contains_key(&key) {
            self.changed |= context.insert(key, value.clone()) != Some(value);
        }
    }

    /// The main loop's rate is the session's. It is 0 until it is known.
    pub(super) fn set_tick_rate(&mut self, hertz: f64) {
        if let Some(record) = self.record.as_mut().filter(|record| hertz > 0.0 && record.tick_rate_hz != hertz) {
            record.tick_rate_hz = hertz;
            self.changed = true;
        }
    }

    pub(super) fn send_if_changed(&mut self, now_us: i64, run_count: u32, batcher: &mut Batcher) {
        let Some(record) = &mut self.record else { return };
        if record.ended || ((self.changed || record.run_count != run_count) && now_us >= self.next_us) {
            (record.time_us, record.run_count, record.revision) =
                (now_us, run_count, record.revision.saturating_add(1));
            (self.changed, self.next_us) = (false, now_us + MIN_GAP_US);
            batcher.add(RecordKind::Session, record.clone(), |records| &mut records.sessions);
        }
    }

    pub(super) fn end(&mut self, now_us: i64, run_count: u32, batcher: &mut Batcher) {
        self.record.iter_mut().for_each(|record| record.ended = true);
        self.send_if_changed(now_us, run_count, batcher);
        self.record = None;
    }
}
