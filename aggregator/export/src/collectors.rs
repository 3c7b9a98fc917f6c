//! What each collector last said of itself.

use std::collections::BTreeMap;

use matchspool_model::values::Time;
use matchspool_proto::v1::CollectorStatus;
use parking_lot::Mutex;

use crate::status::Collector;

/// A collector that has been silent this long is forgotten when another reports.
const MEMORY_MS: i64 = 60 * 60 * 1000;

const MAX_COLLECTORS: usize = 1024;

/// The collectors that have reported lately, by id.
#[derive(Default)]
pub(crate) struct Collectors(Mutex<BTreeMap<String, Collector>>);

impl Collectors {
    pub(crate) fn note(&self, status: CollectorStatus, now_ms: i64) {
        let mut collectors = self.0.lock();
        collectors.retain(|_, collector| now_ms - collector.last_seen.unix_ms() < MEMORY_MS);
        if collectors.len() < MAX_COLLECTORS || collectors.contains_key(&status.id) {
            let gauges = status.gauges.into_iter().map(|gauge| (gauge.name, gauge.count)).collect();
            let collector = Collector { id: status.id.clone(), last_seen: Time::from_ms(now_ms), gauges };
            collectors.insert(status.id, collector);
        }
    }

    pub(crate) fn list(&self) -> Vec<Collector> {
        self.0.lock().values().cloned().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_list_takes_a_new_collector_only_once_others_have_gone_silent() {
        let collectors = Collectors::default();
        let note = |id: usize, now_ms| collectors.note(CollectorStatus { id: id.to_string(), gauges: vec![] }, now_ms);
        (0..=MAX_COLLECTORS).for_each(|id| note(id, 0));
        assert_eq!(collectors.list().len(), MAX_COLLECTORS);

        note(7, 1);
        note(MAX_COLLECTORS, MEMORY_MS);
        let ids: Vec<String> = collectors.list().into_iter().map(|collector| collector.id).collect();
        assert_eq!(ids, ["1024", "7"]);
    }
}
