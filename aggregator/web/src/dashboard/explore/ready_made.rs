//! The views that most games want. Each goes by the names that the SDK and the manual use.

use matchspool_tables::catalog::event_table_name;

use super::{
    catalog::Catalog,
    question::{Chart, Scope},
    statement::where_clause,
};

/// What games call the stages of a run, in the order in which they are looked for.
const STAGES: [&str; 6] = ["floor", "level", "stage", "wave", "round", "depth"];

pub(super) struct View {
    /// What the address calls it.
    pub(super) name: &'static str,
    pub(super) label: &'static str,
    pub(super) chart: Chart,
    /// What it shows, and how to read it.
    pub(super) about: &'static str,
    /// What a game must send for it to show anything.
    pub(super) needs: &'static str,
    /// Whether its link puts the two latest builds side by side.
    pub(super) compares_builds: bool,
    /// It gives `None` if the project lacks an event that the statement would name.
    pub(super) sql: fn(&Catalog, &Scope) -> Option<String>,
}

const ABOUT_RATES: &str = "The line through a bar is where the true rate lies, with 95% confidence. The upright mark is what chance \
    alone would give, so a line that is clear of the mark is a real difference.";

pub(super) const VIEWS: [View; 8] = [
    View {
        name: "weapons",
        label: "Weapon balance",
        chart: Chart::Bars,
        about: "How often players win, by the weapon that they killed with most in the match.",
        needs: "events with a weapon attribute, such as kill, from the players of matches",
        compares_builds: true,
        sql: weapons,
    },
    View {
        name: "characters",
        label: "Character balance",
        chart: Chart::Bars,
        about: "How often players win, by the character that they played as.",
        needs: "matches whose players have a character",
        compares_builds: false,
        sql: |_, scope| Some(win_rates_by("character", scope)),
    },
    View {
        name: "loadouts",
        label: "Loadouts",
        chart: Chart::Bars,
        about: "How often players win, by the loadout that they picked.",
        needs: "matches whose players have a loadout",
        compares_builds: false,
        sql: |_, scope| Some(win_rates_by("loadout", scope)),
    },
    View {
        name: "cars",
        label: "Cars",
        chart: Chart::Bars,
        about: "How often players win, by the car that they drove.",
        needs: "matches whose players have a car",
        compares_builds: false,
        sql: |_, scope| Some(win_rates_by("car", scope)),
    },
    View {
        name: "funnel",
        label: "Funnel of runs",
        chart: Chart::Bars,
        about: "The share of the ended runs that got as far as each stage, and how many ended there.",
        needs: "runs with a statistic called floor, level, stage, wave, round or depth",
        compares_builds: false,
        sql: |_, scope| Some(funnel(scope)),
    },
    View {
        name: "deaths",
        label: "Causes of death",
        chart: Chart::Bars,
        about: "What players die of.",
        needs: "death events with a cause, or runs that end with a cause of death",
        compares_builds: false,
        sql: |catalog, scope| Some(causes_of_death(catalog, scope)),
    },
    View {
        name: "returning",
        label: "Returning players",
        chart: Chart::Line,
        about: "Each day's players, by whether they had played on an earlier day. Days are UTC, and on the first that is kept \
                everyone is new.",
        needs: "matches, runs or events that have a player",
        compares_builds: false,
        sql: |_, scope| Some(returning_players(scope)),
    },
    View {
        name: "load",
        label: "Frame time by players",
        chart: Chart::Line,
        about: "The frames of all heartbeats with the same number of players, merged. Work is the part of a frame that was not \
                spent waiting.",
        needs: "heartbeats with a player count",
        compares_builds: false,
        sql: |_, scope| Some(frame_time_by_players(scope)),
    },
];

impl View {
    /// How to read its chart, if that needs saying.
    pub(super) fn key(&self) -> Option<&'static str> {
        ["weapons", "characters", "loadouts", "cars"].contains(&self.name).then_some(ABOUT_RATES)
    }
}

/// What goes in front of a list of columns when builds stand side by side.
fn build_first(scope: &Scope) -> &'static str {
    if scope.compares_builds() { "build, " } else { "" }
}

fn where_also(scope: &Scope, condition: &str) -> String {
    where_clause(&[vec![condition.into()], scope.conditions()].concat())
}

/// The same, for within a `with`.
fn inner_where(scope: &Scope, condition: &str) -> String {
    format!("where {}", [vec![condition.into()], scope.conditions()].concat().join(" and "))
}

/// The players of the matches that count, each with the share of their match's players that won.
fn seats(scope: &Scope, picked: &str) -> String {
    format!(
        "with seats as (
  select match_id, build, {picked}, won, avg(won::int) over (partition by match_id) as chance
  from match_players {}
)",
        inner_where(scope, "won is not null")
    )
}

/// `rows` has a `won`, a `chance` and a `choice` for each player of each match.
fn win_rates(choice: &str, rows: &str, scope: &Scope) -> String {
    let build = build_first(scope);
    format!(
        "select {build}{choice},
       avg(won::int) as win_rate,
       rate_low(sum(won::int), count(*)) as low,
       rate_high(sum(won::int), count(*)) as high,
       avg(chance) as chance,
       count(*) as played
from {rows}
group by {build}{choice}
order by win_rate desc
limit 100"
    )
}

fn win_rates_by(column: &str, scope: &Scope) -> String {
    format!("{}\n{}", seats(scope, column), win_rates(column, &format!("seats\nwhere {column} is not null"), scope))
}

/// Kills say more about a weapon than shots do, so other events count only in a game that has none.
fn weapons(catalog: &Catalog, scope: &Scope) -> Option<String> {
    let armed: Vec<&str> = catalog.events_with(&["weapon"]).collect();
    let kills: Vec<&str> = armed
        .iter()
        .copied()
        .filter(|name| ["kill", "frag"].iter().any(|it| name.to_lowercase().contains(it)))
        .collect();
    let events = Some(if kills.is_empty() { armed } else { kills }).filter(|events| !events.is_empty())?;
    let select = |event| {
        format!("  select match_id, player_id, weapon::text as weapon, weight from {}", event_table_name(event))
    };
    Some(format!(
        "{}, uses as (
{}
), favourites as (
  select match_id, player_id, weapon,
         row_number() over (partition by match_id, player_id order by sum(weight) desc, weapon) as choice
  from uses where weapon is not null group by match_id, player_id, weapon
)
{}",
        seats(scope, "player_id"),
        events.into_iter().map(select).collect::<Vec<_>>().join("\n  union all\n"),
        win_rates("weapon", "seats join favourites using (match_id, player_id)\nwhere choice = 1", scope)
    ))
}

fn funnel(scope: &Scope) -> String {
    let (build, stage) = (build_first(scope), STAGES.map(|name| format!("stats['{name}']")).join(", "));
    let each_build = if scope.compares_builds() { "partition by build " } else { "" };
    format!(
        "with ends as (
  select {build}coalesce({stage}) as stage, count(*)::double as ended_here
  from runs {}
  group by {build}stage
)
select {build}stage,
       sum(ended_here) over ({each_build}order by stage desc) / sum(ended_here) over ({}) as reached_share,
       ended_here,
       ended_here / sum(ended_here) over ({each_build}order by stage desc) as end_rate
from ends
where stage is not null
order by stage
limit 100",
        inner_where(scope, "ended"),
        each_build.trim_end(),
    )
}

fn causes_of_death(catalog: &Catalog, scope: &Scope) -> String {
    let build = build_first(scope);
    let each_build = if scope.compares_builds() { "partition by build" } else { "" };
    let (cause, deaths, table) = match catalog.events_with(&["cause"]).any(|event| event == "death") {
        true => ("cause", "sum(weight)", "event.death"),
        false => ("cause_of_death", "count(*)", "runs"),
    };
    format!(
        "select {build}{cause},
       {deaths}::double / sum({deaths}) over ({each_build}) as share,
       {deaths} as deaths
from {table}{}
group by {build}{cause}
order by share desc
limit 100",
        where_also(scope, &format!("{cause} is not null"))
    )
}

/// Whoever played before the period, or on another build, is not new for that.
fn returning_players(scope: &Scope) -> String {
    let build = build_first(scope);
    let conditions = scope.conditions();
    format!(
        "with visits as (
  select player_id, build, date_trunc('day', time) as day, max(time) as time from (
    select player_id, build, time from match_players where not is_bot
    union all select player_id, build, time from runs
    union all select player_id, build, time from events
  ) where player_id is not null group by 1, 2, 3
), days as (
  select *, min(day) over (partition by player_id) as first_day from visits
)
select {build}day,
       count(distinct player_id) filter (where day > first_day) as returned,
       count(distinct player_id) filter (where day = first_day) as new
from days{}
group by {build}day
order by day",
        where_clause(&conditions)
    )
}

fn frame_time_by_players(scope: &Scope) -> String {
    let build = build_first(scope);
    format!(
        "select {build}player_count,
       percentile_ms(frame_time, 0.99) as frame_p99_ms,
       percentile_ms(busy_time, 0.99) as work_p99_ms,
       percentile_ms(busy_time, 0.5) as work_median_ms
from heartbeats{}
group by {build}player_count
order by player_count",
        where_also(scope, "player_count is not null and not secondary")
    )
}
