//! The pipeline's own figures, read when a snapshot is taken.

use std::{collections::BTreeMap, sync::Arc};

use matchspool_model::{LedgerLine, command::Job};
use matchspool_state::{
    State,
    ledger::{self, Tally},
};
use parking_lot::Mutex;

use super::{
    catalog::{Metric, PROJECT},
    series::{Family, SeriesSet},
};
use crate::status::{Collector, DeliveryState, OtlpStatus, SinkStatus};

/// The metrics of the store, the ledger and the peers.
pub(crate) struct PipelineMetrics {
    state: Arc<State>,
    start_ms: i64,
    /// The stored totals at the start. Like every other counter, they are exported as the rise since then.
    baseline: Mutex<Totals>,
    /// In a cluster, what this replica's own entries have added to the ledger. The stored one is the whole cluster's.
    own_share: Mutex<Option<Tally>>,
    /// The ledger takes back the drop of a record that comes after all. A counter that fell would read as a restart.
    highest: Mutex<Totals>,
}

/// How the aggregator's peers are doing.
pub(crate) struct Peers {
    pub(crate) collectors: Vec<Collector>,
    pub(crate) sinks: Vec<SinkStatus>,
    pub(crate) otlp: Option<OtlpStatus>,
    /// The log records that partial successes have left out, if OTLP logs are exported.
    pub(crate) rejected_log_records: Option<u64>,
    /// Whether the folder or the object store of the segments works.
    pub(crate) can_seal: bool,
}

/// Counts by metric and attribute values.
type Totals = BTreeMap<(Metric, Vec<String>), u64>;

/// A snapshot that is being filled in.
struct Figures {
    series: SeriesSet,
    start_ms: i64,
}

impl PipelineMetrics {
    /// Starts the counters from what the ledger and the `sinks` have now.
    pub(crate) fn new(state: Arc<State>, sinks: &[SinkStatus], now_ms: i64) -> Self {
        let lines = state.store().read(|txn| ledger::all_lines(txn)).unwrap_or_default();
        let mut baseline = ledger_totals(&lines);
        baseline.extend(sink_totals(sinks));
        Self {
            state,
            start_ms: now_ms,
            baseline: baseline.into(),
            own_share: Mutex::default(),
            highest: Mutex::default(),
        }
    }

    pub(crate) fn join_cluster(&self) {
        self.own_share.lock().get_or_insert_default();
        self.highest.lock().clear();
    }

    pub(crate) fn count_own_share(&self, tally: &Tally) {
        if let Some(own_share) = &*self.own_share.lock() {
            own_share.absorb(tally);
        }
    }

    /// Its ledger starts from nothing again, and so do its counters.
    pub(crate) fn forget_project(&self, project: &str) {
        let is_its = |(metric, values): &(Metric, Vec<String>)| {
            metric.instrument().attributes.first() == Some(&PROJECT) && values.first().is_some_and(|it| it == project)
        };
        [&self.baseline, &self.highest].iter().for_each(|totals| totals.lock().retain(|key, _| !is_its(key)));
        self.own_share.lock().iter().for_each(|tally| tally.forget_project(project));
    }

    /// A store that cannot be read shows in `Up`, and the figures that it holds are left out.
    pub(crate) fn snapshot(&self, peers: &Peers, now_ms: i64) -> Vec<Family> {
        let mut figures = Figures { series: SeriesSet::new(usize::MAX), start_ms: self.start_ms };
        figures.set_store(&self.state, now_ms);
        if let Ok(lines) = self.state.store().read(|txn| ledger::all_lines(txn)) {
            let own_lines = self.own_share.lock().as_ref().map(Tally::lines);
            let rises = match own_lines {
                Some(own_lines) => ledger_totals(&own_lines),
                None => self.rise_since_start(ledger_totals(&lines)),
            };
            let mut highest = self.highest.lock();
            for (key, rise) in rises {
                highest.entry(key).and_modify(|highest| *highest = rise.max(*highest)).or_insert(rise);
            }
            figures.set_counters(highest.clone());
            figures.set_ledger(&lines);
        }

        peers.collectors.iter().for_each(|collector| figures.set_collector(collector, now_ms));
        peers.sinks.iter().for_each(|sink| figures.set_sink(sink));
        figures.set_counters(self.rise_since_start(sink_totals(&peers.sinks)));
        figures.set(Metric::SealingUp, &[], peers.can_seal.into());
        figures.set_otlp(peers);
        figures.series.families()
    }

    fn rise_since_start(&self, mut totals: Totals) -> Totals {
        let baseline = self.baseline.lock();
        for (key, total) in &mut totals {
            *total = total.saturating_sub(baseline.get(key).copied().unwrap_or(0));
        }
        totals
    }
}

impl Figures {
    fn set(&mut self, metric: Metric, values: &[&str], number: f64) {
        self.series.set(metric, values, number, self.start_ms);
    }

    fn set_counters(&mut self, totals: Totals) {
        for ((metric, values), total) in totals {
            let values: Vec<&str> = values.iter().map(String::as_str).collect();
            self.set(metric, &values, total as f64);
        }
    }

    fn set_store(&mut self, state: &State, now_ms: i64) {
        let space = state.space();
        self.set(Metric::Up, &[], state.trouble().is_none().into());
        self.set(Metric::StoreUsage, &[], space.charged_bytes() as f64);
        self.set(Metric::StoreLimit, &[], space.room_bytes() as f64);
        self.set(Metric::StoreHeld, &[], space.held_bytes() as f64);
        let segments = space.segments().sum();
        self.set(Metric::SegmentFiles, &[], segments.files as f64);
        self.set(Metric::SegmentUsage, &[], segments.bytes as f64);
        self.set(Metric::SharedUsage, &[], segments.shared_bytes as f64);
        self.set(Metric::Unsealed, &[], space.unsealed_bytes() as f64);
        if let Ok(rows) = state.store().quarantined() {
            self.set(Metric::Quarantined, &[], rows as f64);
        }
        if let Ok(loss) = state.store().loss() {
            self.set(Metric::LossUnacknowledged, &[], loss.is_some().into());
            self.set(Metric::LossRows, &[], loss.map_or(0, |loss| loss.count()) as f64);
        }
        if let Ok(due_jobs) = state.store().read(|txn| state.due_jobs(txn, now_ms)) {
            for job in Job::ALL {
                let is_due = due_jobs.iter().any(|due| due.job == job);
                self.set(Metric::JobDue, &[job.name()], is_due.into());
            }
        }
    }

    fn set_ledger(&mut self, lines: &[LedgerLine]) {
        for line in lines {
            self.set(Metric::Pending, &[&line.project, &line.kind], line.pending as f64);
        }
        let unbalanced = lines.iter().filter(|line| !line.balanced).count();
        self.set(Metric::Unbalanced, &[], unbalanced as f64);
    }

    fn set_collector(&mut self, collector: &Collector, now_ms: i64) {
        let id = [collector.id.as_str()];
        let gauge = |name: &str| collector.gauges.get(name).map_or(0.0, |count| *count as f64);
        let silence_ms = (now_ms - collector.last_seen.unix_ms()).max(0);
        self.set(Metric::LinkConnections, &id, gauge("connections"));
        self.set(Metric::LinkBacklog, &id, gauge("backlog_batches"));
        self.set(Metric::LinkLag, &id, gauge("backlog_age_seconds"));
        self.set(Metric::LinkSilence, &id, silence_ms as f64 / 1000.0);
    }

    fn set_sink(&mut self, sink: &SinkStatus) {
        let name = [sink.name.as_str()];
        let is_up = matches!(sink.state, DeliveryState::Ok | DeliveryState::Standby);
        self.set(Metric::SinkUp, &name, is_up.into());
        self.set(Metric::SinkWaiting, &name, sink.waiting as f64);
        self.set(Metric::SinkDead, &name, sink.dead_letters as f64);
        self.set(Metric::SinkLag, &name, sink.lag_seconds);
    }

    fn set_otlp(&mut self, peers: &Peers) {
        if let Some(otlp) = &peers.otlp {
            self.set(Metric::OtlpFailures, &[], otlp.failed as f64);
            self.set(Metric::OtlpRejected, &["metrics"], otlp.rejected_points as f64);
        }
        if let Some(rejected) = peers.rejected_log_records {
            self.set(Metric::OtlpRejected, &["logs"], rejected as f64);
        }
    }
}

fn ledger_totals(lines: &[LedgerLine]) -> Totals {
    let mut totals = Totals::new();
    for LedgerLine { project, kind, applied, duplicates, dropped_by_reason, .. } in lines {
        totals.insert((Metric::Applied, vec![project.clone(), kind.clone()]), *applied);
        totals.insert((Metric::Duplicates, vec![project.clone(), kind.clone()]), *duplicates);
        for (reason, records) in dropped_by_reason {
            totals.insert((Metric::Dropped, vec![project.clone(), kind.clone(), reason.clone()]), *records);
        }
    }
    totals
}

fn sink_totals(sinks: &[SinkStatus]) -> Totals {
    let mut totals = Totals::new();
    for sink in sinks {
        totals.insert((Metric::SinkDelivered, vec![sink.name.clone()]), sink.delivered);
        totals.insert((Metric::SinkDropped, vec![sink.name.clone()]), sink.dropped);
    }
    totals
}
