//! `import`, from a log to the API.

use std::{fs, io::Write, path::Path};

use serde_json::Value;

use crate::{
    exports::WEBHOOK_SECRET,
    harness::{Pipeline, Process, eventually, matchspool, receiver::Receiver, run},
    score::{FFA, gzip, scored_offline},
};

const TDM: &str = "gamelog/tests/logs/openarena-tdm.log";
const CTF: &str = "gamelog/tests/logs/openarena-ctf.log";
const HALVES: &str = "gamelog/tests/logs/cases/halves.log";
const NOTHING: &str = "gamelog/tests/logs/cases/nothing.log";

fn import(pipeline: &Pipeline, log: impl AsRef<Path>) {
    let output = run(matchspool(&["import", "--endpoint", &pipeline.grpc]).arg(log.as_ref()));
    assert_eq!(output.code, Some(0), "{output:?}");
}

fn follow(pipeline: &Pipeline) -> Process {
    let mut command = matchspool(&["import", "games.log", "--follow", "--endpoint", &pipeline.grpc]);
    Process::start(command.current_dir(pipeline.path("")))
}

fn append(path: impl AsRef<Path>, text: &str) {
    fs::File::options().append(true).create(true).open(path).unwrap().write_all(text.as_bytes()).unwrap();
}

fn kills(log: &str) -> usize {
    log.matches(" Kill: ").count()
}

/// Splits a log at the start of the line after its `nth` kill.
fn split_after_kill(log: &str, nth: usize) -> (&str, &str) {
    let kill = log.match_indices(" Kill: ").nth(nth - 1).unwrap().0;
    log.split_at(kill + log[kill..].find('\n').unwrap() + 1)
}

/// Waits until all that the collector has acked has been applied.
fn settle(pipeline: &Pipeline, marker: &str) {
    let report = pipeline.path("marker.json");
    fs::write(&report, format!(r#"{{"matchId": "{marker}", "mode": "MARKER", "players": []}}"#)).unwrap();
    import(pipeline, report);
    eventually("the marker", || pipeline.items("matches?mode=MARKER").into_iter().find(|it| it["matchId"] == marker));
}

fn matches(pipeline: &Pipeline) -> Vec<Value> {
    pipeline.items("matches?limit=1000").into_iter().filter(|scored| scored["mode"] != "MARKER").collect()
}

#[test]
fn logs_imported_twice_give_the_games_own_scores_once() {
    let webhook = Receiver::start(204);
    let pipeline = Pipeline::start_with(
        |_| {},
        |command| _ = command.args(["--webhook", &webhook.url]).env("MATCHSPOOL_WEBHOOK_SECRET", WEBHOOK_SECRET),
    );
    let packed = pipeline.path("tdm.log.gz");
    fs::write(&packed, gzip(&fs::read(TDM).unwrap())).unwrap();

    for log in [Path::new(FFA), Path::new(TDM), Path::new(FFA), &packed] {
        import(&pipeline, log);
    }
    settle(&pipeline, "end");

    let logs = [FFA, TDM].map(|path| fs::read_to_string(path).unwrap());
    assert_eq!(matches(&pipeline).len(), 2);
    assert_eq!(pipeline.items("events?name=kill&limit=1000").len(), kills(&logs.concat()));
    assert_eq!(pipeline.items("players"), [Value::Null; 0], "bots are not rated");

    // A sink delivers in order, so nothing is on its way once the marker has come.
    let delivered = eventually("the marker at the webhook", || {
        let bodies: Vec<Value> = webhook.taken().iter().map(|request| request.json()["data"].take()).collect();
        bodies.iter().any(|data| data["mode"] == "MARKER").then_some(bodies)
    });
    assert_eq!(delivered.len(), 3);

    for (path, log) in [FFA, TDM].into_iter().zip(logs) {
        let offline = scored_offline(&[path]).remove(0);
        let served = pipeline.api(&format!("matches/{}", offline["matchId"].as_str().unwrap()));
        assert_eq!((&served["players"], &served["revision"]), (&offline["players"], &1.into()));
        assert!(delivered.contains(&served));

        for player in served["players"].as_array().unwrap() {
            let (score, name) = (format!("score: {} ", player["rawScore"]), player["displayName"].as_str().unwrap());
            assert!(log.lines().any(|line| line.contains(&score) && line.ends_with(name)), "{score}{name}");
        }
    }
}

#[test]
fn a_match_that_has_since_ended_gets_a_new_revision() {
    let pipeline = Pipeline::start();
    let (log, path) = (fs::read_to_string(FFA).unwrap(), pipeline.path("games.log"));
    let (start, rest) = split_after_kill(&log, 20);

    append(&path, start);
    import(&pipeline, &path);
    assert_eq!(pipeline.await_items("matches", 1)[0]["status"], "incomplete");

    append(&path, rest);
    import(&pipeline, &path);
    settle(&pipeline, "end");

    let found = matches(&pipeline);
    assert_eq!((found.len(), &found[0]["status"], &found[0]["revision"]), (1, &"complete".into(), &2.into()));
    assert_eq!(pipeline.items("events?name=kill&limit=1000").len(), kills(&log));
}

#[test]
fn a_long_log_waits_out_an_outage_and_loses_nothing() {
    const GAMES: usize = 12;
    const KILLS: usize = 2000;

    let mut pipeline = Pipeline::start();
    let game = |number| {
        let kills = "  0:01 Kill: 0 1 10: Ada killed Bo by MOD_RAILGUN\n".repeat(KILLS);
        format!("  0:00 InitGame: \\g_gametype\\0\\mapname\\m{number}\n{kills}  0:02 Exit: x\n  0:02 ShutdownGame:\n")
    };
    fs::write(pipeline.path("games.log"), (0..GAMES).map(game).collect::<String>()).unwrap();

    pipeline.collector.kill();
    let mut command = matchspool(&["import", "--timeout", "2m", "--endpoint", &pipeline.grpc]);
    let mut importing = Process::start(command.arg(pipeline.path("games.log")));
    importing.await_log("WARN");
    pipeline.restart_collector();

    assert_eq!(importing.finish().code, Some(0));
    assert_eq!(pipeline.await_ledger("event", |line| line["applied"] == GAMES * KILLS)["dropped"], 0);
    assert_eq!(pipeline.await_items("matches?limit=1000", GAMES).len(), GAMES);
}

#[test]
fn what_is_not_acked_is_a_failure() {
    let mut pipeline = Pipeline::start();
    let grpc = pipeline.grpc.clone();
    let command = |timeout| matchspool(&["import", FFA, "--timeout", timeout, "--endpoint", &grpc]);

    let refused = run(command("2m").env("MATCHSPOOL_API_KEY", "not the collector's key"));
    assert!(refused.code == Some(1) && refused.stderr.contains("refused the key"), "{refused:?}");

    pipeline.collector.kill();
    let unreachable = run(&mut command("1s"));
    assert!(unreachable.code == Some(1) && unreachable.stderr.contains("cannot deliver"), "{unreachable:?}");
}

#[test]
fn following_carries_a_game_through_rotation_and_its_own_restart() {
    let pipeline = Pipeline::start();
    let (ffa, tdm) = (fs::read_to_string(FFA).unwrap(), fs::read_to_string(TDM).unwrap());
    let (path, await_kills) =
        (pipeline.path("games.log"), |count| pipeline.await_items("events?name=kill&limit=1000", count));
    let (first, rest) = split_after_kill(&ffa, 10);
    let (second, rest) = split_after_kill(rest, 10);
    let (third, rest) = split_after_kill(rest, 10);
    let (decided, shutdown) = rest.split_at(rest.find("  2:09 ShutdownGame").unwrap());

    append(&path, first);
    let mut following = follow(&pipeline);
    await_kills(10);
    fs::rename(&path, pipeline.path("games.log.1")).unwrap();
    append(&path, second);
    await_kills(20);
    following.signal("TERM");
    assert_eq!(following.finish().code, Some(0));

    // While nobody is watching, the log grows, and is copied and truncated.
    append(&path, third);
    fs::copy(&path, pipeline.path("games.log.2")).unwrap();
    fs::write(&path, decided).unwrap();
    let mut following = follow(&pipeline);
    assert_eq!(pipeline.await_items("matches", 1)[0]["players"], scored_offline(&[FFA])[0]["players"]);

    following.kill();
    append(&path, &[shutdown, &tdm].concat());
    let mut following = follow(&pipeline);
    pipeline.await_items("matches", 2);
    following.signal("TERM");
    assert_eq!(following.finish().code, Some(0));

    settle(&pipeline, "end");
    assert_eq!(matches(&pipeline).iter().map(|scored| &scored["revision"]).collect::<Vec<_>>(), [1, 1]);
    assert_eq!(await_kills(0).len(), kills(&ffa) + kills(&tdm));
}

#[test]
fn another_games_log_is_refused_by_name_with_a_pointer_to_http_ingest() {
    let pipeline = Pipeline::start();
    fs::copy(NOTHING, pipeline.path("games.log")).unwrap();
    let in_folder = |args: &[&str]| run(matchspool(args).current_dir(pipeline.path("")));

    let scored = in_folder(&["score", "games.log"]);
    let imported = in_folder(&["import", "games.log", "--endpoint", &pipeline.grpc]);
    // The second follower shows that the first did not save a place past the trouble.
    for output in [scored, imported, follow(&pipeline).finish(), follow(&pipeline).finish()] {
        let parts = ["games.log is another game's log", "POST /v1/matches", "docs/http-ingest.md"];
        assert!(output.code == Some(1) && parts.iter().all(|part| output.stderr.contains(part)), "{output:?}");
        assert!(!output.stderr.contains("0 matches"), "{output:?}");
    }
}

#[test]
fn a_log_whose_players_are_lost_to_a_changing_prefix_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let log = "1 0:00 InitGame: \\gamename\\baseq3\n2 0:00 ClientConnect: 0\n3 0:00 ClientConnect: 1\n4 0:00 ClientConnect: 2\n\
               a1 0:00 ClientUserinfoChanged: 0 n\\Ada\nb2 0:00 ClientBegin: 0\n7 9:00 ShutdownGame:\n";
    fs::write(folder.path().join("games.log"), log).unwrap();

    let output = run(matchspool(&["score"]).arg(folder.path().join("games.log")));

    assert!(output.code == Some(1) && output.stderr.contains("the text before its lines changes"), "{output:?}");
}

#[test]
fn a_log_that_is_empty_or_in_which_nobody_played_is_no_error() {
    let pipeline = Pipeline::start();

    for log in ["", "  0:00 InitGame: \\g_gametype\\0\\mapname\\q3dm1\\gamename\\baseq3\n  9:00 ShutdownGame:\n"] {
        fs::write(pipeline.path("games.log"), log).unwrap();
        let output = run(matchspool(&["import", "--endpoint", &pipeline.grpc]).arg(pipeline.path("games.log")));
        assert!(output.code == Some(0) && output.stderr.contains("0 matches"), "{output:?}");
    }
}

#[test]
fn following_complains_of_a_file_with_no_play_and_carries_on_in_case_some_comes() {
    let pipeline = Pipeline::start();
    let path = pipeline.path("games.log");
    append(&path, "ioq3 1.36 linux-x86_64\n");

    let mut stopped = follow(&pipeline);
    assert!(stopped.await_log("nothing in it was recognized as play").contains("ERROR"));
    stopped.signal("TERM");
    assert_eq!(stopped.finish().code, Some(1));

    let mut following = follow(&pipeline);
    following.await_log("nothing in it was recognized as play");
    append(&path, &fs::read_to_string(FFA).unwrap());
    pipeline.await_items("matches", 1);
    following.signal("TERM");
    assert_eq!(following.finish().code, Some(0));
}

#[test]
fn following_makes_one_match_of_two_halves() {
    let pipeline = Pipeline::start();
    let (log, path) = (fs::read_to_string(HALVES).unwrap(), pipeline.path("games.log"));
    let (first_half, second_half) = log.split_at(log.find("  1:15 InitRound").unwrap());

    append(&path, first_half);
    let mut following = follow(&pipeline);
    pipeline.await_items("events?name=kill", 6);
    following.signal("TERM");
    assert!(following.finish().stderr.contains("0 matches and 6 kills"));

    let _following = follow(&pipeline);
    append(&path, second_half);
    let (served, offline) = (pipeline.await_items("matches", 1), scored_offline(&[HALVES]).remove(0));
    assert_eq!((&served[0]["players"], &served[0]["teams"]), (&offline["players"], &offline["teams"]));
    let winners = &served[0]["teams"][0];
    assert_eq!((&winners["team"], &winners["rawScore"]), (&"blue".into(), &6.into()));
}

#[test]
fn following_goes_on_from_a_state_file_of_format_1() {
    let pipeline = Pipeline::start();
    let state = pipeline.path("state.json");
    fs::copy("gamelog/tests/fixtures/state-1-ctf.json", &state).unwrap();

    let mut command = matchspool(&["import", CTF, "--follow", "--server-id", "test", "--endpoint", &pipeline.grpc]);
    let mut following = Process::start(command.arg("--state-file").arg(&state));
    let (served, offline) = (pipeline.await_items("matches", 1), scored_offline(&[CTF, "--server-id", "test"]));
    assert_eq!((&served[0]["matchId"], &served[0]["players"]), (&offline[0]["matchId"], &offline[0]["players"]));

    // The state was saved after line 600.
    let rest: Vec<_> = fs::read_to_string(CTF).unwrap().lines().skip(600).map(str::to_owned).collect();
    following.signal("TERM");
    assert!(following.finish().stderr.contains(&format!("1 match and {} kills", kills(&rest.join("\n")))));
}

#[test]
fn a_log_that_docker_has_wrapped_in_json_is_not_taken_for_reports() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("container-json.log");
    let wrap = |line: &str| format!("{{\"log\":{},\"time\":\"2026-03-02T20:00:00Z\"}}\n", Value::from(line));
    fs::write(&path, fs::read_to_string(FFA).unwrap().split_inclusive('\n').map(wrap).collect::<String>()).unwrap();

    assert_eq!(scored_offline(&[path.to_str().unwrap()])[0]["players"], scored_offline(&[FFA])[0]["players"]);
}
