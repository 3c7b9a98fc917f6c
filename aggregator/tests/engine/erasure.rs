//! Erasing a player.

use matchspool_aggregator::Config;
use matchspool_proto::v1::{Crash, Diagnostic, Event, EventBlock, Records, RingRow, RunSummary, ring_row::Row};

use crate::{Rig, Source, duel, id, log};

#[test]
fn an_erased_player_is_nowhere_and_everyone_else_is_as_before() {
    let (rig, mut source) = (Rig::new(Config::default()), Source::new(1, "s"));
    let kill = Event {
        name: "kill".into(),
        player_id: id("Bo"),
        attributes: [("victim".into(), id("Ada").into())].into(),
        ..Event::default()
    };
    let block = EventBlock { name: 1, time_deltas_us: vec![1], player_ids: vec![2], ..EventBlock::default() };
    let breadcrumb = RingRow { row: Some(Row::Breadcrumb(kill.clone())), ..RingRow::default() };
    let records = Records {
        dictionary: vec!["jump".into(), id("Ada")],
        event_blocks: vec![block],
        events: vec![kill],
        crashes: vec![Crash { ring: vec![breadcrumb], ..Crash::default() }],
        runs: vec![RunSummary { run_id: "r".into(), player_id: id("Ada"), ..RunSummary::default() }],
        diagnostics: ["Ada", "Bo"].map(|name| Diagnostic { player_id: id(name), ..Diagnostic::default() }).into(),
        ..log("finished", &duel())
    };
    rig.send(&mut source, &records);
    rig.send(&mut source, &log("open", &duel()[..4]));

    let routes = ["matches", "matches/finished/report", "events", "crashes", "runs", "diagnostics", "players"];
    let mentions = |route: &str| [id("Ada"), "Ada".into()].iter().any(|mark| rig.api(route).to_string().contains(mark));
    let bo = || {
        rig.api(&format!("players/{}", id("Bo")))["history"]
            .as_array()
            .unwrap()
            .iter()
            .find(|it| it["matchId"] == "finished")
            .cloned()
    };
    let bo_before = bo().unwrap();
    assert_eq!(routes.map(mentions), [true; 7]);

    let answer = rig.engine().erase_player("default", "Ada", rig.now_ms).unwrap();
    assert_eq!(answer["playerId"], id("Ada"));
    rig.send(&mut source, &log("open", &duel()[4..]));

    assert_eq!(routes.map(mentions), [false; 7]);
    assert!(rig.items(&format!("matches?player={}", id("Ada"))).is_empty());
    assert_eq!(
        ["matches", "events", "crashes", "runs", "diagnostics"].map(|list| rig.items(list).len()),
        [2, 2, 1, 0, 1]
    );
    assert_eq!(rig.api("matches/finished")["players"][0]["rawScore"], 3);
    assert_eq!(bo(), Some(bo_before));
}
