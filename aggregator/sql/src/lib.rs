//! The process that runs one SQL statement, by DataFusion. Only the binary links it, so nothing else waits for its build.
//!
//! An aggregator starts one for each statement, and they talk over its standard input and output: see
//! [`exchange`](matchspool_tables::exchange).
//!
//! | Modules | Job |
//! |---|---|
//! | `process`, `confinement` | Takes the order, puts the process under its limits, and tells the outcome |
//! | `session` | From a statement to its rows |
//! | `statement`, `explaining`, `answer` | Reads a statement and refuses what it may not do; says what is wrong; writes the rows out |
//! | `provider`, `filters`, `scan`, `functions` | The tables and the functions, as DataFusion wants them |
//! | `sources`, `aggregator` | Where rows come from |

mod aggregator;
mod answer;
mod confinement;
mod explaining;
mod filters;
mod functions;
mod process;
mod provider;
mod scan;
mod session;
mod sources;
mod statement;

pub use process::run;
