//! Containers on two private networks, all removed when the test ends.
//!
//! Every container is on the `Mainland`. Some are on the `Island` too, so that taking them off the mainland splits the
//! cluster into two parts that both go on talking among themselves.

use std::{fs, path::Path, process::Command};

use crate::harness::{image, run};

const NATS_CONFIG: &str = "
http_port: 8222
jetstream { store_dir: /data, sync_interval: always, max_file_store: 8GB }
cluster { name: test, port: 6222, routes: [nats://nats-1:6222, nats://nats-2:6222, nats://nats-3:6222] }
";

#[derive(Debug, Clone, Copy)]
pub(super) enum Network {
    Mainland,
    Island,
}

/// A container's name, and the last byte of its addresses.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Host(pub(super) &'static str, pub(super) u8);

pub(super) struct Docker {
    /// Names the image, and starts the name of everything else.
    prefix: String,
    /// By network: the first three bytes of its addresses.
    subnets: Vec<String>,
}

impl Docker {
    /// Makes the networks, and an image with nothing but `/matchspool`, `/nats-server`, `/minio` and their libraries.
    pub(super) fn prepare() -> Self {
        let mut made = Self { prefix: format!("matchspool-test-{:08x}", fastrand::u32(..)), subnets: Vec::new() };
        let [nats, minio] = ["nats-server", "minio"].map(|name| output("sh", &["-c", &format!("command -v {name}")]));
        let programs = [(env!("CARGO_BIN_EXE_matchspool"), "matchspool"), (&nats, "nats-server"), (&minio, "minio")];
        image::import(&made.prefix, &programs.map(|(path, name)| (Path::new(path), name)), |root| {
            fs::write(root.join("nats.conf"), NATS_CONFIG).unwrap();
            fs::create_dir_all(root.join("objects/games")).unwrap();
            // The object store's client wants some authority to trust, even for plain HTTP.
            let authorities = Path::new("etc/ssl/certs/ca-certificates.crt");
            fs::create_dir_all(root.join(authorities.parent().unwrap())).unwrap();
            fs::copy(Path::new("/").join(authorities), root.join(authorities)).unwrap();
        });

        for name in [Network::Mainland, Network::Island].map(|network| made.network(network)) {
            // Docker picks a free subnet, but gives fixed addresses only in one that it was told.
            docker(&["network", "create", "--internal", &name]);
            let subnet = docker(&["network", "inspect", "--format", "{{(index .IPAM.Config 0).Subnet}}", &name]);
            docker(&["network", "rm", &name]);
            docker(&["network", "create", "--internal", "--subnet", &subnet, &name]);
            made.subnets.push(subnet.rsplit_once('.').unwrap().0.to_owned());
        }
        made
    }

    /// The machine itself has address 1.
    pub(super) fn address(&self, network: Network, last_byte: u8) -> String {
        format!("{}.{last_byte}", self.subnets[network as usize])
    }

    /// Starts `command` with an empty disk.
    pub(super) fn create(&self, host: Host, variables: &[String], command: &[&str]) {
        let (name, network) = (self.container(host), self.network(Network::Mainland));
        let address = self.address(Network::Mainland, host.1);
        let mut args = vec!["run", "--detach", "--name", &name, "--label", &self.prefix, "--hostname", host.0];
        args.extend(["--network", &network, "--network-alias", host.0, "--ip", &address]);
        args.extend(variables.iter().flat_map(|variable| ["--env", variable]));
        docker(&[&args[..], &[&self.prefix], command].concat());
    }

    pub(super) fn connect(&self, host: Host, network: Network) {
        let (address, network) = (self.address(network, host.1), self.network(network));
        docker(&["network", "connect", "--ip", &address, "--alias", host.0, &network, &self.container(host)]);
    }

    pub(super) fn disconnect(&self, host: Host, network: Network) {
        docker(&["network", "disconnect", &self.network(network), &self.container(host)]);
    }

    /// Stops it with `signal`, and starts it again with its disk.
    pub(super) fn restart(&self, host: Host, signal: &str) {
        // An engine before 23 takes no signal for a restart, and says nothing of it.
        let container = self.container(host);
        docker(&["kill", "--signal", signal, &container]);
        docker(&["wait", &container]);
        docker(&["start", &container]);
    }

    /// Kills it and destroys its disk.
    pub(super) fn destroy(&self, host: Host) {
        docker(&["rm", "--force", &self.container(host)]);
    }

    fn container(&self, host: Host) -> String {
        format!("{}-{}", self.prefix, host.0)
    }

    fn network(&self, network: Network) -> String {
        format!("{}-{network:?}", self.prefix).to_lowercase()
    }
}

impl Drop for Docker {
    fn drop(&mut self) {
        let attempt = |args: &[&str]| run(Command::new("docker").args(args));
        let filter = format!("label={}", self.prefix);
        for name in attempt(&["ps", "--all", "--format", "{{.Names}}", "--filter", &filter]).stdout.lines() {
            if std::thread::panicking() {
                eprintln!("--- the end of {name}'s log:\n{}", attempt(&["logs", "--tail", "40", name]).stderr);
            }
            attempt(&["rm", "--force", name]);
        }
        attempt(&["network", "rm", &self.network(Network::Mainland), &self.network(Network::Island)]);
        attempt(&["image", "rm", &self.prefix]);
    }
}

#[track_caller]
fn docker(args: &[&str]) -> String {
    output("docker", args)
}

#[track_caller]
fn output(program: &str, args: &[&str]) -> String {
    let output = run(Command::new(program).args(args));
    assert_eq!(output.code, Some(0), "{program} {args:?}: {}", output.stderr);
    output.stdout.trim().to_owned()
}
