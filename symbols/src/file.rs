//! A program, a library or a debug file, from opening it to its table.

use std::{fs::File, io, path::Path};

use gimli::{DebugInfoOffset, Dwarf, EndianSlice, LittleEndian, SectionId};

use crate::{
    block::{Builder, Coverage, Function},
    demangle::demangle,
    elf::{Code, Elf, SYMBOLS_PER_RELEASE},
    error::{Error, Result},
    lines::Reader,
    mapped::Mapped,
    names::Names,
    table::{Table, Unsorted},
    unit::UnitCode,
};

/// The others describe variables, which is most of a file.
const NEEDED: [SectionId; 9] = [
    SectionId::DebugAbbrev,
    SectionId::DebugAddr,
    SectionId::DebugInfo,
    SectionId::DebugLine,
    SectionId::DebugLineStr,
    SectionId::DebugRanges,
    SectionId::DebugRngLists,
    SectionId::DebugStr,
    SectionId::DebugStrOffsets,
];

/// The file's pages are given back after so much of `.debug_info`.
const RELEASE_EVERY_BYTES: usize = 1 << 20;

/// An ELF file that has a build id.
pub struct SymbolFile {
    mapped: Mapped,
    build_id: String,
    coverage: Coverage,
}

impl SymbolFile {
    /// Reads only the file's headers.
    pub fn open(path: &Path) -> Result<Self> {
        // Opening a pipe would wait for a writer.
        if !path.metadata().map_err(Error::Unreadable)?.is_file() {
            return Err(Error::Unreadable(io::Error::other("it is not a plain file")));
        }
        let mapped = File::open(path).and_then(|file| Mapped::new(&file)).map_err(Error::Unreadable)?;
        let elf = Elf::parse(&mapped)?;
        let (build_id, coverage) = (elf.build_id()?, elf.coverage());
        drop(elf);
        Ok(Self { mapped, build_id, coverage })
    }

    /// In lower-case hex.
    pub fn build_id(&self) -> &str {
        &self.build_id
    }

    /// How much its table will know.
    pub fn coverage(&self) -> Coverage {
        self.coverage
    }

    /// Reads all of the file, and tells `progress` what share of that is done. Damage to any part is an error.
    pub fn read(&self, mut progress: impl FnMut(f64)) -> Result<Table> {
        let elf = Elf::parse(&self.mapped)?;
        let (code, mut functions) = (elf.code()?, Unsorted::new()?);

        let sections = NEEDED.into_iter().map(|id| Ok((id, elf.section(id.name())?))).collect::<Result<Vec<_>>>()?;
        let bytes_of = |id| sections.iter().find(|(own, _)| *own == id).map_or(&[][..], |(_, section)| section.bytes());
        let dwarf = Dwarf::load(|id| Ok::<_, Error>(EndianSlice::new(bytes_of(id), LittleEndian)))?;
        let mut released_at = 0;
        let mut tidy = |offset: usize| {
            if offset.abs_diff(released_at) >= RELEASE_EVERY_BYTES {
                released_at = offset;
                self.mapped.release();
                sections.iter().for_each(|(_, section)| section.release());
            }
        };

        let starts = unit_starts(&dwarf, &mut tidy)?;
        let mut names = Names::new(&dwarf, &starts);
        for &start in &starts {
            tidy(start);
            progress(start as f64 / bytes_of(SectionId::DebugInfo).len() as f64);
            read_unit(&dwarf, start, &code)?.describe(&code, &mut names, |block| functions.add(&block))?;
            names.finish_unit(start);
        }

        for (index, symbol) in code.symbols.iter().filter(|symbol| !symbol.is_described.get()).enumerate() {
            let mut builder = Builder::default();
            let (start, name) = (symbol.place.start, builder.reference(&demangle(symbol.name)));
            builder.add(Function { start, length: symbol.place.end - start, name, ..Function::default() });
            functions.add(&builder.finish())?;
            if index % SYMBOLS_PER_RELEASE == 0 {
                self.mapped.release();
            }
        }
        self.mapped.release();
        progress(1.0);
        functions.sort()
    }
}

/// Where each unit begins in `.debug_info`. `tidy` is told how far that has been read.
fn unit_starts(dwarf: &Dwarf<Reader<'_>>, mut tidy: impl FnMut(usize)) -> Result<Vec<usize>> {
    let (mut starts, mut offset, mut headers) = (Vec::new(), 0, dwarf.units());
    while let Some(header) = headers.next().map_err(|cause| Error::DamagedUnit { offset, cause })? {
        starts.push(offset);
        offset += header.length_including_self();
        tidy(offset);
    }
    Ok(starts)
}

fn read_unit(dwarf: &Dwarf<Reader<'_>>, start: usize, code: &Code<'_>) -> Result<UnitCode> {
    let read = || {
        let unit = dwarf.unit(dwarf.unit_header(DebugInfoOffset(start))?)?;
        UnitCode::read(unit.unit_ref(dwarf), start, code)
    };
    read().map_err(|cause| Error::DamagedUnit { offset: start, cause })
}
