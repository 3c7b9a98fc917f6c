//! Imports a live server's log.
//!
//! The log is its own spool: the place in it is saved only once everything before it is acked. After a crash the
//! import goes on from an earlier place, and what it sends twice is counted once.

use std::{
    fs,
    io::{self, Write},
    path::Path,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail};
use matchspool_gamelog::{Checkpoint, Reader, Recognition};
use serde::{Deserialize, Serialize};

use super::{
    outlet::Outlet,
    tail::{Place, Step, Tail},
};
use crate::game_file::{Tally, check_recognized};
use crate::logging::tell;
use crate::match_table::safe;

const POLL_INTERVAL: Duration = Duration::from_millis(200);
const SAVE_INTERVAL: Duration = Duration::from_secs(2);

/// The content of the state file.
#[derive(Deserialize, Serialize)]
struct State {
    format: u32,
    place: Place,
    reader: Checkpoint,
}

/// Runs until the outlet is told to stop, or the log turns out to be another game's.
pub(super) fn run(log: &Path, state_file: &Path, mut reader: Reader, outlet: &Outlet) -> Result<()> {
    let state = load(state_file)?;
    let is_resumed = state.is_some();
    let place = state.map_or_else(Place::default, |state| {
        reader.restore(state.reader);
        state.place
    });
    let cannot_read = || format!("cannot read {}", log.display());
    let mut tail = Tail::open(log, place).with_context(cannot_read)?;
    tracing::info!(log = %log.display(), state = %state_file.display(), "following");

    let mut saver = Saver { path: state_file, unsaved: true, last: None, failing: false };
    let (mut found, mut tally, mut had_result) = (Vec::new(), Tally::default(), false);
    let mut watch =
        Watch { name: safe(&log.display().to_string()), is_known_to_be_a_log: is_resumed, has_complained: false };

    while !outlet.stop.is_cancelled() {
        let step = tail.step().with_context(cannot_read)?;
        match &step {
            Step::Bytes(bytes) => reader.feed(bytes, &mut found),
            Step::NextFile => {
                tracing::info!("the log was rotated");
                reader.next_file(&mut found);
            }
            // One poll later than it could be, since a few more lines of that frame can follow the scoreboard.
            Step::Idle if had_result => reader.report_result(&mut found),
            Step::Idle => {}
        }

        let is_idle = matches!(step, Step::Idle);
        saver.unsaved |= !is_idle || !found.is_empty();
        found.drain(..).inspect(|output| tally.count(output)).try_for_each(|output| outlet.send(&output))?;

        if is_idle {
            watch.complain_once(&reader)?;
        }
        // A place in a file that cannot be read is not saved, so that the next start finds that out again.
        if saver.is_due(is_idle) && watch.check(&reader).is_ok() {
            outlet.flush()?;
            saver.save(&tail, &reader);
        }
        if is_idle {
            had_result = reader.has_result();
            std::thread::sleep(POLL_INTERVAL);
        }
    }

    outlet.flush()?;
    watch.check(&reader)?;
    saver.save(&tail, &reader);
    tell(format_args!("{}: {}", watch.name, tally.describe(reader.summary())));
    Ok(())
}

/// Looks out for a log that cannot be read.
struct Watch {
    name: String,
    /// The import goes on from a saved place, so it need not see a game's line again to know that this is a log.
    is_known_to_be_a_log: bool,
    has_complained: bool,
}

impl Watch {
    fn check(&self, reader: &Reader) -> Result<()> {
        if self.is_known_to_be_a_log && reader.summary().game_lines == 0 {
            return Ok(());
        }
        check_recognized(&self.name, reader.summary())
    }

    /// Fails for another game's log. One in which nothing is recognized may be the console of a server that has yet to
    /// load a map, so that earns an error message, and the import goes on.
    fn complain_once(&mut self, reader: &Reader) -> Result<()> {
        let Err(error) = self.check(reader) else { return Ok(()) };
        if reader.summary().recognition() == Recognition::AnotherGame {
            return Err(error);
        }
        if !std::mem::replace(&mut self.has_complained, true) {
            tracing::error!("so far, {error}");
        }
        Ok(())
    }
}

struct Saver<'a> {
    path: &'a Path,
    unsaved: bool,
    last: Option<Instant>,
    failing: bool,
}

impl Saver<'_> {
    fn is_due(&self, is_idle: bool) -> bool {
        self.unsaved && self.last.map_or(is_idle, |last| last.elapsed() >= SAVE_INTERVAL)
    }

    /// A state that cannot be saved costs only some reading after a restart, so the import goes on.
    fn save(&mut self, tail: &Tail, reader: &Reader) {
        self.last = Some(Instant::now());
        let Some(reader) = reader.checkpoint() else { return };

        let written = write(self.path, &State { format: Checkpoint::FORMAT, place: tail.place().clone(), reader });
        if let (Err(error), false) = (&written, self.failing) {
            tracing::warn!(path = %self.path.display(), %error, "cannot save the place in the log; see --state-file");
        }
        (self.failing, self.unsaved) = (written.is_err(), written.is_err());
    }
}

fn write(path: &Path, state: &State) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;

    let draft = path.with_added_extension("new");
    let mut file = fs::File::create(&draft)?;
    file.write_all(&serde_json::to_vec(state)?)?;
    file.sync_all()?;
    fs::rename(draft, path)
}

fn load(path: &Path) -> Result<Option<State>> {
    #[derive(Deserialize)]
    struct Version {
        format: u32,
    }

    let Ok(bytes) = fs::read(path) else { return Ok(None) };
    let name = path.display();
    match serde_json::from_slice(&bytes) {
        Ok(Version { format }) if format > Checkpoint::FORMAT => {
            bail!("{name} has format {format}, and this release reads up to {}", Checkpoint::FORMAT)
        }
        // It would be overwritten, and a mistyped path could name anything, even the log.
        Err(_) if !bytes.is_empty() && !bytes.starts_with(br#"{"format":"#) => bail!("{name} is not a state file"),
        _ => {}
    }

    let state = serde_json::from_slice(&bytes);
    Ok(state
        .inspect_err(|error| tracing::warn!(%name, %error, "the state file is damaged; reading the whole log"))
        .ok())
}
