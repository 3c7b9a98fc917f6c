//! Reading what C passes in, and writing text back.

use std::{borrow::Cow, ffi::c_char};

use arrayvec::ArrayVec;
use matchspool_proto::text::utf8_or_latin1;
use matchspool_sdk as sdk;

/// A recorder keeps 256 bytes of a text, so there is no need to look further.
const MAX_SHORT_BYTES: usize = 256;
const MAX_FIELDS: usize = 128;

/// `data.integer` holds a whole number.
pub const MATCHSPOOL_VALUE_INT: u32 = 0;
/// `data.real` holds any other number.
pub const MATCHSPOOL_VALUE_FLOAT: u32 = 1;
/// `data.integer` holds 0 or 1.
pub const MATCHSPOOL_VALUE_BOOL: u32 = 2;
/// `data.text` holds a text.
pub const MATCHSPOOL_VALUE_TEXT: u32 = 3;
/// `data.integer` holds a player, who is sent as their hashed id.
pub const MATCHSPOOL_VALUE_PLAYER: u32 = 4;

/// UTF-8 that ends in NUL. Calls that may allocate take any other byte as Latin-1, and the rest end the text there.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Text(*const c_char);

/// The content of a value.
#[repr(C)]
#[derive(Clone, Copy)]
pub union Data {
    integer: i64,
    real: f64,
    text: Text,
}

/// An attribute, setting or statistic, from `matchspool_int`, `_float`, `_bool`, `_text` or `_player_value`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Value {
    kind: u32,
    data: Data,
}

/// A value with its name.
#[repr(C)]
pub struct Field {
    pub(crate) name: Text,
    pub(crate) value: Value,
}

impl Text {
    pub(crate) const NONE: Self = Self(std::ptr::null());

    /// As much as a recorder keeps. It allocates nothing.
    #[inline]
    pub(crate) fn short(&self) -> &str {
        self.valid_start(MAX_SHORT_BYTES)
    }

    /// What comes before the first byte that is not UTF-8, up to `limit`. It is safe in a signal handler.
    #[inline]
    pub(crate) fn valid_start(&self, limit: usize) -> &str {
        self.bytes(limit).utf8_chunks().next().map_or("", |chunk| chunk.valid())
    }

    /// All of it. Taking stray bytes as Latin-1 keeps two ids apart that differ only in those.
    pub(crate) fn whole(&self) -> Cow<'_, str> {
        utf8_or_latin1(self.bytes(i32::MAX as usize))
    }

    #[inline]
    fn bytes(&self, limit: usize) -> &[u8] {
        if self.0.is_null() {
            return &[];
        }
        // SAFETY: only C makes a `Text`, and it passes one that ends in NUL and lasts for the call.
        unsafe { std::slice::from_raw_parts(self.0.cast(), libc::strnlen(self.0, limit)) }
    }
}

impl Value {
    /// For a recorder. One of an unknown kind is an empty text.
    #[inline]
    pub(crate) fn short(&self) -> sdk::Value<'_> {
        // SAFETY: `kind` says which part of the union the caller has set.
        unsafe {
            match self.kind {
                MATCHSPOOL_VALUE_INT => self.data.integer.into(),
                MATCHSPOOL_VALUE_FLOAT => self.data.real.into(),
                MATCHSPOOL_VALUE_BOOL => (self.data.integer != 0).into(),
                MATCHSPOOL_VALUE_TEXT => self.data.text.short().into(),
                MATCHSPOOL_VALUE_PLAYER => sdk::Player::from_bits(self.data.integer as u32).into(),
                _ => "".into(),
            }
        }
    }

    /// For the calls that may allocate, and keep longer texts.
    pub(crate) fn with_whole<T>(&self, take: impl FnOnce(sdk::Value<'_>) -> T) -> T {
        if self.kind != MATCHSPOOL_VALUE_TEXT {
            return take(self.short());
        }
        // SAFETY: `kind` says that the caller has set this part of the union.
        take(sdk::Value::Text(&unsafe { self.data.text }.whole()))
    }
}

/// # Safety
/// `start` is null, or the first of `count` elements that last for `'a`.
#[inline]
pub(crate) unsafe fn array<'a, T>(start: *const T, count: usize) -> &'a [T] {
    // SAFETY: the caller vouches for all but null.
    if start.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(start, count) } }
}

/// As many fields as a recorder keeps, on the stack.
pub(crate) fn fields(fields: &[Field]) -> ArrayVec<(&str, sdk::Value<'_>), MAX_FIELDS> {
    fields.iter().take(MAX_FIELDS).map(|field| (field.name.short(), field.value.short())).collect()
}

/// Writes as `snprintf` does, but never half a character.
///
/// # Safety
/// `buffer` is null, or has room for `size` bytes.
pub(crate) unsafe fn write_text(text: &str, buffer: *mut c_char, size: usize) -> usize {
    if !buffer.is_null() && size > 0 {
        let length = text.floor_char_boundary(size - 1);
        // SAFETY: `length` is within `text`, and under `size`.
        unsafe {
            buffer.copy_from_nonoverlapping(text.as_ptr().cast(), length);
            buffer.add(length).write(0);
        }
    }
    text.len()
}
