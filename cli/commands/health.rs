//! `health`: a health check for an image that has no shell and no curl.

use std::{net::SocketAddr, time::Duration};

use clap::{Args, ValueEnum};
use reqwest::Method;

use crate::{
    commands::print,
    failure::Failure,
    own_listener::OwnListener,
    settings::{Context, values},
};

/// Under the five seconds that the images' health check allows, so that the cause gets printed.
const TIMEOUT: Duration = Duration::from_secs(4);

#[derive(Debug, Args)]
pub(crate) struct Health {
    /// Which to ask; `serve` answers as both
    service: Service,

    /// Ask only whether it is alive, not whether it is ready for data
    #[arg(long)]
    live: bool,

    /// The aggregator's API listener
    #[arg(long, env = "MATCHSPOOL_API_LISTEN", value_name = "ADDRESS", default_value = "127.0.0.1:7421", value_parser = values::address)]
    api_listen: SocketAddr,

    #[command(flatten)]
    listener: OwnListener,
}

#[derive(Debug, Clone, Copy, ValueEnum)]
enum Service {
    Collector,
    Aggregator,
}

impl Health {
    pub(super) async fn run(self, context: &Context) -> Result<(), Failure> {
        let address = match self.service {
            Service::Collector => self.listener.http_listen,
            Service::Aggregator => self.api_listen,
        };
        let (path, verdict) = if self.live { ("/healthz", "alive") } else { ("/readyz", "ready") };
        self.listener.client(address, TIMEOUT, context)?.ask(Method::GET, path, None).await?;
        print(verdict)
    }
}
