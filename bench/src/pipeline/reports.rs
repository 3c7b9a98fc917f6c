//! A match from its signed HTTP report to its stored score and ratings.

use std::time::SystemTime;

use anyhow::Result;
use hmac::{Hmac, KeyInit, Mac};
use serde_json::{Value, json};

use super::{Build, Options, Pipeline, throughput};
use crate::{
    KEY, http, repeat,
    table::{Samples, row, row_beside},
};

/// The players in all matches of a run, and how many different ones there are.
const SEATS: usize = 320_000;
const POPULATION: usize = 5000;
const ROUNDS: usize = 3;

struct Run {
    /// Of both services.
    cpu_ms: f64,
    /// What `aggregator.redb` takes of the disk, for each match.
    kilobytes: f64,
    peak_mebibytes: f64,
}

struct Round {
    ours: Run,
    released: Run,
    large: Run,
    /// Of both services, until it is sealed.
    event_nanoseconds: f64,
}

pub fn measure() -> Result<()> {
    let rounds = repeat(ROUNDS, || {
        Ok(Round {
            ours: run(Build::Current, 16)?,
            released: run(Build::Released, 16)?,
            large: run(Build::Current, 160)?,
            event_nanoseconds: throughput::run(Options::default())?.both(),
        })
    })?;
    let of = |figure: fn(&Round) -> f64| Samples::of(&rounds, figure);
    let what = "A match of 16, received to rated";
    row_beside(&format!("{what}: CPU, ms, beside the release"), &of(|it| it.ours.cpu_ms), &of(|it| it.released.cpu_ms));
    row(&format!("{what}: the CPU of so many events"), &of(|it| it.ours.cpu_ms * 1e6 / it.event_nanoseconds));
    row_beside(
        &format!("{what}: KB of disk, beside the release"),
        &of(|it| it.ours.kilobytes),
        &of(|it| it.released.kilobytes),
    );
    row("A match of 160: CPU, ms", &of(|it| it.large.cpu_ms));
    row("Matches of 160: peak MiB of both services", &of(|it| it.large.peak_mebibytes));
    Ok(())
}

fn run(build: Build, players: usize) -> Result<Run> {
    let (pipeline, matches) = (Pipeline::start(Options { build, ..Options::default() })?, SEATS / players);
    let url = format!("http://{}/v1/matches", pipeline.setup.http);
    http::send(matches, (4, 4), move |number| {
        let body = report(number, players).to_string();
        let signature = Hmac::<sha2::Sha256>::new_from_slice(KEY.as_bytes())?.chain_update(&body).finalize();
        let request = hyper::Request::post(&url)
            .header("authorization", format!("Bearer {KEY}"))
            .header("x-q3r-timestamp", SystemTime::UNIX_EPOCH.elapsed()?.as_millis().to_string())
            .header("x-q3r-signature", hex::encode(signature.into_bytes()));
        Ok(request.body(body.into())?)
    })?;
    pipeline.await_applied("match_report", matches)?;
    Ok(Run {
        cpu_ms: pipeline.cpu_seconds()?.iter().sum::<f64>() * 1000.0 / matches as f64,
        kilobytes: pipeline.state_file_bytes()? as f64 / 1000.0 / matches as f64,
        peak_mebibytes: pipeline.peak_mebibytes()?.iter().sum(),
    })
}

pub fn report(number: usize, players: usize) -> Value {
    let first = fastrand::usize(..POPULATION);
    report_of(number, (0..players).map(|seat| (first + seat * 7) % POPULATION))
}

/// `players` are their numbers.
pub fn report_of(number: usize, players: impl IntoIterator<Item = usize>) -> Value {
    let player = |id: usize| {
        let frags = fastrand::u32(..40);
        json!({"playerId": format!("guid-{id}"), "displayName": format!("Player {id}"), "rawScore": frags, "frags": frags, "deaths": fastrand::u32(..30)})
    };
    json!({
        "matchId": format!("match-{number}"),
        "mode": "GT_DEATHMATCH",
        "duration": 600_000,
        "server": {"id": format!("server-{}", number % 100), "build": "1.4.0", "map": "foundry"},
        "players": players.into_iter().map(player).collect::<Value>(),
    })
}
