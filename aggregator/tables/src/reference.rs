//! The manual's page of tables, which is made from the catalog.

use std::{fmt::Write, fs, path::Path};

use crate::{catalog::Table, column::Heading};

const MARK: &str = "<!-- generated -->\n";

fn reference() -> String {
    let mut page = String::new();
    for table in Table::ALL {
        writeln!(page, "\n## {}\n\n{}\n\n| Column | Type | Note |\n|---|---|---|", table.name(), table.about())
            .unwrap();
        for Heading { name, column_type, about } in table.headings() {
            writeln!(page, "| `{name}` | {} | {about} |", column_type.name()).unwrap();
        }
    }
    page
}

#[test]
fn the_manual_lists_every_column() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/tables.md");
    let page = fs::read_to_string(&path).unwrap();
    let (before, tables) = page.split_once(MARK).unwrap();
    if std::env::var_os("UPDATE_GENERATED").is_some() {
        return fs::write(path, format!("{before}{MARK}{}", reference())).unwrap();
    }
    assert!(tables == reference(), "run this test with UPDATE_GENERATED=1");
}
