//! The benchmark. `bench/run` builds what it needs and starts it in the repository's root.

mod cluster;
mod fleet;
mod http;
mod limits;
mod peers;
mod pipeline;
mod process;
mod sdk;
mod shot;
mod table;

use anyhow::{Result, ensure};

/// The key of every service and client here.
const KEY: &str = "a key for the benchmark";

type Part = fn() -> Result<()>;

const PARTS: [(&str, Part); 20] = [
    ("calls", sdk::calls::measure),
    ("game", sdk::whole::measure),
    ("size", sdk::size::measure),
    ("throughput", pipeline::throughput::beside_the_peers),
    ("tls", pipeline::throughput::with_tls),
    ("fleet", fleet::small),
    ("crowd", fleet::ten_thousand),
    ("cluster", cluster::measure),
    ("overload", pipeline::overload::measure),
    ("reports", pipeline::reports::measure),
    ("backlog", pipeline::backlog::measure),
    ("sql", pipeline::queries::measure),
    ("quota", limits::full_store),
    ("expiry", limits::expiry),
    ("erasure", limits::erasure),
    ("viewers", limits::viewers),
    ("retention", limits::retention),
    ("replay", limits::ratings::replay),
    ("lateness", limits::ratings::lateness),
    ("symbols", limits::symbols::upload),
];

fn main() -> Result<()> {
    let chosen = Vec::from_iter(std::env::args().skip(1));
    if chosen == [sdk::whole::AS_GAME] {
        return sdk::whole::play();
    }
    let names = PARTS.map(|(name, _)| name);
    ensure!(chosen.iter().all(|name| names.contains(&name.as_str())), "the parts are {}", names.join(", "));

    table::start();
    let mut parts = PARTS.into_iter().filter(|(name, _)| chosen.is_empty() || chosen.iter().any(|it| it == name));
    parts.try_for_each(|(_, measure)| measure())
}

/// A folder on a real disk, which the temporary folder need not be.
fn scratch() -> Result<tempfile::TempDir> {
    Ok(tempfile::tempdir_in(std::fs::canonicalize("target")?)?)
}

fn repeat<T>(times: usize, mut run: impl FnMut() -> Result<T>) -> Result<Vec<T>> {
    (0..times).map(|_| run()).collect()
}
