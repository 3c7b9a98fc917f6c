//! The views that most games want. Each goes by the names that the SDK and the manual use.

use matchspool_tables::{catalog::event_table_name, column::ColumnType};

use super::{
    catalog::{Catalog, Field},
    question::{Chart, Scope},
    statement::{MAX_ROWS, where_clause},
};

/// What games call the stages of a run, in the order in which they are looked for.
const STAGES: [&str; 6] = ["floor", "wave", "stage", "depth", "round", "level"];

/// An event whose name has one of these words is a kill.
const KILL_WORDS: [&str; 6] = ["kill", "kills", "killed", "frag", "frags", "fragged"];

/// What the views of matches, and those of what happens in one, can be filtered by.
const OF_SEATS: &[&str] = &["map", "mode", "server", IS_BOT];
const OF_PLACES: &[&str] = &["map", "mode", "server"];
const IS_BOT: &str = "is_bot";

pub(super) struct View {
    /// What the address calls it.
    pub(super) name: &'static str,
    pub(super) label: &'static str,
    pub(super) chart: Chart,
    /// What it shows, and how to read it.
    pub(super) about: &'static str,
    /// What a game must send for it to show anything.
    pub(super) needs: &'static str,
    /// The columns that it can be filtered by.
    filterable: &'static [&'static str],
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
        filterable: OF_SEATS,
        compares_builds: true,
        sql: weapons,
    },
    View {
        name: "characters",
        label: "Character balance",
        chart: Chart::Bars,
        about: "How often players win, by the character that they played as.",
        needs: "matches whose players have a character",
        filterable: OF_SEATS,
        compares_builds: false,
        sql: |_, scope| Some(win_rates_by("character", scope)),
    },
    View {
        name: "loadouts",
        label: "Loadouts",
        chart: Chart::Bars,
        about: "How often players win, by the loadout that they picked.",
        needs: "matches whose players have a loadout",
        filterable: OF_SEATS,
        compares_builds: false,
        sql: |_, scope| Some(win_rates_by("loadout", scope)),
    },
    View {
        name: "cars",
        label: "Cars",
        chart: Chart::Bars,
        about: "How often players win, by the car that they drove.",
        needs: "matches whose players have a car",
        filterable: OF_SEATS,
        compares_builds: false,
        sql: |_, scope| Some(win_rates_by("car", scope)),
    },
    View {
        name: "funnel",
        label: "Funnel of runs",
        chart: Chart::Bars,
        about: "The share of the ended runs that got as far as each stage, how many ended there, and how many of those had a cause of death.",
        needs: "runs with a statistic called floor, wave, stage, depth, round or level",
        filterable: &["server"],
        compares_builds: false,
        sql: |_, scope| Some(funnel(scope)),
    },
    View {
        name: "deaths",
        label: "Causes of death",
        chart: Chart::Bars,
        about: "What players die of.",
        needs: "death events with a cause, or runs that end with a cause of death",
        filterable: OF_PLACES,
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
        filterable: &[],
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
        filterable: OF_PLACES,
        compares_builds: false,
        sql: |_, scope| Some(frame_time_by_players(scope)),
    },
];

impl View {
    /// What it can be filtered by.
    pub(super) fn fields(&self) -> Vec<Field> {
        let field =
            |name: &&str| Field::column(name, if *name == IS_BOT { ColumnType::Flag } else { ColumnType::Text });
        self.filterable.iter().map(field).collect()
    }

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

/// The players of the matches that count.
fn seats(scope: &Scope, picked: &str) -> String {
    format!(
        "with seats as (\n  select match_id, build, {picked}, won from match_players {}\n)",
        inner_where(scope, "won is not null")
    )
}

/// It follows a `with`, and `rows` has a `won` and a `choice` for each player who is counted. Chance is taken among just those:
/// a winner is likelier than others to have a kill, and so a weapon.
fn win_rates(choice: &str, rows: &str, scope: &Scope) -> String {
    let build = build_first(scope);
    format!(
        ", counted as (
  select build, {choice}, won, avg(won::int) over (partition by match_id) as chance
  from {rows}
)
select {build}{choice},
       avg(won::int) as win_rate,
       rate_low(sum(won::int), count(*)) as low,
       rate_high(sum(won::int), count(*)) as high,
       avg(chance) as chance,
       count(*) as played
from counted
group by {build}{choice}
order by win_rate desc
limit {MAX_ROWS}"
    )
}

fn win_rates_by(column: &str, scope: &Scope) -> String {
    seats(scope, column) + &win_rates(column, &format!("seats where {column} is not null"), scope)
}

/// Kills say more about a weapon than shots do, so other events count only in a game that has none.
fn weapons(catalog: &Catalog, scope: &Scope) -> Option<String> {
    let (kills, others): (Vec<&str>, _) = catalog.events_with(&["weapon"]).partition(|name| is_kill(name));
    let events = Some(if kills.is_empty() { others } else { kills }).filter(|events| !events.is_empty())?;
    let select = |event| {
        format!("  select match_id, player_id, weapon::text as weapon, weight from {}", event_table_name(event))
    };
    Some(format!(
        "{}, uses as (
{}
), favourites as (
  select match_id, player_id, weapon,
         rank() over (partition by match_id, player_id order by sum(weight) desc) as choice
  from uses where weapon is not null group by match_id, player_id, weapon
){}",
        seats(scope, "player_id"),
        events.into_iter().map(select).collect::<Vec<_>>().join("\n  union all\n"),
        win_rates("weapon", "seats join favourites using (match_id, player_id) where choice = 1", scope)
    ))
}

/// `playerKilled` is one, and `skill_used` is none.
fn is_kill(event: &str) -> bool {
    let spaced: String = event
        .chars()
        .zip(" ".chars().chain(event.chars()))
        .flat_map(|(letter, before)| {
            (letter.is_uppercase() && before.is_lowercase()).then_some(' ').into_iter().chain(letter.to_lowercase())
        })
        .collect();
    spaced.split(|letter: char| !letter.is_alphabetic()).any(|word| KILL_WORDS.contains(&word))
}

fn funnel(scope: &Scope) -> String {
    let (build, stage) = (build_first(scope), STAGES.map(|name| format!("stats['{name}']")).join(", "));
    let each_build = if scope.compares_builds() { "partition by build " } else { "" };
    format!(
        "with ends as (
  select {build}coalesce({stage}) as stage,
         count(*)::double as ended_here, count(cause_of_death) as died_here
  from runs {}
  group by {build}stage
)
select {build}stage,
       sum(ended_here) over ({each_build}order by stage desc) / sum(ended_here) over ({}) as reached_share,
       ended_here,
       died_here,
       died_here / sum(ended_here) over ({each_build}order by stage desc) as death_rate
from ends
where stage is not null
order by stage
limit {MAX_ROWS}",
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
limit {MAX_ROWS}",
        where_also(scope, &format!("{cause} is not null"))
    )
}

/// Whoever played before the period, or on another build, is not new for that.
fn returning_players(scope: &Scope) -> String {
    let build = build_first(scope);
    let conditions = scope.conditions();
    format!(
        "with visits as (
  select coalesce(merged_into, seen.player_id) as player, build, date_trunc('day', time) as day, max(time) as time
  from (
    select player_id, build, time from match_players
    union all select player_id, build, time from runs
    union all select player_id, build, time from events
  ) seen left join merges using (player_id)
  where seen.player_id is not null
    and seen.player_id not in (select player_id from match_players where is_bot)
  group by 1, 2, 3
), days as (
  select *, min(day) over (partition by player) as first_day from visits
)
select {build}day,
       count(distinct player) filter (where day > first_day) as returned,
       count(distinct player) filter (where day = first_day) as new,
       86400 as day_step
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
