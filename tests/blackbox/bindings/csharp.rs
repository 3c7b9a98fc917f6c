//! The C# binding on .NET and on Mono, in the games that `.ci/targets.sh` builds from its NuGet package.

use std::{fs, process::Command};

use serde_json::{Value, json};

use super::assert_the_example_has_played;
use crate::{
    c_abi::{as_game, assert_everything_has_come, functions, given_path, succeed},
    harness::{Pipeline, Process, eventually, run},
    simulate::embedding,
};

#[derive(Debug, Clone, Copy)]
enum Runtime {
    Dotnet,
    Mono,
}

impl Runtime {
    const ALL: [Self; 2] = [Self::Dotnet, Self::Mono];

    fn command_line(self, assembly: &str) -> Vec<String> {
        let path = |folder: &str| format!("{}/{folder}/{assembly}.dll", given_path("CSHARP_GAMES").display());
        match self {
            Self::Dotnet => vec!["dotnet".into(), path("dotnet")],
            // Without the flag, Mono reads no files and lines.
            Self::Mono => vec!["mono".into(), "--debug".into(), path("mono")],
        }
    }

    fn alone(self, pipeline: &Pipeline, assembly: &str) -> Command {
        let line = self.command_line(assembly);
        let mut command = Command::new(&line[0]);
        command.args(&line[1..]);
        as_game(pipeline, command)
    }

    /// One of the tests' games under `watch`, where the SDK's signal handlers stand in front of the runtime's.
    fn watched(self, pipeline: &Pipeline, game: &str) -> Command {
        let mut command = embedding(pipeline, &["watch", "--deliver-time=60s", "--"]);
        command.args(self.command_line("Tests")).arg(game);
        as_game(pipeline, command)
    }
}

/// The crashes, once another start has delivered whatever was left.
fn all_crashes(pipeline: &Pipeline, runtime: Runtime) -> Vec<Value> {
    succeed(runtime.alone(pipeline, "Tests").arg("undisposed").env("MATCHSPOOL_SERVER_ID", "next"));
    eventually("its end", || pipeline.items("sessions?server=next").into_iter().find(|it| it["endTime"].is_string()));
    pipeline.items("crashes")
}

#[track_caller]
fn assert_is_the_null_reference(crash: &Value) {
    let source = include_str!("../../../client-sdk/csharp/Tests/Program.cs");
    let line = source.lines().position(|line| line.ends_with("// Bug: null")).unwrap() + 1;
    let [aim, step, ..] = &crash["stack"].as_array().unwrap()[..] else { panic!("{crash}") };
    let found = json!([crash["reason"], aim["module"], aim["function"], aim["line"], step["function"]]);
    assert_eq!(
        found,
        json!(["System.NullReferenceException", "Tests.dll", "Tests.Program.Aim", line, "Tests.Program.Step"])
    );
    assert!(
        aim["file"].as_str().unwrap().ends_with("Program.cs") && crash["backtrace"].as_str().unwrap().contains("Aim")
    );
}

#[test]
fn the_binding_calls_every_function_that_it_has_a_use_for() {
    let folder = fs::read_dir("client-sdk/csharp/Matchspool").unwrap().map(|entry| entry.unwrap().path());
    let written = folder.filter(|path| path.extension() == Some("cs".as_ref()) && !path.ends_with("Native.g.cs"));
    let source: String = written.map(|path| fs::read_to_string(path).unwrap()).collect();
    let is_used = |function: &&str| ["(", ",", ")"].iter().any(|next| source.contains(&format!("{function}{next}")));
    let unused: Vec<_> = functions().into_iter().filter(|function| !is_used(function)).collect();
    // Mono stops every thread that has run managed code by a signal, which the SDK's threads block. So a logger would hang
    // its collector. `matchspool_join_as` does what the second does, and managed code has no signal handlers.
    assert_eq!(unused, ["matchspool_set_logger", "matchspool_join", "matchspool_note_death"]);
}

#[test]
#[ignore = "needs .NET and Mono"]
fn the_example_reports_its_frames() {
    for runtime in Runtime::ALL {
        let pipeline = Pipeline::start();
        succeed(&mut runtime.alone(&pipeline, "Example"));
        assert_the_example_has_played(&pipeline, "physics");
    }
}

#[test]
#[ignore = "needs .NET and Mono"]
fn every_method_reaches_the_api_and_takes_late_calls() {
    for runtime in Runtime::ALL {
        let pipeline = Pipeline::start();
        succeed(runtime.alone(&pipeline, "Tests").arg("everything"));
        assert_everything_has_come(&pipeline);
        let dealt_with = pipeline.await_items("diagnostics?severity=error", 1).remove(0);
        assert_eq!(dealt_with["tags"], json!({"exception": "System.InvalidOperationException"}));
    }
}

#[test]
#[ignore = "needs .NET and Mono"]
fn ticks_and_events_make_no_garbage() {
    let pipeline = Pipeline::start();
    for runtime in Runtime::ALL {
        let measured = succeed(runtime.alone(&pipeline, "Tests").arg("garbage"));
        assert_eq!(measured, "0 bytes, and counting works: True\n", "{runtime:?}");
    }
}

#[test]
#[ignore = "needs .NET and Mono"]
fn an_unhandled_exception_is_one_crash_with_its_managed_stack_and_its_frames() {
    for (runtime, game) in
        Runtime::ALL.into_iter().flat_map(|it| ["main", "thread", "async", "wrapped", "second"].map(|game| (it, game)))
    {
        for is_watched in [false, true] {
            println!("{runtime:?}, {game}, watched: {is_watched}");
            let pipeline = Pipeline::start();
            let mut alone = runtime.alone(&pipeline, "Tests");
            alone.arg(game);
            assert_ne!(run(&mut if is_watched { runtime.watched(&pipeline, game) } else { alone }).code, Some(0));

            let crash = pipeline.await_items("crashes?server=c-1", 1).remove(0);
            assert_is_the_null_reference(&crash);
            let dump = pipeline.api(&format!("crashes/{}", crash["id"].as_str().unwrap()));
            assert!(dump["ring"].as_array().unwrap().len() >= 10, "{dump}");
            assert_eq!(all_crashes(&pipeline, runtime).len(), 1);
            assert_eq!(
                (pipeline.items("sessions?server=c-1").len(), &pipeline.api("servers/c-1")["status"]),
                (1, &json!("crashed"))
            );
        }
    }
}

#[test]
#[ignore = "needs .NET and Mono"]
fn a_caught_null_reference_is_no_crash_unless_the_game_says_so() {
    for runtime in Runtime::ALL {
        let pipeline = Pipeline::start();
        succeed(runtime.watched(&pipeline, "caught").env("MATCHSPOOL_STACKS", "all"));
        assert_eq!(all_crashes(&pipeline, runtime), [] as [Value; 0], "{runtime:?}");

        succeed(&mut runtime.watched(&pipeline, "reported"));
        let [crash] = pipeline.await_items("crashes", 1).try_into().unwrap();
        assert_is_the_null_reference(&crash);
        assert_eq!(crash["fatal"], false);
    }
}

#[test]
#[ignore = "needs .NET and Mono"]
fn a_kill_is_not_blamed_on_a_null_reference_that_was_caught_before() {
    for runtime in Runtime::ALL {
        let pipeline = Pipeline::start();
        let mut command = runtime.alone(&pipeline, "Tests");
        let mut game = Process::start(command.arg("killed").env("MATCHSPOOL_STACKS", "crashes"));
        game.await_log("caught them all");
        game.kill();
        let [crash] = all_crashes(&pipeline, runtime).try_into().unwrap();
        assert_eq!(crash["reason"], "unclean_exit", "{runtime:?}");
    }
}

#[test]
#[ignore = "needs .NET and Mono"]
fn a_session_ends_with_the_code_that_is_unloaded() {
    for runtime in Runtime::ALL {
        let pipeline = Pipeline::start();
        succeed(runtime.alone(&pipeline, "Tests").arg("unloaded"));
        assert_eq!(all_crashes(&pipeline, runtime), [] as [Value; 0], "{runtime:?}");
        assert_eq!(pipeline.api("servers/c-1")["status"], "stopped");
    }
}

#[test]
#[ignore = "needs Mono"]
fn without_the_native_library_the_start_fails_and_the_game_can_carry_on() {
    let folder = tempfile::tempdir().unwrap();
    for assembly in ["Tests.dll", "Matchspool.Sdk.dll"] {
        fs::copy(given_path("CSHARP_GAMES").join("mono").join(assembly), folder.path().join(assembly)).unwrap();
    }
    let mut game = Command::new("mono");
    let said = succeed(game.arg(folder.path().join("Tests.dll")).arg("without-library").env_remove("LD_LIBRARY_PATH"));
    assert!(said.starts_with("the native library matchspool cannot be loaded"), "{said}");
}
