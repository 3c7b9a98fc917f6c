//! `watch`, around the simulated game and around shell scripts.

use crate::{
    harness::{Pipeline, Process, eventually, run},
    simulate::embedding,
};

const MATCHSPOOL: &str = env!("CARGO_BIN_EXE_matchspool");

#[test]
fn a_crash_is_delivered_at_once_with_its_signal_last_words_and_frames() {
    let pipeline = Pipeline::start();
    let game = [MATCHSPOOL, "simulate", "--server-id=eu-1", "--crash-after=1.5"];
    let output = run(embedding(&pipeline, &["watch", "--deliver-time=60s", "--"]).args(game));
    assert_eq!(output.code, Some(134));
    assert!(output.stderr.contains("a projectile has no owner"));

    let [crash] = pipeline.await_items("crashes", 1).try_into().unwrap();
    assert_eq!(
        (&crash["reason"], &crash["signal"], &crash["serverId"]),
        (&"SIGABRT".into(), &6.into(), &"eu-1".into())
    );
    assert!(crash["stderrTail"].as_str().unwrap().ends_with("a projectile has no owner\n"));
    assert!(crash["ring"].as_array().unwrap().iter().any(|row| row["kind"] == "frame"));
    assert_eq!(pipeline.path("spool").read_dir().unwrap().count(), 0);
}

#[test]
fn a_stop_is_forwarded_and_is_no_crash() {
    let pipeline = Pipeline::start();
    let games: [(&[&str], i32); 2] =
        [(&[MATCHSPOOL, "simulate"], 0), (&["sh", "-c", "echo playing >&2; exec sleep 600"], 143)];
    for (game, code) in games {
        let mut watch = Process::start(embedding(&pipeline, &["watch", "--"]).args(game));
        watch.await_log("playing");
        watch.signal("TERM");
        assert_eq!(watch.finish().code, Some(code));
    }

    // This one is killed, and has no SDK. Its crash comes after any that the others would have sent.
    let killed = run(&mut embedding(&pipeline, &["watch", "--deliver-time=60s", "--", "sh", "-c", "kill -9 $$"]));
    assert_eq!(killed.code, Some(137));
    let [crash] = pipeline.await_items("crashes", 1).try_into().unwrap();
    assert_eq!(crash["reason"], "SIGKILL");
}

#[test]
fn with_the_collector_down_the_dump_waits_in_the_spool() {
    let mut pipeline = Pipeline::start();
    pipeline.collector.kill();
    let game = [MATCHSPOOL, "simulate", "--crash-after=0.2"];
    assert_eq!(run(embedding(&pipeline, &["watch", "--deliver-time=3s", "--"]).args(game)).code, Some(134));

    pipeline.restart_collector();
    assert_eq!(
        run(&mut embedding(&pipeline, &["watch", "--deliver-time=60s", "--", "sh", "-c", "exit 3"])).code,
        Some(3)
    );
    eventually("the crash", || pipeline.items("crashes").into_iter().find(|crash| crash["reason"] == "SIGABRT"));
}

#[test]
fn a_game_without_the_sdk_has_crashed_if_its_code_is_not_0() {
    let pipeline = Pipeline::start();
    for code in [0, 3] {
        let script = format!("echo no map >&2; exit {code}");
        assert_eq!(
            run(&mut embedding(&pipeline, &["watch", "--deliver-time=60s", "--", "sh", "-c", &script])).code,
            Some(code)
        );
    }

    let [crash] = pipeline.await_items("crashes", 1).try_into().unwrap();
    assert_eq!((&crash["exitCode"], &crash["stderrTail"]), (&3.into(), &"no map\n".into()));
}

#[test]
fn a_missing_game_is_named() {
    let output = run(&mut crate::harness::matchspool(&["watch", "--", "/no/such/game"]));
    assert_eq!(output.code, Some(127));
    assert!(output.stderr.contains("cannot run /no/such/game"));
}

/// Runs `script` as the first process of namespaces of its own, as in a container. `$0` is the binary.
fn contained(pipeline: &Pipeline, script: &str) -> std::process::Command {
    let mut command = std::process::Command::new("unshare");
    command.args(["--map-root-user", "--pid", "--kill-child", "--mount-proc", "sh", "-c", script, MATCHSPOOL]);
    command.env("MATCHSPOOL_API_KEY", crate::harness::KEY).current_dir(pipeline.path(""));
    crate::simulate::reporting_to(pipeline, &mut command);
    command
}

#[test]
#[ignore = "needs Linux namespaces"]
fn as_pid_1_it_reaps_orphans_and_forwards_signals() {
    let game = "trap 'exit 7' TERM; orphan=$(true & echo $!); while [ -e /proc/$orphan ]; do sleep 0.02; done; \
                echo $PPID; kill -TERM $PPID; while :; do sleep 0.02; done";
    let pipeline = Pipeline::start();
    let output = run(contained(&pipeline, r#"exec "$0" watch -- sh -c "$GAME""#).env("GAME", game));
    assert_eq!((output.code, output.stdout.as_str()), (Some(7), "1\n"), "{}", output.stderr);
}

#[test]
#[ignore = "needs Linux namespaces"]
fn on_a_really_full_or_read_only_disk_the_game_plays_on_and_its_matches_arrive() {
    let full = "mount -t tmpfs -o size=4k none spool && head -c 4096 /dev/zero >spool/ballast";
    for (mount, cause) in [(full, "No space left"), ("mount -t tmpfs -o ro none spool", "Read-only")] {
        let pipeline = Pipeline::start();
        let script = format!(r#"mkdir spool && {mount} && exec "$0" simulate --match-seconds=0.3"#);
        let mut game = Process::start(&mut contained(&pipeline, &script));
        assert!(game.await_log("only in memory").contains(cause));
        pipeline.await_items("matches", 2);
        assert!(!game.has_ended());
    }
}
