//! The tables of sessions, and of what went wrong in them.

use matchspool_model::{
    documents::{Crash, Diagnostic, Session},
    grouping::culprit,
};

use super::common::{as_texts, entries, integer, with_header};
use crate::column::{
    Cells::{Flag, Float, Integer, Text, TextsByName, Time},
    Column,
};

/// The columns of `sessions`.
pub fn sessions() -> Vec<Column<Session>> {
    let own: Vec<Column<Session>> = vec![
        Column::new("environment", "", Text(|it| Some(&it.server.environment))),
        Column::new("labels", "The server's labels.", TextsByName(|it| entries(&it.server.labels))),
        Column::new("start_time", "", Time(|it| Some(it.start_time.unix_us))),
        Column::new("end_time", "Null unless it has shut down cleanly.", Time(|it| Some(it.end_time?.unix_us))),
        Column::new("runs", "How many runs it has had.", Integer(|it| integer(it.run_count))),
        Column::new("tick_rate_hz", "", Float(|it| it.tick_rate_hz)),
        Column::new("os", "", Text(|it| Some(&it.host.as_ref()?.os))),
        Column::new("arch", "", Text(|it| Some(&it.host.as_ref()?.arch))),
        Column::new("cpu", "", Text(|it| Some(&it.host.as_ref()?.cpu))),
        Column::new("cores", "", Integer(|it| integer(it.host.as_ref()?.cores))),
        Column::new("memory_bytes", "The machine's.", Integer(|it| integer(it.host.as_ref()?.memory_bytes))),
        Column::new("context", "What the game says of its host.", TextsByName(|it| as_texts(&it.context))),
        Column::new("sdk", "The sender's name and version.", Text(|it| Some(&it.sdk))),
    ];
    with_header("When it last told of itself.", own)
}

/// The columns of `crashes`.
pub fn crashes() -> Vec<Column<Crash>> {
    let own: Vec<Column<Crash>> = vec![
        Column::new("environment", "", Text(|it| Some(&it.server.environment))),
        Column::new("labels", "The server's labels.", TextsByName(|it| entries(&it.server.labels))),
        Column::new("match_id", "The match or run.", Text(|it| it.run_id.as_deref())),
        Column::new("fingerprint", "The same for all crashes with one cause.", Text(|it| Some(&it.fingerprint))),
        Column::new("reason", "", Text(|it| Some(&it.reason))),
        Column::new("message", "", Text(|it| it.message.as_deref())),
        Column::new("fatal", "Whether the process died of it.", Flag(|it| Some(it.fatal))),
        Column::new("signal", "", Integer(|it| integer(it.signal?))),
        Column::new("exit_code", "", Integer(|it| integer(it.exit_code?))),
        Column::new(
            "function",
            "The function that is most likely at fault.",
            Text(|it| culprit(it)?.function.as_deref()),
        ),
        Column::new("file", "Its file.", Text(|it| culprit(it)?.file.as_deref())),
        Column::new("line", "The line there.", Integer(|it| integer(culprit(it)?.line?))),
    ];
    with_header("", own)
}

/// The columns of `diagnostics`.
pub fn diagnostics() -> Vec<Column<Diagnostic>> {
    let own: Vec<Column<Diagnostic>> = vec![
        Column::new("match_id", "The match or run.", Text(|it| it.run_id.as_deref())),
        Column::new("player_id", "", Text(|it| it.player_id.as_deref())),
        Column::new(
            "severity",
            "`debug`, `info`, `warning`, `error` or `fatal`.",
            Text(|it| Some(it.severity().name())),
        ),
        Column::new("message", "", Text(|it| Some(&it.message))),
        Column::new("tags", "", TextsByName(|it| entries(&it.tags))),
        Column::new("extra", "", TextsByName(|it| as_texts(&it.extra))),
    ];
    with_header("", own)
}
