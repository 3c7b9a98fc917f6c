//! Making ring files, and finding those of dead processes.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    io::{self, Read, Seek},
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, SystemTime},
};

use super::{
    Remains,
    file_name::FileName,
    layout::{Identity, head},
    memory::Words,
    parse_ring_file,
    reader::parse_owner,
};
use crate::{error::FormatError, os, shared::unix_us};

const MAX_FILE_BYTES: u64 = 1 << 30;

/// The most rings taken in one look, which bounds the memory after a long crash loop.
const MAX_CLAIMS: usize = 32;

const ANY_PREFIX: &str = "matchspool-";

/// A ring that does not name its spool is removed once its process has been dead this long.
const UNCLAIMED_LIFE_US: i64 = 7 * 24 * 3_600_000_000;

/// What is to be done about a ring, should its process be dead.
enum Duty {
    Deliver,
    Remove,
    None,
}

/// Where one spool's rings are. Other programs' rings can be in the same folder, under other prefixes.
#[derive(Clone)]
pub(crate) struct RingFolder {
    folder: PathBuf,
    prefix: String,
    key_id: String,
}

/// The lock on a dead process's ring, held until its dump is safe. Dropping it leaves the ring for another.
pub(crate) struct Claim {
    path: PathBuf,
    locked: File,
}

impl RingFolder {
    pub(crate) fn new(folder: PathBuf, spool_dir: &Path, key_id: &str) -> Self {
        Self { folder, prefix: prefix(spool_dir, key_id), key_id: key_id.into() }
    }

    /// Makes, locks and maps the head of a session's ring.
    pub(super) fn create(&self, session_id: &str) -> io::Result<(Words, File, Arc<FileName>)> {
        let path = self.folder.join(format!("{}{session_id}.ring", self.prefix));
        let create = || {
            fs::create_dir_all(&self.folder)?;
            let file = os::ring_file().read(true).write(true).create_new(true).open(&path)?;
            os::lock(&file)?;
            let name = Arc::new(FileName::new(path.clone()));
            Ok((Words::append_to(&file, &name, head::WORDS)?, file, name))
        };
        create().map_err(|error: io::Error| {
            let _ = fs::remove_file(&path);
            io::Error::new(error.kind(), format!("{}: {error}", path.display()))
        })
    }

    /// Claims the rings of dead processes: those in this folder, and those that the spool has `noted` elsewhere.
    /// Of the rings of other spools, it takes over or removes those that nobody will come for.
    pub(crate) fn claim_dead(&self, noted: Vec<PathBuf>) -> Vec<(Remains, Claim)> {
        let here = fs::read_dir(&self.folder).into_iter().flatten().flatten().map(|entry| entry.path());
        let mut paths: BTreeSet<_> = noted.into_iter().filter(|path| is_ring(path, ANY_PREFIX)).collect();
        for path in here.filter(|path| is_ring(path, ANY_PREFIX)) {
            match self.duty(&path, paths.contains(&path)) {
                Duty::Deliver => _ = paths.insert(path),
                Duty::Remove => lock_if_dead(&path).into_iter().for_each(Claim::remove),
                Duty::None => {}
            }
        }
        paths.into_iter().filter_map(claim).take(MAX_CLAIMS).collect()
    }

    /// Another spool's ring is read without its lock, which its own next start may be trying for.
    fn duty(&self, path: &Path, is_noted: bool) -> Duty {
        if is_noted || is_ring(path, &self.prefix) {
            return Duty::Deliver;
        }
        let owner = open_own(path).and_then(|file| parse_owner(&read_up_to(&file, head::NOTES as u64 * 8)?));
        let Some((Identity { spool_dir, .. }, alive_unix_us)) = owner else { return Duty::None };
        let spool_dir = Path::new(&spool_dir);
        if spool_dir.as_os_str().is_empty() {
            let is_stale = unix_us(SystemTime::now()).saturating_sub(alive_unix_us) > UNCLAIMED_LIFE_US;
            return if is_stale { Duty::Remove } else { Duty::None };
        }
        match (spool_dir.try_exists(), is_ring(path, &prefix(spool_dir, &self.key_id))) {
            (Ok(false), true) => Duty::Deliver,
            // It is another key's, and so may be another project's.
            (Ok(false), false) => Duty::Remove,
            _ => Duty::None,
        }
    }
}

/// Copies `ring` to a new file at `path`, and locks that.
pub(super) fn copy_locked(mut ring: &File, path: &Path) -> io::Result<File> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    let mut file = os::ring_file().read(true).write(true).create_new(true).open(path)?;
    let copied = os::lock(&file).and_then(|()| ring.rewind()).and_then(|()| io::copy(&mut ring, &mut file));
    copied.inspect_err(|_| _ = fs::remove_file(path)).map(|_| file)
}

fn prefix(spool_dir: &Path, key_id: &str) -> String {
    let owner = crc32fast::hash(&[spool_dir.as_os_str().as_encoded_bytes(), key_id.as_bytes()].concat());
    format!("{ANY_PREFIX}{owner:08x}-")
}

fn is_ring(path: &Path, prefix: &str) -> bool {
    let name = path.file_name().and_then(|name| name.to_str()).unwrap_or_default();
    name.starts_with(prefix) && name.ends_with(".ring")
}

fn open_own(path: &Path) -> Option<File> {
    fs::symlink_metadata(path).ok().filter(|file| file.is_file() && os::is_own(file))?;
    os::private_file().read(true).open(path).ok()
}

fn read_up_to(file: &File, max_bytes: u64) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    file.take(max_bytes).read_to_end(&mut bytes).ok().map(|_| bytes)
}

fn lock_if_dead(path: &Path) -> Option<Claim> {
    let file = open_own(path)?;
    // Another process may have delivered and removed it just before letting go.
    (os::try_lock(&file) && path.exists()).then(|| Claim { path: path.into(), locked: file })
}

impl Claim {
    pub(crate) fn remove(self) {
        let _ = fs::remove_file(&self.path);
    }
}

fn claim(path: PathBuf) -> Option<(Remains, Claim)> {
    let claim = lock_if_dead(&path)?;
    let bytes = read_up_to(&claim.locked, MAX_FILE_BYTES)?;
    match parse_ring_file(&bytes) {
        // Its supervisor learns from it that the game had the SDK, and shut that down.
        Ok(remains) if remains.clean && remains.watcher.is_empty() => claim.remove(),
        Ok(remains) => return Some((remains, claim)),
        Err(error @ FormatError::Newer { .. }) => {
            tracing::warn!(path = %claim.path.display(), %error, "leaving a flight recorder for a later release");
        }
        // A young file may be one that its owner is about to lock.
        Err(error) if claim.locked.metadata().ok()?.modified().ok()?.elapsed().ok()? > Duration::from_secs(60) => {
            tracing::warn!(path = %claim.path.display(), %error, "removing a damaged flight recorder");
            claim.remove();
        }
        Err(_) => {}
    }
    None
}
