//! PostgREST, and so Supabase: one idempotent insert for each table's rows.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::sinks::{
    Request, Response,
    http::Base,
    protocol::{Capacity, Judgement, Outgoing, Parcel, Protocol, Route, Verdict, json_bytes},
    tables::{self, TableRow},
};

/// The columns that name a row, without which nothing can be inserted.
const KEY_COLUMNS: [&str; 2] = ["project", "id"];

/// After this, a column that was missing is tried again, in case it has been added.
const MISSING_MEMORY_MS: i64 = 10 * 60 * 1000;

/// More than any table has, so that a receiver cannot keep a request going round.
const MAX_MISSING: usize = 64;

pub(super) struct Postgrest {
    base: Base,
    key: Option<String>,
    /// By table and column: when it was reported missing.
    missing: BTreeMap<(Route, String), i64>,
}

impl Postgrest {
    pub(super) fn new(base: Base, key: Option<String>) -> Self {
        Self { base, key, missing: BTreeMap::new() }
    }

    fn strip(&self, table: Route, line: &[u8]) -> Vec<u8> {
        let mut missing = self.missing.keys().filter(|(of, _)| *of == table).peekable();
        let Some(mut row) = missing.peek().and_then(|_| serde_json::from_slice::<TableRow>(line).ok()) else {
            return line.to_vec();
        };
        missing.for_each(|(_, column)| _ = row.remove(column));
        json_bytes(&row.into())
    }
}

impl Protocol for Postgrest {
    fn capacity(&self) -> Capacity {
        Capacity { items: 500, bytes: 1 << 20, linger_ms: 250 }
    }

    fn encode(&self, item: Outgoing<'_>) -> (Route, Vec<u8>) {
        tables::encode(item, |_, value| replace_nul(value))
    }

    fn request(&self, table: Route, parcels: &[Parcel], _: i64) -> Request {
        // One statement may not change a row twice, so only an item's last revision goes.
        let mut seen = BTreeSet::new();
        let mut latest = Vec::from_iter(parcels.iter().rev().filter(|parcel| seen.insert(parcel.digest())));
        latest.reverse();
        let lines = latest.iter().flat_map(|parcel| parcel.encoded.split(|byte| *byte == b'\n'));
        let rows = lines.map(|line| self.strip(table, line)).collect::<Vec<_>>().join(&b',');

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
            "PGRST204" => {
                let column = error["message"].as_str().and_then(|message| message.split('\'').nth(1));
                let column = column.filter(|it| !KEY_COLUMNS.contains(it) && self.missing.len() < MAX_MISSING);
                if column.is_none_or(|column| self.missing.insert((table, column.into()), now_ms).is_some()) {
                    return usual.but(Verdict::Misconfigured);
                }
                tracing::warn!(table, column, "the table lacks this column, so rows are sent without it");
                usual.but(Verdict::Continue { route: table, wait_ms: 0 })
            }
            // PostgreSQL's class 42 is about the schema and its rights, and not about a row.
            code if code.starts_with("42") => usual.but(Verdict::Misconfigured),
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
