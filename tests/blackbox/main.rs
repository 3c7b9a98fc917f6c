//! The real binary, over real sockets, with real files. One test program, since each costs a link.
#![cfg(test)]

mod harness;
mod ingest;
mod recovery;
mod security;
mod startup;
