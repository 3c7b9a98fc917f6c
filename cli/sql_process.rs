//! This program as the process that runs one statement of SQL for an aggregator.

use std::{
    path::PathBuf,
    process::{Command, ExitCode},
};

/// The one argument under which the program is that. No user gives it, so it is no command of theirs.
const ARGUMENT: &str = "--run-one-statement";

/// The command that starts such a process.
pub(crate) fn command() -> Command {
    // An upgrade may have replaced the file that this program was started from, and Linux still has the one that runs.
    let own_program =
        if cfg!(target_os = "linux") { Ok(PathBuf::from("/proc/self/exe")) } else { std::env::current_exe() };
    let mut command = Command::new(own_program.unwrap_or_default());
    #[cfg(unix)]
    std::os::unix::process::CommandExt::arg0(&mut command, "matchspool");
    // The limit on memory counts what the allocator reserves, which would otherwise be a gibibyte at a time.
    command.arg(ARGUMENT).env("MIMALLOC_ARENA_RESERVE", "32MiB");
    command
}

/// Runs a statement, if that is what the program was started for.
pub(crate) fn run_if_asked() -> Option<ExitCode> {
    let is_asked = std::env::args_os().skip(1).eq([ARGUMENT]);
    is_asked.then(|| {
        matchspool_sql::run().map_or_else(|error| crate::failure::Failure::from(error).report(), |()| ExitCode::SUCCESS)
    })
}
