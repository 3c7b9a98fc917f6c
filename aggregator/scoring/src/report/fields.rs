//! Rewrites an object's fields to their canonical form, and collects what is wrong with them.

use serde_json::Value;

use super::problems::{FieldError, MAX_ERRORS, Warning};
use crate::Object;
use crate::quantity::{Unit, ValueError, describe, number, read_flag, read_text, read_timestamp};
use crate::text::{fold, quote};

/// The findings of one pass over a report.
#[derive(Default)]
pub(super) struct Findings {
    pub(super) errors: Vec<FieldError>,
    pub(super) warnings: Vec<Warning>,
    /// Set for a sender that deletes whatever is refused: a bad field is then left out, with a warning.
    pub(super) repair: bool,
}

impl Findings {
    /// A mistake that a report can survive.
    pub(super) fn mistake(&mut self, path: String, detail: String) {
        if self.repair {
            self.warn("report/repaired", format!("{path} was left out: {detail}"));
        } else {
            self.refuse(path, detail);
        }
    }

    /// A mistake that no repair helps.
    pub(super) fn refuse(&mut self, path: impl Into<String>, detail: impl Into<String>) {
        if self.errors.len() < MAX_ERRORS {
            self.errors.push(FieldError::new(path, detail));
        }
    }

    pub(super) fn warn(&mut self, code: &str, detail: impl Into<String>) {
        Warning::new(code, detail).add_to(&mut self.warnings);
    }
}

/// An object at a path. Each reader leaves the field canonical, or removes it if it is empty or wrong.
pub(super) struct Fields<'a> {
    pub(super) object: &'a mut Object,
    pub(super) findings: &'a mut Findings,
    path: String,
}

impl<'a> Fields<'a> {
    pub(super) fn new(object: &'a mut Object, path: String, findings: &'a mut Findings) -> Self {
        Self { object, findings, path }
    }

    /// Renames `PlayerID` or `player_id` to `playerId`, so that a serializer's naming style loses no field.
    pub(super) fn respell<'k>(&mut self, known: impl Iterator<Item = &'k str> + Clone) {
        let strangers: Vec<String> =
            self.object.keys().filter(|key| !known.clone().any(|name| name == *key)).cloned().collect();

        for stranger in strangers {
            let folded = fold(&stranger);
            if let Some(name) = known.clone().find(|name| name.eq_ignore_ascii_case(&folded))
                && let Some(value) = self.object.remove(&stranger)
                && *self.object.entry(name).or_insert_with(|| value.clone()) != value
            {
                let detail =
                    format!("{} is given in two spellings, and {} was left out", self.path_of(name), quote(&stranger));
                self.findings.warn("report/repaired", detail);
            }
        }
    }

    pub(super) fn text(&mut self, key: &str) -> Option<String> {
        self.rewrite(key, read_text, |text| text.as_str().into())
    }

    pub(super) fn flag(&mut self, key: &str) -> Option<bool> {
        self.rewrite(key, read_flag, |&flag| flag.into())
    }

    pub(super) fn unix_ms(&mut self, key: &str) -> Option<i64> {
        self.rewrite(key, read_timestamp, |time| time.to_string().into()).map(|time| time.as_millisecond())
    }

    /// Leaves a plain number, which for a time is milliseconds.
    pub(super) fn metric(&mut self, key: &str, unit: Unit) -> Option<f64> {
        self.rewrite(key, |value| unit.read_metric(value), |&value| number(value))
    }

    /// Leaves an ISO 8601 duration.
    pub(super) fn duration(&mut self, key: &str) -> Option<f64> {
        self.rewrite(key, |value| Unit::Time.read_metric(value), |&ms| Unit::Time.write(ms))
    }

    /// Visits the object under `key`, if there is one.
    pub(super) fn child(&mut self, key: &str, visit: impl FnOnce(&mut Fields<'_>)) {
        match self.object.remove(key) {
            None | Some(Value::Null) => {}
            Some(Value::Object(mut object)) => {
                visit(&mut Fields::new(&mut object, self.path_of(key), self.findings));
                self.object.insert(key.to_owned(), object.into());
            }
            // Lua and PHP write an empty table as a list.
            Some(Value::Array(items)) if items.is_empty() => {}
            Some(other) => self.mistake(key, format!("expected an object, found {}", describe(&other))),
        }
    }

    /// Visits each object in the list under `key`, and keeps those for which `keep` says so.
    pub(super) fn list(&mut self, key: &str, mut keep: impl FnMut(&mut Fields<'_>) -> bool) {
        let items = match self.object.remove(key) {
            None | Some(Value::Null) => return,
            Some(Value::Array(items)) => items,
            Some(other) => return self.mistake(key, format!("expected a list, found {}", describe(&other))),
        };

        let mut kept = Vec::with_capacity(items.len());
        for (index, item) in items.into_iter().enumerate() {
            let path = format!("{}[{index}]", self.path_of(key));
            match item {
                Value::Object(mut object) => {
                    if keep(&mut Fields::new(&mut object, path, self.findings)) {
                        kept.push(Value::Object(object));
                    }
                }
                other => self.findings.mistake(path, format!("expected an object, found {}", describe(&other))),
            }
        }
        self.object.insert(key.to_owned(), kept.into());
    }

    /// Records a mistake in a field, and removes the field.
    pub(super) fn mistake(&mut self, key: &str, detail: String) {
        self.object.remove(key);
        self.findings.mistake(self.path_of(key), detail);
    }

    /// Refuses the report for want of a field, unless that field already has an error.
    pub(super) fn require(&mut self, key: &str, detail: &str) {
        let path = self.path_of(key);
        if !self.object.contains_key(key) && !self.findings.errors.iter().any(|error| error.path == path) {
            self.findings.refuse(path, detail);
        }
    }

    pub(super) fn set(&mut self, key: &str, value: impl Into<Value>) {
        self.object.insert(key.to_owned(), value.into());
    }

    pub(super) fn path(&self) -> &str {
        &self.path
    }

    fn path_of(&self, key: &str) -> String {
        if self.path.is_empty() { key.to_owned() } else { format!("{}.{key}", self.path) }
    }

    fn rewrite<T>(
        &mut self,
        key: &str,
        read: impl FnOnce(&Value) -> Result<Option<T>, ValueError>,
        write: impl FnOnce(&T) -> Value,
    ) -> Option<T> {
        let slot = self.object.get_mut(key)?;
        match read(slot) {
            Ok(Some(value)) => {
                *slot = write(&value);
                return Some(value);
            }
            Ok(None) => drop(self.object.remove(key)),
            Err(error) => self.mistake(key, error.to_string()),
        }
        None
    }
}
