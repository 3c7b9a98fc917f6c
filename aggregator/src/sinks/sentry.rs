//! Sentry: each crash or diagnostic as an event, in an envelope of its own.

use axum::http::Uri;
use serde_json::{Map, Value, json};

use crate::{
    ItemKind, render,
    sinks::{
        Request, Response, Target,
        http::seconds_as_ms,
        protocol::{Judgement, Outgoing, Parcel, Protocol, Route, crash_title, join, json_bytes},
    },
};

const MAX_EVENT_BYTES: usize = 1 << 20;
const MAX_TEXT_BYTES: usize = 8000;
const MAX_TAG_BYTES: usize = 200;
const MAX_ENVIRONMENT_BYTES: usize = 64;
const MAX_TAGS: usize = 100;
const MAX_BREADCRUMBS: usize = 100;
const MAX_FRAMES: usize = 100;
const DEFAULT_RATE_LIMIT_MS: i64 = 60_000;

pub(super) struct Sentry {
    pub(super) url: Uri,
    pub(super) key: String,
}

impl Target {
    /// The target and the URL that a Sentry DSN stands for.
    pub fn sentry(dsn: &str) -> Result<(Self, Uri), String> {
        let read = || {
            let dsn: Uri = dsn.trim().parse().ok()?;
            let scheme = dsn.scheme_str().filter(|scheme| ["http", "https"].contains(scheme))?;
            let (user, host) = dsn.authority()?.as_str().rsplit_once('@')?;
            let key = user.split(':').next().filter(|key| !key.is_empty())?;
            let (prefix, project) = dsn.path().trim_end_matches('/').rsplit_once('/')?;
            Some((Self::Sentry(key.into()), format!("{scheme}://{host}{prefix}/api/{project}/envelope/").parse().ok()?))
        };
        read().ok_or_else(|| "expected a DSN, such as https://KEY@sentry.example.org/42".into())
    }
}

impl Protocol for Sentry {
    fn encode(&self, item: Outgoing<'_>) -> (Route, Vec<u8>) {
        let mut event = event(&item);
        let mut payload = json_bytes(&event);
        if payload.len() > MAX_EVENT_BYTES {
            event["extra"] = json!({"omitted": "the event was over 1 MiB; the API has all of it", "id": item.key});
            event["breadcrumbs"] = Value::Null;
            payload = json_bytes(&event);
        }
        let headers = [json!({"event_id": event["event_id"]}), json!({"type": "event", "length": payload.len()})];
        ("", [json_bytes(&headers[0]), json_bytes(&headers[1]), payload, Vec::new()].join(&b'\n'))
    }

    fn request(&self, _: Route, parcels: &[Parcel], _: i64) -> Request {
        let client = concat!("matchspool/", env!("CARGO_PKG_VERSION"));
        Request::post(&self.url, "application/x-sentry-envelope", join(parcels, b"")).header(
            "x-sentry-auth",
            format!("Sentry sentry_version=7, sentry_client={client}, sentry_key={}", self.key),
        )
    }

    fn judge(&mut self, _: Route, response: &Response, now_ms: i64) -> Judgement {
        let usual = Judgement::usual(response, now_ms);
        let bare_429 = (response.status == 429).then(|| usual.pause_ms.unwrap_or(DEFAULT_RATE_LIMIT_MS));
        let limit_ms = response.header("x-sentry-rate-limits").and_then(longest_limit_ms);
        Judgement { pause_ms: limit_ms.or(bare_429).or(usual.pause_ms), ..usual }
    }
}

/// Of limits such as `60:error;default:project, 2700::organization`, the longest that holds for our events.
fn longest_limit_ms(header: &str) -> Option<i64> {
    let limits = header.split(',').filter_map(|limit| {
        let mut parts = limit.split(':');
        let (wait_ms, categories) = (seconds_as_ms(parts.next()?)?, parts.next().unwrap_or_default());
        categories.split(';').any(|category| ["", "error", "default"].contains(&category)).then_some(wait_ms)
    });
    limits.max()
}

fn event(item: &Outgoing<'_>) -> Value {
    let (server, document) = (&item.origin.server, &item.document);
    let text = |field: &str| document[field].as_str().unwrap_or_default();
    let own_tags = [("project", text("project")), ("session_id", text("sessionId")), ("run_id", text("runId"))];
    let game_tags = document["tags"].as_object().into_iter().flatten();
    let tags = (own_tags.into_iter())
        .chain(server.labels.iter().map(|(key, value)| (key.as_str(), value.as_str())))
        .chain(game_tags.filter_map(|(key, value)| Some((key.as_str(), value.as_str()?))))
        .filter_map(|(key, value)| Some((tag_key(key)?, json!(line(value, MAX_TAG_BYTES)?))));

    let name = |text: &str, max_bytes| line(text, max_bytes).map(|name| name.replace(['/', '\\'], "-"));
    let mut event = json!({
        "event_id": item.digest(),
        "timestamp": render::time(item.time_unix_us),
        "platform": "other",
        "logger": "matchspool",
        "server_name": line(&server.id, MAX_TAG_BYTES),
        "release": name(&server.build, MAX_TAG_BYTES).filter(|it| ![".", "..", "latest"].contains(&&*it.to_lowercase())),
        "environment": name(&server.environment, MAX_ENVIRONMENT_BYTES).filter(|it| !it.eq_ignore_ascii_case("none")),
        "tags": tags.take(MAX_TAGS).collect::<Map<_, _>>(),
        "sdk": {"name": "matchspool", "version": env!("CARGO_PKG_VERSION")},
    });
    if item.kind == ItemKind::Crash {
        describe_crash(&mut event, document);
    } else {
        event["level"] = document["severity"].clone();
        event["logentry"] = json!({"formatted": start(text("message"), MAX_TEXT_BYTES)});
        event["user"] = document["playerId"].as_str().map(|id| json!({"id": id})).into();
        event["extra"] = document["extra"].clone();
    }
    event
}

fn describe_crash(event: &mut Value, crash: &Value) {
    let text = |field: &str| crash[field].as_str().unwrap_or_default();
    let ring = crash["ring"].as_array().map_or(&[][..], Vec::as_slice);
    let last = |kind: &str, count| {
        let mut rows = Vec::from_iter(ring.iter().rev().filter(|row| row["kind"] == kind).take(count));
        rows.reverse();
        rows
    };
    let breadcrumbs = last("breadcrumb", MAX_BREADCRUMBS).into_iter().map(
        |row| json!({"timestamp": row["time"], "category": "event", "message": row["name"], "data": row["attributes"]}),
    );
    let frames = stack_frames(text("backtrace"));
    let stderr = text("stderrTail");

    event["level"] = if crash["fatal"] == true { "fatal" } else { "error" }.into();
    event["fingerprint"] = json!([crash["fingerprint"]]);
    event["exception"] = json!({"values": [{
        "type": line(text("reason"), MAX_TAG_BYTES).unwrap_or_else(|| "crash".into()),
        "value": start(crash["message"].as_str().unwrap_or(&crash_title(crash)), MAX_TEXT_BYTES),
        "mechanism": {"type": "matchspool", "handled": crash["fatal"] != true},
        "stacktrace": (!frames.is_empty()).then(|| json!({"frames": frames})),
    }]});
    event["breadcrumbs"] = json!({"values": breadcrumbs.collect::<Value>()});
    event["extra"] = json!({
        "crash_id": crash["id"],
        "signal": crash["signal"],
        "exit_code": crash["exitCode"],
        "minidump_path": crash["minidumpPath"],
        "backtrace": start(text("backtrace"), MAX_TEXT_BYTES),
        "stderr_tail": &stderr[stderr.ceil_char_boundary(stderr.len().saturating_sub(MAX_TEXT_BYTES))..],
        "last_frames_ms": last("frame", MAX_FRAMES).into_iter().map(|row| row["frameTimeMs"].clone()).collect::<Value>(),
        "last_state": last("state", 1).pop(),
    });
}

/// The frames of a Rust backtrace, callers first. One in another form gives none, and is sent only as text.
fn stack_frames(backtrace: &str) -> Vec<Value> {
    let mut frames: Vec<Value> = Vec::new();
    for text in backtrace.lines().map(str::trim) {
        if let Some((_, function)) = text.split_once(": ").filter(|(number, _)| number.parse::<u32>().is_ok()) {
            frames.push(json!({"function": start(function, MAX_TAG_BYTES)}));
        } else if let (Some(place), Some(frame)) = (text.strip_prefix("at "), frames.last_mut()) {
            let mut parts = place.rsplitn(3, ':').skip(1);
            frame["lineno"] = parts.next().and_then(|line| line.parse::<u32>().ok()).into();
            frame["filename"] = start(parts.next().unwrap_or(place), MAX_TAG_BYTES).into();
        }
    }
    frames.into_iter().take(MAX_FRAMES).rev().collect()
}

fn start(text: &str, max_bytes: usize) -> &str {
    &text[..text.floor_char_boundary(max_bytes)]
}

/// Sentry discards a tag or a name that is empty, long, or more than one line.
fn line(text: &str, max_bytes: usize) -> Option<String> {
    Some(start(text, max_bytes).replace(char::is_control, " ").trim().to_owned()).filter(|line| !line.is_empty())
}

fn tag_key(key: &str) -> Option<String> {
    Some(line(key, MAX_TAG_BYTES)?.replace(|c: char| !c.is_ascii_alphanumeric() && !"_.:-".contains(c), "_"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_limits_on_our_categories_count() {
        let headers =
            ["60:transaction:key, 5:error;session:project", "7.5::organization, 2:default", "60:span:key", "?"];
        assert_eq!(headers.map(longest_limit_ms), [Some(5000), Some(7500), None, None]);
    }

    #[test]
    fn a_dsn_keeps_its_port_and_path() {
        let (_, url) = Target::sentry("https://abc:old@example.org:9000/sentry/42").ok().unwrap();
        assert_eq!(url, "https://example.org:9000/sentry/api/42/envelope/");
        assert!(
            ["https://example.org/42", "https://abc@example.org/", "abc"].iter().all(|it| Target::sentry(it).is_err())
        );
    }

    #[test]
    fn a_backtrace_becomes_frames() {
        let frames = stack_frames("   0: game::step\n             at ./src/step.rs:12:5\n   1: main");
        let step = json!({"function": "game::step", "filename": "./src/step.rs", "lineno": 12});
        assert_eq!(frames, [json!({"function": "main"}), step]);
    }
}
