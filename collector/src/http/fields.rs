//! Reads the fields of a small JSON body, and collects every mistake with its path.

use std::cell::RefCell;

use matchspool_proto::{limits::MAX_NAME_BYTES, v1::Server};
use matchspool_scoring::{FieldError, text};
use serde_json::{Map, Value};

use super::{answer::Rejection, parcel};

/// A refusal lists at most this many errors.
const MAX_ERRORS: usize = 1024;

/// The mistakes found in one body.
#[derive(Default)]
pub(super) struct Mistakes(RefCell<Vec<FieldError>>);

/// An object at a path. A reader returns `None` both for a field that is absent and for one that is wrong.
pub(super) struct Fields<'a> {
    object: &'a Map<String, Value>,
    prefix: String,
    mistakes: &'a Mistakes,
}

/// A body's one JSON object.
pub(super) fn object(body: &[u8]) -> Result<Map<String, Value>, Rejection> {
    let text = text::decode(body);
    super::large_json::check_objects(&text)?;
    match serde_json::from_str(&text) {
        Ok(Value::Object(object)) => Ok(object),
        Ok(_) => Err(Rejection::unreadable("expected a JSON object")),
        Err(error) => Err(Rejection::unreadable(format!("not valid JSON: {error}"))),
    }
}

impl Mistakes {
    pub(super) fn fields_of<'a>(&'a self, object: &'a Map<String, Value>) -> Fields<'a> {
        Fields { object, prefix: String::new(), mistakes: self }
    }

    pub(super) fn add(&self, path: impl Into<String>, detail: impl Into<String>) {
        let mut errors = self.0.borrow_mut();
        if errors.len() < MAX_ERRORS {
            errors.push(FieldError::new(path, detail));
        }
    }

    pub(super) fn reject_if_any(&self) -> Result<(), Rejection> {
        let errors = self.0.take();
        if errors.is_empty() { Ok(()) } else { Err(Rejection::invalid(errors)) }
    }
}

impl<'a> Fields<'a> {
    pub(super) fn require(&self, keys: &[&str]) {
        for key in keys.iter().filter(|key| self.get(key).is_none()) {
            self.mistake(key, "is required");
        }
    }

    pub(super) fn text(&self, key: &str) -> Option<String> {
        self.read(key, "a string of at most 256 bytes", |value| match value {
            Value::String(text) => Some(text.clone()).filter(|text| text.len() <= MAX_NAME_BYTES),
            Value::Number(number) => Some(number.to_string()),
            _ => None,
        })
    }

    /// Anything beyond ±10⁹ is a mistake in these fields, and would swamp every mean that it entered.
    pub(super) fn number(&self, key: &str) -> Option<f64> {
        self.read(key, "a number within ±1e9", |value| number(value).filter(|number| number.abs() <= 1e9))
    }

    pub(super) fn amount(&self, key: &str) -> Option<f64> {
        self.read(key, "a number from 0 to 1e9", |value| number(value).filter(|number| (0.0..=1e9).contains(number)))
    }

    pub(super) fn flag(&self, key: &str) -> bool {
        let flag = self.read(key, "true, false, 1 or 0", |value| {
            match value.as_str().map_or_else(|| value.to_string(), str::to_ascii_lowercase).as_str() {
                "true" | "1" => Some(true),
                "false" | "0" => Some(false),
                _ => None,
            }
        });
        flag.unwrap_or(false)
    }

    pub(super) fn child(&self, key: &str) -> Option<Self> {
        let object = self.read(key, "an object", Value::as_object)?;
        Some(Self { object, prefix: format!("{}{key}.", self.prefix), mistakes: self.mistakes })
    }

    pub(super) fn list(&self, key: &str, limit: usize) -> Vec<Self> {
        let expected = format!("a list of at most {limit}");
        let items = self.read(key, &expected, |value| value.as_array().filter(|items| items.len() <= limit));

        let member = |(index, item): (usize, &'a Value)| {
            let path = format!("{}{key}[{index}]", self.prefix);
            if !item.is_object() {
                self.mistakes.add(&path, "expected an object");
            }
            Some(Self { object: item.as_object()?, prefix: path + ".", mistakes: self.mistakes })
        };
        items.into_iter().flatten().enumerate().filter_map(member).collect()
    }

    /// The `server` object.
    pub(super) fn server(&self) -> Server {
        let Some(fields) = self.child("server") else { return parcel::server(None, None, None, None) };
        let [id, name, host, build] = ["id", "name", "host", "build"].map(|key| fields.text(key));

        let mut server = parcel::server(id.as_deref(), name.as_deref(), host.as_deref(), build.as_deref());
        server.environment = fields.text("environment").unwrap_or_default();
        if let Some(labels) = fields.child("labels") {
            server.labels = labels.object.keys().filter_map(|key| Some((key.clone(), labels.text(key)?))).collect();
        }
        server
    }

    pub(super) fn mistake(&self, key: &str, detail: &str) {
        self.mistakes.add(format!("{}{key}", self.prefix), detail);
    }

    fn get(&self, key: &str) -> Option<&'a Value> {
        self.object.get(key).filter(|value| !value.is_null() && value.as_str() != Some(""))
    }

    fn read<T>(&self, key: &str, expected: &str, read: impl FnOnce(&'a Value) -> Option<T>) -> Option<T> {
        let value = read(self.get(key)?);
        if value.is_none() {
            self.mistake(key, &format!("expected {expected}"));
        }
        value
    }
}

fn number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.trim().parse().ok())
}
