//! What a report says of the server and its settings.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::text::{Info, Line, plain_name, unix_seconds};

/// What is kept of `InitGame:`. The rest of that line can hold an administrator's contacts.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub(crate) struct Header {
    /// The log has the game's `InitGame:`.
    pub(super) was_seen: bool,
    pub(super) server: BTreeMap<String, String>,
    pub(super) settings: BTreeMap<String, i32>,
    pub(super) start_unix_seconds: Option<i64>,
}

impl Header {
    pub(crate) fn new(first_line: &Line<'_>, was_seen: bool) -> Self {
        Self { was_seen, start_unix_seconds: first_line.date, ..Self::default() }
    }

    pub(crate) fn map(&self) -> Option<&str> {
        self.server.get("map").map(String::as_str)
    }

    pub(crate) fn read(&mut self, info: Info<'_>) {
        let server = [("name", "sv_hostname"), ("map", "mapname"), ("build", "version")]
            .into_iter()
            .filter_map(|(field, key)| Some((field.to_owned(), plain_name(info.get(key)?))));
        let settings = ["g_gametype", "fraglimit", "capturelimit", "timelimit"]
            .into_iter()
            .filter_map(|key| Some((key.to_owned(), info.number(key)?)));

        (self.server, self.settings) = (server.collect(), settings.collect());
        info.get("g_timestamp").and_then(unix_seconds).into_iter().for_each(|start| self.set_start(start));
    }

    /// A date before the game's first line goes first, since it can have a zone.
    pub(crate) fn set_start(&mut self, unix_seconds: i64) {
        self.start_unix_seconds.get_or_insert(unix_seconds);
    }

    pub(crate) fn has_settings(&self) -> bool {
        self.was_seen || !self.settings.is_empty()
    }
}
