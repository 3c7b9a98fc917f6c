//! A crash's stack as Sentry takes it.

use matchspool_model::documents::{Crash, StackFrame};
use serde::Serialize;

const MAX_FRAMES: usize = 250;
const MAX_NAME_BYTES: usize = 256;

#[derive(Default, Serialize)]
pub(super) struct Frame<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    function: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    filename: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    lineno: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    package: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    in_app: Option<bool>,
    #[serde(flatten)]
    address: Option<Address>,
}

/// With this, Sentry can name a frame from debug files of its own. A frame that has its name goes without.
#[derive(Serialize)]
struct Address {
    instruction_addr: String,
    /// `rel:` and the index of the image.
    addr_mode: String,
}

#[derive(PartialEq, Serialize)]
pub(super) struct Image<'a> {
    r#type: &'static str,
    code_file: &'a str,
    code_id: &'a str,
    debug_id: String,
}

/// The frames, callers first, and the modules that those without a name are in.
pub(super) fn frames_and_images(crash: &Crash) -> (Vec<Frame<'_>>, Vec<Image<'_>>) {
    let mut images = Vec::new();
    let mut frames = of_backtrace(crash.backtrace.as_deref().unwrap_or_default());
    let is_named = |function: Option<&str>| function.is_some_and(|name| name.contains("::"));
    let is_text_better =
        frames.iter().any(|it| is_named(it.function)) && !crash.stack.iter().any(|it| is_named(it.function.as_deref()));
    if !crash.stack.is_empty() && !is_text_better {
        frames = crash.stack.iter().take(MAX_FRAMES).map(|frame| of_stack(frame, &mut images)).collect();
    }
    frames.truncate(MAX_FRAMES);
    frames.reverse();
    (frames, images)
}

fn of_stack<'a>(frame: &'a StackFrame, images: &mut Vec<Image<'a>>) -> Frame<'a> {
    let image =
        frame.build_id.as_deref().filter(|_| frame.function.is_none()).and_then(|id| Image::new(&frame.module, id));
    let address = image.map(|image| {
        let index = images.iter().position(|known| *known == image).unwrap_or(images.len());
        images.extend((index == images.len()).then_some(image));
        Address { instruction_addr: format!("{:#x}", frame.offset), addr_mode: format!("rel:{index}") }
    });
    Frame {
        function: frame.function.as_deref().map(shortened),
        filename: frame.file.as_deref().map(shortened),
        lineno: frame.line,
        package: Some(shortened(&frame.module)).filter(|module| !module.is_empty()),
        in_app: Some(!frame.is_system()),
        address,
    }
}

/// The frames of a Rust backtrace. One in another form gives none, and is sent only as text.
fn of_backtrace(backtrace: &str) -> Vec<Frame<'_>> {
    let mut frames: Vec<Frame<'_>> = Vec::new();
    for text in backtrace.lines().map(str::trim) {
        if let Some((_, function)) = text.split_once(": ").filter(|(number, _)| number.parse::<u32>().is_ok()) {
            frames.push(Frame { function: Some(shortened(function)), ..Frame::default() });
        } else if let (Some(place), Some(frame)) = (text.strip_prefix("at "), frames.last_mut()) {
            // A place is `file:line:column`, and a file's name can have colons too.
            let mut parts = place.rsplitn(3, ':').skip(1);
            frame.lineno = parts.next().and_then(|line| line.parse().ok());
            frame.filename = Some(shortened(parts.next().unwrap_or(place)));
        }
    }
    frames
}

fn shortened(name: &str) -> &str {
    &name[..name.floor_char_boundary(MAX_NAME_BYTES)]
}

impl<'a> Image<'a> {
    /// Sentry's id is the first 16 bytes of the build id, read as a little-endian GUID.
    fn new(name: &'a str, build_id: &'a str) -> Option<Self> {
        let mut bytes = hex::decode(build_id).ok()?;
        bytes.resize(16, 0);
        [0..4, 4..6, 6..8].into_iter().for_each(|field| bytes[field].reverse());
        let debug_id = [0..4, 4..6, 6..8, 8..10, 10..16].map(|field| hex::encode(&bytes[field])).join("-");
        Some(Self { r#type: "elf", code_file: name, code_id: build_id, debug_id })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_backtrace_becomes_frames() {
        let backtrace = Some("   0: game::step\n             at ./src/step.rs:12:5\n   1: main".into());
        let step = json!({"function": "game::step", "filename": "./src/step.rs", "lineno": 12});
        assert_eq!(
            json!(frames_and_images(&Crash { backtrace, ..Crash::default() })),
            json!([[{"function": "main"}, step], []])
        );
    }

    #[test]
    fn a_frame_without_a_name_has_its_offset_in_an_image() {
        let build_id = Some("00112233445566778899aabbccddeeff01020304".to_owned());
        let unnamed = StackFrame { module: "libc.so.6".into(), build_id, offset: 0x2a, ..StackFrame::default() };
        let named =
            StackFrame { module: "game".into(), function: Some("step".into()), line: Some(7), ..unnamed.clone() };
        let crash = Crash { stack: vec![unnamed, named], ..Crash::default() };

        let (frames, images) = frames_and_images(&crash);

        let libc = json!({"package": "libc.so.6", "in_app": false, "instruction_addr": "0x2a", "addr_mode": "rel:0"});
        assert_eq!(json!(frames), json!([{"function": "step", "lineno": 7, "package": "game", "in_app": true}, libc]));
        assert_eq!(json!(images)[0]["debug_id"], "33221100-5544-7766-8899-aabbccddeeff");
    }
}
