//! The functions of one compilation unit, with their lines and the calls that were inlined into them.

use std::{ops::Range, rc::Rc};

use gimli::{AttributeValue, DebuggingInformationEntry, UnitRef, constants::*};

use crate::{
    block::{Block, Builder, Function, InlinedCall},
    demangle::demangle,
    elf::Code,
    lines::{Lines, Reader, Row},
    names::{Names, referred_to},
};

/// A long function is cut into stretches of so many rows, so that no block is large.
const ROWS_PER_STRETCH: usize = 256;
const MAX_CALLS_PER_STRETCH: usize = 1024;

pub(crate) struct UnitCode {
    lines: Lines,
    functions: Vec<Described>,
}

/// A function as its entry has it.
struct Described {
    /// The offset of that entry in `.debug_info`.
    entry: usize,
    places: Vec<Range<u64>>,
    /// Each comes after the calls that it was inlined into.
    calls: Vec<Call>,
}

struct Call {
    /// The offset of the entry of the function that is called, if this file has that.
    callee: Option<usize>,
    place: Range<u64>,
    file: Option<u64>,
    line: u32,
}

impl UnitCode {
    /// `start` is the unit's offset in `.debug_info`.
    pub(crate) fn read(unit: UnitRef<'_, Reader<'_>>, start: usize, code: &Code<'_>) -> gimli::Result<Self> {
        let (mut functions, mut entries) = (Vec::<Described>::new(), unit.entries());
        // The functions that the current entry is within, by their indexes, each with its depth.
        let mut around: Vec<(usize, isize)> = Vec::new();
        while let Some(entry) = entries.next_dfs()? {
            while around.pop_if(|(_, depth)| *depth >= entry.depth()).is_some() {}
            if entry.tag() == DW_TAG_subprogram {
                let places = places_of(unit, entry, code)?;
                if !places.is_empty() {
                    around.push((functions.len(), entry.depth()));
                    functions.push(Described { entry: start + entry.offset().0, places, calls: Vec::new() });
                }
            } else if entry.tag() == DW_TAG_inlined_subroutine
                && let Some(function) = around.last().and_then(|&(index, _)| functions.get_mut(index))
            {
                let file = entry.attr_value(DW_AT_call_file).and_then(|value| match value {
                    AttributeValue::FileIndex(index) => Some(index),
                    _ => None,
                });
                let line = entry.attr(DW_AT_call_line).and_then(|line| line.udata_value()).unwrap_or(0) as u32;
                let (callee, places) = (referred_to(entry, start), places_of(unit, entry, code)?);
                function.calls.extend(places.into_iter().map(|place| Call { callee, place, file, line }));
            }
        }
        Ok(Self { lines: Lines::read(unit, code)?, functions })
    }

    /// Hands `take` a block for each stretch of each function.
    pub(crate) fn describe<E>(
        &self,
        code: &Code<'_>,
        names: &mut Names<'_>,
        mut take: impl FnMut(Block) -> Result<(), E>,
    ) -> Result<(), E> {
        for function in &self.functions {
            for place in &function.places {
                let symbols = code.symbols_in(place);
                symbols.iter().for_each(|symbol| symbol.is_described.set(true));
                let name = match (names.of(function.entry), symbols.first()) {
                    (name, Some(symbol)) if name.is_empty() => demangle(symbol.name).into(),
                    (name, _) => name,
                };
                self.stretches(place)
                    .try_for_each(|stretch| take(self.block(&name, stretch, &function.calls, names)))?;
            }
        }

        // Assembly has lines and no entries, and so has code whose entries are in a `.dwo` file.
        for symbol in self.lines.sequences.iter().flat_map(|sequence| code.symbols_in(sequence)) {
            if !symbol.is_described.replace(true) {
                let name = demangle(symbol.name);
                self.stretches(&symbol.place).try_for_each(|stretch| take(self.block(&name, stretch, &[], names)))?;
            }
        }
        Ok(())
    }

    fn stretches(&self, place: &Range<u64>) -> impl Iterator<Item = Range<u64>> {
        let cuts = self.lines.rows_in(place).iter().step_by(ROWS_PER_STRETCH).skip(1).map(|row| row.address);
        let ends = cuts.chain([place.end]);
        ends.scan(place.start, |start, end| Some(std::mem::replace(start, end)..end))
            .filter(|stretch| !stretch.is_empty())
    }

    fn block(&self, name: &str, stretch: Range<u64>, calls: &[Call], names: &mut Names<'_>) -> Block {
        let mut builder = Builder::default();
        let Range { start, end } = stretch;
        let mut function =
            Function { start, length: end - start, name: builder.reference(name), ..Function::default() };

        let mut address = start;
        for &Row { address: row_address, file, line } in self.lines.rows_in(&stretch).iter().take(2 * ROWS_PER_STRETCH)
        {
            function.steps.push(row_address.saturating_sub(address));
            function.files.push(builder.reference(self.lines.path(file)));
            function.lines.push(line);
            address = address.max(row_address);
        }
        for call in
            calls.iter().filter(|call| call.place.start < end && call.place.end > start).take(MAX_CALLS_PER_STRETCH)
        {
            let (first, callee) =
                (call.place.start.max(start), call.callee.map_or_else(Rc::default, |entry| names.of(entry)));
            function.inlined.push(InlinedCall {
                offset: first - start,
                length: call.place.end.min(end) - first,
                name: builder.reference(&callee),
                file: builder.reference(self.lines.path(call.file)),
                line: call.line,
            });
        }
        builder.add(function);
        builder.finish()
    }
}

fn places_of<'a>(
    unit: UnitRef<'_, Reader<'a>>,
    entry: &DebuggingInformationEntry<Reader<'a>>,
    code: &Code<'_>,
) -> gimli::Result<Vec<Range<u64>>> {
    let address = |name| entry.attr_value(name).map_or(Ok(None), |value| unit.attr_address(value));
    let mut places = Vec::new();
    if let Some(mut ranges) = entry.attr_value(DW_AT_ranges).map_or(Ok(None), |value| unit.attr_ranges(value))? {
        while let Some(range) = ranges.next()? {
            places.push(range.begin..range.end);
        }
    } else if let Some(start) = address(DW_AT_low_pc)? {
        // The end is an address, or else a length.
        let length = || entry.attr(DW_AT_high_pc)?.udata_value();
        places.extend(address(DW_AT_high_pc)?.or_else(|| start.checked_add(length()?)).map(|end| start..end));
    }
    places.retain(|place| !place.is_empty() && code.contains(place.start));
    Ok(places)
}
