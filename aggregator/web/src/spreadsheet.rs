//! CSV that is safe to open in a spreadsheet.

use axum::http::{
    HeaderName,
    header::{CONTENT_DISPOSITION, CONTENT_TYPE},
};
use matchspool_proto::text::drives_terminal;

/// The headers of an answer that a browser saves as `name.csv`.
pub(crate) fn download_headers(name: &str) -> [(HeaderName, String); 2] {
    [
        (CONTENT_TYPE, "text/csv; charset=utf-8".into()),
        (CONTENT_DISPOSITION, format!("attachment; filename=\"{name}.csv\"")),
    ]
}

pub(crate) fn lines(rows: impl IntoIterator<Item = Vec<String>>) -> csv::Result<Vec<u8>> {
    let mut writer = writer();
    rows.into_iter().try_for_each(|row| writer.write_record(row))?;
    finish(writer)
}

pub(crate) fn writer() -> csv::Writer<Vec<u8>> {
    csv::WriterBuilder::new().terminator(csv::Terminator::CRLF).from_writer(Vec::new())
}

/// The lines that `writer` was given.
pub(crate) fn finish(writer: csv::Writer<Vec<u8>>) -> csv::Result<Vec<u8>> {
    Ok(writer.into_inner().map_err(csv::IntoInnerError::into_error)?)
}

/// A sender's text, with an apostrophe wherever a spreadsheet could see a formula begin: at the start, and after what
/// some of them take for the end of a cell whatever the quotes say. Terminal escapes are made harmless.
pub(crate) fn text(value: &str) -> String {
    const OPENERS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

    let mut cell = String::with_capacity(value.len());
    for part in value.split_inclusive([';', '\t', '\r', '\n']) {
        if part.trim_start_matches(|c: char| c.is_whitespace() || c == '"').starts_with(OPENERS) {
            cell.push('\'');
        }
        let is_harmless = |c: char| !drives_terminal(c) || ['\t', '\r', '\n'].contains(&c);
        cell.extend(part.chars().map(|c| if is_harmless(c) { c } else { char::REPLACEMENT_CHARACTER }));
    }
    cell
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_text_can_start_a_formula() {
        for (sent, safe) in [
            ("Ada-2", "Ada-2"),
            ("=1+1", "'=1+1"),
            ("  @SUM(A1)", "'  @SUM(A1)"),
            ("\t-2", "\t'-2"),
            ("\u{1b}[2J\u{9b}x", "\u{fffd}[2J\u{fffd}x"),
            ("x;+1", "x;'+1"),
            ("x\r\n＝1", "x\r\n'＝1"),
        ] {
            assert_eq!(text(sent), safe);
        }
    }
}
