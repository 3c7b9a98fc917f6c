//! The real binary, over real sockets, with real files. One test program, since each costs a link.
#![cfg(test)]

#[cfg(unix)]
mod demo;
mod examples;
mod backup;
mod chaos;
mod disk;
mod exports;
mod harness;
mod http_ingest;
mod import;
mod ingest;
mod operations;
mod ratings;
mod recovery;
mod score;
mod security;
#[cfg(unix)]
mod simulate;
mod startup;
#[cfg(unix)]
mod watch;
