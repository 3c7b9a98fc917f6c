//! All of an aggregator's files, wherever they are.

use std::{
    path::PathBuf,
    sync::{Arc, Weak},
};

use bytes::Bytes;
use matchspool_model::segments::{Home, Segment, SegmentFile, SegmentKind};
use parking_lot::Mutex;
use xxhash_rust::xxh3::xxh3_64;

use crate::{Bucket, Error, Folder, OpenFile, Result, Storage, cache::Cache};

/// A name takes no more of a path than this.
const MAX_NAME_CHARS: usize = 64;

/// Where the files are, in a form that another process can open.
#[derive(Debug, Clone, Default)]
pub struct Location {
    /// The folder.
    pub folder: Option<PathBuf>,
    /// The `s3://` URL of the files in the object store.
    pub bucket_url: Option<String>,
}

/// Stores, checks and opens files. The default has nowhere to store any.
#[derive(Debug, Default)]
pub struct Files {
    location: Location,
    folder: Option<Arc<dyn Storage>>,
    bucket: Option<Arc<dyn Storage>>,
    cache: Mutex<Cache>,
    /// Each pin is a clone of it.
    epoch: Mutex<Arc<()>>,
}

/// While it lives, no file is deleted that was in the manifest at any time since it was made.
#[derive(Debug)]
pub struct Pin(#[allow(dead_code, reason = "it is only counted")] Arc<()>);

/// The pins that were made between two moments.
#[derive(Debug)]
pub struct Epoch(Weak<()>);

impl Files {
    /// The files at `location`. Nothing is read or sent yet.
    pub fn at(location: Location) -> Result<Self> {
        let folder = location.folder.as_ref().map(|path| Arc::new(Folder::new(path)) as _);
        let bucket = location.bucket_url.as_deref().map(Bucket::new).transpose()?.map(|bucket| Arc::new(bucket) as _);
        Ok(Self { location, folder, bucket, ..Self::default() })
    }

    /// The files of a test, which has its own `storage` for one `home`.
    pub fn in_storage(home: Home, storage: impl Storage + 'static) -> Self {
        let storage: Option<Arc<dyn Storage>> = Some(Arc::new(storage));
        match home {
            Home::Bucket => Self { bucket: storage, ..Self::default() },
            Home::Folder | Home::Carried => Self { folder: storage, ..Self::default() },
        }
    }

    /// Where they are.
    pub fn location(&self) -> &Location {
        &self.location
    }

    /// The homes that it can reach. New files go to the first.
    pub fn homes(&self) -> impl Iterator<Item = Home> {
        [Home::Bucket, Home::Folder].into_iter().filter(|home| self.storage(*home).is_ok())
    }

    /// What is behind one home.
    pub fn storage(&self, home: Home) -> Result<&Arc<dyn Storage>> {
        let (storage, place) = match home {
            Home::Folder => (self.folder.as_ref(), "a folder"),
            Home::Bucket => (self.bucket.as_ref(), "an object store"),
            Home::Carried => (None, "the store's rows"),
        };
        storage.ok_or_else(|| Error::Unavailable(format!("some segments are in {place}, which was not given")))
    }

    /// Why the object store is not to be asked just now, if there is a reason.
    pub fn outage(&self) -> Option<String> {
        self.bucket.as_ref()?.outage()
    }

    /// How many files are best worked on at once.
    pub fn at_once(&self) -> usize {
        self.bucket.as_ref().map_or(1, |bucket| bucket.at_once())
    }

    /// Does `work` for each of `items`, [so many](Self::at_once) at once. It stops soon after the first failure.
    pub fn for_each<I: Send, T: Send, E: Send>(
        &self,
        items: impl IntoIterator<Item = I>,
        work: impl Fn(I) -> std::result::Result<T, E> + Sync,
    ) -> std::result::Result<Vec<T>, E> {
        let (mut items, mut outcomes) = (items.into_iter(), Vec::new());
        while let Some(first) = items.next() {
            std::thread::scope(|scope| {
                let others =
                    Vec::from_iter(items.by_ref().take(self.at_once() - 1).map(|item| scope.spawn(|| work(item))));
                outcomes.push(work(first)?);
                others.into_iter().try_for_each(|other| {
                    other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)).map(|it| outcomes.push(it))
                })
            })?;
        }
        Ok(outcomes)
    }

    /// Stores `content` as the file of `segment`, under a new name.
    pub fn put(&self, segment: &Segment, content: Bytes) -> Result<SegmentFile> {
        let home = self.homes().next().unwrap_or_default();
        let (path, bytes, checksum) = (new_path(segment), content.len() as u64, xxh3_64(&content));
        self.storage(home)?.put(&path, content)?;
        Ok(SegmentFile { home: home.into(), path, bytes, checksum })
    }

    /// All of a file, once it has been [checked](check).
    pub fn content(&self, file: &SegmentFile) -> Result<Bytes> {
        let content = self.storage(file.home())?.read(&file.path, std::slice::from_ref(&(0..file.bytes)))?.pop();
        check(file, content.unwrap_or_default())
    }

    /// Opens a file in order to read parts of it.
    pub fn open(&self, file: &SegmentFile) -> Result<Arc<OpenFile>> {
        if let Some(open) = self.cache.lock().get(&file.path) {
            return Ok(open);
        }
        let open = Arc::new(OpenFile::in_storage(self.storage(file.home())?.clone(), file)?);
        self.cache.lock().add(&file.path, open.clone());
        Ok(open)
    }

    /// Deletes a file, if it is there.
    pub fn delete(&self, file: &SegmentFile) -> Result<()> {
        self.cache.lock().remove(&file.path);
        self.storage(file.home())?.delete(&file.path)
    }

    /// A read makes one before it looks at the manifest, and keeps it for as long as it uses the files.
    pub fn pin(&self) -> Pin {
        Pin(self.epoch.lock().clone())
    }

    /// Returns the pins that were made since the last call. What is out of the manifest by now is safe from all later ones.
    pub fn end_epoch(&self) -> Epoch {
        Epoch(Arc::downgrade(&std::mem::take(&mut *self.epoch.lock())))
    }
}

impl Epoch {
    /// Whether all of its pins have been dropped.
    pub fn is_over(&self) -> bool {
        self.0.strong_count() == 0
    }
}

/// Returns `content` if it is what was written to `file`.
pub fn check(file: &SegmentFile, content: Bytes) -> Result<Bytes> {
    if xxh3_64(&content) == file.checksum {
        return Ok(content);
    }
    Err(Error::Damaged { path: file.path.clone(), cause: "it fails its checksum".into() })
}

/// The random part keeps a request that arrives late, or a store that was put back, from ever touching a newer file.
fn new_path(segment: &Segment) -> String {
    let mut folder = format!("{}/{}", path_part(&segment.project), segment.kind().data().table());
    if segment.kind() == SegmentKind::Events {
        folder = format!("{folder}/{}", path_part(&segment.event_name));
    }
    format!("{folder}/{}-{:016x}.parquet", segment.first_unix_us / 1_000_000, fastrand::u64(..))
}

/// A name as it is safe in any file system and URL. Two names may share a folder, since each row has its own.
fn path_part(name: &str) -> String {
    let is_safe = |index: usize, letter: char| letter.is_ascii_alphanumeric() || (index > 0 && "-.".contains(letter));
    let letters = name.chars().take(MAX_NAME_CHARS).enumerate();
    let part: String = letters.map(|(index, letter)| if is_safe(index, letter) { letter } else { '_' }).collect();
    if part.is_empty() { "_".into() } else { part }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_name_leads_out_of_its_folder() {
        assert_eq!(
            ["kill", "ui.click", "../../etc", "", "a/b\\c*"].map(path_part),
            ["kill", "ui.click", "_._.._etc", "_", "a_b_c_"]
        );
        assert_eq!(path_part(&"é".repeat(128)).len(), MAX_NAME_CHARS);
    }

    #[test]
    fn an_epoch_waits_for_its_own_pins_only() {
        let files = Files::default();
        let (earlier, epoch, _later) = (files.pin(), files.end_epoch(), files.pin());
        assert!(!epoch.is_over());
        drop(earlier);
        assert!(epoch.is_over());
    }
}
