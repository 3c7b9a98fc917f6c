//! A game loop that stops ticking.

use std::process::Command;

use super::games::{Game, process_id};
use crate::{
    c_abi::succeed,
    harness::{Pipeline, Process, eventually, get},
    simulate::embedding,
};

/// Sends `signal` to the game itself, and not to the `watch` around it.
fn signal_game(watch: &mut Process, signal: &str) {
    succeed(Command::new("sh").args(["-c", &format!("kill -{signal} {}", process_id(watch))]));
}

#[test]
fn a_hung_server_is_red_and_its_end_leaves_a_dump_of_where_it_was_stuck() {
    let pipeline = Pipeline::start();
    let game = Game::named(&pipeline, "bugs.c");
    let cases: [(&[&str], _, _, _); 4] = [
        (&["deadlock"], "save_world", "TERM", 143),
        (&["spin"], "search_forever", "KILL", 137),
        (&["deadlock", "shuts-down"], "save_world", "TERM", 25),
        (&["spin", "exits"], "search_forever", "TERM", 25),
    ];
    for (arguments, function, signal, code) in cases {
        let ((mut watch, hang), server) = (game.hang(arguments), arguments.join("-"));
        game.assert_at(&hang, arguments[0], &[function, "run_frame", "main"]);
        eventually("the status", || (pipeline.api(&format!("servers/{server}"))["status"] == "hung").then_some(()));
        assert!(get(&format!("{}/servers/{server}", pipeline.api)).text.contains(r#"class="badge bad">hung"#));

        // An orchestrator's SIGTERM goes to `watch`, and the OOM killer's SIGKILL to the game.
        if signal == "TERM" {
            watch.signal(signal)
        } else {
            signal_game(&mut watch, signal)
        }
        assert_eq!(watch.finish().code, Some(code));
        let [crash] = pipeline.await_items(&format!("crashes?server={server}"), 1).try_into().unwrap();
        assert_eq!(crash["reason"], "hang");
        game.assert_at(&crash, arguments[0], &[function, "run_frame", "main"]);
    }
    assert_eq!(pipeline.items("crash-groups").len(), 2);
}

#[test]
fn a_rust_deadlock_and_a_sleep_have_their_lines() {
    let pipeline = Pipeline::start();
    let game = Game::named(&pipeline, "bugs.rs");

    let (mut watch, hang) = game.hang(&["deadlock"]);
    signal_game(&mut watch, "KILL");
    watch.finish();

    game.assert_at(&hang, "deadlock", &["bugs::World::save", "bugs::run_frame"]);

    // The standard library keeps frame pointers.
    let (mut watch, hang) = game.hang(&["sleep"]);
    watch.finish();
    game.assert_at(&hang, "sleep", &["bugs::wait_for_database", "bugs::run_frame", "bugs::main"]);
}

#[test]
fn a_sleep_is_not_cut_short_and_is_no_hang_if_the_game_says_why() {
    let pipeline = Pipeline::start();
    let game = Game::named(&pipeline, "bugs.c");

    for reason in ["loading", "idle"] {
        succeed(game.alone(&[reason]).env("MATCHSPOOL_HANG_AFTER_MS", "300").env("MATCHSPOOL_STACKS", "all"));
    }
    let (mut watch, hang) = game.hang(&["sleep"]);

    game.assert_at(&hang, "sleep", &["wait_for_database", "run_frame"]);
    assert_eq!(watch.finish().code, Some(0));
    pipeline.await_ledger("frame_detail", |line| line["pending"] == 0);
    let in_the_sleep = pipeline.items("frames").into_iter().filter(|it| it.to_string().contains("wait_for_database"));
    assert!(in_the_sleep.into_iter().all(|detail| detail["serverId"] == "sleep"));
    assert!(pipeline.items("crashes").is_empty());
}

#[test]
fn a_sleep_is_not_cut_short_in_a_game_that_keeps_frame_pointers() {
    let pipeline = Pipeline::start();
    let game = Game::build(&pipeline, "bugs.c", "1.0", &["-fno-omit-frame-pointer"]);
    game.upload();

    // The first is called through a pointer, and the second by name with a frame whose size varies.
    let cases: [(_, &[_]); 2] = [
        ("sleep", &["wait_for_database", "run_frame", "main"]),
        ("exit", &["wait_for_disk", "save_and_exit", "run_frame"]),
    ];
    for (bug, functions) in cases {
        let (mut watch, hang) = game.hang(&[bug]);
        assert_eq!(watch.finish().code, Some(0));
        game.assert_at(&hang, bug, functions);
    }
}

#[test]
fn a_game_that_takes_long_to_stop_and_then_exits_has_not_crashed() {
    let pipeline = Pipeline::start();
    let game = Game::named(&pipeline, "bugs.c");

    let (mut watch, _) = game.hang(&["exit", "carries-on"]);
    watch.signal("TERM");

    assert_eq!(watch.finish().code, Some(0));
    game.crash(&["null"]);
    assert_eq!(pipeline.items("crashes").len(), 1);
}

#[test]
fn a_hung_game_behind_a_script_is_stopped_with_it_and_leaves_its_dump() {
    let pipeline = Pipeline::start();
    let game = Game::named(&pipeline, "bugs.c");
    let mut command =
        embedding(&pipeline, &["watch", "--deliver-time=60s", "--", "sh", "-c", r#""$0" deadlock; exit 0"#]);
    game.configure(command.arg(&game.stripped).env("MATCHSPOOL_HANG_AFTER_MS", "300"), &["deadlock"]);
    let mut watch = Process::start(&mut command);
    game.await_detail("hang", &["deadlock"]);

    watch.signal("TERM");

    assert_eq!(watch.finish().code, Some(143));
    game.assert_at(&pipeline.await_items("crashes", 1)[0], "deadlock", &["save_world"]);
}
