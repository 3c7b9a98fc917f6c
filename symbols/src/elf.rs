//! What is needed of an ELF file besides its DWARF: where its code is, its symbol table, and its sections.

use std::{
    cell::Cell,
    io::{self, Read},
    ops::Range,
};

use object::{
    CompressedData, CompressionFormat, LittleEndian, Object, ObjectKind, ObjectSection, ObjectSymbol, SectionFlags,
    SymbolKind,
    elf::{ELFMAG, SHF_EXECINSTR},
    read::elf::ElfFile64,
};

use crate::{
    block::Coverage,
    error::{Error, Result},
    mapped::Mapped,
};

/// The SDK sends no longer build id.
const MAX_BUILD_ID_BYTES: usize = 32;

/// A compressed section may claim any size.
const MAX_SECTION_BYTES: u64 = 32 << 30;

/// How much of a compressed section is read, and how many symbols, before the file's pages are given back.
const PIECE_BYTES: u64 = 16 << 20;
pub(crate) const SYMBOLS_PER_RELEASE: usize = 4096;

pub(crate) struct Elf<'a> {
    file: ElfFile64<'a, LittleEndian>,
    mapped: &'a Mapped,
}

pub(crate) enum Section<'a> {
    Plain(&'a [u8]),
    /// In a temporary file.
    Decompressed(Mapped),
}

/// The file's code, as its sections and its symbol table have it.
pub(crate) struct Code<'a> {
    sections: Vec<Range<u64>>,
    /// In order of address.
    pub(crate) symbols: Vec<Symbol<'a>>,
}

pub(crate) struct Symbol<'a> {
    pub(crate) place: Range<u64>,
    pub(crate) name: &'a [u8],
    /// A compilation unit has described it.
    pub(crate) is_described: Cell<bool>,
}

impl<'a> Elf<'a> {
    pub(crate) fn parse(mapped: &'a Mapped) -> Result<Self> {
        match mapped.strip_prefix(&ELFMAG) {
            None => return Err(Error::NotElf),
            Some([class, order, ..]) if [*class, *order] != [2, 1] => return Err(Error::OtherKind),
            Some(_) => {}
        }
        let file = ElfFile64::parse(&**mapped)?;
        let is_linked = matches!(file.kind(), ObjectKind::Executable | ObjectKind::Dynamic);
        if is_linked { Ok(Self { file, mapped }) } else { Err(Error::OtherKind) }
    }

    pub(crate) fn build_id(&self) -> Result<String> {
        let id = self.file.build_id()?.filter(|id| (1..=MAX_BUILD_ID_BYTES).contains(&id.len()));
        id.map(hex::encode).ok_or(Error::NoBuildId)
    }

    pub(crate) fn coverage(&self) -> Coverage {
        let has = |name| {
            self.section_named(name).is_some_and(|section| section.file_range().is_some_and(|(_, bytes)| bytes > 0))
        };
        match self.file.symbol_table() {
            _ if has(".debug_info") && has(".debug_line") => Coverage::Lines,
            Some(_) => Coverage::Functions,
            None => Coverage::Exports,
        }
    }

    pub(crate) fn code(&self) -> Result<Code<'a>> {
        let is_code = |flags| matches!(flags, SectionFlags::Elf { sh_flags, .. } if sh_flags.contains(SHF_EXECINSTR));
        let sections = self.file.sections().filter(|section| is_code(section.flags()));
        let sections =
            sections.map(|section| section.address()..section.address().saturating_add(section.size())).collect();

        let table = if self.file.symbol_table().is_some() { self.file.symbols() } else { self.file.dynamic_symbols() };
        let mut symbols = Vec::new();
        for symbol in
            table.filter(|symbol| symbol.kind() == SymbolKind::Text && !symbol.is_undefined() && symbol.size() > 0)
        {
            let place = symbol.address()..symbol.address().saturating_add(symbol.size());
            symbols.push(Symbol { place, name: symbol.name_bytes()?, is_described: Cell::new(false) });
            if symbols.len() % SYMBOLS_PER_RELEASE == 0 {
                self.mapped.release();
            }
        }
        // Of several names for one function, the shortest is most often the one that people know.
        symbols.sort_unstable_by_key(|symbol| (symbol.place.start, symbol.name.len()));
        symbols.dedup_by_key(|symbol| symbol.place.start);
        Ok(Code { sections, symbols })
    }

    /// A section that the file lacks is empty.
    pub(crate) fn section(&self, name: &'static str) -> Result<Section<'a>> {
        let damaged = |cause: &dyn ToString| Error::DamagedSection { name, cause: cause.to_string() };
        let Some(section) = self.section_named(name) else { return Ok(Section::Plain(&[])) };
        let CompressedData { format, data, uncompressed_size } =
            section.compressed_data().map_err(|it| damaged(&it))?;
        let decoder: Box<dyn Read> = match format {
            CompressionFormat::None => return Ok(Section::Plain(data)),
            _ if uncompressed_size > MAX_SECTION_BYTES => return Err(damaged(&"it claims to be over 32 GiB")),
            CompressionFormat::Zlib => Box::new(flate2::bufread::ZlibDecoder::new(data)),
            CompressionFormat::Zstandard => Box::new(zstd::Decoder::with_buffer(data).map_err(|it| damaged(&it))?),
            _ => return Err(damaged(&"its compression is neither zlib nor zstd")),
        };

        // Reading to the end checks the sum, and one byte more than it claims shows that it is longer.
        let (mut rest, mut piece) = (decoder.take(uncompressed_size + 1), Vec::new());
        let mut file = tempfile::tempfile().map_err(Error::Temporary)?;
        while rest.by_ref().take(PIECE_BYTES).read_to_end(&mut piece).map_err(|it| damaged(&it))? > 0 {
            io::Write::write_all(&mut file, &piece).map_err(Error::Temporary)?;
            piece.clear();
            self.mapped.release();
        }
        if rest.limit() != 1 {
            return Err(damaged(&"it is not as long as it claims"));
        }
        Mapped::new(&file).map(Section::Decompressed).map_err(Error::Temporary)
    }

    /// Older tools call a compressed `.debug_info` `.zdebug_info`.
    fn section_named(&self, name: &str) -> Option<impl ObjectSection<'a> + use<'a, '_>> {
        self.file.section_by_name(name).or_else(|| self.file.section_by_name(&name.replacen('.', ".z", 1)))
    }
}

impl Section<'_> {
    pub(crate) fn bytes(&self) -> &[u8] {
        match self {
            Self::Plain(bytes) => bytes,
            Self::Decompressed(mapped) => mapped,
        }
    }

    pub(crate) fn release(&self) {
        if let Self::Decompressed(mapped) = self {
            mapped.release();
        }
    }
}

impl<'a> Code<'a> {
    /// The description of a function that the linker has dropped stays behind, with an address such as 0.
    pub(crate) fn contains(&self, address: u64) -> bool {
        self.sections.iter().any(|section| section.contains(&address))
    }

    /// The symbols that begin in `place`.
    pub(crate) fn symbols_in(&self, place: &Range<u64>) -> &[Symbol<'a>] {
        let [first, end] =
            [place.start, place.end].map(|at| self.symbols.partition_point(|symbol| symbol.place.start < at));
        self.symbols.get(first..end).unwrap_or_default()
    }
}
