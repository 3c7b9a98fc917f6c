//! How the pipeline itself is doing.

use axum::{Json, extract::State};
use serde_json::{Map, Value, json};

use crate::{Aggregator, DataKind, api::ApiError, ledger, render};

pub(super) async fn status(State(aggregator): State<Aggregator>) -> Result<Json<Value>, ApiError> {
    aggregator.status().await.map(Json)
}

impl Aggregator {
    pub(crate) async fn status(&self) -> Result<Value, ApiError> {
        let aggregator = self.clone();
        let (lines, quarantined, sinks) = self
            .read(move |txn| {
                let lines: Result<Vec<_>, _> = ledger::projects(txn)?.iter().map(|it| ledger::lines(txn, it)).collect();
                Ok((
                    lines?.concat(),
                    aggregator.engine().store().quarantined()?,
                    aggregator.sink_statuses(txn, crate::now_ms())?,
                ))
            })
            .await?;

        let collectors = self.0.collectors.lock().clone().into_values().map(|(seen_ms, status)| {
            let gauges: Map<_, _> = status.gauges.into_iter().map(|it| (it.name, it.count.into())).collect();
            json!({"id": status.id, "lastSeen": render::time(seen_ms.saturating_mul(1000)), "gauges": gauges})
        });
        let (engine, store) = (self.engine(), self.engine().store());
        let by_kind = DataKind::ALL.map(|kind| (kind.name().to_owned(), store.table_bytes(kind.table()).into()));
        Ok(json!({
            "version": env!("CARGO_PKG_VERSION"),
            "trouble": self.trouble(),
            "store": {
                "usedBytes": store.used_bytes(),
                "fileBytes": store.file_bytes(),
                "quotaBytes": engine.config().quota_bytes,
                "quarantinedRows": quarantined,
                "bytesByKind": Map::from_iter(by_kind),
            },
            "collectors": collectors.collect::<Value>(),
            "ledger": lines,
            "sinks": sinks,
            "otlp": crate::otlp::status(self),
            "cluster": self.0.membership.get().map(|membership| membership.cluster.status()),
        }))
    }
}
