//! One spike or hang, with its stack.

use matchspool_model::{
    documents::{Detail, Frame, FrameDetail},
    grouping::innermost_own,
};
use maud::{Markup, Render, html};

use super::stacks::{how_to_get_stacks, own_place, stack_table};
use crate::{
    dashboard::{
        format::{self, finite_or_zero, millis, optional_text, percent, printable, text},
        layout::Screen,
        visit::{Visit, not_found},
        widgets::{bar, cells, empty, facts, more, panel, table},
    },
    error::Result,
    params::Params,
};

const MAX_PASSES: usize = 30;

pub(in crate::dashboard) fn draw(visit: &Visit<'_>, params: Params) -> Result<Screen> {
    params.into_project()?;
    let stall: FrameDetail = visit.subject("The spike or hang")?;
    let (title, setting, spike) = match &stall.detail {
        Some(Detail::Spike(frame)) => (format!("A frame of {}", millis(frame.frame_time_ms)), "all", Some(frame)),
        Some(Detail::Hang(hang)) => (format!("No tick for {}", format::span(hang.duration_ms / 1e3)), "crashes", None),
        _ => return Err(not_found("The spike or hang", visit.id)),
    };
    let about = [
        ("When", format::date(stall.header.time).render()),
        ("Server", visit.linked_id("/servers", &stall.header.server_id)),
        ("Build", text(&stall.header.build).render()),
        ("Match or run", optional_text(stall.run_id.as_deref()).render()),
        ("Busy", millis(spike.and_then(|frame| frame.busy_ms)).render()),
    ];
    let body = html! {
        section.panel { (facts(about)) }
        (panel("Stack", html! {
            @if stall.stack.is_empty() { (empty("No stack was taken", how_to_get_stacks(setting))) }
            @else { (stack_table(visit, &stall.stack, innermost_own(&stall.stack))?) }
        }))
        div.columns {
            @if let Some(frame) = spike { (passes(frame)) }
            @if !stall.samples.is_empty() { (panel("Where it was found", samples(&stall))) }
        }
    };
    Ok(Screen::new(title, body).aside(more(visit.to("/api/v1/frames").join(visit.id), "JSON")))
}

fn passes(frame: &Frame) -> Markup {
    let mut longest_first: Vec<_> = frame.passes_ms.iter().map(|(name, ms)| (name, finite_or_zero(*ms))).collect();
    longest_first.sort_by(|a, b| b.1.total_cmp(&a.1));
    let row = |(name, ms): (&String, f64)| cells![printable(name), bar(ms / frame.frame_time_ms, "c0"), millis(ms)];
    let rows = longest_first.into_iter().take(MAX_PASSES).map(row);
    html! { @if !frame.passes_ms.is_empty() { (panel("Passes", table(&["Pass", "", "#Took"], rows))) } }
}

fn samples(stall: &FrameDetail) -> Markup {
    let sampled_ms: f64 = stall.samples.iter().map(|sample| sample.duration_ms).sum();
    let rows = stall.samples.iter().map(|sample| {
        let share = sample.duration_ms / sampled_ms;
        cells![
            html! { span.prose { (own_place(&sample.stack).unwrap_or_default()) } },
            bar(share, "c1"),
            percent(share)
        ]
    });
    table(&["Function", "~", "#Share"], rows)
}
