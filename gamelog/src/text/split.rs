//! Cuts a stream of bytes into lines, whatever its encoding and line ends.

use matchspool_proto::text::{Utf16, utf8_or_latin1};
use serde::{Deserialize, Serialize};

/// The engine writes at most 1 KiB a line, and its forks 8 KiB. The rest of a longer line is dropped.
const MAX_LINE_BYTES: usize = 16 << 10;

/// Checkpoints store this, so its names cannot change.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
enum Encoding {
    Bytes,
    Utf16 { big_endian: bool },
}

/// Holds what has come of the current line.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub(crate) struct Splitter {
    encoding: Option<Encoding>,
    /// Bytes that cannot be decoded yet: the first of the stream, or part of a UTF-16 character.
    undecoded: Vec<u8>,
    partial: Vec<u8>,
    after_cr: bool,
}

impl Splitter {
    /// Calls `line` for each line that `bytes` completes.
    pub(crate) fn feed(&mut self, bytes: &[u8], line: &mut impl FnMut(&str)) {
        match self.encoding {
            Some(Encoding::Bytes) => self.split(bytes, line),
            Some(Encoding::Utf16 { big_endian }) => {
                let text = self.transcode(bytes, big_endian);
                self.split(text.as_bytes(), line);
            }
            None => {
                self.undecoded.extend_from_slice(bytes);
                if self.undecoded.len() >= 4 {
                    let head = std::mem::take(&mut self.undecoded);
                    self.encoding = Some(sniff(&head));
                    self.feed(&head, line);
                }
            }
        }
    }

    /// Starts afresh, and returns the last line if it had no line end.
    pub(crate) fn finish(&mut self) -> Option<String> {
        let rest = std::mem::take(self).partial;
        (!rest.is_empty()).then(|| utf8_or_latin1(&rest).into_owned())
    }

    /// Whether part of a line is waiting for its end.
    pub(crate) fn is_mid_line(&self) -> bool {
        !self.partial.is_empty() || !self.undecoded.is_empty()
    }

    fn split(&mut self, mut bytes: &[u8], line: &mut impl FnMut(&str)) {
        while let Some(end) = memchr::memchr2(b'\n', b'\r', bytes) {
            let is_second_half_of_crlf = self.after_cr && end == 0;
            self.after_cr = bytes[end] == b'\r';

            if self.partial.is_empty() && end <= MAX_LINE_BYTES {
                if !is_second_half_of_crlf {
                    line(&utf8_or_latin1(&bytes[..end]));
                }
            } else {
                self.hold(&bytes[..end]);
                line(&utf8_or_latin1(&self.partial));
                self.partial.clear();
            }
            bytes = &bytes[end + 1..];
        }

        self.after_cr &= bytes.is_empty();
        self.hold(bytes);
    }

    fn hold(&mut self, bytes: &[u8]) {
        // A log that was truncated under a running server starts with a hole of any length.
        let hole = if self.partial.is_empty() { bytes.iter().take_while(|&&byte| byte == 0).count() } else { 0 };
        let room = MAX_LINE_BYTES.saturating_sub(self.partial.len());
        self.partial.extend(bytes[hole..].iter().take(room));
    }

    fn transcode(&mut self, bytes: &[u8], big_endian: bool) -> String {
        self.undecoded.extend_from_slice(bytes);
        let order = if big_endian { Utf16::BigEndian } else { Utf16::LittleEndian };
        let complete = self.undecoded.drain(..order.complete_len(&self.undecoded));
        order.decode(complete.as_slice())
    }
}

fn sniff(head: &[u8]) -> Encoding {
    match Utf16::detect(head) {
        Some(order) => Encoding::Utf16 { big_endian: order == Utf16::BigEndian },
        None => Encoding::Bytes,
    }
}
