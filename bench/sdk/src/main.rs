//! What the SDK costs a game. It prints one JSON object, in which each figure is a median with its spread.

mod calls;
mod peer;
mod whole;

use std::{net::TcpListener, path::PathBuf};

use anyhow::{Result, bail};
use lexopt::prelude::*;
use serde_json::{Value, json};

const USAGE: &str = "usage: matchspool-bench-sdk [--endpoint URL] [--seconds N] [--dir DIR]
Times `tick` and an event beside opentelemetry_sdk. Given a collector, and its key in MATCHSPOOL_API_KEY, it also plays
at 128 Hz with 1,000 events a second: for N seconds (20) with that collector, and as long with none and a busy disk.
DIR (the current folder) must be on the disk that is to be kept busy.";

fn main() -> Result<()> {
    let (mut endpoint, mut seconds, mut dir, mut is_game) = (None, 20, PathBuf::from("."), false);
    let mut arguments = lexopt::Parser::from_env();
    while let Some(argument) = arguments.next()? {
        match argument {
            Long("endpoint") => endpoint = Some(arguments.value()?.string()?),
            Long("seconds") => seconds = arguments.value()?.parse::<std::num::NonZeroU32>()?.get(),
            Long("dir") => dir = arguments.value()?.into(),
            // This program starts copies of itself, so that each has the process's figures to itself.
            Long("game") => is_game = true,
            Long("help") => {
                println!("{USAGE}");
                return Ok(());
            }
            _ => bail!("{}\n{USAGE}", argument.unexpected()),
        }
    }

    let figures = if is_game {
        whole::play(seconds)?
    } else {
        let mut figures = calls::measure()?;
        if let Some(endpoint) = endpoint {
            figures["whole"] = whole::measure(&endpoint, seconds, &dir)?;
        }
        figures
    };
    println!("{figures}");
    Ok(())
}

/// The benchmark's event: two small integers, a short string and two random floats.
struct Shot {
    shooter: i64,
    damage: i64,
    weapon: &'static str,
    x: f64,
    y: f64,
}

impl Shot {
    const KEYS: [&str; 5] = ["shooter", "damage", "weapon", "x", "y"];

    fn random() -> Self {
        let weapon = ["railgun", "rocket", "shotgun", "plasma"][fastrand::usize(..4)];
        let (x, y) = (fastrand::f64() * 4096.0, fastrand::f64() * 4096.0);
        Self { shooter: fastrand::i64(0..64), damage: fastrand::i64(1..100), weapon, x, y }
    }

    #[inline]
    fn values(&self) -> [matchspool_sdk::Value<'static>; 5] {
        [self.shooter.into(), self.damage.into(), self.weapon.into(), self.x.into(), self.y.into()]
    }
}

/// A port of our own that takes connections and never answers, for as long as the listener lives.
fn mute_collector() -> Result<(TcpListener, String)> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let url = format!("http://{}", listener.local_addr()?);
    Ok((listener, url))
}

/// The median, the quartiles and the extremes.
fn spread(mut samples: Vec<f64>) -> Value {
    samples.sort_by(f64::total_cmp);
    let at = |share| (quantile(&samples, share) * 1000.0).round() / 1000.0;
    json!({"median": at(0.5), "p25": at(0.25), "p75": at(0.75), "min": at(0.0), "max": at(1.0), "samples": samples.len()})
}

fn quantile(sorted: &[f64], share: f64) -> f64 {
    sorted[((sorted.len() - 1) as f64 * share).round() as usize]
}
