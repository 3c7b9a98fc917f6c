//! `score`, which needs no service.

use std::{fs, io::Write, path::Path};

use serde_json::Value;

use crate::harness::{matchspool, run};

pub(crate) const RACE: &str = "examples/reports/race.json";
pub(crate) const FFA: &str = "gamelog/tests/logs/openarena-ffa.log";

/// The matches that `score --json` prints.
pub(crate) fn scored_offline(args: &[&str]) -> Vec<Value> {
    let output = run(matchspool(&["score", "--json"]).args(args));
    assert_eq!(output.code, Some(0), "{output:?}");
    output.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

pub(crate) fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn write(folder: &Path, name: &str, content: impl AsRef<[u8]>) -> String {
    fs::write(folder.join(name), content).unwrap();
    folder.join(name).to_str().unwrap().to_owned()
}

fn words(line: &str) -> String {
    line.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn a_report_is_shown_as_a_table_and_explained() {
    let lines: Vec<String> = run(&mut matchspool(&["score", RACE, "--explain"])).stdout.lines().map(words).collect();

    for expected in [
        "harbour-0007 GT_RACING on harbour 4m30.000s",
        "2 Bo 0.776 - 2 4 4m10.000s 54.000s 0.200s",
        "startReaction 0.500s 0.250 0.750 1 0.039",
        "startReaction lacking - 0.000 1 0.000",
        "normalizedScore 19 0.981",
    ] {
        assert!(lines.iter().any(|line| line == expected), "no {expected:?} in {lines:#?}");
    }
}

#[test]
fn a_rules_file_scores_another_game_and_a_mistake_in_it_has_a_line() {
    let (report, rules) = ("examples/reports/battle-royale.json", "examples/rules/battle-royale.toml");
    assert_eq!(scored_offline(&[report, "--rules", rules])[0]["players"][0]["normalizedScore"], 0.89);

    let folder = tempfile::tempdir().unwrap();
    let wrong = write(folder.path(), "rules.toml", "\u{feff}[modes.A.weights]\r\nscore = 1\r\nfrgas = 2\r\n");
    let output = run(&mut matchspool(&["score", report, "--rules", &wrong]));

    assert_eq!(output.code, Some(2));
    assert!(output.stderr.contains("rules.toml:3: no metric is named `frgas`"), "{output:?}");
}

#[test]
fn gzip_and_standard_input_give_the_same() {
    let folder = tempfile::tempdir().unwrap();

    for file in [RACE, FFA] {
        let packed = write(folder.path(), "packed", gzip(&fs::read(file).unwrap()));
        let piped = run(matchspool(&["score", "-", "--json"]).stdin(fs::File::open(&packed).unwrap()));

        assert_eq!(scored_offline(&[&packed]), scored_offline(&[file]));
        assert_eq!(scored_offline(&[file]), [serde_json::from_str::<Value>(&piped.stdout).unwrap()]);
    }
}

#[test]
fn a_bad_report_among_several_gets_every_error_and_loses_no_other() {
    let folder = tempfile::tempdir().unwrap();
    let race = fs::read_to_string(RACE).unwrap();
    let bad = race.replace("PT57S", "57 s").replace("\"position\": 3", "\"position\": \"last\"");
    let output =
        run(&mut matchspool(&["score", "--json", &write(folder.path(), "many", format!("[{bad},{race}]{race}"))]));

    assert_eq!((output.code, output.stdout.lines().count()), (Some(1), 2));
    assert!(
        ["report 1: players[0].bestLap", "report 1: players[2].position"].iter().all(|it| output.stderr.contains(it))
    );
}

#[test]
fn unreadable_lines_are_summed_up() {
    let folder = tempfile::tempdir().unwrap();
    let log = fs::read_to_string(FFA).unwrap().replacen("  0:00 Info:", "  0:00 Kill: x\n%%%\n  0:00 Info:", 1);
    let output = run(&mut matchspool(&["score", &write(folder.path(), "games.log", log)]));

    assert_eq!(output.code, Some(0));
    assert!(
        output.stderr.contains("1 match and ") && output.stderr.contains("2 unreadable lines (line 3, 4)"),
        "{output:?}"
    );
}

#[test]
fn a_file_that_is_neither_says_so() {
    let folder = tempfile::tempdir().unwrap();
    let packed = gzip(&fs::read(FFA).unwrap().repeat(9));
    let cases: [(&[u8], &str); 5] = [
        (b"", "neither"),
        (b"name,score\nAda,3\n", "neither"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "neither"),
        (b"{\"matchId\": \"m\",\n\"mode\" 3}", "line 2"),
        (&packed[..packed.len() - 20], "past line"),
    ];

    for (content, cause) in cases {
        let output = run(&mut matchspool(&["score", &write(folder.path(), "file", content)]));
        assert!(output.code == Some(1) && output.stderr.contains(cause), "{cause}: {}", output.stderr);
    }
}

#[test]
fn a_reader_that_has_had_enough_causes_no_error_and_invalid_reports_are_summed_up() {
    let folder = tempfile::tempdir().unwrap();
    let race = fs::read_to_string(RACE).unwrap();
    let valid = write(folder.path(), "valid.json", format!("[{}]", vec![race; 500].join(",")));
    let invalid = write(folder.path(), "invalid.json", format!("[{}]", vec!["{}"; 5000].join(",")));

    for (file, code) in [(&*valid, 0), (FFA, 0), (&*invalid, 1)] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let status = matchspool(&["score", file]).stdout(writer.try_clone().unwrap()).stderr(writer).status();
        assert_eq!(status.unwrap().code(), Some(code), "{file}");
    }
    let errors = run(&mut matchspool(&["score", &invalid])).stderr;
    assert!(errors.lines().count() < 30 && errors.ends_with("and 4993 more invalid reports\n"), "{errors}");
}
