//! A disk in memory that fails on demand and forgets what was not synced, for tests and simulations.

use std::{io, sync::Arc};

use parking_lot::Mutex;
use redb::{BackendError, Builder, Database, StorageBackend};

use crate::{Disk, Result, database, pages::Pages, salvage::salvage};

/// A simulated disk. Clones are the same disk.
#[derive(Debug, Clone, Default)]
pub struct MemoryDisk(Arc<Mutex<Platter>>);

/// What a [`MemoryDisk`] does wrong, until it is [healed](MemoryDisk::heal).
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fault {
    /// After this many more writes and syncs, all of them fail.
    IoErrorAfter(u32),
    /// It reports no free space, and the file cannot grow.
    Full,
}

#[derive(Debug, Default)]
struct Platter {
    synced: Vec<u8>,
    current: Vec<u8>,
    /// The stretches of `current` that were written since the last sync.
    dirty: Vec<std::ops::Range<usize>>,
    fault: Option<Fault>,
    is_created: bool,
    /// Rises when the process dies, which cuts off the handles that it had.
    life: u64,
}

#[derive(Debug)]
struct Handle {
    disk: MemoryDisk,
    life: u64,
}

impl MemoryDisk {
    /// Starts misbehaving.
    pub fn inject(&self, fault: Fault) {
        self.0.lock().fault = Some(fault);
    }

    /// Stops misbehaving.
    pub fn heal(&self) {
        self.0.lock().fault = None;
    }

    /// The process dies: what it wrote stays, and it can write no more. Drop its store afterwards.
    pub fn kill(&self) {
        self.0.lock().life += 1;
    }

    /// The machine dies: like [`kill`](Self::kill), and what was not synced is gone.
    pub fn cut_power(&self) {
        let mut platter = self.0.lock();
        platter.life += 1;
        platter.current = platter.synced.clone();
        platter.dirty.clear();
    }

    /// The file as a reader would see it.
    pub fn contents(&self) -> Vec<u8> {
        self.0.lock().current.clone()
    }

    /// Changes the file behind its store's back, and durably, as a failing disk or a careless operator would.
    pub fn tamper(&self, change: impl FnOnce(&mut Vec<u8>)) {
        let mut platter = self.0.lock();
        change(&mut platter.current);
        (platter.synced, platter.is_created) = (platter.current.clone(), true);
        platter.dirty.clear();
    }
}

impl Disk for MemoryDisk {
    fn open(&self, builder: &Builder) -> Result<Database> {
        let life = self.0.lock().life;
        let opened = builder.create_with_backend(Handle { disk: self.clone(), life });
        let mut platter = self.0.lock();
        platter.is_created |= opened.is_ok();
        if !platter.is_created {
            *platter = Platter { fault: platter.fault, life: platter.life, ..Platter::default() };
        }
        Ok(opened?)
    }

    fn salvage(&self) -> Result<()> {
        let (fresh, Some(backend)) = (Self::default(), self.backend()?) else { return Ok(()) };
        salvage(&Pages::unlocked(backend)?, fresh.open(&database::builder())?)?;
        let salvaged = fresh.contents();
        self.tamper(|bytes| *bytes = salvaged);
        Ok(())
    }

    fn backend(&self) -> Result<Option<Box<dyn StorageBackend>>> {
        let platter = self.0.lock();
        Ok(platter.is_created.then(|| Box::new(Handle { disk: self.clone(), life: platter.life }) as _))
    }

    fn file_bytes(&self) -> u64 {
        self.0.lock().current.len() as u64
    }

    fn free_bytes(&self) -> Option<u64> {
        (self.0.lock().fault == Some(Fault::Full)).then_some(0)
    }
}

type Outcome<T> = std::result::Result<T, BackendError>;

impl Handle {
    fn change(&self, change: impl FnOnce(&mut Platter) -> io::Result<()>) -> Outcome<()> {
        let mut platter = self.disk.0.lock();
        if platter.life != self.life || platter.fault == Some(Fault::IoErrorAfter(0)) {
            return Err(io::Error::other("injected I/O error").into());
        }
        if let Some(Fault::IoErrorAfter(left)) = &mut platter.fault {
            *left -= 1;
        }
        Ok(change(&mut platter)?)
    }
}

impl StorageBackend for Handle {
    fn len(&self) -> Outcome<u64> {
        Ok(self.disk.file_bytes())
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Outcome<()> {
        let platter = self.disk.0.lock();
        let stretch = platter.current.get(offset as usize..offset as usize + out.len());
        out.copy_from_slice(stretch.ok_or(io::Error::from(io::ErrorKind::UnexpectedEof))?);
        Ok(())
    }

    fn set_len(&self, len: u64) -> Outcome<()> {
        self.change(|platter| {
            let (old, new) = (platter.current.len(), len as usize);
            if new > old && platter.fault == Some(Fault::Full) {
                return Err(io::ErrorKind::StorageFull.into());
            }
            resize(&mut platter.current, new);
            platter.dirty.push(old.min(new)..new);
            Ok(())
        })
    }

    fn sync_data(&self) -> Outcome<()> {
        self.change(|Platter { synced, current, dirty, .. }| {
            resize(synced, current.len());
            for stretch in dirty.drain(..) {
                let stretch = stretch.start.min(current.len())..stretch.end.min(current.len());
                synced[stretch.clone()].copy_from_slice(&current[stretch]);
            }
            Ok(())
        })
    }

    fn write(&self, offset: u64, data: &[u8]) -> Outcome<()> {
        self.change(|platter| {
            let stretch = offset as usize..offset as usize + data.len();
            platter.current.get_mut(stretch.clone()).ok_or(io::ErrorKind::UnexpectedEof)?.copy_from_slice(data);
            platter.dirty.push(stretch);
            Ok(())
        })
    }
}

/// Like `Vec::resize`, which is slow in an unoptimized build.
fn resize(bytes: &mut Vec<u8>, len: usize) {
    bytes.truncate(len);
    bytes.extend_from_slice(&vec![0; len - bytes.len()]);
}
