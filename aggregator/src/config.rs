//! What an operator decides about an aggregator.

use std::{collections::BTreeMap, time::Duration};

use matchspool_scoring::{Privacy, Rules};

use crate::{Retention, sinks::Sink};

/// An aggregator's settings.
#[derive(Debug)]
pub struct Config {
    /// How matches are scored.
    pub rules: Rules,
    /// By name. A project that is not listed has the defaults.
    pub projects: BTreeMap<String, ProjectSettings>,
    /// How long a match waits for a silent server, or for missing records, before it is scored as incomplete.
    pub match_grace: Duration,
    /// The most matches that one project may have open.
    pub max_open_matches: u64,
    /// With this much stored, collectors are told to keep their batches.
    pub quota_bytes: u64,
    /// How long and how much of each kind of data is kept.
    pub retention: Retention,
    /// Who is sent items. Each has a name of its own.
    pub sinks: Vec<Sink>,
    /// The most series that one metric has besides its overflow series.
    pub max_metric_series: usize,
}

/// How one project's players are treated.
#[derive(Debug, Clone)]
pub struct ProjectSettings {
    /// Hashes the ids that a sender failed to hash.
    pub namespace: String,
    /// Whether display names are removed from matches.
    pub drop_display_names: bool,
    /// Whether bots get ratings.
    pub rate_bots: bool,
}

impl Config {
    pub(crate) fn project(&self, name: &str) -> &ProjectSettings {
        static DEFAULT: std::sync::LazyLock<ProjectSettings> = std::sync::LazyLock::new(ProjectSettings::default);
        self.projects.get(name).unwrap_or(&DEFAULT)
    }

    pub(crate) fn match_grace_ms(&self) -> i64 {
        i64::try_from(self.match_grace.as_millis()).unwrap_or(i64::MAX)
    }
}

impl ProjectSettings {
    /// How reports are made private under these settings.
    pub fn privacy(&self) -> Privacy {
        Privacy::new(&self.namespace).drop_display_names(self.drop_display_names)
    }
}

impl Default for Config {
    fn default() -> Self {
        Self {
            rules: Rules::builtin(),
            projects: BTreeMap::new(),
            match_grace: Duration::from_secs(300),
            max_open_matches: 200_000,
            quota_bytes: 32 << 30,
            retention: Retention::default(),
            sinks: Vec::new(),
            max_metric_series: 2000,
        }
    }
}

impl Default for ProjectSettings {
    fn default() -> Self {
        Self { namespace: "default".into(), drop_display_names: false, rate_bots: false }
    }
}
