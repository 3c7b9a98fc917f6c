//! `keygen`: everything secret that a new installation needs, as lines for an environment file.

use base64::{Engine, prelude::BASE64_STANDARD};

use crate::{commands::print, failure::Failure, settings::secrets};

pub(super) fn run() -> Result<(), Failure> {
    for name in [secrets::API_KEY, secrets::LINK_KEY, secrets::ADMIN_TOKEN] {
        print(format_args!("{name}={}", secrets::new_key()?))?;
    }
    print(format_args!("MATCHSPOOL_WEBHOOK_SECRET=whsec_{}", BASE64_STANDARD.encode(secrets::random::<24>()?)))?;
    print(format_args!("MATCHSPOOL_NAMESPACE={}", hex::encode(secrets::random::<16>()?)))
}
