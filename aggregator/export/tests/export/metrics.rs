//! What `/metrics` shows of items and of the pipeline.

use std::sync::Arc;

use matchspool_export::{Export, sinks::Target};
use matchspool_proto::v1::{Crash, Heartbeat, Records};
use prometheus_client::registry::Registry;

use crate::harness::{Bench, events, report, sink};

fn start(bench: &Bench) -> Arc<Export> {
    Arc::new(Export::new(bench.state.clone(), &[sink(Target::Webhook(None))], 100, bench.now_ms))
}

/// The value of the series whose line starts with `series`.
fn scrape(export: &Arc<Export>, series: &str) -> Option<f64> {
    let (mut registry, mut text) = (Registry::default(), String::new());
    export.clone().register_metrics(&mut registry);
    prometheus_client::encoding::text::encode(&mut text, &registry).unwrap();
    text.lines().find(|line| line.starts_with(series))?.rsplit(' ').next()?.parse().ok()
}

#[test]
fn items_are_counted_and_a_sampled_event_stands_for_several() {
    let mut bench = Bench::new(&sink(Target::Webhook(None)));
    let export = start(&bench);
    let mut sampled = events(&["shot", "shot"]);
    sampled.events[0].sample_rate = 0.25;

    for records in [sampled, report("m1")] {
        export.count(&bench.ingest(&records), bench.now_ms);
    }

    assert_eq!(scrape(&export, r#"matchspool_events_total{project="default",name="shot"}"#), Some(5.0));
    assert_eq!(scrape(&export, "matchspool_matches_total"), Some(1.0));
    assert_eq!(scrape(&export, "matchspool_player_score_count"), Some(2.0));
    assert_eq!(scrape(&export, r#"matchspool_sink_waiting{sink="out"}"#), Some(3.0));
    assert_eq!(scrape(&export, r#"matchspool_aggregator_job_due{job="erasure"}"#), Some(0.0));
    assert_eq!(scrape(&export, "matchspool_aggregator_store_held_bytes"), Some(0.0));
}

#[test]
fn a_server_is_live_from_its_heartbeat_until_its_crash() {
    let mut bench = Bench::new(&sink(Target::Webhook(None)));
    let export = start(&bench);

    let heartbeats = vec![Heartbeat { player_count: Some(6), ..Heartbeat::default() }];
    export.count(&bench.ingest(&Records { heartbeats, ..Records::default() }), bench.now_ms);
    assert_eq!(scrape(&export, "matchspool_players_live"), Some(6.0));

    let crashes = vec![Crash { fatal: true, ..Crash::default() }];
    export.count(&bench.ingest(&Records { crashes, ..Records::default() }), bench.now_ms);
    assert_eq!(scrape(&export, "matchspool_servers_live"), Some(0.0));
}

#[test]
fn the_ledger_counts_from_the_start_and_in_a_cluster_only_the_own_share() {
    const APPLIED: &str = r#"matchspool_ledger_applied_total{project="default",kind="event"}"#;
    let mut bench = Bench::new(&sink(Target::Webhook(None)));
    bench.ingest(&events(&["before"]));
    let export = start(&bench);

    bench.ingest(&events(&["a", "b"]));
    assert_eq!(scrape(&export, APPLIED), Some(2.0));

    export.join_cluster();
    assert_eq!(scrape(&export, APPLIED), None);
    let own = bench.commit_batch(&events(&["c"]));
    export.count_own_share(&own.tally);
    assert_eq!(scrape(&export, APPLIED), Some(1.0));
}
