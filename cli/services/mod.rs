//! Starting and stopping the services. They are libraries; this gives them their sockets, files and settings.

mod admin;
mod aggregator;
mod collector;
mod exports;
mod guard;
mod health;
mod listener;

use std::{path::PathBuf, time::Duration};

pub(crate) use aggregator::{AggregatorService, Intake, Membership};
use anyhow::Context as _;
pub(crate) use collector::CollectorService;
use matchspool_aggregator::Aggregator;
use matchspool_collector::Uplink;
use matchspool_proto::v1::ForwardRequest;
use tokio_util::sync::CancellationToken;

use crate::{
    failure::Failure,
    settings::{self, AggregatorFlags, CollectorFlags, Context, ServiceFlags},
};

/// How long open connections get to finish once a service has stopped.
const CONNECTION_DRAIN_TIME: Duration = Duration::from_secs(2);

/// A collector and an aggregator in one process, bound and ready to run.
pub(crate) struct Combined {
    pub(crate) collector: CollectorService,
    pub(crate) aggregator: AggregatorService,
}

/// Skips the socket between the two.
struct InProcess(Aggregator);

impl Combined {
    /// `extra_key` is accepted for the default project besides the configured keys, and no key file is made.
    pub(crate) fn prepare(
        context: &Context,
        service: &ServiceFlags,
        collector: &CollectorFlags,
        aggregator: &AggregatorFlags,
        extra_key: Option<String>,
    ) -> Result<Self, Failure> {
        let registry = health::SharedRegistry::default();
        let combined = Self {
            aggregator: AggregatorService::prepare(context, service, aggregator, None, None, registry.clone())?,
            collector: CollectorService::prepare(context, service, collector, extra_key, registry)?,
        };
        combined.collector.collector.set_rules(settings::load_rules(aggregator.rules.as_deref())?);
        Ok(combined)
    }

    /// The aggregator stops last, so that the collector can empty its queue into it.
    pub(crate) async fn run(self, shutdown: CancellationToken) -> Result<(), Failure> {
        let aggregator = self.aggregator.aggregator.clone();
        let collector = Some(self.collector.collector.clone());
        let collector_stopped = CancellationToken::new();
        let collecting = async {
            let _then_stop_the_aggregator = collector_stopped.clone().drop_guard();
            self.collector.run(InProcess(aggregator.clone()), Some(aggregator), shutdown).await
        };
        tokio::try_join!(collecting, self.aggregator.run(collector, collector_stopped.clone())).map(drop)
    }
}

impl Uplink for InProcess {
    async fn forward(&mut self, request: ForwardRequest) -> Result<(), String> {
        self.0.intake(request).await
    }
}

/// The path of a file in the data folder, which is made, private to its owner, if it is not there.
fn data_file(service: &ServiceFlags, name: &str) -> Result<PathBuf, Failure> {
    let folder = service.data_dir();
    private_folder(&folder).with_context(|| format!("cannot use the data folder {}", folder.display()))?;
    Ok(folder.join(name))
}

pub(crate) fn private_folder(path: &std::path::Path) -> std::io::Result<()> {
    let mut builder = std::fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}
