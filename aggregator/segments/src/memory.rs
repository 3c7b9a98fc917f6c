//! Files in memory, which a test can make fail.

use std::{collections::BTreeMap, ops::Range, sync::Arc};

use bytes::Bytes;
use parking_lot::Mutex;

use crate::{Error, Listed, Result, Storage};

/// Clones have the same files.
#[derive(Debug, Clone, Default)]
pub struct MemoryStorage(Arc<Mutex<Contents>>);

#[derive(Debug, Default)]
struct Contents {
    files: BTreeMap<String, Bytes>,
    /// How many more requests succeed, if they are to fail.
    requests_left: Option<u32>,
    /// Whether a change that fails is made all the same, as when only the answer is lost.
    loses_answers: bool,
}

impl MemoryStorage {
    /// Has every request fail after so many more. With `loses_answers`, the changes are still made.
    pub fn fail_after(&self, requests: u32, loses_answers: bool) {
        let mut contents = self.0.lock();
        (contents.requests_left, contents.loses_answers) = (Some(requests), loses_answers);
    }

    /// Lets requests succeed again.
    pub fn heal(&self) {
        self.0.lock().requests_left = None;
    }

    /// Every file by its path, whether or not requests fail.
    pub fn files(&self) -> BTreeMap<String, Bytes> {
        self.0.lock().files.clone()
    }

    fn request<T>(&self, act: impl FnOnce(&mut BTreeMap<String, Bytes>) -> Result<T>) -> Result<T> {
        let mut contents = self.0.lock();
        if contents.requests_left != Some(0) {
            contents.requests_left.iter_mut().for_each(|left| *left -= 1);
            return act(&mut contents.files);
        }
        if contents.loses_answers {
            let _ = act(&mut contents.files);
        }
        Err(Error::Unavailable("the storage is down".into()))
    }
}

impl Storage for MemoryStorage {
    fn put(&self, path: &str, content: Bytes) -> Result<()> {
        self.request(|files| Ok(files.insert(path.into(), content))).map(drop)
    }

    fn read(&self, path: &str, ranges: &[Range<u64>]) -> Result<Vec<Bytes>> {
        self.request(|files| {
            let content = files.get(path).ok_or_else(|| Error::Missing(path.into()))?;
            let within = |offset: u64| content.len().min(offset as usize);
            Ok(ranges.iter().map(|range| content.slice(within(range.start)..within(range.end))).collect())
        })
    }

    fn delete(&self, path: &str) -> Result<()> {
        self.request(|files| Ok(files.remove(path))).map(drop)
    }

    fn rename(&self, from: &str, to: &str) -> Result<()> {
        self.request(|files| {
            let content = files.remove(from).ok_or_else(|| Error::Missing(from.into()))?;
            files.insert(to.into(), content);
            Ok(())
        })
    }

    fn list(&self, folder: &str) -> Result<Vec<Listed>> {
        let listed = |(path, content): (&String, &Bytes)| Listed { path: path.clone(), bytes: content.len() as u64 };
        let is_within = |file: &Listed| folder.is_empty() || file.path.starts_with(&format!("{folder}/"));
        self.request(|files| Ok(files.iter().map(listed).filter(is_within).collect()))
    }
}
