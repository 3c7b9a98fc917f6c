//! `verify`: checks a backup, or the data folder of a service that is stopped.

use std::path::PathBuf;

use anyhow::anyhow;
use clap::Args;

use crate::{commands::print, data_files::Service, failure::Failure, match_table::safe};

#[derive(Debug, Args)]
pub(crate) struct Verify {
    /// A backup, or the data folder of a service that is stopped
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

impl Verify {
    pub(super) fn run(self) -> Result<(), Failure> {
        let mut faults = Vec::new();
        for (service, path) in Service::files_in(&self.folder)? {
            match service.verify(&path) {
                Ok(contents) => {
                    let rows: u64 = contents.rows.values().sum();
                    print(format_args!("{}: sound, with {rows} rows", safe(&path.to_string_lossy())))?;
                }
                Err(fault) => faults.push(format!("{fault:#}")),
            }
        }
        if faults.is_empty() { Ok(()) } else { Err(anyhow!(faults.join("\nerror: ")).into()) }
    }
}
