//! Settings by name, as the environment and the C ABI give them.

use std::{env, time::Duration};

use super::{Config, Secret, Stacks, Tuning, cfg::read_text, mistake::SettingError};
use crate::ConfigError;

/// The settings that are not in the [`Tuning`] table.
const OTHER_NAMES: &[&str] =
    &["endpoint", "api_key", "api_key_file", "ca_file", "spool_dir", "ring_dir", "labels", "namespace_file", "stacks"];

impl Config {
    /// The defaults, overridden by `MATCHSPOOL_*` variables such as `MATCHSPOOL_ENDPOINT` and `MATCHSPOOL_API_KEY`.
    pub fn from_env() -> Result<Self, ConfigError> {
        Self::default().with_env()
    }

    /// These settings, overridden by `MATCHSPOOL_*` variables. An empty variable counts as unset.
    pub fn with_env(mut self) -> Result<Self, ConfigError> {
        let read = |variable: &str| env::var_os(variable).filter(|value| !value.is_empty());
        let mut problems = Vec::new();
        for secret in ["MATCHSPOOL_API_KEY", "MATCHSPOOL_NAMESPACE"] {
            if read(secret).is_some() && read(&format!("{secret}_FILE")).is_some() {
                problems.push(format!("{secret} and {secret}_FILE are both set; keep one"));
            }
        }

        for name in OTHER_NAMES.iter().chain(Tuning::NAMES) {
            let variable = format!("MATCHSPOOL_{}", name.to_ascii_uppercase());
            let Some(value) = read(&variable) else { continue };
            let outcome = value.to_str().ok_or(SettingError::NotUtf8).and_then(|text| self.apply(name, text));
            problems.extend(outcome.err().map(|problem| format!("{variable}: {problem}")));
        }
        ConfigError::unless_empty(problems).map(|()| self)
    }

    /// Changes one setting by its name, such as `heartbeat_interval_ms`.
    ///
    /// `api_key_file` and `namespace_file` name a file to read, `labels` takes `region=eu,fleet=blue`, and an empty
    /// `spool_dir` means [memory only](Self::memory_only).
    pub fn set(&mut self, name: &str, value: &str) -> Result<(), ConfigError> {
        self.apply(name, value).map_err(|problem| ConfigError::one(format!("{}: {problem}", name.escape_debug())))
    }

    pub(super) fn apply(&mut self, name: &str, value: &str) -> Result<(), SettingError> {
        let path = || (!value.is_empty()).then(|| value.into());
        match name {
            "endpoint" => self.places.endpoints = list(value).map(str::to_owned).collect(),
            "api_key" => self.key = Some(Secret(value.to_owned())),
            "api_key_file" | "namespace_file" => {
                let text = read_text(value.as_ref())?;
                if text.trim().contains('\n') {
                    return Err(SettingError::SeveralLines(value.into()));
                }
                return self.apply(name.trim_end_matches("_file"), text.trim());
            }
            "ca_file" => self.places.ca_file = path(),
            "spool_dir" => self.places.spool_dir = path(),
            "ring_dir" => self.places.ring_dir = path(),
            "stacks" => self.stacks = Some(FromText::from_text(value)?),
            "labels" => {
                for label in list(value) {
                    let (key, value) = label.split_once('=').ok_or_else(|| SettingError::NotALabel(label.into()))?;
                    self.labels.insert(key.trim().to_owned(), value.trim().to_owned());
                }
            }
            _ => return self.tuning.set(name, value),
        }
        Ok(())
    }
}

pub(super) fn list(text: &str) -> impl Iterator<Item = &str> {
    text.split(',').map(str::trim).filter(|item| !item.is_empty())
}

pub(super) trait FromText: Sized {
    fn from_text(text: &str) -> Result<Self, SettingError>;
}

impl FromText for bool {
    fn from_text(text: &str) -> Result<Self, SettingError> {
        match text.trim().to_ascii_lowercase().as_str() {
            "1" | "true" | "yes" | "on" => Ok(true),
            "0" | "false" | "no" | "off" => Ok(false),
            _ => Err(SettingError::NotASwitch(text.into())),
        }
    }
}

impl FromText for Stacks {
    fn from_text(text: &str) -> Result<Self, SettingError> {
        match text.trim().to_ascii_lowercase().as_str() {
            "off" => Ok(Self::Off),
            "crashes" => Ok(Self::Crashes),
            "all" => Ok(Self::All),
            _ => Err(SettingError::NotAKindOfStacks(text.into())),
        }
    }
}

impl FromText for u64 {
    fn from_text(text: &str) -> Result<Self, SettingError> {
        text.trim().parse().map_err(|_| SettingError::NotAWholeNumber(text.into()))
    }
}

impl FromText for usize {
    fn from_text(text: &str) -> Result<Self, SettingError> {
        u64::from_text(text).map(|number| number.try_into().unwrap_or(usize::MAX))
    }
}

impl FromText for f64 {
    fn from_text(text: &str) -> Result<Self, SettingError> {
        text.trim().parse().map_err(|_| SettingError::NotANumber(text.into()))
    }
}

impl FromText for Duration {
    fn from_text(text: &str) -> Result<Self, SettingError> {
        u64::from_text(text).map(Duration::from_millis)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_guide_names_every_setting() {
        let guide = include_str!("../../../docs/sdk-rust.md");
        for name in OTHER_NAMES.iter().chain(Tuning::NAMES) {
            assert!(guide.contains(&format!("`{name}`")), "{name}");
        }
    }
}
