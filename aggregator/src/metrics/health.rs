//! The pipeline's own figures, read when a snapshot is taken.

use std::collections::BTreeMap;

use matchspool_queue::{Read, Result};

use crate::{
    Aggregator, Engine, ledger,
    metrics::{Family, catalog::Metric, series::Table},
    sinks::outbox::Outbox,
};

/// The stored totals as they were at the start. Like every other counter, these are exported as the rise since then.
#[derive(Debug)]
pub(crate) struct Baseline {
    start_ms: i64,
    totals: Totals,
}

type Totals = BTreeMap<(Metric, Vec<String>), u64>;

impl Baseline {
    pub(crate) fn new(engine: &Engine, now_ms: i64) -> Self {
        let totals = engine.store().read(|txn| stored_totals(engine, txn));
        Self { start_ms: now_ms, totals: totals.unwrap_or_default() }
    }

    pub(super) fn snapshot(&self, aggregator: &Aggregator, now_ms: i64) -> Vec<Family> {
        let mut table = Table::new(usize::MAX);
        let mut set = |metric, values: &[&str], number: f64| table.set(metric, values, number, self.start_ms);
        let engine = aggregator.engine();
        set(Metric::Up, &[], engine.trouble().is_none().into());
        set(Metric::StoreUsage, &[], engine.charged_bytes() as f64);
        set(Metric::StoreLimit, &[], engine.config().quota_bytes as f64);
        if let Ok(rows) = engine.store().quarantined() {
            set(Metric::Quarantined, &[], rows as f64);
        }

        for (id, (seen_ms, status)) in aggregator.0.collectors.lock().iter() {
            let gauge = |name| status.gauges.iter().find(|it| it.name == name).map_or(0.0, |it| it.count as f64);
            set(Metric::LinkConnections, &[id], gauge("connections"));
            set(Metric::LinkBacklog, &[id], gauge("backlog_batches"));
            set(Metric::LinkLag, &[id], gauge("backlog_age_seconds"));
            set(Metric::LinkSilence, &[id], (now_ms - seen_ms).max(0) as f64 / 1000.0);
        }
        if let Some(exports) = &*aggregator.0.metric_exports.lock() {
            set(Metric::OtlpFailures, &[], exports.failed as f64);
            set(Metric::OtlpRejected, &["metrics"], exports.rejected as f64);
        }
        if let Some(rejected) = aggregator.rejected_log_records() {
            set(Metric::OtlpRejected, &["logs"], rejected as f64);
        }

        // A store that cannot be read shows in `Up`, and its figures are left out.
        let _ = engine.store().read(|txn| self.read_store(aggregator, txn, now_ms, &mut set));
        table.families()
    }

    fn read_store(
        &self,
        aggregator: &Aggregator,
        txn: &impl Read,
        now_ms: i64,
        set: &mut impl FnMut(Metric, &[&str], f64),
    ) -> Result<()> {
        let mut rises = stored_totals(aggregator.engine(), txn)?;
        for (key, rise) in &mut rises {
            *rise = rise.saturating_sub(self.totals.get(key).copied().unwrap_or(0));
        }
        // The stored ledger is the whole cluster's.
        if let Some(membership) = aggregator.0.membership.get() {
            rises.retain(|(metric, _), _| !matches!(metric, Metric::Applied | Metric::Duplicates | Metric::Dropped));
            rises.extend(ledger_totals(membership.counted.lock().lines()));
        }
        for ((metric, values), rise) in rises {
            set(metric, &Vec::from_iter(values.iter().map(String::as_str)), rise as f64);
        }
        let lines = ledger_lines(txn)?;
        lines.iter().for_each(|line| set(Metric::Pending, &[&line.project, &line.kind], line.pending as f64));
        set(Metric::Unbalanced, &[], lines.iter().filter(|line| !line.balanced).count() as f64);

        for outlet in &aggregator.0.outlets {
            let (name, state) = (&[outlet.sink.name.as_str()], outlet.state(now_ms));
            let outbox = Outbox::of(&outlet.sink.name);
            let accounts = outbox.accounts(txn)?;
            set(Metric::SinkUp, name, matches!(state, "ok" | "standby").into());
            set(Metric::SinkWaiting, name, accounts.waiting as f64);
            set(Metric::SinkDead, name, accounts.dead as f64);
            set(Metric::SinkLag, name, outbox.lag_seconds(txn, now_ms)?);
        }
        Ok(())
    }
}

fn stored_totals(engine: &Engine, txn: &impl Read) -> Result<Totals> {
    let mut totals = ledger_totals(ledger_lines(txn)?);
    for sink in &engine.config().sinks {
        let accounts = Outbox::of(&sink.name).accounts(txn)?;
        totals.insert((Metric::SinkDelivered, vec![sink.name.clone()]), accounts.delivered);
        totals.insert((Metric::SinkDropped, vec![sink.name.clone()]), accounts.dropped);
    }
    Ok(totals)
}

fn ledger_totals(lines: Vec<ledger::LedgerLine>) -> Totals {
    let mut totals = Totals::new();
    for line in lines {
        let of_line = vec![line.project, line.kind];
        totals.insert((Metric::Applied, of_line.clone()), line.applied);
        totals.insert((Metric::Duplicates, of_line.clone()), line.duplicates);
        for (reason, records) in line.dropped_by_reason {
            totals.insert((Metric::Dropped, [&of_line[..], &[reason]].concat()), records);
        }
    }
    totals
}

fn ledger_lines(txn: &impl Read) -> Result<Vec<ledger::LedgerLine>> {
    let lines: Result<Vec<_>> = ledger::projects(txn)?.iter().map(|project| ledger::lines(txn, project)).collect();
    Ok(lines?.concat())
}
