//! What `/proc` and the cgroup files say.

use std::{fs, path::Path};

use matchspool_proto::v1::Host;

/// The process's resident memory, or 0 if it is unknown.
pub(crate) fn resident_bytes() -> u64 {
    kibibytes("/proc/self/status", "VmRSS")
}

pub(super) fn describe(host: Host) -> Host {
    let release = read("/proc/sys/kernel/osrelease");
    let cpus = read("/proc/cpuinfo");
    Host {
        os: format!("linux {}", release.trim()),
        cpu: field(&cpus, "model name").unwrap_or_default().to_owned(),
        cores: match cpus.lines().filter(|line| line.starts_with("processor")).count() {
            0 => host.cores,
            cores => cores as u32,
        },
        memory_bytes: kibibytes("/proc/meminfo", "MemTotal"),
        cpu_limit_cores: cpu_limit().unwrap_or(0.0),
        memory_limit_bytes: memory_limit().unwrap_or(0),
        ..host
    }
}

fn cpu_limit() -> Option<f64> {
    let version_1 = ["quota", "period"].map(|part| read(format!("/sys/fs/cgroup/cpu/cpu.cfs_{part}_us"))).join(" ");
    let cores = |text: String| {
        let mut numbers = text.split_whitespace().map(str::parse::<f64>);
        Some(numbers.next()?.ok()? / numbers.next()?.ok()?).filter(|cores| cores.is_normal() && *cores > 0.0)
    };
    up_the_cgroups("cpu.max").into_iter().chain([version_1]).filter_map(cores).min_by(f64::total_cmp)
}

fn memory_limit() -> Option<u64> {
    // Version 1 spells "no limit" as a number near 2^63.
    let version_1 = read("/sys/fs/cgroup/memory/memory.limit_in_bytes");
    let limits = up_the_cgroups("memory.max").into_iter().chain([version_1]);
    limits.filter_map(|text| text.trim().parse().ok()).filter(|&bytes| bytes < 1 << 60).min()
}

/// The text of `file` in this process's cgroup and in each one above it, any of which can set a limit.
fn up_the_cgroups(file: &str) -> Vec<String> {
    let groups = read("/proc/self/cgroup");
    let own = groups.lines().find_map(|line| line.strip_prefix("0::/")).unwrap_or_default();
    Path::new(own).ancestors().map(|group| read(Path::new("/sys/fs/cgroup").join(group).join(file))).collect()
}

fn kibibytes(path: &str, name: &str) -> u64 {
    let text = read(path);
    let number = field(&text, name).and_then(|value| value.trim_end_matches(" kB").parse::<u64>().ok());
    number.unwrap_or(0).saturating_mul(1024)
}

fn field<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    text.lines().filter_map(|line| line.split_once(':')).find(|(key, _)| key.trim() == name).map(|(_, v)| v.trim())
}

fn read(path: impl AsRef<Path>) -> String {
    fs::read_to_string(path).unwrap_or_default()
}
