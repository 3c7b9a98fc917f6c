//! Holds what came out of the pipeline against what went in.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use matchspool_aggregator::simulation;
use matchspool_proto::{kind_name, v1::Records};
use matchspool_scoring::ratings::{self, Rating};
use serde_json::{Value, json};

use crate::{
    aggregators::Aggregators,
    node::Node,
    script::RAW_GUID,
    world::{Coverage, PROJECTS},
};

/// Fails the run with a message unless the condition holds.
macro_rules! require {
    ($holds:expr, $($message:tt)+) => {
        if !$holds {
            return Err(format!($($message)+));
        }
    };
}

/// Knows every batch that was made, and which of them the pipeline has answered for.
#[derive(Default)]
pub(crate) struct Witness {
    /// By source and sequence number.
    pub(crate) made: BTreeMap<(Vec<u8>, u64), Made>,
    pub(crate) coverage: Coverage,
}

pub(crate) struct Made {
    pub(crate) project: &'static str,
    pub(crate) records: Records,
    /// Why it may no longer be lost.
    pub(crate) promise: Option<&'static str>,
}

/// The scores at the end of a run, by match id.
pub(crate) struct Outcome(BTreeMap<String, Value>);

impl Witness {
    pub(crate) fn promise(&mut self, source: &[u8], sequence: u64, why: &'static str) {
        self.made.get_mut(&(source.to_vec(), sequence)).unwrap().promise.get_or_insert(why);
    }

    fn batches_of(&self, project: &str) -> impl Iterator<Item = &Made> {
        self.made.values().filter(move |made| made.project == project)
    }

    /// The matches that were played to their end, and promised in every part.
    fn promised_matches(&self) -> Vec<String> {
        let mut parts: BTreeMap<String, usize> = BTreeMap::new();
        for Made { records, .. } in self.made.values().filter(|made| made.promise.is_some()) {
            records.match_logs.iter().for_each(|log| *parts.entry(log.match_id.clone()).or_default() += 1);
            let reports = records.match_reports.iter().map(|it| serde_json::from_str::<Value>(&it.json).unwrap());
            parts.extend(reports.map(|report| (report["matchId"].as_str().unwrap().into(), 3)));
        }
        parts.into_iter().filter(|(_, parts)| *parts == 3).map(|(match_id, _)| match_id).collect()
    }
}

impl Outcome {
    /// Checks every promise that needs no second run to compare with.
    pub(crate) fn checked(aggregators: &Aggregators, witness: &mut Witness) -> Result<Self, String> {
        let (mut scores, node) = (BTreeMap::new(), &aggregators.nodes[0]);
        for project in PROJECTS {
            let lists_of =
                |node: &Node| ["events", "crashes", "matches", "players"].map(|name| node.list(project, name).unwrap());
            let lists = lists_of(node);
            for other in &aggregators.nodes[1..] {
                require!(other.ledger(project) == node.ledger(project), "replicas disagree on the ledger of {project}");
                for (theirs, ours) in lists_of(other).iter().zip(&lists) {
                    require!(theirs == ours, "replicas disagree: {} and {}", json!(theirs), json!(ours));
                }
            }
            aggregators.nodes.iter().try_for_each(|node| check_jobs(node, project))?;
            require!(!json!(lists).to_string().contains(RAW_GUID), "the API shows a raw GUID");
            let [events, crashes, matches, players] = lists;

            check_once(witness, project, &events, "name", |it| it.events.iter().map(|it| &it.name).collect())?;
            check_once(witness, project, &crashes, "reason", |it| it.crashes.iter().map(|it| &it.reason).collect())?;
            check_ledger(node, witness, project, events.len())?;
            check_ratings(&matches, &players)?;
            for receiver in &aggregators.receivers {
                check_sink(receiver.bodies.values(), project, matches.iter().chain(&crashes))?;
            }

            for scored in matches {
                if scored["status"] != "complete" {
                    witness.coverage.note("a match stays incomplete");
                } else if scored["revision"] != 1 {
                    witness.coverage.note("a match is revised");
                }
                let gist = ["status", "mode", "duration", "players", "teams"].map(|field| &scored[field]);
                scores.insert(scored["matchId"].as_str().unwrap().into(), json!(gist));
            }
        }
        aggregators.check_erasure()?;
        aggregators.nodes.iter().try_for_each(check_segments)?;
        Ok(Self(scores))
    }

    pub(crate) fn is_whole(&self, witness: &Witness) -> bool {
        let all_complete = self.0.values().all(|gist| gist[0] == "complete");
        all_complete
            && self.0.keys().eq(&witness.promised_matches())
            && witness.made.values().all(|it| it.promise.is_some())
    }

    /// Every promised match is there, and every complete match is scored as one set of rules does without faults.
    pub(crate) fn agrees_with(&self, [builtin, reversed]: &[Self; 2], witness: &mut Witness) -> Result<(), String> {
        let complete = self.0.iter().filter(|(_, gist)| gist[0] == "complete").map(|(match_id, _)| match_id.clone());
        for match_id in complete.chain(witness.promised_matches()) {
            let (got, expected) = (self.0.get(&match_id), builtin.0.get(&match_id));
            if got != expected && got == reversed.0.get(&match_id) {
                witness.coverage.note("replicas agree on a match of other rules");
                continue;
            }
            require!(got == expected, "{match_id} is scored {}, and without faults {}", json!(got), json!(expected));
        }
        Ok(())
    }
}

/// Each record that was promised is in the list once, any other at most once, and nothing else is.
fn check_once(
    witness: &Witness,
    project: &str,
    list: &[Value],
    field: &str,
    names_in: fn(&Records) -> Vec<&String>,
) -> Result<(), String> {
    let mut listed = BTreeSet::new();
    for name in list.iter().map(|item| item[field].as_str().unwrap()) {
        require!(listed.insert(name), "{name} is there twice");
    }
    for made in witness.batches_of(project) {
        for name in names_in(&made.records) {
            let is_there = listed.remove(name.as_str());
            require!(is_there || made.promise.is_none(), "{name} was {} and is lost", made.promise.unwrap_or_default());
        }
    }
    require!(listed.is_empty(), "{project} has {listed:?}, which it never recorded");
    Ok(())
}

fn check_ledger(node: &Node, witness: &Witness, project: &str, events: usize) -> Result<(), String> {
    let mut bounds: BTreeMap<String, (u64, u64)> = BTreeMap::new();
    for made in witness.batches_of(project) {
        for count in made.records.counts() {
            let (promised, recorded) = bounds.entry(kind_name(count.kind)).or_default();
            *promised += made.promise.map_or(0, |_| count.count);
            *recorded += count.count;
        }
    }
    let lines = node.ledger(project);
    for (kind, (promised, recorded)) in bounds {
        let line = lines.iter().find(|line| line.kind == kind);
        let (applied, announced) = line.map_or((0, 0), |line| (line.applied, line.recorded));
        require!(promised <= applied, "{promised} of {kind} were promised, and the ledger has {line:?}");
        require!(announced <= recorded, "{recorded} of {kind} were recorded, and the ledger has {line:?}");
        require!(
            kind != "event" || applied == events as u64,
            "{events} events are stored, and the ledger has {line:?}"
        );
    }
    Ok(())
}

/// Old diagnostics are gone, and old heartbeats are rolled up with each of their frames once.
fn check_jobs(node: &Node, project: &str) -> Result<(), String> {
    let list = |name: &str| node.list(project, name).unwrap();
    require!(list("diagnostics").is_empty(), "diagnostics have outlived their retention");
    require!(node.engine().unwrap().store().table_bytes("heartbeats") == 0, "heartbeats were not rolled up");

    let servers = list("servers");
    let rollups =
        servers.iter().flat_map(|server| list(&format!("servers/{}/heartbeats", server["serverId"].as_str().unwrap())));
    let frames: u64 = rollups.map(|rollup| rollup["frameTime"]["frames"].as_u64().unwrap()).sum();
    let applied: u64 =
        node.ledger(project).iter().filter(|line| line.kind == "heartbeat").map(|line| line.applied).sum();
    require!(frames == applied, "{applied} heartbeats of one frame each were applied, and the roll-ups have {frames}");
    Ok(())
}

/// The object store has the files of the manifest and no other, and those have every event. No erasure is left to do.
fn check_segments(node: &Node) -> Result<(), String> {
    let segments = simulation::segments(node.engine().unwrap()).unwrap();
    let named: BTreeSet<String> = segments.iter().map(|segment| segment.file.path.clone()).collect();
    let stored: BTreeSet<String> =
        node.shared.iter().chain([&node.storage]).flat_map(|it| it.files().into_keys()).collect();
    require!(named == stored, "the manifest and the object store differ by {:?}", &named ^ &stored);
    require!(segments.iter().all(|segment| !segment.is_lost), "a segment is lost");

    let sealed: u64 = segments.iter().map(|segment| segment.rows).sum();
    let lines = PROJECTS.iter().flat_map(|project| node.ledger(project));
    let applied: u64 = lines.filter(|line| line.kind == "event").map(|line| line.applied).sum();
    require!(sealed == applied, "{applied} events were applied, and the segments have {sealed} records");
    require!(node.engine().unwrap().store().table_bytes("pending_erasures") == 0, "an erasure has not ended");
    Ok(())
}

/// The ratings are those that the matches which stand give, when they are rated once each in the order of their ends.
fn check_ratings(matches: &[Value], players: &[Value]) -> Result<(), String> {
    let mut standing = Vec::from_iter(matches.iter().filter(|it| it["status"] == "complete" && it["voided"] != true));
    let played: usize = standing.iter().map(|scored| scored["players"].as_array().unwrap().len()).sum();
    let rated: u64 = players.iter().map(|player| player["matches"].as_u64().unwrap()).sum();
    require!(played as u64 == rated, "players took part in {played} matches that stand, and are rated for {rated}");

    // A report does not say when it ended, and so a mode with one has no order that could be checked.
    let has_order = |mode: &Value| matches.iter().all(|it| it["mode"] != *mode || it["endTime"].is_string());
    standing.sort_by_key(|it| {
        (it["endTime"].as_str().map(|time| time.parse::<Timestamp>().unwrap()), it["matchId"].as_str())
    });
    let mut expected: BTreeMap<String, Rating> = BTreeMap::new();
    for scored in standing {
        let key = |player_id: &str| json!([scored["mode"], player_id]).to_string();
        let changes = ratings::rate(scored, false, |player_id| expected.get(&key(player_id)).copied());
        expected.extend(changes.into_iter().map(|change| (key(&change.player_id), change.after)));
    }
    players.iter().filter(|player| has_order(&player["mode"])).try_for_each(|player| {
        let mu = expected[&json!([player["mode"], player["playerId"]]).to_string()].mu;
        let is_right = (player["mu"].as_f64().unwrap() - mu).abs() < 1e-9;
        require!(is_right, "{player} should have a mu of {mu}");
        Ok(())
    })
}

/// A sink has each item as the API serves it, and no revision of one under two keys.
fn check_sink<'a>(
    bodies: impl Iterator<Item = &'a Value>,
    project: &str,
    served: impl Iterator<Item = &'a Value>,
) -> Result<(), String> {
    let items: Vec<&Value> = bodies.map(|body| &body["data"]).filter(|data| data["project"] == project).collect();
    require!(!json!(items).to_string().contains(RAW_GUID), "a sink got a raw GUID");
    let mut names = BTreeSet::new();
    for name in items.iter().map(|item| format!("{} {} {}", item["id"], item["matchId"], item["revision"])) {
        require!(names.insert(name.clone()), "a sink got {name} twice, under two keys");
    }
    served.into_iter().try_for_each(|item| {
        require!(items.contains(&item), "a sink never got {item}");
        Ok(())
    })
}
