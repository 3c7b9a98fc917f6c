//! From bytes to what each line says. Nothing here knows which game wrote the log.

mod clock;
mod entry;
mod info;
mod line;
mod prefix;
mod split;
mod wrapper;

pub(crate) use clock::{Clock, ClockUnit, unix_seconds};
pub(crate) use entry::{Death, Entry, ScoreRow, Slot};
pub(crate) use info::{Info, plain_name};
pub(crate) use line::Line;
pub(crate) use prefix::Prefix;
pub(crate) use split::Splitter;
pub use wrapper::is_json_log;
pub(crate) use wrapper::unwrap_json;
