//! Each way to die has its stack, and the process ends as it would have without the SDK.

use serde_json::{Value, json};

use super::games::{Game, places, plugin, upload};
use crate::{
    c_abi::succeed,
    harness::{Pipeline, Process, eventually, receiver::Receiver, run},
    simulate::embedding,
};

/// A bug with its exit code, its reason and its innermost functions.
type Bug<'a> = (&'a str, i32, &'a str, &'a [&'a str]);

pub(crate) const BUGS_IN_C: [Bug<'static>; 8] = [
    ("null", 139, "SIGSEGV", &["aim", "think", "run_frame", "main"]),
    ("thread", 139, "SIGSEGV", &["stream_assets"]),
    ("strlen", 139, "SIGSEGV", &["greet", "run_frame"]),
    ("callback", 139, "SIGSEGV", &["notify", "run_frame"]),
    ("overflow", 139, "SIGSEGV", &["flood_fill"]),
    ("divide", 136, "SIGFPE", &["share_loot", "run_frame"]),
    ("assert", 134, "SIGABRT", &["check_players", "run_frame"]),
    ("heap", 134, "SIGABRT", &["drop_twice", "run_frame"]),
];

/// Each bug must be a group of its own.
pub(crate) fn assert_crashes(game: &Game<'_>, bugs: &[Bug<'_>]) {
    for &(bug, expected_code, reason, functions) in bugs {
        let (code, crash) = game.crash(&[bug]);
        assert_eq!((code, crash["reason"].as_str().unwrap()), (expected_code, reason), "{bug}");
        assert_eq!(crash["stackOverflow"] == true, bug == "overflow", "{bug}");
        if bug == "overflow" {
            // The innermost frame is wherever the stack ran out.
            assert_eq!(game.own_places(&crash)[1].2, game.line_of(bug));
            assert_eq!(game.own_places(&crash)[1].0, functions[0]);
        } else {
            game.assert_at(&crash, bug, functions);
        }
    }
    assert_eq!(game.pipeline.items("crash-groups").len(), bugs.len());
}

#[test]
fn every_crash_of_a_c_game_has_its_line() {
    let pipeline = Pipeline::start();
    assert_crashes(&Game::named(&pipeline, "bugs.c"), &BUGS_IN_C);
}

#[test]
#[ignore = "needs a C++ compiler"]
fn every_crash_of_a_cpp_game_has_its_line() {
    let pipeline = Pipeline::start();
    let game = Game::named(&pipeline, "bugs.cpp");
    assert_crashes(
        &game,
        &[
            ("null", 139, "SIGSEGV", &["game::damage_to<unsigned long>", "game::World::shoot"]),
            ("thread", 139, "SIGSEGV", &["game::(anonymous namespace)::stream_assets"]),
            ("overflow", 139, "SIGSEGV", &["game::Node::visit"]),
            ("throw", 134, "SIGABRT", &["game::World::load"]),
            ("at", 134, "SIGABRT", &["game::World::equip"]),
        ],
    );

    let [heal, hurt, handled] = ["heal", "hurt", "handled"].map(|bug| game.crash(&[bug]).1);
    assert_ne!(heal["fingerprint"], hurt["fingerprint"]);
    assert!(game.own_places(&heal)[0].0.starts_with("main::{lambda#"), "{:#}", heal["stack"]);
    let group = pipeline.api(&format!("crash-groups/{}", handled["fingerprint"].as_str().unwrap()));
    assert_eq!(group["culprit"]["function"], "game::World::load");
    assert_eq!(pipeline.items("crashes?server=throw")[0]["message"], "std::runtime_error: dock");
}

#[test]
fn every_crash_of_a_rust_game_has_its_line() {
    let pipeline = Pipeline::start();
    let game = Game::named(&pipeline, "bugs.rs");
    assert_crashes(
        &game,
        &[
            ("index", 101, "panic", &["bugs::World::slot", "bugs::World::equip", "bugs::run_frame", "bugs::main"]),
            ("expect", 101, "panic", &["bugs::World::respawn"]),
            ("thread", 139, "SIGSEGV", &["bugs::stream_assets"]),
            ("overflow", 134, "SIGSEGV", &["bugs::flood_fill"]),
        ],
    );
    succeed(&mut game.watched(&["caught"]));

    // However a panic ends the process, it is the same bug.
    let aborting = Game::build(&pipeline, "bugs.rs", "1.1", &["-Cpanic=abort"]);
    aborting.upload();
    let [first] = pipeline.items("crashes?server=index").try_into().unwrap();
    for (code, (found_code, crash)) in [(101, game.crash(&["index", "hook"])), (134, aborting.crash(&["index"]))] {
        assert_eq!((found_code, &crash["fingerprint"]), (code, &first["fingerprint"]));
        assert!(crash["message"].as_str().unwrap().starts_with("index out of bounds"));
    }
    assert_eq!(pipeline.items("crashes").len(), 6);
}

#[test]
fn a_library_that_was_loaded_later_is_on_the_stack() {
    let pipeline = Pipeline::start();
    let game = Game::named(&pipeline, "bugs.c");
    upload(&pipeline, plugin(&pipeline.path("plugin.so"), &[]), &[]);

    let (_, crash) = game.crash(&["plugin"]);

    assert_eq!(places(&crash)[0], ("score_goal".into(), "plugin.c".into(), 3));
    assert_eq!(
        (&crash["stack"][0]["module"], &crash["stack"][1]["function"]),
        (&"plugin.so".into(), &"run_plugin".into())
    );
}

#[test]
fn the_games_own_handler_runs_as_before_and_the_crash_has_its_stack() {
    let pipeline = Pipeline::start();
    let game = Game::named(&pipeline, "bugs.c");
    succeed(&mut game.watched(&["null", "recovers"]));
    succeed(&mut game.watched(&["null", "recovers", "exit"]));

    for (handler, expected_code, reason) in
        [("exits", 21, "SIGSEGV"), ("shuts-down", 21, "SIGSEGV"), ("comes-later", 139, "noted")]
    {
        let (code, crash) = game.crash(&["null", handler]);
        assert_eq!((code, crash["reason"].as_str().unwrap()), (expected_code, reason), "{handler}");
        let group = pipeline.api(&format!("crash-groups/{}", crash["fingerprint"].as_str().unwrap()));
        assert_eq!(
            (&group["culprit"]["function"], &group["culprit"]["line"]),
            (&"aim".into(), &game.line_of("null").into())
        );
    }
    assert_eq!(pipeline.items("crashes").len(), 3);
}

#[test]
fn without_watch_the_next_start_delivers_the_stack_if_stacks_are_on() {
    let pipeline = Pipeline::start();
    let game = Game::named(&pipeline, "bugs.c");

    for (bug, stacks) in [("null", "crashes"), ("divide", "off")] {
        assert_eq!(run(game.alone(&[bug]).env("MATCHSPOOL_STACKS", stacks)).code, None);
        succeed(&mut game.alone(&["none"]));
    }

    let [off, on] = pipeline.await_items("crashes", 2).try_into().unwrap();
    game.assert_at(&on, "null", &["aim", "think"]);
    assert_eq!((&on["reason"], &off["reason"], &off["stack"]), (&"SIGSEGV".into(), &"unclean_exit".into(), &json!([])));
}

#[test]
fn a_crash_behind_a_script_that_exits_0_is_reported_and_a_clean_end_is_not() {
    let pipeline = Pipeline::start();
    let game = Game::named(&pipeline, "bugs.c");

    for bug in ["none", "null"] {
        let mut command =
            embedding(&pipeline, &["watch", "--deliver-time=60s", "--", "sh", "-c", r#""$0" "$1"; exit 0"#]);
        game.configure(command.arg(&game.stripped).arg(bug), &[bug]);
        succeed(&mut command);
    }

    let [crash] = pipeline.await_items("crashes", 1).try_into().unwrap();
    game.assert_at(&crash, "null", &["aim", "think"]);
    assert_eq!(pipeline.items("builds")[0]["crashFreeShare"], 0.5);
}

#[test]
fn sentry_gets_the_frames_with_the_innermost_last() {
    let sentry = Receiver::start(200);
    let sink = format!("[[sinks]]\ntype = 'sentry'\ndsn = '{}/1'", sentry.url.replace("://", "://key@"));
    let pipeline = crate::exports::configured(&sink);
    let game = Game::named(&pipeline, "bugs.c");

    game.crash(&["null"]);

    let envelope = eventually("the envelope", || sentry.taken().pop()).body;
    let event: Value = serde_json::from_slice(envelope.split(|&byte| byte == b'\n').nth(2).unwrap()).unwrap();
    let innermost = event["exception"]["values"][0]["stacktrace"]["frames"].as_array().unwrap().last().unwrap();
    assert_eq!(
        json!([innermost["function"], innermost["lineno"], innermost["in_app"]]),
        json!(["aim", game.line_of("null"), true])
    );
}

#[test]
fn a_game_that_a_stop_kills_before_it_can_say_so_shows_as_stopped() {
    let pipeline = Pipeline::start();
    let mut command = Game::build(&pipeline, "bugs.rs", "1.0", &[]).watched(&["idle"]);
    let mut watch = Process::start(&mut command);
    let session = pipeline.await_items("sessions", 1).remove(0);

    watch.signal("TERM");

    assert_eq!(watch.finish().code, Some(143));
    let server = eventually("the stop", || pipeline.items("servers").pop().filter(|it| it["status"] == "stopped"));
    assert_eq!([&server["sessionId"], &server["serverId"]], [&session["sessionId"], &session["serverId"]]);
    assert_eq!(["servers", "sessions", "crashes"].map(|list| pipeline.items(list).len()), [1, 1, 0]);
    pipeline.await_ledger("session", |line| line["pending"] == 0);
}
