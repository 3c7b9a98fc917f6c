//! Words that are mapped from a file where possible, so that they outlive the process.
#![allow(unsafe_code)]

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom},
    ops::{Deref, Range},
    ptr::NonNull,
    sync::{
        Arc,
        atomic::{
            AtomicU64,
            Ordering::{Acquire, Relaxed, Release},
            fence,
        },
    },
};

use memmap2::{MmapOptions, MmapRaw};

use super::file_name::FileName;
use crate::{lane::pack, os};

/// A word as it is in a file, or in a copy.
pub(super) type Word = [u8; 8];

pub(super) struct Words {
    /// Where the storage has them. A tick goes by this, and does not ask which kind that is.
    place: NonNull<[AtomicU64]>,
    storage: Storage,
}

enum Storage {
    /// The map comes first, so that it is gone when the name goes.
    Mapped { map: MmapRaw, offset: u64, _name: Arc<FileName> },
    /// Only keeps the words alive.
    Heap { _words: Vec<AtomicU64> },
}

// SAFETY: `place` points into `storage`, which is both, and the words are atomics.
unsafe impl Send for Words {}
// SAFETY: as above.
unsafe impl Sync for Words {}

impl Words {
    /// Adds `count` zeros to the end of `file`, whose length is a multiple of 8, and maps them.
    pub(super) fn append_to(mut file: &File, name: &Arc<FileName>, count: usize) -> io::Result<Self> {
        let start = file.seek(SeekFrom::End(0))?;
        // Really writing them claims the space now. A sparse file on a full tmpfs would end in SIGBUS.
        let mapped = io::copy(&mut io::repeat(0).take(count as u64 * 8), &mut file)
            .and_then(|_| MmapOptions::new().offset(start).len(count * 8).map_raw(file));
        let map = mapped.or_else(|error| file.set_len(start).and(Err(error)))?;
        let first = NonNull::new(map.as_mut_ptr().cast::<AtomicU64>()).filter(|first| first.is_aligned());
        let first = first.ok_or_else(|| io::Error::other("the file's length has changed"))?;
        let storage = Storage::Mapped { map, offset: start, _name: name.clone() };
        Ok(Self { place: NonNull::slice_from_raw_parts(first, count), storage }.zeroed())
    }

    pub(super) fn on_heap(count: usize) -> Self {
        let words: Vec<_> = (0..count).map(|_| AtomicU64::new(0)).collect();
        Self { place: NonNull::from(words.as_slice()), storage: Storage::Heap { _words: words } }.zeroed()
    }

    /// Has the words live in `file` from now on, which is a copy of the one that they were in.
    pub(super) fn move_to(&self, file: &File) -> io::Result<()> {
        if let Storage::Mapped { map, offset, .. } = &self.storage {
            os::remap(map, file, *offset)?;
            // This takes the page faults here, rather than in a tick.
            self.iter().for_each(|word| _ = std::hint::black_box(word.load(Relaxed)));
        }
        Ok(())
    }

    /// Writing every page takes the page faults now, rather than in a tick.
    fn zeroed(self) -> Self {
        self.clear();
        self
    }

    pub(super) fn clear(&self) {
        self.iter().for_each(|word| word.store(0, Relaxed));
    }

    pub(super) fn get_word(&self, index: usize) -> u64 {
        self.get(index).map_or(0, |word| word.load(Acquire))
    }

    pub(super) fn set_word(&self, index: usize, value: u64) {
        if let Some(word) = self.get(index) {
            word.store(value, Release);
        }
    }

    /// Writes a text if it fits, and returns the words that it took.
    pub(super) fn set_text(&self, place: Range<usize>, bytes: &[u8]) -> Option<usize> {
        let (length, rest) = self.get(place)?.split_first()?;
        let words = rest.get(..bytes.len().div_ceil(8))?;
        length.store(0, Relaxed);
        fence(Release);
        let mut slots = words.iter();
        pack(bytes, |word| slots.next().into_iter().for_each(|slot| slot.store(word, Relaxed)));
        length.store(bytes.len() as u64, Release);
        Some(1 + words.len())
    }

    pub(super) fn to_bytes(&self) -> Vec<Word> {
        self.bytes_of(0..self.len())
    }

    pub(super) fn bytes_of(&self, place: Range<usize>) -> Vec<Word> {
        self.get(place).unwrap_or_default().iter().map(|word| word.load(Acquire).to_le_bytes()).collect()
    }
}

impl Deref for Words {
    type Target = [AtomicU64];

    #[inline]
    fn deref(&self) -> &[AtomicU64] {
        // SAFETY: the storage is writable and aligned, stays where it is for as long as `self` lives, and is only ever
        // reached through atomics, for which any bits are valid.
        unsafe { self.place.as_ref() }
    }
}

pub(super) fn word(words: &[Word], index: usize) -> u64 {
    words.get(index).copied().map_or(0, u64::from_le_bytes)
}

pub(super) fn blob(words: &[Word], place: Range<usize>) -> &[u8] {
    let Some([length, rest @ ..]) = words.get(place) else { return &[] };
    let length = usize::try_from(u64::from_le_bytes(*length)).unwrap_or(usize::MAX);
    rest.as_flattened().get(..length).unwrap_or_default()
}

pub(super) fn text(words: &[Word], place: Range<usize>) -> String {
    String::from_utf8_lossy(blob(words, place)).into_owned()
}
