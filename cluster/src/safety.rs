//! The ways in which a NATS setup can lose messages that it has acked.

use std::time::Duration;

use serde_json::Value;

const MONITOR_TIMEOUT: Duration = Duration::from_secs(5);

/// Earlier releases can lose a stream when processes crash.
const SAFE_VERSION: [u64; 3] = [2, 10, 23];
const SAFE_REPLICAS: usize = 3;

/// A server's monitoring endpoint, which alone tells whether the server fsyncs.
#[derive(Debug, Clone)]
pub struct Monitor {
    /// Such as `http://host:8222`.
    pub url: String,
    /// What asks it.
    pub client: reqwest::Client,
}

/// What any client can see.
pub(crate) fn weaknesses(version: &str, replicas: usize) -> Vec<String> {
    let numbers: Vec<u64> = version.split(['.', '-']).map_while(|number| number.parse().ok()).collect();
    let old = (numbers[..] < SAFE_VERSION[..]).then(|| format!("NATS is {version}; use 2.10.23 or later"));
    let few =
        (replicas < SAFE_REPLICAS).then(|| format!("the streams have {replicas} of the 3 replicas that are safe"));
    old.into_iter().chain(few).collect()
}

/// What only the monitors tell.
pub(crate) async fn syncing_weaknesses(monitors: &[Monitor]) -> Vec<String> {
    if monitors.is_empty() {
        return vec!["without --nats-monitor, nothing shows that NATS has sync_interval: always".into()];
    }
    let checks = monitors.iter().map(async |Monitor { url: monitor, client }| {
        let request = client.get(format!("{}/varz", monitor.trim_end_matches('/'))).timeout(MONITOR_TIMEOUT);
        let Ok(settings) = async { request.send().await?.error_for_status()?.json::<Value>().await }.await else {
            return Some(format!("{monitor} does not say whether its server has sync_interval: always"));
        };
        (settings["jetstream"]["config"]["sync_always"] != true)
            .then(|| format!("the server at {monitor} acks before it fsyncs; set sync_interval: always"))
    });
    futures_util::future::join_all(checks).await.into_iter().flatten().collect()
}

/// Logs the weaknesses that are not `known`.
pub(crate) fn warn_of_new(weaknesses: &[String], known: &[String]) {
    for cause in weaknesses.iter().filter(|cause| !known.contains(cause)) {
        tracing::warn!(cause, "NATS may lose what it has acked");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_compare_as_numbers() {
        let counts = ["2.10.9", "2.10.22", "2.10.23", "2.11.0-beta.2", "3.0.0"].map(|it| weaknesses(it, 3).len());
        assert_eq!(counts, [1, 1, 0, 0, 0]);
        assert_eq!(weaknesses("2.10.23", 2), ["the streams have 2 of the 3 replicas that are safe"]);
    }
}
