//! The request headers that the routes read, besides the key.
#![expect(dead_code, reason = "these types only describe")]

use utoipa::IntoParams;

#[derive(IntoParams)]
#[into_params(parameter_in = Header)]
pub(crate) struct Signed {
    #[doc = "Unix milliseconds, within 5 minutes of the server's clock. \
             Required unless the key's signature setting is `none`."]
    #[param(rename = "X-Q3R-Timestamp", nullable = false)]
    timestamp: Option<i64>,

    #[doc = "The hex HMAC-SHA256 of the body as sent, or `v2=` and that of the timestamp, a dot and the body. \
             Required unless the key's signature setting is `none`."]
    #[param(rename = "X-Q3R-Signature", nullable = false)]
    signature: Option<String>,
}

#[derive(IntoParams)]
#[into_params(parameter_in = Header)]
pub(crate) struct Idempotent {
    #[doc = "Only the project's first request to this route with this key takes effect. \
             Without it the body's hash serves, except for pings."]
    #[param(rename = "Idempotency-Key", nullable = false)]
    key: Option<String>,
}
