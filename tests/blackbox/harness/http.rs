//! Blocking HTTP requests.

use reqwest::{Client, RequestBuilder, header::HeaderMap};
use serde_json::Value;

use super::{PATIENCE, block_on};

#[derive(Debug)]
pub(crate) struct Answer {
    pub(crate) status: u16,
    pub(crate) headers: HeaderMap,
    pub(crate) text: String,
}

impl Answer {
    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.text).unwrap_or_else(|_| panic!("not JSON: {self:?}"))
    }
}

/// Sends the request that `build` makes. The client trusts no certificate.
pub(crate) fn http(build: impl FnOnce(&Client) -> RequestBuilder) -> Answer {
    block_on(async {
        let client = Client::builder().no_proxy().timeout(PATIENCE).tls_certs_only([]).build().unwrap();
        let response = build(&client).send().await.unwrap();
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        Answer { status, headers, text: response.text().await.unwrap() }
    })
}

pub(crate) fn get(url: &str) -> Answer {
    http(|client| client.get(url))
}

#[track_caller]
pub(crate) fn get_json(url: &str) -> Value {
    let answer = get(url);
    assert_eq!(answer.status, 200, "{url}: {}", answer.text);
    answer.json()
}
