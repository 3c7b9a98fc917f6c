//! Child processes, and what the operating system says that they use.

use std::{
    fs,
    net::TcpListener,
    process::{Child, Command, Stdio},
    thread::sleep,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

const PATIENCE: Duration = Duration::from_secs(300);

/// It is killed when dropped.
pub struct Process(Child);

impl Process {
    pub fn start(command: &mut Command) -> Result<Self> {
        let child = command.stdout(Stdio::piped()).spawn();
        Ok(Self(child.with_context(|| format!("cannot run {:?}", command.get_program()))?))
    }

    /// User and system time, of all threads.
    pub fn cpu_seconds(&self) -> Result<f64> {
        let stat = fs::read_to_string(format!("/proc/{}/stat", self.0.id()))?;
        let after_name = stat.rsplit(')').next().unwrap_or_default().split_whitespace();
        let ticks: Result<f64, _> = after_name.skip(11).take(2).map(str::parse::<f64>).sum();
        Ok(ticks? / rustix::param::clock_ticks_per_second() as f64)
    }

    pub fn peak_mebibytes(&self) -> Result<f64> {
        mebibytes(self.0.id(), "VmHWM:")
    }

    /// Of those that it has just now, together.
    pub fn peak_mebibytes_of_children(&self) -> Result<f64> {
        let own_line = format!("\nPPid:\t{}\n", self.0.id());
        let ids = fs::read_dir("/proc")?.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse::<u32>().ok());
        let is_child =
            |id: &u32| fs::read_to_string(format!("/proc/{id}/status")).is_ok_and(|it| it.contains(&own_line));
        Ok(ids.filter(is_child).filter_map(|id| mebibytes(id, "VmHWM:").ok()).sum())
    }

    pub fn is_running(&mut self) -> Result<bool> {
        Ok(self.0.try_wait()?.is_none())
    }

    /// Waits for it to succeed, and returns what it printed.
    pub fn succeed(mut self) -> Result<String> {
        let printed = std::io::read_to_string(self.0.stdout.take().context("its output has been read")?)?;
        let status = self.0.wait()?;
        ensure!(status.success(), "a child failed: {status}");
        Ok(printed)
    }

    pub fn json(self) -> Result<Value> {
        Ok(serde_json::from_str(&self.succeed()?)?)
    }

    pub fn kill(&mut self) {
        // Either fails only if it has ended already.
        let _ = (self.0.kill(), self.0.wait());
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}

pub fn mebibytes(process_id: u32, field: &str) -> Result<f64> {
    let status = fs::read_to_string(format!("/proc/{process_id}/status"))?;
    let value = status.lines().find_map(|line| line.strip_prefix(field)).context("the kernel does not say")?;
    Ok(value.trim_end_matches("kB").trim().parse::<f64>()? / 1024.0)
}

/// An address on loopback that nothing listens on. It is not 127.0.0.1, from which connections take ports.
pub fn free_address() -> Result<String> {
    Ok(TcpListener::bind((format!("127.0.74.{}", fastrand::u8(2..255)), 0))?.local_addr()?.to_string())
}

pub fn await_listener(address: &str) -> Result<()> {
    wait_until(address, Duration::from_millis(2), || Ok(std::net::TcpStream::connect(address).is_ok()))
}

pub fn wait_until(what: &str, pause: Duration, mut holds: impl FnMut() -> Result<bool>) -> Result<()> {
    let started = Instant::now();
    while !holds()? {
        ensure!(started.elapsed() < PATIENCE, "gave up waiting for {what}");
        sleep(pause);
    }
    Ok(())
}
