//! `serve`, `collector` and `aggregator`.

use std::{net::SocketAddr, path::PathBuf};

use axum::http::Uri;
use clap::Args;
use matchspool_collector::GrpcUplink;

use crate::{
    failure::Failure,
    services::{AggregatorService, CollectorService, Combined, Intake},
    settings::{AggregatorFlags, CollectorFlags, Context, ServiceFlags, secrets, values},
    signals,
    tls::{ClientTls, Identity},
};

#[derive(Debug, Args)]
pub(crate) struct Serve {
    #[command(flatten)]
    pub(super) service: ServiceFlags,
    #[command(flatten)]
    pub(super) collector: CollectorFlags,
    #[command(flatten)]
    pub(super) aggregator: AggregatorFlags,
}

#[derive(Debug, Args)]
pub(crate) struct Collector {
    /// The aggregator's intake
    #[arg(long, env = "MATCHSPOOL_FORWARD_TO", value_name = "URL", default_value = "http://127.0.0.1:7420", value_parser = values::http_url)]
    forward_to: Uri,

    /// A PEM certificate to show the aggregator, for mutual TLS
    #[arg(long, env = "MATCHSPOOL_LINK_CERT", value_name = "FILE")]
    link_cert: Option<PathBuf>,

    /// That certificate's PEM private key
    #[arg(long, env = "MATCHSPOOL_LINK_CERT_KEY", value_name = "FILE")]
    link_cert_key: Option<PathBuf>,

    #[command(flatten)]
    service: ServiceFlags,
    #[command(flatten)]
    collector: CollectorFlags,
}

#[derive(Debug, Args)]
pub(crate) struct Aggregator {
    /// Where collectors connect
    #[arg(long, env = "MATCHSPOOL_INTAKE_LISTEN", value_name = "ADDRESS", default_value = "127.0.0.1:7420", value_parser = values::address)]
    intake_listen: SocketAddr,

    /// Admit only collectors that show a certificate signed by one in this PEM file
    #[arg(long, env = "MATCHSPOOL_LINK_CLIENT_CA", value_name = "FILE")]
    link_client_ca: Option<PathBuf>,

    #[command(flatten)]
    service: ServiceFlags,
    #[command(flatten)]
    aggregator: AggregatorFlags,
}

impl Serve {
    pub(super) async fn run(self, context: &Context) -> Result<(), Failure> {
        let shutdown = signals::shutdown()?;
        Combined::prepare(context, &self.service, &self.collector, &self.aggregator, None)?.run(shutdown).await
    }
}

impl Collector {
    pub(super) async fn run(self, context: &Context) -> Result<(), Failure> {
        let shutdown = signals::shutdown()?;
        context.check_encrypted(&self.forward_to)?;
        let identity = match (self.link_cert, self.link_cert_key) {
            (Some(cert), Some(key)) => Some(Identity { cert, key }),
            (None, None) => None,
            _ => return Err(Failure::usage("--link-cert and --link-cert-key go together")),
        };
        let channel = ClientTls { identity, ..context.client_tls() }.channel(&self.forward_to);
        let channel = channel.map_err(|error| Failure::usage(format!("--forward-to: {error:#}")))?;
        let uplink = GrpcUplink::new(channel, secrets::link_key()?);
        CollectorService::prepare(context, &self.service, &self.collector, None, Default::default())?
            .run(uplink, shutdown)
            .await
    }
}

impl Aggregator {
    pub(super) async fn run(self, context: &Context) -> Result<(), Failure> {
        let shutdown = signals::shutdown()?;
        let intake = Intake { address: self.intake_listen, client_ca: self.link_client_ca };
        AggregatorService::prepare(context, &self.service, &self.aggregator, Some(intake), Default::default())?
            .run(shutdown)
            .await
    }
}
