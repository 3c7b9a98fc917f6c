//! A stack in a form that needs no heap.

use arrayvec::{ArrayString, ArrayVec};
use matchspool_proto::v1;
use prost::{Message, bytes::BufMut};

const MAX_CALLS: usize = 128;
pub(super) const MAX_MODULES: usize = 16;
pub(super) const MAX_NAME_BYTES: usize = 96;
pub(super) const MAX_BUILD_ID_BYTES: usize = 32;

/// No trace is longer than this as a `Stack` message.
pub(crate) const MAX_ENCODED_BYTES: usize =
    MAX_CALLS * 17 + MAX_MODULES * (7 + MAX_NAME_BYTES + 2 * MAX_BUILD_ID_BYTES);

/// A thread's stack, innermost first.
#[derive(Debug, Clone, Default)]
pub struct Trace {
    pub(crate) modules: ArrayVec<ModuleIdentity, MAX_MODULES>,
    pub(crate) calls: ArrayVec<Call, MAX_CALLS>,
    /// It reaches the thread's first frame, or has room for no more.
    pub(crate) is_whole: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct ModuleIdentity {
    pub(super) name: ArrayString<MAX_NAME_BYTES>,
    pub(super) build_id: ArrayString<{ 2 * MAX_BUILD_ID_BYTES }>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Call {
    /// Its index in the trace's modules.
    pub(crate) module: Option<u8>,
    pub(crate) offset: u64,
    /// The offset at which its function begins, which tells whether two samples are in the same one.
    pub(crate) function: u64,
    pub(crate) is_interrupted: bool,
}

impl Trace {
    /// Whether the thread was running a signal handler.
    pub(crate) fn is_in_handler(&self) -> bool {
        self.calls.iter().any(|call| call.is_interrupted)
    }

    /// The trace as a message.
    pub fn to_wire(&self) -> v1::Stack {
        v1::Stack::decode(self.encode(&mut [0; _])).unwrap_or_default()
    }

    /// Writes the trace as a `Stack` message. Building that message first would allocate.
    pub(crate) fn encode<'a>(&self, buffer: &'a mut [u8; MAX_ENCODED_BYTES]) -> &'a [u8] {
        let mut rest = &mut buffer[..];
        for ModuleIdentity { name, build_id } in &self.modules {
            // Both texts are under 128 bytes, so each has two bytes in front of it.
            begin_field(&mut rest, 1, 2 + name.len() + 2 + build_id.len());
            for (tag, text) in [(1, name.as_str()), (2, build_id.as_str())] {
                begin_field(&mut rest, tag, text.len());
                rest.put_slice(text.as_bytes());
            }
        }
        for call in &self.calls {
            let module = call.module.map_or(0, |index| u32::from(index) + 1);
            let frame =
                v1::StackFrame { module, offset: call.offset, interrupted: call.is_interrupted, ..Default::default() };
            begin_field(&mut rest, 2, frame.encoded_len());
            let _ = frame.encode(&mut rest);
        }
        let length = MAX_ENCODED_BYTES - rest.len();
        &buffer[..length]
    }
}

/// Writes what comes before a text or a nested message.
fn begin_field(rest: &mut &mut [u8], tag: u8, length: usize) {
    const LENGTH_DELIMITED: u8 = 2;
    rest.put_u8(tag << 3 | LENGTH_DELIMITED);
    let _ = prost::encode_length_delimiter(length, rest);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_largest_trace_fits_its_buffer_and_reads_back() {
        let (name, build_id) = ("n".repeat(MAX_NAME_BYTES), "ab".repeat(MAX_BUILD_ID_BYTES));
        let module = ModuleIdentity { name: name.parse().unwrap(), build_id: build_id.parse().unwrap() };
        let call = Call { module: Some(15), offset: u64::MAX, function: 0, is_interrupted: true };
        let modules = std::iter::repeat_n(module, MAX_MODULES).collect();

        let stack = Trace { modules, calls: [call; MAX_CALLS].into(), is_whole: true }.to_wire();

        let frame = v1::StackFrame { module: 16, offset: u64::MAX, interrupted: true, ..Default::default() };
        assert_eq!(stack.modules, vec![v1::Module { name, build_id }; MAX_MODULES]);
        assert_eq!(stack.frames, vec![frame; MAX_CALLS]);
    }
}
