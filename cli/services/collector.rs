//! A collector with its listeners.

use std::path::PathBuf;

use anyhow::Context as _;
use matchspool_aggregator::Aggregator;
use matchspool_collector::{Backlog, Collector, Config, Keyring, Uplink};
use matchspool_proto::v1::ingest_service_server::SERVICE_NAME;
use matchspool_queue::FileDisk;
use tokio_util::sync::CancellationToken;

use crate::{
    data_files::Service,
    failure::Failure,
    services::{
        admin,
        aggregator::set_projects,
        data_file,
        health::{self, SharedRegistry},
        listener::Listener,
    },
    settings::{self, CollectorFlags, ConfigFile, Context, ServiceFlags, secrets},
    signals,
};

pub(crate) struct CollectorService {
    pub(super) collector: Collector,
    pub(crate) grpc: Listener,
    http: Listener,
    registry: SharedRegistry,
    config_path: Option<PathBuf>,
    /// A key of the default project that no setting names.
    own_key: Option<String>,
    admin_token: Option<String>,
    data_dir: PathBuf,
}

impl CollectorService {
    /// Binds the listeners and opens the queue. Given no key at all, it makes one and keeps it in the data folder.
    pub(crate) fn prepare(
        context: &Context,
        service: &ServiceFlags,
        flags: &CollectorFlags,
        extra_key: Option<String>,
        registry: SharedRegistry,
    ) -> Result<Self, Failure> {
        let has_keys = context.file.projects.for_collector()?.iter().any(|project| !project.keys.is_empty());
        let admin_token = secrets::key_from_env(secrets::ADMIN_TOKEN)?;
        let grpc = Listener::bind("grpc", flags.grpc_listen, context, service, None)?.for_crowds();
        let http = Listener::bind("http", flags.http_listen, context, service, None)?;
        let path = data_file(service, Service::Collector.file_name())?;
        let backlog = Backlog::open(FileDisk::new(&path), flags.queue_quota)
            .with_context(|| format!("cannot open {}", path.display()))?;

        let mut own_key = extra_key;
        if own_key.is_none() && !has_keys {
            let path = data_file(service, "api-key")?;
            own_key = Some(secrets::kept(&path, &secrets::new_key()?)?);
            tracing::info!("no key was given, so clients need this one: {}_FILE={}", secrets::API_KEY, path.display());
        }

        let config = Config {
            max_streams: usize::try_from(flags.max_streams).unwrap_or(usize::MAX),
            max_stream_age: flags.max_stream_age,
            stream_idle_time: flags.stream_idle_time,
            drain_time: flags.drain_time,
        };
        let collector =
            Collector::new(config, keyring(&context.file, own_key.as_deref())?, backlog, &mut registry.lock());
        Ok(Self {
            collector,
            grpc,
            http,
            registry,
            config_path: context.file.path.clone(),
            own_key,
            admin_token,
            data_dir: service.data_dir(),
        })
    }

    /// `aggregator` is the one in the same process, if there is one.
    pub(crate) async fn run(
        self,
        uplink: impl Uplink,
        aggregator: Option<Aggregator>,
        shutdown: CancellationToken,
    ) -> Result<(), Failure> {
        let Self { collector, grpc, http, registry, config_path, own_key, admin_token, data_dir } = self;
        let reloading = collector.clone();
        signals::on_hangup(move || {
            let reloaded = ConfigFile::reload(config_path.as_deref()).and_then(|file| {
                let keyring = keyring(&file, own_key.as_deref())?;
                // The aggregator must know a project before the collector takes its first batch.
                aggregator.iter().try_for_each(|aggregator| set_projects(aggregator.engine(), &file))?;
                Ok(keyring)
            });
            match reloaded {
                Ok(keyring) => {
                    reloading.set_keyring(keyring);
                    tracing::info!("reloaded the keys and the projects");
                }
                Err(failure) => tracing::error!(mistakes = ?failure.lines(), "keeping the keys as they were"),
            }
        })?;

        let watched = collector.clone();
        let trouble = move || watched.trouble();
        let grpc_routes = health::with_grpc_health(collector.grpc_routes(), SERVICE_NAME, trouble.clone())?;
        let http_routes = collector
            .http_routes()
            .merge(admin::collector_routes(collector.clone(), data_dir, admin_token))
            .merge(health::http_routes(trouble, registry));

        // The listeners outlast the collector, so that the last acks go out and probes can see it drain.
        let stopped = CancellationToken::new();
        let running = async {
            let _then_stop_listening = stopped.clone().drop_guard();
            collector.run(uplink, shutdown).await
        };
        let (outcome, (), ()) =
            tokio::join!(running, grpc.serve(grpc_routes, stopped.clone()), http.serve(http_routes, stopped.clone()));
        Ok(outcome?)
    }
}

fn keyring(file: &ConfigFile, own_key: Option<&str>) -> Result<Keyring, Failure> {
    let mut projects = file.projects.for_collector()?;
    if let Some(secret) =
        own_key.filter(|secret| projects.iter().flat_map(|it| &it.keys).all(|key| key.secret != *secret))
    {
        projects[0].keys.push(settings::default_key(secret.to_owned())?);
    }
    Keyring::with_id_fields(&projects, &file.projects.id_fields()).map_err(Failure::usage)
}
