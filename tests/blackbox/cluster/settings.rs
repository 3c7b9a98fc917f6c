//! Logging in to NATS, TLS, and what is said about a bad setup.

use std::{fs, process::Command};

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};

use super::nats::{Aggregator, Collector, Nats};
use crate::harness::{
    eventually, matchspool, run,
    wire::{self, Source, events},
};

/// An event gets through services that `configure` has set up.
fn assert_passes(nats: &Nats, configure: impl Fn(&mut Command) -> &mut Command) {
    let aggregator = Aggregator::start(configure(&mut nats.aggregating("a")));
    let collector = Collector::start(configure(&mut nats.collecting()));
    wire::store(&collector.grpc, &[Source::new("s").batch(&events("e", 1))]);
    aggregator.api.await_applied("event", 1);
}

#[test]
fn mistakes_are_named_before_anything_connects() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port().to_string();
    let cases = [
        ("aggregator --consume http://127.0.0.1:PORT", None, "expected URLs such as nats://"),
        ("collector --forward-to nats://127.0.0.1:PORT,", None, "expected URLs such as nats://"),
        ("collector --forward-to nats://ada:hunter2@127.0.0.1:PORT", None, "no place for a secret"),
        ("aggregator --consume nats://0.0.0.0:PORT", None, "use tls://, or pass --allow-plaintext"),
        ("aggregator --consume nats://127.0.0.1:PORT --nats-stream-size 1MiB", None, "64MiB or more"),
        ("aggregator --consume nats://127.0.0.1:PORT", Some("MATCHSPOOL_NATS_USER"), "with MATCHSPOOL_NATS_PASSWORD"),
        ("aggregator --consume nats://127.0.0.1:PORT", Some("MATCHSPOOL_NATS_CREDS"), "a .creds file"),
    ];
    for (args, variable, expected) in cases {
        let args = args.replace("PORT", &port);
        let output = run(matchspool(&Vec::from_iter(args.split(' '))).envs(variable.map(|name| (name, "hunter2"))));
        assert!(output.code == Some(2) && output.stderr.contains(expected), "{args:?}: {output:?}");
        assert!(!output.stderr.contains("hunter2"), "{output:?}");
    }
}

#[test]
#[ignore = "needs nats-server"]
fn a_password_or_a_token_logs_in_and_a_wrong_one_is_named() {
    let nats = Nats::start_with("authorization { user: ada, password: hunter2 }");
    let login = |password| [("MATCHSPOOL_NATS_USER", "ada"), ("MATCHSPOOL_NATS_PASSWORD", password)];
    Collector::start(nats.collecting().envs(login("hunter3"))).process.await_log("authorization violation");
    assert_passes(&nats, |service| service.envs(login("hunter2")));

    let nats = Nats::start_with("authorization { token: hunter2 }");
    assert_passes(&nats, |service| service.env("MATCHSPOOL_NATS_TOKEN", "hunter2"));
}

#[test]
#[ignore = "needs nats-server"]
fn an_nkey_logs_in() {
    let user = nkeys::KeyPair::new_user();
    let nats = Nats::start_with(&format!("authorization {{ users: [{{ nkey: {} }}] }}", user.public_key()));
    fs::write(nats.path("seed"), user.seed().unwrap()).unwrap();
    assert_passes(&nats, |service| service.env("MATCHSPOOL_NATS_CREDS_FILE", nats.path("seed")));
}

#[test]
#[ignore = "needs nats-server"]
fn mutual_tls_works_with_a_ca_of_ones_own() {
    let folder = tempfile::tempdir().unwrap();
    let [ca_file, cert, key] = ["ca.pem", "cert.pem", "key.pem"].map(|name| folder.path().join(name));
    let mut params = CertificateParams::default();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.distinguished_name.push(rcgen::DnType::CommonName, "a CA for the tests");
    let ca = CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap();
    let pair = KeyPair::generate().unwrap();
    let leaf = CertificateParams::new(["127.0.0.1".into()]).unwrap().signed_by(&pair, &ca).unwrap();
    for (path, pem) in [(&ca_file, ca.pem()), (&cert, leaf.pem()), (&key, pair.serialize_pem())] {
        fs::write(path, pem).unwrap();
    }

    let tls =
        format!("tls {{ cert_file: {cert:?}, key_file: {key:?}, ca_file: {ca_file:?}, verify: true, timeout: 10 }}");
    let mut nats = Nats::start_with(&format!("host: \"127.0.0.1\"\n{tls}"));
    nats.url = nats.url.replace("nats://", "tls://");
    Collector::start(&mut nats.collecting()).process.await_log("UnknownIssuer");
    assert_passes(&nats, |service| {
        service.arg("--ca-file").arg(&ca_file).arg("--nats-cert").arg(&cert).arg("--nats-cert-key").arg(&key)
    });
}

#[test]
#[ignore = "needs nats-server"]
fn an_unsafe_nats_is_warned_of() {
    let nats = Nats::start();
    let mut aggregator = Aggregator::start(nats.aggregating("a").args(["--nats-monitor", &nats.monitor]));
    aggregator.process.await_log("acks before it fsyncs");
    Collector::start(&mut nats.collecting()).process.await_log("1 of the 3 replicas");
    eventually("both warnings", || (aggregator.api.cluster()["warnings"].as_array()?.len() == 2).then_some(()));
}
