//! How long every list and page takes with a full store, over loopback HTTP and from a real file.
//!
//! `cargo bench --workspace --bench reads -- [MATCHES]` fills one store with so many matches, and another with ten times as many. It
//! ends with the requests that take over twice as long there.

mod fill;

use std::{
    error::Error,
    io::{Read, Write},
    net::{SocketAddr, TcpStream},
    path::Path,
    time::Instant,
};

use matchspool_aggregator::{Aggregator, Config, DataKind, Engine, Limit, SegmentSettings};
use matchspool_queue::FileDisk;
use serde_json::Value;

use crate::fill::{Fleet, now_us};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const REQUESTS: usize = 21;

const LISTS: &str = "matches matches?server=server-7 matches?mode=GT_CTF&build=1.2 matches?mode=GT_CTF&build=none \
    matches?server=server-7&mode=none matches.csv servers servers/server-0/heartbeats \
    servers/server-0/heartbeats?step=3600 builds sessions runs crashes crash-groups diagnostics frames events \
    events?server=server-7 encounters encounter-stats players players?mode=GT_CTF dead-batches ledger projects status \
    builds/1.2/slices symbols matches?limit=1000 matches.csv?limit=1000";

const PAGES: &str = "/ /servers/server-0 /servers/server-0?window=24h /builds /matches /matches?mode=GT_CTF&build=1.2 \
    /matches/match-5 /players /crashes /crashes?server=server-7 /runs /encounters /pipeline /builds/1.2 /symbols \
    /slow-frames /diagnostics";

fn main() -> Result<()> {
    let matches = std::env::args().skip(1).find(|arg| arg != "--bench").map_or(Ok(100_000), |arg| arg.parse())?;
    let folders = [tempfile::tempdir()?, tempfile::tempdir()?];
    let (small, large) = (open(folders[0].path())?, open(folders[1].path())?);
    fill_both([(&small, matches), (&large, 10 * matches)])?;
    let (small, large) = (serve(Aggregator::new(small))?, serve(Aggregator::new(large))?);

    let mut slower = Vec::new();
    println!("{:>9} {:>9} {:>6} {:>7} {:>9}", "median ms", "ten times", "ratio", "KiB", "ten times");
    for (path, same_in_large) in paths(small)?.into_iter().zip(paths(large)?) {
        // The two take turns, since the machine's speed drifts.
        let (mut small_ms, mut large_ms) = (Vec::new(), Vec::new());
        for _ in 0..REQUESTS {
            small_ms.push(time_ms(small, &path)?);
            large_ms.push(time_ms(large, &same_in_large)?);
        }
        let (small_ms, large_ms) = (median(small_ms), median(large_ms));
        let (small_kib, large_kib) = (get(small, &path)?.len() >> 10, get(large, &same_in_large)?.len() >> 10);
        println!("{small_ms:9.1} {large_ms:9.1} {:6.2} {small_kib:7} {large_kib:9}  {path:.70}", large_ms / small_ms);
        slower.extend((large_ms > 2.0 * small_ms).then_some(path));
    }
    println!("over twice as slow: {slower:#?}");
    Ok(())
}

fn open(folder: &Path) -> Result<Engine> {
    let [disk, list_disk] = ["aggregator.redb", "erasures.redb"].map(|name| FileDisk::new(folder.join(name)));
    let segments = SegmentSettings::in_folder(folder.join("segments"));
    // The defaults have no room for a million matches.
    let mut config = Config { quota_bytes: 1 << 40, ..Config::default() };
    config.retention.set(DataKind::Matches, Limit { max_bytes: 1 << 40, ..config.retention.limit(DataKind::Matches) });
    Ok(Engine::open_with_segments(disk, list_disk, &segments, config, now_us() / 1000)?)
}

/// A million matches take half an hour to store. The rest follows in both stores, or the servers of one would have gone silent by then.
fn fill_both(stores: [(&Engine, usize); 2]) -> Result<()> {
    let until_us = now_us();
    let mut fleets = Vec::new();
    for (engine, matches) in stores {
        let (mut fleet, started) = (Fleet::new(matches), Instant::now());
        fleet.store_matches(engine, until_us)?;
        println!("{matches} matches, {} MiB, stored in {:.0?}", engine.store().file_bytes() >> 20, started.elapsed());
        fleets.push((fleet, engine));
    }
    fleets.into_iter().try_for_each(|(mut fleet, engine)| fleet.store_the_rest(engine))
}

fn time_ms(address: SocketAddr, path: &str) -> Result<f64> {
    let started = Instant::now();
    get(address, path).map(|_| started.elapsed().as_secs_f64() * 1000.0)
}

fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

fn paths(address: SocketAddr) -> Result<Vec<String>> {
    let first = |list: &str, field: &str| -> Result<String> {
        let page: Value = serde_json::from_slice(&get(address, &format!("/api/v1/{list}"))?)?;
        Ok(page.pointer(field).and_then(Value::as_str).ok_or(format!("{list} has no {field}"))?.to_owned())
    };
    let player = first("players", "/items/0/playerId")?;
    let found = [
        format!("/api/v1/matches?cursor={}", first("matches?limit=1000", "/next")?),
        format!("/api/v1/matches?player={player}"),
        format!("/api/v1/players/{player}"),
        format!("/players/{player}"),
        format!("/crashes?fingerprint={}", first("crashes", "/items/0/fingerprint")?),
        format!("/crashes/{}", first("crashes", "/items/0/id")?),
        format!("/frames/{}", first("frames", "/items/0/id")?),
        format!("/diagnostics/{}", first("diagnostics", "/items/0/id")?),
        format!("/runs/{}", first("runs", "/items/0/id")?),
    ];
    let lists = LISTS.split(' ').map(|list| format!("/api/v1/{list}"));
    Ok(PAGES.split(' ').map(String::from).chain(found).chain(lists).collect())
}

fn serve(aggregator: Aggregator) -> Result<SocketAddr> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0"))?;
    let address = listener.local_addr()?;
    std::thread::spawn(move || runtime.block_on(async { axum::serve(listener, aggregator.api_routes()).await }));
    Ok(address)
}

/// The body, on a connection of its own.
fn get(address: SocketAddr, path: &str) -> Result<Vec<u8>> {
    let (mut stream, mut answer) = (TcpStream::connect(address)?, Vec::new());
    stream.write_all(format!("GET {path} HTTP/1.0\r\n\r\n").as_bytes())?;
    stream.read_to_end(&mut answer)?;
    match answer.windows(4).position(|it| it == b"\r\n\r\n") {
        Some(end) if answer.starts_with(b"HTTP/1.0 200") => Ok(answer.split_off(end + 4)),
        _ => Err(format!("{path}: {:.300}", String::from_utf8_lossy(&answer)).into()),
    }
}
