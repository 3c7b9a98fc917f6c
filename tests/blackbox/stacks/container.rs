//! Stacks under Docker's default capabilities and system call filter, for a user who is not root.

use std::{fs, os::unix::fs::PermissionsExt, process::Command};

use super::games::Game;
use crate::{
    c_abi::succeed,
    harness::{Pipeline, image, run},
};

#[test]
#[ignore = "needs Docker"]
fn a_default_container_has_stacks_of_crashes_hangs_and_slow_frames() {
    let pipeline = Pipeline::start();
    let game = Game::named(&pipeline, "bugs.c");
    let name = format!("matchspool-test-{:08x}", fastrand::u32(..));
    let programs = [(env!("CARGO_BIN_EXE_matchspool").as_ref(), "matchspool"), (game.stripped.as_path(), "game")];
    image::import(&name, &programs, |root| {
        fs::create_dir_all(root.join("tmp")).unwrap();
        fs::set_permissions(root.join("tmp"), fs::Permissions::from_mode(0o777)).unwrap();
    });

    let codes = ["null", "overflow", "sleep", "slow"].map(|bug| {
        let mut docker = Command::new("docker");
        game.configure(docker.args(["run", "--rm", "--network=host", "--user=1000", "--workdir=/tmp"]), &[bug]);
        let passed = ["ENDPOINT", "API_KEY", "SERVER_ID", "TICK_RATE_HZ", "STACKS=all", "HANG_AFTER_MS=300"];
        docker.args(passed.map(|setting| format!("--env=MATCHSPOOL_{setting}")));
        run(docker.args([&name, "/matchspool", "watch", "--deliver-time=60s", "--", "/game", bug])).code
    });
    succeed(Command::new("docker").args(["image", "rm", &name]));

    assert_eq!(codes, [139, 139, 0, 0].map(Some));
    game.assert_at(&pipeline.await_items("crashes?server=null", 1)[0], "null", &["aim", "think", "run_frame", "main"]);
    assert_eq!(game.own_places(&pipeline.await_items("crashes?server=overflow", 1)[0])[0].0, "flood_fill");
    game.assert_at(&game.await_detail("hang", &["sleep"]), "sleep", &["wait_for_database", "run_frame", "main"]);
    game.assert_at(&game.await_detail("spike", &["slow"]), "slow", &["find_path", "run_frame", "main"]);
}
