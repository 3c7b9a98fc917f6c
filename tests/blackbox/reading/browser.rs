//! The dashboard in Chromium. Screenshots are left in `target/tmp/dashboard`.

use std::path::Path;

use serde_json::json;

use super::{
    HOSTILE,
    pages::MENU,
    season::{self, Side},
    webdriver::Browser,
};
use crate::harness::{Pipeline, eventually};

#[test]
#[ignore = "needs Chromium"]
fn every_page_fits_every_screen_with_hostile_text_and_no_complaint() {
    let (pipeline, browser) = (season::played(HOSTILE), Browser::start());
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("dashboard");
    std::fs::create_dir_all(&folder).unwrap();

    let inspect = |name: &str| {
        for (width, scheme, page_colour) in [(1280, "light", "rgb(244, 245, 248)"), (360, "dark", "rgb(12, 15, 22)")] {
            browser.emulate(width, scheme);
            browser.screenshot(&folder.join(format!("{name}-{width}.png")));
            let seen = browser.evaluate(
                "[document.documentElement.scrollWidth <= innerWidth, getComputedStyle(document.body).backgroundColor, \
                  document.images.length]",
            );
            assert_eq!(seen, json!([true, page_colour, 1]), "{name} at {width}");
        }
        assert_eq!(browser.complaints(), json!([]), "{name}");
    };
    for path in MENU {
        let name = if path == "/" { "servers" } else { &path[1..] };
        browser.open(&format!("{}{path}", pipeline.api));
        inspect(name);
        let name = if name == "slow-frames" { "frames" } else { name };
        if !["symbols", "encounters", "pipeline"].contains(&name) {
            browser.click(&format!("main a[href^='/{name}/']"));
            assert!(browser.evaluate("location.pathname").as_str().unwrap().starts_with(&format!("/{name}/")));
            inspect(&format!("{name}-one"));
        }
    }
    for (name, path) in [("season", "players?since=2020-01-01&minMatches=1"), ("rescore", "rescore")] {
        browser.open(&format!("{}/{path}", pipeline.api));
        inspect(name);
    }
}

#[test]
#[ignore = "needs Chromium"]
fn a_programmer_resolves_a_crash_with_its_buttons() {
    let (pipeline, browser) = (season::played(""), Browser::start());
    browser.open(&format!("{}/crashes", pipeline.api));
    browser.click("main a[href*='fingerprint=']");
    browser.await_text("Stack of the latest");
    browser.screenshot(&Path::new(env!("CARGO_TARGET_TMPDIR")).join("crash-group.png"));

    browser.evaluate("document.querySelector('input[name=other]').value = '2.0'");
    browser.click("button[value=resolve]");
    browser.await_text("Reopen");

    assert_eq!(pipeline.items("crash-groups?status=resolved")[0]["resolvedIn"], "2.0");
    browser.click("button[value=reopen]");
    browser.await_text("Ignore");
    assert_eq!(pipeline.items("crash-groups?status=open").len(), 2);
}

#[test]
#[ignore = "needs Chromium"]
fn an_operator_corrects_a_league_with_its_buttons() {
    let (pipeline, browser) = (season::played(""), Browser::start());
    let press = |action: &str, outcome: &str| {
        browser.click(&format!("button[value={action}]"));
        browser.await_text(outcome);
    };
    let before = pipeline.items("players");

    browser.open(&format!("{}/matches/north-round-1", pipeline.api));
    press("void", "This match is voided");
    assert_ne!(pipeline.items("players"), before);
    press("restore", "Void this match");

    browser.open(&format!("{}/players/north-ada", pipeline.api));
    press("bar", "Lift the bar");
    press("admit", "Bar from the leaderboard");
    browser.type_into("input[name=find]", "south-ada");
    browser.click("#merge button");
    browser.await_text("Merge into this player");
    press("merge", "Undo the merge");
    assert_eq!(pipeline.api("players/south-ada")["playerId"], pipeline.api("players/north-ada")["playerId"]);
    browser.click("button[value=part]");
    eventually("the ratings as they were", || (pipeline.items("players") == before).then_some(()));

    browser.open(&format!("{}/rescore", pipeline.api));
    press("dry_run", "finished");
    browser.click("summary");
    browser.click("button[value=rescore]");
    eventually("the rescore", || (pipeline.api("rescore")["state"] == "finished").then_some(()));
    assert_eq!(browser.complaints(), json!([]));
}

#[test]
#[ignore = "needs Chromium"]
fn behind_a_token_a_page_keeps_itself_fresh_through_an_outage() {
    let token = "the-admin-token-of-the-test";
    let mut pipeline = Pipeline::start_with(|_| {}, |aggregator| _ = aggregator.env("MATCHSPOOL_ADMIN_TOKEN", token));
    let (browser, mut south) = (Browser::start(), Side::new("", "south"));

    browser.open(&format!("{}/matches", pipeline.api.replace("://", &format!("://wall:{token}@"))));
    browser.await_text("No matches yet");
    south.send_round(&pipeline, 0);
    browser.await_text("south-round-0");

    browser.type_into("input[name=mode]", "south-");
    pipeline.aggregator.kill();
    browser.await_text("The aggregator does not answer");
    pipeline.restart_aggregator();
    south.send_round(&pipeline, 1);
    browser.await_text("south-round-1");
    assert_eq!(browser.evaluate("[document.activeElement.value, document.body.className]"), json!(["south-", ""]));

    browser.type_into("input[name=mode]", "mode");
    browser.click("form button");
    eventually("the filter", || {
        browser.evaluate("location.search").as_str()?.contains("mode=south-mode").then_some(())
    });
    browser.click("main a[href='/matches/south-round-1']");
    browser.await_text("How each score came about");
}
