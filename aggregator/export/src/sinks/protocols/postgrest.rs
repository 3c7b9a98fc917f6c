//! PostgREST, and so Supabase: one idempotent insert for each table's rows.

use std::collections::{BTreeMap, BTreeSet};

use http::Uri;
use serde_json::Value;

use super::{
    base_url::BaseUrl,
    tables::{self, TableRow},
};
use crate::{
    judgement::{Judgement, Route, Verdict},
    sinks::{
        outgoing::Outgoing,
        protocol::{Capacity, Parcel, Protocol, json_bytes},
    },
    transport::{Request, Response},
};

/// The columns that name a row, without which nothing can be inserted.
const KEY_COLUMNS: [&str; 2] = ["project", "id"];

/// The code of the error that says that a table lacks a column.
const MISSING_COLUMN_CODE: &str = "PGRST204";

/// After this, a column that was missing is tried again, in case it has been added.
const MISSING_MEMORY_MS: i64 = 10 * 60 * 1000;

/// The most columns that are left out. No table has as many, and a receiver cannot keep a request going round.
const MAX_MISSING: usize = 64;

pub(in crate::sinks) struct Postgrest {
    base: BaseUrl,
    key: Option<String>,
    /// When each column was reported missing, by table and column.
    missing: BTreeMap<(Route, String), i64>,
}

impl Postgrest {
    pub(in crate::sinks) fn new(url: &Uri, key: Option<String>) -> Self {
        Self { base: BaseUrl::new(url, ""), key, missing: BTreeMap::new() }
    }

    /// The encoded row in `line`, less the columns that `table` lacks.
    fn without_missing_columns(&self, table: Route, line: &[u8]) -> Vec<u8> {
        let mut missing = self.missing.keys().filter(|(of, _)| *of == table).peekable();
        let Some(mut row) = missing.peek().and_then(|_| serde_json::from_slice::<TableRow>(line).ok()) else {
            return line.to_vec();
        };
        missing.for_each(|(_, column)| _ = row.remove(column));
        json_bytes(&row)
    }

    /// Notes that `table` lacks the column that an error's `message` names, and says whether leaving it out can help.
    fn leave_out(&mut self, table: Route, message: &str, now_ms: i64) -> bool {
        let Some(column) = message.split('\'').nth(1) else { return false };
        if KEY_COLUMNS.contains(&column) || self.missing.len() >= MAX_MISSING {
            return false;
        }
        let is_new = self.missing.insert((table, column.into()), now_ms).is_none();
        if is_new {
            tracing::warn!(table, column, "the table lacks this column, so rows are sent without it");
        }
        is_new
    }
}

impl Protocol for Postgrest {
    fn capacity(&self) -> Capacity {
        Capacity { items: 500, bytes: 1 << 20, linger_ms: 250 }
    }

    fn encode(&self, item: Outgoing<'_>) -> (Route, Vec<u8>) {
        tables::encode(&item, |_, value| replace_nul(value))
    }

    fn request(&self, table: Route, parcels: &[Parcel], _: i64) -> Request {
        // One statement may not change a row twice, so only an item's last revision goes.
        let mut seen = BTreeSet::new();
        let mut latest = Vec::from_iter(parcels.iter().rev().filter(|parcel| seen.insert(parcel.identity())));
        latest.reverse();
        let lines = latest.iter().flat_map(|parcel| parcel.encoded.split(|byte| *byte == b'\n'));
        let rows = lines.map(|line| self.without_missing_columns(table, line)).collect::<Vec<_>>().join(&b',');

        let url = self.base.url(table, &[("on_conflict", &KEY_COLUMNS.join(","))]);
        let resolution = if tables::is_revised(table) { "merge-duplicates" } else { "ignore-duplicates" };
        let request = Request::post(url, "application/json", [b"[", &rows[..], b"]"].concat())
            .header("prefer", format!("resolution={resolution},return=minimal"));
        match &self.key {
            Some(key) => request.header("apikey", key).header("authorization", format!("Bearer {key}")),
            None => request,
        }
    }

    fn judge(&mut self, table: Route, response: &Response, now_ms: i64) -> Judgement {
        let usual = Judgement::usual(response, now_ms);
        if usual.verdict == Verdict::Delivered {
            self.missing.retain(|_, since_ms| (now_ms - *since_ms).abs() < MISSING_MEMORY_MS);
        }
        let error: Value = serde_json::from_slice(&response.body).unwrap_or_default();
        match error["code"].as_str().unwrap_or_default() {
            MISSING_COLUMN_CODE => {
                let can_go_on = self.leave_out(table, error["message"].as_str().unwrap_or_default(), now_ms);
                let again = Verdict::Continue { route: table, wait_ms: 0 };
                usual.with_verdict(if can_go_on { again } else { Verdict::Misconfigured })
            }
            // PostgreSQL's class 42 is about the schema and its rights, and not about a row.
            code if code.starts_with("42") => usual.with_verdict(Verdict::Misconfigured),
            _ => usual,
        }
    }
}

/// PostgreSQL can store no NUL, in text or in JSON.
fn replace_nul(value: &mut Value) {
    let clean = |text: &str| text.replace('\0', "\u{fffd}");
    match value {
        Value::String(text) if text.contains('\0') => *text = clean(text),
        Value::Array(elements) => elements.iter_mut().for_each(replace_nul),
        Value::Object(fields) => {
            if fields.keys().any(|key| key.contains('\0')) {
                *fields = std::mem::take(fields).into_iter().map(|(key, value)| (clean(&key), value)).collect();
            }
            fields.values_mut().for_each(replace_nul);
        }
        _ => {}
    }
}
