//! Getting the data out: the API, the dashboard, `status` and `tail`.

mod browser;
mod lists;
mod openapi;
mod operator;
mod pages;
pub(crate) mod season;
pub(crate) mod webdriver;

/// Text that would be markup in a page, a formula in a spreadsheet, and a command to a terminal.
pub(crate) const HOSTILE: &str = "=1+1\"'><img src=x onerror=alert(1)></title></pre>&#\u{1b}[2J\u{9b}\u{202e}/?%";

pub(crate) fn escaped(text: &str) -> String {
    text.bytes().map(|byte| format!("%{byte:02X}")).collect()
}
