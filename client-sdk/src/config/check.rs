//! Checking the settings as a whole, and filling in what follows from the machine.

use std::{net::IpAddr, time::Duration};

use matchspool_proto::{
    Key,
    limits::{MAX_LABELS, MAX_NAME_BYTES},
    v1::Server,
};
use tonic::transport::{Endpoint, Uri};

use super::{Config, mistake::EndpointError};
use crate::{ConfigError, os};

impl Config {
    /// Finds every mistake that would keep the SDK from starting, without starting it.
    pub fn validate(&self) -> Result<(), ConfigError> {
        if self.tuning.enabled { self.check().map(drop) } else { Ok(()) }
    }

    /// The key and the endpoints, or everything that is wrong.
    pub(crate) fn check(&self) -> Result<(Key, Vec<Endpoint>), ConfigError> {
        let mut problems = self.out_of_range();
        let mut endpoints = Vec::new();
        for url in &self.places.endpoints {
            match self.check_endpoint(url) {
                Ok(endpoint) => endpoints.push(endpoint),
                Err(problem) => problems.push(problem.to_string()),
            }
        }
        if self.places.endpoints.is_empty() {
            problems.push("endpoint: none is given".to_owned());
        }

        match self.key.as_ref().map(|secret| Key::new(&secret.0)) {
            Some(Ok(key)) if problems.is_empty() => return Ok((key, endpoints)),
            Some(Ok(_)) => {}
            Some(Err(error)) => problems.push(format!("api_key: {error}")),
            None => problems.push("no key is given: set MATCHSPOOL_API_KEY or MATCHSPOOL_API_KEY_FILE".to_owned()),
        }
        Err(ConfigError::all(problems))
    }

    pub(crate) fn server(&self) -> Server {
        let tuning = &self.tuning;
        let or = |given: &str, default: &str| if given.is_empty() { default } else { given }.to_owned();
        let host_name = os::host_name();
        let id = or(&tuning.server_id, &host_name);
        Server {
            name: or(&tuning.server_name, &id),
            id,
            host: or(&tuning.host, &host_name),
            build: tuning.build.clone(),
            environment: tuning.environment.clone(),
            labels: self.labels.clone().into_iter().collect(),
        }
    }

    fn out_of_range(&self) -> Vec<String> {
        let tuning = &self.tuning;
        let millis = |duration: Duration| duration.as_secs_f64() * 1e3;
        let day = 86_400_000.0;
        let ranges = [
            ("timeout_ms", millis(tuning.timeout), 1.0, day),
            ("batch_interval_ms", millis(tuning.batch_interval), 1.0, day),
            ("max_backoff_ms", millis(tuning.max_backoff), 1.0, day),
            ("heartbeat_interval_ms", millis(tuning.heartbeat_interval), 1.0, day),
            ("spool_bytes", tuning.spool_bytes as f64, 65_536.0, 2f64.powi(40)),
            ("memory_bytes", tuning.memory_bytes as f64, 65_536.0, 2f64.powi(40)),
            ("tick_rate_hz", tuning.tick_rate_hz, 0.0, 1e6),
            ("tick_rate_frames", tuning.tick_rate_frames as f64, 1.0, 1e5),
            ("spike_factor", tuning.spike_factor, 1.0, 1e6),
            ("burst_frames", tuning.burst_frames as f64, 1.0, 1000.0),
            ("max_long_tasks", tuning.max_long_tasks as f64, 1.0, 1e5),
            ("ring_frames", tuning.ring_frames as f64, 1.0, 20_000.0),
            ("ring_seconds", tuning.ring_seconds as f64, 1.0, 3600.0),
            ("the number of labels", self.labels.len() as f64, 0.0, MAX_LABELS as f64),
        ];
        let numbers = ranges
            .into_iter()
            .filter(|(_, value, min, max)| !(min..=max).contains(&value))
            .map(|(name, value, min, max)| format!("{name}: {value} is not between {min} and {max}"));

        let names = [
            ("server_id", &tuning.server_id),
            ("server_name", &tuning.server_name),
            ("host", &tuning.host),
            ("build", &tuning.build),
            ("environment", &tuning.environment),
        ];
        let labels = self.labels.iter().flat_map(|(key, value)| [("labels", key), ("labels", value)]);
        let texts = names
            .into_iter()
            .chain(labels)
            .filter(|(_, text)| text.len() > MAX_NAME_BYTES)
            .map(|(name, text)| format!("{name}: {} bytes is over the limit of {MAX_NAME_BYTES}", text.len()));
        numbers.chain(texts).collect()
    }

    fn check_endpoint(&self, url: &str) -> Result<Endpoint, EndpointError> {
        if url.contains('@') {
            return Err(EndpointError::HasCredentials);
        }
        let malformed = || EndpointError::Malformed(url.into());
        let uri: Uri = url.parse().map_err(|_| malformed())?;
        let host = uri.host().filter(|host| !host.is_empty()).ok_or_else(malformed)?;
        if uri.port().is_none() && uri.authority().is_some_and(|authority| authority.as_str() != host) {
            return Err(malformed());
        }
        let host = host.trim_matches(['[', ']']);

        // The pings find a dead peer while nothing is in flight.
        let endpoint = Endpoint::from(uri.clone())
            .connect_timeout(self.tuning.timeout)
            .http2_keep_alive_interval(Duration::from_secs(60))
            .keep_alive_timeout(Duration::from_secs(20));
        match uri.scheme_str() {
            Some("http") if self.tuning.allow_plaintext || is_loopback(host) => Ok(endpoint),
            Some("http") => Err(EndpointError::PlainText(url.into())),
            Some("https") => self.with_tls(endpoint, host),
            _ => Err(malformed()),
        }
    }

    #[cfg(feature = "tls")]
    fn with_tls(&self, endpoint: Endpoint, host: &str) -> Result<Endpoint, EndpointError> {
        use tonic::transport::{Certificate, ClientTlsConfig};

        let tls = ClientTlsConfig::new().domain_name(host);
        let tls = match &self.places.ca_file {
            Some(path) => {
                let unreadable = |cause| EndpointError::UnreadableCaFile { path: path.clone(), cause };
                let pem = std::fs::read_to_string(path).map_err(unreadable)?;
                if !pem.contains("-----BEGIN CERTIFICATE-----") {
                    return Err(EndpointError::NoCertificate(path.clone()));
                }
                tls.ca_certificate(Certificate::from_pem(pem))
            }
            None => tls.with_native_roots(),
        };
        endpoint.tls_config(tls).map_err(EndpointError::Tls)
    }

    #[cfg(not(feature = "tls"))]
    fn with_tls(&self, _: Endpoint, host: &str) -> Result<Endpoint, EndpointError> {
        Err(EndpointError::TlsNotBuilt { host: host.into() })
    }
}

fn is_loopback(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost") || host.parse::<IpAddr>().is_ok_and(|ip| ip.to_canonical().is_loopback())
}

#[cfg(test)]
mod tests {
    use super::*;

    const KEY: &str = "0123456789abcdef";

    #[test]
    fn plain_text_off_loopback_needs_a_setting() {
        for url in ["http://localhost:1", "http://127.0.0.2:1", "http://[::1]:1"] {
            assert!(Config::new(url, KEY).check().is_ok(), "{url}");
        }
        let remote = Config::new("http://collector.example:7410", KEY);
        assert!(remote.check().unwrap_err().to_string().contains("MATCHSPOOL_ALLOW_PLAINTEXT"));
        assert!(remote.allow_plaintext(true).check().is_ok());
    }

    #[test]
    fn all_mistakes_come_at_once_and_without_secrets() {
        let endpoints = "localhost:7410, http://localhost:99999, http://me:hunter2@localhost";
        let error = Config::new(endpoints, "hunter2").spike_factor(f64::NAN).check().unwrap_err();
        assert_eq!(error.problems().len(), 5, "{error}");
        assert!(!error.to_string().contains("hunter2"));
    }
}
