//! The example game module, inside Debian's unmodified OpenArena server.

use std::{collections::BTreeMap, fs, os::unix::fs::FileExt, process::Command};

use serde_json::Value;

use crate::{
    c_abi::{FFI, Installed, succeed},
    harness::{Pipeline, Process, eventually},
    simulate::embedding,
    stacks::games::{places, upload},
};

const REAL_MODULE: &str = "/usr/lib/openarena-server/baseoa/qagamex86_64.so";

const BOTS: &str = "addbot Sarge 4 red; addbot Grism 3 blue; addbot Major 4 red; addbot Kyonshi 4 blue";

/// The server under `watch`, with no network, playing `script`. It notes its process id in `oa/pid`.
fn server(pipeline: &Pipeline, script: &str) -> Process {
    let (sdk, home) = (Installed::new(pipeline), pipeline.path("oa"));
    let (example, base) = (format!("{FFI}/examples/openarena"), home.join("baseoa"));
    fs::create_dir_all(&base).unwrap();
    let mut make = Command::new("make");
    make.args([
        "-f",
        &format!("{example}/Makefile"),
        &format!("VPATH={example}"),
        "CFLAGS=-O2 -g -Wall -Wextra -Werror",
    ]);
    succeed(make.current_dir(&base).env("PKG_CONFIG_PATH", sdk.prefix.join("lib/pkgconfig")));

    let settings = "set g_log games.log; set g_logSync 1; set bot_enable 1; set bot_nochat 1; set sv_hostname Arena";
    fs::write(base.join("test.cfg"), format!("{settings}\n{script}\n")).unwrap();
    let telemetry = "set sv_telemetryEnabled 1\nset sv_telemetryServerId oa-1\n";
    fs::write(base.join("telemetry.cfg"), telemetry).unwrap();

    let start = "echo $$ >pid; exec /usr/games/openarena-server \"$@\"";
    let mut command = embedding(pipeline, &["watch", "--deliver-time=60s", "--", "sh", "-c", start, "sh"]);
    command.args(["+set", "dedicated", "1", "+set", "net_enabled", "0", "+set", "fs_homepath"]).arg(&home);
    command.args(["+exec", "test.cfg"]).current_dir(&home).env("HOME", &home);
    Process::start(
        command.env("MATCHSPOOL_HEARTBEAT_INTERVAL_MS", "500").env("MATCHSPOOL_SHUTDOWN_TIMEOUT_MS", "60000"),
    )
}

fn raw_scores(scored: &Value) -> BTreeMap<String, i64> {
    let players = scored["players"].as_array().unwrap().iter();
    players.map(|it| (it["displayName"].as_str().unwrap().to_owned(), it["rawScore"].as_i64().unwrap())).collect()
}

/// From lines such as `score: 5  ping: 0  client: 1 Grism`.
fn logged_scores(game: &str) -> BTreeMap<String, i64> {
    let lines = game.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
    lines
        .filter(|words| words.get(1) == Some(&"score:"))
        .map(|words| (words[7].into(), words[2].parse().unwrap()))
        .collect()
}

#[test]
#[ignore = "needs openarena-server"]
fn two_maps_give_two_scored_matches_with_their_frame_times() {
    let pipeline = Pipeline::start();
    // Only `devmap` allows `timescale`, and without `sv_fps` the hurried bots stand still. It also kicks them.
    let script = format!(
        "set hurry \"set sv_fps 1000; set timescale 50; set fixedtime 50\"\n\
         set second \"devmap aggressor; set nextmap quit; telemetryStatus; {BOTS}; vstr hurry\"\n\
         set g_gametype 0; set fraglimit 5; set timelimit 3; devmap oa_dm1; set nextmap \"vstr second\"\n\
         {BOTS}; vstr hurry"
    );
    let console = server(&pipeline, &script).finish();
    assert_eq!(console.code, Some(0));
    assert!(console.stderr.contains("telemetry: connect"));

    let log = fs::read_to_string(pipeline.path("oa/baseoa/games.log")).unwrap();
    let games: Vec<_> = log.split("InitGame:").filter(|game| game.contains("Exit:")).collect();
    assert_eq!(games.len(), 2, "{}", console.stderr);
    let matches = pipeline.await_items("matches?server=oa-1", 2);
    assert_eq!(matches.len(), 2);
    for (game, scored) in games.into_iter().zip(matches.iter().rev()) {
        assert_eq!((&scored["status"], &scored["mode"]), (&"complete".into(), &"GT_DEATHMATCH".into()));
        assert_eq!(raw_scores(scored), logged_scores(game));

        let id = scored["matchId"].as_str().unwrap();
        let finished = || pipeline.items(&format!("runs?match={id}")).pop().filter(|run| run["final"] == true);
        assert!(eventually("the match's frames", finished)["frameTime"]["frames"].as_u64().unwrap() > 100);
        let kills = game.split("Exit:").next().unwrap().matches(" Kill: ").count();
        assert_eq!(pipeline.await_items(&format!("events?match={id}&name=kill&limit=1000"), kills).len(), kills);
    }
    assert_eq!(pipeline.items("crashes"), [] as [Value; 0]);
}

#[test]
#[ignore = "needs openarena-server"]
fn kill_9_gives_a_dump_of_the_last_frames() {
    let pipeline = Pipeline::start();
    let mut watch = server(&pipeline, &format!("set g_gametype 4; map oa_ctf4ish\n{BOTS}"));
    pipeline.await_items("servers", 1);
    let is_playing = |it: &Value| it["playerCount"] == 4 && it["passes"]["bots"]["count"].as_u64() > Some(0);
    let heartbeat = eventually("the bots", || pipeline.items("servers/oa-1/heartbeats").into_iter().find(is_playing));
    assert!(heartbeat["busyTime"]["p50Ms"].as_f64().unwrap() > 0.0);

    succeed(Command::new("sh").args(["-c", "kill -9 $(cat pid)"]).current_dir(pipeline.path("oa")));
    assert_eq!(watch.finish().code, Some(137));
    let [crash] = pipeline.await_items("crashes", 1).try_into().unwrap();
    assert_eq!((&crash["reason"], &crash["server"]["name"]), (&"SIGKILL".into(), &"Arena".into()));
    assert!(crash["stderrTail"].as_str().unwrap().contains("Kyonshi"));
    let last_frame = crash["ring"].as_array().unwrap().iter().rfind(|row| row["kind"] == "frame").unwrap();
    assert!(last_frame["passesMs"]["game"].as_f64().unwrap() > 0.0);
}

/// Overwrites the game's pointer to its clients, as a stray write would. It is the first field of the global `level`.
fn corrupt_the_game(process_id: &str) {
    let hex = |text: &str| u64::from_str_radix(text.split([' ', '-']).next().unwrap(), 16).unwrap();
    let maps = fs::read_to_string(format!("/proc/{process_id}/maps")).unwrap();
    let base = hex(maps.lines().find(|line| line.ends_with(REAL_MODULE)).unwrap());
    let exports = succeed(Command::new("nm").args(["--dynamic", REAL_MODULE]));
    let level = hex(exports.lines().find(|line| line.ends_with(" level")).unwrap());
    let memory = fs::File::options().write(true).open(format!("/proc/{process_id}/mem")).unwrap();
    memory.write_all_at(&[0; 8], base + level).unwrap();
}

#[test]
#[ignore = "needs openarena-server"]
fn a_fault_in_the_real_game_has_a_named_stack_though_the_engine_handles_it() {
    let pipeline = Pipeline::start();
    let mut watch = server(&pipeline, &format!("set g_gametype 0; map oa_dm1\n{BOTS}"));
    pipeline.await_items("servers", 1);
    eventually("the bots", || pipeline.items("servers/oa-1/heartbeats").into_iter().find(|it| it["playerCount"] == 4));
    assert_eq!(upload(&pipeline, pipeline.path("oa/baseoa/qagamex86_64.so"), &[]).code, Some(0));
    assert_eq!(upload(&pipeline, REAL_MODULE, &["--allow-stripped"]).code, Some(0));

    corrupt_the_game(fs::read_to_string(pipeline.path("oa/pid")).unwrap().trim());

    assert!(watch.finish().stderr.contains("Received signal 11"));
    let [crash] = pipeline.await_items("crashes", 1).try_into().unwrap();
    assert_eq!(crash["reason"], "SIGSEGV");
    // Which function is the first to need a client depends on the moment.
    let in_the_game = crash["stack"].as_array().unwrap().iter().take_while(|frame| frame["line"].is_null());
    let functions: Vec<_> = in_the_game.filter_map(|frame| frame["function"].as_str()).collect();
    assert!(functions.len() >= 2 && crash["stack"][0]["module"] == "qagamex86_64.so", "{:#}", crash["stack"]);
    assert!(places(&crash).iter().any(|(function, file, _)| function == "vmMain" && file == "module.c"));
}
