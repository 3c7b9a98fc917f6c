//! Turns the debug information of an ELF file into a table that names an address: its function, file and line, and the
//! calls that were inlined there.
//!
//! The table is a small part of the file's size, and comes in [`Block`]s that each stand alone. It is made where the file
//! is, so an aggregator never reads DWARF. Memory follows the largest compilation unit and the number of functions, and
//! the rest goes through temporary files.
//!
//! Each module uses only those that come after it in this table.
//!
//! | Modules | Job |
//! |---|---|
//! | `file` | Opens a file, and reads all of it |
//! | `unit` | The functions of one compilation unit |
//! | `names`, `lines`, `elf` | What its entries are called, its line table, and the symbol table |
//! | `table` | Sorts functions by address, and packs them |
//! | `block`, `demangle`, `mapped`, `error` | What all of those work with |

mod block;
mod demangle;
mod elf;
mod error;
mod file;
mod lines;
mod mapped;
mod names;
mod table;
mod unit;

pub use block::{Block, Coverage, PackedBlock, Part, Place};
pub use error::Error;
pub use file::SymbolFile;
pub use table::Table;
