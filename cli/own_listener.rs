//! How a command reaches the service that runs beside it, given nothing but that service's own settings.
//!
//! The service's certificate seldom names loopback. So it is not checked against a name and an authority, but must be
//! the very one in the service's file.

use std::{
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use anyhow::{anyhow, ensure};
use axum::http::Uri;
use clap::Args;
use reqwest::{Client, Method, RequestBuilder, redirect::Policy};
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, SignatureScheme,
    client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
    crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature},
    pki_types::{CertificateDer, ServerName, UnixTime},
};

use crate::{
    failure::Failure,
    settings::{Context, values},
    tls,
};

#[derive(Debug, Args)]
pub(crate) struct OwnListener {
    /// The collector's HTTP listener
    #[arg(long, env = "MATCHSPOOL_HTTP_LISTEN", value_name = "ADDRESS", default_value = "127.0.0.1:7411", value_parser = values::address)]
    pub(crate) http_listen: SocketAddr,

    /// The service's PEM certificate, if it has one
    #[arg(long, env = "MATCHSPOOL_TLS_CERT", value_name = "FILE")]
    tls_cert: Option<PathBuf>,

    /// The listener's URL, for a service on another machine
    #[arg(long, value_name = "URL", value_parser = values::http_url)]
    url: Option<Uri>,
}

/// A client for short requests to one listener.
pub(crate) struct ListenerClient {
    pub(crate) url: Uri,
    client: Client,
}

impl OwnListener {
    /// A client of what listens on `address`, unless `--url` names another. Each answer may take `timeout`.
    pub(crate) fn client(
        &self,
        address: SocketAddr,
        timeout: Duration,
        context: &Context,
    ) -> Result<ListenerClient, Failure> {
        let (url, tls) = match (&self.url, &self.tls_cert) {
            (Some(url), _) => (url.clone(), context.client_tls().config()),
            (None, None) => (format!("http://{}", reachable(address)).parse()?, context.client_tls().config()),
            (None, Some(path)) => (format!("https://{}", reachable(address)).parse()?, trusting_only(path)),
        };
        if url.authority().is_some_and(|authority| authority.as_str().contains('@')) {
            return Err(Failure::usage("--url takes no password"));
        }
        let tls = tls.map_err(|error| Failure::usage(format!("{error:#}")))?;
        let client = Client::builder().tls_backend_preconfigured(tls).no_proxy().redirect(Policy::none());
        Ok(ListenerClient { url, client: client.timeout(timeout).build()? })
    }
}

impl ListenerClient {
    /// The body of a successful answer. Any other is an error that quotes its start.
    pub(crate) async fn ask(&self, method: Method, path: &str, token: Option<&str>) -> anyhow::Result<String> {
        let url = format!("{}{path}", self.url.to_string().trim_end_matches('/'));
        let request = token.into_iter().fold(self.client.request(method, &url), RequestBuilder::bearer_auth);
        let unanswered = |error| anyhow!("{url} does not answer: {}", anyhow::Error::from(error).root_cause());
        let response = request.send().await.map_err(unanswered)?;
        let (status, body) = (response.status(), response.text().await.map_err(unanswered)?);
        ensure!(status.is_success(), "{url} answered {status}: {:.200}", body.lines().next().unwrap_or_default());
        Ok(body)
    }
}

fn reachable(mut address: SocketAddr) -> SocketAddr {
    if address.ip().is_unspecified() {
        address.set_ip(if address.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() });
    }
    address
}

fn trusting_only(certificate: &Path) -> anyhow::Result<ClientConfig> {
    let provider = tls::provider();
    let pinned = Pinned { chain: tls::chain(certificate)?, algorithms: provider.signature_verification_algorithms };
    let builder = ClientConfig::builder_with_provider(provider.into()).with_safe_default_protocol_versions()?;
    Ok(builder.dangerous().with_custom_certificate_verifier(Arc::new(pinned)).with_no_client_auth())
}

#[derive(Debug)]
struct Pinned {
    chain: Vec<CertificateDer<'static>>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Pinned {
    fn verify_server_cert(
        &self,
        shown: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        match self.chain.first() == Some(shown) {
            true => Ok(ServerCertVerified::assertion()),
            false => Err(CertificateError::UnknownIssuer.into()),
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
