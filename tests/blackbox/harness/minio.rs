//! MinIO on loopback, as the object store.

use std::{
    collections::BTreeSet,
    fs,
    net::TcpListener,
    path::{Path, PathBuf},
    process::Command,
};

use tempfile::TempDir;

use super::{Process, eventually};

pub(crate) const URL: &str = "s3://games/telemetry";
const USER: &str = "the-tests";
pub(crate) const PASSWORD: &str = "a password for the tests";

pub(crate) const SERVER_VARIABLES: [(&str, &str); 4] =
    [("MINIO_ROOT_USER", USER), ("MINIO_ROOT_PASSWORD", PASSWORD), ("MINIO_UPDATE", "off"), ("MINIO_BROWSER", "off")];

pub(crate) struct Minio {
    pub(crate) process: Process,
    command: Command,
    pub(crate) url: String,
    folder: TempDir,
}

impl Minio {
    pub(crate) fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir_all(folder.path().join("data/games")).unwrap();
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
        let mut command = Command::new("minio");
        command.args(["server", "--address", &address]).arg(folder.path().join("data")).env("HOME", folder.path());
        command.envs(SERVER_VARIABLES);
        let minio = Self { process: Process::start(&mut command), command, url: format!("http://{address}"), folder };
        minio.await_ready();
        minio
    }

    pub(crate) fn restart(&mut self) {
        self.process = Process::start(&mut self.command);
        self.await_ready();
    }

    fn await_ready(&self) {
        eventually("MinIO", || (self.process.stderr() + &self.process.stdout()).contains("API: ").then_some(()));
    }

    /// The names of those right under [`URL`].
    pub(crate) fn folders(&self) -> Vec<String> {
        let entries = fs::read_dir(self.folder.path().join("data/games/telemetry")).into_iter().flatten().flatten();
        entries.map(|entry| entry.file_name().into_string().unwrap()).collect()
    }

    /// MinIO keeps each object in a folder of that name.
    pub(crate) fn objects(&self) -> BTreeSet<PathBuf> {
        files_under(&self.folder.path().join("data/games"))
    }
}

/// All that is called `*.parquet` anywhere under `folder`.
pub(crate) fn files_under(folder: &Path) -> BTreeSet<PathBuf> {
    let paths = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let is_parquet = |path: &Path| path.extension().is_some_and(|it| it == "parquet");
    paths.flat_map(|path| if is_parquet(&path) { BTreeSet::from([path]) } else { files_under(&path) }).collect()
}

/// The variables with which an aggregator reaches the object store at `endpoint`.
pub(crate) fn account(endpoint: &str) -> [(&str, &str); 3] {
    [("AWS_ENDPOINT_URL", endpoint), ("AWS_ACCESS_KEY_ID", USER), ("AWS_SECRET_ACCESS_KEY", PASSWORD)]
}
