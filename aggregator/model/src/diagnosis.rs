//! The commands that help to diagnose crashes: uploading symbols, and deciding about a crash group.

use matchspool_symbols::{Coverage, Part};
use prost::{Enumeration, Message, Oneof};

/// One step in uploading the symbols of one module.
#[derive(Clone, PartialEq, Message)]
pub struct Upload {
    /// The project.
    #[prost(string, tag = "1")]
    pub project: String,
    /// The module's.
    #[prost(string, tag = "2")]
    pub build_id: String,
    /// A number that the sender has picked, which keeps two uploads of one module apart.
    #[prost(fixed64, tag = "3")]
    pub number: u64,
    /// It is `None` only in an entry of a later release, which is refused.
    #[prost(oneof = "UploadStep", tags = "4, 5")]
    pub step: Option<UploadStep>,
}

/// Each step can be repeated.
#[derive(Clone, PartialEq, Oneof)]
pub enum UploadStep {
    /// Store these blocks. Nothing uses them yet.
    #[prost(message, tag = "4")]
    Store(Part),
    /// Make the blocks the module's symbols, if all have come.
    #[prost(message, tag = "5")]
    Finish(FinishUpload),
}

/// What a whole upload is.
#[derive(Clone, PartialEq, Message)]
pub struct FinishUpload {
    /// That of the file.
    #[prost(string, tag = "1")]
    pub name: String,
    /// How much its table knows.
    #[prost(enumeration = "Coverage", tag = "2")]
    pub coverage: i32,
    /// How many blocks were sent.
    #[prost(uint64, tag = "3")]
    pub blocks: u64,
}

/// A developer has decided about a crash group.
#[derive(Clone, PartialEq, Message)]
pub struct Triage {
    /// The project.
    #[prost(string, tag = "1")]
    pub project: String,
    /// The group's.
    #[prost(string, tag = "2")]
    pub fingerprint: String,
    /// It replaces any earlier one.
    #[prost(message, required, tag = "3")]
    pub decision: Decision,
}

/// What has been decided about a crash group. Whether a resolved one has reopened follows from its crashes.
#[derive(Clone, PartialEq, Message)]
pub struct Decision {
    /// What it says.
    #[prost(enumeration = "Verdict", tag = "1")]
    pub verdict: i32,
    /// The build in which the group is resolved.
    #[prost(string, tag = "2")]
    pub build: String,
    /// That build had the crash already, so the fix can only be in those after it.
    #[prost(bool, tag = "3")]
    pub was_in_build: bool,
    /// When it was made.
    #[prost(int64, tag = "4")]
    pub time_ms: i64,
}

/// What a developer can say of a crash group.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Enumeration)]
pub enum Verdict {
    /// It needs work.
    Open = 0,
    /// It has been fixed.
    Resolved = 1,
    /// It needs no work, whichever build has it.
    Ignored = 2,
}
