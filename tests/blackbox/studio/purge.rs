//! Removing all of a project.

use std::{collections::BTreeSet, ops::ControlFlow};

use matchspool_aggregator::FORMAT;
use matchspool_queue::{FileDisk, KeyRange, Read, Store};
use reqwest::Method;

use super::{PROMPT_ALERTS, Studio, summaries};
use crate::{
    cluster::match_records,
    exports::{crash, report, sink},
    harness::{
        KEY, eventually, now_ms,
        receiver::{Receiver, code},
        wire::{self, Source, events},
    },
    reading::season,
};

/// The tables of a stopped aggregator in which `word` is in a key or a value.
fn tables_with(studio: &Studio, word: &str) -> BTreeSet<String> {
    let store = Store::open(FileDisk::new(studio.pipeline.path("aggregator/aggregator.redb")), FORMAT).unwrap();
    let has = |bytes: &[u8], part: &[u8]| bytes.windows(part.len()).any(|window| window == part);
    let as_key = matchspool_queue::Key::of(word);
    let has_word = |bytes: &[u8]| has(bytes, word.as_bytes()) || has(bytes, as_key.as_bytes());
    let has_it = |table: &String| {
        let mut found = false;
        let mut look = |key: matchspool_queue::Key, value: &[u8]| {
            found |= has_word(key.as_bytes()) || has_word(value);
            ControlFlow::Continue(())
        };
        store.read(|txn| txn.scan(table, &KeyRange::all(), &mut look)).unwrap();
        found
    };
    store.tables().into_iter().filter(has_it).collect()
}

#[test]
fn nothing_of_it_is_left_and_the_others_keep_all() {
    let (down, refusing) = (Receiver::start(503), Receiver::start(200));
    refusing.respond(|it| code(if it.json()["type"] == "crash.reported" { 422 } else { 200 }));
    let sinks = sink("webhook", &down.url, "name = 'down'\nitems = ['match', 'event', 'alert']")
        + &sink("webhook", &refusing.url, "");
    let project = format!("[[projects]]\nname = 'doomed'\nkeys = [{{ key = {KEY:?} }}]\n");
    let config = format!("seal_interval = '1s'\n{PROMPT_ALERTS}{sinks}{project}");
    let mut studio = Studio::start_with(&config, |it| _ = it.env_remove("MATCHSPOOL_API_KEY"), |_| {});
    season::send(&studio.pipeline, "");
    studio.await_items("dead-batches?project=doomed", 2);
    for project in ["doomed", "kept"] {
        for records in [report("m1", 1), crash("boom"), events("kill", 5), match_records("open", 0..3)] {
            studio.send(project, &records);
        }
        studio.await_items(&format!("alerts?project={project}"), 1);
        studio.await_items(&format!("dead-letters?project={project}"), 1);
        studio.api(Method::POST, &format!("silences?seconds=600&project={project}"));
        studio.api(Method::POST, &format!("players/ada/bar?project={project}"));
    }
    studio.pipeline.await_sealed();
    studio.send("doomed", &events("unsealed", 1));
    let lists = [
        "matches",
        "players",
        "events",
        "crashes",
        "crash-groups",
        "servers",
        "ledger",
        "dead-letters",
        "alerts",
        "silences",
    ];
    let held = |project: &str| lists.map(|list| studio.items(&format!("{list}?project={project}")));
    let kept = held("kept");
    assert_eq!(studio.command(&["purge", "doomed"]).code, Some(2));

    let purged = studio.command(&["purge", "doomed", "--yes"]);

    assert_eq!(purged.stdout, "The project doomed is purged.\n", "{purged:?}");
    assert!(held("doomed").iter().all(Vec::is_empty) && kept.iter().all(|items| !items.is_empty()));
    assert_eq!(held("kept"), kept);
    let metrics = studio.ask(None, Method::GET, "/metrics").text;
    assert!(metrics.contains("kept") && !metrics.contains("doomed"), "{metrics}");
    let segments = studio.pipeline.path("aggregator/segments");
    eventually("its files to go", || files(&segments).iter().all(|path| !path.contains("doomed")).then_some(()));
    assert!(files(&segments).iter().any(|path| path.contains("kept")));

    // The sealer deletes a file before it removes the file's row, and has done both by the time that it seals again.
    studio.send("kept", &events("later", 1));
    studio.pipeline.await_sealed();
    studio.pipeline.aggregator.kill();
    assert_eq!(Vec::from_iter(tables_with(&studio, "doomed")), ["audit_log", "purges"]);
    assert!(tables_with(&studio, "kept").len() > 20);
}

#[test]
fn what_was_on_its_way_stays_out_and_what_comes_later_starts_afresh() {
    let (studio, mut server) = (Studio::start(""), Source::new("eu-1"));
    let (intake, before_ms) = (&studio.pipeline.intake, now_ms());
    wire::forward(intake, server.batch(&report("first", 1)));
    let on_its_way = server.batch(&report("second", 1));

    studio.api(Method::DELETE, "projects/default?confirm=default");
    wire::forward_as_received_at(intake, on_its_way, before_ms);
    wire::forward(intake, server.batch(&report("third", 1)));

    assert_eq!(summaries(&studio.items("matches"), &["matchId"]), ["third"]);
    assert_eq!(summaries(&studio.items("players"), &["matches"]), ["1", "1"]);
    assert_eq!(summaries(&studio.items("ledger"), &["applied", "pending", "dropped", "balanced"]), ["1 0 0 true"]);
    assert_eq!(studio.command(&["purge", "defualt", "--yes"]).code, Some(1));
}

fn files(folder: &std::path::Path) -> Vec<String> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    entries.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path.display().to_string()] }).collect()
}
