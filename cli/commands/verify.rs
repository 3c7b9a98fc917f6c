//! `verify`: checks a backup, or the data folder of a service that is stopped.

use std::path::PathBuf;

use anyhow::anyhow;
use clap::Args;

use crate::{
    commands::print,
    data_files::{Service, verify_erasure_list},
    failure::Failure,
    match_table::safe,
};

#[derive(Debug, Args)]
pub(crate) struct Verify {
    /// A backup, or the data folder of a service that is stopped
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

impl Verify {
    pub(super) fn run(self) -> Result<(), Failure> {
        let mut faults = Vec::new();
        let files =
            Service::files_in(&self.folder)?.into_iter().map(|(service, path)| (path.clone(), service.verify(&path)));
        for (path, outcome) in files.chain(verify_erasure_list(&self.folder)) {
            match outcome {
                Ok(finding) => print(safe(&format!("{}: {finding}", path.display())))?,
                Err(fault) => faults.push(format!("{fault:#}")),
            }
        }
        if faults.is_empty() { Ok(()) } else { Err(anyhow!(faults.join("\nerror: ")).into()) }
    }
}
