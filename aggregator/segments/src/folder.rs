//! Files on this machine's disk.
//!
//! `object_store` has a folder too, but it hides from its lists the half-written files that a crash leaves. Those can have
//! players in them, and so must be found and swept up.

use std::{
    fs::{self, File},
    io::{self, Read, Seek, SeekFrom, Write},
    ops::Range,
    path::{Path, PathBuf},
};

use bytes::Bytes;

use crate::{Error, Listed, Result, Storage};

/// For a larger write, Linux takes whole free blocks of memory for its cache. A virtual machine may have given those back to
/// its host, and the write then takes over six times the CPU.
const WRITE_BYTES: usize = 256 << 10;

/// A folder, which is made with the first file.
#[derive(Debug)]
pub struct Folder {
    root: PathBuf,
}

impl Folder {
    /// The folder at `root`.
    pub fn new(root: impl Into<PathBuf>) -> Self {
        Self { root: root.into() }
    }

    fn failed(&self, doing: &str, path: &str, error: &io::Error) -> Error {
        Error::Unavailable(format!("cannot {doing} {}: {error}", self.root.join(path).display()))
    }

    /// The folders that lead to `file`, the innermost first and the root last.
    fn folders_of<'a>(&'a self, file: &'a Path) -> impl Iterator<Item = &'a Path> {
        file.ancestors().skip(1).take_while(|folder| folder.starts_with(&self.root))
    }

    fn write(&self, file: &Path, partial: &Path, content: &[u8]) -> io::Result<()> {
        let new_folders = self.folders_of(file).take_while(|folder| !folder.exists()).count();
        let is_first = !self.root.exists();
        file.parent().map_or(Ok(()), fs::create_dir_all)?;
        let mut written = File::create(partial)?;
        content.chunks(WRITE_BYTES).try_for_each(|piece| written.write_all(piece))?;
        written.sync_all()?;
        fs::rename(partial, file)?;
        // A name is durable only once the folder that has it is synced. The root may be in a new one too.
        file.ancestors().skip(1).take(1 + new_folders + usize::from(is_first)).try_for_each(sync_folder)
    }

    fn list_into(&self, folder: &str, all: &mut Vec<Listed>) -> io::Result<()> {
        for entry in fs::read_dir(self.root.join(folder))? {
            let entry = entry?;
            let metadata = fs::metadata(entry.path()).or_else(|_| entry.metadata())?;
            let path = format!("{folder}{}", entry.file_name().display());
            if metadata.is_dir() {
                self.list_into(&format!("{path}/"), all)?;
            } else {
                all.push(Listed { path, bytes: metadata.len() });
            }
        }
        Ok(())
    }
}

impl Storage for Folder {
    fn put(&self, path: &str, content: Bytes) -> Result<()> {
        let (file, partial) = (self.root.join(path), self.root.join(format!("{path}.partial")));
        self.write(&file, &partial, &content).map_err(|error| {
            // The likely cause is a full disk, which half a file would keep full.
            let _ = fs::remove_file(&partial);
            self.failed("write", path, &error)
        })
    }

    fn read(&self, path: &str, ranges: &[Range<u64>]) -> Result<Vec<Bytes>> {
        let read_all = |mut file: File| {
            let mut read = |range: &Range<u64>| {
                let length = range.end.saturating_sub(range.start);
                let mut bytes = Vec::with_capacity(length.min(file.metadata()?.len()) as usize);
                file.seek(SeekFrom::Start(range.start))?;
                (&file).take(length).read_to_end(&mut bytes)?;
                Ok(Bytes::from(bytes))
            };
            ranges.iter().map(&mut read).collect()
        };
        File::open(self.root.join(path)).and_then(read_all).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => Error::Missing(path.into()),
            _ => self.failed("read", path, &error),
        })
    }

    fn delete(&self, path: &str) -> Result<()> {
        let file = self.root.join(path);
        match fs::remove_file(&file).and_then(|()| file.parent().map_or(Ok(()), sync_folder)) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(self.failed("delete", path, &error)),
            _ => {}
        }
        // This stops at the first folder that is not empty.
        let _ = self.folders_of(&file).take_while(|folder| *folder != self.root).try_for_each(fs::remove_dir);
        Ok(())
    }

    fn rename(&self, from: &str, to: &str) -> Result<()> {
        fs::rename(self.root.join(from), self.root.join(to)).map_err(|error| self.failed("rename", from, &error))
    }

    fn list(&self, folder: &str) -> Result<Vec<Listed>> {
        let (mut all, start) = (Vec::new(), if folder.is_empty() { String::new() } else { format!("{folder}/") });
        let exists = self.root.join(folder).try_exists();
        let listed = exists.and_then(|exists| if exists { self.list_into(&start, &mut all) } else { Ok(()) });
        listed.map(|()| all).map_err(|error| self.failed("list", folder, &error))
    }
}

fn sync_folder(folder: &Path) -> io::Result<()> {
    if cfg!(unix) && !folder.as_os_str().is_empty() { File::open(folder)?.sync_all() } else { Ok(()) }
}
