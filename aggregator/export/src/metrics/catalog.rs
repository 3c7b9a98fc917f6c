//! Every metric of the aggregator. `docs/metrics.md` takes its tables from here.

use std::fmt::Write;

/// What a metric is.
#[derive(Debug)]
pub(crate) struct Instrument {
    pub(crate) name: &'static str,
    pub(crate) kind: Kind,
    /// The unit, as UCUM spells it.
    pub(crate) unit: &'static str,
    pub(crate) attributes: &'static [&'static str],
    pub(crate) description: &'static str,
}

/// How a metric aggregates what it is told.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Counter,
    Gauge,
    /// Frame times, in base-2 exponential buckets.
    Frames,
    /// Values in buckets with given bounds. The aggregator's own are scores from 0 to 1, in ten.
    Histogram,
}

pub(super) const PROJECT: &str = "project";
const BUILD: &str = "build";
const ENVIRONMENT: &str = "environment";
const FLEET: &[&str] = &[PROJECT, BUILD, ENVIRONMENT];
const SERVER: &[&str] = &[PROJECT, BUILD, ENVIRONMENT, "server.id"];

/// Makes `Metric` and `INSTRUMENTS` from one row for each metric.
macro_rules! catalog {
    ($($id:ident: $name:literal, $kind:ident, $unit:literal, $attributes:expr, $description:literal;)*) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
        pub(crate) enum Metric { $($id),* }

        const INSTRUMENTS: &[Instrument] = &[$(Instrument {
            name: $name,
            kind: Kind::$kind,
            unit: $unit,
            attributes: $attributes,
            description: $description,
        }),*];
    };
}

catalog! {
    FrameTime: "matchspool.frame.duration", Frames, "s", FLEET, "The time from one frame to the next";
    BusyTime: "matchspool.frame.busy.duration", Frames, "s", FLEET, "The part of each frame spent working";
    Frames: "matchspool.frames", Counter, "{frame}", FLEET, "Frames, late ones included";
    OverBudget: "matchspool.frames.over_budget", Counter, "{frame}", FLEET, "Frames that took longer than their budget";
    Hangs: "matchspool.hangs", Counter, "{hang}", FLEET, "Times that a game loop stopped ticking";
    PassTime: "matchspool.pass.time", Counter, "s", &[PROJECT, BUILD, ENVIRONMENT, "pass"],
        "Time spent in a named part of the frame";
    PassFrames: "matchspool.pass.frames", Counter, "{frame}", &[PROJECT, BUILD, ENVIRONMENT, "pass"],
        "Frames that reported that part";
    TickRate: "matchspool.server.tick_rate", Gauge, "Hz", SERVER, "The rate at which a server's first loop ticks";
    TargetTickRate: "matchspool.server.tick_rate.target", Gauge, "Hz", SERVER, "The rate that it aims at";
    FrameP99: "matchspool.server.frame.p99", Gauge, "s", SERVER, "Its 99th percentile frame time in its last heartbeat";
    Memory: "matchspool.server.memory.usage", Gauge, "By", SERVER, "A server's resident memory";
    Cpu: "matchspool.server.cpu.usage", Gauge, "{cpu}", SERVER, "The cores that a server keeps busy";
    GameGauge: "matchspool.game.gauge", Gauge, "", &[PROJECT, BUILD, ENVIRONMENT, "server.id", "name"],
        "The latest value of one of the game's gauges";
    GameCounter: "matchspool.game.counter", Counter, "", &[PROJECT, BUILD, ENVIRONMENT, "name"],
        "One of the game's counters";
    LiveServers: "matchspool.servers.live", Gauge, "{server}", FLEET,
        "Servers that have sent a heartbeat in the last minute and have not ended since";
    LivePlayers: "matchspool.players.live", Gauge, "{player}", FLEET, "The players on those servers";
    Sessions: "matchspool.sessions", Counter, "{session}", FLEET, "Starts of a game server";
    Events: "matchspool.events", Counter, "{event}", &[PROJECT, "name"],
        "Events; one that was sampled counts as 1 / its sample rate";
    Matches: "matchspool.matches", Counter, "{match}", &[PROJECT, "mode", "status"],
        "Matches, each as it was first scored";
    Scores: "matchspool.player.score", Histogram, "1", &[PROJECT, "mode"], "The normalized score of each player in them";
    Crashes: "matchspool.crashes", Counter, "{crash}", &[PROJECT, BUILD, ENVIRONMENT, "fatal"], "Crashes";
    Diagnostics: "matchspool.diagnostics", Counter, "{message}", &[PROJECT, BUILD, ENVIRONMENT, "severity"],
        "Diagnostics";
    Encounters: "matchspool.encounters", Counter, "{encounter}", &[PROJECT, "enemy.type", "outcome"], "Encounters";
    Late: "matchspool.heartbeats.late", Counter, "{heartbeat}", &[PROJECT],
        "Heartbeats over a minute old, which are left out of frame times, pass times and gauges";

    Up: "matchspool.aggregator.up", Gauge, "", &[], "1 while the aggregator can store, else 0";
    StoreUsage: "matchspool.aggregator.store.usage", Gauge, "By", &[],
        "What counts against its disk quota, indexes included. At 80% of the quota, the oldest data is removed";
    StoreLimit: "matchspool.aggregator.store.limit", Gauge, "By", &[], "Its quota, or what its disk has if that is less";
    StoreHeld: "matchspool.aggregator.store.held", Gauge, "By", &[],
        "Batches that wait for a newer release to read them";
    SegmentFiles: "matchspool.aggregator.segments.files", Gauge, "{file}", &[], "Parquet files";
    SegmentUsage: "matchspool.aggregator.segments.usage", Gauge, "By", &[], "What they take, as a part of the store's usage";
    Unsealed: "matchspool.aggregator.segments.unsealed", Gauge, "By", &[], "Records that wait to be sealed into them";
    SharedUsage: "matchspool.aggregator.segments.shared", Gauge, "By", &[], "What those that a cluster shares take besides";
    SealingUp: "matchspool.aggregator.segments.up", Gauge, "", &[],
        "0 while their folder or object store fails, else 1";
    JobDue: "matchspool.aggregator.job.due", Gauge, "", &["job"], "1 while a background job has work to do, else 0";
    Quarantined: "matchspool.aggregator.quarantined_rows", Gauge, "{row}", &[], "Damaged rows that were set aside";
    LossUnacknowledged: "matchspool.aggregator.loss.unacknowledged", Gauge, "", &[],
        "1 from damage or a restore until an operator acknowledges it, else 0";
    LossRows: "matchspool.aggregator.loss.rows", Gauge, "{row}", &[], "The rows that are known to be gone by that";
    Applied: "matchspool.ledger.applied", Counter, "{record}", &[PROJECT, "kind"], "Records that took effect";
    Duplicates: "matchspool.ledger.duplicates", Counter, "{record}", &[PROJECT, "kind"], "Second copies";
    Dropped: "matchspool.ledger.dropped", Counter, "{record}", &[PROJECT, "kind", "reason"],
        "Records given up anywhere from the SDK on";
    Pending: "matchspool.ledger.pending", Gauge, "{record}", &[PROJECT, "kind"], "Records known to be on their way";
    Unbalanced: "matchspool.ledger.unbalanced", Gauge, "{line}", &[], "Lines of the ledger that do not add up";
    LinkConnections: "matchspool.link.connections", Gauge, "{connection}", &["collector"],
        "Game servers connected to a collector, as it last reported";
    LinkBacklog: "matchspool.link.backlog", Gauge, "{batch}", &["collector"], "Batches waiting in it";
    LinkLag: "matchspool.link.lag", Gauge, "s", &["collector"], "The age of the oldest";
    LinkSilence: "matchspool.link.silence", Gauge, "s", &["collector"], "The time since it last reported";
    SinkUp: "matchspool.sink.up", Gauge, "", &["sink"], "0 while a sink is retrying, paused or disabled, else 1";
    SinkWaiting: "matchspool.sink.waiting", Gauge, "{item}", &["sink"], "Items in its outbox";
    SinkLag: "matchspool.sink.lag", Gauge, "s", &["sink"], "How long the oldest has waited";
    SinkDead: "matchspool.sink.dead_letters", Gauge, "{item}", &["sink"], "Items that it refused, and that are kept";
    SinkDelivered: "matchspool.sink.delivered", Counter, "{item}", &["sink"], "Items that it took";
    SinkDropped: "matchspool.sink.dropped", Counter, "{item}", &["sink"], "Items given up for lack of room";
    OtlpFailures: "matchspool.otlp.failures", Counter, "{export}", &[], "Snapshots of metrics that did not get through";
    OtlpRejected: "matchspool.otlp.rejected", Counter, "{item}", &["signal"],
        "Data points and log records that a receiver rejected in a partial success";
}

impl Metric {
    pub(crate) fn instrument(self) -> &'static Instrument {
        &INSTRUMENTS[self as usize]
    }
}

/// What OpenTelemetry adds to a name for each unit, when it translates that for Prometheus.
pub(crate) const UNIT_SUFFIXES: [(&str, &str); 3] = [("s", "_seconds"), ("By", "_bytes"), ("Hz", "_hertz")];

/// A metric's name as Prometheus has it, without a counter's `_total`.
pub(crate) fn prometheus_name(name: &str, unit: &str) -> String {
    let suffix = UNIT_SUFFIXES.iter().find(|(known, _)| *known == unit).map_or("", |(_, suffix)| suffix);
    name.replace('.', "_") + suffix
}

/// An attribute's name as Prometheus has it.
pub(crate) fn prometheus_label(name: &str) -> String {
    name.replace(|character: char| !character.is_ascii_alphanumeric(), "_")
}

/// Says why these labels of game servers cannot be attributes of the metrics, if there is a reason.
pub fn check_labels(labels: &[String]) -> Result<(), String> {
    let of_metrics = INSTRUMENTS.iter().filter(|it| it.attributes.starts_with(FLEET)).flat_map(|it| it.attributes);
    let of_backends =
        &["le", "vmrange", "job", "instance", "otel.metric.overflow", "service.name", "service.instance.id"];
    let mut taken: Vec<String> = of_metrics.chain(of_backends).map(|name| prometheus_label(name)).collect();
    for label in labels {
        if !label.starts_with(|first: char| first.is_ascii_alphabetic()) {
            return Err(format!("{label:?} does not begin with a letter, as the name of an attribute must"));
        }
        if taken.contains(&prometheus_label(label)) {
            return Err(format!("the metrics already have an attribute {:?}", prometheus_label(label)));
        }
        taken.push(prometheus_label(label));
    }
    Ok(())
}

/// A Markdown table of every metric of the aggregator.
pub fn reference() -> String {
    let mut table =
        "| OTLP name | Prometheus name | Type | Unit | Attributes | Meaning |\n|---|---|---|---|---|---|\n".to_owned();
    for instrument in INSTRUMENTS {
        let Instrument { name, kind, unit, attributes, description } = instrument;
        let (kind, suffix) = match kind {
            Kind::Counter => ("counter", "_total"),
            Kind::Gauge => ("gauge", ""),
            Kind::Frames => ("exponential histogram", ""),
            Kind::Histogram => ("histogram", ""),
        };
        let (scraped, attributes) = (prometheus_name(name, unit), attributes.join(", "));
        // Writing to a string does not fail.
        let _ = writeln!(table, "| `{name}` | `{scraped}{suffix}` | {kind} | {unit} | {attributes} | {description} |");
    }
    table
}
