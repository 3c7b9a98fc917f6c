//! Finding the module that an address is in, from the ELF headers in memory.
//!
//! The C library's own functions for that take a lock. So this follows the list that the loader keeps for debuggers, which
//! also has a library that was loaded a moment ago.

use std::ops::Range;

use arrayvec::{ArrayString, ArrayVec};

use super::{
    memory::{Memory, field},
    trace::{MAX_BUILD_ID_BYTES, MAX_NAME_BYTES, ModuleIdentity},
};

const MAX_LIBRARIES: usize = 4096;
const MAX_SEGMENTS: u64 = 64;
const MAX_DYNAMIC_ENTRIES: u64 = 1024;
const MAX_NOTES: usize = 32;
const MAX_PATH_BYTES: u64 = 4096;

const PT_LOAD: u64 = 1;
const PT_DYNAMIC: u64 = 2;
const PT_NOTE: u64 = 4;
const PT_GNU_EH_FRAME: u64 = 0x6474_e550;
const PF_X: u64 = 1;
const DT_NULL: u64 = 0;
const DT_DEBUG: u64 = 21;
const NT_GNU_BUILD_ID: u64 = 3;

/// Where the modules of a process can be found. None of this changes while it runs.
#[derive(Debug)]
pub struct Process {
    /// The addresses of the ELF headers of the program, and of the library that the kernel adds.
    program: u64,
    vdso: u64,
    program_name: ArrayString<MAX_NAME_BYTES>,
    /// That of the loader's `r_debug`. A static program has none.
    loader: Option<u64>,
}

#[derive(Debug)]
pub(super) struct LoadedModule {
    /// What is added to the module's own addresses.
    pub(super) bias: u64,
    /// The address of its `.eh_frame_hdr`.
    pub(super) unwind_index: Option<u64>,
    code: Range<u64>,
}

/// An entry of a module's program headers.
struct Segment {
    kind: u64,
    flags: u64,
    /// Where it is in memory.
    place: Range<u64>,
    alignment: u64,
}

impl Process {
    /// The process whose program and vDSO have their ELF headers at these addresses.
    pub fn new(memory: &impl Memory, program: u64, program_name: &[u8], vdso: u64) -> Self {
        Self { program, vdso, program_name: as_name(program_name), loader: find_loader(memory, program) }
    }

    pub(super) fn find_module(&self, memory: &impl Memory, address: u64) -> Option<(LoadedModule, ModuleIdentity)> {
        let identify = |header: u64, name: &dyn Fn() -> ArrayString<MAX_NAME_BYTES>| {
            let module = LoadedModule::read(memory, header).filter(|module| module.contains(address))?;
            Some((module, ModuleIdentity { name: name(), build_id: build_id(memory, header).unwrap_or_default() }))
        };
        let library = || {
            let (header, path) = self.libraries(memory).filter(|&(header, _)| header <= address).max()?;
            identify(header, &|| file_name(memory, path))
        };
        let program = identify(self.program, &|| self.program_name);
        program.or_else(|| identify(self.vdso, &|| as_name(b"linux-vdso.so.1"))).or_else(library)
    }

    /// The addresses of each library's ELF header and path.
    fn libraries(&self, memory: &impl Memory) -> impl Iterator<Item = (u64, u64)> {
        let mut next = self.loader.and_then(|loader| memory.word(loader.wrapping_add(8)));
        let links = std::iter::from_fn(move || {
            let link: [u8; 32] = memory.array(next.filter(|&link| link != 0)?)?;
            next = Some(field(&link, 24, 8));
            Some((field(&link, 0, 8), field(&link, 8, 8)))
        });
        links.take(MAX_LIBRARIES)
    }
}

impl LoadedModule {
    pub(super) fn contains(&self, address: u64) -> bool {
        self.code.contains(&address)
    }

    fn read(memory: &impl Memory, header: u64) -> Option<Self> {
        let (bias, segments) = segments(memory, header)?;
        let (mut code, mut unwind_index) = (None::<Range<u64>>, None);
        for Segment { kind, flags, place, .. } in segments {
            match kind {
                PT_LOAD if flags & PF_X != 0 => code = Some(code.map_or(place.start, |code| code.start)..place.end),
                PT_GNU_EH_FRAME => unwind_index = Some(place.start),
                _ => {}
            }
        }
        Some(Self { bias, unwind_index, code: code? })
    }
}

/// The bias and the segments of the module whose ELF header is at `header`.
fn segments(memory: &impl Memory, header: u64) -> Option<(u64, impl Iterator<Item = Segment>)> {
    const ENTRY_BYTES: usize = 56;

    let elf = memory.array::<64>(header).filter(|elf| elf.starts_with(b"\x7fELF\x02\x01"))?;
    let (table, count) = (header.wrapping_add(field(&elf, 32, 8)), field(&elf, 56, 2).min(MAX_SEGMENTS));
    let entry = move |index: u64| memory.array::<ENTRY_BYTES>(table.wrapping_add(index * ENTRY_BYTES as u64));

    // The first segment that is loaded begins with the header.
    let first = (0..count).map_while(entry).find(|entry| field(entry, 0, 4) == PT_LOAD)?;
    let bias = header.wrapping_sub(field(&first, 16, 8).wrapping_sub(field(&first, 8, 8)));
    let segments = (0..count).map_while(entry).map(move |entry| {
        let start = bias.wrapping_add(field(&entry, 16, 8));
        let place = start..start.saturating_add(field(&entry, 40, 8));
        Segment { kind: field(&entry, 0, 4), flags: field(&entry, 4, 4), place, alignment: field(&entry, 48, 8) }
    });
    Some((bias, segments))
}

fn find_loader(memory: &impl Memory, program: u64) -> Option<u64> {
    let dynamic = segments(memory, program)?.1.find(|segment| segment.kind == PT_DYNAMIC)?.place.start;
    let entries = (0..MAX_DYNAMIC_ENTRIES).map_while(|index| memory.array::<16>(dynamic.wrapping_add(index * 16)));
    let debug =
        entries.take_while(|entry| field(entry, 0, 8) != DT_NULL).find(|entry| field(entry, 0, 8) == DT_DEBUG)?;
    Some(field(&debug, 8, 8))
}

fn build_id(memory: &impl Memory, header: u64) -> Option<ArrayString<{ 2 * MAX_BUILD_ID_BYTES }>> {
    let mut notes = segments(memory, header)?.1.filter(|segment| segment.kind == PT_NOTE);
    let (start, length) = notes.find_map(|segment| find_build_id_note(memory, &segment))?;
    let (mut bytes, mut digits) = ([0; MAX_BUILD_ID_BYTES], [0; 2 * MAX_BUILD_ID_BYTES]);
    let (bytes, digits) = (bytes.get_mut(..length)?, digits.get_mut(..2 * length)?);
    memory.read(start, bytes)?;
    hex::encode_to_slice(bytes, digits).ok()?;
    str::from_utf8(digits).ok()?.parse().ok()
}

/// The address and the length of the build id, if it is among the segment's notes.
fn find_build_id_note(memory: &impl Memory, notes: &Segment) -> Option<(u64, usize)> {
    let aligned = |bytes: u64| bytes.next_multiple_of(if notes.alignment == 8 { 8 } else { 4 });
    let mut address = notes.place.start;
    for _ in 0..MAX_NOTES {
        let note = memory.array::<16>(address).filter(|_| notes.place.contains(&address))?;
        let (content, length) = (address.wrapping_add(aligned(12 + field(&note, 0, 4))), field(&note, 4, 4));
        if field(&note, 8, 4) == NT_GNU_BUILD_ID && note.ends_with(b"GNU\0") {
            return Some((content, length as usize));
        }
        address = content.wrapping_add(aligned(length));
    }
    None
}

/// The last part of the path at `path`.
fn file_name(memory: &impl Memory, path: u64) -> ArrayString<MAX_NAME_BYTES> {
    // The path may end just before memory does, and an aligned piece never reaches into the next page.
    const PIECE_BYTES: u64 = 64;

    let (first, lead) = (path / PIECE_BYTES, (path % PIECE_BYTES) as usize);
    let piece = |index: u64| memory.array::<{ PIECE_BYTES as usize }>(index.wrapping_mul(PIECE_BYTES));
    let bytes = (first..first + MAX_PATH_BYTES / PIECE_BYTES).map_while(piece).flatten().skip(lead);
    let mut name = ArrayVec::<u8, MAX_NAME_BYTES>::new();
    for byte in bytes.take_while(|&byte| byte != 0) {
        if byte == b'/' { name.clear() } else { _ = name.try_push(byte) }
    }
    as_name(&name)
}

/// As much of `bytes` as is text and has room.
fn as_name(bytes: &[u8]) -> ArrayString<MAX_NAME_BYTES> {
    let text = bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid());
    crate::value::cut(text, MAX_NAME_BYTES).parse().unwrap_or_default()
}
