//! An aggregator with its listeners.

use std::{net::SocketAddr, path::PathBuf, sync::Arc};

use anyhow::Context as _;
use futures_util::future::OptionFuture;
use matchspool_aggregator::{
    Aggregator, Config, Engine, ItemKind, SegmentSettings, otlp::MetricExport, replica, sinks::Sink,
};
use matchspool_cluster::{Member, Monitor, Settings};
use matchspool_collector::Collector;
use matchspool_proto::{Key, v1::link_service_server::SERVICE_NAME};
use matchspool_queue::FileDisk;
use matchspool_web::Gate;
use prometheus_client::registry::Registry;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use crate::{
    data_files::{ERASURE_LIST, SEGMENT_FOLDER, Service},
    failure::Failure,
    services::{
        Instance, admin, data_file,
        exports::{self, Change, Deliveries},
        health::{self, Registries},
        host_name,
        listener::Listener,
        reload::{AggregatorSettings, Running, RunningAggregator},
        transport::Client,
    },
    settings::{AggregatorFlags, Context, ServiceFlags, secrets},
    signals::Hangups,
};

pub(crate) struct AggregatorService {
    pub(crate) api: Listener,
    pub(super) running: RunningAggregator,
    pub(super) registry: Arc<Registry>,
    intake: Option<(Listener, Option<Key>)>,
    data_dir: PathBuf,
    deliveries: Deliveries,
    sink_changes: mpsc::Receiver<Change>,
    metrics: Option<(MetricExport, Client)>,
    member: Option<Member>,
}

/// How to reach the cluster that the aggregator is one of.
pub(crate) struct Membership {
    pub(crate) settings: Settings,
    pub(crate) monitors: Vec<Monitor>,
}

/// Where collectors in other processes connect.
pub(crate) struct Intake {
    pub(crate) address: SocketAddr,
    pub(crate) client_ca: Option<PathBuf>,
}

impl AggregatorService {
    /// Binds the listeners and opens the state. `collector` is the one in the same process, if there is one.
    pub(crate) fn prepare(
        context: &Context,
        service: &ServiceFlags,
        flags: &AggregatorFlags,
        intake: Option<Intake>,
        membership: Option<Membership>,
        collector: Option<&Collector>,
    ) -> Result<Self, Failure> {
        let (settings, site) = (AggregatorSettings::read(context, flags)?, flags.site(service)?);
        let (instance, metric_labels) = (Instance::with_aggregator(service), flags.metric_labels()?);
        let metrics = exports::metrics(context, flags.otlp.as_deref(), &instance)?;
        let api = Listener::bind("api", flags.api_listen, context, service, None)?;
        let intake = intake.map(|intake| intake.bind(context, service)).transpose()?;
        let dashboard_url = flags.dashboard_url(&api.url())?;
        let deliveries = Deliveries::prepare(context, flags, &instance, &dashboard_url)?;
        let has_links =
            deliveries.sinks().iter().any(|sink| sink.target.is_chat() || sink.kinds.contains(&ItemKind::Alert));
        if has_links && site.origin.is_none() && flags.api_listen.ip().is_unspecified() {
            tracing::warn!(
                "the links in alerts will begin with {dashboard_url}, which leads nowhere: set --public-url"
            );
        }

        let engine = open(service, flags, config(flags, &settings, deliveries.sinks()), membership.is_some())?;
        let aggregator = Aggregator::new(engine);
        #[cfg(feature = "sql")]
        let aggregator = aggregator.with_sql(crate::sql_process::command, sql_limits(flags));
        aggregator.set_metric_labels(metric_labels);
        let mut registry = Registry::default();
        aggregator.register_metrics(&mut registry);
        let member = membership
            .map(|it| Member::new(&aggregator, it.settings, it.monitors, host_name()).spooling_in(service.data_dir()));

        let (gate, (sender, sink_changes)) = (Gate::new(site, settings.policy.clone()), mpsc::channel(1));
        let running =
            RunningAggregator { aggregator, gate, flags: flags.clone(), instance, dashboard_url, sink_changes: sender };
        running.apply(settings, collector);
        let (registry, data_dir) = (Arc::new(registry), service.data_dir());
        Ok(Self { api, running, registry, intake, data_dir, deliveries, sink_changes, metrics, member })
    }

    pub(crate) fn aggregator(&self) -> &Aggregator {
        &self.running.aggregator
    }

    /// Runs it as the only service of its process.
    pub(crate) async fn run_alone(
        self,
        context: &Context,
        hangups: Hangups,
        shutdown: CancellationToken,
    ) -> Result<(), Failure> {
        let (running, registries) =
            (Running { aggregator: Some(self.running.clone()), collector: None }, vec![self.registry.clone()]);
        running.reload_during(context, hangups, self.run(None, registries, shutdown)).await
    }

    /// `collector` is the one in the same process, if there is one.
    pub(super) async fn run(
        self,
        collector: Option<Collector>,
        registries: Registries,
        shutdown: CancellationToken,
    ) -> Result<(), Failure> {
        let Self { api, running, intake, data_dir, deliveries, sink_changes, metrics, member, .. } = self;
        let RunningAggregator { aggregator, gate, .. } = running;
        let watched = aggregator.clone();
        let trouble = move || watched.trouble();
        let other_routes = admin::aggregator_routes(aggregator.clone(), collector, data_dir, &gate)
            .merge(health::http_routes(trouble.clone(), registries, &gate));
        let api_routes = gate.mount(other_routes.merge(aggregator.guarded_api_routes(&gate)));
        let intake = intake.map(|(listener, key)| {
            health::with_grpc_health(aggregator.link_routes(key), SERVICE_NAME, trouble)
                .map(|routes| (listener, routes))
        });

        let stopped = CancellationToken::new();
        let intake = intake.transpose()?.map(|(listener, routes)| listener.serve(routes, stopped.clone()));
        let running = async {
            let _then_stop_listening = stopped.clone().drop_guard();
            let in_cluster = async {
                let Some(member) = member else { return Ok(()) };
                Ok(tokio::spawn(member.run(shutdown.clone())).await??)
            };
            tokio::try_join!(
                async { aggregator.clone().run(shutdown.clone()).await.map_err(Failure::from) },
                in_cluster
            )
        };
        let exporting = async {
            let Some((settings, client)) = metrics else { return Ok(()) };
            Ok(tokio::spawn(aggregator.clone().export_metrics(settings, client, stopped.clone())).await??)
        };
        let running = async {
            let _stop_listening_if_any_dies = stopped.clone().drop_guard();
            tokio::try_join!(running, deliveries.run(&aggregator, sink_changes, stopped.clone()), exporting).map(drop)
        };
        let (outcome, (), _) =
            tokio::join!(running, api.serve(api_routes, stopped.clone()), OptionFuture::from(intake));
        outcome
    }
}

fn config(flags: &AggregatorFlags, settings: &AggregatorSettings, sinks: Vec<Sink>) -> Config {
    Config {
        rules: settings.rules.clone(),
        projects: settings.projects.clone(),
        match_grace: flags.match_grace,
        max_open_matches: flags.max_open_matches,
        quota_bytes: flags.state_quota,
        retention: settings.retention.clone(),
        sinks,
        max_metric_series: usize::try_from(flags.max_metric_series).unwrap_or(usize::MAX),
    }
}

fn open(service: &ServiceFlags, flags: &AggregatorFlags, config: Config, is_member: bool) -> Result<Engine, Failure> {
    let path = data_file(service, Service::Aggregator.file_name())?;
    let (disk, list_disk) = (FileDisk::new(&path), FileDisk::new(path.with_file_name(ERASURE_LIST)));
    let mut segments = SegmentSettings::in_folder(path.with_file_name(SEGMENT_FOLDER));
    (segments.object_store, segments.interval) = (flags.object_store.clone(), flags.seal_interval);
    let engine =
        Engine::open_with_segments(disk, list_disk, &segments, config, jiff::Timestamp::now().as_millisecond())
            .with_context(|| format!("cannot open {}", path.display()))?;
    if !is_member {
        replica::leave(&engine).with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(engine)
}

#[cfg(feature = "sql")]
fn sql_limits(flags: &AggregatorFlags) -> matchspool_aggregator::SqlLimits {
    let mut limits = matchspool_aggregator::SqlLimits::default();
    (limits.time, limits.memory_bytes, limits.rows) =
        (flags.max_query_time, flags.max_query_memory, flags.max_query_rows);
    limits.at_once = usize::try_from(flags.max_queries).unwrap_or(usize::MAX);
    limits
}

impl Intake {
    fn bind(self, context: &Context, service: &ServiceFlags) -> Result<(Listener, Option<Key>), Failure> {
        let key = secrets::link_key()?;
        if key.is_none() && self.client_ca.is_none() && !self.address.ip().is_loopback() {
            return Err(Failure::usage(format!(
                "--intake-listen {} is off loopback: set {}",
                self.address,
                secrets::LINK_KEY
            )));
        }
        Ok((Listener::bind("intake", self.address, context, service, self.client_ca)?, key))
    }
}
