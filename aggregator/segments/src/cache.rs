//! The files that were opened lately, so that reading one again costs no request for its footer.

use std::{collections::HashMap, sync::Arc};

use crate::OpenFile;

const MAX_BYTES: usize = 16 << 20;

#[derive(Debug, Default)]
pub(crate) struct Cache {
    /// By path, each with the number of its last use.
    files: HashMap<String, (Arc<OpenFile>, u64)>,
    uses: u64,
    bytes: usize,
}

impl Cache {
    pub(crate) fn get(&mut self, path: &str) -> Option<Arc<OpenFile>> {
        let (file, last_use) = self.files.get_mut(path)?;
        self.uses += 1;
        *last_use = self.uses;
        Some(file.clone())
    }

    pub(crate) fn add(&mut self, path: &str, file: Arc<OpenFile>) {
        self.remove(path);
        self.bytes += file.memory_bytes();
        self.files.insert(path.into(), (file, self.uses));
        while self.bytes > MAX_BYTES
            && let Some((path, _)) = self.files.iter().min_by_key(|(_, (_, last_use))| *last_use)
        {
            self.remove(&path.clone());
        }
    }

    pub(crate) fn remove(&mut self, path: &str) {
        self.bytes -= self.files.remove(path).map_or(0, |(file, _)| file.memory_bytes());
    }
}
