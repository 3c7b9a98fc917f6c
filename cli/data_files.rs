//! The files that services keep their data in, in a data folder and in a backup.

use std::{
    fs::File,
    path::{Path, PathBuf},
};

use anyhow::Context as _;
use matchspool_aggregator::Verified;
use matchspool_queue::{Contents, Format};

use crate::failure::Failure;

/// The aggregator's list of erasures. It is in no backup, since it must be newer than any.
pub(crate) const ERASURE_LIST: &str = "erasures.redb";

/// The aggregator's Parquet files. A backup has them inside its `aggregator.redb`.
pub(crate) const SEGMENT_FOLDER: &str = "segments";

/// A service that has a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Service {
    Collector,
    Aggregator,
}

impl Service {
    pub(crate) fn file_name(self) -> &'static str {
        match self {
            Self::Collector => "collector.redb",
            Self::Aggregator => "aggregator.redb",
        }
    }

    pub(crate) fn format(self) -> Format {
        match self {
            Self::Collector => matchspool_collector::FORMAT,
            Self::Aggregator => matchspool_aggregator::FORMAT,
        }
    }

    /// The files that `folder` has, of which there must be one.
    pub(crate) fn files_in(folder: &Path) -> Result<Vec<(Self, PathBuf)>, Failure> {
        folder.read_dir().with_context(|| format!("cannot read {}", folder.display()))?;
        let all = [Self::Collector, Self::Aggregator].map(|service| (service, folder.join(service.file_name())));
        let files: Vec<_> = all.into_iter().filter(|(_, path)| path.exists()).collect();
        if files.is_empty() {
            return Err(anyhow::anyhow!("{} has neither collector.redb nor aggregator.redb", folder.display()).into());
        }
        Ok(files)
    }

    /// Checks every page and row of this service's file at `path`, and the segments beside it. Returns a line about it.
    pub(crate) fn verify(self, path: &Path) -> anyhow::Result<String> {
        if self == Self::Collector {
            return verify(path, self.format());
        }
        let folder = path.with_file_name(SEGMENT_FOLDER);
        let Verified { contents, sound_segments, remote_segments, faults, .. } =
            matchspool_aggregator::verify(open(path)?, &folder).with_context(|| path.display().to_string())?;
        anyhow::ensure!(faults.is_empty(), "{}: {}", folder.display(), faults.join("; "));
        let clauses = [(sound_segments, "are sound"), (remote_segments, "in an object store were not checked")];
        let clauses = clauses.into_iter().filter(|(count, _)| *count > 0);
        Ok(clauses.fold(describe(&contents), |line, (count, finding)| format!("{line}; {count} segments {finding}")))
    }
}

/// Checks the list of erasures in `folder`, if there is one.
pub(crate) fn verify_erasure_list(folder: &Path) -> Option<(PathBuf, anyhow::Result<String>)> {
    let path = Some(folder.join(ERASURE_LIST)).filter(|path| path.exists())?;
    let finding = verify(&path, matchspool_aggregator::ERASURE_LIST_FORMAT);
    Some((path, finding))
}

/// What a sound file says of its own past, as clauses to add to a line about it.
pub(crate) fn remarks(contents: &Contents) -> String {
    let Some(mut loss) = contents.loss.clone() else { return String::new() };
    let taken = loss.backup_unix_ms.take().and_then(|ms| jiff::Timestamp::from_millisecond(ms).ok());
    let remarks = [taken.map(|taken| format!("it goes back to a backup of {taken:.0}")), Some(loss.to_string())];
    remarks.into_iter().flatten().filter(|remark| !remark.is_empty()).map(|remark| format!("; {remark}")).collect()
}

fn verify(path: &Path, format: Format) -> anyhow::Result<String> {
    Ok(describe(&matchspool_queue::verify(open(path)?, format).with_context(|| path.display().to_string())?))
}

fn describe(contents: &Contents) -> String {
    format!("sound, with {} rows{}", contents.rows.values().sum::<u64>(), remarks(contents))
}

fn open(path: &Path) -> anyhow::Result<File> {
    File::open(path).with_context(|| format!("cannot read {}", path.display()))
}

/// Makes the names in `folder` as durable as its files.
pub(crate) fn sync_folder(folder: &Path) -> std::io::Result<()> {
    if cfg!(unix) { File::open(folder)?.sync_all() } else { Ok(()) }
}
