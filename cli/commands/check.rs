//! `check`. Every command reads the config file and reports its mistakes; this one goes on to the secrets and the
//! files that the settings name, and then stops.

use std::path::PathBuf;

use clap::Args;
use matchspool_collector::Keyring;

use crate::{
    commands::{print, serve::Serve},
    failure::Failure,
    services::AggregatorService,
    settings::{Context, load_rules, secrets},
    tls::ServerTls,
};

#[derive(Debug, Args)]
pub(crate) struct Check {
    /// The config file, if --config does not name it
    file: Option<PathBuf>,

    #[command(flatten)]
    serve: Serve,
}

impl Check {
    pub(super) fn run(self, context: &Context) -> Result<(), Failure> {
        let Serve { service, collector, aggregator } = &self.serve;
        crate::settings::warn_of_stand_ins();
        let keys = context.file.projects.for_collector().and_then(|projects| {
            Keyring::new(&projects).map_err(Failure::usage)?;
            Ok(projects.iter().map(|project| project.keys.len()).sum::<usize>())
        });
        let certificate = service
            .identity()
            .map_err(Failure::usage)
            .and_then(|identity| Ok(identity.map_or(Ok(()), |identity| ServerTls::load(identity, None).map(drop))?));
        let listeners =
            [("grpc", collector.grpc_listen), ("http", collector.http_listen), ("api", aggregator.api_listen)];

        let mut checks = vec![
            certificate,
            context.flags.ca_file.as_ref().map_or(Ok(()), |_| Ok(context.client_tls().config().map(drop)?)),
            secrets::link_key().map(drop),
            AggregatorService::admin_token(aggregator).map(drop),
            load_rules(aggregator.rules.as_deref()).map(drop),
            context.sinks(aggregator).map(drop),
            // The signals share most of their settings, and a mistake in those should be named once.
            context.otlp(aggregator).and_then(|_| context.traces(aggregator.otlp.as_deref())).map(drop),
        ];
        checks.extend(listeners.map(|(name, address)| context.check_listener(name, address, service)));
        for (index, (name, address)) in listeners.iter().enumerate().filter(|(_, it)| it.1.port() != 0) {
            let same = listeners[..index].iter().filter(|(_, other)| other == address);
            checks.extend(same.map(|(other, _)| {
                Err(Failure::usage(format!("--{other}-listen and --{name}-listen are both {address}")))
            }));
        }

        let failures = keys.as_ref().err().into_iter().chain(checks.iter().filter_map(|check| check.as_ref().err()));
        let mistakes: Vec<String> =
            context.file.mistakes.iter().cloned().chain(failures.flat_map(Failure::lines)).collect();
        match keys {
            Ok(keys) if mistakes.is_empty() => print(format_args!("The settings are sound. API keys: {keys}.")),
            _ => Err(Failure::Usage(mistakes)),
        }
    }
}
