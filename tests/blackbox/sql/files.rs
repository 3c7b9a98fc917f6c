//! The folder of segments, under the commands that look after data.

use std::{fs, path::PathBuf};

use matchspool_proto::{hash_player_id, v1::Event};
use serde_json::json;

use super::{apply, event, sealing};
use crate::harness::{Output, Pipeline, eventually, get, http, matchspool, run, wire::Source};

const NAMES: &str = "select name, player_id is not null from events order by 1";

/// One that has sealed a `kill` by Ada and a `lap`.
fn sealed() -> Pipeline {
    let pipeline = sealing();
    let kill = Event { player_id: hash_player_id("default", "ada"), ..event("kill", []) };
    apply(&pipeline, &mut Source::new("s"), [kill, event("lap", [])]);
    pipeline.await_sealed();
    pipeline
}

fn file_of(pipeline: &Pipeline, event: &str) -> PathBuf {
    pipeline.items("segments").iter().find(|it| it["event"] == event).unwrap()["file"].as_str().unwrap().into()
}

#[track_caller]
fn succeed(args: &[&str], path: PathBuf) -> Output {
    let output = run(matchspool(args).arg(path));
    assert_eq!(output.code, Some(0), "{output:?}");
    output
}

#[test]
fn a_restore_brings_back_the_files_of_its_backup_less_who_was_erased_since() {
    let mut pipeline = sealed();
    succeed(&["backup", "--api", &pipeline.api], pipeline.path("backup"));
    assert!(succeed(&["verify"], pipeline.path("backup")).stdout.contains("2 segments are sound"));
    apply(&pipeline, &mut Source::new("t"), [event("later", [])]);
    assert_eq!(http(|client| client.delete(format!("{}/api/v1/players/ada", pipeline.api))).status, 200);
    pipeline.await_sealed();

    pipeline.aggregator.kill();
    succeed(&["restore", "--data-dir", pipeline.path("aggregator").to_str().unwrap()], pipeline.path("backup"));
    pipeline.restart_aggregator();

    assert_eq!(pipeline.rows(NAMES), json!([["kill", false], ["lap", false]]));
    eventually("its files", || pipeline.items("segments").iter().all(|it| it["file"].is_string()).then_some(()));
    assert_eq!(pipeline.rows(NAMES), json!([["kill", false], ["lap", false]]));
}

#[test]
fn a_copy_of_a_data_folder_can_be_restored_like_a_backup() {
    let mut pipeline = sealed();
    pipeline.aggregator.kill();
    fs::rename(pipeline.path("aggregator"), pipeline.path("copy")).unwrap();

    succeed(&["restore", "--data-dir", pipeline.path("aggregator").to_str().unwrap()], pipeline.path("copy"));
    pipeline.restart_aggregator();

    assert_eq!(pipeline.rows(NAMES), json!([["kill", true], ["lap", false]]));
}

#[test]
fn a_flipped_bit_is_found_by_verify_and_by_the_aggregator_and_costs_only_its_file() {
    let mut pipeline = sealed();
    let file = file_of(&pipeline, "kill");
    pipeline.aggregator.kill();
    let mut content = fs::read(&file).unwrap();
    content[20] ^= 1;
    fs::write(&file, content).unwrap();

    let verified = run(matchspool(&["verify"]).arg(pipeline.path("aggregator")));
    let name = file.file_name().unwrap().to_str().unwrap();
    assert!(verified.code == Some(1) && verified.stderr.contains(name), "{verified:?}");

    pipeline.restart_aggregator();
    eventually("the loss", || pipeline.api("status")["losses"].get(0).cloned());
    assert_eq!(pipeline.rows(NAMES), json!([["lap", false]]));
}

#[test]
fn a_file_that_a_crash_left_behind_is_swept_up_and_never_counted() {
    let mut pipeline = sealed();
    let file = file_of(&pipeline, "lap");
    pipeline.aggregator.kill();
    let strays = ["1-1.parquet", "1-2.parquet.partial"].map(|name| file.with_file_name(name));
    strays.iter().for_each(|stray| _ = fs::copy(&file, stray).unwrap());

    pipeline.restart_aggregator();

    assert_eq!(pipeline.rows("select count(*) from event.lap"), json!([[1]]));
    eventually("the sweep", || strays.iter().all(|stray| !stray.exists()).then_some(()));
    assert!(get(&format!("{}/metrics", pipeline.api)).text.contains("matchspool_aggregator_segments_files 2"));
}

#[test]
fn files_that_were_out_of_reach_for_a_while_all_count_again_less_who_was_erased_meanwhile() {
    let mut pipeline = sealed();
    let (folder, away) = (pipeline.path("aggregator/segments"), pipeline.path("away"));
    pipeline.aggregator.kill();
    fs::rename(&folder, &away).unwrap();
    pipeline.restart_aggregator();
    apply(&pipeline, &mut Source::new("t"), [event("later", [])]);
    let erased = http(|client| client.delete(format!("{}/api/v1/players/ada", pipeline.api))).json();
    let trouble = pipeline.api("status")["segments"]["trouble"].take();
    assert!(
        erased["finished"] == false && trouble.to_string().contains("none of the 2 segments"),
        "{erased} {trouble}"
    );

    fs::rename(&away, &folder).unwrap();

    eventually("the erasure", || pipeline.api("status")["jobs"].as_array()?.is_empty().then_some(()));
    assert_eq!(pipeline.rows(NAMES), json!([["kill", false], ["lap", false], ["later", false]]));
}

#[test]
fn a_new_store_leaves_the_files_of_the_one_before_it_alone() {
    let mut pipeline = sealed();
    let (file, away) = (pipeline.path("aggregator/aggregator.redb"), pipeline.path("away.redb"));
    pipeline.aggregator.kill();
    fs::rename(&file, &away).unwrap();
    pipeline.restart_aggregator();
    pipeline.aggregator.await_log("has the segments of another store");
    apply(&pipeline, &mut Source::new("t"), [event("meanwhile", [])]);
    pipeline.await_sealed();

    pipeline.aggregator.kill();
    fs::rename(&away, &file).unwrap();
    pipeline.restart_aggregator();

    assert_eq!(pipeline.rows(NAMES), json!([["kill", true], ["lap", false]]));
}
