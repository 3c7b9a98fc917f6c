//! Starting the binary, waiting for what it does, and talking to it.

mod http;
#[cfg(target_os = "linux")]
pub(crate) mod image;
pub(crate) mod minio;
#[cfg(target_os = "linux")]
pub(crate) mod nginx;
mod pipeline;
#[cfg(target_os = "linux")]
pub(crate) mod platform;
mod process;
pub(crate) mod proxy;
pub(crate) mod receiver;
pub(crate) mod wire;

use std::time::{Duration, Instant};

pub(crate) use http::{Answer, get, get_json, http};
pub(crate) use pipeline::Pipeline;
pub(crate) use process::{Output, Process, matchspool, run};

/// The key of the default project, in every process that the harness starts.
pub(crate) const KEY: &str = "a key for the tests only";
pub(crate) const LINK_KEY: &str = "a link key for the tests";

/// Only a test that is failing waits this long.
pub(crate) const PATIENCE: Duration = Duration::from_secs(120);

/// Polls until `probe` has something, and returns that.
#[track_caller]
pub(crate) fn eventually<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(found) = probe() {
            return found;
        }
        assert!(started.elapsed() < PATIENCE, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// Runs async code from a test, on a runtime that all tests share.
pub(crate) fn block_on<T>(future: impl Future<Output = T>) -> T {
    static RUNTIME: std::sync::LazyLock<tokio::runtime::Runtime> = std::sync::LazyLock::new(|| {
        #[allow(deprecated, reason = "it is what the binary uses")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        tokio::runtime::Runtime::new().unwrap()
    });
    RUNTIME.block_on(future)
}

/// An address for a program that cannot tell us which port it took.
#[cfg(unix)]
pub(crate) fn free_address() -> String {
    let listener = std::net::TcpListener::bind((format!("127.{}.0.1", fastrand::u8(1..)), 0)).unwrap();
    listener.local_addr().unwrap().to_string()
}

pub(crate) fn now_ms() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}
