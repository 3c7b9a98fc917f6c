//! Reading the JSON values of a file one at a time, however large the file is.

use std::{
    cell::Cell,
    fmt,
    io::{self, BufReader, Cursor, Read},
};

use matchspool_proto::text::{Utf16, utf8_or_latin1};
use serde::de::{
    Deserialize, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor, value::MapAccessDeserializer,
};
use serde_json::Value;

/// One report is held whole, and takes up to a hundred times this.
const MAX_REPORT_BYTES: usize = 16 << 20;

const CHUNK_BYTES: u64 = 64 << 10;

/// Why reading stopped before the end.
pub(crate) enum Stop {
    /// The file cannot be read on.
    Unreadable(io::Error),
    /// It is not JSON from here on, as this sentence says.
    Invalid(String),
    /// The taker had this error.
    Taker(anyhow::Error),
}

/// Gives `take` each value in `bytes`: one, a list of them, or several of either one after another.
pub(crate) fn read(bytes: impl Read, take: impl FnMut(Value) -> anyhow::Result<()>) -> Result<(), Stop> {
    let report_bytes = Cell::new(0);
    let text =
        Text { bytes, order: None, undecoded: Vec::new(), decoded: Cursor::default(), report_bytes: &report_bytes };
    let mut json = serde_json::Deserializer::from_reader(BufReader::new(text));
    let mut taker = Taker { take, failure: None, report_bytes: &report_bytes };
    loop {
        // Asking for the end fails if there is more, and takes nothing of it.
        let outcome = match json.end() {
            Ok(()) => return Ok(()),
            Err(error) if error.is_io() => Err(error),
            Err(_) => (&mut taker).deserialize(&mut json),
        };
        if let Err(error) = outcome {
            return Err(match taker.failure {
                Some(failure) => Stop::Taker(failure),
                None if error.is_io() => Stop::Unreadable(error.into()),
                None => Stop::Invalid(format!("not valid JSON: {error}")),
            });
        }
    }
}

/// Hands on a value, or each value of a list.
struct Taker<'a, F> {
    take: F,
    failure: Option<anyhow::Error>,
    report_bytes: &'a Cell<usize>,
}

impl<F: FnMut(Value) -> anyhow::Result<()>> Taker<'_, F> {
    fn take<E: serde::de::Error>(&mut self, value: Value) -> Result<(), E> {
        self.report_bytes.set(0);
        self.failure = (self.take)(value).err();
        if self.failure.is_some() { Err(E::custom("the taker has failed")) } else { Ok(()) }
    }
}

impl<'de, F: FnMut(Value) -> anyhow::Result<()>> DeserializeSeed<'de> for &mut Taker<'_, F> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<(), D::Error> {
        json.deserialize_any(self)
    }
}

impl<'de, F: FnMut(Value) -> anyhow::Result<()>> Visitor<'de> for &mut Taker<'_, F> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a report or a list of reports")
    }

    fn visit_map<M: MapAccess<'de>>(self, fields: M) -> Result<(), M::Error> {
        self.take(Value::deserialize(MapAccessDeserializer::new(fields))?)
    }

    fn visit_seq<S: SeqAccess<'de>>(self, mut list: S) -> Result<(), S::Error> {
        while let Some(value) = list.next_element()? {
            self.take(value)?;
        }
        Ok(())
    }
}

/// A file as UTF-8, read as [`matchspool_proto::text::decode`] reads it, a piece at a time.
struct Text<'a, R> {
    bytes: R,
    /// It is `None` until the file's start has been seen, and then holds `None` unless the file is UTF-16.
    order: Option<Option<Utf16>>,
    /// The start of a character whose rest is still to come.
    undecoded: Vec<u8>,
    decoded: Cursor<String>,
    /// How much has been read since the last whole report.
    report_bytes: &'a Cell<usize>,
}

impl<R: Read> Text<'_, R> {
    fn decode_more(&mut self) -> io::Result<String> {
        let is_end = self.bytes.by_ref().take(CHUNK_BYTES).read_to_end(&mut self.undecoded)? < CHUNK_BYTES as usize;
        let (bytes, is_start) = (&self.undecoded, self.order.is_none());
        let order = *self.order.get_or_insert_with(|| Utf16::detect(bytes));
        let complete = match order {
            _ if is_end => bytes.len(),
            Some(order) => order.complete_len(bytes),
            None => bytes.len() - bytes.utf8_chunks().last().map_or(0, |chunk| chunk.invalid().len()),
        };
        let bytes = &bytes[..complete];
        let text = order.map_or_else(|| utf8_or_latin1(bytes).into_owned(), |order| order.decode(bytes));
        self.undecoded.drain(..complete);
        Ok(text.strip_prefix('\u{feff}').filter(|_| is_start).map(String::from).unwrap_or(text))
    }
}

impl<R: Read> Read for Text<'_, R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.decoded.position() == self.decoded.get_ref().len() as u64 {
            self.decoded = Cursor::new(self.decode_more()?);
        }
        let length = self.decoded.read(out)?;
        self.report_bytes.set(self.report_bytes.get() + length);
        if self.report_bytes.get() > MAX_REPORT_BYTES {
            return Err(io::Error::other(format!("one report is over {} MiB", MAX_REPORT_BYTES >> 20)));
        }
        Ok(length)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_character_may_lie_across_two_pieces_in_any_encoding() {
        for padding in 0..4 {
            let report = json!({"name": " ".repeat(padding) + &"é🏁".repeat(30_000)});
            let text = format!("\u{feff}[{report}, 7]\n{report}");
            for bytes in [text.as_bytes().to_vec(), text.encode_utf16().flat_map(u16::to_le_bytes).collect()] {
                let mut values = Vec::new();
                let take = |value| {
                    values.push(value);
                    Ok(())
                };
                assert!(read(&bytes[..], take).is_ok());
                assert!(values == [report.clone(), json!(7), report.clone()]);
            }
        }
    }
}
