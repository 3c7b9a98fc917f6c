//! A crash or a diagnostic in the shape of a Sentry event, within Sentry's limits.

use std::collections::BTreeMap;

use matchspool_model::{
    documents::{Crash, Diagnostic, Document, Severity},
    values::Time,
};
use serde::Serialize;
use serde_json::{Value, json};

use super::sentry_stack;
use crate::sinks::{outgoing::Outgoing, protocol::json_bytes};

const MAX_EVENT_BYTES: usize = 1 << 20;
const MAX_TEXT_BYTES: usize = 8000;
const MAX_TAG_BYTES: usize = 200;
const MAX_ENVIRONMENT_BYTES: usize = 64;
const MAX_TAGS: usize = 100;
const MAX_BREADCRUMBS: usize = 100;
const MAX_FRAME_TIMES: usize = 100;

#[derive(Serialize)]
struct Event {
    event_id: String,
    timestamp: Time,
    platform: &'static str,
    logger: &'static str,
    server_name: Option<String>,
    release: Option<String>,
    environment: Option<String>,
    tags: BTreeMap<String, String>,
    sdk: Value,
    #[serde(flatten)]
    content: Content,
}

/// The fields of an event that depend on the kind of item.
#[derive(Default, Serialize)]
struct Content {
    level: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    logentry: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    user: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    fingerprint: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    exception: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    breadcrumbs: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    debug_meta: Option<Value>,
    extra: Value,
}

/// The event of `item`, as JSON.
pub(super) fn encode(item: &Outgoing<'_>) -> Vec<u8> {
    let mut event = event(item);
    let whole = json_bytes(&event);
    if whole.len() <= MAX_EVENT_BYTES {
        return whole;
    }
    event.content.extra = json!({"omitted": "the event was over 1 MiB; the API has all of it", "id": item.key});
    event.content.breadcrumbs = Some(Value::Null);
    json_bytes(&event)
}

fn event(item: &Outgoing<'_>) -> Event {
    let server = &item.origin.server;
    // Sentry reserves a few names, and allows a slash in none.
    let name = |text: &str, max_bytes| one_line(text, max_bytes).map(|name| name.replace(['/', '\\'], "-"));
    let is_reserved_release = |release: &String| [".", "..", "latest"].contains(&release.to_lowercase().as_str());
    Event {
        event_id: item.digest(),
        timestamp: item.time,
        platform: if matches!(&item.document, Document::Crash(crash) if !crash.stack.is_empty()) {
            "native"
        } else {
            "other"
        },
        logger: "matchspool",
        server_name: one_line(&server.id, MAX_TAG_BYTES),
        release: name(&server.build, MAX_TAG_BYTES).filter(|release| !is_reserved_release(release)),
        environment: name(&server.environment, MAX_ENVIRONMENT_BYTES).filter(|name| !name.eq_ignore_ascii_case("none")),
        tags: tags(item),
        sdk: json!({"name": "matchspool", "version": env!("CARGO_PKG_VERSION")}),
        content: match &item.document {
            Document::Crash(crash) => crash_content(crash),
            Document::Diagnostic(diagnostic) => diagnostic_content(diagnostic),
            _ => Content::default(),
        },
    }
}

fn tags(item: &Outgoing<'_>) -> BTreeMap<String, String> {
    let origin = item.origin;
    let run_id = item.document.run_id().unwrap_or_default();
    let own_tags = [("project", origin.project.as_str()), ("session_id", &origin.session_id), ("run_id", run_id)];
    let diagnostic_tags = match &item.document {
        Document::Diagnostic(diagnostic) => Some(&diagnostic.tags),
        _ => None,
    };
    let game_tags = origin.server.labels.iter().chain(diagnostic_tags.into_iter().flatten());

    let all = own_tags.into_iter().chain(game_tags.map(|(key, value)| (key.as_str(), value.as_str())));
    let valid = all.filter_map(|(key, value)| Some((tag_key(key)?, one_line(value, MAX_TAG_BYTES)?)));
    valid.take(MAX_TAGS).collect()
}

fn diagnostic_content(diagnostic: &Diagnostic) -> Content {
    let user = diagnostic.player_id.as_ref().map_or(Value::Null, |id| json!({"id": id}));
    Content {
        level: Some(diagnostic.severity().name()),
        logentry: Some(json!({"formatted": start(&diagnostic.message, MAX_TEXT_BYTES)})),
        user: Some(user),
        extra: json!(diagnostic.extra),
        ..Content::default()
    }
}

fn crash_content(crash: &Crash) -> Content {
    let backtrace = crash.backtrace.as_deref().unwrap_or_default();
    let (stack, images) = sentry_stack::frames_and_images(crash);
    let exception = json!({
        "type": one_line(&crash.reason, MAX_TAG_BYTES).unwrap_or_else(|| "crash".into()),
        "value": start(crash.message.as_ref().unwrap_or(&crash.reason), MAX_TEXT_BYTES),
        "mechanism": {"type": "matchspool", "handled": !crash.fatal},
        "stacktrace": (!stack.is_empty()).then(|| json!({"frames": stack})),
    });
    let breadcrumbs = crash.breadcrumbs().map(|(row, event)| {
        json!({"timestamp": row.time, "category": "event", "message": event.name, "data": event.attributes})
    });
    let frame_times = crash.frames().map(|(_, frame)| frame.frame_time_ms);
    let extra = json!({
        "crash_id": crash.header.id,
        "signal": crash.signal,
        "exit_code": crash.exit_code,
        "minidump_path": crash.minidump_path,
        "backtrace": start(backtrace, MAX_TEXT_BYTES),
        "stderr_tail": end(crash.stderr_tail.as_deref().unwrap_or_default(), MAX_TEXT_BYTES),
        "last_frames_ms": last(frame_times, MAX_FRAME_TIMES),
        "last_state": crash.states().next_back().map(|(row, _)| row),
    });

    Content {
        level: Some(if crash.fatal { Severity::Fatal } else { Severity::Error }.name()),
        fingerprint: Some(json!([crash.fingerprint])),
        exception: Some(json!({"values": [exception]})),
        breadcrumbs: Some(json!({"values": last(breadcrumbs, MAX_BREADCRUMBS)})),
        debug_meta: (!images.is_empty()).then(|| json!({"images": images})),
        extra,
        ..Content::default()
    }
}

/// The last `count` of `all`, in their order.
fn last<T>(all: impl DoubleEndedIterator<Item = T>, count: usize) -> Vec<T> {
    let mut last: Vec<T> = all.rev().take(count).collect();
    last.reverse();
    last
}

fn start(text: &str, max_bytes: usize) -> &str {
    &text[..text.floor_char_boundary(max_bytes)]
}

fn end(text: &str, max_bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(max_bytes))..]
}

/// Sentry discards a tag or a name that is empty, long, or more than one line.
fn one_line(text: &str, max_bytes: usize) -> Option<String> {
    let line = start(text, max_bytes).replace(char::is_control, " ");
    Some(line.trim().to_owned()).filter(|line| !line.is_empty())
}

fn tag_key(key: &str) -> Option<String> {
    Some(one_line(key, MAX_TAG_BYTES)?.replace(|c: char| !c.is_ascii_alphanumeric() && !"_.:-".contains(c), "_"))
}
