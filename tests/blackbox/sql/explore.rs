//! The Explore page. The tests in Chromium leave their screenshots in `target/tmp/explore`.

use std::path::Path;

use matchspool_proto::v1::Event;
use serde_json::json;
use tempfile::TempDir;

use super::{apply, event};
use crate::{
    demo::demo,
    harness::{Pipeline, Process, eventually, get, wire::Source},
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
    let hit = |weapon: &str, damage: i64, sample_rate| Event {
        sample_rate,
        ..event("hit", [("weapon", weapon.into()), ("damage", damage.into())])
    };
    apply(&pipeline, &mut Source::new("s"), [hit("rail", 100, 1.0), hit("rail", 20, 0.25), hit("it's", 5, 1.0)]);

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
        ("if1=weapon&is1=not&value1=rail".into(), 1.0),
        ("if1=weapon&is1=has&value1=T%27S".into(), 1.0),
        ("if1=damage&is1=above&value1=5&if2=damage&is2=below&value2=100".into(), 4.0),
    ] {
        let first = rows(&pipeline.api, &format!("event=hit&{picks}")).remove(0);
        assert_eq!(number(&first, first.len() - 1), expected, "{picks}");
    }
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
