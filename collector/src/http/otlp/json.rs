//! How OTLP's JSON writes single fields. Any of them can be `null`, which stands for its default.

use std::{fmt, str::FromStr};

use serde::{
    Deserialize, Deserializer,
    de::{Error, Visitor},
};
use serde_json::Value;

use super::severity;

/// A string as bytes, so that it may hold half of a surrogate pair, as one does that JavaScript has cut short.
#[derive(Default)]
pub(super) struct Text(pub(super) Vec<u8>);

/// A number, which may stand in quotes. Those of 64 bits mostly do, and so does `"NaN"`.
#[derive(Default)]
pub(super) struct Number<T>(pub(super) T);

pub(super) fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(field: D) -> Result<T, D::Error> {
    Option::deserialize(field).map(Option::unwrap_or_default)
}

pub(super) fn text<'de, D: Deserializer<'de>>(field: D) -> Result<Vec<u8>, D::Error> {
    or_default(field).map(|Text(bytes)| bytes)
}

pub(super) fn time<'de, D: Deserializer<'de>>(field: D) -> Result<u64, D::Error> {
    or_default(field).map(|Number(nanoseconds)| nanoseconds)
}

pub(super) fn id<'de, D: Deserializer<'de>>(field: D) -> Result<Vec<u8>, D::Error> {
    hex::decode(text(field)?).map_err(|_| D::Error::custom("a traceId or spanId is not in hex"))
}

/// OTLP allows only the number, but protobuf's own JSON printers write the name, as in `SEVERITY_NUMBER_WARN`.
pub(super) fn severity<'de, D: Deserializer<'de>>(field: D) -> Result<i32, D::Error> {
    let value = Value::deserialize(field)?;
    match value.as_str().and_then(|text| text.strip_prefix("SEVERITY_NUMBER_")) {
        Some(name) => Ok(severity::number_of(name)),
        None => or_default(value).map(|Number(number)| number).map_err(D::Error::custom),
    }
}

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(field: D) -> Result<Self, D::Error> {
        struct TextVisitor;

        impl Visitor<'_> for TextVisitor {
            type Value = Text;

            fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.write_str("a string")
            }

            fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Text, E> {
                Ok(Text(bytes.to_vec()))
            }
        }
        field.deserialize_bytes(TextVisitor)
    }
}

impl<'de, T: FromStr<Err: fmt::Display>> Deserialize<'de> for Number<T> {
    fn deserialize<D: Deserializer<'de>>(field: D) -> Result<Self, D::Error> {
        let digits = match Value::deserialize(field)? {
            Value::String(digits) => digits,
            // Lua and JavaScript have only floats, and write a time as `1.7e18`. Rust writes that out in full.
            Value::Number(number) if number.is_f64() => number.as_f64().unwrap_or_default().to_string(),
            other => other.to_string(),
        };
        digits.parse().map(Self).map_err(|error| D::Error::custom(format!("a number cannot be read ({error})")))
    }
}
