//! The SDK from C++, C# and Bevy.

mod bevy;
pub(crate) mod cpp;
mod csharp;

use std::fs;

use serde_json::{Value, json};

use crate::harness::{Pipeline, eventually, get};

/// Each language's example plays 60 frames with a `pass`, and shoots in each.
#[track_caller]
pub(crate) fn assert_the_example_has_played(pipeline: &Pipeline, pass: &str) {
    assert_eq!(
        pipeline.await_items("events?server=c-1&name=shot&limit=100", 61)[0]["attributes"],
        json!({"weapon": "railgun", "damage": 100})
    );
    eventually("60 frames", || (frames_with_pass(pipeline, pass).0 >= 60).then_some(()));
    let dashboard = get(&pipeline.api).text;
    assert!(dashboard.contains("c-1"), "{dashboard}");
    assert_eq!(pipeline.items("crashes"), [] as [Value; 0]);
}

/// How many frames of the server `c-1` have had `pass`, and its time in all of them, in milliseconds.
fn frames_with_pass(pipeline: &Pipeline, pass: &str) -> (u64, f64) {
    let heartbeats = pipeline.items("servers/c-1/heartbeats");
    let timings = heartbeats.iter().map(|heartbeat| &heartbeat["passes"][pass]).filter(|timing| timing.is_object());
    timings.fold((0, 0.0), |(frames, total_ms), timing| {
        let count = timing["count"].as_u64().unwrap();
        (frames + count, total_ms + count as f64 * timing["meanMs"].as_f64().unwrap())
    })
}

#[test]
fn each_languages_page_shows_the_example_that_is_run() {
    for (page, example) in [
        ("docs/otlp.md", "examples/otlp/game.py"),
        ("docs/sdk-bevy.md", "client-sdk/bevy/examples/headless.rs"),
        ("docs/sdk-cpp.md", "client-sdk/ffi/examples/cpp/CMakeLists.txt"),
        ("docs/sdk-cpp.md", "client-sdk/ffi/examples/cpp/game.cpp"),
        ("docs/sdk-csharp.md", "client-sdk/csharp/Example/Game.cs"),
    ] {
        let block = format!("\n{}```", fs::read_to_string(example).unwrap());
        assert!(fs::read_to_string(page).unwrap().contains(&block), "{page} does not show {example} as it is");
    }
}
