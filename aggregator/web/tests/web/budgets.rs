//! A read does only so much, and its pages still add up to the whole list.

use std::collections::BTreeSet;

use matchspool_proto::v1::{Diagnostic, Event, FrameHistogram, Heartbeat, Records};

use crate::harness::{Rig, fields};

const MIB: usize = 1 << 20;

fn event(name: &str, text_bytes: usize) -> Event {
    Event { name: name.into(), attributes: [("text".into(), "x".repeat(text_bytes).into())].into(), ..Event::default() }
}

fn add_servers(rig: &mut Rig, numbers: std::ops::Range<usize>) {
    let records = Records { events: vec![event("start", 0)], ..Records::default() };
    let batches: Vec<_> = numbers.map(|number| rig.batch(&format!("eu-{number:04}"), &records)).collect();
    rig.commit(batches);
}

fn lengths<T>(pages: &[Vec<T>]) -> Vec<usize> {
    pages.iter().map(Vec::len).collect()
}

#[test]
fn large_documents_and_events_make_short_pages() {
    let mut rig = Rig::new();
    for _ in 0..5 {
        let diagnostic = Diagnostic { message: "x".repeat(3 * MIB), ..Diagnostic::default() };
        rig.send(&Records { diagnostics: vec![diagnostic], events: vec![event("big", 3 * MIB)], ..Records::default() });
    }

    assert_eq!(lengths(&rig.pages("diagnostics?limit=50")), [2, 2, 1]);
    assert_eq!(lengths(&rig.pages("events?limit=50")), [3, 2]);
}

#[test]
fn one_read_opens_only_so_many_events_to_find_a_few() {
    let mut rig = Rig::new();
    for _ in 0..7 {
        rig.send(&Records { events: vec![event("big", 7 * MIB), event("small", 1)], ..Records::default() });
    }

    assert_eq!(lengths(&rig.pages("events?name=small")), [5, 2]);
}

#[test]
fn merged_heartbeats_count_every_frame_once_across_pages() {
    const HEARTBEATS: i64 = 21_000;
    let mut rig = Rig::new();
    let mut one_frame = FrameHistogram::default();
    one_frame.record(0.016);
    let heartbeat =
        |age: i64| Heartbeat { time_us: -age * 10_000, frame_time: Some(one_frame.clone()), ..Default::default() };
    rig.send(&Records { heartbeats: (1..=HEARTBEATS).map(heartbeat).collect(), ..Records::default() });

    for list in ["step=4000000000", "step=10&limit=7"] {
        let pages = rig.pages(&format!("servers/eu-1/heartbeats?{list}"));

        let frames: i64 = pages.concat().iter().map(|merged| merged["frameTime"]["frames"].as_i64().unwrap()).sum();
        assert_eq!((frames, pages.len() > 1), (HEARTBEATS, true), "{list}");
    }
}

#[test]
fn a_large_fleet_is_listed_and_shown_a_part_at_a_time() {
    let mut rig = Rig::new();
    add_servers(&mut rig, 0..1_100);
    let cards = |path: &str| {
        let page = rig.get(path);
        let ids = page.split("href=\"/servers/").skip(1).map(|rest| rest[.."eu-0000".len()].to_owned());
        (ids.collect::<Vec<_>>(), page.contains("Next page"))
    };

    let servers = rig.pages("servers?limit=500").concat();
    assert_eq!((servers.len(), BTreeSet::from_iter(fields(&servers, "serverId")).len()), (1_100, 1_100));
    assert_eq!(cards("/"), ((0..24).map(|number| format!("eu-{number:04}")).collect(), true));
    assert_eq!(cards("/?from=1098"), (vec!["eu-1098".into(), "eu-1099".into()], false));
    assert_eq!(cards("/?from=4294967295"), (vec![], false));
    assert_eq!(cards("/?search=EU-1042"), (vec!["eu-1042".into()], false));
}

#[test]
fn a_small_fleet_is_always_fresh() {
    let mut rig = Rig::new();

    for servers in 1..=3 {
        add_servers(&mut rig, servers..servers + 1);

        assert!(rig.get("/").contains(&format!(">all {servers}<")));
    }
}
