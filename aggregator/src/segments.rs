//! Where an aggregator seals its events, heartbeats and frame details.

use std::{
    fs::File,
    path::{Path, PathBuf},
    time::Duration,
};

use matchspool_model::segments::Home;
use matchspool_queue::{Contents, Error, Result, Store};
use matchspool_segments::{Bucket, Files, Location};
use matchspool_state::{
    FORMAT, State, backup,
    segments::{identity, manifest},
};

/// Where segments go, and how often.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct SegmentSettings {
    /// The store makes a folder of its own in this one.
    pub folder: PathBuf,
    /// `s3://bucket/prefix`. With it, segments go to a folder of their own there, and those in `folder` follow.
    /// The `AWS_*` variables say where the bucket is, and how to sign in.
    pub object_store: Option<String>,
    /// How long records wait to be sealed, at most.
    pub interval: Duration,
}

/// What [`verify`] has found.
#[derive(Debug)]
#[non_exhaustive]
pub struct Verified {
    /// What the store holds, which is sound.
    pub contents: Contents,
    /// How many of its segments are sound, in the folder or within the store.
    pub sound_segments: u64,
    /// How many are in an object store, where they were not looked at.
    pub remote_segments: u64,
    /// What is wrong with each of the others.
    pub faults: Vec<String>,
}

/// Checks the store in `file`, which no process has open, and its segments in `folder`. It changes nothing.
pub fn verify(file: File, folder: &Path) -> Result<Verified> {
    let (mut segments, mut own_name) = (Vec::new(), String::new());
    let contents = matchspool_queue::verify_and_visit(file, FORMAT, |table, row| {
        segments.extend(manifest::entry_in(table, row));
        own_name.extend(identity::own_folder_in(table, row));
    })?;
    let files = files_in(&folder.join(own_name))?;

    let mut verified = Verified { contents, sound_segments: 0, remote_segments: 0, faults: Vec::new() };
    // The loss of a segment that is known to be lost is among the contents, until it is acknowledged.
    for segment in segments.into_iter().filter(|segment| !segment.is_lost) {
        match segment.file.home() {
            Home::Bucket | Home::Cluster => verified.remote_segments += 1,
            Home::Folder if let Err(fault) = files.content(&segment.file) => verified.faults.push(fault.to_string()),
            Home::Folder | Home::Carried => verified.sound_segments += 1,
        }
    }
    Ok(verified)
}

/// Makes a copy of a data folder's `store` as whole as a backup is, with its segments in `folder`.
pub fn take_in_segments(store: &Store, folder: &Path) -> Result<()> {
    backup::take_in_folder(store, |own_name, file| {
        files_in(&folder.join(own_name))?.content(file).map_err(as_store_error)
    })
}

fn files_in(folder: &Path) -> Result<Files> {
    Files::at(Location { folder: Some(folder.into()), bucket_url: None }).map_err(as_store_error)
}

fn as_store_error(error: matchspool_segments::Error) -> Error {
    Error::Io(error.to_string())
}

impl SegmentSettings {
    /// Segments in `folder`, every 15 seconds.
    pub fn in_folder(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into(), object_store: None, interval: Duration::from_secs(15) }
    }

    /// Says what is wrong with `url` as an [`object_store`](Self::object_store), if anything is.
    pub fn check_url(url: &str) -> std::result::Result<(), String> {
        Bucket::parse(url).map(drop)
    }

    /// The files of `state`.
    pub(crate) fn files(&self, state: &State) -> Result<Files> {
        let own_name = identity::own_folder(state.store(), format!("{:016x}", fastrand::u64(..)))?;
        let bucket_url = self.object_store.as_ref().map(|url| format!("{}/{own_name}", url.trim_end_matches('/')));
        let others =
            self.folder.read_dir().into_iter().flatten().flatten().filter(|entry| entry.file_name() != *own_name);
        for other in others.filter(|entry| entry.file_name().len() == own_name.len()) {
            tracing::warn!(
                "{} has the segments of another store; delete it, unless that is to be put back",
                other.path().display()
            );
        }

        let segments = state.store().read(|txn| manifest::all(txn))?;
        if bucket_url.is_none() && segments.iter().any(|it| it.file.home().is_remote() && !it.is_lost) {
            let advice = "its segments are in an object store, so give --object-store; to leave one, restore a backup";
            return Err(Error::Format(advice.into()));
        }
        let folder = Some(std::path::absolute(self.folder.join(own_name))?);
        Files::at(Location { folder, bucket_url }).map_err(as_store_error)
    }
}
