//! Explore: questions about the game, for people who write no SQL.
//!
//! Whatever is picked becomes a statement, and the chart is drawn from that statement's answer and from nothing else. So the
//! SQL that the page shows is all there is to it, and an edited statement is charted in just the same way.
//!
//! | Modules | Job |
//! |---|---|
//! | `session` | From an address to an answer |
//! | `page`, `form`, `charts` | What is drawn |
//! | `ready_made`, `statement`, `steps` | The SQL of a ready-made view, and of what was picked |
//! | `question`, `filter`, `catalog` | What the address asks for, and what there is to ask about |

mod catalog;
mod charts;
mod filter;
mod form;
mod page;
mod question;
mod ready_made;
mod session;
mod statement;
mod steps;

pub(super) use page::draw;
pub(super) use session::{Session, download};

pub(super) const PATH: &str = "/explore";
pub(super) const CSV_PATH: &str = "/explore.csv";
