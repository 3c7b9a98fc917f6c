//! Settings from a Quake-style `.cfg` file, among which the game's other commands are skipped.

use std::{
    fs,
    io::{self, Read},
    path::{Path, PathBuf},
};

use super::{Config, mistake::SettingError};
use crate::ConfigError;

/// Each variable after `sv_telemetry`, in lower case, and the setting that it stands for.
const VARIABLES: &[(&str, &str)] = &[
    ("enabled", "enabled"),
    ("url", "endpoint"),
    ("apikey", "api_key"),
    ("apikeyfile", "api_key_file"),
    ("timeoutms", "timeout_ms"),
    ("events", "match_events"),
    ("maxbatch", "max_spooled_reports"),
    ("namespace", "namespace"),
    ("maxboostms", "max_boost_ms"),
    ("allowplaintext", "allow_plaintext"),
    ("cafile", "ca_file"),
    ("spooldir", "spool_dir"),
    ("serverid", "server_id"),
    ("stacks", "stacks"),
];

const MAX_FILES: usize = 256;
const MAX_FILE_BYTES: u64 = 4 << 20;

impl Config {
    /// Reads the `sv_telemetry*` variables of a server's `.cfg`. Telemetry is off until `sv_telemetryEnabled 1`.
    ///
    /// `exec` is followed, from the folder of `path`, so the key can live in a file of its own. As in the game, a
    /// missing file earns only a warning.
    pub fn from_cfg(path: impl AsRef<Path>) -> Result<Self, ConfigError> {
        let path = path.as_ref();
        let mut reader = Reader {
            config: Self::default().enabled(false),
            folder: path.parent().unwrap_or(Path::new("")),
            open: Vec::new(),
            files_read: 0,
            problems: Vec::new(),
        };
        reader.exec(path).map_err(|error| ConfigError::one(error.to_string()))?;
        ConfigError::unless_empty(reader.problems).map(|()| reader.config)
    }
}

struct Reader<'a> {
    config: Config,
    folder: &'a Path,
    /// The files being read, outermost first.
    open: Vec<PathBuf>,
    files_read: usize,
    problems: Vec<String>,
}

impl Reader<'_> {
    fn exec(&mut self, path: &Path) -> Result<(), SettingError> {
        let text = read_text(path)?;
        self.files_read += 1;
        self.open.push(path.to_owned());
        for (line, words) in commands(&text) {
            if let Err(problem) = self.command(&words) {
                self.problems.push(format!("{}:{line}: {problem}", path.display()));
            }
        }
        self.open.pop();
        Ok(())
    }

    fn command(&mut self, words: &[String]) -> Result<(), SettingError> {
        let [first, rest @ ..] = words else { return Ok(()) };
        match (first.to_ascii_lowercase().as_str(), rest) {
            ("exec" | "execq", [file, ..]) => self.follow(file),
            ("set" | "seta" | "sets" | "setu", [variable, value @ ..]) => self.assign(variable, value),
            _ => self.assign(first, rest),
        }
    }

    fn follow(&mut self, file: &str) -> Result<(), SettingError> {
        let mut path = self.folder.join(file);
        if path.extension().is_none() {
            path.set_extension("cfg");
        }
        if self.open.contains(&path) || self.files_read >= MAX_FILES {
            return Err(SettingError::CircularExec(file.into()));
        }
        if !path.exists() {
            tracing::warn!(path = %path.display(), "skipping an exec of a file that does not exist");
            return Ok(());
        }
        self.exec(&path)
    }

    fn assign(&mut self, variable: &str, value: &[String]) -> Result<(), SettingError> {
        let lower = variable.to_ascii_lowercase();
        let Some(suffix) = lower.strip_prefix("sv_telemetry") else { return Ok(()) };
        let Some((_, name)) = VARIABLES.iter().find(|(known, _)| *known == suffix) else {
            // The name may have a key stuck to it, so only its start is shown.
            tracing::warn!(variable = crate::value::cut(variable, 18), "skipping an unknown telemetry variable");
            return Ok(());
        };

        let value = value.join(" ");
        if value.is_empty() {
            return Ok(());
        }
        let in_variable = |cause| SettingError::InVariable { variable: variable.into(), cause: Box::new(cause) };
        self.config.apply(name, &value).map_err(in_variable)
    }
}

/// Reads a file in any encoding that the services read, and ends each of its lines with `\n`.
pub(super) fn read_text(path: &Path) -> Result<String, SettingError> {
    let bytes = read_bytes(path).map_err(|cause| SettingError::Unreadable { path: path.into(), cause })?;
    Ok(matchspool_proto::text::decode(&bytes).replace("\r\n", "\n").replace('\r', "\n"))
}

fn read_bytes(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    fs::File::open(path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(io::Error::other("it is over 4 MiB"));
    }
    Ok(bytes)
}

/// Splits a script into commands, each with its line number and words.
fn commands(text: &str) -> Vec<(usize, Vec<String>)> {
    let mut commands = Vec::new();
    let mut in_comment = false;
    for (number, mut rest) in (1..).zip(text.lines()) {
        let mut words = Vec::new();
        loop {
            rest = rest.trim_start();
            if in_comment {
                let Some((_, after)) = rest.split_once("*/") else { break };
                (rest, in_comment) = (after, false);
            } else if rest.is_empty() || rest.starts_with("//") {
                break;
            } else if let Some(after) = rest.strip_prefix("/*") {
                (rest, in_comment) = (after, true);
            } else if let Some(after) = rest.strip_prefix(';') {
                commands.push((number, std::mem::take(&mut words)));
                rest = after;
            } else {
                let (word, after) = first_word(rest);
                words.push(word.to_owned());
                rest = after;
            }
        }
        commands.push((number, words));
    }
    commands
}

fn first_word(text: &str) -> (&str, &str) {
    if let Some(quoted) = text.strip_prefix('"') {
        return quoted.split_once('"').unwrap_or((quoted, ""));
    }
    // The slashes of an unquoted URL are no comment.
    let ends_word = |&(at, letter): &(usize, char)| {
        let (before, after) = text.split_at(at);
        letter.is_whitespace() || matches!(letter, ';' | '"') || (after.starts_with("//") && !before.ends_with(':'))
    };
    text.split_at(text.char_indices().find(ends_word).map_or(text.len(), |(at, _)| at))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(files: &[(&str, &[u8])]) -> Result<Config, ConfigError> {
        let folder = tempfile::tempdir().unwrap();
        files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
        Config::from_cfg(folder.path().join(files[0].0))
    }

    #[test]
    fn a_server_cfg_is_read_with_its_secrets() {
        let server =
            b"\xef\xbb\xbfseta sv_telemetryEnabled \"1\" // on\r\nsv_telemetryNamespace Caf\xe9; exec secrets\r\n\
            set SV_TELEMETRYURL https://a.example:7410// first\n/* sv_telemetryEvents 1\n*/ sv_telemetryMaxBatch 8\n\
            exec absent.cfg\nbind x \"sv_telemetryEnabled 0; quit\"";
        let secrets = b"set sv_telemetryApiKey \"0123456789;//abcdef\"";
        let config = read(&[("server.cfg", server), ("secrets.cfg", secrets)]).unwrap();

        assert!(config.tuning.enabled && !config.tuning.match_events);
        assert_eq!(config.places.endpoints, ["https://a.example:7410"]);
        assert_eq!((config.tuning.max_spooled_reports, &*config.tuning.namespace), (8, "Café"));
        assert!(!format!("{config:?}").contains("0123456789"));
        assert_eq!(config.key.unwrap().0, "0123456789;//abcdef");
    }

    #[test]
    fn a_key_file_is_read_as_windows_saves_it_but_not_with_a_comment() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let key = |text: &str| {
            fs::write(&file, text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()).unwrap();
            let mut config = Config::default();
            config.set("api_key_file", file.path().to_str().unwrap()).map(|()| config.key.unwrap().0)
        };

        assert_eq!(key("\u{feff}0123456789abcdef\r\n").unwrap(), "0123456789abcdef");
        assert!(key("\u{feff}# live\r\n0123456789abcdef").unwrap_err().to_string().contains("several lines"));
    }

    #[test]
    fn it_is_off_until_switched_on() {
        assert!(!read(&[("a.cfg", b"sv_telemetryUrl http://localhost")]).unwrap().tuning.enabled);
    }

    #[test]
    fn every_mistake_is_named_with_its_line() {
        let error = read(&[("a.cfg", b"\nsv_telemetryTimeoutMs soon\nexec a.cfg")]).unwrap_err();
        let [timeout, circle] = error.problems() else { panic!("{error}") };
        assert!(timeout.contains("a.cfg:2: sv_telemetryTimeoutMs: \"soon\" is not a whole number"), "{timeout}");
        assert!(circle.ends_with("a.cfg:3: exec a.cfg goes round in a circle"), "{circle}");
    }
}
