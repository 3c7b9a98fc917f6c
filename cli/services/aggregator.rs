//! An aggregator with its listeners.

use std::{net::SocketAddr, path::PathBuf};

use anyhow::Context as _;
use matchspool_aggregator::{Aggregator, Config, Engine, SegmentSettings, replica};
use matchspool_cluster::{Member, Monitor, Settings};
use matchspool_collector::Collector;
use matchspool_proto::{Key, v1::link_service_server::SERVICE_NAME};
use matchspool_queue::FileDisk;
use tokio_util::sync::CancellationToken;

use crate::{
    data_files::{ERASURE_LIST, SEGMENT_FOLDER, Service},
    failure::Failure,
    services::{
        admin, data_file,
        exports::Exports,
        guard,
        health::{self, SharedRegistry},
        listener::Listener,
    },
    settings::{self, AggregatorFlags, ConfigFile, Context, ServiceFlags, secrets},
    signals,
};

pub(crate) struct AggregatorService {
    pub(crate) aggregator: Aggregator,
    pub(crate) api: Listener,
    admin_token: Option<String>,
    intake: Option<(Listener, Option<Key>)>,
    registry: SharedRegistry,
    data_dir: PathBuf,
    config_path: Option<PathBuf>,
    exports: Exports,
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
    /// Binds the listeners and opens the state.
    pub(crate) fn prepare(
        context: &Context,
        service: &ServiceFlags,
        flags: &AggregatorFlags,
        intake: Option<Intake>,
        membership: Option<Membership>,
        registry: SharedRegistry,
    ) -> Result<Self, Failure> {
        let mut config = Self::config(context, flags)?;
        let admin_token = Self::admin_token(flags)?;
        let exports = Exports::prepare(context, service, flags, &mut config.sinks)?;
        let api = Listener::bind("api", flags.api_listen, context, service, None)?;
        let intake = intake.map(|intake| intake.bind(context, service)).transpose()?;

        let path = data_file(service, Service::Aggregator.file_name())?;
        let (disk, list_disk) = (FileDisk::new(&path), FileDisk::new(path.with_file_name(ERASURE_LIST)));
        let mut segments = SegmentSettings::in_folder(path.with_file_name(SEGMENT_FOLDER));
        (segments.object_store, segments.interval) = (flags.object_store.clone(), flags.seal_interval);
        let engine =
            Engine::open_with_segments(disk, list_disk, &segments, config, jiff::Timestamp::now().as_millisecond())
                .with_context(|| format!("cannot open {}", path.display()))?;
        set_projects(&engine, &context.file)?;
        if membership.is_none() {
            replica::leave(&engine).with_context(|| format!("cannot write {}", path.display()))?;
        }
        let aggregator = Aggregator::new(engine);
        #[cfg(feature = "sql")]
        let aggregator = aggregator.with_sql(crate::sql_process::command, sql_limits(flags));
        let member = membership.map(|it| Member::new(&aggregator, it.settings, it.monitors, host_name()));
        let (data_dir, config_path) = (service.data_dir(), context.file.path.clone());
        Ok(Self { aggregator, member, api, admin_token, intake, registry, data_dir, config_path, exports })
    }

    pub(crate) fn admin_token(flags: &AggregatorFlags) -> Result<Option<String>, Failure> {
        let token = secrets::key_from_env(secrets::ADMIN_TOKEN)?;
        if token.is_none() && !flags.api_listen.ip().is_loopback() {
            return Err(Failure::usage(format!(
                "--api-listen {} is off loopback: set {}",
                flags.api_listen,
                secrets::ADMIN_TOKEN
            )));
        }
        Ok(token)
    }

    /// Reads every setting and file that the aggregator itself needs.
    pub(crate) fn config(context: &Context, flags: &AggregatorFlags) -> Result<Config, Failure> {
        Ok(Config {
            rules: settings::load_rules(flags.rules.as_deref())?,
            projects: context.file.projects.for_aggregator()?,
            match_grace: flags.match_grace,
            max_open_matches: flags.max_open_matches,
            quota_bytes: flags.state_quota,
            retention: context.file.retention.clone(),
            sinks: context.sinks(flags)?,
            max_metric_series: usize::try_from(flags.max_metric_series).unwrap_or(usize::MAX),
        })
    }

    /// `collector` is the one in the same process, if there is one.
    pub(crate) async fn run(self, collector: Option<Collector>, shutdown: CancellationToken) -> Result<(), Failure> {
        let Self { aggregator, api, admin_token, intake, registry, data_dir, config_path, exports, member } = self;
        // A collector in the same process reloads for both.
        if collector.is_none() {
            let reloading = aggregator.clone();
            signals::on_hangup(move || {
                match ConfigFile::reload(config_path.as_deref())
                    .and_then(|file| set_projects(reloading.engine(), &file))
                {
                    Ok(()) => tracing::info!("reloaded the projects"),
                    Err(failure) => tracing::error!(mistakes = ?failure.lines(), "keeping the projects as they were"),
                }
            })?;
        }

        aggregator.register_metrics(&mut registry.lock());
        let watched = aggregator.clone();
        let trouble = move || watched.trouble();
        let api_routes = guard::guarded(
            aggregator.api_routes().merge(admin::aggregator_routes(aggregator.clone(), collector, data_dir)),
            admin_token,
        )
        .merge(health::http_routes(trouble.clone(), registry));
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
        let running = async {
            let _stop_listening_if_either_dies = stopped.clone().drop_guard();
            tokio::try_join!(running, exports.run(aggregator.clone(), stopped.clone())).map(drop)
        };
        let intake = futures_util::future::OptionFuture::from(intake);
        let (outcome, (), _) = tokio::join!(running, api.serve(api_routes, stopped.clone()), intake);
        outcome
    }
}

pub(super) fn set_projects(engine: &Engine, file: &ConfigFile) -> Result<(), Failure> {
    engine.set_projects(file.projects.for_aggregator()?, file.projects.id_fields());
    Ok(())
}

#[cfg(feature = "sql")]
fn sql_limits(flags: &AggregatorFlags) -> matchspool_aggregator::SqlLimits {
    let mut limits = matchspool_aggregator::SqlLimits::default();
    (limits.time, limits.memory_bytes, limits.rows) =
        (flags.max_query_time, flags.max_query_memory, flags.max_query_rows);
    limits.at_once = usize::try_from(flags.max_queries).unwrap_or(usize::MAX);
    limits
}

/// What the other aggregators show this one as.
fn host_name() -> String {
    let name = std::env::var("HOSTNAME").or_else(|_| std::fs::read_to_string("/etc/hostname"));
    name.unwrap_or_default().trim().to_owned()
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
