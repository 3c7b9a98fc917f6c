//! Slow frames merged into a flame graph, and the functions in which most of their time went.

use std::collections::BTreeMap;

use matchspool_model::{DataKind, Facet};
use matchspool_query::{Call, FlameGraph};
use maud::{Markup, html};

use super::stacks::{how_to_get_stacks, missing_notices, place};
use crate::{
    dashboard::{
        format::{count, counted, millis, percent, printable},
        layout::Screen,
        navigation::{empty_list, filter_form},
        visit::Visit,
        widgets::{bar, cells, length, panel, panel_with, table},
    },
    error::Result,
    params::Params,
};

const FILTERS: &[Facet] = &[Facet::Match, Facet::Server, Facet::Build];

const ROW_PIXELS: usize = 20;

/// A call with less of the time is too narrow to see, and one with less than this to write on.
const MIN_SHARE: f64 = 0.002;
const MIN_LABELLED_SHARE: f64 = 0.02;

/// Of the callers that all frames share, such as a runtime's, the picture has only the innermost few.
const SHOWN_SHARED_CALLERS: usize = 4;

/// A bar that is as wide as the picture has room for about so many characters.
const CHARACTERS_PER_WIDTH: f64 = 150.0;

const LISTED_FUNCTIONS: usize = 15;

/// A call's place in the picture.
struct Bar<'a> {
    call: &'a Call,
    depth: usize,
    /// As shares of the width.
    left: f64,
    share: f64,
}

pub(in crate::dashboard) fn draw(visit: &Visit<'_>, mut params: Params) -> Result<Screen> {
    let focus = params.take("function");
    let graph = visit.project.flame_graph(&visit.query(params, FILTERS)?, focus.as_deref())?;
    let left_out = if focus.is_some() { 0 } else { trunk(&graph).count().saturating_sub(1 + SHOWN_SHARED_CALLERS) };
    let bars = trunk(&graph).nth(left_out).map(|root| lay_out(&graph, root)).unwrap_or_default();
    let missing = visit.project.missing_symbols(graph.calls.iter().map(|call| &call.frame))?;
    let about = html! {
        span.muted {
            @if graph.is_cut_short { "The latest " }
            (counted(graph.spikes as u64, "slow frame", "slow frames"))
            @if graph.spikes_without_stack > 0 { ", and " (count(graph.spikes_without_stack as u64)) " without a stack" }
        }
    };
    let body = html! {
        (filter_form(visit, DataKind::Frames, &[Facet::Build, Facet::Server])?)
        @if bars.is_empty() {
            section.panel { (empty_list(visit, "slow frames with stacks", how_to_get_stacks("all"))) }
        } @else {
            (panel_with("Flame graph", about, html! {
                (picture(visit, &bars))
                p.muted {
                    "Callers are on top, and width is time. A click on a function shows only what is under it."
                    @if left_out > 0 { " Left out: " (counted(left_out as u64, "outer caller", "outer callers")) " of every frame." }
                }
                (missing_notices(visit, &missing))
            }))
            (panel("Where the time went", functions(visit, &graph)))
        }
    };
    Ok(Screen::new("Slow frames", body))
}

/// The root, and after it the calls that all of the time went through, as far as the first that spent some itself.
fn trunk(graph: &FlameGraph) -> impl Iterator<Item = &Call> {
    std::iter::successors(graph.calls.first().filter(|root| root.total_ms > 0.0), |call| {
        let only_callee = call.callees.values().next().filter(|_| call.callees.len() == 1 && call.own_ms == 0.0);
        graph.calls.get(*only_callee?)
    })
}

/// Each call's callees stand side by side below it, by name, so that the picture holds still as frames are added.
fn lay_out<'a>(graph: &'a FlameGraph, root: &'a Call) -> Vec<Bar<'a>> {
    let (mut bars, mut callers) = (Vec::new(), vec![(root, 0, 0.0)]);
    while let Some((caller, depth, mut left)) = callers.pop() {
        for call in caller.callees.values().filter_map(|&index| graph.calls.get(index)) {
            let share = call.total_ms / root.total_ms;
            if share >= MIN_SHARE {
                bars.push(Bar { call, depth, left, share });
                callers.push((call, depth + 1, left));
            }
            left += share;
        }
    }
    bars
}

/// Each bar is a picture of its own, which cuts its label off at its edge.
fn picture(visit: &Visit<'_>, bars: &[Bar<'_>]) -> Markup {
    let rows = bars.iter().map(|bar| bar.depth + 1).max().unwrap_or(0);
    html! {
        svg.flame height=(rows * ROW_PIXELS) role="group" aria-label="Flame graph of slow frames" {
            @for Bar { call, depth, left, share } in bars {
                a href=(visit.again("function", &call.name)) {
                    title { (printable(&call.name)) "\n" (millis(call.total_ms)) ", " (percent(*share)) }
                    svg x=(length(*left)) y=(depth * ROW_PIXELS) width=(length(*share)) height=(ROW_PIXELS) {
                        rect.(shade(call)) width="100%" height="100%" rx="3" {}
                        @if *share >= MIN_LABELLED_SHARE { text x="5" y="14" { (printable(label(&call.name, *share))) } }
                    }
                }
            }
        }
    }
}

/// A name that is too long for its bar loses its outer scopes first, since its end says the most.
fn label(name: &str, share: f64) -> &str {
    let fits = |text: &&str| text.len() as f64 <= share * CHARACTERS_PER_WIDTH;
    let scopes = name.split(['<', '{']).next().unwrap_or_default();
    let tails = scopes.match_indices("::").map(|(start, _)| start + 2).filter(|&start| start < scopes.len());
    let mut shorter_and_shorter = [0].into_iter().chain(tails).map(|start| &name[start..]);
    shorter_and_shorter.clone().find(fits).or(shorter_and_shorter.by_ref().last()).unwrap_or(name)
}

/// The system's frames are grey, and a function of the game has the same colour wherever it is.
fn shade(call: &Call) -> &'static str {
    const WARM: [&str; 4] = ["c1", "c4", "c8", "c9"];
    if call.frame.is_system() { "c5" } else { WARM[crc32fast::hash(call.name.as_bytes()) as usize % WARM.len()] }
}

fn functions(visit: &Visit<'_>, graph: &FlameGraph) -> Markup {
    let mut by_name = BTreeMap::<&str, (f64, &Call)>::new();
    for call in graph.calls.iter().skip(1).filter(|call| call.own_ms > 0.0) {
        let (own_ms, heaviest) = by_name.entry(&call.name).or_insert((0.0, call));
        *own_ms += call.own_ms;
        *heaviest = if call.own_ms > heaviest.own_ms { call } else { heaviest };
    }
    let mut most_first: Vec<_> = by_name.into_values().collect();
    most_first.sort_by(|a, b| b.0.total_cmp(&a.0));

    let total_ms = graph.calls.first().map_or(0.0, |root| root.total_ms);
    let rows = most_first.into_iter().take(LISTED_FUNCTIONS).map(|(own_ms, call)| {
        let example =
            html! { @if let Some(id) = &call.spike_id { a href=(visit.to("/frames").join(id)) { "Latest frame" } } };
        let share = own_ms / total_ms;
        cells![html! { span.prose { (place(&call.frame)) } }, bar(share, "c1"), percent(share), millis(own_ms), example]
    });
    table(&["Innermost function of the game", "~", "#Share", "~#Time", ""], rows)
}

#[cfg(test)]
mod tests {
    use super::label;

    #[test]
    fn a_narrow_bar_keeps_the_end_of_its_name() {
        let name = "game::ai::search<game::Grid>";
        assert_eq!(
            [1.0, 0.15, 0.02].map(|share| label(name, share)),
            [name, "ai::search<game::Grid>", "search<game::Grid>"]
        );
        assert_eq!(label("game::step::{closure#0}", 0.02), "step::{closure#0}");
    }
}
