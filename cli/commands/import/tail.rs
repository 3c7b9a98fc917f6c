//! Reads a file as it grows, and follows it through rotation.
//!
//! A file is known by what it holds just before the place that was reached, not by its inode. The one rule then covers
//! renaming, copying and truncating, replacing by a longer copy, and all of those while nobody was watching.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom},
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::game_file::CHUNK_BYTES;

/// How much of the file a place is recognized by.
const MARK_BYTES: u64 = 4096;

pub(super) struct Tail {
    path: PathBuf,
    file: File,
    place: Place,
}

/// How far a file has been read.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub(super) struct Place {
    offset: u64,
    /// The hash of the bytes before the offset.
    mark: String,
}

pub(super) enum Step {
    /// Whole lines, unless one is very long or its file has ended.
    Bytes(Vec<u8>),
    /// What follows is from the start of another file.
    NextFile,
    /// There is nothing new.
    Idle,
}

impl Tail {
    pub(super) fn open(path: &Path, place: Place) -> io::Result<Self> {
        Ok(Self { path: path.to_owned(), file: File::open(path)?, place })
    }

    pub(super) fn place(&self) -> &Place {
        &self.place
    }

    pub(super) fn step(&mut self) -> io::Result<Step> {
        // The path is checked before the read: if a newer file has data already, the open one can grow no more.
        let successor = File::open(&self.path).ok().filter(|file| length(file) > 0);

        if !self.place.is_in(&self.file) {
            let Some(rotated) = self.find_rotated() else {
                self.place = Place::default();
                return Ok(Step::NextFile);
            };
            self.file = rotated;
        }

        let mut bytes = read_at(&self.file, self.place.offset, CHUNK_BYTES as u64)?;
        let last_line_end = bytes.iter().rposition(|&byte| byte == b'\n' || byte == b'\r');
        if let Some(end) = last_line_end.or((bytes.len() == CHUNK_BYTES).then_some(CHUNK_BYTES - 1)) {
            bytes.truncate(end + 1);
            return self.advance(bytes);
        }

        match successor {
            // The same file, or a copy that has got further.
            Some(file) if self.place.is_in(&file) => {
                if length(&file) > length(&self.file) {
                    self.file = file;
                }
                Ok(Step::Idle)
            }
            Some(_) if !bytes.is_empty() => self.advance(bytes),
            Some(file) => {
                (self.file, self.place) = (file, Place::default());
                Ok(Step::NextFile)
            }
            // A server writes on into a renamed log until its next map.
            None => Ok(Step::Idle),
        }
    }

    fn advance(&mut self, bytes: Vec<u8>) -> io::Result<Step> {
        let offset = self.place.offset + bytes.len() as u64;
        self.place = Place { offset, mark: mark(&self.file, offset)? };
        Ok(Step::Bytes(bytes))
    }

    /// Looks for `games.log.1`, `games-0412.log` or the like beside `games.log`.
    fn find_rotated(&self) -> Option<File> {
        let stem = self.path.file_stem()?.as_encoded_bytes();
        let folder = self.path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));

        let siblings = folder.read_dir().ok()?.flatten();
        siblings
            .filter(|entry| entry.file_name().as_encoded_bytes().starts_with(stem) && entry.path().is_file())
            .filter_map(|entry| File::open(entry.path()).ok())
            .filter(|file| self.place.is_in(file))
            .max_by_key(length)
    }
}

impl Place {
    fn is_in(&self, file: &File) -> bool {
        self.offset == 0 || mark(file, self.offset).is_ok_and(|mark| mark == self.mark)
    }
}

fn mark(file: &File, offset: u64) -> io::Result<String> {
    let start = offset.saturating_sub(MARK_BYTES);
    Ok(hex::encode(Sha256::digest(read_at(file, start, offset - start)?)))
}

fn read_at(mut file: &File, offset: u64, length: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(length as usize);
    file.seek(SeekFrom::Start(offset))?;
    file.take(length).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn length(file: &File) -> u64 {
    file.metadata().map_or(0, |metadata| metadata.len())
}

#[cfg(test)]
mod tests {
    use std::{fs, io::Write};

    use super::*;

    /// Everything that is new, with `|` between files.
    fn drain(tail: &mut Tail) -> String {
        let mut text = String::new();
        for _ in 0..10 {
            match tail.step().unwrap() {
                Step::Bytes(bytes) => text += std::str::from_utf8(&bytes).unwrap(),
                Step::NextFile => text += "|",
                Step::Idle => {}
            }
        }
        text
    }

    fn append(path: &Path, text: &str) {
        File::options().append(true).create(true).open(path).unwrap().write_all(text.as_bytes()).unwrap();
    }

    /// A log of which `one` has been read, and the name that it is rotated to.
    fn started() -> (tempfile::TempDir, PathBuf, PathBuf, Tail) {
        let folder = tempfile::tempdir().unwrap();
        let (log, old) = (folder.path().join("games.log"), folder.path().join("games.log.1"));
        append(&log, "one\ntw");

        let mut tail = Tail::open(&log, Place::default()).unwrap();
        assert_eq!(drain(&mut tail), "one\n");
        append(&log, "o\n");
        (folder, log, old, tail)
    }

    #[test]
    fn a_renamed_log_is_read_until_its_successor_is_written_to() {
        let (_folder, log, old, mut tail) = started();
        fs::rename(&log, &old).unwrap();
        append(&log, "");
        assert_eq!(drain(&mut tail), "two\n");

        append(&old, "three");
        append(&log, "four\n");
        assert_eq!(drain(&mut tail), "three|four\n");
    }

    #[test]
    fn a_log_that_was_copied_and_truncated_is_finished_from_the_copy() {
        let (_folder, log, old, mut tail) = started();
        fs::copy(&log, &old).unwrap();
        fs::write(&log, "a longer three\n").unwrap();

        assert_eq!(drain(&mut tail), "two\n|a longer three\n");
    }

    #[test]
    fn a_truncated_log_is_read_from_its_start() {
        let (_folder, log, _, mut tail) = started();
        fs::write(&log, "three\n").unwrap();

        assert_eq!(drain(&mut tail), "|three\n");
    }

    #[test]
    fn a_longer_copy_is_not_read_again() {
        let (_folder, log, old, mut tail) = started();
        fs::write(&old, "one\ntwo\nthree\n").unwrap();
        fs::rename(&old, &log).unwrap();

        assert_eq!(drain(&mut tail), "two\nthree\n");
    }

    #[test]
    fn a_rotation_between_two_runs_loses_nothing() {
        let (_folder, log, old, tail) = started();
        fs::rename(&log, &old).unwrap();
        append(&log, "three\n");

        assert_eq!(drain(&mut Tail::open(&log, tail.place).unwrap()), "two\n|three\n");
    }
}
