//! The table's format. Blocks are stored as they are uploaded, so fields are only ever added.

use std::collections::HashMap;

use bytes::Bytes;
use prost::{Enumeration, Message};

/// No block that this crate makes is near this size once opened.
const MAX_PLAIN_BYTES: usize = 2 << 20;

/// The most inlined calls that are given for one address.
const MAX_DEPTH: usize = 64;

const ZSTD_LEVEL: i32 = 3;

/// How much a table knows.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Enumeration)]
pub enum Coverage {
    /// Only the functions that a stripped file exports.
    Exports = 0,
    /// Every function's name.
    Functions = 1,
    /// Files, lines and inlined calls too.
    Lines = 2,
}

/// Some blocks of one table, as one request uploads them.
#[derive(Clone, PartialEq, Message)]
pub struct Part {
    /// In order of address.
    #[prost(message, repeated, tag = "1")]
    pub blocks: Vec<PackedBlock>,
}

/// A compressed [`Block`].
#[derive(Clone, PartialEq, Message)]
pub struct PackedBlock {
    /// Its lowest address. The blocks of a table do not overlap.
    #[prost(uint64, tag = "1")]
    pub start: u64,
    #[prost(bytes = "bytes", tag = "2")]
    zstd: Bytes,
    #[prost(uint64, tag = "3")]
    plain_bytes: u64,
}

/// The functions in one range of addresses.
#[derive(Clone, PartialEq, Message)]
pub struct Block {
    /// The names of functions and files. Reference n is entry n - 1, and reference 0 is no name.
    #[prost(string, repeated, tag = "1")]
    texts: Vec<String>,
    /// In order of address.
    #[prost(message, repeated, tag = "2")]
    pub(crate) functions: Vec<Function>,
}

/// A function or, if it is long or scattered, one stretch of it.
#[derive(Clone, PartialEq, Message)]
pub(crate) struct Function {
    #[prost(uint64, tag = "1")]
    pub(crate) start: u64,
    #[prost(uint64, tag = "2")]
    pub(crate) length: u64,
    #[prost(uint32, tag = "3")]
    pub(crate) name: u32,
    /// The line table, in columns: how far each row is past the one before or the start, its file, and its line or 0.
    #[prost(uint64, repeated, tag = "4")]
    pub(crate) steps: Vec<u64>,
    #[prost(uint32, repeated, tag = "5")]
    pub(crate) files: Vec<u32>,
    #[prost(uint32, repeated, tag = "6")]
    pub(crate) lines: Vec<u32>,
    /// Each comes after the calls that it was inlined into.
    #[prost(message, repeated, tag = "7")]
    pub(crate) inlined: Vec<InlinedCall>,
}

/// One stretch of the code of an inlined function, with the place of its call.
#[derive(Clone, PartialEq, Message)]
pub(crate) struct InlinedCall {
    /// From the function's start.
    #[prost(uint64, tag = "1")]
    pub(crate) offset: u64,
    #[prost(uint64, tag = "2")]
    pub(crate) length: u64,
    #[prost(uint32, tag = "3")]
    pub(crate) name: u32,
    #[prost(uint32, tag = "4")]
    pub(crate) file: u32,
    #[prost(uint32, tag = "5")]
    pub(crate) line: u32,
}

/// A place in the source, as far as it is known.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names say all")]
pub struct Place<'a> {
    pub function: Option<&'a str>,
    pub file: Option<&'a str>,
    pub line: Option<u32>,
}

/// A block that is being filled.
#[derive(Default)]
pub(crate) struct Builder {
    block: Block,
    references: HashMap<String, u32>,
    bytes: usize,
}

impl Coverage {
    /// Every coverage, the least first.
    pub const ALL: [Self; 3] = [Self::Exports, Self::Functions, Self::Lines];

    /// Its name in the API.
    pub fn name(self) -> &'static str {
        match self {
            Self::Exports => "exports",
            Self::Functions => "functions",
            Self::Lines => "lines",
        }
    }

    /// The coverage with this [`name`](Self::name).
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|coverage| coverage.name() == name)
    }
}

impl PackedBlock {
    /// `None` if it is malformed.
    pub fn open(&self) -> Option<Block> {
        let plain =
            zstd::bulk::decompress(&self.zstd, Some(self.plain_bytes()).filter(|&bytes| bytes <= MAX_PLAIN_BYTES)?);
        Block::decode(&plain.ok()?[..]).ok()
    }

    /// Its size once opened, which is what opening it costs.
    pub fn plain_bytes(&self) -> usize {
        usize::try_from(self.plain_bytes).unwrap_or(usize::MAX)
    }
}

impl Block {
    /// What is at `address`: the inlined calls, innermost first, and last the function that has them. It is empty if no
    /// function is there.
    pub fn places(&self, address: u64) -> Vec<Place<'_>> {
        let before = self.functions.partition_point(|function| function.start <= address);
        let found = before.checked_sub(1).and_then(|index| self.functions.get(index));
        let Some((function, offset)) = found.and_then(|it| Some((it, within(address, it.start, it.length)?))) else {
            return Vec::new();
        };

        let offsets = function.steps.iter().scan(0u64, |sum, step| sum.checked_add(*step).inspect(|next| *sum = *next));
        let rows = offsets.zip(function.files.iter().zip(&function.lines));
        let (mut file, mut line) =
            rows.take_while(|(start, _)| *start <= offset).last().map_or((0, 0), |(_, (file, line))| (*file, *line));

        let calls = function.inlined.iter().rev().filter(|call| within(offset, call.offset, call.length).is_some());
        let mut places = Vec::new();
        for call in calls.take(MAX_DEPTH) {
            places.push(self.place(call.name, file, line));
            (file, line) = (call.file, call.line);
        }
        places.push(self.place(function.name, file, line));
        places
    }

    fn place(&self, name: u32, file: u32, line: u32) -> Place<'_> {
        Place { function: self.text(name), file: self.text(file), line: Some(line).filter(|&line| line != 0) }
    }

    fn text(&self, reference: u32) -> Option<&str> {
        self.texts.get((reference as usize).checked_sub(1)?).map(String::as_str)
    }
}

impl Builder {
    /// The reference that stands for `text` in this block.
    pub(crate) fn reference(&mut self, text: &str) -> u32 {
        if let Some(&known) = self.references.get(text).or(text.is_empty().then_some(&0)) {
            return known;
        }
        self.block.texts.push(text.to_owned());
        self.bytes += text.len();
        *self.references.entry(text.to_owned()).or_insert(self.block.texts.len() as u32)
    }

    pub(crate) fn add(&mut self, function: Function) {
        self.bytes += function.encoded_len();
        self.block.functions.push(function);
    }

    /// Adds the functions of a block that comes after these.
    pub(crate) fn absorb(&mut self, other: Block) {
        let references: Vec<u32> = [0].into_iter().chain(other.texts.iter().map(|text| self.reference(text))).collect();
        for mut function in other.functions {
            let in_calls = function.inlined.iter_mut().flat_map(|call| [&mut call.name, &mut call.file]);
            for reference in in_calls.chain(&mut function.files).chain([&mut function.name]) {
                *reference = references.get(*reference as usize).copied().unwrap_or(0);
            }
            self.add(function);
        }
    }

    pub(crate) fn bytes(&self) -> usize {
        self.bytes
    }

    pub(crate) fn finish(self) -> Block {
        self.block
    }

    /// `None` if it is empty.
    pub(crate) fn pack(self) -> Option<PackedBlock> {
        let (start, plain) = (self.block.functions.first()?.start, self.block.encode_to_vec());
        // Compressing into a buffer of zstd's own choosing fails only when memory does.
        let zstd = zstd::bulk::compress(&plain, ZSTD_LEVEL).unwrap_or_default().into();
        Some(PackedBlock { start, zstd, plain_bytes: plain.len() as u64 })
    }
}

/// How far `address` is past `start`, if it is within `length` of that.
fn within(address: u64, start: u64, length: u64) -> Option<u64> {
    address.checked_sub(start).filter(|&offset| offset < length)
}
