//! A game server's spool folder, in memory.

use std::{collections::BTreeMap, io};

use fastrand::Rng;
use matchspool_sdk::simulation::Storage;

#[derive(Default)]
pub(crate) struct Folder {
    own: BTreeMap<u64, File>,
    /// Left by dead processes.
    orphans: Vec<File>,
    /// A removal is not synced, so a loss of power can bring these back.
    removed: Vec<File>,
    pub(crate) is_full: bool,
}

#[derive(Default)]
struct File {
    bytes: Vec<u8>,
    synced: Option<Vec<u8>>,
}

impl Folder {
    pub(crate) fn is_empty(&self) -> bool {
        self.own.is_empty() && self.orphans.is_empty()
    }

    pub(crate) fn outlive_the_process(&mut self) {
        self.orphans.extend(std::mem::take(&mut self.own).into_values());
    }

    /// Each file keeps what was synced, and a random part of what was appended since.
    pub(crate) fn lose_power(&mut self, random: &mut Rng) {
        self.outlive_the_process();
        self.orphans.extend(self.removed.drain(..).filter(|_| random.u8(..4) == 0));
        for file in &mut self.orphans {
            let synced = file.synced.take().unwrap_or_default();
            match file.bytes.starts_with(&synced) {
                true => file.bytes.truncate(random.usize(synced.len()..=file.bytes.len())),
                false => file.bytes = synced,
            }
            file.synced = Some(file.bytes.clone());
        }
    }
}

impl Storage for Folder {
    fn adopt(&mut self, first_id: u64) -> io::Result<u64> {
        let count = self.orphans.len() as u64;
        self.own.extend((first_id..).zip(self.orphans.drain(..)));
        Ok(count)
    }

    fn replace(&mut self, id: u64, bytes: &[u8], sync: bool) -> io::Result<()> {
        if self.is_full {
            return Err(io::ErrorKind::StorageFull.into());
        }
        self.own.entry(id).or_default().bytes.clear();
        self.append(id, bytes, sync)
    }

    fn append(&mut self, id: u64, bytes: &[u8], sync: bool) -> io::Result<()> {
        let file = self.own.get_mut(&id).ok_or(io::ErrorKind::NotFound)?;
        if self.is_full {
            file.bytes.extend_from_slice(&bytes[..bytes.len() / 2]);
            return Err(io::ErrorKind::StorageFull.into());
        }
        file.bytes.extend_from_slice(bytes);
        if sync {
            file.synced = Some(file.bytes.clone());
        }
        Ok(())
    }

    fn read(&mut self, id: u64) -> io::Result<Vec<u8>> {
        Ok(self.own.get(&id).ok_or(io::ErrorKind::NotFound)?.bytes.clone())
    }

    fn remove(&mut self, id: u64) -> io::Result<()> {
        self.removed.extend(self.own.remove(&id));
        Ok(())
    }
}
