//! `restore`: puts a backup in a data folder, and carries over what the files there still know.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use anyhow::{Context as _, anyhow};
use clap::Args;
use matchspool_queue::{Error, FileDisk, Store};

use crate::{
    commands::print,
    data_files::{ERASURE_LIST, SEGMENT_FOLDER, Service, sync_folder, verify_erasure_list},
    failure::Failure,
    services::private_folder,
    settings::DEFAULT_DATA_DIR,
};

#[derive(Debug, Args)]
#[command(after_help = "Stop the services first. A file that is replaced is kept as *.replaced-N.")]
pub(crate) struct Restore {
    /// A folder that `matchspool backup` wrote, or a copy of a stopped service's data folder
    #[arg(value_name = "DIR")]
    folder: PathBuf,

    /// The data folder to restore into
    #[arg(long, env = "MATCHSPOOL_DATA_DIR", value_name = "DIR", default_value = DEFAULT_DATA_DIR)]
    data_dir: PathBuf,
}

/// A backup's file that is ready to take its place.
struct Prepared {
    path: PathBuf,
    /// It is beside `path`, and goes when this is dropped.
    copy: tempfile::TempPath,
    /// What is at `path`, if that opens. Holding it keeps a service from starting meanwhile.
    replaced: Option<Store>,
}

impl Restore {
    pub(super) fn run(self) -> Result<(), Failure> {
        let files = Service::files_in(&self.folder)?;
        for (service, path) in &files {
            service
                .verify(path)
                .context("nothing was restored; a service salvages a damaged backup that is copied to its folder")?;
        }
        let data_dir = &self.data_dir;
        private_folder(data_dir).with_context(|| format!("cannot use the data folder {}", data_dir.display()))?;
        if fs::canonicalize(data_dir)? == fs::canonicalize(&self.folder)? {
            return Err(Failure::usage("the backup is the data folder itself; name another with --data-dir"));
        }

        for path in files.iter().map(|(service, _)| data_dir.join(service.file_name())) {
            if File::open(&path).is_ok_and(matchspool_queue::is_in_use) {
                return Err(in_use(&path).context("nothing was restored").into());
            }
        }

        let prepared = files.iter().map(|(service, backup)| prepare(*service, backup, data_dir));
        for prepared in prepared.collect::<Result<Vec<_>, _>>().context("nothing was restored")? {
            let path = prepared.path.clone();
            match prepared.put_in_place().with_context(|| format!("cannot replace {}", path.display()))? {
                Some(kept) => {
                    print(format_args!("Restored {}. Its predecessor is {}.", path.display(), kept.display()))?
                }
                None => print(format_args!("Restored {}.", path.display()))?,
            }
        }
        sync_folder(data_dir)?;

        if files.iter().any(|(service, _)| *service == Service::Aggregator) {
            print(match verify_erasure_list(data_dir) {
                Some((_, Ok(_))) => {
                    "Players who were erased since the backup are erased again when the aggregator starts.".into()
                }
                Some((_, Err(fault))) => {
                    format!("Some players who were erased since the backup may be back: {fault:#}.")
                }
                None => {
                    format!("There is no {ERASURE_LIST} here, so any player who was erased since the backup is back.")
                }
            })?;
        }
        Ok(())
    }
}

fn prepare(service: Service, backup: &Path, data_dir: &Path) -> anyhow::Result<Prepared> {
    let path = data_dir.join(service.file_name());
    let replaced = match path.exists().then(|| open_scrubbed(service, &path)).transpose() {
        Err(Error::InUse) => return Err(in_use(&path)),
        Err(error) => {
            tracing::warn!(%error, "nothing can be carried over from {}", path.display());
            None
        }
        Ok(replaced) => replaced,
    };

    // The name is always the same, so a restore that was killed leaves nothing that the next does not take over.
    let copy = tempfile::TempPath::try_from_path(path.with_extension("restoring"))?;
    let cannot_write = || format!("cannot write {}", copy.display());
    io::copy(&mut File::open(backup)?, &mut File::create(&copy).with_context(cannot_write)?)
        .with_context(cannot_write)?;
    let restored = Store::open(FileDisk::new(&copy), service.format()).with_context(cannot_write)?;
    restored.note_restore(fs::metadata(backup)?.modified()?)?;
    if service == Service::Aggregator {
        matchspool_aggregator::take_in_segments(&restored, &backup.with_file_name(SEGMENT_FOLDER))
            .with_context(|| format!("cannot take in the segments of {}", backup.display()))?;
    }
    if let Some(replaced) = &replaced {
        let inherit = match service {
            Service::Collector => matchspool_collector::inherit_batches,
            Service::Aggregator => matchspool_aggregator::inherit_accounts,
        };
        inherit(&restored, replaced).with_context(|| format!("cannot carry over what {} holds", path.display()))?;
    }
    give_to_owner_of(data_dir, &copy).with_context(cannot_write)?;
    Ok(Prepared { path, copy, replaced })
}

fn in_use(path: &Path) -> anyhow::Error {
    anyhow!("{} is in use; stop its service first", path.display())
}

/// A restore is often run as root, for a service that is not. Anyone else cannot give a file away, and need not.
fn give_to_owner_of(folder: &Path, file: &Path) -> io::Result<()> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, chown};
        let owner = fs::metadata(folder)?;
        if fs::metadata(file)?.uid() == 0 {
            chown(file, Some(owner.uid()), Some(owner.gid()))?;
        }
    }
    Ok(())
}

/// Damage is the usual reason for a restore, so all of it is found and salvaged before anything is carried over.
fn open_scrubbed(service: Service, path: &Path) -> matchspool_queue::Result<Store> {
    let store = Store::open(FileDisk::new(path), service.format())?;
    store.scrub_whole().map(|()| store)
}

impl Prepared {
    /// Returns the new name of the file that was there, if one was.
    fn put_in_place(self) -> io::Result<Option<PathBuf>> {
        let mut names = (1..u32::MAX).map(|number| self.path.with_extension(format!("replaced-{number}")));
        let kept = names.find(|name| !name.exists()).filter(|_| self.path.exists());
        if let Some(kept) = &kept {
            // A link, not a rename, so that a crash never leaves the service's own name without a file.
            fs::hard_link(&self.path, kept).or_else(|_| fs::rename(&self.path, kept))?;
        }
        self.copy.persist(&self.path)?;
        drop(self.replaced);
        Ok(kept)
    }
}
