//! Settings.

use matchspool_sdk as sdk;

use crate::{guard, input::Text};

/// Settings. It also keeps every mistake in them, for `matchspool_start` to report.
#[derive(Default)]
pub struct Config {
    settings: sdk::Config,
    problems: Vec<sdk::ConfigError>,
}

/// Why `matchspool_start` failed.
#[derive(Debug, thiserror::Error)]
pub(crate) enum StartError {
    #[error("{}", .0.iter().map(ToString::to_string).collect::<Vec<_>>().join("; "))]
    Settings(Vec<sdk::ConfigError>),
    #[error(transparent)]
    Sdk(#[from] sdk::StartError),
}

/// The defaults.
#[unsafe(no_mangle)]
pub extern "C" fn matchspool_config_new() -> Option<Box<Config>> {
    guard(|| Some(Box::default()))
}

/// The `sv_telemetry*` variables of a Quake-style .cfg. Telemetry is off until it has `sv_telemetryEnabled 1`.
#[unsafe(no_mangle)]
pub extern "C" fn matchspool_config_from_cfg(path: Text) -> Option<Box<Config>> {
    let mut config = matchspool_config_new();
    change(config.as_deref_mut(), |_| sdk::Config::from_cfg(&*path.whole()));
    config
}

/// Changes one setting, such as `endpoint`, `api_key` or `heartbeat_interval_ms`. It returns false for a mistake.
#[unsafe(no_mangle)]
pub extern "C" fn matchspool_config_set(config: Option<&mut Config>, name: Text, value: Text) -> bool {
    change(config, |mut settings| settings.set(&name.whole(), &value.whole()).map(|()| settings))
}

/// Lets `MATCHSPOOL_*` variables override the settings so far. It returns false for a mistake.
#[unsafe(no_mangle)]
pub extern "C" fn matchspool_config_read_env(config: Option<&mut Config>) -> bool {
    change(config, sdk::Config::with_env)
}

/// Frees the settings. An SDK that was started with them carries on.
#[unsafe(no_mangle)]
pub extern "C" fn matchspool_config_free(config: Option<Box<Config>>) {
    guard(|| drop(config));
}

impl Config {
    /// The settings, or all that is wrong with them.
    pub(crate) fn finish(&self) -> Result<sdk::Config, StartError> {
        if self.problems.is_empty() {
            return Ok(self.settings.clone());
        }
        let others = self.settings.validate().err();
        Err(StartError::Settings(self.problems.iter().cloned().chain(others).collect()))
    }
}

fn change(
    config: Option<&mut Config>,
    edit: impl FnOnce(sdk::Config) -> Result<sdk::Config, sdk::ConfigError>,
) -> bool {
    guard(|| {
        let Some(Config { settings, problems }) = config else { return false };
        let edited = edit(settings.clone()).map_err(|error| problems.push(error));
        edited.map(|edited| *settings = edited).is_ok()
    })
}
