//! `demo`, with no key and no config.

use std::path::Path;

use crate::harness::{Process, eventually, get, get_json, matchspool, run};

pub(crate) fn demo(folder: &Path) -> std::process::Command {
    let listeners = ["grpc", "http", "api"].map(|name| format!("--{name}-listen=127.0.0.1:0"));
    let mut command = matchspool(&["demo"]);
    command.args(listeners).env_remove("MATCHSPOOL_API_KEY").env("TMPDIR", folder).current_dir(folder);
    command
}

#[test]
fn it_shows_matches_a_named_crash_and_a_flame_graph_and_leaves_nothing_behind() {
    let folder = tempfile::tempdir().unwrap();
    let mut demo = Process::start(&mut demo(folder.path()));
    let api = demo.url("api");
    let expected = [&format!("Dashboard: {api}/"), "GT_DEATHMATCH", "us-2 (build 1.5.0): SIGABRT"];
    eventually("a match and the crash", || expected.iter().all(|text| demo.stdout().contains(text)).then_some(()));
    if cfg!(all(target_os = "linux", target_arch = "x86_64")) {
        let culprit = || get_json(&format!("{api}/api/v1/crash-groups"))["items"][0]["culprit"].take();
        let named = eventually("the crash's line", || Some(culprit()).filter(|frame| frame["line"].is_u64()));
        assert_eq!(named["function"], "matchspool::simulated_game::work::credit_owner");
        let has_graph =
            || get(&format!("{api}/slow-frames")).text.contains("<title>matchspool::simulated_game::work::find_path");
        eventually("the flame graph", || has_graph().then_some(()));
    }
    assert_eq!(get_json(&format!("{api}/api/v1/servers"))["items"].as_array().unwrap().len(), 4);

    demo.signal("INT");
    // The children share its stderr, which `finish` reads to the end.
    assert_eq!(demo.finish().code, Some(0));
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}

#[test]
fn it_stops_by_itself_when_given_a_time() {
    let folder = tempfile::tempdir().unwrap();
    assert_eq!(run(demo(folder.path()).args(["--seconds", "0.5"])).code, Some(0));
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}
