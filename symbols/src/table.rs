//! Putting functions in order of address. They come by compilation unit, and wait in a temporary file.

use std::{
    fs::File,
    io::{self, BufWriter, Read, Seek, SeekFrom, Write},
};

use prost::Message;

use crate::{
    block::{Block, Builder, PackedBlock},
    error::{Error, Result},
};

/// Naming one address opens one block, so they are small. Compressed, one of this size fits a page or two of the store.
const BLOCK_BYTES: usize = 32 << 10;

/// The functions that have been read so far.
pub(crate) struct Unsorted {
    file: BufWriter<File>,
    file_bytes: u64,
    entries: Vec<Entry>,
}

/// A file's blocks, in order of address. Its length as an iterator is not known beforehand.
pub struct Table {
    file: File,
    entries: std::vec::IntoIter<Entry>,
    functions: usize,
}

/// Where a function is in the program, and in the temporary file.
struct Entry {
    start: u64,
    end: u64,
    position: u64,
    bytes: usize,
}

impl Unsorted {
    pub(crate) fn new() -> Result<Self> {
        let file = BufWriter::new(tempfile::tempfile().map_err(Error::Temporary)?);
        Ok(Self { file, file_bytes: 0, entries: Vec::new() })
    }

    /// Takes a block of one function.
    pub(crate) fn add(&mut self, block: &Block) -> Result<()> {
        let Some(function) = block.functions.first() else { return Ok(()) };
        let packed = lz4_flex::compress_prepend_size(&block.encode_to_vec());
        self.file.write_all(&packed).map_err(Error::Temporary)?;
        let (start, end) = (function.start, function.start.saturating_add(function.length));
        self.entries.push(Entry { start, end, position: self.file_bytes, bytes: packed.len() });
        self.file_bytes += packed.len() as u64;
        Ok(())
    }

    /// A linker keeps one of several like functions, and each unit goes on describing its own. The first description stands.
    pub(crate) fn sort(self) -> Result<Table> {
        let Self { file, mut entries, .. } = self;
        entries.sort_unstable_by_key(|entry| (entry.start, entry.position));
        entries.dedup_by(|later, earlier| later.start < earlier.end);
        if entries.is_empty() {
            return Err(Error::NoFunctions);
        }
        let file = file.into_inner().map_err(|error| Error::Temporary(error.into_error()))?;
        Ok(Table { file, functions: entries.len(), entries: entries.into_iter() })
    }
}

impl Table {
    /// The share of it that has been handed out.
    pub fn progress(&self) -> f64 {
        1.0 - self.entries.len() as f64 / self.functions as f64
    }

    fn read(&mut self, entry: &Entry) -> io::Result<Block> {
        let mut packed = vec![0; entry.bytes];
        self.file.seek(SeekFrom::Start(entry.position))?;
        self.file.read_exact(&mut packed)?;
        let plain = lz4_flex::decompress_size_prepended(&packed).map_err(io::Error::other)?;
        Ok(Block::decode(&plain[..])?)
    }
}

impl Iterator for Table {
    type Item = Result<PackedBlock>;

    fn next(&mut self) -> Option<Self::Item> {
        let mut builder = Builder::default();
        while builder.bytes() < BLOCK_BYTES
            && let Some(entry) = self.entries.next()
        {
            match self.read(&entry) {
                Ok(block) => builder.absorb(block),
                Err(error) => return Some(Err(Error::Temporary(error))),
            }
        }
        builder.pack().map(Ok)
    }
}
