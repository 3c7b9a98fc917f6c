//! The wire format of matchspool: the `matchspool.v1` messages, and the rules that both ends must agree on.
//!
//! The messages gain fields over time, so build them with `..Default::default()`.

mod backoff;
mod batch;
mod counts;
mod decoding;
mod field_name;
mod histogram;
mod identity;
pub mod limits;
mod signing;
pub mod text;
mod value;

pub use backoff::Backoff;
pub use batch::{BatchError, FORMAT_VERSION, SOURCE_BYTES};
pub use counts::{kind_name, reason_name};
pub use field_name::FieldName;
pub use histogram::{HISTOGRAM_SCALE, MAX_BUCKET, MIN_BUCKET, bucket_index, bucket_upper_bound};
pub use identity::{hash_player_id, is_hashed_player_id, namespace_fingerprint, reporting_server_id};
pub use signing::{KEY_ID_METADATA, Key, KeyTooShort};

/// The generated messages, clients and servers.
#[allow(missing_docs, unreachable_pub, clippy::all, clippy::restriction, rustdoc::all)]
pub mod v1 {
    include!("generated/matchspool.v1.rs");
    #[cfg(feature = "json")]
    include!("generated/matchspool.v1.serde.rs");

    /// The encoded `FileDescriptorSet` of this package, for gRPC reflection.
    pub const DESCRIPTORS: &[u8] = include_bytes!("generated/descriptors.binpb");
}

/// What the item keys of OTLP requests begin with. They are so many that an aggregator may forget them early.
#[doc(hidden)]
pub const OTLP_ITEM_KEY_PREFIX: &str = "otlp:";
