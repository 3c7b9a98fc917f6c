//! The plugin for Bevy, in the apps that `.ci/peers/bevy.sh` builds.

use std::process::Command;

use super::{assert_the_example_has_played, frames_with_pass};
use crate::{
    c_abi::{as_game, given_path, succeed},
    harness::{Pipeline, eventually, run},
};

fn app(pipeline: &Pipeline, name: &str) -> Command {
    as_game(pipeline, Command::new(given_path("BEVY_APPS").join(name)))
}

#[test]
#[ignore = "needs Bevy"]
fn the_example_reports_its_frames_with_each_main_schedule() {
    let pipeline = Pipeline::start();
    succeed(&mut app(&pipeline, "headless"));
    assert_the_example_has_played(&pipeline, "Update");
    for schedule in ["First", "PreUpdate", "RunFixedMainLoop", "PostUpdate", "Last"] {
        assert!(frames_with_pass(&pipeline, schedule).0 >= 60, "{schedule}");
    }
}

#[test]
#[ignore = "needs Bevy"]
fn a_later_plugins_schedule_is_timed_and_a_systems_panic_is_one_crash() {
    let pipeline = Pipeline::start();
    assert_eq!(run(&mut app(&pipeline, "troubled")).code, Some(101));
    eventually("the session's end", || pipeline.items("sessions").into_iter().find(|it| it["endTime"].is_string()));

    let [crash] = pipeline.await_items("crashes", 1).try_into().unwrap();
    assert!(crash["reason"] == "panic" && crash["message"].as_str().unwrap().starts_with("no spawn point"), "{crash}");
    assert!(crash["backtrace"].as_str().unwrap().contains("troubled::spawn_wave"));
    assert_eq!(pipeline.api("servers/c-1")["status"], "crashed");
    let timed = || Some(frames_with_pass(&pipeline, "StateTransition")).filter(|(frames, _)| *frames == 11);
    assert!(eventually("11 frames", timed).1 >= 11.0 * 5.0);
}
