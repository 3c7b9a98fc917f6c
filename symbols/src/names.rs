//! What a function's entry is called.
//!
//! An entry with code often only refers to another, which after link-time optimization is in another unit. And a function
//! that is private to its file has no symbol there, so its full name is put together from the scopes around it.

use std::{cell::OnceCell, collections::HashMap, rc::Rc};

use gimli::{AttributeValue, DebugInfoOffset, DebuggingInformationEntry, Dwarf, Unit, UnitOffset, constants::*};

use crate::{
    demangle::{demangle, shortened},
    lines::Reader,
};

/// The most references and scopes that are followed for one name. In a damaged file they may form a circle.
const MAX_DEPTH: u32 = 32;

/// What has been worked out is forgotten past these.
const MAX_KNOWN_NAMES: usize = 100_000;
const MAX_OPEN_UNITS: usize = 256;

pub(crate) struct Names<'a> {
    dwarf: &'a Dwarf<Reader<'a>>,
    /// Where each unit begins in `.debug_info`, in order.
    unit_starts: &'a [usize],
    open_units: HashMap<usize, Rc<OpenUnit<'a>>>,
    /// By the offset of the entry in `.debug_info`, and by symbol.
    by_entry: HashMap<usize, Rc<str>>,
    by_symbol: HashMap<&'a [u8], Rc<str>>,
}

struct OpenUnit<'a> {
    start: usize,
    unit: Unit<Reader<'a>>,
    /// Each function or scope that is within another, in order.
    parents: OnceCell<Vec<Nested>>,
}

#[derive(Clone, Copy)]
struct Nested {
    entry: UnitOffset,
    parent: UnitOffset,
    /// A type without a name in a function is a lambda's. This tells it from the others there, as its symbol would.
    lambda_number: Option<u32>,
}

impl<'a> Names<'a> {
    pub(crate) fn new(dwarf: &'a Dwarf<Reader<'a>>, unit_starts: &'a [usize]) -> Self {
        Self { dwarf, unit_starts, open_units: HashMap::new(), by_entry: HashMap::new(), by_symbol: HashMap::new() }
    }

    /// The name of the entry at `offset` in `.debug_info`, or an empty one.
    pub(crate) fn of(&mut self, offset: usize) -> Rc<str> {
        if self.by_entry.len() + self.by_symbol.len() > MAX_KNOWN_NAMES {
            self.by_entry.clear();
            self.by_symbol.clear();
        }
        self.follow(offset, 0)
    }

    /// Closes a unit that has been read. Most refer to none but themselves.
    pub(crate) fn finish_unit(&mut self, start: usize) {
        self.open_units.remove(&start);
    }

    fn follow(&mut self, offset: usize, depth: u32) -> Rc<str> {
        if let Some(known) = self.by_entry.get(&offset) {
            return known.clone();
        }
        let name = (depth < MAX_DEPTH).then(|| self.work_out(offset, depth + 1)).flatten().unwrap_or_default();
        self.by_entry.insert(offset, name.clone());
        name
    }

    fn work_out(&mut self, offset: usize, depth: u32) -> Option<Rc<str>> {
        let open = self.unit_with(offset)?;
        let entry = open.unit.entry(UnitOffset(offset - open.start)).ok()?;
        let dwarf = self.dwarf;
        let text = |name| Some(dwarf.attr_string(&open.unit, entry.attr_value(name)?).ok()?.slice());

        let symbol = text(DW_AT_linkage_name).or_else(|| text(DW_AT_MIPS_linkage_name));
        // A C library gives its functions internal symbols, by which nobody knows them.
        if let Some(symbol) = symbol.filter(|symbol| {
            entry.tag() == DW_TAG_subprogram && (symbol.starts_with(b"_Z") || symbol.starts_with(b"_R"))
        }) {
            return Some(self.by_symbol.entry(symbol).or_insert_with(|| demangle(symbol).into()).clone());
        }
        if let Some(other) = referred_to(&entry, open.start) {
            return Some(self.follow(other, depth));
        }

        let nested = open.nesting_of(entry.offset());
        let own = match (text(DW_AT_name), entry.tag()) {
            (Some(name), _) => String::from_utf8_lossy(name),
            (None, tag) if tag == DW_TAG_subprogram => return None,
            (None, tag) if tag == DW_TAG_namespace => "(anonymous namespace)".into(),
            (None, _) => match nested.and_then(|nested| nested.lambda_number) {
                Some(number) => format!("{{lambda#{number}}}").into(),
                None => "{unnamed}".into(),
            },
        };
        let scope = nested.map(|nested| self.follow(open.start + nested.parent.0, depth));
        Some(match scope.filter(|scope| !scope.is_empty()) {
            Some(scope) => shortened(&format!("{scope}::{own}")).into(),
            None => shortened(&own).into(),
        })
    }

    fn unit_with(&mut self, offset: usize) -> Option<Rc<OpenUnit<'a>>> {
        let start =
            *self.unit_starts.get(self.unit_starts.partition_point(|&start| start <= offset).checked_sub(1)?)?;
        if let Some(open) = self.open_units.get(&start) {
            return Some(open.clone());
        }
        if self.open_units.len() >= MAX_OPEN_UNITS {
            self.open_units.clear();
        }
        let unit = self.dwarf.unit(self.dwarf.unit_header(DebugInfoOffset(start)).ok()?).ok()?;
        Some(
            self.open_units.entry(start).or_insert(Rc::new(OpenUnit { start, unit, parents: OnceCell::new() })).clone(),
        )
    }
}

/// The offset in `.debug_info` of the entry that `entry` is an instance or the definition of.
pub(crate) fn referred_to(entry: &DebuggingInformationEntry<Reader<'_>>, unit_start: usize) -> Option<usize> {
    match entry.attr_value(DW_AT_abstract_origin).or_else(|| entry.attr_value(DW_AT_specification))? {
        AttributeValue::UnitRef(offset) => unit_start.checked_add(offset.0),
        AttributeValue::DebugInfoRef(offset) => Some(offset.0),
        _ => None,
    }
}

impl OpenUnit<'_> {
    fn nesting_of(&self, offset: UnitOffset) -> Option<Nested> {
        let parents = self.parents.get_or_init(|| self.find_parents().unwrap_or_default());
        parents.get(parents.binary_search_by_key(&offset, |nested| nested.entry).ok()?).copied()
    }

    fn find_parents(&self) -> gimli::Result<Vec<Nested>> {
        const SCOPES: [DwTag; 5] =
            [DW_TAG_subprogram, DW_TAG_namespace, DW_TAG_class_type, DW_TAG_structure_type, DW_TAG_union_type];

        /// A scope that the current entry is within. A function counts its lambdas.
        struct Scope {
            entry: UnitOffset,
            depth: isize,
            lambdas: Option<u32>,
        }

        let (mut parents, mut around, mut entries) = (Vec::new(), Vec::<Scope>::new(), self.unit.entries_raw(None)?);
        while !entries.is_empty() {
            let (offset, depth) = (entries.next_offset(), entries.next_depth());
            let Some(abbreviation) = entries.read_abbreviation()? else { continue };
            entries.skip_attributes(abbreviation.attributes())?;
            while around.pop_if(|outer| outer.depth >= depth).is_some() {}
            if SCOPES.contains(&abbreviation.tag()) {
                let is_function = abbreviation.tag() == DW_TAG_subprogram;
                let has_name = abbreviation.attributes().iter().any(|attribute| attribute.name() == DW_AT_name);
                if let Some(outer) = around.last_mut() {
                    let lambdas = outer.lambdas.as_mut().filter(|_| !is_function && !has_name);
                    let lambda_number = lambdas.map(|count| {
                        *count += 1;
                        *count
                    });
                    parents.push(Nested { entry: offset, parent: outer.entry, lambda_number });
                }
                around.push(Scope { entry: offset, depth, lambdas: is_function.then_some(0) });
            }
        }
        Ok(parents)
    }
}
