//! The dashboard: pages drawn on the server, from the same reads that the API serves.
//!
//! A page is a function from a visit to markup. It works without scripts, and `live.js` only keeps it fresh. The
//! content security policy allows no inline style, so whatever is sized by data is an SVG attribute. The markup escapes
//! every text, and `format` shortens those that a sender chose.
//!
//! Each module uses only those that come after it in this table.
//!
//! | Modules | Job |
//! |---|---|
//! | `routes` | Answers a request with a page |
//! | `pages`, `explore` | Each page's own part |
//! | `layout` | What surrounds every page |
//! | `troubles`, `actions` | Judging the pipeline, and the buttons |
//! | `navigation`, `visit` | The request that a page is drawn for, and the ways on from it |
//! | `plot`, `widgets` | The parts that pages are made of |
//! | `format`, `address`, `assets` | Values as text, links, and the files that are compiled in |

mod actions;
mod address;
mod assets;
mod explore;
mod format;
mod layout;
mod navigation;
mod pages;
mod plot;
mod routes;
mod troubles;
mod visit;
mod widgets;

pub(crate) use routes::routes;
