//! The real binary, over real sockets, with real files. One test program, since each costs a link.
#![cfg(test)]

mod backup;
#[cfg(target_os = "linux")]
mod bindings;
mod builds;
#[cfg(target_os = "linux")]
mod c_abi;
mod chaos;
#[cfg(target_os = "linux")]
mod clocks;
#[cfg(target_os = "linux")]
mod cluster;
#[cfg(target_os = "linux")]
mod corrections;
mod crowds;
mod damage;
mod demo;
mod disk;
mod examples;
mod exports;
mod formats;
mod harness;
mod http_ingest;
mod import;
mod ingest;
#[cfg(target_os = "linux")]
mod nginx;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod openarena;
mod operations;
mod otlp;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod platforms;
#[cfg(unix)]
mod privacy;
mod ratings;
mod reading;
mod recovery;
mod score;
mod security;
#[cfg(unix)]
mod simulate;
mod sql;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod stacks;
mod startup;
#[cfg(target_os = "linux")]
mod studio;
#[cfg(unix)]
mod watch;
