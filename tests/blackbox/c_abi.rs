//! The C ABI: installed as a release is, compiled against with the system's compiler, and run against a pipeline.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::json;

use crate::{
    harness::{KEY, Pipeline, eventually, platform::Platform, run},
    simulate::reporting_to,
};

pub(crate) const FFI: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/client-sdk/ffi");
const STRICT: [&str; 4] = ["-Wall", "-Wextra", "-Werror", "-pedantic"];

/// The SDK as `install.sh` leaves it, and a folder for the programs that are built with it.
pub(crate) struct Installed {
    pub(crate) platform: Platform,
    pub(crate) prefix: PathBuf,
    pub(crate) programs: PathBuf,
}

impl Installed {
    /// Cargo builds the libraries next to this program, since it depends on their crate.
    pub(crate) fn new(pipeline: &Pipeline) -> Self {
        let (prefix, program) = (pipeline.path("sdk"), std::env::current_exe().unwrap());
        succeed(Command::new(format!("{FFI}/install.sh")).arg(&prefix).arg(program.parent().unwrap()));
        Self { platform: Platform::Host, programs: prefix.clone(), prefix }
    }

    /// Those of the other platforms are built and installed beforehand.
    pub(crate) fn on(platform: Platform, pipeline: &Pipeline) -> Self {
        let Some(target) = platform.target() else { return Self::new(pipeline) };
        let programs = pipeline.path("programs");
        fs::create_dir_all(&programs).unwrap();
        Self { platform, prefix: given_path("INSTALLED_SDKS").join(target), programs }
    }

    /// The compiler `cc` or `c++`, with the language's flags given, links `source` against the shared library.
    pub(crate) fn compile(&self, compiler: &str, flags: &[&str], source: impl AsRef<Path>, output: &str) -> PathBuf {
        let (prefix, output) = (self.prefix.display(), self.programs.join(output));
        let mut command = self.platform.compiler(compiler);
        command.args(STRICT).args(flags).arg(Path::new(FFI).join(source));
        command.args([format!("-I{prefix}/include"), format!("-L{prefix}/lib"), "-lmatchspool".into()]);
        if self.platform != Platform::Windows {
            command.args([&format!("-Wl,-rpath,{prefix}/lib"), "-lpthread", "-ldl", "-lm"]);
        }
        succeed(command.arg("-o").arg(&output));
        output
    }

    /// The command that runs a program of this platform as the server `c-1`.
    pub(crate) fn play(&self, pipeline: &Pipeline, program: &Path) -> Command {
        let mut command = self.platform.run(program);
        if self.platform == Platform::Windows {
            // A program for Windows has no search path of its own. It needs the SDK's DLL, and those of its compiler.
            let folder_of = |dll: &str| {
                let path = succeed(self.platform.compiler("c++").arg(format!("-print-file-name={dll}")));
                Path::new(path.trim()).parent().unwrap().display().to_string()
            };
            let [of_cpp, of_threads] = ["libstdc++-6.dll", "libwinpthread-1.dll"].map(folder_of);
            command.env("WINEPATH", format!("{}/bin;{of_cpp};{of_threads}", self.prefix.display()));
        }
        as_game(pipeline, command)
    }
}

#[track_caller]
pub(crate) fn succeed(command: &mut Command) -> String {
    let output = run(command);
    assert_eq!(output.code, Some(0), "{command:?}\n{}", output.stderr);
    output.stdout
}

/// Has `command` report as the server `c-1`.
pub(crate) fn as_game(pipeline: &Pipeline, mut command: Command) -> Command {
    // Cargo's library path may lead to another build of the SDK.
    command
        .env_remove("LD_LIBRARY_PATH")
        .env("MATCHSPOOL_API_KEY", KEY)
        .env("MATCHSPOOL_SHUTDOWN_TIMEOUT_MS", "120000");
    reporting_to(pipeline, command.env("MATCHSPOOL_SERVER_ID", "c-1"));
    command
}

/// A path that the script of a test with peers has put in a variable.
pub(crate) fn given_path(variable: &str) -> PathBuf {
    std::env::var_os(variable)
        .unwrap_or_else(|| panic!("{variable} is not set: run this test by its script in .ci"))
        .into()
}

fn assert_the_example_was_scored(pipeline: &Pipeline) {
    let [scored] = pipeline.await_items("matches", 1).try_into().unwrap();
    let scores: Vec<_> =
        scored["players"].as_array().unwrap().iter().map(|it| json!([it["displayName"], it["rawScore"]])).collect();
    assert_eq!((&scored["status"], json!(scores)), (&json!("complete"), json!([["Ada", 8], ["Bob", 4]])));
}

#[test]
fn the_example_plays_a_scored_match_and_carries_on_without_settings() {
    let pipeline = Pipeline::start();
    let sdk = Installed::new(&pipeline);
    let game = sdk.compile("cc", &["-std=c99"], "examples/game.c", "game");
    succeed(&mut sdk.play(&pipeline, &game));
    assert_the_example_was_scored(&pipeline);

    let output = run(Command::new(game).env_clear());
    assert_eq!(output.code, Some(0));
    assert!(output.stderr.contains("playing without telemetry: no key is given"));
}

/// The names of the functions that the library exports.
pub(crate) fn functions() -> Vec<&'static str> {
    let (exported, _) = include_str!("../../client-sdk/ffi/include/matchspool.h").split_once("static inline").unwrap();
    let words = exported.split([' ', '*', '\n']);
    let functions = words.filter_map(|word| Some(word.split_once('(')?.0));
    functions.filter(|name| name.starts_with("matchspool_") && !name.ends_with(')')).collect()
}

#[test]
fn every_function_reaches_the_api_and_takes_nulls_bad_text_and_late_calls() {
    let calls = include_str!("../../client-sdk/ffi/tests/everything.c");
    let inline =
        ["matchspool_int", "matchspool_float", "matchspool_bool", "matchspool_player_value", "matchspool_text"];
    for function in functions().into_iter().chain(inline) {
        assert!(calls.contains(&format!("{function}(")), "{function} is never called");
    }
    play_everything(Platform::Host);
}

pub(crate) fn play_everything(platform: Platform) -> Pipeline {
    let pipeline = Pipeline::start();
    let sdk = Installed::on(platform, &pipeline);
    let program = sdk.compile("cc", &["-std=c99"], "tests/everything.c", "everything.exe");
    assert!(succeed(&mut sdk.play(&pipeline, &program)).contains("the report is not JSON"));
    assert_everything_has_come(&pipeline);
    assert_the_script_error_has_come(&pipeline);
    pipeline
}

pub(crate) fn assert_the_script_error_has_come(pipeline: &Pipeline) {
    let [reported, _] = pipeline.await_items("crashes?server=c-1", 2).try_into().unwrap();
    let call = &reported["stack"][0];
    let fields = json!([reported["message"], call["module"], call["function"], call["file"], call["line"]]);
    assert_eq!(fields, json!(["nil value", "lua", "on_spawn", "bots.lua", 12]));
}

/// Checks what the game of `everything.c` has sent, in whichever language it was played.
pub(crate) fn assert_everything_has_come(pipeline: &Pipeline) {
    pipeline.await_ledger("session", |line| line["pending"] == 0);
    let one = |list: &str| pipeline.await_items(list, 1).remove(0);

    let run = one("runs?match=r1");
    assert_eq!(
        json!([run["config"], run["stats"], run["causeOfDeath"]]),
        json!([{"hull": "wasp"}, {"gold": 2.5}, "boar"])
    );
    let aegis = json!({"triggers": 1, "highest_tier": 2, "damage": 3, "healed": 4, "blocked": 5});
    assert_eq!(run["rollups"]["artifacts"]["aegis"], aegis);
    assert_eq!(run["rollups"]["weapons"]["lance"], json!({"shots": 1, "hits": 1, "damage": 22, "accuracy": 1}));
    assert_eq!(run["rollups"]["pickups"], json!({"caf": {"count": 1}}));

    let diagnostic = one("diagnostics?match=r1&severity=warning");
    let fields = json!([diagnostic["message"], diagnostic["tags"], diagnostic["extra"], diagnostic["playerId"]]);
    assert_eq!(fields, json!(["naïve", {"level": "3"}, {"hull": "wasp"}, run["playerId"]]));
    let encounter = one("encounters?match=r1");
    let fields = json!([encounter["outcome"], encounter["player_dashed"], encounter["closest_approach_px"]]);
    assert_eq!(fields, json!(["contact", true, 7.0]));
    assert_eq!(one("encounter-stats?enemy=boar")["withDash"]["contactRate"], 1.0);

    let scored = one("matches?match=m1");
    let players = scored["players"].as_array().unwrap().iter();
    let players: Vec<_> = players.map(|it| json!([it["displayName"], it["team"]])).collect();
    assert_eq!(json!(players), json!([["Zoé", "red"], ["Bot", "blue"]]));
    assert_eq!(scored["players"][0]["rawScore"], 12);
    let victim = "select character, loadout from event.frag join match_players p on p.player_id = victim";
    assert_eq!(pipeline.rows(victim), json!([["tank", "heavy"]]));
    for shot in pipeline.await_items("events?match=m1&name=shot", 3) {
        assert_eq!(shot["attributes"], json!({"int": -1, "float": 0.5, "bool": true, "text": "café"}));
    }

    let heartbeat = one("servers/c-1/heartbeats");
    let fields = json!([heartbeat["gauges"], heartbeat["counters"], heartbeat["invalidFrames"]]);
    assert_eq!(fields, json!([{"entities": 40.0}, {"packets": 6}, 1]));
    assert_eq!(one("frames?kind=long_task&server=c-1")["durationMs"], 250.0);
    let desyncs =
        || pipeline.items("crashes?server=c-1").into_iter().filter(|crash| crash["reason"] == "desync").count();
    assert_eq!(eventually("the crash", || Some(desyncs()).filter(|count| *count > 0)), 1);
    eventually("the context", || (one("sessions?server=c-1")["context"] == json!({"gpu": "none"})).then_some(()));
}

#[test]
fn a_game_module_that_uses_the_shared_library_is_really_unloaded() {
    let pipeline = Pipeline::start();
    let sdk = Installed::new(&pipeline);
    let module = sdk.compile("cc", &["-std=c99", "-shared", "-fPIC"], "tests/module.c", "module.so");
    let engine = sdk.compile("cc", &["-std=c99", "-Wl,--as-needed"], "tests/engine.c", "engine");
    for stacks in ["off", "all"] {
        assert_eq!(succeed(sdk.play(&pipeline, &engine).arg(&module).env("MATCHSPOOL_STACKS", stacks)), "1 1 1 done\n");
    }
    pipeline.await_items("sessions", 6);
}

#[test]
#[ignore = "needs a C++ compiler and pkg-config"]
fn it_compiles_as_cpp_and_links_statically_through_pkg_config() {
    let pipeline = Pipeline::start();
    let sdk = Installed::new(&pipeline);
    sdk.compile("c++", &["-std=c++11", "-xc++"], "tests/everything.c", "everything");

    fs::remove_file(sdk.prefix.join("lib/libmatchspool.so")).unwrap();
    let script = format!("c++ -xc++ '{FFI}/examples/game.c' $(pkg-config --cflags --libs --static matchspool) -o game");
    succeed(
        Command::new("sh")
            .args(["-c", &script])
            .current_dir(&sdk.prefix)
            .env("PKG_CONFIG_PATH", sdk.prefix.join("lib/pkgconfig")),
    );
    succeed(&mut sdk.play(&pipeline, &sdk.prefix.join("game")));
    assert_the_example_was_scored(&pipeline);
}

#[test]
fn the_examples_in_the_guide_compile() {
    let folder = tempfile::tempdir().unwrap();
    let examples: Vec<_> = include_str!("../../docs/sdk-c.md").split("```c\n").skip(1).collect();
    assert!(!examples.is_empty());
    for example in examples {
        fs::write(folder.path().join("example.c"), example.split_once("```").unwrap().0).unwrap();
        let flags = ["-std=c99", &format!("-I{FFI}/include"), "-c", "example.c"];
        succeed(Command::new("cc").args(STRICT).args(flags).current_dir(folder.path()));
    }
}
