//! One compilation unit's line table.

use std::{collections::HashMap, ops::Range};

use gimli::{EndianSlice, LittleEndian, UnitRef};

use crate::{demangle::shortened, elf::Code};

pub(crate) type Reader<'a> = EndianSlice<'a, LittleEndian>;

#[derive(Default)]
pub(crate) struct Lines {
    /// In order of address. Each holds up to the next.
    rows: Vec<Row>,
    /// The stretches of code that it covers.
    pub(crate) sequences: Vec<Range<u64>>,
    /// By their numbers in the unit.
    paths: HashMap<u64, String>,
}

#[derive(Clone, Copy)]
pub(crate) struct Row {
    pub(crate) address: u64,
    /// `None` at the end of a sequence.
    pub(crate) file: Option<u64>,
    pub(crate) line: u32,
}

impl Lines {
    pub(crate) fn read(unit: UnitRef<'_, Reader<'_>>, code: &Code<'_>) -> gimli::Result<Self> {
        let Some(program) = unit.line_program.clone() else { return Ok(Self::default()) };
        let (mut lines, mut sequence, mut rows) = (Self::default(), Vec::<Row>::new(), program.rows());
        while let Some((_, row)) = rows.next_row()? {
            let (address, line) = (row.address(), row.line().map_or(0, |line| line.get() as u32));
            // Of the rows at one address, the last is that of the instruction there.
            sequence.pop_if(|earlier| earlier.address == address);
            if row.end_sequence() {
                sequence.push(Row { address, file: None, line: 0 });
                lines.add(std::mem::take(&mut sequence), code);
            } else if sequence.last().is_none_or(|last| (last.file, last.line) != (Some(row.file_index()), line)) {
                sequence.push(Row { address, file: Some(row.file_index()), line });
            }
        }
        lines.rows.sort_by_key(|row| (row.address, row.file.is_some()));

        // Files are numbered from 0 or from 1, depending on the version.
        let header = rows.header();
        let files = (0..=header.file_names().len() as u64).filter_map(|index| Some((index, header.file(index)?)));
        let text = |value| Some(unit.attr_string(value).ok()?.to_string_lossy());
        for (index, file) in files {
            let folder = file.directory(header).filter(|_| file.directory_index() != 0).and_then(text);
            let parts = [unit.comp_dir.map(|folder| folder.to_string_lossy()), folder, text(file.path_name())];
            lines
                .paths
                .insert(index, shortened(&parts.iter().flatten().fold(String::new(), |path, part| join(&path, part))));
        }
        Ok(lines)
    }

    /// The rows that hold somewhere in `place`. The first may begin before it.
    pub(crate) fn rows_in(&self, place: &Range<u64>) -> &[Row] {
        let first = self.rows.partition_point(|row| row.address <= place.start).saturating_sub(1);
        self.rows.get(first..self.rows.partition_point(|row| row.address < place.end)).unwrap_or_default()
    }

    pub(crate) fn path(&self, file: Option<u64>) -> &str {
        file.and_then(|file| self.paths.get(&file)).map_or("", String::as_str)
    }

    fn add(&mut self, sequence: Vec<Row>, code: &Code<'_>) {
        if let [first, .., end] = &sequence[..]
            && code.contains(first.address)
        {
            self.sequences.push(first.address..end.address);
            self.rows.extend(sequence);
        }
    }
}

/// The file was built on Linux, whatever system this is.
fn join(folder: &str, name: &str) -> String {
    if folder.is_empty() || name.starts_with('/') {
        return name.to_owned();
    }
    format!("{}/{}", folder.trim_end_matches('/'), name.trim_start_matches("./"))
}
