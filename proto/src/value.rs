//! Shorthands for building a [`Value`].

use crate::v1::{Value, value::Kind};

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self { kind: Some(Kind::StringValue(text)) }
    }
}

impl From<i64> for Value {
    fn from(number: i64) -> Self {
        Self { kind: Some(Kind::IntValue(number)) }
    }
}

impl From<f64> for Value {
    fn from(number: f64) -> Self {
        Self { kind: Some(Kind::DoubleValue(number)) }
    }
}

impl From<bool> for Value {
    fn from(flag: bool) -> Self {
        Self { kind: Some(Kind::BoolValue(flag)) }
    }
}
