//! The real binary, over real sockets, with real files. One test program, since each costs a link.
#![cfg(test)]

mod exports;
mod harness;
mod http_ingest;
mod import;
mod ingest;
mod recovery;
mod score;
mod security;
mod startup;
