//! A stack as a table, and what it would take to name all of it.

use matchspool_model::{documents::StackFrame, grouping::innermost_own};
use matchspool_query::MissingSymbols;
use maud::{Markup, html};

use crate::{
    dashboard::{
        format::{self, printable},
        visit::Visit,
        widgets::{Tone, badge, cells, notice, table},
    },
    error::Result,
};

/// A recursion is shown this many times over, and then counted.
const MAX_REPEATS: usize = 2;

/// The frames of a stack, below a notice for each module that lacks symbols. `culprit` is the frame that stands out.
pub(super) fn stack_table(visit: &Visit<'_>, stack: &[StackFrame], culprit: Option<&StackFrame>) -> Result<Markup> {
    let (mut rows, mut left_out) = (Vec::new(), 0);
    for (index, frame) in stack.iter().enumerate() {
        if stack[..index].iter().filter(|earlier| *earlier == frame).count() >= MAX_REPEATS {
            left_out += 1;
            continue;
        }
        let is_culprit = culprit.is_some_and(|culprit| std::ptr::eq(culprit, frame));
        let function = html! {
            span.prose.symbol.muted[frame.is_system()].culprit[is_culprit] {
                (printable(&frame.name()))
                @if frame.inlined { " " (badge(Tone::Plain, "inlined")) }
                @if frame.interrupted { " " (badge(Tone::Warn, "a signal came here")) }
            }
        };
        rows.push(cells![index, function, source(frame), html! { span.muted { (format::text(&frame.module)) } }]);
    }
    Ok(html! {
        (missing_notices(visit, &visit.project.missing_symbols(stack)?))
        (table(&["#", "Function", "Source", "~Module"], rows))
        @if left_out > 0 { p.muted { (format::counted(left_out, "frame repeats", "frames repeat")) " those above." } }
    })
}

/// A notice for each of the game's modules, and one line for the system's.
pub(super) fn missing_notices(visit: &Visit<'_>, missing: &[MissingSymbols]) -> Markup {
    let of_system: Vec<_> = missing.iter().filter(|it| it.is_system).map(|it| it.module.as_str()).collect();
    html! {
        @for MissingSymbols { module, build_id, .. } in missing.iter().filter(|it| !it.is_system) {
            (notice(Tone::Warn, html! {
                strong { "Symbols are missing for " (printable(module)) } ", "
                @if let Some(build_id) = build_id {
                    "build id " (printable(build_id)) ". Run " code { "matchspool symbols upload FILE" }
                    " on the unstripped file, and the frames get their names. "
                    a href=(visit.to("/symbols")) { "All symbols" }
                } @else {
                    "which has no build id to find them by. Link it with " code { "-Wl,--build-id" } "."
                }
            }))
        }
        @if !of_system.is_empty() {
            p.muted { "Symbols are missing for " (printable(&of_system.join(", "))) ", of the system. Grouping does not need them." }
        }
    }
}

/// The file's name and the line, with the whole path on hover.
pub(super) fn source(frame: &StackFrame) -> Markup {
    let source = frame.source().unwrap_or_default();
    html! { span.symbol title=(printable(&source)) { (printable(source.rsplit('/').next().unwrap_or_default())) } }
}

/// A frame within a line of text.
pub(super) fn place(frame: &StackFrame) -> Markup {
    html! { span.symbol { (printable(&frame.name())) } @if frame.file.is_some() { " " span.muted { (source(frame)) } } }
}

/// Where in the game's own code a stack is, if it has any frame.
pub(super) fn own_place(stack: &[StackFrame]) -> Option<Markup> {
    innermost_own(stack).map(place)
}

pub(super) fn how_to_get_stacks(setting: &str) -> Markup {
    html! { "Stacks come from a game on x86-64 Linux that runs with " code { "MATCHSPOOL_STACKS=" (setting) } "." }
}
