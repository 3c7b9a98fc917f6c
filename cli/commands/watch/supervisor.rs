//! Being a game's parent: forwarding signals to it, reaping orphans, and seeing how it ends.
#![allow(unsafe_code, reason = "the standard library can neither send a signal nor reap an orphan")]

use std::{
    io,
    os::unix::process::ExitStatusExt,
    process::{Command, ExitStatus, Stdio},
};

use matchspool_sdk::Exit;
use signal_hook::{
    consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGWINCH},
    iterator::{SignalsInfo, exfiltrator::WithRawSiginfo},
};

use super::{orphans, tail::Tail};

/// Linux's `si_code` for a signal that no process sent, such as a terminal's Ctrl-C.
const FROM_KERNEL: i32 = 0x80;

/// Runs the game to its end, and returns how it ended and the code to exit with.
pub(super) fn run(mut game: Command, watcher: &str) -> io::Result<(Exit, u8)> {
    let caught = [SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGWINCH];
    let mut signals = SignalsInfo::<WithRawSiginfo>::new(caught)?;
    let mut child = game.stderr(Stdio::piped()).spawn()?;
    let (pid, tail) = (child.id() as libc::pid_t, child.stderr.take().map(Tail::follow));

    let mut stops_asked = Vec::new();
    let status = loop {
        if let Some(status) = reap(pid)? {
            break status;
        }
        for info in signals.wait().filter(|info| info.si_signo != SIGCHLD) {
            let number = info.si_signo;
            if matches!(number, SIGTERM | SIGINT) && !stops_asked.contains(&number) {
                stops_asked.push(number);
            }
            // A terminal signals the game as well, and a second Ctrl-C often means "skip the clean-up".
            let reached_it_too = info.si_code == FROM_KERNEL && matches!(number, SIGINT | SIGQUIT | SIGWINCH);
            if !reached_it_too {
                // SAFETY: `kill` takes no pointers. The game is not reaped yet, so the id is still its own.
                unsafe { libc::kill(pid, number) };
            }
        }
    };

    if let Some(signal) = status.signal().filter(|signal| stops_asked.contains(signal)) {
        orphans::stop(watcher, signal);
    }

    let exit = Exit::new(watcher).process_id(child.id()).stderr_tail(&tail.map(Tail::finish).unwrap_or_default());
    let (signal, code) = (status.signal(), status.code().unwrap_or(1));
    let code = signal.map_or(code, |signal| 128 + signal);
    let exit = match signal {
        Some(signal) => exit.signal(signal),
        None => exit.code(code),
    };
    // Ending by the very signal that asked it to stop is no crash. A shell around the game shows that as a code.
    let is_as_asked = stops_asked.contains(&(code - 128)) || (code == 0 && !stops_asked.is_empty());
    let exit = if is_as_asked { exit.as_asked() } else { exit };
    Ok((exit, code as u8))
}

/// Reaps every child that has ended, and returns the game's status if it is among them. PID 1 inherits all orphans.
fn reap(game: libc::pid_t) -> io::Result<Option<ExitStatus>> {
    let mut status = 0;
    loop {
        // SAFETY: `status` is valid to write.
        match unsafe { libc::waitpid(-1, &mut status, libc::WNOHANG) } {
            -1 => return Err(io::Error::last_os_error()),
            0 => return Ok(None),
            pid if pid == game => return Ok(Some(ExitStatus::from_raw(status))),
            _ => {}
        }
    }
}
