//! `simulate`, and through it the way of every kind of record from the SDK to the API.

use std::process::Command;

use crate::harness::{Pipeline, Process, eventually, matchspool, run};

/// A command that embeds the SDK, with its spool and ring in the pipeline's folder.
pub(crate) fn embedding(pipeline: &Pipeline, args: &[&str]) -> Command {
    let mut command = matchspool(args);
    reporting_to(pipeline, &mut command);
    command
}

pub(crate) fn reporting_to(pipeline: &Pipeline, command: &mut Command) {
    command.env("MATCHSPOOL_ENDPOINT", &pipeline.grpc);
    command.envs(["MATCHSPOOL_SPOOL_DIR", "MATCHSPOOL_RING_DIR"].map(|name| (name, pipeline.path("spool"))));
}

#[test]
fn every_kind_of_record_reaches_the_api_and_the_ledger_balances() {
    let pipeline = Pipeline::start();
    let simulate = ["simulate", "--server-id=eu-1", "--build=2.0", "--seed=0", "--heartbeat-seconds=0.2"];
    assert_eq!(run(embedding(&pipeline, &simulate).arg("--crash-after=0.3")).code, None);
    let mut server = Process::start(embedding(&pipeline, &simulate).arg("--match-seconds=0.5"));

    for mode in ["GT_DEATHMATCH", "GT_RACING", "GT_CTF", "GT_TEAM", "GT_SPRINT"] {
        let is_it = |found: &serde_json::Value| found["mode"] == mode && found["status"] == "complete";
        let scored = eventually(mode, || pipeline.items("matches").into_iter().find(is_it));
        assert_eq!(scored["warnings"], serde_json::json!([]), "{mode}");
        assert!(scored["players"][0]["normalizedScore"].as_f64().unwrap() > 0.0);
    }
    eventually("a finished solo run", || {
        pipeline
            .items("runs")
            .into_iter()
            .find(|run| run["final"] == true && run["rollups"]["weapons"]["lance"].is_object())
    });
    server.signal("TERM");
    assert_eq!(server.finish().code, Some(0));

    let kinds =
        ["event", "heartbeat", "match_record", "match_report", "run", "frame_detail", "diagnostic", "encounter"];
    for kind in kinds.into_iter().chain(["crash", "session"]) {
        let line = pipeline.await_ledger(kind, |line| line["pending"] == 0 && line["applied"] != 0);
        assert_eq!((&line["recorded"], &line["dropped"]), (&line["applied"], &0.into()), "{line}");
    }
    eventually("the session's end", || {
        pipeline.items("sessions").into_iter().find(|session| session["endTime"].is_string())
    });
    for list in ["sessions", "runs", "events", "crashes", "diagnostics", "encounters"] {
        assert!(!pipeline.items(&format!("{list}?server=eu-1&build=2.0")).is_empty(), "{list}");
        assert!(!pipeline.items(&format!("{list}?since=2020-01-01T00:00:00Z")).is_empty(), "{list}");
        for filter in ["build=1.0", "server=eu-2", "until=2020-01-01T00:00:00Z"] {
            assert!(pipeline.items(&format!("{list}?{filter}")).is_empty(), "{list}?{filter}");
        }
        assert!(
            !pipeline.api(&format!("{list}?limit=1000")).to_string().contains("simulated-"),
            "a raw id is in {list}"
        );
    }
    for list in ["runs", "events", "crashes", "diagnostics", "encounters"] {
        let id = pipeline.items(list).iter().find_map(|item| item["runId"].as_str().map(str::to_owned)).expect(list);
        let found = pipeline.items(&format!("{list}?match={id}"));
        assert!(!found.is_empty() && found.iter().all(|item| item["runId"] == id), "{list}");
    }
    assert_eq!(pipeline.items("crash-groups")[0]["countByBuild"], serde_json::json!({"2.0": 1}));
    assert_eq!(pipeline.items("crashes")[0]["reason"], "unclean_exit");
    assert!(!pipeline.items("servers/eu-1/heartbeats").is_empty());
}

#[test]
fn bad_settings_are_named() {
    let output = run(matchspool(&["simulate", "--endpoint", "localhost:7410"]).env_remove("MATCHSPOOL_API_KEY"));
    assert_eq!(output.code, Some(2));
    assert!(
        output.stderr.contains("\"localhost:7410\" is not") && output.stderr.contains("no key is given"),
        "{output:?}"
    );
}
