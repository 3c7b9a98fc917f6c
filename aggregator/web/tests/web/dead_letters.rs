//! The dead letters of all sinks make one list.

use matchspool_model::{
    command::{Command, SettledRow, Settlement},
    outbox::OutboxRow,
};

use crate::harness::{Rig, SINKS, duel, fields};

/// The sinks take turns to refuse the matches `m1` to `m5`.
fn with_letters() -> Rig {
    let mut rig = Rig::new();
    for (number, sink) in (1..=5).zip(SINKS.iter().cycle()) {
        let item = rig.send(&duel(&format!("m{number}"))).remove(0);
        let letter = OutboxRow { refusal: "400: no".into(), ..OutboxRow::new(&item, rig.now_ms) };
        rig.commit([Command::Settle(Settlement {
            sink: (*sink).into(),
            edition: Some(0),
            copies_begun: 0,
            quota_bytes: 1 << 30,
            rows: vec![SettledRow { count: 1, refused: vec![letter], ..SettledRow::default() }],
        })]);
    }
    rig
}

#[test]
fn letters_are_listed_newest_first_whatever_their_sink() {
    let rig = with_letters();

    for (selection, matches) in [
        ("limit=2", &["m5", "m4", "m3", "m2", "m1"][..]),
        ("limit=1&sink=second", &["m4", "m2"]),
        ("id=3", &["m3"]),
        ("id=3&sink=second", &[]),
        ("project=other", &[]),
    ] {
        let letters = rig.pages(&format!("dead-letters?{selection}")).concat();

        assert_eq!(fields(&letters, "itemId"), matches, "{selection}");
        assert!(letters.iter().all(|letter| letter["data"]["matchId"] == letter["itemId"]));
    }
    assert_eq!(rig.api("dead-letters?limit=2")["next"], "4");
}

#[test]
fn an_unknown_sink_is_answered_with_the_known_ones() {
    let error = &Rig::new().api("dead-letters?sink=third")["error"];

    assert_eq!(error, r#"there is no sink "third"; the sinks are ["first", "second"]"#);
}
