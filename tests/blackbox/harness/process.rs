//! Child processes, which never outlive their test.

use std::{
    io::{BufRead, BufReader, Read},
    process::{Child, ChildStdin, Command, ExitStatus, Stdio},
    sync::{Arc, Mutex},
    thread::JoinHandle,
};

use super::{KEY, LINK_KEY, eventually};

/// The binary with `args`, the tests' keys, and none of the developer's own settings.
pub(crate) fn matchspool(args: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_matchspool"));
    for (name, _) in std::env::vars_os() {
        if ["MATCHSPOOL_", "OTEL_"].iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
            command.env_remove(name);
        }
    }
    command.args(args).env("MATCHSPOOL_API_KEY", KEY).env("MATCHSPOOL_LINK_KEY", LINK_KEY).stdin(Stdio::null());
    command
}

#[derive(Debug)]
pub(crate) struct Output {
    /// `None` if a signal ended it.
    pub(crate) code: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

/// Runs `command` to its end.
pub(crate) fn run(command: &mut Command) -> Output {
    Process::start(command).finish()
}

pub(crate) struct Process {
    child: Child,
    stdout: Arc<Mutex<String>>,
    stderr: Arc<Mutex<String>>,
    readers: Vec<JoinHandle<()>>,
}

impl Process {
    pub(crate) fn start(command: &mut Command) -> Self {
        let spawned = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let mut child = spawned.unwrap_or_else(|error| panic!("cannot run {:?}: {error}", command.get_program()));
        let (stdout, stderr) = (Arc::default(), Arc::default());
        let readers =
            vec![collect(child.stdout.take().unwrap(), &stdout), collect(child.stderr.take().unwrap(), &stderr)];
        Self { child, stdout, stderr, readers }
    }

    pub(crate) fn stdout(&self) -> String {
        self.stdout.lock().unwrap().clone()
    }

    pub(crate) fn stderr(&self) -> String {
        self.stderr.lock().unwrap().clone()
    }

    /// The input of a process that was started with a pipe for it.
    pub(crate) fn stdin(&mut self) -> ChildStdin {
        self.child.stdin.take().unwrap()
    }

    /// Has its allocations fail past so many `bytes`. These count what it has reserved too, such as its threads' stacks.
    #[cfg(target_os = "linux")]
    pub(crate) fn cap_memory(&self, bytes: u64) {
        rlimit::prlimit(self.child.id().cast_signed(), rlimit::Resource::DATA, Some((bytes, bytes)), None).unwrap();
    }

    /// The most memory that it has held at once, less the files that it has mapped.
    #[cfg(target_os = "linux")]
    pub(crate) fn peak_memory_bytes(&self) -> u64 {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.child.id())).unwrap();
        let bytes = |field: &str| {
            let size = status.lines().find_map(|line| line.strip_prefix(field)).unwrap();
            size.trim().trim_end_matches(" kB").parse::<u64>().unwrap() << 10
        };
        // How much of the binary's own code is mapped depends on the page cache, and it can be 50 MiB.
        bytes("VmHWM:") - bytes("RssFile:")
    }

    /// How many processes it has started that are still there.
    #[cfg(target_os = "linux")]
    pub(crate) fn children(&self) -> usize {
        let own_line = format!("\nPPid:\t{}\n", self.child.id());
        let statuses = std::fs::read_dir("/proc").unwrap().map(|entry| entry.unwrap().path().join("status"));
        statuses.filter(|path| std::fs::read_to_string(path).is_ok_and(|status| status.contains(&own_line))).count()
    }

    /// Waits for a line on stderr that contains `text`, and returns it.
    #[track_caller]
    pub(crate) fn await_log(&mut self, text: &str) -> String {
        eventually(text, || {
            let ended = self.has_ended() && self.readers.iter().all(JoinHandle::is_finished);
            let line = self.stderr().lines().find(|line| line.contains(text)).map(str::to_owned);
            assert!(line.is_some() || !ended, "it ended without logging {text:?}");
            line
        })
    }

    /// The URL of the listener `grpc`, `http`, `intake` or `api`, once it is up.
    #[track_caller]
    pub(crate) fn url(&mut self, listener: &str) -> String {
        let line = self.await_log(&format!("listening listener=\"{listener}\""));
        line.rsplit('"').nth(1).unwrap().to_owned()
    }

    /// Sends a signal by its name, such as `TERM`.
    pub(crate) fn signal(&self, name: &str) {
        let script = format!("kill -{name} {}", self.child.id());
        assert!(Command::new("sh").args(["-c", &script]).status().unwrap().success());
    }

    /// `kill -9`.
    pub(crate) fn kill(&mut self) {
        let _ = self.child.kill();
        self.child.wait().unwrap();
    }

    pub(crate) fn has_ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    /// Waits for it to end by itself.
    #[track_caller]
    pub(crate) fn finish(&mut self) -> Output {
        let status: ExitStatus = eventually("the process to end", || self.child.try_wait().unwrap());
        self.readers.drain(..).for_each(|reader| reader.join().unwrap());
        Output { code: status.code(), stdout: self.stdout(), stderr: self.stderr() }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() {
            let log = self.stderr();
            eprintln!(
                "--- the end of process {}'s stderr:\n{}",
                self.child.id(),
                &log[log.ceil_char_boundary(log.len().saturating_sub(4000))..]
            );
        }
    }
}

fn collect(pipe: impl Read + Send + 'static, into: &Arc<Mutex<String>>) -> JoinHandle<()> {
    let into = into.clone();
    std::thread::spawn(move || {
        for line in BufReader::new(pipe).split(b'\n').map_while(Result::ok) {
            *into.lock().unwrap() += &(String::from_utf8_lossy(&line) + "\n");
        }
    })
}
