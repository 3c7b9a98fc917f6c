//! The pipeline's own health: collectors, sinks, the ledger and the store.

use maud::{Markup, html};
use serde_json::Value;

use crate::{
    api::Params,
    dashboard::{
        Result, Screen, Visit,
        format::{self, counted, fields, float, items, number, raw, size, span, tame, text},
        widgets::{Tone, badge, bar, cells, empty, notice, panel, table, tile},
    },
    views::documents::Collection,
};

/// A collector that has not been heard of for this long is missed, and a queue that is this far behind is late.
const LATE_SECONDS: f64 = 60.0;

const NEARLY_FULL: f64 = 0.9;
const DEAD_BATCHES: usize = 8;

pub(in crate::dashboard) fn draw(visit: &Visit<'_>, params: Params) -> Result<Screen> {
    params.project()?;
    let status = visit.status;
    let ledger: Vec<_> = items(&status["ledger"]).iter().filter(|line| line["project"] == visit.project).collect();
    let dead = visit.list(Collection::DeadBatches, &visit.latest(DEAD_BATCHES, &[]))?;
    let troubles = troubles(status, visit.now_ms);

    let body = html! {
        @for trouble in &troubles { (notice(Tone::Bad, trouble)) }
        (tiles(status, &ledger))
        (panel("Ledger", accounts(&ledger)))
        (panel("Sinks", sinks(visit)))
        div.columns {
            (panel("Collectors", collectors(visit)))
            (panel("Store", store(&status["store"])))
        }
        @if !dead.is_empty() { (panel("Batches that were set aside", dead_batches(visit, &dead))) }
    };
    let verdict = if troubles.is_empty() { badge(Tone::Good, "healthy") } else { badge(Tone::Bad, "needs attention") };
    Ok(Screen::new("Pipeline", body).aside(verdict))
}

/// A sentence for each thing that an operator should see to.
pub(in crate::dashboard) fn troubles(status: &Value, now_ms: i64) -> Vec<String> {
    let mut troubles: Vec<_> =
        status["trouble"].as_str().map(|it| format!("Nothing is being stored: {}.", tame(it))).into_iter().collect();
    if float(&status["store"]["usedBytes"]) >= float(&status["store"]["quotaBytes"]) * NEARLY_FULL {
        troubles.push("The store is at or near its quota.".into());
    }
    for line in items(&status["ledger"]).iter().filter(|line| line["balanced"] == false) {
        troubles.push(format!("The {} ledger of {} does not balance.", text(&line["kind"]), text(&line["project"])));
    }
    for collector in items(&status["collectors"]) {
        let (id, behind) = (text(&collector["id"]), float(&collector["gauges"]["backlog_age_seconds"]));
        let silence = (now_ms - format::unix_ms(&collector["lastSeen"]).unwrap_or(now_ms)) as f64 / 1000.0;
        if silence >= LATE_SECONDS {
            troubles.push(format!("The collector {id} has been silent for {}.", span(silence)));
        } else if behind >= LATE_SECONDS {
            troubles.push(format!("The collector {id} is {} behind.", span(behind)));
        }
    }
    for sink in items(&status["sinks"]) {
        let (name, lag) = (text(&sink["name"]), float(&sink["lagSeconds"]));
        if sink_tone(sink) <= Tone::Warn {
            troubles.push(format!(
                "The sink {name} is {}: {}",
                text(&sink["state"]),
                text(&sink["lastResponse"]["summary"])
            ));
        } else if lag >= LATE_SECONDS && sink["state"] != "standby" {
            troubles.push(format!("The sink {name} is {} behind.", span(lag)));
        }
    }
    troubles
}

fn tiles(status: &Value, ledger: &[&Value]) -> Markup {
    let [applied, pending, dropped] =
        ["applied", "pending", "dropped"].map(|field| sum(ledger.iter().map(|line| &line[field])));
    let gauge = |name: &str| sum(items(&status["collectors"]).iter().map(|collector| &collector["gauges"][name]));
    let collectors = counted(items(&status["collectors"]).len() as f64, "collector", "collectors");
    let lag = items(&status["sinks"]).iter().map(|sink| float(&sink["lagSeconds"])).reduce(f64::max);
    let waiting = counted(sum(items(&status["sinks"]).iter().map(|sink| &sink["waiting"])), "item waits", "items wait");
    html! {
        div.tiles {
            (tile("Connections", number(gauge("connections")), format!("to {collectors}"), Tone::Plain))
            (tile("Backlog", number(gauge("backlog_batches")), "batches in collectors", Tone::Plain))
            (tile("Applied", number(applied), format!("records, and {} pending", number(pending)), Tone::Plain))
            (tile("Dropped", number(dropped), "records", Tone::Warn.when(dropped > 0.0)))
            (tile("Sink lag", span(lag), waiting, Tone::Bad.when(lag >= Some(LATE_SECONDS))))
        }
    }
}

fn sum<'a>(figures: impl Iterator<Item = &'a Value>) -> f64 {
    figures.fold(0.0, |sum, figure| sum + float(figure))
}

fn accounts(ledger: &[&Value]) -> Markup {
    if ledger.is_empty() {
        return empty(
            "No records yet",
            html! { "Each record that this project sends is accounted for here, applied or not." },
        );
    }
    let headings = ["Kind", "~#Recorded", "#Applied", "#Pending", "#Dropped", "~#Duplicates", "Balance"];
    let listed = table(&headings, ledger, |line| {
        let [recorded, applied, pending, dropped, duplicates] =
            ["recorded", "applied", "pending", "dropped", "duplicates"].map(|field| text(&line[field]));
        let verdict = html! {
            @if line["balanced"] == true { (badge(Tone::Good, "balances")) } @else { (badge(Tone::Bad, "does not balance")) }
            @for (reason, records) in fields(&line["droppedByReason"]) {
                " " (badge(Tone::Warn, &format!("{} {}", text(records), reason.replace('_', " "))))
            }
        };
        cells![
            text(&line["kind"]).replace('_', " "),
            recorded,
            applied,
            pending,
            dropped,
            duplicates,
            html! { span.wrap { (verdict) } }
        ]
    });
    html! { (listed) p.muted { "Recorded = applied + pending + dropped. Duplicates are counted apart." } }
}

fn sinks(visit: &Visit<'_>) -> Markup {
    let sinks = items(&visit.status["sinks"]);
    if sinks.is_empty() {
        let advice =
            html! { "Add one with " code { "--webhook URL" } ", or with " code { "[[sinks]]" } " in the config file." };
        return empty("No sinks", advice);
    }
    let headings =
        ["Sink", "State", "#Lag", "#Waiting", "~#Delivered", "~#Dead letters", "~#Dropped", "~Last response"];
    table(&headings, sinks, |sink| {
        let last = &sink["lastResponse"];
        cells![
            html! { span title=(text(&sink["endpoint"])) { (text(&sink["name"])) } },
            badge(sink_tone(sink), raw(&sink["state"])),
            span(sink["lagSeconds"].as_f64()),
            text(&sink["waiting"]),
            text(&sink["delivered"]),
            text(&sink["deadLetters"]),
            text(&sink["dropped"]),
            html! { span.prose { (text(&last["summary"])) @if last.is_object() { span.muted { " · " (visit.ago(&last["time"])) } } } },
        ]
    })
}

fn sink_tone(sink: &Value) -> Tone {
    match raw(&sink["state"]) {
        "ok" => Tone::Good,
        "standby" => Tone::Plain,
        "retrying" => Tone::Warn,
        _ => Tone::Bad,
    }
}

fn collectors(visit: &Visit<'_>) -> Markup {
    let collectors = items(&visit.status["collectors"]);
    if collectors.is_empty() {
        return empty("No collector in the last hour", html! { "Point one here with " code { "--forward-to" } "." });
    }
    let listed =
        table(&["Collector", "~#Connections", "#Backlog", "#Oldest", "~#Disk", "Heard"], collectors, |collector| {
            let gauges = &collector["gauges"];
            cells![
                html! { span.id { (text(&collector["id"])) } },
                text(&gauges["connections"]),
                text(&gauges["backlog_batches"]),
                span(gauges["backlog_age_seconds"].as_f64()),
                size(&gauges["backlog_bytes"]),
                visit.ago(&collector["lastSeen"]),
            ]
        });
    html! {
        (listed)
        @for collector in collectors {
            @for (name, times) in fields(&collector["gauges"]) {
                @if let Some(reason) = name.strip_prefix("refused_") {
                    p.muted.prose { (text(&collector["id"])) " has refused " (counted(float(times), "time", "times")) ": " (tame(reason).replace('_', " ")) }
                }
            }
        }
    }
}

fn store(store: &Value) -> Markup {
    let mut kinds: Vec<_> = fields(&store["bytesByKind"]).filter(|(_, bytes)| float(bytes) > 0.0).collect();
    kinds.sort_by(|a, b| float(b.1).total_cmp(&float(a.1)));
    let used = float(&store["usedBytes"]);
    html! {
        p { (size(&store["usedBytes"])) " of " (size(&store["quotaBytes"])) span.muted { ", in a file of " (size(&store["fileBytes"])) } }
        @if float(&store["quarantinedRows"]) > 0.0 { (notice(Tone::Warn, text(&store["quarantinedRows"]) + " damaged rows were set aside.")) }
        @if !kinds.is_empty() {
            (table(&["Data", "", "#Size"], kinds, |(kind, bytes)| cells![kind.replace('_', " "), bar(float(bytes) / used, "c0"), size(bytes)]))
        }
    }
}

fn dead_batches(visit: &Visit<'_>, dead: &[Value]) -> Markup {
    table(&["Reason", "Detail", "~Server", "When"], dead, |batch| {
        let detail = html! { span.prose { (text(&batch["detail"])) } };
        cells![text(&batch["reason"]), detail, visit.named("/servers", &batch["serverId"]), visit.ago(&batch["time"])]
    })
}
