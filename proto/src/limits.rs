//! The bounds that senders keep to and receivers enforce.

/// The most that a batch's header and payload may add up to. The margin under 1 MiB is for its envelopes.
pub const MAX_BATCH_BYTES: usize = (1 << 20) - 4096;

/// The largest header.
pub const MAX_HEADER_BYTES: usize = 32 << 10;

/// The largest payload once decompressed.
pub const MAX_UNCOMPRESSED_BYTES: usize = 8 << 20;

/// The most records in one batch.
pub const MAX_RECORDS_PER_BATCH: u64 = 1 << 16;

/// The most messages in one payload, nested ones included. Two bytes can stand for a message that takes hundreds
/// once decoded, so the payload's size alone does not bound its memory.
pub const MAX_MESSAGES_PER_BATCH: usize = 1 << 19;

/// The most entries in each of a header's lists of counts.
pub const MAX_HEADER_COUNTS: usize = 256;

/// The most labels on a server.
pub const MAX_LABELS: usize = 32;

/// The longest id, name or key, in bytes.
pub const MAX_NAME_BYTES: usize = 256;

/// The most attributes on one event.
pub const MAX_ATTRIBUTES: usize = 128;

/// The most participants in one match.
pub const MAX_PLAYERS: usize = 1024;

/// The most frames in one stack.
pub const MAX_STACK_FRAMES: usize = 256;

/// The most modules in one stack.
pub const MAX_STACK_MODULES: usize = 64;

/// The most samples of one spike.
pub const MAX_STACK_SAMPLES: usize = 16;

/// The longest name of a function or a source file, in bytes.
pub const MAX_SYMBOL_BYTES: usize = 1024;

/// How far a batch's send time may be from the collector's clock.
pub const MAX_CLOCK_SKEW_MS: i64 = 5 * 60 * 1000;

/// A batch made longer ago than this is dropped, since its source may have been forgotten.
pub const MAX_BATCH_AGE_MS: i64 = 30 * 24 * 60 * 60 * 1000;

/// The fewest characters in a key.
pub const MIN_KEY_CHARS: usize = 16;

/// The largest request from a collector to an aggregator.
pub const MAX_FORWARD_BYTES: usize = 8 << 20;
