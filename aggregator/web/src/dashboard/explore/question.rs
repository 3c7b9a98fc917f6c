//! What an address asks for. All of a view is in its address, so that is all it takes to share one.

use matchspool_tables::{column::ColumnType, events::layout::columns};

use super::{
    catalog::{Catalog, Field, literal},
    filter::condition,
};
use crate::{
    error::{Result, WebError},
    params::Params,
};

/// The parameters of each filter: its field, its test and its value.
pub(super) const FILTERS: [[&str; 3]; 4] =
    [["if1", "is1", "value1"], ["if2", "is2", "value2"], ["if3", "is3", "value3"], ["if4", "is4", "value4"]];

/// Makes an enum whose values each have a name in the address and a label in the form. The first is the default.
macro_rules! choices {
    ($(#[$doc:meta])* $choice:ident { $($variant:ident $name:literal $label:literal,)* }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub(super) enum $choice { $($variant),* }

        impl $choice {
            pub(super) const OPTIONS: &[(&str, &str)] = &[$(($name, $label)),*];
            const ALL: &[Self] = &[$(Self::$variant),*];

            fn take(params: &mut Params, parameter: &'static str) -> Result<Option<Self>> {
                let named = |text: &str| Some(Self::ALL[Self::OPTIONS.iter().position(|(name, _)| *name == text)?]);
                params.parse(parameter, &[$($name),*].join(" or "), named)
            }
        }

        impl Default for $choice {
            fn default() -> Self {
                Self::ALL[0]
            }
        }
    };
}

choices! {
    /// How an answer is drawn.
    Chart {
        Bars "bars" "Bars",
        Table "table" "Table",
        Line "line" "Line over time",
        Histogram "histogram" "Histogram",
        HeatMap "heatmap" "Heat map",
    }
}

choices! {
    Measure {
        Count "count" "Number of events",
        Share "share" "Share of events",
        Players "players" "Number of players",
        Mean "mean" "Mean",
        Sum "sum" "Sum",
        Min "min" "Lowest",
        Median "p50" "Median",
        P95 "p95" "95th percentile",
        P99 "p99" "99th percentile",
        Max "max" "Highest",
    }
}

choices! {
    Period {
        All "all" "All that is kept",
        Hour "1h" "Last hour",
        Day "24h" "Last 24 hours",
        Week "7d" "Last 7 days",
    }
}

choices! {
    Test {
        Is "is" "is",
        IsNot "not" "is not",
        Above "above" "is above",
        Below "below" "is below",
        Contains "has" "contains",
    }
}

/// A request, as it is before anything is known of the project.
pub(super) struct Question {
    pub(super) source: Source,
    pub(super) chart: Option<Chart>,
    pub(super) scope: Scope,
    pub(super) picks: Picks,
}

/// Where the statement comes from.
pub(super) enum Source {
    Picks,
    ReadyMade(String),
    Written(String),
}

/// What holds for picked and ready-made views alike.
pub(super) struct Scope {
    pub(super) period: Period,
    /// None, one, or the two that stand side by side.
    pub(super) builds: Vec<String>,
    /// Each with its field's name, its test and its value.
    picked_filters: Vec<(String, Test, String)>,
    /// The same in SQL, once they have been [resolved](Self::resolve_filters).
    filters: Vec<String>,
}

/// What has been picked in the form.
pub(super) struct Picks {
    /// `None` for all events.
    pub(super) event: Option<String>,
    pub(super) measure: Measure,
    of: Option<String>,
    by: Option<String>,
    x: Option<String>,
    y: Option<String>,
}

/// The picks, once they are known to make sense for their chart.
pub(super) struct Plan {
    pub(super) event: Option<String>,
    pub(super) measure: Measure,
    /// Set if the measure is of a field.
    pub(super) of: Option<Field>,
    pub(super) by: Option<Field>,
    /// One for a histogram, two for a heat map, and otherwise none.
    pub(super) axes: Vec<Field>,
}

impl Question {
    pub(super) fn read(mut params: Params) -> Result<Self> {
        let source = match (params.take("sql"), params.take("view")) {
            (Some(sql), _) => Source::Written(sql.replace("\r\n", "\n")),
            (None, Some(view)) => Source::ReadyMade(view),
            (None, None) => Source::Picks,
        };
        let mut builds: Vec<String> = ["build", "versus"].into_iter().filter_map(|name| params.take(name)).collect();
        builds.dedup();
        let period = Period::take(&mut params, "period")?.unwrap_or_default();

        let mut filters = Vec::new();
        for [field, test, value] in FILTERS {
            let (field, test, value) = (params.take(field), Test::take(&mut params, test)?, params.take(value));
            // A field that has been picked before its value is typed filters nothing yet.
            filters.extend(field.zip(value).map(|(field, value)| (field, test.unwrap_or_default(), value)));
        }
        let scope = Scope { period, builds, picked_filters: filters, filters: Vec::new() };
        let measure = Measure::take(&mut params, "measure")?.unwrap_or_default();
        let [event, of, by, x, y] = ["event", "of", "by", "x", "y"].map(|name| params.take(name));
        let chart = Chart::take(&mut params, "chart")?;
        params.into_project()?;
        Ok(Self { source, chart, scope, picks: Picks { event, measure, of, by, x, y } })
    }
}

impl Chart {
    pub(super) fn name(self) -> &'static str {
        Self::OPTIONS[self as usize].0
    }

    /// How many fields it needs to span its axes.
    pub(super) fn axes(self) -> usize {
        match self {
            Self::Histogram => 1,
            Self::HeatMap => 2,
            Self::Bars | Self::Table | Self::Line => 0,
        }
    }
}

impl Measure {
    pub(super) fn label(self) -> &'static str {
        Self::OPTIONS[self as usize].1
    }

    pub(super) fn name(self) -> &'static str {
        Self::OPTIONS[self as usize].0
    }

    pub(super) fn is_of_a_field(self) -> bool {
        !matches!(self, Self::Count | Self::Share | Self::Players)
    }
}

impl Scope {
    pub(super) fn compares_builds(&self) -> bool {
        self.builds.len() > 1
    }

    /// `field_named` finds what a filter is about, and `hash` makes the stored id of a player's.
    pub(super) fn resolve_filters(
        &mut self,
        field_named: impl Fn(&str) -> Option<Field>,
        hash: impl Fn(&str) -> String,
    ) -> Result<()> {
        let resolve = |(name, test, value): &(String, Test, String)| {
            let field = field_named(name)
                .ok_or_else(|| WebError::BadRequest(format!("There is no “{name}” to filter by here")))?;
            condition(&field, *test, value, &hash)
        };
        self.filters = self.picked_filters.iter().map(resolve).collect::<Result<_>>()?;
        Ok(())
    }

    /// What rows must meet, in a table that has `time` and `build`.
    pub(super) fn conditions(&self) -> Vec<String> {
        let since = match self.period {
            Period::All => None,
            Period::Hour => Some("1 hour"),
            Period::Day => Some("24 hours"),
            Period::Week => Some("7 days"),
        };
        let builds: Vec<String> = self.builds.iter().map(|build| literal(build)).collect();
        let of_builds = (!builds.is_empty()).then(|| format!("build in ({})", builds.join(", ")));
        let of_time = since.map(|since| format!("time >= now() - interval '{since}'"));
        of_time.into_iter().chain(of_builds).chain(self.filters.iter().cloned()).collect()
    }
}

impl Picks {
    /// Whatever is needed and has not been picked is the first that will do.
    pub(super) fn plan(&self, catalog: &Catalog, chart: Chart) -> Result<Plan> {
        let event = self.event.as_deref();
        if let Some(event) = event.filter(|event| !catalog.event_tables.contains_key(*event)) {
            return Err(WebError::BadRequest(format!("No event called “{event}” is stored")));
        }
        let subject = event.map_or("All events together have".into(), |event| format!("“{event}” has"));
        let field = |name: &String| {
            catalog.field(event, name).ok_or_else(|| WebError::BadRequest(format!("{subject} no “{name}”")))
        };
        let number = |picked: &Option<String>, fits: fn(&Field) -> bool, usual: &str, taken: &[Field]| {
            let mut free = catalog.fields(event);
            free.retain(|field| fits(field) && taken.iter().all(|taken| taken.name != field.name));
            let likeliest = free.iter().find(|field| field.name == usual).or(free.first()).cloned();
            match picked.as_ref().map(field).transpose()?.or(likeliest) {
                Some(field) if fits(&field) => Ok(field),
                Some(field) => Err(WebError::BadRequest(format!("“{}” is not a number", field.name))),
                None if taken.is_empty() => {
                    Err(WebError::BadRequest(format!("{subject} no attribute that is a number")))
                }
                None => Err(WebError::BadRequest(format!("{subject} no second attribute that is a number"))),
            }
        };

        let mut axes = Vec::new();
        for (picked, usual) in [(&self.x, "x"), (&self.y, "y")].into_iter().take(chart.axes()) {
            axes.push(number(picked, Field::is_number, if chart == Chart::HeatMap { usual } else { "" }, &axes)?);
        }
        let of = self.measure.is_of_a_field().then(|| number(&self.of, Field::is_measurable, "", &[])).transpose()?;
        let is_bare = event.is_none() && chart.axes() == 0;
        let by = self.by.clone().or(is_bare.then(|| columns::NAME.into())).as_ref().map(field).transpose()?;
        Ok(Plan { event: self.event.clone(), measure: self.measure, of, by, axes })
    }
}

/// The value of `field`, as text.
pub(super) fn as_text(field: &Field) -> String {
    if field.column_type == ColumnType::Text { field.sql.clone() } else { format!("{}::text", field.sql) }
}
