//! The Explore page. The tests in Chromium leave their screenshots in `target/tmp/explore`.

use std::path::Path;

use matchspool_proto::v1::{Event, MatchReport, Records};
use serde_json::json;
use tempfile::TempDir;

use super::{apply, event};
use crate::{
    demo::demo,
    harness::{
        Pipeline, Process, eventually, get, http,
        wire::{self, Source},
    },
    reading::{HOSTILE, escaped, webdriver::Browser},
};

const VIEWS: [&str; 8] = ["weapons", "characters", "loadouts", "cars", "funnel", "deaths", "returning", "load"];
const CHARTS: [&str; 5] = ["bars", "table", "line", "histogram", "heatmap"];
const DEATHS_ON_FOUNDRY: &str = "event=death&chart=heatmap&x=x&y=y&if1=map&is1=is&value1=foundry";

struct Demo {
    api: String,
    process: Process,
    _folder: TempDir,
}

impl Demo {
    /// The heartbeats of a full server come with the last day of its past.
    fn with_its_past() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mut process = Process::start(&mut demo(folder.path()));
        let demo = Self { api: process.url("api"), process, _folder: folder };
        eventually("the demo's past", || (rows(&demo.api, "view=load&build=1.5.0").len() > 20).then_some(()));
        demo
    }
}

impl Drop for Demo {
    /// That way it takes its game servers along.
    fn drop(&mut self) {
        self.process.signal("INT");
        self.process.finish();
    }
}

/// The rows of a view's CSV, without its header.
#[track_caller]
fn rows(api: &str, view: &str) -> Vec<Vec<String>> {
    let answer = get(&format!("{api}/explore.csv?{view}"));
    assert_eq!(answer.status, 200, "{view}: {}", answer.text);
    csv::Reader::from_reader(answer.text.as_bytes()).deserialize().map(Result::unwrap).collect()
}

fn number(row: &[String], column: usize) -> f64 {
    row[column].parse().unwrap()
}

fn row_with_most(rows: Vec<Vec<String>>, column: usize) -> Vec<String> {
    rows.into_iter().max_by(|a, b| number(a, column).total_cmp(&number(b, column))).unwrap()
}

#[test]
fn the_demo_answers_the_manuals_five_questions_as_the_manual_says() {
    let demo = Demo::with_its_past();
    let rows = |view| rows(&demo.api, view);

    // The columns are the rate, its low end, its high end, and what chance would give.
    let weapons = rows("view=weapons&build=1.4.0&versus=1.5.0");
    assert!(weapons[0][..2] == ["1.5.0", "railgun"] && number(&weapons[0], 3) > 2.0 * number(&weapons[0], 5));
    assert!(weapons[1..].iter().all(|row| number(row, 2) < 0.35), "{weapons:?}");

    let deadliest = row_with_most(rows(DEATHS_ON_FOUNDRY), 2);
    assert!(
        (number(&deadliest, 0) - 1000.0).abs() < 300.0 && (number(&deadliest, 1) - 1200.0).abs() < 200.0,
        "{deadliest:?}"
    );

    let cars = rows("view=cars");
    assert!(cars[0][0] == "roadster" && number(&cars[0], 2) > number(&cars[1], 3), "{cars:?}");

    assert_eq!(number(&row_with_most(rows("view=funnel"), 2), 0), 4.0);

    let load = rows("view=load");
    assert!(number(load.last().unwrap(), 3) > 3.0 * number(&load[0], 3), "{load:?}");

    for view in ["view=characters", "view=loadouts", "view=deaths", "view=returning"] {
        assert!(rows(view).len() >= 4, "{view}");
    }
}

#[test]
fn each_measure_weighs_sampled_events_and_each_filter_holds() {
    let pipeline = Pipeline::start();
    let hit = |weapon: &str, damage: i64, sample_rate, mixed| Event {
        sample_rate,
        ..event(
            "hit",
            [("weapon", weapon.into()), ("damage", damage.into()), ("victimId", weapon.into()), ("mixed", mixed)],
        )
    };
    apply(
        &pipeline,
        &mut Source::new("s"),
        [hit("rail", 100, 1.0, 9.into()), hit("rail", 20, 0.25, 100.into()), hit("it's", 5, 1.0, "n/a".into())],
    );

    let of_rail = "if1=weapon&is1=is&value1=rail&of=damage&measure";
    for (picks, expected) in [
        (format!("{of_rail}=count"), 5.0),
        (format!("{of_rail}=sum"), 180.0),
        (format!("{of_rail}=mean"), 36.0),
        (format!("{of_rail}=min"), 20.0),
        (format!("{of_rail}=p50"), 20.0),
        (format!("{of_rail}=p95"), 100.0),
        (format!("{of_rail}=max"), 100.0),
        ("by=weapon&measure=share".into(), 5.0 / 6.0),
        ("if1=mixed&is1=above&value1=50".into(), 4.0),
        ("if1=victimId&value1=rail".into(), 5.0),
        ("if1=weapon&value1=none".into(), 0.0),
        ("if1=weapon&is1=not&value1=rail".into(), 1.0),
        ("if1=weapon&is1=has&value1=T%27S".into(), 1.0),
        ("if1=damage&is1=above&value1=5&if2=damage&is2=below&value2=100".into(), 4.0),
    ] {
        let first = rows(&pipeline.api, &format!("event=hit&{picks}")).remove(0);
        assert_eq!(number(&first, first.len() - 1), expected, "{picks}");
    }
}

#[test]
fn a_chart_has_the_steps_of_its_statement_and_says_what_it_leaves_out() {
    let pipeline = Pipeline::start();
    let sizes = |name, sizes: &[f64]| Vec::from_iter(sizes.iter().map(|size| event(name, [("size", (*size).into())])));
    let near_fifty = Vec::from_iter((0..300).map(|index| 45.0 + f64::from(index % 10)).chain([1e6, f64::NAN]));
    let moments = Vec::from_iter((0..100).map(|index| 1.7e12 + 7.0 * f64::from(index)));
    let events = [
        ("price", &[100.0, 500.0, 1000.0][..]),
        ("wild", &near_fifty),
        ("tenths", &[0.0, 0.3, 0.7, 4.0]),
        ("moment", &moments),
    ];
    apply(&pipeline, &mut Source::new("s"), events.into_iter().flat_map(|(name, values)| sizes(name, values)));
    let page = |event: &str| get(&format!("{}/explore?event={event}&chart=histogram", pipeline.api)).text;
    let bins = |event: &str| rows(&pipeline.api, &format!("event={event}&chart=histogram"));

    assert!(page("price").contains("size: 100 to under 120"));
    assert!(bins("wild").len() == 10 && page("wild").contains("whose size is not between"));
    assert_eq!(Vec::from_iter(bins("tenths").iter().map(|row| number(row, 0))), [0.0, 0.3, 0.7, 4.0]);
    assert_eq!(bins("moment").iter().map(|row| number(row, 1)).sum::<f64>(), 100.0);
    assert_eq!(number(&rows(&pipeline.api, "event=wild&measure=max&of=size")[0], 0), 1e6);
}

#[test]
fn groups_past_a_charts_room_still_count_and_a_limit_takes_both_builds_alike() {
    let pipeline = Pipeline::start();
    for (build, times) in [("1.0", 2), ("2.0", 1)] {
        let mut source = Source::new("s");
        source.header.server.as_mut().unwrap().build = build.into();
        let buys = (0..600 * times).map(|index| event("buy", [("item", format!("item {}", index % 600).into())]));
        apply(&pipeline, &mut source, buys);
    }

    let lines = rows(&pipeline.api, "event=buy&by=item&measure=share&chart=line&build=2.0");
    assert!(lines.len() == 8 && lines[0][0] == "(all others)" && number(&lines[0], 2) == 593.0 / 600.0, "{lines:?}");

    let compared = "event=buy&by=item&build=1.0&versus=2.0";
    assert_eq!(rows(&pipeline.api, compared).iter().filter(|row| row[0] == "2.0").count(), 500);
    assert!(get(&format!("{}/explore?{compared}", pipeline.api)).text.contains("limit has been reached"));
}

#[test]
fn a_fair_game_has_no_weapon_that_is_too_strong_and_a_view_can_be_filtered() {
    let (pipeline, mut source) = (Pipeline::start(), Source::new("s"));
    for round in 0..8 {
        // Of four players, two have a kill, and one of those wins.
        let players = Vec::from_iter(
            (0..4).map(|seat| json!({"playerId": format!("p{seat}"), "rawScore": 4 - seat, "isBot": seat == 3})),
        );
        let (match_id, map) = (format!("m{round}"), if round < 6 { "dust" } else { "docks" });
        let report = json!({"matchId": match_id, "mode": "GT_DEATHMATCH", "server": {"map": map}, "players": players});
        let by = |seat: usize, name, weapon: &str| Event {
            run_id: match_id.clone(),
            player_id: format!("p{seat}"),
            ..event(name, [("weapon", weapon.into())])
        };
        let kills = [0, 1].map(|seat| by(seat, "playerKilled", ["bow", "axe"][(round + seat) % 2]));
        let (events, json) = ([&kills[..], &[by(3, "skill_used", "wand")]].concat(), report.to_string());
        let records = Records { events, match_reports: vec![MatchReport { json, time_us: 0 }], ..Records::default() };
        wire::forward(&pipeline.intake, source.batch(&records));
    }

    // The columns are the rate, its two ends, chance, and how often it was played.
    for (filter, played) in [("", 8.0), ("&if1=map&value1=docks", 2.0)] {
        let weapons = rows(&pipeline.api, &format!("view=weapons{filter}"));
        assert_eq!(
            Vec::from_iter(weapons.iter().map(|row| [1, 4, 5].map(|it| number(row, it)))),
            [[0.5, 0.5, played]; 2]
        );
    }
    assert_eq!(get(&format!("{}/explore?view=weapons&if1=weight&value1=1", pipeline.api)).status, 400);

    let new_players = || rows(&pipeline.api, "view=returning").iter().map(|row| number(row, 2)).sum::<f64>();
    assert_eq!(new_players(), 3.0);
    let report = json!({"matchId": "other", "mode": "GT_DEATHMATCH", "players": [{"playerId": "p1", "rawScore": 1}, {"playerId": "alias", "rawScore": 2}]});
    let match_reports = vec![MatchReport { json: report.to_string(), time_us: 0 }];
    wire::forward(&pipeline.intake, source.batch(&Records { match_reports, ..Records::default() }));
    assert_eq!(http(|client| client.post(format!("{}/api/v1/players/alias/merge?into=p0", pipeline.api))).status, 200);
    assert_eq!(new_players(), 3.0);
}

#[test]
fn every_view_and_chart_has_a_page_without_data_and_with_hostile_names() {
    let pipeline = Pipeline::start();
    let page = |view: &str| {
        let answer = get(&format!("{}/explore?{view}", pipeline.api));
        assert!(answer.status == 200 && !answer.text.contains("<img src=x"), "{view}: {}", answer.text);
        answer.text
    };
    for view in VIEWS {
        assert!(page(&format!("view={view}&build=a&versus=b&period=7d")).contains("This view needs"), "{view}");
    }
    assert!(page("").contains("No game has sent an event yet"));

    let mut source = Source::new("s");
    source.header.server.as_mut().unwrap().build = HOSTILE.into();
    let size = format!("{HOSTILE}size");
    apply(&pipeline, &mut source, [1.5, 1e9].map(|it| event(HOSTILE, [(HOSTILE, HOSTILE.into()), (&size, it.into())])));
    let name = escaped(HOSTILE);
    for chart in CHARTS {
        let picks = format!("event={name}&by={name}&x={name}size&y={name}size&if1={name}&is1=is&value1={name}");
        let html = page(&format!("{picks}&chart={chart}&build={name}&versus=other"));
        assert!(html.contains("&lt;img src=x") && !html.contains("Nothing to show"), "{chart}");
    }
}

#[test]
#[ignore = "needs Chromium"]
fn a_designer_picks_a_heat_map_edits_its_sql_and_sees_every_view_on_every_screen() {
    let (demo, browser) = (Demo::with_its_past(), Browser::start());
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("explore");
    std::fs::create_dir_all(&folder).unwrap();
    let inspect = |name: &str| {
        for (width, scheme) in [(360, "dark"), (1280, "light")] {
            browser.emulate(width, scheme);
            browser.screenshot(&folder.join(format!("{name}-{width}.png")));
            assert_eq!(
                browser.evaluate("document.documentElement.scrollWidth <= innerWidth"),
                true,
                "{name} at {width}"
            );
        }
        assert_eq!(browser.complaints(), json!([]), "{name}");
    };
    let pick = |name: &str, value: &str| {
        browser.click(&format!(".picks select[name={name}] option[value='{value}']"));
        let has_come = format!("location.search.includes('{name}={value}') && document.readyState == 'complete'");
        eventually(value, || (browser.evaluate(&has_come) == true).then_some(()));
    };

    browser.open(&format!("{}/explore", demo.api));
    pick("event", "frag");
    pick("by", "weapon");
    pick("build", "1.4.0");
    for chart in ["table", "line", "histogram"] {
        pick("chart", chart);
        inspect(chart);
    }

    pick("event", "death");
    pick("chart", "heatmap");
    pick("if1", "map");
    browser.type_into("input[name=value1]", "foundry");
    browser.click(".picks button");
    let sql = || browser.evaluate("document.querySelector('textarea').value");
    eventually("the filter", || sql().as_str()?.contains("map = 'foundry'").then_some(()));
    inspect("heatmap");

    browser.evaluate("document.querySelector('textarea').value = 'select caus, count(*) from event.death group by 1'");
    browser.click(".editor button");
    browser.await_text("did you mean cause?");
    assert_eq!(browser.evaluate("document.querySelector('mark').innerText"), "caus");
    assert_eq!(browser.complaints().as_array().unwrap().len(), 1, "the page's own status is the one complaint");

    for view in VIEWS {
        browser.open(&format!("{}/explore", demo.api));
        browser.click(&format!(".choices a:is([href$='view={view}'], [href*='view={view}&'])"));
        browser.await_text("Download CSV");
        inspect(view);
    }
}
