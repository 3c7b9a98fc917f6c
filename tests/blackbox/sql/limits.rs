//! The worst statements, which must cost nothing but their own answers.

use std::{io::Write, net::TcpStream};

use serde_json::json;

use super::{apply, event};
use crate::harness::{Pipeline, eventually, wire::Source};

const ENDLESS: &str = "select count(*) from generate_series(1, 1000000000000000) where value % 7 = 3";

fn limited(flags: &[&str]) -> Pipeline {
    Pipeline::start_with(|_| {}, |aggregator| _ = aggregator.args(flags))
}

#[track_caller]
fn assert_refused(pipeline: &Pipeline, statement: &str, words: &str) {
    let answer = pipeline.sql(statement);
    assert!(answer.status == 400 && answer.text.contains(words), "{statement:.80}: {answer:?}");
}

/// The statement runs for as long as the connection is open.
fn begin_endless(pipeline: &Pipeline) -> TcpStream {
    let (address, body) = (pipeline.api.trim_start_matches("http://"), json!({"sql": ENDLESS}).to_string());
    let mut connection = TcpStream::connect(address).unwrap();
    write!(
        connection,
        "POST /api/v1/query HTTP/1.1\r\nHost: {address}\r\nContent-Length: {}\r\n\r\n{body}",
        body.len()
    )
    .unwrap();
    eventually("its process", || (pipeline.aggregator.children() == 1).then_some(()));
    connection
}

#[test]
fn time_has_its_limit() {
    let pipeline = limited(&["--max-query-time", "1s"]);
    assert_refused(&pipeline, ENDLESS, "time limit of 1s");
    eventually("its process to go", || (pipeline.aggregator.children() == 0).then_some(()));
}

#[test]
fn memory_and_rows_have_their_limits() {
    let pipeline = limited(&["--max-query-memory", "128MiB", "--max-query-rows", "10", "--max-query-time", "100s"]);

    let groups = "select count(*) from (select distinct repeat('x', 2000) || value from generate_series(1, 10000000))";
    for statement in [groups, "select length(repeat('x', 1000000000))", "select cardinality(range(100000000))"] {
        assert_refused(&pipeline, statement, "memory limit of 128 MiB");
    }
    assert_refused(&pipeline, "select * from generate_series(1, 11)", "limit of 10 rows");
    assert_eq!(pipeline.rows("select * from generate_series(1, 10)")[9][0], 10);
    assert!(pipeline.aggregator.peak_memory_bytes() < 256 << 20);
}

#[test]
fn a_statement_that_is_deep_or_long_is_refused() {
    let pipeline = Pipeline::start();
    let nested = |before: &str, after: &str, times| format!("{}1{}", before.repeat(times), after.repeat(times));

    for deep in [
        nested("(", ")", 20_000),
        nested("(select ", ")", 5_000),
        nested("abs(", ")", 5_000),
        nested("[", "]", 5_000),
        nested("- ", "", 20_000),
        nested("", "+1", 20_000),
        nested("", "::int", 10_000),
        nested("", " union select 1", 4_000),
    ] {
        assert_refused(&pipeline, &format!("select {deep}"), "deep");
    }
    assert_refused(&pipeline, &format!("select '{}'", "x".repeat(70_000)), "64 KiB");
    assert_eq!(pipeline.rows(&format!("select {}", nested("", "+1", 200))), json!([[201]]));
}

#[test]
fn ingest_goes_on_beside_a_statement_which_ends_when_its_client_has_gone() {
    let pipeline = limited(&["--max-queries", "1", "--max-query-time", "1h"]);
    let connection = begin_endless(&pipeline);

    apply(&pipeline, &mut Source::new("s"), [event("meanwhile", [])]);
    let refused = pipeline.sql("select 1");
    assert!(refused.status == 429 && refused.text.contains("limit is 1 at once"), "{refused:?}");

    drop(connection);
    eventually("its process to go", || (pipeline.aggregator.children() == 0).then_some(()));
    assert_eq!(pipeline.rows("select name from events"), json!([["meanwhile"]]));
}
