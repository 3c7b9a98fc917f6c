//! The JSON documents of version 1, each as its type.

use bytes::Bytes;
use matchspool_model::{
    DataKind,
    documents::{
        Breadcrumb, Burst, Crash, DeadBatch, Detail, Diagnostic, Document, Encounter, EncounterOutcome,
        EncounterSample, Event, FpsBucket, FpsRange, Frame, FrameDetail, FrameStats, Hang, Header, Heartbeat, Host,
        LongTask, Pass, RingEntry, RingRow, Rollup, RollupGroup, Run, ServerIdentity, Session, Severity, Snapshot,
        Unknown,
    },
};
use matchspool_prepare::read_scored_match;
use serde_json::Value;

use crate::json::{
    count, flag, float, list, map, object, optional_code, optional_count, optional_text, optional_time, scalar, text,
    time,
};

/// `input` is a match's report or a dead batch's bytes.
pub(crate) fn read(kind: DataKind, json: &[u8], input: Bytes) -> Option<Document> {
    let json: Value = serde_json::from_slice(json).ok()?;
    Some(match kind {
        DataKind::Matches => read_scored_match(json, &input).into(),
        DataKind::Crashes => crash(&json).into(),
        DataKind::Sessions => session(&json).into(),
        DataKind::Runs => run(&json).into(),
        DataKind::Diagnostics => diagnostic(&json).into(),
        DataKind::Encounters => encounter(&json).into(),
        DataKind::Frames => frame_detail(&json).into(),
        DataKind::DeadBatches => dead_batch(&json, input).into(),
        DataKind::Events => event(&json).into(),
        DataKind::Heartbeats => heartbeat(&json).into(),
        _ => return None,
    })
}

fn header(json: &Value) -> Header {
    Header {
        id: text(&json["id"]),
        time: time(&json["time"]),
        project: text(&json["project"]),
        session_id: text(&json["sessionId"]),
        server_id: text(&json["serverId"]),
        build: text(&json["build"]),
    }
}

fn server(json: &Value) -> ServerIdentity {
    ServerIdentity {
        server_id: text(&json["serverId"]),
        name: text(&json["name"]),
        host: text(&json["host"]),
        build: text(&json["build"]),
        environment: text(&json["environment"]),
        labels: map(&json["labels"], text),
    }
}

fn crash(json: &Value) -> Crash {
    Crash {
        header: header(json),
        server: server(&json["server"]),
        fingerprint: text(&json["fingerprint"]),
        reason: text(&json["reason"]),
        message: optional_text(&json["message"]),
        backtrace: optional_text(&json["backtrace"]),
        fatal: flag(&json["fatal"]),
        signal: optional_code(&json["signal"]),
        exit_code: optional_code(&json["exitCode"]),
        stderr_tail: optional_text(&json["stderrTail"]),
        minidump_path: optional_text(&json["minidumpPath"]),
        run_id: optional_text(&json["runId"]),
        ring: list(&json["ring"], ring_row),
        torn_rows: count(&json["tornRows"]),
        ..Crash::default()
    }
}

fn ring_row(json: &Value) -> RingRow {
    let entry = match json["kind"].as_str() {
        Some("frame") => RingEntry::Frame(frame(json)),
        Some("state") => RingEntry::State(snapshot(json)),
        Some("breadcrumb") => RingEntry::Breadcrumb(Breadcrumb {
            name: text(&json["name"]),
            player_id: optional_text(&json["playerId"]),
            attributes: map(&json["attributes"], scalar),
        }),
        _ => RingEntry::Unknown(Unknown {}),
    };
    RingRow { time: time(&json["time"]), recorder: count(&json["recorder"]), entry: Some(entry) }
}

fn session(json: &Value) -> Session {
    let host = |json: &Value| Host {
        os: text(&json["os"]),
        arch: text(&json["arch"]),
        cpu: text(&json["cpu"]),
        cores: count(&json["cores"]),
        memory_bytes: count(&json["memoryBytes"]),
        cpu_limit_cores: json["cpuLimitCores"].as_f64(),
        memory_limit_bytes: optional_count(&json["memoryLimitBytes"]),
    };
    Session {
        header: header(json),
        server: server(&json["server"]),
        start_time: time(&json["startTime"]),
        end_time: optional_time(&json["endTime"]),
        run_count: count(&json["runCount"]),
        tick_rate_hz: json["tickRateHz"].as_f64(),
        host: object(&json["host"], host),
        context: map(&json["context"], scalar),
        sdk: text(&json["sdk"]),
    }
}

fn run(json: &Value) -> Run {
    let fps =
        |json: &Value| FpsRange { min: float(&json["min"]), mean: float(&json["mean"]), max: float(&json["max"]) };
    let bucket = |json: &Value| FpsBucket { min_fps: float(&json["minFps"]).into(), frames: count(&json["frames"]) };
    let rollup = |json: &Value| Rollup { totals: map(json, |total| float(total).into()) };
    Run {
        header: header(json),
        run_id: text(&json["runId"]),
        player_id: optional_text(&json["playerId"]),
        is_final: flag(&json["final"]),
        start_time: time(&json["startTime"]),
        end_time: optional_time(&json["endTime"]),
        duration_seconds: float(&json["durationSeconds"]),
        config: map(&json["config"], scalar),
        stats: map(&json["stats"], scalar),
        outcome: optional_text(&json["outcome"]),
        cause_of_death: optional_text(&json["causeOfDeath"]),
        frame_time: object(&json["frameTime"], frame_stats),
        fps: object(&json["fps"], fps),
        fps_histogram: list(&json["fpsHistogram"], bucket),
        rollups: map(&json["rollups"], |group| RollupGroup { by_key: map(group, rollup) }),
    }
}

fn diagnostic(json: &Value) -> Diagnostic {
    let severity = Severity::ALL.into_iter().find(|severity| json["severity"] == severity.name());
    Diagnostic {
        header: header(json),
        severity: severity.unwrap_or(Severity::Info).into(),
        message: text(&json["message"]),
        run_id: optional_text(&json["runId"]),
        player_id: optional_text(&json["playerId"]),
        tags: map(&json["tags"], text),
        extra: map(&json["extra"], scalar),
    }
}

fn encounter(json: &Value) -> Encounter {
    let sample = |json: &Value| EncounterSample {
        t: float(&json["t"]),
        dx: float(&json["dx"]),
        dy: float(&json["dy"]),
        dz: json.get("dz").map(float),
        phase: text(&json["phase"]),
    };
    let outcome = if json["outcome"] == "contact" { EncounterOutcome::Contact } else { EncounterOutcome::Clear };
    Encounter {
        header: header(json),
        run_id: optional_text(&json["runId"]),
        player_id: optional_text(&json["playerId"]),
        session: text(&json["session"]),
        is_auto: json["is_auto"] == 1,
        enemy_type: text(&json["enemy_type"]),
        chain: flag(&json["chain"]),
        outcome: outcome.into(),
        player_dashed: flag(&json["player_dashed"]),
        closest_approach_px: float(&json["closest_approach_px"]),
        duration_s: float(&json["duration_s"]),
        aborted: flag(&json["aborted"]),
        truncated: flag(&json["truncated"]),
        samples: list(&json["samples"], sample),
    }
}

fn frame_detail(json: &Value) -> FrameDetail {
    let duration_ms = float(&json["durationMs"]);
    let detail = match json["kind"].as_str() {
        Some("spike") => Detail::Spike(frame(json)),
        Some("snapshot") => Detail::Snapshot(snapshot(json)),
        Some("burst") => Detail::Burst(Burst { frames: list(&json["frames"], frame) }),
        Some("hang") => Detail::Hang(Hang { duration_ms, report: count(&json["report"]) }),
        Some("long_task") => Detail::LongTask(LongTask {
            name: text(&json["name"]),
            duration_ms,
            run_seconds: float(&json["runSeconds"]),
        }),
        _ => Detail::Unknown(Unknown {}),
    };
    FrameDetail {
        header: header(json),
        run_id: optional_text(&json["runId"]),
        recorder: count(&json["recorder"]),
        detail: Some(detail),
        ..FrameDetail::default()
    }
}

fn dead_batch(json: &Value, input: Bytes) -> DeadBatch {
    let (reason, detail) = (text(&json["reason"]), text(&json["detail"]));
    DeadBatch { header: header(json), sequence: count(&json["sequence"]), reason, detail, input }
}

fn event(json: &Value) -> Event {
    Event {
        header: header(json),
        name: text(&json["name"]),
        run_id: optional_text(&json["runId"]),
        player_id: optional_text(&json["playerId"]),
        sample_rate: float(&json["sampleRate"]),
        attributes: map(&json["attributes"], scalar),
        snapshot: object(&json["snapshot"], snapshot),
    }
}

fn heartbeat(json: &Value) -> Heartbeat {
    let pass = |json: &Value| Pass {
        count: count(&json["count"]),
        mean_ms: float(&json["meanMs"]),
        max_ms: float(&json["maxMs"]),
    };
    Heartbeat {
        header: header(json),
        interval_seconds: float(&json["intervalSeconds"]),
        recorder: count(&json["recorder"]),
        run_id: optional_text(&json["runId"]),
        frame_time: object(&json["frameTime"], frame_stats),
        busy_time: object(&json["busyTime"], frame_stats),
        fps: float(&json["fps"]),
        tick_rate_hz: float(&json["tickRateHz"]),
        frames_over_budget: count(&json["framesOverBudget"]),
        invalid_frames: count(&json["invalidFrames"]),
        passes: map(&json["passes"], pass),
        memory_bytes: count(&json["memoryBytes"]),
        cpu_cores: float(&json["cpuCores"]),
        player_count: optional_count(&json["playerCount"]),
        gauges: map(&json["gauges"], float),
        counters: map(&json["counters"], count),
        dropped_records: count(&json["droppedRecords"]),
        ..Heartbeat::default()
    }
}

fn frame(json: &Value) -> Frame {
    Frame {
        frame: count(&json["frame"]),
        frame_time_ms: float(&json["frameTimeMs"]),
        busy_ms: json["busyMs"].as_f64(),
        passes_ms: map(&json["passesMs"], float),
    }
}

fn snapshot(json: &Value) -> Snapshot {
    Snapshot { fps: float(&json["fps"]), gauges: map(&json["gauges"], float), passes_ms: map(&json["passesMs"], float) }
}

fn frame_stats(json: &Value) -> FrameStats {
    FrameStats {
        frames: count(&json["frames"]),
        mean_ms: float(&json["meanMs"]),
        min_ms: float(&json["minMs"]),
        max_ms: float(&json["maxMs"]),
        p50_ms: float(&json["p50Ms"]),
        p90_ms: float(&json["p90Ms"]),
        p99_ms: float(&json["p99Ms"]),
        p999_ms: float(&json["p999Ms"]),
    }
}
