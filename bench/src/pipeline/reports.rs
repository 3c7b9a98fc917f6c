//! A match from its signed HTTP report to its stored score and ratings.

use std::time::SystemTime;

use anyhow::Result;
use hmac::{Hmac, KeyInit, Mac};
use serde_json::{Value, json};

use super::{Options, Pipeline, repeat};
use crate::{
    KEY, http,
    table::{Samples, Target, row},
};

/// The players in all matches of a run, and how many different ones there are.
const SEATS: usize = 48_000;
const POPULATION: usize = 5000;

pub fn measure() -> Result<()> {
    for players in [16, 160] {
        let runs = repeat(3, || run(players))?;
        row(
            &format!("A match of {players}, HTTP report to stored score: CPU, ms"),
            &Samples::of(&runs, |it| it.0),
            Target::None,
        );
        row(&format!("Matches of {players}: peak MiB of both services"), &Samples::of(&runs, |it| it.1), Target::None);
    }
    Ok(())
}

fn run(players: usize) -> Result<(f64, f64)> {
    let (pipeline, matches) = (Pipeline::start(Options::default())?, SEATS / players);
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
    Ok((pipeline.cpu_seconds()?.iter().sum::<f64>() * 1000.0 / matches as f64, pipeline.peak_mebibytes()?.iter().sum()))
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
