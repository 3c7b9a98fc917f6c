//! ClickHouse's HTTP interface.

use http::Uri;
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::{base_url::BaseUrl, tables};
use crate::{
    judgement::{Judgement, Route, Verdict},
    sinks::{
        outgoing::Outgoing,
        protocol::{Capacity, Parcel, Protocol, join},
    },
    transport::{Request, Response},
};

/// The codes of errors that some value of some row causes: it cannot be parsed, or is out of range.
const BAD_ROW_CODES: [u32; 12] = [6, 26, 27, 38, 41, 53, 69, 70, 72, 117, 321, 349];

/// The codes of errors that pass: too many queries, out of memory, a replica that is read-only, too many parts.
const BUSY_CODES: [u32; 4] = [202, 241, 242, 252];

/// Where in ClickHouse rows go, and as whom.
#[derive(Clone, Default)]
pub struct ClickHouseLogin {
    /// The database; the user's default if there is none.
    pub database: Option<String>,
    /// The user; `default` if there is none.
    pub user: Option<String>,
    /// That user's password.
    pub password: Option<String>,
}

pub(in crate::sinks) struct ClickHouse {
    base: BaseUrl,
    login: ClickHouseLogin,
}

impl ClickHouse {
    pub(in crate::sinks) fn new(url: &Uri, login: ClickHouseLogin) -> Self {
        Self { base: BaseUrl::new(url, ""), login }
    }
}

impl Protocol for ClickHouse {
    fn capacity(&self) -> Capacity {
        // Each insert makes a part on disk, so ClickHouse asks for few and large ones.
        Capacity { items: 20_000, bytes: 8 << 20, linger_ms: 1000 }
    }

    fn encode(&self, item: Outgoing<'_>) -> (Route, Vec<u8>) {
        // The tables keep nested values as JSON text, and ClickHouse reads a time only in its own spelling.
        tables::encode(&item, |column, value| match value {
            Value::Object(_) | Value::Array(_) => *value = value.to_string().into(),
            Value::String(time) if column.ends_with("time") => *time = time.trim_end_matches('Z').replace('T', " "),
            _ => {}
        })
    }

    fn request(&self, table: Route, parcels: &[Parcel], _: i64) -> Request {
        let token = parcels.iter().fold(Sha256::new(), |token, parcel| token.chain_update(&parcel.idempotency_key));
        let (query, token) = (format!("INSERT INTO {table} FORMAT JSONEachRow"), hex::encode(token.finalize()));
        let mut parameters = vec![("query", query.as_str()), ("insert_deduplication_token", &token)];
        parameters.extend(self.login.database.as_deref().map(|database| ("database", database)));

        let mut request = Request::post(self.base.url("", &parameters), "application/x-ndjson", join(parcels, b"\n"));
        if self.login.user.is_some() || self.login.password.is_some() {
            request = request
                .header("x-clickhouse-user", self.login.user.as_deref().unwrap_or("default"))
                .header("x-clickhouse-key", self.login.password.as_deref().unwrap_or_default());
        }
        request
    }

    fn judge(&mut self, _: Route, response: &Response, now_ms: i64) -> Judgement {
        let usual = Judgement::usual(response, now_ms);
        match response.header("x-clickhouse-exception-code").and_then(|code| code.parse().ok()) {
            Some(code) if BAD_ROW_CODES.contains(&code) => usual.with_verdict(Verdict::Refused),
            Some(code) if BUSY_CODES.contains(&code) => usual.with_verdict(Verdict::Unavailable),
            // Any other 400 is about the query, which is the same for every row.
            Some(_) if usual.verdict == Verdict::Refused => usual.with_verdict(Verdict::Misconfigured),
            Some(_) if usual.verdict == Verdict::Delivered => usual.with_verdict(Verdict::Failed),
            _ => usual,
        }
    }
}
