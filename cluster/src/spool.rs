//! Results that wait on disk while an aggregator takes a snapshot. NATS may have dropped them by the time that it is done.

use std::{
    collections::VecDeque,
    fs::File,
    io::{Read, Result, Seek, SeekFrom, Write},
    path::Path,
};

use bytes::Bytes;

/// A queue in a file without a name, which the system removes however the process ends.
pub(crate) struct Spool {
    file: File,
    /// The sequence number and the size of each entry that waits.
    waiting: VecDeque<(u64, usize)>,
    /// Where the first of those begins.
    offset: u64,
}

impl Spool {
    pub(crate) fn in_folder(folder: &Path) -> Result<Self> {
        Ok(Self { file: tempfile::tempfile_in(folder)?, waiting: VecDeque::new(), offset: 0 })
    }

    pub(crate) fn push(&mut self, entries: Vec<(u64, Bytes)>) -> Result<()> {
        self.file.seek(SeekFrom::End(0))?;
        for (sequence, entry) in entries {
            self.file.write_all(&entry)?;
            self.waiting.push_back((sequence, entry.len()));
        }
        Ok(())
    }

    /// The first entries, up to about `max_bytes`.
    pub(crate) fn pop(&mut self, max_bytes: u64) -> Result<Vec<(u64, Bytes)>> {
        let (start, mut entries) = (self.file.seek(SeekFrom::Start(self.offset))?, Vec::new());
        while let Some((sequence, bytes)) = self.waiting.pop_front_if(|_| self.offset - start < max_bytes) {
            let mut entry = vec![0; bytes];
            self.file.read_exact(&mut entry)?;
            self.offset += bytes as u64;
            entries.push((sequence, entry.into()));
        }
        Ok(entries)
    }
}
