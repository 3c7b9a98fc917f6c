//! The real binary, over real sockets, with real files. One test program, since each costs a link.
#![cfg(test)]

#[cfg(target_os = "linux")]
mod c_abi;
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
#[cfg(target_os = "linux")]
mod openarena;
mod reading;
mod recovery;
mod score;
mod security;
#[cfg(unix)]
mod simulate;
mod startup;
#[cfg(unix)]
mod watch;
