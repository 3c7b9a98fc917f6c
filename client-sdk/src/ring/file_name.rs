//! The name of a live ring's file, which each map of that file holds.

use std::{
    fs, io,
    path::{Path, PathBuf},
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

pub(super) struct FileName {
    path: PathBuf,
    awaits_removal: AtomicBool,
}

impl FileName {
    pub(super) fn new(path: PathBuf) -> Self {
        Self { path, awaits_removal: AtomicBool::new(false) }
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    /// Windows removes no file that is mapped, and a recorder can outlive its session. There the file goes with its last map.
    pub(super) fn remove(&self) {
        let is_refused = fs::remove_file(&self.path).is_err_and(|error| error.kind() != io::ErrorKind::NotFound);
        self.awaits_removal.store(is_refused, Relaxed);
    }
}

impl Drop for FileName {
    fn drop(&mut self) {
        if *self.awaits_removal.get_mut() {
            // If this fails too, the next start finds a ring that is clean, and removes it.
            let _ = fs::remove_file(&self.path);
        }
    }
}
