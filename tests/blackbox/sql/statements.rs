//! What statements see, what they may not do, and what they are told.

use std::{io::Write, process::Stdio};

use matchspool_proto::{
    hash_player_id,
    v1::{Event, FrameHistogram, Heartbeat, Records},
};
use matchspool_sdk::{Config, MatchSetup, Participant, Telemetry};
use serde_json::json;

use super::{apply, event, not_sealing, seal};
use crate::{
    harness::{
        KEY, PATIENCE, Pipeline, Process, http, matchspool, run,
        wire::{self, Source},
    },
    reading::season,
};

#[test]
fn an_event_from_the_sdk_has_its_circumstances_before_and_after_sealing() {
    let mut pipeline = not_sealing();
    let config = Config::new(&pipeline.grpc, KEY).server_id("eu-1").build("1.5").label("region", "eu");
    let telemetry = Telemetry::start(config.spool_dir(pipeline.path("spool"))).unwrap();
    let mut recorder = telemetry.recorder();
    let game = recorder.start_match(MatchSetup::new("GT_DEATHMATCH", "dust").id("m1"));
    let ada = recorder.join(game, Participant::new("ada", "Ada").character("scout").loadout("light"));
    let bo = recorder.join(game, Participant::new("bo", "Bo").character("tank"));
    let kill = telemetry.event_type("kill", &["victim", "damage", "range", "headshot"]);
    recorder.player_event(ada, kill, &[bo.into(), 80.into(), 1.5.into(), true.into()]);
    recorder.add_metric(game, ada, "rawScore", 1.0);
    recorder.end_match(game);
    telemetry.flush(PATIENCE).unwrap();
    pipeline.await_items("matches", 1);

    let of_kill = "select server, build, labels['region'], match_id, map, mode, player_id, weight, damage, range, headshot, \
                   attributes['damage'] from event.kill";
    let of_victim = "select k.victim = p.player_id, p.character, p.loadout, p.won from event.kill k \
                     join match_players p using (match_id) order by 1";
    for _ in 0..2 {
        let ada = hash_player_id("default", "ada");
        let expected = json!([["eu-1", "1.5", "eu", "m1", "dust", "GT_DEATHMATCH", ada, 1.0, 80, 1.5, true, "80"]]);
        assert_eq!(pipeline.rows(of_kill), expected);
        assert_eq!(pipeline.rows(of_victim), json!([[false, "scout", "light", true], [true, "tank", null, false]]));
        seal(&mut pipeline);
    }
}

#[test]
fn an_attribute_widens_across_builds_and_a_sampled_event_has_its_weight() {
    let (mut pipeline, mut source) = (not_sealing(), Source::new("s"));
    apply(&pipeline, &mut source, [event("Hit", [("size", 1.into()), ("kind", 7.into()), ("time", 3.into())])]);
    seal(&mut pipeline);
    let sampled = Event { sample_rate: 0.25, ..event("Hit", [("size", 2.5.into()), ("kind", "big".into())]) };
    apply(&pipeline, &mut source, [sampled]);

    let answer = pipeline.sql("select size, kind, attr_time, weight from event.Hit order by 1").json();

    assert_eq!(answer["types"], json!(["float", "text", "integer", "float"]));
    assert_eq!(answer["rows"], json!([[1.0, "7", 3, 1.0], [2.5, "big", null, 4.0]]));
}

#[test]
fn an_attribute_can_have_any_name_that_the_list_of_tables_gives() {
    let pipeline = Pipeline::start();
    let names = "all any character current_date date day end filter floor from group index interval key left level limit \
                 Kills order position rank right round row select size some table timestamp top trim type user value window";
    let mut any = event("order", []);
    any.attributes = names.split(' ').map(|name| (name.into(), 7.into())).collect();
    apply(&pipeline, &mut Source::new("s"), [any]);

    let written = Vec::from_iter(names.split(' ').map(matchspool_tables::catalog::as_written));
    let conditions = Vec::from_iter(written.iter().map(|name| format!("{name} = 7"))).join(" and ");
    let (list, table) = (written.join(", "), pipeline.items("tables").pop().unwrap()["name"].take());
    let statement = format!("select {list} from {} where {conditions} group by {list}", table.as_str().unwrap());
    assert_eq!(pipeline.rows(&statement), json!([vec![7; written.len()]]));
}

#[test]
fn a_games_own_name_keeps_its_case_without_quotes() {
    let pipeline = Pipeline::start();
    let attributes = [("Level", 1.into()), ("level", 2.into()), ("Count", 3.into()), ("hitBy", 4.into())];
    apply(&pipeline, &mut Source::new("s"), [event("Start", attributes)]);
    let statement = "Select Level, level, LEVEL + 0, Count, Count(*), hitBy From event.Start Group By 1, 2, 3, 4, 6";
    assert_eq!(pipeline.rows(statement), json!([[1, 2, 2, 3, 1, 4]]));
}

#[test]
fn heartbeats_give_the_percentiles_of_all_their_frames() {
    let (mut pipeline, mut source) = (not_sealing(), Source::new("s"));
    for (time_us, frames, seconds) in [(1, 980, 0.010), (2, 20, 0.100)] {
        let mut histogram = FrameHistogram::default();
        (0..frames).for_each(|_| histogram.record(seconds));
        let heartbeats = vec![Heartbeat { time_us, frame_time: Some(histogram), ..Heartbeat::default() }];
        wire::forward(&pipeline.intake, source.batch(&Records { heartbeats, ..Records::default() }));
    }

    for _ in 0..2 {
        let rows =
            pipeline.rows("select percentile_ms(frame_time, 0.5), percentile_ms(frame_time, 0.99) from heartbeats");
        let merged = pipeline.items("servers/s/heartbeats?step=86400")[0]["frameTime"].take();
        assert_eq!(rows, json!([[merged["p50Ms"], merged["p99Ms"]]]));
        assert!(rows[0][0].as_f64() < Some(10.5) && rows[0][1].as_f64() > Some(95.0), "{rows}");
        seal(&mut pipeline);
    }
}

#[test]
fn every_table_has_the_rows_of_its_list_with_the_columns_that_it_is_listed_with() {
    let mut pipeline = season::played("");
    let counts = "events 6, matches 6, match_players 12, ratings 4, merges 0, runs 6, encounters 6, heartbeats 6, spikes 3, hangs 3, \
                  long_tasks 0, crashes 6, diagnostics 6, sessions 2";
    for _ in 0..2 {
        for (table, (name, count)) in
            pipeline.items("tables").iter().zip(counts.split(", ").flat_map(|it| it.split_once(' ')))
        {
            let answer = pipeline.sql(&format!("select * from {name}")).json();
            let columns = Vec::from_iter(table["columns"].as_array().unwrap().iter().map(|column| &column["name"]));
            assert_eq!((&table["name"], &answer["columns"]), (&json!(name), &json!(columns)), "{answer}");
            assert_eq!(answer["rows"].as_array().unwrap().len().to_string(), count, "{name}");
        }
        seal(&mut pipeline);
    }
}

#[test]
fn a_statement_sees_one_project_and_an_erasure_at_once() {
    let mut pipeline = not_sealing();
    let ada = hash_player_id("default", "ada");
    apply(
        &pipeline,
        &mut Source::new("s"),
        [Event { player_id: ada.clone(), ..event("kill", [("victim", ada.into())]) }],
    );
    wire::forward_for("other", &pipeline.intake, Source::new("t").batch(&wire::events("lap", 2)));
    seal(&mut pipeline);

    let in_other = |sql: &str| {
        http(|client| client.post(format!("{}/api/v1/query?project=other", pipeline.api)).json(&json!({"sql": sql})))
    };
    assert_eq!(in_other("select name, count(*) from events group by 1").json()["rows"], json!([["lap", 2]]));
    assert_eq!(in_other("select * from event.kill").status, 400);

    assert_eq!(http(|client| client.delete(format!("{}/api/v1/players/ada", pipeline.api))).status, 200);
    assert!(!pipeline.rows("select * from event.kill").to_string().contains(&hash_player_id("default", "ada")));
    assert_eq!(pipeline.rows("select name from events"), json!([["kill"]]));
}

#[test]
fn nothing_can_be_changed_and_no_file_url_or_setting_can_be_reached() {
    let pipeline = Pipeline::start();
    let (path, copy) = (pipeline.path("secret.csv"), pipeline.path("copy.csv"));
    std::fs::write(&path, "word\nhidden\n").unwrap();
    let (path, api) = (path.display(), &pipeline.api);

    for statement in [
        "insert into events (name) values ('x')",
        "update matches set mode = 'x'",
        "delete from events",
        "drop table events",
        "create table t as select 1",
        "create view v as select 1",
        "select 1 as one into t",
        "with t as (delete from events returning *) select * from t",
        "explain analyze create table t as select 1",
        "prepare p as select 1",
        "select 1; drop table events",
        "set datafusion.execution.batch_size = 1",
        "show all",
        "select * from information_schema.df_settings",
        "select @@version",
        &format!("copy (select 1) to '{}'", copy.display()),
        &format!("explain analyze copy (select 1) to '{}'", copy.display()),
        &format!("create external table t stored as csv location '{path}'"),
        &format!("select * from '{path}'"),
        &format!("select * from read_csv('{path}')"),
        &format!("select * from '{api}/api/v1/status'"),
    ] {
        let answer = pipeline.sql(statement);
        assert!(answer.status == 400 && !answer.text.contains("hidden"), "{statement}: {answer:?}");
    }
    assert!(!copy.exists());
}

#[test]
fn an_error_has_its_place_and_what_was_meant() {
    let pipeline = Pipeline::start();
    apply(&pipeline, &mut Source::new("s"), [event("kill", [("weapon", "rail".into())])]);

    for (statement, line, column, words) in [
        ("select build,\n  wepon from event.kill", 2, 3, "did you mean weapon?"),
        ("select 1 from event.kil", 1, 21, "did you mean event.kill?"),
        ("select 1 from kill", 1, 15, "event.kill"),
        ("select 1 from matchs", 1, 15, "did you mean matches?"),
        ("select 1 from events wher name = 'a'", 1, 27, "name"),
        ("select 'é' from events where", 1, 29, ""),
        ("select 1 from events -- all\rwhere false", 1, 22, "carriage return"),
        ("select 'open", 1, 8, "string"),
        ("select avg(won) from match_players", 1, 8, "avg does not take (boolean)"),
        ("select weapon, count(*) from event.kill", 1, 8, "weapon must be in `group by`"),
        ("select 1 from event.kill where weapon = \"rail\"", 1, 41, "single quotes"),
        ("select weapon from events", 1, 8, "only in event.NAME"),
        ("select top 5 * from events", 1, 8, "does not have: TOP"),
        ("select avrg(weight) from events", 1, 8, "avg"),
    ] {
        let refusal = pipeline.sql(statement).json();
        assert!(refusal["error"].as_str().unwrap().contains(words), "{statement}: {refusal}");
        assert_eq!([&refusal["line"], &refusal["column"]], [line, column], "{statement}: {refusal}");
    }
}

#[test]
fn the_command_prints_each_format_with_text_as_text_and_points_at_a_mistake() {
    let pipeline = Pipeline::start();
    apply(
        &pipeline,
        &mut Source::new("s"),
        [event("chat", [("text", "=1+1,\u{1b}[2J".into()), ("size", (-12).into())])],
    );
    let query = |args: &[&str]| run(matchspool(&["query", "--api", &pipeline.api]).args(args));
    let statement = "select text, size from event.chat";

    let table = query(&[statement]).stdout;
    assert!(table.contains("=1+1,") && table.ends_with("-12\n\n1 row\n") && !table.contains('\u{1b}'), "{table}");
    let csv = query(&[statement, "--format", "csv"]).stdout;
    assert!(csv.contains("text,size") && csv.contains("\"'=1+1,") && csv.contains(",-12"), "{csv}");
    let json: serde_json::Value = serde_json::from_str(&query(&[statement, "--format", "json"]).stdout).unwrap();
    assert_eq!(json["rows"], json!([["=1+1,\u{1b}[2J", -12]]));
    assert!(query(&[statement, "--format", "parquet"]).stdout.starts_with("PAR1"));

    let mistaken = query(&["select sise from event.chat"]);
    assert!(
        mistaken.code == Some(2) && mistaken.stderr.contains("select sise from event.chat\n         ^"),
        "{mistaken:?}"
    );

    let mut piped = Process::start(matchspool(&["query", "-", "--api", &pipeline.api]).stdin(Stdio::piped()));
    piped
        .stdin()
        .write_all("\u{feff}-- How many?\r\nselect count(*) as chats\r\nfrom event.chat;\r\n".as_bytes())
        .unwrap();
    assert!(piped.finish().stdout.split_whitespace().eq(["chats", "1", "1", "row"]));
}
