//! What the game servers record. It follows from the script's number alone, whatever the faults.

use std::collections::VecDeque;

use fastrand::Rng;
use matchspool_proto::v1::{
    Crash, Diagnostic, Event, FrameHistogram, Heartbeat, MatchEnd, MatchLog, MatchRecord, MatchReport, MatchStart,
    MetricChange, PlayerJoin, Records, match_record::Change,
};
use serde_json::json;

pub(crate) const LENGTH_MS: i64 = 20_000;

/// Every player's id starts so. They are sent unhashed, as by a careless client, and must not come out.
pub(crate) const RAW_GUID: &str = "RAW-GUID";

/// This player is in one event of each batch of events, and nowhere else.
pub(crate) const ERASED_PLAYER: &str = "Dee";

/// The records of one batch, and when the game makes them.
pub(crate) struct Line {
    pub(crate) at_ms: i64,
    pub(crate) records: Records,
}

pub(crate) fn write(server: &str, random: &mut Rng) -> VecDeque<Line> {
    let mut lines = Vec::new();
    for number in 0..10 {
        let noise: String = std::iter::repeat_with(|| random.alphanumeric()).take(2500).collect();
        let mut events = Vec::from_iter((0..3).map(|index| format!("{server}-{number}-{index}")).map(event));
        events[0].attributes.insert("noise".into(), noise.into());
        events[1].player_id = guid(ERASED_PLAYER);
        lines.push(Line { at_ms: random.i64(0..LENGTH_MS), records: Records { events, ..Records::default() } });
    }
    for at_ms in [LENGTH_MS / 3, LENGTH_MS * 2 / 3] {
        let mut frame_time = FrameHistogram::default();
        frame_time.record(0.008);
        let heartbeats = vec![Heartbeat { frame_time: Some(frame_time), ..Heartbeat::default() }];
        let diagnostics = vec![Diagnostic::default(); 2];
        lines.push(Line { at_ms, records: Records { heartbeats, diagnostics, ..Records::default() } });
    }
    for number in 0..2 {
        lines.extend(played_match(format!("{server}-played-{number}"), number * LENGTH_MS / 2, random));
    }

    let players = ["Ada", "Bo"].map(|name| json!({"guid": guid(name), "displayName": name, "score": random.u8(..30)}));
    let json =
        json!({"matchId": format!("{server}-reported"), "mode": "GT_DEATHMATCH", "players": players}).to_string();
    let match_reports = vec![MatchReport { json, time_us: 0 }];
    lines.push(Line { at_ms: random.i64(0..LENGTH_MS), records: Records { match_reports, ..Records::default() } });
    let crashes = vec![Crash { reason: server.into(), ..Crash::default() }];
    lines.push(Line { at_ms: random.i64(0..LENGTH_MS), records: Records { crashes, ..Records::default() } });

    lines.sort_by_key(|line| line.at_ms);
    lines.into()
}

fn event(name: String) -> Event {
    Event { name, player_id: guid("Ada"), ..Event::default() }
}

pub(crate) fn guid(name: &str) -> String {
    format!("{RAW_GUID}-{name}")
}

/// A match in three batches. Its points are added up, so one that is lost or doubled changes a score.
fn played_match(match_id: String, start_ms: i64, random: &mut Rng) -> Vec<Line> {
    let mode = *random.choice(&["GT_DEATHMATCH", "GT_TEAM"]).unwrap();
    let mut changes = vec![Change::Start(MatchStart { mode: mode.into(), ..MatchStart::default() })];
    changes.extend((1..).zip([("Ada", "red"), ("Bo", "blue"), ("Cy", "red")]).map(|(player, (name, team))| {
        let team = if mode == "GT_TEAM" { team } else { "" }.into();
        Change::Join(PlayerJoin {
            player,
            player_id: guid(name),
            display_name: name.into(),
            team,
            ..Default::default()
        })
    }));
    let point = |player| Change::Metric(MetricChange { player, name: "rawScore".into(), value: 1.0, add: true });
    changes.extend((0..10).map(|_| point(random.u32(1..=3))));
    changes.push(Change::End(MatchEnd::default()));

    let at_ms = |index: u64| start_ms + 500 * (index as i64 + 1);
    let records =
        (0..).zip(changes).map(|(index, it)| MatchRecord { index, time_us: at_ms(index) * 1000, change: Some(it) });
    let line = |part: &[MatchRecord]| {
        let match_logs = vec![MatchLog { match_id: match_id.clone(), records: part.to_vec() }];
        Line { at_ms: at_ms(part[4].index), records: Records { match_logs, ..Records::default() } }
    };
    records.collect::<Vec<_>>().chunks(5).map(line).collect()
}
