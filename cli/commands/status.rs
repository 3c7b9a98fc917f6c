//! `status`: how the pipeline is doing, as its aggregator sees it.

use std::fmt::Write;

use anyhow::anyhow;
use bytesize::ByteSize;
use clap::Args;
use jiff::{SignedDuration, Timestamp};
use reqwest::Method;
use serde_json::Value;

use crate::{
    api_client::{ApiClient, ApiFlags},
    commands::{listing::cell, print},
    failure::Failure,
    match_table::{columns, items, safe, safe_json},
    settings::Context,
};

#[derive(Debug, Args)]
pub(crate) struct Status {
    #[command(flatten)]
    api: ApiFlags,

    /// Print everything as JSON
    #[arg(long)]
    json: bool,
}

impl Status {
    pub(super) async fn run(self, context: &Context) -> Result<(), Failure> {
        let client = ApiClient::new(&self.api, context)?;
        let status = client.json(client.request(Method::GET, "/api/v1/status")).await?;
        if !status["ledger"].is_array() {
            return Err(anyhow!("the answer is not an aggregator's status").into());
        }
        if self.json { print(safe_json(&status)) } else { print(report(&status, Timestamp::now()).trim_end()) }
    }
}

fn remaining(job: &Value) -> String {
    match job["unit"].as_str() {
        Some("bytes") => format!("{} to go", size(&job["remaining"])),
        Some(unit) => format!("{} {} to go", job["remaining"].as_u64().unwrap_or(0), safe(unit)),
        None => "under way".into(),
    }
}

fn report(status: &Value, now: Timestamp) -> String {
    let store = &status["store"];
    let state = status["trouble"].as_str().map_or("ready".into(), |trouble| format!("NOT READY: {}", safe(trouble)));
    let mut out = format!("Aggregator {}: {state}\n", cell(&status["version"]));
    for loss in items(&status["losses"]) {
        let service =
            loss["collector"].as_str().map_or("the aggregator".into(), |id| format!("collector {}", safe(id)));
        let _ = writeln!(out, "  LOSS in {service}, {}: {}", ago(&loss["time"], now), cell(&loss["summary"]));
    }
    if items(&status["losses"]).next().is_some() {
        out += "  once that is seen to, run `matchspool acknowledge`\n";
    }
    // An aggregator of an earlier release says only what its rows hold, and its quota.
    let stored = store.get("chargedBytes").unwrap_or(&store["usedBytes"]);
    let room = store.get("roomBytes").unwrap_or(&store["quotaBytes"]);
    let _ = writeln!(out, "  {} stored of {}", size(stored), size(room));
    out.extend(items(&store["warnings"]).map(|warning| format!("  warning: {}\n", cell(warning))));
    if let segments @ Value::Object(_) = &status["segments"] {
        let (files, bytes, unsealed) =
            (cell(&segments["files"]), size(&segments["bytes"]), size(&segments["unsealedBytes"]));
        let _ = writeln!(
            out,
            "  {bytes} of that in {files} Parquet files in {}; {unsealed} not sealed yet",
            cell(&segments["location"])
        );
        if segments["sharedFiles"].as_u64().is_some_and(|files| files > 0) {
            let (files, bytes) = (cell(&segments["sharedFiles"]), size(&segments["sharedBytes"]));
            let _ = writeln!(out, "  {bytes} more in {files} Parquet files that the cluster shares");
        }
        out.extend(
            segments["trouble"].as_str().map(|cause| format!("  warning: nothing is being sealed: {}\n", safe(cause))),
        );
    }
    if store["heldBytes"].as_u64().is_some_and(|bytes| bytes > 0) {
        let _ = writeln!(out, "  {} of batches wait for a newer release", size(&store["heldBytes"]));
    }
    for job in items(&status["jobs"]) {
        let _ = writeln!(out, "  job {}: {}", cell(&job["name"]), remaining(job));
    }
    if let Some(rows @ 1..) = store["quarantinedRows"].as_u64() {
        let _ = writeln!(out, "  {rows} damaged rows were set aside");
    }

    if status["cluster"].is_object() {
        out += &cluster(&status["cluster"]).or_say("Cluster", "NATS cannot be reached");
        out.extend(items(&status["cluster"]["warnings"]).map(|warning| format!("  warning: {}\n", cell(warning))));
    }
    out += &collectors(status, now).or_say("Collectors", "none has connected in the last hour");
    out += &sinks(status, now).or_say("Sinks", "none");
    out += &ledger(status).or_say("Ledger", "no records yet");
    out += &drops(status).or_say("Drops", "none");
    out += &refusals(status).or_say("Refused by collectors", "nothing");
    out
}

struct Table {
    header: &'static [&'static str],
    /// The columns after these hold numbers.
    text_columns: usize,
    rows: Vec<Vec<String>>,
}

impl Table {
    fn or_say(mut self, title: &str, when_empty: &str) -> String {
        if self.rows.is_empty() {
            return format!("\n{title}: {when_empty}\n");
        }
        self.rows.insert(0, self.header.iter().map(ToString::to_string).collect());
        format!("\n{title}\n{}", columns(&self.rows, self.text_columns))
    }
}

fn cluster(cluster: &Value) -> Table {
    let rows = items(&cluster["aggregators"]).map(|member| {
        let sinks = Vec::from_iter(items(&member["sinks"]).map(cell)).join(", ");
        vec![cell(&member["host"]), sinks, items(&member["partitions"]).count().to_string(), cell(&member["applied"])]
    });
    Table { header: &["aggregator", "sinks", "partitions", "results applied"], text_columns: 2, rows: rows.collect() }
}

fn collectors(status: &Value, now: Timestamp) -> Table {
    let rows = items(&status["collectors"]).map(|collector| {
        let gauges = &collector["gauges"];
        vec![
            cell(&collector["id"]),
            ago(&collector["lastSeen"], now),
            cell(&gauges["connections"]),
            cell(&gauges["backlog_batches"]),
            span(&gauges["backlog_age_seconds"]),
            size(&gauges["backlog_bytes"]),
            size(&gauges["quota_bytes"]),
        ]
    });
    let header = &["id", "heard", "connections", "backlog", "oldest", "disk", "quota"];
    Table { header, text_columns: 2, rows: rows.collect() }
}

fn sinks(status: &Value, now: Timestamp) -> Table {
    let rows = items(&status["sinks"]).map(|sink| {
        let last = &sink["lastResponse"];
        let response = if last.is_null() {
            "-".into()
        } else {
            format!("{:.60} ({})", cell(&last["summary"]), ago(&last["time"], now))
        };
        let figures = ["waiting", "delivered", "deadLetters", "dropped"].map(|name| cell(&sink[name]));
        [cell(&sink["name"]), cell(&sink["state"]), response, span(&sink["lagSeconds"])]
            .into_iter()
            .chain(figures)
            .collect()
    });
    let header = &["name", "state", "last response", "lag", "waiting", "delivered", "dead letters", "dropped"];
    Table { header, text_columns: 3, rows: rows.collect() }
}

fn ledger(status: &Value) -> Table {
    let header = &["project", "kind", "recorded", "applied", "pending", "dropped", "duplicates"];
    let rows = items(&status["ledger"]).map(|line| {
        let warning = (line["balanced"] == false).then(|| "DOES NOT BALANCE".into());
        header.iter().map(|name| cell(&line[name])).chain(warning).collect()
    });
    Table { header, text_columns: 2, rows: rows.collect() }
}

fn drops(status: &Value) -> Table {
    let rows = items(&status["ledger"]).flat_map(|line| {
        let reasons = line["droppedByReason"].as_object().into_iter().flatten();
        reasons.map(|(reason, count)| vec![cell(&line["project"]), cell(&line["kind"]), safe(reason), cell(count)])
    });
    Table { header: &["project", "kind", "reason", "records"], text_columns: 3, rows: rows.collect() }
}

fn refusals(status: &Value) -> Table {
    let rows = items(&status["collectors"]).flat_map(|collector| {
        collector["gauges"].as_object().into_iter().flatten().filter_map(|(name, count)| {
            Some(vec![cell(&collector["id"]), safe(name.strip_prefix("refused_")?), cell(count)])
        })
    });
    Table { header: &["collector", "reason", "times"], text_columns: 2, rows: rows.collect() }
}

fn size(bytes: &Value) -> String {
    bytes.as_u64().map_or_else(|| "-".into(), |bytes| ByteSize(bytes).to_string())
}

fn span(seconds: &Value) -> String {
    seconds.as_f64().map_or_else(|| "-".into(), |seconds| format!("{:#}", SignedDuration::from_secs(seconds as i64)))
}

fn ago(time: &Value, now: Timestamp) -> String {
    match time.as_str().and_then(|text| text.parse::<Timestamp>().ok()) {
        Some(time) => span(&now.duration_since(time).as_secs().max(0).into()) + " ago",
        None => "-".into(),
    }
}
