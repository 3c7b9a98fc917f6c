//! `backup`: snapshots of running services, in a folder that can serve as their data folder.

use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::Context as _;
use axum::http::Uri;
use bytesize::ByteSize;
use clap::Args;
use matchspool_queue::{FileDisk, Format, Store};
use reqwest::Method;

use crate::{
    api_client::{ApiClient, DEFAULT_API},
    commands::print,
    failure::Failure,
    settings::{Context, values},
};

/// A service says nothing until it has copied its whole file.
const SNAPSHOT_TIME: Duration = Duration::from_secs(6 * 60 * 60);

#[derive(Debug, Args)]
#[command(after_help = "The admin token is read from MATCHSPOOL_ADMIN_TOKEN. To restore, stop the service, put the \
                        file in its data folder in place of the one there, and start it.")]
pub(crate) struct Backup {
    /// Where to write aggregator.redb and collector.redb
    #[arg(value_name = "DIR")]
    folder: PathBuf,

    /// The aggregator's API listener [default: http://127.0.0.1:7421, unless --collector is given]
    #[arg(long, env = "MATCHSPOOL_API", value_name = "URL", value_parser = values::http_url)]
    api: Option<Uri>,

    /// A collector's HTTP listener, to back up its queue
    #[arg(long, value_name = "URL", value_parser = values::http_url)]
    collector: Option<Uri>,
}

impl Backup {
    pub(super) async fn run(self, context: &Context) -> Result<(), Failure> {
        let api = self.api.or_else(|| self.collector.is_none().then(|| Uri::from_static(DEFAULT_API)));
        // The collector goes first: a batch that moves on between the two snapshots is then in both, not in neither.
        let services = [
            (self.collector, "--collector", "collector.redb", matchspool_collector::FORMAT),
            (api, "--api", "aggregator.redb", matchspool_aggregator::FORMAT),
        ];

        let mut downloads = Vec::new();
        for (url, flag, name, format) in services {
            let Some(url) = url else { continue };
            let path = self.folder.join(name);
            if path.exists() {
                return Err(Failure::usage(format!("{} is already there; give an empty folder", path.display())));
            }
            downloads.push((ApiClient::at(&url, flag, SNAPSHOT_TIME, context)?, path, format));
        }

        fs::create_dir_all(&self.folder).with_context(|| format!("cannot make {}", self.folder.display()))?;
        for (client, path, format) in downloads {
            download(&client, &self.folder, &path, format).await?;
            print(format_args!("{}: {}", path.display(), ByteSize(fs::metadata(&path)?.len())))?;
        }
        Ok(())
    }
}

/// The file gets its name only once it is whole, on disk, and known to open.
async fn download(client: &ApiClient, folder: &Path, path: &Path, format: Format) -> Result<(), Failure> {
    let cannot_write = || format!("cannot write {}", path.display());
    let mut partial = tempfile::Builder::new().prefix("partial-").tempfile_in(folder).with_context(cannot_write)?;
    let mut response = client.send(client.request(Method::GET, "/admin/backup")).await?;
    while let Some(chunk) = response.chunk().await.context("the snapshot broke off")? {
        partial.write_all(&chunk).with_context(cannot_write)?;
    }
    partial.as_file().sync_all().with_context(cannot_write)?;

    Store::check(FileDisk::new(partial.path()), format).with_context(|| format!("the answer is no {}", format.name))?;
    partial.persist_noclobber(path).with_context(cannot_write)?;
    Ok(())
}
