//! All of an aggregator's files, wherever they are.

use std::{
    path::PathBuf,
    sync::{Arc, Weak},
};

use bytes::Bytes;
use matchspool_model::segments::{Home, Segment, SegmentFile, SegmentKind};
use parking_lot::Mutex;
use xxhash_rust::xxh3::xxh3_64;

use crate::{Bucket, Error, Folder, MemoryStorage, OpenFile, Result, Storage, cache::Cache};

/// A name takes no more of a path than this.
const MAX_NAME_CHARS: usize = 64;

/// Where the files are, in a form that another process can open.
#[derive(Debug, Clone, Default)]
pub struct Location {
    /// The folder.
    pub folder: Option<PathBuf>,
    /// The `s3://` URL of the store's own folder in the object store. Those of clusters are beside it.
    pub bucket_url: Option<String>,
}

/// Stores, checks and opens files. The default has nowhere to store any.
#[derive(Debug, Default)]
pub struct Files {
    location: Location,
    folder: Option<Arc<dyn Storage>>,
    bucket: Option<Arc<dyn Storage>>,
    /// All of the object store, since a shared file's path has its cluster's folder.
    clusters: Option<Arc<dyn Storage>>,
    cache: Mutex<Cache>,
    pins: Mutex<Pins>,
}

#[derive(Debug, Default)]
struct Pins {
    /// Each new pin is a clone of it.
    present: Arc<()>,
    earlier: Vec<Weak<()>>,
}

/// While it lives, no file is deleted that was in the manifest at any time since it was made.
#[derive(Debug)]
pub struct Pin(#[allow(dead_code, reason = "it is only counted")] Arc<()>);

/// The pins that were made before some moment.
#[derive(Debug)]
pub struct Epoch(Vec<Weak<()>>);

impl Location {
    /// The URL that `--object-store` has given.
    pub fn object_store(&self) -> Option<&str> {
        Some(self.bucket_url.as_ref()?.rsplit_once('/')?.0)
    }

    /// The path or the URL of a file. A carried one has none.
    pub fn of(&self, file: &SegmentFile) -> Option<String> {
        match file.home() {
            Home::Folder => Some(self.folder.as_ref()?.join(&file.path).display().to_string()),
            Home::Bucket => Some(format!("{}/{}", self.bucket_url.as_ref()?, file.path)),
            Home::Cluster => Some(format!("{}/{}", self.object_store()?, file.path)),
            Home::Carried => None,
        }
    }
}

impl Files {
    /// The files at `location`. Nothing is read or sent yet.
    pub fn at(location: Location) -> Result<Self> {
        let folder = location.folder.as_ref().map(|path| Arc::new(Folder::new(path)) as _);
        let mut files = Self { folder, ..Self::default() };
        if let Some((url, own_name)) = location.bucket_url.as_ref().and_then(|url| url.rsplit_once('/')) {
            let whole = Bucket::new(url)?;
            files.bucket = Some(Arc::new(whole.folder(own_name)));
            files.clusters = Some(Arc::new(whole));
        }
        Ok(Self { location, ..files })
    }

    /// The files of a test, whose object store has these two parts. It has the second only if it is to share segments.
    pub fn in_memory(own: MemoryStorage, clusters: Option<MemoryStorage>) -> Self {
        let location = Location { folder: None, bucket_url: clusters.as_ref().map(|_| "s3://memory/own".into()) };
        let clusters = clusters.map(|storage| Arc::new(storage) as _);
        Self { location, bucket: Some(Arc::new(own)), clusters, ..Self::default() }
    }

    /// Where they are.
    pub fn location(&self) -> &Location {
        &self.location
    }

    /// The homes that it has for files of its own. New ones go to the first.
    pub fn homes(&self) -> impl Iterator<Item = Home> {
        [Home::Bucket, Home::Folder].into_iter().filter(|home| self.storage(*home).is_ok())
    }

    /// What is behind one home.
    pub fn storage(&self, home: Home) -> Result<&Arc<dyn Storage>> {
        let (storage, place) = match home {
            Home::Folder => (self.folder.as_ref(), "a folder"),
            Home::Bucket => (self.bucket.as_ref(), "an object store"),
            Home::Cluster => (self.clusters.as_ref(), "an object store"),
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

    /// Stores `content` as the file of `segment`, under a new name. With a `cluster_folder`, it goes there.
    pub fn put(&self, segment: &Segment, content: Bytes, cluster_folder: Option<&str>) -> Result<SegmentFile> {
        let (home, path) = match cluster_folder {
            Some(folder) => (Home::Cluster, format!("{folder}/{}", new_path(segment))),
            None => (self.homes().next().unwrap_or_default(), new_path(segment)),
        };
        let (bytes, checksum) = (content.len() as u64, xxh3_64(&content));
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
        Pin(self.pins.lock().present.clone())
    }

    /// Returns the pins that there are. What is out of the manifest by now is safe from all later ones.
    pub fn end_epoch(&self) -> Epoch {
        let mut pins = self.pins.lock();
        let ended = Arc::downgrade(&std::mem::take(&mut pins.present));
        pins.earlier.push(ended);
        pins.earlier.retain(|epoch| epoch.strong_count() > 0);
        Epoch(pins.earlier.clone())
    }
}

impl Epoch {
    /// Whether all of its pins have been dropped.
    pub fn is_over(&self) -> bool {
        self.0.iter().all(|pins| pins.strong_count() == 0)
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
