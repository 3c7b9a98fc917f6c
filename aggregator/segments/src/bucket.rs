//! Files in S3, or in a store that speaks its protocol.

use std::{ops::Range, sync::Arc, time::Duration};

use bytes::Bytes;
use futures_util::TryStreamExt;
use object_store::{
    BackoffConfig, ClientConfigKey, ObjectStore, ObjectStoreExt, RetryConfig,
    aws::{AmazonS3Builder, AmazonS3ConfigKey},
    path::Path,
    prefix::PrefixStore,
};
use parking_lot::Mutex;
use tokio::runtime::Runtime;

use crate::{Error, Listed, Result, Storage};

/// A request may take this long, and a second more for each so many bytes. A read of the API waits for it.
const PATIENCE: Duration = Duration::from_secs(5);
const SLOWEST_BYTES_PER_SECOND: u64 = 512 << 10;

/// A list takes a request for each thousand files.
const LIST_PATIENCE: Duration = Duration::from_secs(120);

const PROBE: &str = "probe";

/// A request mostly waits, and a game with many kinds of event makes many small files.
const REQUESTS_AT_ONCE: usize = 16;

/// The files under one prefix of a bucket.
#[derive(Debug)]
pub struct Bucket {
    store: Arc<dyn ObjectStore>,
    connection: Arc<Connection>,
}

/// What all folders of one object store have in common.
#[derive(Debug)]
struct Connection {
    url: String,
    /// It is taken only when the connection is dropped.
    runtime: Option<Runtime>,
    outage: Mutex<Option<String>>,
}

impl Bucket {
    /// The files under `url`, which is `s3://bucket/prefix`. The `AWS_*` variables say where that is and how to sign in.
    /// Nothing is sent yet.
    pub fn new(url: &str) -> Result<Self> {
        let unusable = |cause: &dyn std::fmt::Display| Error::Unavailable(format!("cannot use {url}: {cause}"));
        let (bucket, prefix) = Self::parse(url).map_err(|cause| unusable(&cause))?;

        // The caller tries again, so this only rides out a dropped connection or a request to slow down.
        let retry = RetryConfig { max_retries: 3, retry_timeout: PATIENCE, backoff: BackoffConfig::default() };
        let mut builder = AmazonS3Builder::from_env().with_bucket_name(bucket).with_retry(retry);
        let endpoints = [AmazonS3ConfigKey::Endpoint, AmazonS3ConfigKey::S3Endpoint];
        if endpoints.iter().filter_map(|key| builder.get_config_value(key)).any(|it| it.starts_with("http://")) {
            builder = builder.with_config(AmazonS3ConfigKey::Client(ClientConfigKey::AllowHttp), "true");
        }
        // This fails only if the program has chosen its cryptography already.
        #[allow(
            deprecated,
            reason = "ring has no post-quantum key exchange, but it builds with nothing but a C compiler"
        )]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let store = PrefixStore::new(builder.build().map_err(|error| unusable(&with_causes(&error)))?, prefix);

        let mut runtime = tokio::runtime::Builder::new_multi_thread();
        let runtime = runtime.worker_threads(1).thread_name("object-store").enable_all().build();
        let runtime = Some(runtime.map_err(|error| unusable(&error))?);
        let connection = Arc::new(Connection { url: url.into(), runtime, outage: Mutex::default() });
        Ok(Self { store: Arc::new(store), connection })
    }

    /// The files in one of its folders.
    pub fn folder(&self, name: &str) -> Self {
        Self { store: Arc::new(PrefixStore::new(self.store.clone(), name)), connection: self.connection.clone() }
    }

    /// The bucket and the prefix of `url`, or what is wrong with it.
    pub fn parse(url: &str) -> std::result::Result<(&str, Path), String> {
        let rest = url.strip_prefix("s3://").ok_or("expected s3://bucket/prefix; AWS_ENDPOINT_URL names the server")?;
        let (bucket, prefix) = rest.split_once('/').unwrap_or((rest, ""));
        if bucket.is_empty() || !bucket.chars().all(|letter| letter.is_ascii_alphanumeric() || "-._".contains(letter)) {
            return Err(format!("{bucket:?} is no bucket's name; AWS_ENDPOINT_URL names the server"));
        }
        Ok((bucket, Path::parse(prefix).map_err(|error| error.to_string())?))
    }

    /// Runs a request on the bucket's own thread, so that it does not matter what runtime the caller is on.
    fn request<T: Send + 'static, F: Future<Output = object_store::Result<T>> + Send + 'static>(
        &self,
        path: &str,
        patience: Duration,
        make: impl FnOnce(Arc<dyn ObjectStore>, Path) -> F,
    ) -> Result<T> {
        let location = Path::parse(path).map_err(|error| Error::Unavailable(error.to_string()))?;
        let request = make(self.store.clone(), location);
        let limited = async move { tokio::time::timeout(patience, request).await };
        let running = self.connection.runtime.as_ref().map(|runtime| runtime.spawn(limited));
        match running.map(futures_executor::block_on) {
            Some(Ok(Ok(Ok(answer)))) => Ok(answer),
            Some(Ok(Ok(Err(object_store::Error::NotFound { source, .. }))))
                if !path.is_empty() && !source.to_string().contains("NoSuchBucket") =>
            {
                Err(Error::Missing(path.into()))
            }
            Some(Ok(Ok(Err(error)))) => Err(self.unavailable(&with_causes(&error))),
            _ => Err(self.unavailable(&format!("no answer came in {} s", patience.as_secs()))),
        }
    }

    /// Only reads tell of an outage, since a bucket that is full or read-only still serves those.
    fn note_read<T>(&self, answer: Result<T>) -> Result<T> {
        *self.connection.outage.lock() =
            if let Err(Error::Unavailable(cause)) = &answer { Some(cause.clone()) } else { None };
        answer
    }

    fn unavailable(&self, cause: &str) -> Error {
        Error::Unavailable(format!("the object store {} is unavailable: {cause}", self.connection.url))
    }
}

impl Storage for Bucket {
    fn put(&self, path: &str, content: Bytes) -> Result<()> {
        let patience = patience_for(content.len() as u64);
        self.request(path, patience, |store, path| async move { store.put(&path, content.into()).await.map(drop) })
    }

    fn read(&self, path: &str, ranges: &[Range<u64>]) -> Result<Vec<Bytes>> {
        let patience = patience_for(ranges.iter().map(|range| range.end.saturating_sub(range.start)).sum());
        let ranges = ranges.to_vec();
        self.note_read(self.request(
            path,
            patience,
            |store, path| async move { store.get_ranges(&path, &ranges).await },
        ))
    }

    fn delete(&self, path: &str) -> Result<()> {
        match self.request(path, PATIENCE, |store, path| async move { store.delete(&path).await }) {
            Err(Error::Missing(_)) => Ok(()),
            other => other,
        }
    }

    fn rename(&self, from: &str, to: &str) -> Result<()> {
        let to = Path::parse(to).map_err(|error| Error::Unavailable(error.to_string()))?;
        self.request(from, LIST_PATIENCE, |store, from| async move { store.rename(&from, &to).await })
    }

    fn list(&self, folder: &str) -> Result<Vec<Listed>> {
        let listed = |object: object_store::ObjectMeta| Listed { path: object.location.into(), bytes: object.size };
        // A list may take long, so a request for a file that is not there first finds out whether the store answers at all.
        match self.read(PROBE, std::slice::from_ref(&(0..1))) {
            Ok(_) | Err(Error::Missing(_)) => {}
            Err(error) => return Err(error),
        }
        let folder = Path::from(folder);
        self.request("", LIST_PATIENCE, |store, _| store.list(Some(&folder)).map_ok(listed).try_collect())
    }

    fn at_once(&self) -> usize {
        REQUESTS_AT_ONCE
    }

    fn outage(&self) -> Option<String> {
        self.connection.outage.lock().clone()
    }
}

impl Drop for Connection {
    /// A runtime that is merely dropped waits for its threads, which is not allowed within another runtime.
    fn drop(&mut self) {
        self.runtime.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

fn patience_for(bytes: u64) -> Duration {
    PATIENCE + Duration::from_secs(bytes / SLOWEST_BYTES_PER_SECOND)
}

/// The innermost cause, such as a refused connection, is the one that an operator can act on.
fn with_causes(error: &dyn std::error::Error) -> String {
    let (text, innermost) = (error.to_string(), std::iter::successors(error.source(), |it| it.source()).last());
    match innermost.map(ToString::to_string).filter(|cause| !text.contains(cause)) {
        Some(cause) => format!("{text}: {cause}"),
        None => text,
    }
}
