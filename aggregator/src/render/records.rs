//! Sessions, runs, crashes, diagnostics and encounters.

use matchspool_proto::v1::{Crash, Diagnostic, Encounter, RingRow, RunSummary, Session, Severity, ring_row::Row};
use serde_json::{Map, Value, json};

use crate::{
    Origin,
    render::{envelope, frame_stats, frames, number, optional, server, time, values},
};

pub(crate) fn session(origin: &Origin, session: &Session) -> Value {
    let host = session.host.as_ref().map(|host| {
        json!({
            "os": host.os,
            "arch": host.arch,
            "cpu": host.cpu,
            "cores": host.cores,
            "memoryBytes": host.memory_bytes,
            "cpuLimitCores": (host.cpu_limit_cores > 0.0).then_some(host.cpu_limit_cores),
            "memoryLimitBytes": (host.memory_limit_bytes > 0).then_some(host.memory_limit_bytes),
        })
    });
    let fields = json!({
        "server": server(&origin.server),
        "startTime": time(origin.unix_us(session.start_time_us)),
        "endTime": session.ended.then(|| time(origin.unix_us(session.time_us))),
        "runCount": session.run_count,
        "tickRateHz": (session.tick_rate_hz > 0.0).then_some(session.tick_rate_hz),
        "host": host,
        "context": values(&session.context),
        "sdk": session.sdk,
    });
    envelope(origin, &origin.session_id, origin.unix_us(session.start_time_us), fields)
}

pub(crate) fn run(origin: &Origin, id: &str, run: &RunSummary) -> Value {
    let mut rollups = json!({});
    for rollup in &run.rollups {
        let totals: Map<_, _> = rollup.values.iter().map(|(name, total)| (name.clone(), number(*total))).collect();
        rollups[&rollup.group][&rollup.key] = totals.into();
    }
    let fps = run.frame_time.as_ref().filter(|frames| frames.count() > 0).map(|frames| {
        let mean = frames.count() as f64 / frames.sum_seconds;
        json!({"min": 1.0 / frames.max_seconds, "mean": mean, "max": 1.0 / frames.min_seconds})
    });
    let buckets =
        run.fps_buckets.iter().map(|bucket| json!({"minFps": number(bucket.min_fps), "frames": bucket.frames}));
    let (start_us, until_us) = (origin.unix_us(run.start_time_us), origin.unix_us(run.time_us));
    let fields = json!({
        "runId": run.run_id,
        "playerId": optional(&run.player_id),
        "final": run.is_final,
        "startTime": time(start_us),
        "endTime": run.is_final.then(|| time(until_us)),
        "durationSeconds": (until_us - start_us) as f64 / 1e6,
        "config": values(&run.config),
        "stats": values(&run.stats),
        "outcome": optional(&run.outcome),
        "causeOfDeath": optional(&run.cause_of_death),
        "frameTime": frame_stats(run.frame_time.as_ref()),
        "fps": fps,
        "fpsHistogram": buckets.collect::<Value>(),
        "rollups": rollups,
    });
    envelope(origin, id, start_us, fields)
}

pub(crate) fn crash(origin: &Origin, id: &str, fingerprint: &str, crash: &Crash) -> Value {
    let fields = json!({
        "server": server(&origin.server),
        "fingerprint": fingerprint,
        "reason": if crash.reason.is_empty() { "unclean_exit" } else { &crash.reason },
        "message": optional(&crash.message),
        "backtrace": optional(&crash.backtrace),
        "fatal": crash.fatal,
        "signal": crash.signal,
        "exitCode": crash.exit_code,
        "stderrTail": optional(&crash.stderr_tail),
        "minidumpPath": optional(&crash.minidump_path),
        "runId": optional(&crash.run_id),
        "ring": crash.ring.iter().map(|row| ring_row(origin, row)).collect::<Value>(),
        "tornRows": crash.torn_rows,
    });
    envelope(origin, id, origin.unix_us(crash.time_us), fields)
}

fn ring_row(origin: &Origin, row: &RingRow) -> Value {
    let (kind, mut fields) = match &row.row {
        Some(Row::Frame(frame)) => ("frame", frames::frame(frame)),
        Some(Row::State(state)) => ("state", frames::snapshot(state)),
        Some(Row::Breadcrumb(event)) => {
            let attributes = values(&event.attributes);
            (
                "breadcrumb",
                json!({"name": event.name, "playerId": optional(&event.player_id), "attributes": attributes}),
            )
        }
        None => ("unknown", json!({})),
    };
    fields["kind"] = kind.into();
    fields["time"] = time(origin.unix_us(row.time_us));
    fields["recorder"] = row.recorder.into();
    fields
}

pub(crate) fn diagnostic(origin: &Origin, id: &str, diagnostic: &Diagnostic) -> Value {
    let severity = match diagnostic.severity() {
        Severity::Debug => "debug",
        Severity::Unspecified | Severity::Info => "info",
        Severity::Warning => "warning",
        Severity::Error => "error",
        Severity::Fatal => "fatal",
    };
    let fields = json!({
        "severity": severity,
        "message": diagnostic.message,
        "runId": optional(&diagnostic.run_id),
        "playerId": optional(&diagnostic.player_id),
        "tags": diagnostic.tags,
        "extra": values(&diagnostic.extra),
    });
    envelope(origin, id, origin.unix_us(diagnostic.time_us), fields)
}

/// Its own fields are spelled as the encounter route of HTTP ingest takes them.
pub(crate) fn encounter(origin: &Origin, id: &str, encounter: &Encounter) -> Value {
    let samples = encounter.samples.iter().map(|sample| {
        let mut fields = json!({"t": sample.t, "dx": sample.dx, "dy": sample.dy, "phase": sample.phase});
        if let Some(dz) = sample.dz {
            fields["dz"] = dz.into();
        }
        fields
    });
    let fields = json!({
        "runId": optional(&encounter.run_id),
        "playerId": optional(&encounter.player_id),
        "session": origin.session_id,
        "is_auto": u8::from(encounter.is_auto),
        "enemy_type": encounter.enemy_type,
        "chain": encounter.chain,
        "outcome": if encounter.contact { "contact" } else { "clear" },
        "player_dashed": encounter.player_dashed,
        "closest_approach_px": encounter.closest_approach_px,
        "duration_s": encounter.duration_seconds,
        "aborted": encounter.aborted,
        "truncated": encounter.truncated,
        "samples": samples.collect::<Value>(),
    });
    envelope(origin, id, origin.unix_us(encounter.time_us), fields)
}
