//! Why a file gives no table.

use std::io;

pub(crate) type Result<T> = std::result::Result<T, Error>;

/// Why a file gives no table.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say all")]
pub enum Error {
    #[error("{0}")]
    Unreadable(io::Error),
    #[error("it is not an ELF file; give a Linux program, a library, or the debug file of one")]
    NotElf,
    #[error("it is not a 64-bit little-endian program or library")]
    OtherKind,
    #[error("it is damaged or cut short: {0}")]
    DamagedElf(#[from] object::Error),
    #[error("its section {name} is damaged: {cause}")]
    DamagedSection { name: &'static str, cause: String },
    #[error("its debug information is damaged in the unit at byte {offset} of .debug_info: {cause}")]
    DamagedUnit { offset: usize, cause: gimli::Error },
    #[error("it has no build id of up to 32 bytes, by which its stacks would find it; link it with -Wl,--build-id")]
    NoBuildId,
    #[error("it is stripped, and names no function; give the file from before stripping, or its debug file")]
    NoFunctions,
    #[error("cannot use a temporary file in {folder}: {0}", folder = std::env::temp_dir().display())]
    Temporary(io::Error),
}
