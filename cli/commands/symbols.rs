//! `symbols upload`: giving an aggregator the names for a program's stacks.

use std::path::{Path, PathBuf};

use anyhow::anyhow;
use clap::{Args, Subcommand};
use matchspool_symbols::{Coverage, SymbolFile};

use crate::{
    api_client::{ApiClient, ApiFlags},
    commands::print,
    failure::Failure,
    match_table::safe,
    settings::Context,
    symbol_upload::{Destination, Progress, Uploader},
};

#[derive(Debug, Args)]
pub(crate) struct Symbols {
    #[command(subcommand)]
    action: Action,
}

#[derive(Debug, Subcommand)]
enum Action {
    /// Upload the symbols of unstripped programs, libraries or split debug files
    Upload(Upload),
}

#[derive(Debug, Args)]
struct Upload {
    /// ELF files, each with a build id
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,

    /// The project whose stacks they name
    #[arg(long, value_name = "NAME", default_value = "default")]
    project: String,

    /// Take a stripped library too, for the functions that it exports
    #[arg(long)]
    allow_stripped: bool,

    /// Upload a file even if its symbols are there already
    #[arg(long)]
    force: bool,

    #[command(flatten)]
    api: ApiFlags,
}

impl Symbols {
    /// A file that is refused does not keep the others back.
    pub(super) async fn run(self, context: &Context) -> Result<(), Failure> {
        let Action::Upload(upload) = self.action;
        let client = ApiClient::new(&upload.api, context)?;
        let uploader = Uploader { destination: Destination::Api(&client), project: &upload.project };
        let mut failures = Vec::new();
        for path in &upload.files {
            match upload.one(&uploader, path).await {
                Ok(outcome) => print(safe(&format!("{}: {outcome}", path.display())))?,
                Err(failure) => failures.push(format!("{}: {}", path.display(), failure.lines().join("; "))),
            }
        }
        if failures.is_empty() { Ok(()) } else { Err(anyhow!(failures.join("\nerror: ")).into()) }
    }
}

impl Upload {
    /// Says what came of it.
    async fn one(&self, uploader: &Uploader<'_>, path: &Path) -> Result<String, Failure> {
        let file = SymbolFile::open(path)?;
        let (build_id, coverage) = (file.build_id().to_owned(), file.coverage());
        if coverage == Coverage::Exports && !self.allow_stripped {
            let advice =
                "give the file from before stripping or its debug file, or use --allow-stripped for what it exports";
            return Err(anyhow!("it is stripped; {advice}").into());
        }
        match uploader.stored_coverage(&build_id).await? {
            Some(stored) if stored > coverage || (stored == coverage && !self.force) => {
                return Ok(format!("build id {build_id} is there already, with {}", describe(stored)));
            }
            _ => {}
        }

        let bytes = uploader.upload(file, path, Progress::on_stderr(path)).await?;
        Ok(format!("uploaded build id {build_id} with {}, in {}", describe(coverage), bytesize::ByteSize(bytes)))
    }
}

fn describe(coverage: Coverage) -> &'static str {
    match coverage {
        Coverage::Exports => "only its exported functions",
        Coverage::Functions => "functions but no lines (build with -g for those)",
        Coverage::Lines => "functions, files and lines",
    }
}
