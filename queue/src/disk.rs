//! Where a store's file lives.

use std::{
    fmt::Debug,
    fs,
    path::{Path, PathBuf},
};

use redb::{Builder, Database, StorageBackend, backends::FileBackend};

use crate::{Result, database, pages::Pages, salvage::salvage};

/// The home of one store: a [`FileDisk`] in production, a [`MemoryDisk`](crate::MemoryDisk) under test.
pub trait Disk: Debug + Send + Sync + 'static {
    /// Opens the database, creating it if need be. One whose creation is interrupted does not exist.
    fn open(&self, builder: &Builder) -> Result<Database>;

    /// Puts whatever can be read of a damaged database in its place. Nothing has it open.
    fn salvage(&self) -> Result<()>;

    /// The database's bytes, to look for damage in. `None` if there is no database yet, or no way to its bytes.
    fn backend(&self) -> Result<Option<Box<dyn StorageBackend>>> {
        Ok(None)
    }

    /// The size of the file, free pages included.
    fn file_bytes(&self) -> u64;

    /// What the file takes of its file system. redb grows a file in large steps, and leaves holes until it needs them.
    fn occupied_bytes(&self) -> u64 {
        self.file_bytes()
    }

    /// The room left on the file system, if that can be known.
    fn free_bytes(&self) -> Option<u64>;
}

/// A file in a folder.
#[derive(Debug, Clone)]
pub struct FileDisk {
    path: PathBuf,
}

impl FileDisk {
    /// A store at `path`, whose folder must exist.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into() }
    }

    /// redb takes a file that it was interrupted in making for a damaged one, so that happens under another name.
    fn create(&self, builder: &Builder) -> Result<()> {
        let unfinished = self.path.with_extension("new");
        fs::File::create(&unfinished)?;
        drop(builder.create(&unfinished)?);
        // Unlike a rename, a link cannot replace what another process has made meanwhile.
        if fs::hard_link(&unfinished, &self.path).is_ok() || self.path.exists() {
            return Ok(fs::remove_file(&unfinished)?);
        }
        Ok(fs::rename(&unfinished, &self.path)?)
    }

    /// Makes the file's name as durable as its content.
    fn sync_folder(&self) -> Result<()> {
        if cfg!(unix) {
            let folder = self.path.parent().filter(|folder| !folder.as_os_str().is_empty());
            fs::File::open(folder.unwrap_or(Path::new(".")))?.sync_all()?;
        }
        Ok(())
    }
}

impl Disk for FileDisk {
    fn open(&self, builder: &Builder) -> Result<Database> {
        if !self.path.exists() {
            self.create(builder)?;
        }
        let database = builder.create(&self.path)?;
        self.sync_folder()?;
        Ok(database)
    }

    fn salvage(&self) -> Result<()> {
        let Some(pages) = self.backend()?.map(Pages::locked).transpose()? else { return Ok(()) };
        let fresh = self.path.with_extension("salvaging");
        fs::File::create(&fresh)?;
        let salvaged = database::builder().create(&fresh).map_err(Into::into).and_then(|it| salvage(&pages, it));
        // The likely cause of a failure is a full disk, which half a file would keep full.
        let loss = salvaged.inspect_err(|_| drop(fs::remove_file(&fresh)))?;

        // A link, not a rename, so that a crash never leaves the store's own name without a file.
        let names = (1..u32::MAX).map(|number| self.path.with_extension(format!("damaged-{number}")));
        let kept = names.into_iter().find(|name| !name.exists()).unwrap_or_default();
        fs::hard_link(&self.path, &kept).or_else(|_| fs::copy(&self.path, &kept).map(drop))?;
        fs::rename(&fresh, &self.path)?;
        tracing::error!(kept = %kept.display(), "the store was salvaged: {loss}");
        self.sync_folder()
    }

    fn backend(&self) -> Result<Option<Box<dyn StorageBackend>>> {
        match fs::File::options().read(true).write(true).open(&self.path) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(None),
            opened => Ok(Some(Box::new(FileBackend::new(opened?)))),
        }
    }

    fn file_bytes(&self) -> u64 {
        fs::metadata(&self.path).map_or(0, |metadata| metadata.len())
    }

    #[cfg(unix)]
    fn occupied_bytes(&self) -> u64 {
        /// POSIX counts a file's blocks in this unit, whatever the file system's own is.
        const BLOCK_BYTES: u64 = 512;
        fs::metadata(&self.path).map_or(0, |metadata| std::os::unix::fs::MetadataExt::blocks(&metadata) * BLOCK_BYTES)
    }

    fn free_bytes(&self) -> Option<u64> {
        fs4::available_space(&self.path).ok()
    }
}
