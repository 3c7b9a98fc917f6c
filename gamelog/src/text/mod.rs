//! From bytes to what each line says. Nothing here knows which game wrote the log.

mod clean;
mod clock;
mod entry;
mod info;
mod keywords;
mod line;
mod prefix;
mod split;
mod wrapper;

pub(crate) use clean::Cleaned;
pub(crate) use clock::{Clock, ClockUnit, unix_seconds};
pub(crate) use entry::{Death, Entry, ScoreRow, Slot};
pub(crate) use info::{Info, plain_name};
pub(crate) use line::Line;
pub(crate) use prefix::Prefix;
pub(crate) use split::Splitter;
pub use wrapper::is_json_log;
