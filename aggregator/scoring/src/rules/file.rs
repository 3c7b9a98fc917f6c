//! A rules file as it is written.

use std::collections::BTreeMap;
use std::fmt;

use serde::Deserialize;
use serde::de::{self, Deserializer, Visitor};
use toml::Spanned;

use super::{Kind, Scale};
use crate::quantity::Unit;

/// A name, and where in the file it stands.
pub(super) type Name = Spanned<String>;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct RulesFile {
    pub(super) version: Option<Spanned<Number>>,
    pub(super) metrics: BTreeMap<Name, MetricEntry>,
    pub(super) modes: BTreeMap<Name, ModeEntry>,
    pub(super) fallback: ModeEntry,
}

/// Each key that is given replaces that of the built-in metric with the same name.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct MetricEntry {
    pub(super) kind: Option<Kind>,
    pub(super) unit: Option<Unit>,
    pub(super) of: Option<Vec<Scale>>,
    pub(super) from: Option<Vec<String>>,
    pub(super) invert: Option<bool>,
    pub(super) lower_is_better: Option<bool>,
    pub(super) ratio_to_best: Option<bool>,
    pub(super) finished_by: Option<String>,
    pub(super) objective: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct ModeEntry {
    pub(super) extends: Option<Name>,
    pub(super) team: Option<bool>,
    pub(super) decided_by: Option<Vec<Name>>,
    pub(super) weights: BTreeMap<Name, Number>,
}

impl ModeEntry {
    pub(super) fn overlay(&mut self, other: Self) {
        self.extends = other.extends.or(self.extends.take());
        self.team = other.team.or(self.team);
        self.decided_by = other.decided_by.or(self.decided_by.take());
        for (metric, weight) in other.weights {
            // Removed first, so that the key too is the new one, with its place in the user's file.
            self.weights.remove(&metric);
            self.weights.insert(metric, weight);
        }
    }
}

/// A number, in quotes or not.
#[derive(Clone, Copy)]
pub(super) struct Number(pub(super) f64);

impl<'de> Deserialize<'de> for Number {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match deserializer.deserialize_any(ScalarVisitor)? {
            Scalar::Number(number) => Ok(Self(number)),
            Scalar::Word(word) => Err(de::Error::custom(format!("expected a number, found {word:?}"))),
        }
    }
}

impl<'de> Deserialize<'de> for Scale {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let word = match deserializer.deserialize_any(ScalarVisitor)? {
            Scalar::Number(number) if number.is_finite() && number > 0.0 => return Ok(Self::Constant(number)),
            Scalar::Number(number) => return Err(de::Error::custom(format!("cannot divide by {number}"))),
            Scalar::Word(word) => word,
        };

        match (word.as_str(), word.split_once('.')) {
            ("max", _) => Ok(Self::Max),
            ("sum", _) => Ok(Self::Sum),
            ("opponents", _) => Ok(Self::Opponents),
            ("duration", _) => Ok(Self::Duration),
            (_, Some((section @ ("settings" | "track" | "player"), key))) if !key.is_empty() => {
                Ok(Self::Field { section: section.to_owned(), key: key.to_owned() })
            }
            _ => Err(de::Error::custom(format!(
                "cannot divide by {word:?}; expected a number, \"max\", \"sum\", \"opponents\", \"duration\", \
                 \"settings.KEY\", \"track.KEY\" or \"player.KEY\""
            ))),
        }
    }
}

enum Scalar {
    Number(f64),
    Word(String),
}

struct ScalarVisitor;

impl Visitor<'_> for ScalarVisitor {
    type Value = Scalar;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a number or a string")
    }

    fn visit_i64<E>(self, number: i64) -> Result<Scalar, E> {
        Ok(Scalar::Number(number as f64))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Scalar, E> {
        Ok(Scalar::Number(number))
    }

    fn visit_str<E>(self, text: &str) -> Result<Scalar, E> {
        Ok(text.trim().parse().map_or_else(|_| Scalar::Word(text.to_owned()), Scalar::Number))
    }
}
