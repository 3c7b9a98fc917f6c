//! Getting batches to a collector that is not always well.

use std::time::Duration;

use matchspool_proto::v1::Priority;
use matchspool_sdk::{Connection, FlushError, Telemetry};

use crate::{
    PATIENCE,
    collector::{Behaviour, Collector, KEY, file_names},
    wait_until,
};

pub(crate) const REPORT: &str = r#"{"matchId": "m1", "mode": "GT_RACING", "players": [{"playerId": "ada"}]}"#;

#[test]
fn the_next_start_sends_the_spool_with_results_first() {
    let collector = Collector::behaving(Behaviour::Down);
    collector.session(collector.config(), |telemetry| {
        telemetry.recorder().pickup("armor");
        assert!(matches!(telemetry.flush(Duration::from_millis(50)), Err(FlushError::TimedOut { .. })));
        telemetry.send_report(REPORT).unwrap();
    });
    assert!(file_names(collector.spool_dir()).iter().all(|name| name.ends_with(".spool")));

    let records = collector.session(collector.config(), |telemetry| {
        wait_until("the spool is adopted", || telemetry.status().queued_batches >= 3);
        collector.state().behaviour = Behaviour::Store;
        assert_eq!(telemetry.flush(PATIENCE), Ok(()));
    });
    assert_eq!((records.match_reports.len(), records.event_blocks.len()), (1, 1));
    let first = collector.state().received[0].batch.as_ref().unwrap().read_header().unwrap();
    assert_eq!(first.priority(), Priority::Results);
    assert_eq!(file_names(collector.spool_dir()), [""; 0]);
}

#[test]
fn a_living_server_keeps_its_files_in_a_shared_folder() {
    let (down, up) = (Collector::behaving(Behaviour::Down), Collector::start());
    let first = Telemetry::start(down.config()).unwrap();
    first.send_report(REPORT).unwrap();
    wait_until("it is spooled", || file_names(down.spool_dir()).iter().any(|name| name.ends_with(".spool")));

    let neighbour = || up.session(down.config().endpoint(&up.url), |_| ());
    let records = neighbour();
    assert_eq!((records.match_reports.len(), records.crashes.len()), (0, 0));
    drop(first);
    assert_eq!(neighbour().match_reports.len(), 1);
}

#[test]
fn a_wrong_key_is_named_and_never_shown() {
    let collector = Collector::start();
    let telemetry = Telemetry::start(collector.config().api_key("not the key of this project")).unwrap();
    let Err(FlushError::KeyRefused(cause)) = telemetry.flush(PATIENCE) else { panic!() };
    assert!(cause.ends_with("the key is unknown"), "{cause}");
    assert!(!format!("{telemetry:?} {0} {0:?}", telemetry.status()).contains("not the key"));
}

#[test]
fn a_refused_batch_is_counted_and_not_sent_again() {
    let collector = Collector::behaving(Behaviour::Refuse);
    let telemetry = Telemetry::start(collector.config()).unwrap();
    telemetry.send_report(REPORT).unwrap();
    let Err(FlushError::Dropped { cause, .. }) = telemetry.flush(PATIENCE) else { panic!() };
    assert!(cause.contains("1 match_report (too_large)"), "{cause}");

    collector.state().behaviour = Behaviour::Store;
    assert_eq!(telemetry.flush(PATIENCE), Ok(()));
    assert_eq!(collector.records().match_reports, []);
}

#[test]
fn a_batch_is_kept_through_retries_silence_and_a_lost_stream() {
    for trouble in [Behaviour::Retry, Behaviour::Silent] {
        let collector = Collector::behaving(trouble);
        let config = collector.config().timeout(Duration::from_secs(1)).max_backoff(Duration::from_millis(50));
        let records = collector.session(config, |telemetry| {
            telemetry.send_report(REPORT).unwrap();
            wait_until("it is sent again", || collector.state().received.len() >= 3);
            collector.state().behaviour = Behaviour::Store;
            assert_eq!(telemetry.flush(PATIENCE), Ok(()));
        });
        assert_eq!(records.match_reports.len(), 1);
    }
}

#[test]
fn endpoints_fail_over_when_down_or_going_away() {
    let [down, leaving, up] = [Behaviour::Down, Behaviour::GoAway, Behaviour::Store].map(Collector::behaving);
    let telemetry = Telemetry::start(up.config().endpoint([&*down.url, &leaving.url, &up.url].join(","))).unwrap();
    assert_eq!(telemetry.flush(PATIENCE), Ok(()));
    telemetry.send_report(REPORT).unwrap();
    assert_eq!(telemetry.flush(PATIENCE), Ok(()));

    assert_eq!((leaving.records().sessions.len(), up.records().match_reports.len()), (1, 1));
    let status = telemetry.status();
    assert_eq!((status.connection, &status.endpoint, status.queued_batches), (Connection::Connected, &up.url, 0));
}

#[test]
fn a_skewed_clock_is_corrected_at_once_and_when_it_jumps() {
    let collector = Collector::start();
    collector.state().clock_skew_ms = 86_400_000;
    let telemetry = Telemetry::start(collector.config()).unwrap();
    for skew_ms in [86_400_000, -3_600_000] {
        collector.state().clock_skew_ms = skew_ms;
        telemetry.send_report(REPORT).unwrap();
        assert_eq!(telemetry.flush(PATIENCE), Ok(()));
        assert!((collector.state().received.last().unwrap().clock_offset_ms - skew_ms).abs() < 60_000);
    }
}

#[test]
fn spooled_reports_can_be_capped() {
    let collector = Collector::behaving(Behaviour::Down);
    collector.session(collector.config().max_spooled_reports(2), |telemetry| {
        (0..5).for_each(|_| telemetry.send_report(REPORT).unwrap());
        wait_until("three are dropped", || telemetry.status().to_string().contains("dropped: 3 match_report (capped)"));
    });
}

#[cfg(feature = "tls")]
#[test]
fn https_trusts_the_given_authority_and_no_other() {
    use tonic::transport::{Identity, Server, ServerTlsConfig};

    let [own, other] = [(); 2].map(|()| rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap());
    let tls = ServerTlsConfig::new().identity(Identity::from_pem(own.cert.pem(), own.signing_key.serialize_pem()));
    let collector = Collector::serve(Server::builder().tls_config(tls).unwrap(), "https", Behaviour::Store);
    let trusting = |pem: String| {
        let path = collector.folder.path().join("ca.pem");
        std::fs::write(&path, pem).unwrap();
        Telemetry::start(matchspool_sdk::Config::new(&collector.url, KEY).memory_only().ca_file(path)).unwrap()
    };

    assert_eq!(trusting(own.cert.pem()).flush(PATIENCE), Ok(()));
    let wary = trusting(other.cert.pem());
    wait_until("the certificate is refused", || {
        wary.status().last_error.is_some_and(|error| error.contains("certificate"))
    });
}
