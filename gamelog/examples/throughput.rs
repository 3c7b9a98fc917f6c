//! Measures how fast a log is read and scored: `cargo run --release -p matchspool-gamelog --example throughput -- FILE...`
//!
//! The files are read into memory, and fed to one reader again and again until 500 MB have passed.

use std::{hint::black_box, time::Instant};

use matchspool_gamelog::{Output, Reader};
use matchspool_scoring::{Privacy, Rules};

const TOTAL_BYTES: usize = 500_000_000;

fn main() -> std::io::Result<()> {
    let log = std::env::args().skip(1).map(std::fs::read).collect::<Result<Vec<_>, _>>()?.concat();
    if log.is_empty() {
        return Err(std::io::Error::other("name at least one log"));
    }

    let mut reader = Reader::new("throughput", Privacy::new("default"));
    let (rules, mut out, mut matches) = (Rules::builtin(), Vec::new(), 0);
    let passes = TOTAL_BYTES.div_ceil(log.len());

    let start = Instant::now();
    for chunk in (0..passes).flat_map(|_| log.chunks(64 << 10)) {
        reader.feed(chunk, &mut out);
        for output in out.drain(..) {
            if let Output::Match(report) = output {
                black_box(serde_json::to_string(&rules.score(&report, 1).into_value())?);
                matches += 1;
            }
        }
    }

    let megabytes = (passes * log.len()) as f64 / 1e6;
    println!("{megabytes:.0} MB, {matches} matches, {:.0} MB/s", megabytes / start.elapsed().as_secs_f64());
    Ok(())
}
