//! A spool folder on a real disk, which several processes can share.
//!
//! A session holds a lock on `<session>.lock` and names its files `<session>-<id>.spool`. Whoever can take a session's
//! lock adopts its files by renaming them. The lock file notes where the session's ring is.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::{self, Read, Write},
    path::{Path, PathBuf},
    time::SystemTime,
};

use super::spool::Storage;
use crate::os;

/// Far more than a segment and one batch, so that a stray file cannot use up the memory.
const MAX_FILE_BYTES: u64 = 16 << 20;

pub(crate) struct Folder {
    path: PathBuf,
    session_id: String,
    ring_path: Option<PathBuf>,
    lock: Option<File>,
}

impl Folder {
    /// Touches nothing until it is first used.
    pub(crate) fn new(path: PathBuf, session_id: String, ring_path: Option<PathBuf>) -> Self {
        Self { path, session_id, ring_path, lock: None }
    }

    /// Where the sessions that have used this folder keep their rings.
    pub(crate) fn noted_rings(&self) -> Vec<PathBuf> {
        let locks = self.sessions().into_keys().map(|session| self.lock_path(&session));
        locks.filter_map(|lock| noted_ring(&lock)).collect()
    }

    /// Leaves this session's files to whoever comes next. Its lock file stays if it leads to a ring that is kept.
    pub(crate) fn close(self, keeps_ring: bool) {
        let keeps_ring = keeps_ring && self.ring_path.is_some();
        // This is also the last chance to clear away the locks of sessions whose rings have been delivered.
        for (session, _) in self.sessions().into_iter().filter(|(_, files)| files.is_empty()) {
            self.if_dead(&session, || ());
        }
        if self.lock.is_some() && !keeps_ring {
            let _ = fs::remove_file(self.lock_path(&self.session_id));
        }
    }

    fn claim(&mut self) -> io::Result<()> {
        let path = self.lock_path(&self.session_id);
        // The file is gone if someone has cleared the folder, or took it for a dead session's before it was locked.
        for _ in 0..3 {
            if self.lock.is_some() && path.exists() {
                return Ok(());
            }
            self.lock = None;
            fs::create_dir_all(&self.path)?;
            let mut file = os::private_file().write(true).create(true).truncate(true).open(&path)?;
            os::lock(&file)?;
            // Without room for the note, the ring is still found where this configuration puts it.
            let _ = file.write_all(self.ring_path.as_deref().and_then(Path::to_str).unwrap_or_default().as_bytes());
            self.lock = Some(file);
        }
        Err(io::Error::other("the lock file keeps disappearing"))
    }

    /// Every other session that has left something here, with its spool files and half-made replacements.
    fn sessions(&self) -> BTreeMap<String, Vec<PathBuf>> {
        let mut sessions = BTreeMap::<_, Vec<_>>::new();
        for entry in fs::read_dir(&self.path).into_iter().flatten().flatten() {
            let name = entry.file_name();
            let Some((session, rest)) = name.to_str().and_then(|name| name.split_at_checked(32)) else { continue };
            let is_file = entry.file_type().is_ok_and(|kind| kind.is_file());
            if is_file && session != self.session_id && session.bytes().all(|byte| byte.is_ascii_hexdigit()) {
                let is_data = rest.ends_with(".spool") || rest.ends_with(".new");
                sessions.entry(session.to_owned()).or_default().extend(is_data.then(|| entry.path()));
            }
        }
        sessions
    }

    /// Runs `take_over` if `session` is dead. Its lock file then goes, unless that still leads to a ring.
    fn if_dead(&self, session: &str, take_over: impl FnOnce()) {
        let path = self.lock_path(session);
        // A session that has ended well leaves no lock file. One is made then, since on Windows two processes can both
        // succeed in renaming one file.
        let file = File::open(&path).or_else(|_| os::private_file().write(true).create_new(true).open(&path));
        if let Ok(file) = &file
            && os::try_lock(file)
        {
            take_over();
            if !noted_ring(&path).is_some_and(|ring| ring.exists()) {
                let _ = fs::remove_file(&path);
            }
        }
    }

    fn lock_path(&self, session: &str) -> PathBuf {
        self.path.join(format!("{session}.lock"))
    }

    fn file_path(&self, id: u64) -> PathBuf {
        self.path.join(format!("{}-{id:016x}.spool", self.session_id))
    }

    fn in_folder(&self, error: io::Error) -> io::Error {
        io::Error::new(error.kind(), format!("{}: {error}", self.path.display()))
    }
}

impl Storage for Folder {
    fn adopt(&mut self, first_id: u64) -> io::Result<u64> {
        self.claim().map_err(|error| self.in_folder(error))?;
        let mut sessions = Vec::from_iter(self.sessions());
        sessions.iter_mut().for_each(|(_, files)| files.sort_by_cached_key(|path| (modified(path), path.clone())));
        sessions.sort_by_cached_key(|(_, files)| files.first().and_then(|path| modified(path)));

        let mut count = 0;
        for (session, files) in sessions {
            self.if_dead(&session, || {
                for path in files {
                    if path.extension().is_some_and(|ending| ending == "new") {
                        let _ = fs::remove_file(&path);
                    } else if fs::rename(&path, self.file_path(first_id + count)).is_ok() {
                        count += 1;
                    }
                }
            });
        }
        Ok(count)
    }

    fn replace(&mut self, id: u64, bytes: &[u8], sync: bool) -> io::Result<()> {
        self.claim().map_err(|error| self.in_folder(error))?;
        let (path, new) = (self.file_path(id), self.file_path(id).with_extension("new"));
        let file = os::private_file().write(true).create(true).truncate(true).open(&new);
        if let Err(error) = file.and_then(|file| write(file, bytes, sync)).and_then(|()| fs::rename(&new, &path)) {
            let _ = fs::remove_file(&new);
            return Err(self.in_folder(error));
        }
        if sync {
            // Not every file system can do this, and those that cannot do not need to.
            let _ = os::sync_folder(&self.path);
        }
        Ok(())
    }

    fn append(&mut self, id: u64, bytes: &[u8], sync: bool) -> io::Result<()> {
        let file = os::private_file().append(true).open(self.file_path(id));
        file.and_then(|file| write(file, bytes, sync)).map_err(|error| self.in_folder(error))
    }

    fn read(&mut self, id: u64) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        let read = File::open(self.file_path(id)).and_then(|file| file.take(MAX_FILE_BYTES).read_to_end(&mut bytes));
        read.map(|_| bytes).map_err(|error| self.in_folder(error))
    }

    fn remove(&mut self, id: u64) -> io::Result<()> {
        fs::remove_file(self.file_path(id))
    }
}

fn write(mut file: File, bytes: &[u8], sync: bool) -> io::Result<()> {
    file.write_all(bytes)?;
    if sync { file.sync_data() } else { Ok(()) }
}

fn modified(path: &Path) -> Option<SystemTime> {
    fs::metadata(path).and_then(|file| file.modified()).ok()
}

fn noted_ring(lock: &Path) -> Option<PathBuf> {
    let mut note = String::new();
    File::open(lock).ok()?.take(4096).read_to_string(&mut note).ok()?;
    (!note.is_empty()).then(|| note.into())
}
