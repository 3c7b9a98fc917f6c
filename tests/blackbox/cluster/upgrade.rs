//! A cluster of the released build, upgraded under load as the manual says.

use std::{
    process::Command,
    sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
};

use super::{
    MATCH_LENGTH, SOURCES, StopOnDrop, await_delivered,
    division::{ROUND, Site, await_shots},
    nats::{Aggregator, Collector},
    play, sources,
};
use crate::harness::{eventually, receiver::Receiver};

/// The same command line for the released binary.
fn released(command: &Command) -> Command {
    let mut released = Command::new("matchspool-released");
    released.args(command.get_args()).envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    released
}

#[test]
#[ignore = "needs nats-server, MinIO and the released binary"]
fn a_released_cluster_upgrades_and_takes_an_object_store_without_loss() {
    let (mut site, webhook) = (Site::start(), Receiver::start(200));
    site.collector.process.kill();
    std::fs::remove_dir_all(site.nats.path("collector")).unwrap();
    site.collector = Collector::start(&mut released(&site.nats.collecting()));
    let names = ["a", "b"];
    let mut pair =
        names.map(|name| Aggregator::start(released(&site.nats.aggregating(name)).args(["--webhook", &webhook.url])));
    pair.iter().for_each(|aggregator| aggregator.api.await_partitions(6));
    let mut upgrades = ["a", "b", "c"].map(|name| site.aggregating(name));
    upgrades.iter_mut().for_each(|command| _ = command.args(["--webhook", &webhook.url]));

    let (rounds, stopped) = (AtomicUsize::new(0), AtomicBool::new(false));
    let third = std::thread::scope(|scope| {
        let _then_stop_the_load = StopOnDrop(&stopped);
        scope.spawn(|| {
            let (mut players, half) = (sources(), MATCH_LENGTH / 2);
            for round in (0..).take_while(|_| !stopped.load(Relaxed)) {
                play(&site.collector, &mut players, &format!("m{round}"), 0..half);
                site.shoot(round..round + 1);
                std::thread::sleep(std::time::Duration::from_millis(500));
                play(&site.collector, &mut players, &format!("m{round}"), half..MATCH_LENGTH);
                rounds.store(round + 1, Relaxed);
            }
        });
        let await_progress = |aggregator: &Aggregator| {
            let wanted = ((rounds.load(Relaxed) + 2) * ROUND) as u64;
            eventually("progress", || {
                (aggregator.api.ledger("event")["applied"].as_u64() >= Some(wanted)).then_some(())
            });
        };
        await_progress(&pair[0]);
        for (aggregator, upgrade) in pair.iter_mut().zip(&mut upgrades) {
            aggregator.process.signal("TERM");
            aggregator.process.finish();
            *aggregator = Aggregator::start(upgrade);
            await_progress(aggregator);
        }
        let third = Aggregator::start(&mut upgrades[2]);
        third.api.await_partitions(4);
        await_progress(&third);
        third
    });

    let rounds = rounds.into_inner();
    for Aggregator { api, .. } in pair.iter().chain([&third]) {
        await_shots(api, rounds);
        assert!(api.await_matches(rounds * SOURCES).iter().all(|it| it["status"] == "complete"));
        assert!(api.segments()["sharedFiles"] != 0 && api.all("players") == third.api.all("players"));
    }
    await_delivered(&webhook, rounds * SOURCES);
}
