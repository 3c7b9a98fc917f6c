//! Segments in MinIO.

use matchspool_proto::{hash_player_id, v1::Event};
use serde_json::json;

use super::{SEAL_INTERVAL, apply, event};
use crate::harness::{
    Pipeline, eventually, get, http, matchspool,
    minio::{Minio, PASSWORD, URL, account, files_under},
    proxy::Proxy,
    run,
    wire::Source,
};

const OBJECT_STORE: &str = "MATCHSPOOL_OBJECT_STORE";
const COUNT: &str = "select count(*), count(distinct number) from event.shot";

/// One that could reach the object store at `endpoint`.
fn pipeline_near(endpoint: &str, variables: &[(&str, &str)]) -> Pipeline {
    let variables = [&account(endpoint), &[(SEAL_INTERVAL, "50ms")][..], variables].concat();
    Pipeline::start_with(|_| {}, |aggregator| _ = aggregator.envs(variables))
}

fn shots(numbers: std::ops::Range<i64>) -> impl Iterator<Item = Event> {
    numbers.map(|number| Event {
        player_id: hash_player_id("default", "ada"),
        ..event("shot", [("number", number.into())])
    })
}

fn await_trouble(pipeline: &Pipeline) -> String {
    eventually("the trouble", || Some(pipeline.api("status")["segments"]["trouble"].as_str()?.to_owned()))
}

#[test]
#[ignore = "needs MinIO"]
fn local_files_move_to_the_bucket_where_erasure_and_backup_reach_them() {
    let (minio, mut source) = (Minio::start(), Source::new("s"));
    let mut pipeline = pipeline_near(&minio.url, &[]);
    apply(&pipeline, &mut source, shots(0..10));
    pipeline.await_sealed();

    pipeline.restart_aggregator_with(OBJECT_STORE, URL);
    apply(&pipeline, &mut source, shots(10..30));
    pipeline.await_sealed();
    eventually("the move", || {
        (minio.objects().len() == 2 && files_under(&pipeline.path("aggregator")).is_empty()).then_some(())
    });
    assert_eq!((pipeline.rows(COUNT), pipeline.items("events").len()), (json!([[30, 30]]), 30));

    let before = pipeline.items("segments");
    assert_eq!(http(|client| client.delete(format!("{}/api/v1/players/ada", pipeline.api))).status, 200);
    eventually("the erasure", || pipeline.api("status")["jobs"].as_array()?.is_empty().then_some(()));
    let is_new = |it: &serde_json::Value| !before.contains(it) && it["file"].as_str().unwrap().starts_with(URL);
    assert!(minio.objects().len() == 2 && pipeline.items("segments").iter().all(is_new));

    let folder = pipeline.path("backup");
    assert_eq!(run(matchspool(&["backup", "--api", &pipeline.api]).arg(&folder)).code, Some(0));
    pipeline.aggregator.kill();
    let of_copy =
        run(matchspool(&["restore", "--data-dir"]).args(["elsewhere", "aggregator"].map(|it| pipeline.path(it))));
    assert!(of_copy.code == Some(1) && of_copy.stderr.contains("is no backup"), "{of_copy:?}");

    drop(minio);
    let restored = Pipeline::start_with(|_| {}, |aggregator| _ = aggregator.arg("--data-dir").arg(&folder));
    assert_eq!(restored.rows("select count(*), count(player_id) from events"), json!([[30, 0]]));
}

#[test]
#[ignore = "needs MinIO"]
fn ingest_goes_on_while_the_object_store_is_down_or_silent() {
    let (mut minio, mut source) = (Minio::start(), Source::new("s"));
    let proxy = Proxy::start(&minio.url);
    let mut pipeline = pipeline_near(&proxy.url, &[(OBJECT_STORE, URL)]);
    apply(&pipeline, &mut source, shots(0..10));
    pipeline.await_sealed();

    minio.process.kill();
    apply(&pipeline, &mut source, shots(10..20));
    assert!(await_trouble(&pipeline).contains(URL));
    assert!(get(&format!("{}/metrics", pipeline.api)).text.contains("matchspool_aggregator_segments_up 0"));
    assert_eq!((pipeline.sql(COUNT).status, pipeline.sql("select * from matches").status), (503, 200));
    pipeline.restart_aggregator();
    apply(&pipeline, &mut source, shots(20..30));
    minio.restart();
    pipeline.await_sealed();

    // The file arrives, and the aggregator never hears that.
    proxy.stall(false, true);
    apply(&pipeline, &mut source, shots(30..40));
    assert!(await_trouble(&pipeline).contains("no answer"));
    apply(&pipeline, &mut source, shots(40..50));
    proxy.stall(false, false);
    pipeline.await_sealed();

    assert_eq!(pipeline.rows(COUNT), json!([[50, 50]]));
    eventually("the sweep", || (minio.objects().len() == pipeline.items("segments").len()).then_some(()));
}

#[test]
#[ignore = "needs MinIO"]
fn kills_lose_and_double_nothing_in_a_bucket() {
    let (minio, mut source) = (Minio::start(), Source::new("s"));
    let mut pipeline = pipeline_near(&minio.url, &[(OBJECT_STORE, URL)]);
    for round in 0..30 {
        let before = minio.objects();
        apply(&pipeline, &mut source, shots(round * 100..(round + 1) * 100));
        // Every other kill comes as a file appears, which is about when the manifest is to name it.
        // Counting files would miss one that appears as the sweep removes what the last kill left behind.
        eventually("a new file", || (round % 2 == 0 || !minio.objects().is_subset(&before)).then_some(()));
        pipeline.restart_aggregator();
    }
    pipeline.await_sealed();

    assert_eq!((pipeline.rows(COUNT), pipeline.api("status")["losses"].take()), (json!([[3000, 3000]]), json!([])));
    eventually("the sweep", || (minio.objects().len() == pipeline.items("segments").len()).then_some(()));
}

#[test]
#[ignore = "needs MinIO"]
fn many_names_leave_few_files_and_are_all_listed() {
    let (minio, mut source) = (Minio::start(), Source::new("s"));
    let pipeline = pipeline_near(&minio.url, &[(OBJECT_STORE, URL)]);
    for _ in 0..9 {
        apply(&pipeline, &mut source, (0..100).map(|number| event(&format!("name {number}"), [])));
        pipeline.await_sealed();
    }

    // A name ends with one file or two, as its ninth comes before or after the merge of the other eight.
    eventually("the merges", || (minio.objects().len() <= 200).then_some(()));
    assert_eq!((pipeline.items("events?limit=1000").len(), pipeline.items("events?player=nobody").len()), (900, 0));
}

#[test]
#[ignore = "needs MinIO"]
fn a_wrong_bucket_or_password_is_named_and_loses_nothing() {
    let minio = Minio::start();
    for (variable, wrong, right, words) in
        [(OBJECT_STORE, "s3://other", URL, "NoSuchBucket"), ("AWS_SECRET_ACCESS_KEY", "wrong", PASSWORD, "Signature")]
    {
        let mut pipeline = pipeline_near(&minio.url, &[(OBJECT_STORE, URL), (variable, wrong)]);
        apply(&pipeline, &mut Source::new("s"), shots(0..10));
        let trouble = await_trouble(&pipeline);
        assert!(trouble.contains(words) && pipeline.rows(COUNT) == json!([[10, 10]]), "{trouble}");

        pipeline.restart_aggregator_with(variable, right);
        pipeline.await_sealed();
        assert_eq!(pipeline.rows(COUNT), json!([[10, 10]]));
    }
}
