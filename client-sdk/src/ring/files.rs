//! Making ring files, and finding those of dead processes.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    io::{self, Read},
    path::{Path, PathBuf},
    time::Duration,
};

use super::{Remains, layout::head, memory::Words, parse_ring_file};
use crate::{error::FormatError, os};

const MAX_FILE_BYTES: u64 = 1 << 30;

/// The most rings taken in one look, which bounds the memory after a long crash loop.
const MAX_CLAIMS: usize = 32;

/// Where one spool's rings are. Other programs' rings can be in the same folder, under other prefixes.
#[derive(Clone)]
pub(crate) struct RingFolder {
    folder: PathBuf,
    prefix: String,
}

/// The lock on a dead process's ring, held until its dump is safe. Dropping it leaves the ring for another.
pub(crate) struct Claim {
    path: PathBuf,
    _locked: File,
}

impl RingFolder {
    pub(crate) fn new(folder: PathBuf, spool_dir: &Path, key_id: &str) -> Self {
        let owner = crc32fast::hash(&[spool_dir.as_os_str().as_encoded_bytes(), key_id.as_bytes()].concat());
        Self { folder, prefix: format!("matchspool-{owner:08x}-") }
    }

    /// Makes, locks and maps the head of a session's ring.
    pub(super) fn create(&self, session_id: &str) -> io::Result<(Words, File, PathBuf)> {
        let path = self.folder.join(format!("{}{session_id}.ring", self.prefix));
        let create = || {
            fs::create_dir_all(&self.folder)?;
            let file = os::private_file().read(true).write(true).create_new(true).open(&path)?;
            file.lock()?;
            Ok((Words::append_to(&file, head::WORDS)?, file, path.clone()))
        };
        create().map_err(|error: io::Error| {
            let _ = fs::remove_file(&path);
            io::Error::new(error.kind(), format!("{}: {error}", path.display()))
        })
    }

    /// Claims the rings of dead processes: those in this folder, and those that the spool has `noted` elsewhere.
    pub(crate) fn claim_dead(&self, noted: Vec<PathBuf>) -> Vec<(Remains, Claim)> {
        let here = fs::read_dir(&self.folder).into_iter().flatten().flatten().map(|entry| entry.path());
        let is_ring = |path: &PathBuf, prefix: &str| {
            let name = path.file_name().and_then(|name| name.to_str()).unwrap_or_default();
            name.starts_with(prefix) && name.ends_with(".ring")
        };
        let noted = noted.into_iter().filter(|path| is_ring(path, "matchspool-"));
        let paths: BTreeSet<_> = here.filter(|path| is_ring(path, &self.prefix)).chain(noted).collect();
        paths.into_iter().filter_map(claim).take(MAX_CLAIMS).collect()
    }
}

impl Claim {
    pub(crate) fn remove(self) {
        let _ = fs::remove_file(&self.path);
    }
}

fn claim(path: PathBuf) -> Option<(Remains, Claim)> {
    let metadata = fs::symlink_metadata(&path).ok().filter(|file| file.is_file() && os::is_own(file))?;
    let file = os::private_file().read(true).open(&path).ok()?;
    // Another process may have delivered and removed it just before letting go.
    file.try_lock().ok().filter(|()| path.exists())?;
    let mut bytes = Vec::new();
    (&file).take(MAX_FILE_BYTES).read_to_end(&mut bytes).ok()?;

    let claim = Claim { path, _locked: file };
    match parse_ring_file(&bytes) {
        Ok(remains) if remains.clean => claim.remove(),
        Ok(remains) => return Some((remains, claim)),
        Err(error @ FormatError::Newer { .. }) => {
            tracing::warn!(path = %claim.path.display(), %error, "leaving a flight recorder for a later release");
        }
        // A young file may be one that its owner is about to lock.
        Err(error) if metadata.modified().ok()?.elapsed().ok()? > Duration::from_secs(60) => {
            tracing::warn!(path = %claim.path.display(), %error, "removing a damaged flight recorder");
            claim.remove();
        }
        Err(_) => {}
    }
    None
}
