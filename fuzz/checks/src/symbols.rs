//! The symbol reader, and the tables that an aggregator takes from it.

use matchspool_symbols::{Block, Part, SymbolFile};
use prost::Message;

/// `input` is an ELF file, or else a part of an upload or an opened block, which anyone with the API's token can send.
pub fn check(input: &[u8]) {
    if input.starts_with(b"\x7fELF") {
        return check_file(input);
    }
    let packed = Part::decode(input).unwrap_or_default().blocks;
    for block in packed.iter().filter_map(|packed| packed.open()).chain(Block::decode(input).ok()) {
        for address in [0, 1, 0x40, 0x10000, u64::MAX] {
            assert!(block.places(address).len() <= 65);
        }
    }
}

/// A file is refused, or gives blocks that the aggregator takes: sound, in order, and each with a function at its start.
fn check_file(input: &[u8]) {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, input).unwrap();
    let table = match SymbolFile::open(file.path()).and_then(|file| file.read(|share| assert!(share <= 1.0))) {
        Ok(table) => table,
        Err(error) => return assert!(!error.to_string().is_empty()),
    };
    let blocks: Vec<_> = table.map(Result::unwrap).collect();
    assert!(blocks.is_sorted_by(|earlier, later| earlier.start < later.start));
    for packed in blocks {
        let block = packed.open().unwrap();
        assert!(!block.places(packed.start).is_empty());
        (packed.start..packed.start.saturating_add(256)).for_each(|address| drop(block.places(address)));
    }
}
