//! `keygen`: everything secret that a new installation needs, as lines for an environment file.

use std::path::PathBuf;

use base64::{Engine, prelude::BASE64_STANDARD};
use clap::Args;

use crate::{commands::print, failure::Failure, services::private_folder, settings::secrets};

#[derive(Debug, Args)]
pub(crate) struct Keygen {
    /// Keep each secret in a file in this folder, making only those that are missing, and print their paths
    #[arg(long, value_name = "DIR")]
    dir: Option<PathBuf>,

    /// Print the secrets in that folder instead of their paths
    #[arg(long, requires = "dir")]
    show: bool,
}

impl Keygen {
    pub(super) fn run(self) -> Result<(), Failure> {
        let fresh = [
            (secrets::API_KEY, secrets::new_key()?),
            (secrets::LINK_KEY, secrets::new_key()?),
            (secrets::ADMIN_TOKEN, secrets::new_key()?),
            ("MATCHSPOOL_WEBHOOK_SECRET", format!("whsec_{}", BASE64_STANDARD.encode(secrets::random::<24>()?))),
            ("MATCHSPOOL_NAMESPACE", hex::encode(secrets::random::<16>()?)),
        ];
        let Some(folder) = self.dir else {
            return fresh.iter().try_for_each(|(name, secret)| print(format_args!("{name}={secret}")));
        };

        private_folder(&folder).map_err(|error| anyhow::anyhow!("cannot use {}: {error}", folder.display()))?;
        for (name, secret) in fresh {
            let file = name.trim_start_matches("MATCHSPOOL_").to_lowercase().replace('_', "-");
            let path = std::path::absolute(folder.join(file))?;
            let secret = secrets::kept(&path, &secret)?;
            print(if self.show { format!("{name}={secret}") } else { format!("{name}_FILE={}", path.display()) })?;
        }
        Ok(())
    }
}
