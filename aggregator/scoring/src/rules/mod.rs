//! The rules that turn metrics into scores.

mod file;
mod resolve;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, LazyLock};

use serde::{Deserialize, Serialize};

use crate::quantity::Unit;

const BUILTIN: &str = include_str!("builtin.toml");

/// The version of the file format.
const VERSION: u32 = 1;

/// The version of the built-in rules. It rises when they would score some report differently.
const BUILTIN_VERSION: u32 = 2;

/// In a mode's `decided_by`, this stands for the teams' own results, and any other name for a metric.
pub(crate) const BY_TEAMS: &str = "teams";

/// How each metric is normalized, and how much it weighs in each mode. Cheap to clone.
#[derive(Clone, Debug)]
pub struct Rules {
    tables: Arc<Tables>,
    version: Arc<str>,
}

impl Rules {
    /// The rules for the Quake 3 family's modes.
    pub fn builtin() -> Self {
        static RULES: LazyLock<Rules> = LazyLock::new(|| {
            #[expect(clippy::expect_used, reason = "the file is compiled in, and every test loads it")]
            let tables = resolve::tables(BUILTIN, "").expect("the built-in rules are valid");
            Rules { tables: Arc::new(tables), version: BUILTIN_VERSION.to_string().into() }
        });
        RULES.clone()
    }

    /// The built-in rules with a rules file laid over them. [`crate::text::decode`] reads such a file's bytes.
    ///
    /// # Errors
    /// The file's mistakes, each with its line.
    pub fn with_overrides(toml: &str) -> Result<Self, RulesError> {
        let tables = resolve::tables(BUILTIN, toml.trim_start_matches('\u{feff}'))?;

        let builtin = Self::builtin();
        if tables == *builtin.tables {
            return Ok(builtin);
        }
        let version = format!("{BUILTIN_VERSION}+{}", tables.fingerprint()).into();
        Ok(Self { tables: Arc::new(tables), version })
    }

    /// Names these rules in a scored match: `2` for the built-in ones, else `2+` and a hash of what they say.
    pub fn version(&self) -> &str {
        &self.version
    }

    /// The name of every metric that a scored player can have, in alphabetical order.
    pub fn metric_names(&self) -> impl Iterator<Item = &str> {
        self.metrics().keys().map(String::as_str)
    }

    pub(crate) fn metrics(&self) -> &BTreeMap<String, Metric> {
        &self.tables.metrics
    }

    /// The metrics that a sender reports, as opposed to those derived here.
    pub(crate) fn reported_metrics(&self) -> impl Iterator<Item = (&str, Unit)> + Clone {
        let reported = self.metrics().iter().filter(|(_, metric)| !metric.kind.is_derived());
        reported.map(|(name, metric)| (name.as_str(), metric.unit))
    }

    /// The keys of `settings`, `track` or `player` that some metric is measured against.
    pub(crate) fn scales_in<'a>(&'a self, wanted: &'a str) -> impl Iterator<Item = (&'a str, Unit)> {
        self.metrics().values().flat_map(move |metric| {
            metric.of.iter().filter_map(move |scale| match scale {
                Scale::Field { section, key } if section == wanted => Some((key.as_str(), metric.unit)),
                _ => None,
            })
        })
    }

    /// The rules' own spelling of a mode, if they have it.
    pub(crate) fn mode_name(&self, name: &str) -> Option<&str> {
        self.tables.modes.keys().map(String::as_str).find(|known| known.eq_ignore_ascii_case(name))
    }

    pub(crate) fn mode(&self, name: &str) -> &Mode {
        self.mode_name(name).and_then(|name| self.tables.modes.get(name)).unwrap_or(&self.tables.fallback)
    }
}

impl Default for Rules {
    fn default() -> Self {
        Self::builtin()
    }
}

/// Why a rules file was refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}", .mistakes.iter().map(ToString::to_string).collect::<Vec<_>>().join("; "))]
pub struct RulesError {
    mistakes: Vec<RulesMistake>,
}

impl RulesError {
    /// The mistakes, in the file's order; never empty.
    pub fn mistakes(&self) -> &[RulesMistake] {
        &self.mistakes
    }
}

/// One mistake in a rules file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RulesMistake {
    /// The line it is on, from 1.
    pub line: usize,
    /// What is wrong there.
    pub detail: String,
}

impl fmt::Display for RulesMistake {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}: {}", self.line, self.detail)
    }
}

#[derive(Debug, PartialEq, Serialize)]
struct Tables {
    metrics: BTreeMap<String, Metric>,
    modes: BTreeMap<String, Mode>,
    fallback: Mode,
}

impl Tables {
    fn fingerprint(&self) -> String {
        use sha2::{Digest, Sha256};
        hex::encode(&Sha256::digest(serde_json::json!(self).to_string())[..4])
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct Metric {
    pub(crate) kind: Kind,
    pub(crate) unit: Unit,
    /// What a ratio divides by: the first of these that is positive.
    pub(crate) of: Vec<Scale>,
    /// The metrics that a derived one is made from.
    pub(crate) from: Vec<String>,
    /// The normalized value is 1 − ratio.
    pub(crate) invert: bool,
    /// The normalized value enters the score as 1 − normalized.
    pub(crate) lower_is_better: bool,
    pub(crate) ratio_to_best: bool,
    /// A time counts only for the players who have the highest value of this metric.
    pub(crate) finished_by: Option<String>,
    /// Summed into each team's `objectives`.
    pub(crate) objective: bool,
}

/// The normalizers.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Kind {
    Ratio,
    Fastest,
    Place,
    Elimination,
    Efficiency,
    TeamScore,
    TeamShare,
    Raw,
}

impl Kind {
    pub(crate) fn is_derived(self) -> bool {
        matches!(self, Self::Efficiency | Self::TeamScore | Self::TeamShare)
    }
}

/// One candidate for a ratio's divisor.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) enum Scale {
    Constant(f64),
    Max,
    Sum,
    Opponents,
    Duration,
    /// A key of `settings`, of `track` or of the player.
    Field {
        section: String,
        key: String,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub(crate) struct Mode {
    pub(crate) team: bool,
    /// What tells who won: the first of these that a report has.
    pub(crate) decided_by: Vec<String>,
    pub(crate) weights: BTreeMap<String, f64>,
}
