//! Ratings are a function of the matches that stand, however those came to stand.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use matchspool_aggregator::{
    Config,
    simulation::{self, Budget, Moderation},
};
use matchspool_proto::v1::{MatchReport, Records};
use matchspool_queue::MemoryDisk;
use matchspool_scoring::{
    Privacy, Report, Rules,
    ratings::{self, Rating},
};
use serde_json::{Value, json};

use crate::{DAY, MINUTE, Rig, SMALLEST_STEPS, START_MS, Source, id};

/// A rig that is sent reports, and told of corrections.
pub(crate) struct League {
    pub(crate) rig: Rig,
    source: Source,
}

impl League {
    pub(crate) fn new(config: Config) -> Self {
        Self::on(MemoryDisk::default(), config, Budget::default())
    }

    pub(crate) fn on(disk: MemoryDisk, config: Config, budget: Budget) -> Self {
        let mut source = Source::new(1, "s");
        // A league that starts again on the same disk must not repeat a batch's name.
        source.sequence = fastrand::u64(..1 << 40);
        Self { rig: Rig::on(disk, config, budget), source }
    }

    /// One that has been sent `reports` in order, and has nothing left to do.
    pub(crate) fn after<'a>(config: Config, reports: impl IntoIterator<Item = &'a Value>) -> Self {
        let mut league = Self::new(config);
        league.send_all(reports);
        league.rig.wait(0);
        league
    }

    pub(crate) fn send_all<'a>(&mut self, reports: impl IntoIterator<Item = &'a Value>) -> Vec<Value> {
        let match_reports = reports.into_iter().map(|it| MatchReport { json: it.to_string(), time_us: 0 }).collect();
        self.rig.send(&mut self.source, &Records { match_reports, ..Records::default() })
    }

    pub(crate) fn moderate(&self, moderation: Moderation) -> bool {
        simulation::moderate(self.rig.engine(), "default", moderation, self.rig.now_ms).unwrap()
    }

    pub(crate) fn void(&self, match_id: &str, is_void: bool) -> bool {
        self.moderate(Moderation::Void { match_id: match_id.into(), is_void })
    }

    pub(crate) fn begin_rescore(&self) {
        simulation::begin_rescore(self.rig.engine(), "default", self.rig.now_ms).unwrap();
    }

    fn merge(&self, name: &str, into: Option<&str>) -> bool {
        self.moderate(Moderation::Merge { player_id: id(name), into: into.map(id) })
    }

    pub(crate) fn board(&self) -> Vec<Value> {
        self.rig.items("players?limit=1000")
    }

    fn histories(&self) -> Vec<Value> {
        let ids: BTreeSet<String> = self.board().iter().map(|it| it["playerId"].as_str().unwrap().into()).collect();
        ids.iter().map(|id| self.rig.api(&format!("players/{id}?limit=1000"))["history"].take()).collect()
    }
}

/// A match that ends so many minutes into the day before the test's start. Some share a minute.
pub(crate) fn any_match(random: &mut Rng, number: usize, minute: i64, population: usize) -> Value {
    let is_teams = random.bool();
    let mut names = random.choose_multiple(0..population, 2 + number % 5);
    random.shuffle(&mut names);
    let players = names.into_iter().enumerate().map(|(seat, name)| {
        let name = format!("p{name}");
        let mut player = json!({"playerId": name, "displayName": name, "rawScore": random.u8(..6)});
        if is_teams {
            player["team"] = ["red", "blue"][seat % 2].into();
            if random.u8(..8) == 0 {
                player["timeOnTeams"] = json!({"red": random.u32(1000..300_000), "blue": random.u32(1000..300_000)});
            }
        }
        player
    });
    json!({
        "matchId": format!("m{number}"),
        "mode": if is_teams { "GT_TEAM" } else { "GT_DEATHMATCH" },
        "endTime": START_MS - DAY + minute * MINUTE,
        "duration": 600_000,
        "players": players.collect::<Value>(),
    })
}

pub(crate) fn any_matches(seed: u64, count: usize, population: usize) -> Vec<Value> {
    let mut random = Rng::with_seed(seed);
    (0..count).map(|number| any_match(&mut random, number, number as i64, population)).collect()
}

/// Each player's `mu` in each mode, by the scoring crate alone.
fn by_scoring_alone(reports: &[Value]) -> BTreeMap<(String, String), f64> {
    let mut all: BTreeMap<(String, String), Rating> = BTreeMap::new();
    for report in reports {
        let report = Report::from_value(report.clone(), &Privacy::new("default")).unwrap();
        let key = |player_id: &str| (player_id.to_owned(), report.mode().to_owned());
        let scored = Rules::builtin().score(&report, 1).into_value();
        let changes = ratings::rate(&scored, false, |player_id| all.get(&key(player_id)).copied());
        all.extend(changes.into_iter().map(|change| (key(&change.player_id), change.after)));
    }
    all.into_iter().map(|(key, rating)| (key, rating.mu)).collect()
}

fn mu_of_each(board: &[Value]) -> BTreeMap<(String, String), f64> {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    board.iter().map(|it| ((text(&it["playerId"]), text(&it["mode"])), it["mu"].as_f64().unwrap())).collect()
}

/// What is done to a league, in any order.
enum Happening {
    Report(Value),
    Void(usize, bool),
    Step,
    Restart,
}

#[test]
fn order_repeats_revisions_and_voids_lead_to_the_ratings_of_a_clean_run() {
    for seed in 0..16 {
        let mut random = Rng::with_seed(seed);
        // The larger leagues have replays that are too long to be done at once.
        let (count, population) = [(12, 8), (30, 40), (200, 80)][if seed % 8 == 0 { 2 } else { seed as usize % 2 }];
        let (mut happenings, mut latest) = (Vec::new(), Vec::new());
        for number in 0..count {
            let revisions = random.u64(1..=2);
            for revision in 1..=revisions {
                let minute = random.i64(0..count as i64);
                let mut report = any_match(&mut random, number, minute, population);
                report["revision"] = revision.into();
                happenings.extend((0..random.u8(1..=2)).map(|_| Happening::Report(report.clone())));
                latest.extend((revision == revisions).then_some(report));
            }
            happenings.extend((0..random.u8(..3)).map(|_| Happening::Void(number, random.bool())));
            happenings.push(if random.u8(..10) == 0 { Happening::Restart } else { Happening::Step });
        }
        random.shuffle(&mut happenings);

        let budget = if count > 100 { Budget { commit_work: 1000, ..Budget::default() } } else { SMALLEST_STEPS };
        let disk = MemoryDisk::default();
        let (mut league, mut voided) = (League::on(disk.clone(), Config::default(), budget), BTreeSet::new());
        let mut has_waited_for_a_replay = false;
        for happening in happenings {
            match happening {
                Happening::Report(report) => drop(league.send_all([&report])),
                Happening::Void(number, is_void) if league.void(&format!("m{number}"), is_void) => {
                    _ = if is_void { voided.insert(number) } else { voided.remove(&number) };
                }
                Happening::Void(..) => {}
                Happening::Step => {
                    has_waited_for_a_replay |= league.rig.jobs().contains(&"replaying_ratings".into());
                    league.rig.step();
                }
                Happening::Restart => {
                    drop(league);
                    league = League::on(disk.clone(), Config::default(), budget);
                }
            }
        }
        league.rig.wait(0);

        let standing = latest.into_iter().enumerate().filter(|(number, _)| !voided.contains(number));
        let mut standing: Vec<Value> = standing.map(|(_, report)| report).collect();
        standing.sort_by_key(|report| (report["endTime"].as_i64(), report["matchId"].as_str().map(str::to_owned)));
        let clean = League::after(Config::default(), &standing);
        assert_eq!(league.board(), clean.board(), "seed {seed}");
        assert_eq!(league.histories(), clean.histories(), "seed {seed}");
        let (found, expected) = (mu_of_each(&league.board()), by_scoring_alone(&standing));
        assert!(found.keys().eq(expected.keys()), "seed {seed}");
        assert!(
            found.iter().all(|(key, mu)| (mu - expected[key]).abs() < 1e-9),
            "seed {seed}: {found:?}, not {expected:?}"
        );
        assert!(has_waited_for_a_replay || count < 100, "seed {seed}");
    }
}

#[test]
fn a_replay_that_reaches_over_a_thousand_players_is_exact_while_new_matches_come() {
    let mut random = Rng::with_seed(1);
    let crowd = |random: &mut Rng, number: usize| {
        let names = random.choose_multiple(0..1500, 40).into_iter();
        let players = names.map(|name| json!({"playerId": name, "team": name % 2, "rawScore": random.u8(..)}));
        let ended = START_MS - DAY + number as i64 * MINUTE;
        json!({"matchId": format!("m{number}"), "mode": "GT_TEAM", "endTime": ended, "players": players.collect::<Value>()})
    };
    let reports = Vec::from_iter((0..110).map(|number| crowd(&mut random, number)));
    let mut league =
        League::on(MemoryDisk::default(), Config::default(), Budget { commit_work: 3000, ..Budget::default() });
    league.send_all(&reports[..90]);

    league.void("m0", true);
    for report in &reports[90..] {
        assert!(league.rig.step().is_some());
        league.send_all([report]);
    }
    league.rig.wait(0);

    assert_eq!(league.board(), League::after(Config::default(), &reports[1..]).board());
}

#[test]
fn a_match_without_an_end_time_keeps_its_turn_when_it_is_revised() {
    let mut reports = any_matches(1, 6, 6);
    reports.iter_mut().for_each(|report| (report["endTime"], report["mode"]) = (Value::Null, "GT_DEATHMATCH".into()));
    let mut league = League::new(Config::default());
    for report in &reports {
        league.rig.wait(1000);
        league.send_all([report]);
    }
    let before = league.board();

    reports[0]["revision"] = 2.into();
    league.rig.wait(1000);

    assert_eq!(league.send_all([&reports[0]]).len(), 1);
    assert_eq!(league.board(), before);
}

#[test]
fn a_void_outlasts_a_revision_and_a_report_can_void_itself() {
    let mut report = any_matches(1, 1, 2).remove(0);
    let mut league = League::after(Config::default(), [&report]);
    let rated = league.board();

    league.void("m0", true);
    report["revision"] = 2.into();
    assert_eq!((&league.send_all([&report])[0]["voided"], league.board()), (&json!(true), vec![]));
    league.void("m0", false);
    assert_eq!((&league.rig.api("matches/m0")["revision"], league.board()), (&json!(4), rated));

    (report["revision"], report["voided"]) = (3.into(), true.into());
    league.send_all([&report]);
    assert_eq!((&league.rig.request("POST", "matches/m0/restore")["voided"], league.board()), (&json!(true), vec![]));
}

#[test]
fn merged_ids_are_rated_as_one_player_until_they_are_parted() {
    let as_one = any_matches(2, 40, 8);
    let under_another_id = |(number, report): (usize, &Value)| {
        let id = if number % 3 == 0 { "\"playerId\":\"smurf\"" } else { "\"playerId\":\"p0\"" };
        serde_json::from_str(&report.to_string().replace("\"playerId\":\"p0\"", id)).unwrap()
    };
    let as_two: Vec<Value> = as_one.iter().enumerate().map(under_another_id).collect();
    let mut league = League::after(Config::default(), &as_two[..30]);

    assert!(league.merge("smurf", Some("p0")) && !league.merge("nobody", Some("p0")));
    league.send_all(&as_two[30..]);
    league.rig.wait(0);

    // Players with equal scores are listed by id, which can change the last bits of a sum.
    let (found, expected) = (mu_of_each(&league.board()), by_scoring_alone(&as_one));
    assert!(found.keys().eq(expected.keys()) && found.iter().all(|(key, mu)| (mu - expected[key]).abs() < 1e-9));
    let player = league.rig.api("players/smurf?limit=1000");
    assert_eq!((&player["playerId"], &player["mergedIds"]), (&json!(id("p0")), &json!([id("smurf")])));
    let played = as_one.iter().filter(|report| report.to_string().contains("\"p0\"")).count();
    assert_eq!(player["history"].as_array().unwrap().len(), played);

    assert!(league.merge("smurf", None));
    league.rig.wait(0);
    assert_eq!(league.board(), League::after(Config::default(), &as_two).board());
}

#[test]
fn a_parted_id_takes_along_the_modes_that_only_it_has_played() {
    let reports = [("main", "GT_DEATHMATCH"), ("smurf", "GT_TOURNAMENT")].map(|(name, mode)| {
        let players = json!([{"playerId": name, "rawScore": 9}, {"playerId": "rival", "rawScore": 0}]);
        json!({"matchId": name, "mode": mode, "players": players})
    });
    let league = League::after(Config::default(), &reports);
    let before = league.board();

    assert!(league.merge("smurf", Some("main")) && league.board() != before);
    assert!(league.merge("smurf", None));

    assert_eq!(league.board(), before);
}

#[test]
fn a_player_who_met_their_own_other_id_gains_nothing_by_it() {
    let players = json!([{"playerId": "main", "rawScore": 9}, {"playerId": "feeder", "rawScore": 0}]);
    let league =
        League::after(Config::default(), [&json!({"matchId": "m", "mode": "GT_DEATHMATCH", "players": players})]);

    league.merge("feeder", Some("main"));

    let player = league.rig.api("players/main");
    assert_eq!([&player["ratings"][0]["mu"], &player["ratings"][0]["matches"]], [&json!(25.0), &json!(1)]);
    assert_eq!(player["history"].as_array().unwrap().len(), 1);
}

#[test]
fn an_erasure_takes_all_of_a_players_ids_and_moves_nobody_else() {
    let reports = any_matches(3, 30, 8);
    let mut league = League::after(Config::default(), &reports);
    league.merge("p1", Some("p0"));
    let mut others = league.board();
    others.retain(|standing| standing["playerId"] != id("p0"));

    league.rig.engine().erase_player("default", "p1", league.rig.now_ms).unwrap();
    league.void("m0", true);
    league.void("m0", false);
    league.begin_rescore();
    league.rig.wait(0);

    assert_eq!((league.board(), &league.rig.api("rescore")["changed"]), (others, &json!(0)));
    let store = league.rig.engine().store();
    for table in store.tables().iter().filter(|table| table.as_str() != "matches") {
        let mut look = |key: matchspool_queue::Key, value: &[u8]| {
            for name in ["p0", "p1"] {
                let in_key = matchspool_queue::Key::of(&id(name));
                let has = |bytes: &[u8], part: &[u8]| bytes.windows(part.len()).any(|window| window == part);
                let is_name = value.ends_with(&[&[2], name.as_bytes()].concat());
                assert!(
                    !has(key.as_bytes(), in_key.as_bytes()) && !has(value, id(name).as_bytes()) && !is_name,
                    "{table}"
                );
            }
            std::ops::ControlFlow::Continue(())
        };
        store
            .read(|txn| matchspool_queue::Read::scan(txn, table, &matchspool_queue::KeyRange::all(), &mut look))
            .unwrap();
    }
}

#[test]
fn a_season_has_the_ratings_that_its_matches_alone_would_give() {
    let reports = any_matches(4, 60, 10);
    let league = League::after(Config::default(), &reports);
    league.void("m25", true);
    let at = |minute: i64| jiff::Timestamp::from_millisecond(START_MS - DAY + minute * MINUTE).unwrap();
    let season = format!("players?since={}&until={}", at(20), at(45));

    let alone = League::after(Config::default(), reports[20..25].iter().chain(&reports[26..45]));
    let sorted = |mut board: Vec<Value>| {
        assert!(board.is_sorted_by(|a, b| a["rating"].as_f64().unwrap() > b["rating"].as_f64().unwrap() - 1e-6));
        board.sort_by_key(Value::to_string);
        board
    };
    for filter in ["", "&mode=GT_TEAM", "&minMatches=5", "&name=P3", "&player=p4"] {
        let (mut found, mut cursor) = (Vec::new(), Some(String::new()));
        while let Some(from) = cursor {
            let mut page = league.rig.api(&format!("{season}{filter}&limit=3&cursor={from}"));
            found.append(page["items"].as_array_mut().unwrap());
            cursor = page["next"].as_str().map(str::to_owned);
        }
        let expected = alone.rig.items(&format!("players?limit=1000{filter}"));
        assert!(!expected.is_empty() && (filter.is_empty() || expected.len() < alone.board().len()), "{filter}");
        assert_eq!(sorted(found), sorted(expected), "{filter}");
    }
}

#[test]
fn settled_matches_stay_in_the_ratings_and_can_no_longer_be_corrected() {
    let reports = any_matches(5, 40, 8);
    let mut league = League::after(Config::default(), &reports[..20]);
    league.rig.wait(300 * DAY);
    league.send_all(&reports[20..]);
    let before = league.board();

    league.rig.wait(100 * DAY);

    assert_eq!(league.board(), before);
    assert!(league.rig.request("DELETE", "matches/m19")["error"].as_str().unwrap().contains("too old"));
    assert!(league.rig.api("players?since=2020-01-01")["error"].as_str().unwrap().contains("settled"));
    assert!(league.void("m20", true));
    league.rig.wait(0);
    assert_eq!(league.board(), League::after(Config::default(), reports[..20].iter().chain(&reports[21..])).board());
}
