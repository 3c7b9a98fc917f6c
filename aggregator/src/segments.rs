//! Where an aggregator seals its events, heartbeats and frame details.

use std::{path::PathBuf, time::Duration};

use matchspool_model::segments::Home;
use matchspool_queue::{Error, Result};
use matchspool_segments::{Bucket, Files, Location};
use matchspool_state::{
    State,
    segments::{identity, manifest},
};

/// Where segments go, and how often.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct SegmentSettings {
    /// A folder that is this aggregator's alone. Whatever else in it is called `*.parquet` is deleted.
    pub folder: PathBuf,
    /// `s3://bucket/prefix`. With it, segments go to a folder of their own there, and those in `folder` follow.
    /// The `AWS_*` variables say where the bucket is, and how to sign in.
    pub object_store: Option<String>,
    /// How long records wait to be sealed, at most.
    pub interval: Duration,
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
        let own_folder = || identity::bucket_folder(state.store(), format!("{:016x}", fastrand::u64(..)));
        let own_url = |url: &String| Ok::<_, Error>(format!("{}/{}", url.trim_end_matches('/'), own_folder()?));
        let bucket_url = self.object_store.as_ref().map(own_url).transpose()?;

        let segments = state.store().read(|txn| manifest::all(txn))?;
        if bucket_url.is_none() && segments.iter().any(|it| it.file.home() == Home::Bucket && !it.is_lost) {
            let advice = "its segments are in an object store, so give --object-store; to leave one, restore a backup";
            return Err(Error::Format(advice.into()));
        }
        let folder = Some(std::path::absolute(&self.folder)?);
        Files::at(Location { folder, bucket_url }).map_err(|error| Error::Io(error.to_string()))
    }
}
