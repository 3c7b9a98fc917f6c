//! Reads a file of match reports or a game log, whichever it turns out to be.

use std::{
    fs::File,
    io::{self, Cursor, IsTerminal, Read},
    path::Path,
};

use anyhow::{Context, Result, anyhow, bail};
use flate2::read::MultiGzDecoder;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use matchspool_gamelog::{Output, Reader, Recognition, Summary, is_json_log};
use matchspool_scoring::{Privacy, Report, text};

use crate::{
    logging::tell,
    match_table::safe,
    report_list::{self, Stop},
};

/// What match ids are derived from unless `--server-id` is given. It must be the same on every machine.
pub(crate) const DEFAULT_SERVER_ID: &str = "game-log";

pub(crate) const CHUNK_BYTES: usize = 64 << 10;

/// Once so many mistakes are listed, further invalid reports are only counted.
const LISTED_MISTAKES: usize = 20;

/// An open file, or standard input.
pub(crate) struct GameFile {
    name: String,
    bytes: Box<dyn Read>,
    is_json: bool,
    is_gzip: bool,
    progress: ProgressBar,
}

/// What becomes of a log's last game.
#[derive(Clone, Copy)]
pub(crate) enum Ending {
    /// It is reported as it stands.
    Final,
    /// The log may be read again when it has grown, so the game is reported only if its id is settled.
    MayGrow,
}

/// What a file held.
#[derive(Default)]
pub(crate) struct Tally {
    matches: u64,
    incomplete: u64,
    kills: u64,
}

impl GameFile {
    /// `-` is standard input. gzip is known by its first bytes.
    pub(crate) fn open(path: &Path) -> Result<Self> {
        let is_stdin = path == Path::new("-");
        let name = if is_stdin { "standard input".into() } else { safe(&path.display().to_string()) };
        let cannot_read = || format!("cannot read {name}");

        let (source, progress): (Box<dyn Read>, _) = if is_stdin {
            (Box::new(io::stdin()), ProgressBar::hidden())
        } else {
            let file = File::open(path).with_context(cannot_read)?;
            let progress = progress_bar(file.metadata().with_context(cannot_read)?.len());
            (Box::new(progress.wrap_read(file)), progress)
        };

        let (head, mut bytes) = peek(source).with_context(cannot_read)?;
        let mut is_json = starts_like_json(&head);
        let is_gzip = head.starts_with(&[0x1f, 0x8b]);
        if is_gzip {
            let (head, unpacked) = peek(Box::new(MultiGzDecoder::new(bytes))).with_context(cannot_read)?;
            (is_json, bytes) = (starts_like_json(&head), unpacked);
        }
        Ok(Self { name, bytes, is_json, is_gzip, progress })
    }

    pub(crate) fn is_plain_log(&self) -> bool {
        !self.is_json && !self.is_gzip
    }

    /// Hides the progress bar while something is printed.
    pub(crate) fn progress(&self) -> ProgressBar {
        self.progress.clone()
    }

    /// Gives everything in the file to `take`, and prints a summary of a log. Where a part of the file is bad, the
    /// rest is still given, and the error comes last.
    pub(crate) fn read(
        mut self,
        server_id: &str,
        privacy: &Privacy,
        ending: Ending,
        mut take: impl FnMut(Output) -> Result<()>,
    ) -> Result<()> {
        let result = if self.is_json {
            self.read_reports(privacy, &mut take)
        } else {
            self.read_log(Reader::new(server_id, privacy.clone()), ending, &mut take)
        };
        self.progress.finish_and_clear();
        result
    }

    /// One report, a list of them, or several one after another.
    fn read_reports(&mut self, privacy: &Privacy, take: &mut impl FnMut(Output) -> Result<()>) -> Result<()> {
        let name = &self.name;
        let (mut mistakes, mut unlisted, mut reports) = (Vec::new(), 0, 0);
        let outcome = report_list::read(&mut self.bytes, |value| {
            reports += 1;
            let error = match Report::from_value(value, privacy) {
                Ok(report) => return take(Output::Match(report)),
                Err(error) => error,
            };
            if mistakes.len() < LISTED_MISTAKES {
                mistakes.extend(error.errors().iter().map(|error| (Some(reports), error.to_string())));
            } else {
                unlisted += 1;
            }
            Ok(())
        });
        if unlisted > 0 {
            mistakes.push((None, format!("and {}", counted(unlisted, "more invalid report", "more invalid reports"))));
        }
        match outcome {
            Ok(()) => {}
            Err(Stop::Invalid(cause)) => mistakes.push((None, cause)),
            Err(Stop::Unreadable(error)) if reports == 0 => bail!("cannot read {name}: {error}"),
            Err(Stop::Unreadable(error)) => bail!("cannot read {name} past report {reports}: {error}"),
            Err(Stop::Taker(error)) => return Err(error),
        }

        let line = |(report, mistake): &(Option<u64>, String)| match report.filter(|_| reports > 1) {
            Some(number) => format!("\n  report {number}: {}", safe(mistake)),
            None => format!("\n  {}", safe(mistake)),
        };
        if !mistakes.is_empty() {
            bail!("{name} is not a valid match report:{}", mistakes.iter().map(line).collect::<String>());
        }
        Ok(())
    }

    fn read_log(
        &mut self,
        mut reader: Reader,
        ending: Ending,
        take: &mut impl FnMut(Output) -> Result<()>,
    ) -> Result<()> {
        let (mut chunk, mut found, mut tally) = (vec![0; CHUNK_BYTES], Vec::new(), Tally::default());

        let outcome = loop {
            match self.bytes.read(&mut chunk) {
                Ok(0) => break Ok(()),
                Ok(length) => reader.feed(&chunk[..length], &mut found),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => break Err(error),
            }
            found.drain(..).inspect(|output| tally.count(output)).try_for_each(&mut *take)?;
        };

        match ending {
            Ending::Final => reader.finish(&mut found),
            Ending::MayGrow => reader.suspend(&mut found),
        }
        found.into_iter().inspect(|output| tally.count(output)).try_for_each(take)?;

        let (name, summary) = (&self.name, reader.summary());
        self.progress.finish_and_clear();
        let verdict = match (summary.recognition(), ending) {
            (Recognition::Empty, Ending::Final) => {
                Err(anyhow!("{name} is empty: it is neither a match report nor a game log"))
            }
            (Recognition::Recognized, _)
                if tally.matches == 0 && !summary.held_back && summary.with_other_prefix > 0 =>
            {
                let first = summary.first_unreadable.first().unwrap_or(&1);
                Err(anyhow!(
                    "{name} has no match that can be read: the text before its lines changes, from line {first} on"
                ))
            }
            _ => check_recognized(name, summary),
        };
        if verdict.is_ok() {
            tell(format_args!("{name}: {}", tally.describe(summary)));
        }
        outcome.with_context(|| format!("cannot read {name} past line {}", summary.lines))?;
        verdict
    }
}

/// Fails if what has been read of the file `name` is no log that the reader understands.
pub(crate) fn check_recognized(name: &str, log: &Summary) -> Result<()> {
    let cause = match log.recognition() {
        Recognition::Empty | Recognition::Recognized => return Ok(()),
        Recognition::AnotherGame => "is another game's log, which cannot be read: only the Quake 3 family's logs can",
        _ => "is neither a match report (JSON) nor a game log (Quake 3 family): nothing in it was recognized as play",
    };
    bail!(
        "{name} {cause}. Any game can send its matches by HTTP ingest, with POST /v1/matches; see docs/http-ingest.md"
    )
}

impl Tally {
    pub(crate) fn count(&mut self, output: &Output) {
        match output {
            Output::Match(report) => {
                self.matches += 1;
                self.incomplete += u64::from(!report.is_complete());
            }
            Output::Kill(_) => self.kills += 1,
            _ => {}
        }
    }

    /// The closing summary.
    pub(crate) fn describe(&self, log: &Summary) -> String {
        let mut text = counted(self.matches, "match", "matches");
        if self.incomplete > 0 {
            text += &format!(" ({} incomplete)", self.incomplete);
        }
        text += &format!(" and {} in {}", counted(self.kills, "kill", "kills"), counted(log.lines, "line", "lines"));

        if log.unreadable > 0 {
            let numbers: Vec<String> = log.first_unreadable.iter().map(u64::to_string).collect();
            let more = if log.unreadable > numbers.len() as u64 { ", …" } else { "" };
            let skipped = counted(log.unreadable, "unreadable line", "unreadable lines");
            text += &format!("; skipped {skipped} (line {}{more})", numbers.join(", "));
        }
        if log.with_other_prefix > 0 {
            let count = log.with_other_prefix;
            text += &format!(", {count} of them with another prefix than their game, as if from a second server");
        }
        if self.matches == 0 && log.warm_up_kills > 0 {
            text += &format!("; {} in warm-up, which does not count", counted(log.warm_up_kills, "kill", "kills"));
        }
        if log.held_back {
            text += "; the last game is held back until the log shows more of it";
        }
        text
    }
}

fn counted(count: u64, one: &str, many: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { many })
}

/// The first bytes, and a reader that still starts with them.
fn peek(mut source: Box<dyn Read>) -> io::Result<(Vec<u8>, Box<dyn Read>)> {
    let mut head = Vec::new();
    source.by_ref().take(512).read_to_end(&mut head)?;
    Ok((head.clone(), Box::new(Cursor::new(head).chain(source))))
}

/// A console log can start with `[`, but not with `[{`. JSON behind a comment or a code fence counts, so that the
/// error points at that. A log whose lines Docker or journald has wrapped in JSON does not.
fn starts_like_json(head: &[u8]) -> bool {
    let head = text::decode(head);
    let head = head.trim_start();
    let is_wrapped = ["//", "/*", "```"].iter().any(|opening| head.starts_with(opening)) && head.contains("\":");
    let is_bare = head.strip_prefix('[').map_or(head, str::trim_start).starts_with('{');
    is_wrapped || (is_bare && !is_json_log(head))
}

fn progress_bar(length: u64) -> ProgressBar {
    if !io::stderr().is_terminal() {
        return ProgressBar::hidden();
    }
    let style = ProgressStyle::with_template("{wide_bar} {bytes}/{total_bytes}  {bytes_per_sec}  {eta}");
    ProgressBar::new(length)
        .with_finish(ProgressFinish::AndClear)
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
}
