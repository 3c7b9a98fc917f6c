//! Logs in which each of the game's lines is wrapped in a JSON object: Docker's `json-file`, and `journalctl -o json`.

use serde::Deserialize;

#[derive(Deserialize)]
struct Wrapped {
    #[serde(alias = "MESSAGE")]
    log: String,
    #[serde(default)]
    time: String,
    #[serde(rename = "__REALTIME_TIMESTAMP")]
    unix_microseconds: Option<String>,
    /// It is part of the prefix, so that two servers in one journal stay two.
    #[serde(default, rename = "_PID")]
    process: String,
}

/// Whether a file that starts with `head` is a log with each line wrapped in JSON, and so is for a [`Reader`](crate::Reader).
pub fn is_json_log(head: &str) -> bool {
    // The journal writes its fields in any order, but most of them are its own.
    const JOURNAL_FIELDS: [&str; 5] = ["\"__REALTIME_", "\"__CURSOR\"", "\"_BOOT_ID\"", "\"_SYSTEMD_", "\"MESSAGE\":"];

    let first_line = head.trim_start().lines().next().unwrap_or_default();
    first_line.starts_with(r#"{"log":""#) || JOURNAL_FIELDS.iter().any(|field| first_line.contains(field))
}

/// The game's line in `text`, with what the wrapper tells of it as a prefix. `None` if `text` is no such wrapper.
pub(super) fn unwrap_json(text: &str) -> Option<String> {
    let object = Some(text.trim_start_matches('\u{feff}')).filter(|text| text.starts_with('{'))?;
    let Wrapped { log, time, unix_microseconds, process } = serde_json::from_str(object).ok()?;

    let journal_time = unix_microseconds.and_then(|it| jiff::Timestamp::from_microsecond(it.parse().ok()?).ok());
    let time = journal_time.map_or(time, |time| time.to_string());
    Some(format!("{time} json[{process}]: {log}"))
}
