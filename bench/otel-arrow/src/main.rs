//! Runs the engine on the configuration file that is its one argument.

use std::error::Error;

use otel_arrow_dfe_config::engine::OtelDataflowSpec;
use otel_arrow_dfe_controller::Controller;
// The nodes register themselves when they are linked.
use otel_arrow_dfe_core_nodes as _;
use otel_arrow_dfe_otap::{OTAP_PIPELINE_FACTORY, crypto};

/// With the allocator that matchspool has, the comparison is of the two programs alone.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::args().nth(1).ok_or("usage: otel-arrow-peer CONFIG")?;
    crypto::install_crypto_provider()?;
    Ok(Controller::new(&OTAP_PIPELINE_FACTORY).run_forever(OtelDataflowSpec::from_file(path)?)?)
}
