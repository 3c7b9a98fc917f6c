//! Counting records by kind, and the names under which counts are shown.

use crate::v1::{DropReason, KindCount, Priority, RecordKind, Records};

impl Records {
    /// How many records of each kind there are, leaving out kinds with none.
    pub fn counts(&self) -> Vec<KindCount> {
        let in_blocks: usize = self.event_blocks.iter().map(|block| block.time_deltas_us.len()).sum();
        [
            (RecordKind::Event, in_blocks + self.events.len()),
            (RecordKind::Heartbeat, self.heartbeats.len()),
            (RecordKind::Session, self.sessions.len()),
            (RecordKind::MatchRecord, self.match_logs.iter().map(|log| log.records.len()).sum()),
            (RecordKind::MatchReport, self.match_reports.len()),
            (RecordKind::Run, self.runs.len()),
            (RecordKind::FrameDetail, self.frame_details.len()),
            (RecordKind::Crash, self.crashes.len()),
            (RecordKind::Diagnostic, self.diagnostics.len()),
            (RecordKind::Encounter, self.encounters.len()),
        ]
        .into_iter()
        .filter(|&(_, count)| count > 0)
        .map(|(kind, count)| KindCount { kind: kind.into(), count: count as u64 })
        .collect()
    }

    /// The string behind a dictionary reference, or `None` if it points past the end.
    pub fn lookup(&self, reference: u32) -> Option<&str> {
        match reference.checked_sub(1) {
            None => Some(""),
            Some(index) => self.dictionary.get(index as usize).map(String::as_str),
        }
    }
}

impl RecordKind {
    /// The class of batch in which records of this kind travel.
    pub fn priority(self) -> Priority {
        match self {
            Self::Unspecified | Self::Event | Self::FrameDetail | Self::Encounter => Priority::Events,
            Self::Heartbeat | Self::Diagnostic => Priority::Heartbeats,
            Self::Session | Self::MatchRecord | Self::MatchReport | Self::Run | Self::Crash => Priority::Results,
        }
    }
}

/// The name of a record kind, such as `match_report`, or `unknown_42` for one that this release does not know.
pub fn kind_name(kind: i32) -> String {
    short_name(RecordKind::try_from(kind).ok().map(|kind| kind.as_str_name()), "RECORD_KIND_", kind)
}

/// The name of a drop reason, such as `too_old`, or `unknown_42` for one that this release does not know.
pub fn reason_name(reason: i32) -> String {
    short_name(DropReason::try_from(reason).ok().map(|reason| reason.as_str_name()), "DROP_REASON_", reason)
}

fn short_name(full: Option<&str>, prefix: &str, number: i32) -> String {
    match full.and_then(|full| full.strip_prefix(prefix)) {
        Some(name) => name.to_ascii_lowercase(),
        None => format!("unknown_{number}"),
    }
}
