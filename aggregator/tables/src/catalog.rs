//! The one list of the tables.

use std::collections::BTreeMap;

use matchspool_model::segments::{AttributeType, SegmentKind};

use crate::{
    column::{Column, Heading},
    definitions, events,
};

/// A table that every project has. It also has an `event.NAME` for each name that its events have.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, prost::Enumeration)]
#[allow(missing_docs, reason = "`about` says what each has")]
pub enum Table {
    Events = 0,
    Matches = 1,
    MatchPlayers = 2,
    Ratings = 3,
    Runs = 4,
    Encounters = 5,
    Heartbeats = 6,
    Spikes = 7,
    Hangs = 8,
    LongTasks = 9,
    Crashes = 10,
    Diagnostics = 11,
    Sessions = 12,
    Merges = 13,
}

/// What the names of the tables of single events begin with, before the dot.
pub const EVENT_SCHEMA: &str = "event";

/// By event name: the attributes that have a column in its table.
pub type EventTables = BTreeMap<String, BTreeMap<String, AttributeType>>;

/// The words that a game might well call an attribute, and that SQL does not take as a name without quotes.
const RESERVED_WORDS: &str = "all and any array as between by case cast collate cross cube current_catalog current_date current_time \
    current_timestamp current_user distinct div else end except exclude exists explain false fetch for format from full group grouping having \
    ilike in inner intersect interval into is join lambda lateral left like limit localtime localtimestamp minus natural not null offset on or order outer prior qualify returning right rollup select session_user \
    set settings some sort struct table then top trim true union unnest user using value values view when where window with xor";

/// Whether `name`, in any case, is a word that SQL keeps for itself.
pub fn is_reserved(name: &str) -> bool {
    RESERVED_WORDS.split_whitespace().any(|word| word.eq_ignore_ascii_case(name))
}

/// A name as a statement must have it.
pub fn as_written(name: &str) -> String {
    let is_plain = name.starts_with(|first: char| first.is_ascii_lowercase() || first == '_')
        && name.chars().all(|letter| letter.is_ascii_lowercase() || letter.is_ascii_digit() || letter == '_')
        && !is_reserved(name);
    if is_plain { name.into() } else { format!("\"{}\"", name.replace('"', "\"\"")) }
}

/// The table of the events called `name`, as a statement must have it.
pub fn event_table_name(name: &str) -> String {
    format!("{EVENT_SCHEMA}.{}", as_written(name))
}

impl Table {
    /// Every table, in the order in which they are shown.
    pub const ALL: [Self; 14] = [
        Self::Events,
        Self::Matches,
        Self::MatchPlayers,
        Self::Ratings,
        Self::Merges,
        Self::Runs,
        Self::Encounters,
        Self::Heartbeats,
        Self::Spikes,
        Self::Hangs,
        Self::LongTasks,
        Self::Crashes,
        Self::Diagnostics,
        Self::Sessions,
    ];

    /// The one with this [`name`](Self::name).
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|table| table.name() == name)
    }

    /// Its name in SQL.
    pub fn name(self) -> &'static str {
        self.name_and_about().0
    }

    /// What it has a row for.
    pub fn about(self) -> &'static str {
        self.name_and_about().1
    }

    /// Its columns.
    pub fn headings(self) -> Vec<Heading> {
        fn of<R>(columns: &[Column<R>]) -> Vec<Heading> {
            columns.iter().map(Column::heading).collect()
        }
        let of_frames_without = |unused: &[&str]| {
            let mut headings = of(&definitions::frame_details());
            headings.retain(|heading| heading.name != "kind" && !unused.contains(&heading.name.as_str()));
            headings
        };
        match self {
            Self::Events => events::headings(&BTreeMap::new()),
            Self::Matches => of(&definitions::matches()),
            Self::MatchPlayers => of(&definitions::match_players()),
            Self::Ratings => of(&definitions::ratings()),
            Self::Merges => of(&definitions::merges()),
            Self::Runs => of(&definitions::runs()),
            Self::Encounters => of(&definitions::encounters()),
            Self::Heartbeats => of(&definitions::heartbeats()),
            Self::Spikes => of_frames_without(&["report", "name"]),
            Self::Hangs => of_frames_without(&["frame", "busy_ms", "passes_ms", "name"]),
            Self::LongTasks => of_frames_without(&["frame", "busy_ms", "passes_ms", "report"]),
            Self::Crashes => of(&definitions::crashes()),
            Self::Diagnostics => of(&definitions::diagnostics()),
            Self::Sessions => of(&definitions::sessions()),
        }
    }

    /// The kind of segment that its rows are sealed into. The other tables are read from the store.
    pub fn segment_kind(self) -> Option<SegmentKind> {
        match self {
            Self::Events => Some(SegmentKind::Events),
            Self::Heartbeats => Some(SegmentKind::Heartbeats),
            _ => self.frame_kind().map(|_| SegmentKind::Frames),
        }
    }

    /// The `kind` of the frame details that it has, if it has any.
    pub fn frame_kind(self) -> Option<&'static str> {
        match self {
            Self::Spikes => Some("spike"),
            Self::Hangs => Some("hang"),
            Self::LongTasks => Some("long_task"),
            _ => None,
        }
    }

    fn name_and_about(self) -> (&'static str, &'static str) {
        match self {
            Self::Events => ("events", "Each event, whatever its name."),
            Self::Matches => ("matches", "Each match, as its latest revision has it."),
            Self::MatchPlayers => ("match_players", "Each player of each match."),
            Self::Ratings => ("ratings", "Each player's rating in each mode, as it is now."),
            Self::Merges => {
                ("merges", "Each id that was merged into another. Only `ratings` has the two as one player.")
            }
            Self::Runs => ("runs", "Each run, as its latest summary has it."),
            Self::Encounters => ("encounters", "Each encounter with an enemy."),
            Self::Heartbeats => ("heartbeats", "Each heartbeat, until it is rolled up."),
            Self::Spikes => ("spikes", "Each frame that was far over its budget."),
            Self::Hangs => ("hangs", "Each report of a loop that has stopped ticking."),
            Self::LongTasks => ("long_tasks", "Each piece of blocking work that a game has reported."),
            Self::Crashes => ("crashes", "Each crash."),
            Self::Diagnostics => ("diagnostics", "Each message for the game's developers."),
            Self::Sessions => ("sessions", "Each start of the SDK."),
        }
    }
}
