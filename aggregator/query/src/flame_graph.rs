//! Slow frames merged into one tree of calls.

use std::collections::BTreeMap;

use matchspool_model::{
    Facet,
    documents::{Detail, FrameDetail, StackFrame},
};

use crate::{error::Result, page::Cursor, project::ProjectSnapshot, query::Query};

/// It merges the latest so many spikes that have stacks, and looks for them on so many pages.
const MAX_SPIKES: usize = 2000;
const MAX_PAGES: usize = 8;

/// Further calls are counted in their callers.
const MAX_CALLS: usize = 20_000;
const MAX_DEPTH: usize = 100;

/// Where some slow frames spent their time.
#[derive(Debug)]
pub struct FlameGraph {
    /// The first is the root, which stands for all frames. A call comes after its caller.
    pub calls: Vec<Call>,
    /// How many spikes it is made of, and how many others had no stack.
    pub spikes: usize,
    /// See `spikes`.
    pub spikes_without_stack: usize,
    /// Whether there may be earlier spikes than those.
    pub is_cut_short: bool,
}

/// One function, as reached in one way.
#[derive(Debug, Default)]
pub struct Call {
    /// The function, or what else is known of the frame.
    pub name: String,
    /// The frame as the latest spike had it.
    pub frame: StackFrame,
    /// The time in it and in all that it called.
    pub total_ms: f64,
    /// The time in which it was the innermost of the game's own functions.
    pub own_ms: f64,
    /// The id of the latest spike that had some of that.
    pub spike_id: Option<String>,
    /// The indexes of the calls that it made, by name.
    pub callees: BTreeMap<String, usize>,
}

impl ProjectSnapshot<'_> {
    /// Merges the spikes that `query` finds. With a `focus`, each stack begins at its outermost call of that name.
    pub fn flame_graph(&self, query: &Query, focus: Option<&str>) -> Result<FlameGraph> {
        let mut query = Query { limit: MAX_SPIKES, ..query.clone() }.with(Facet::Kind, "spike");
        let mut graph =
            FlameGraph { calls: vec![Call::default()], spikes: 0, spikes_without_stack: 0, is_cut_short: true };
        for _ in 0..MAX_PAGES {
            let page = self.list(&query, |spike: FrameDetail| spike)?;
            page.items.iter().for_each(|spike| graph.add_spike(spike, focus));
            query.cursor = page.next.as_deref().and_then(Cursor::parse);
            graph.is_cut_short = query.cursor.is_some();
            if !graph.is_cut_short || graph.spikes >= MAX_SPIKES {
                break;
            }
            query.limit = MAX_SPIKES - graph.spikes;
        }
        Ok(graph)
    }
}

impl FlameGraph {
    /// A spike's whole time is shared among its samples, since its start, which has none, was not known to be slow yet.
    fn add_spike(&mut self, spike: &FrameDetail, focus: Option<&str>) {
        let is_sound = |ms: f64| ms > 0.0 && ms < 1e12;
        let Some(Detail::Spike(frame)) = spike.detail.as_ref().filter(|_| !spike.stack.is_empty()) else {
            self.spikes_without_stack += 1;
            return;
        };
        if !is_sound(frame.frame_time_ms) {
            return;
        }
        self.spikes += 1;
        let samples = spike.samples.iter().filter(|sample| is_sound(sample.duration_ms));
        let mut shares: Vec<_> = samples.map(|sample| (&sample.stack, sample.duration_ms)).collect();
        shares.extend(shares.is_empty().then_some((&spike.stack, 1.0)));
        let sampled_ms: f64 = shares.iter().map(|(_, ms)| ms).sum();
        for (stack, ms) in shares {
            self.add_stack(stack, frame.frame_time_ms * ms / sampled_ms, focus, &spike.header.id);
        }
    }

    fn add_stack(&mut self, stack: &[StackFrame], ms: f64, focus: Option<&str>, spike_id: &str) {
        // The offsets within a system's library that has no symbols would only split one bar into slivers.
        let name_of = |frame: &StackFrame| match &frame.function {
            None if frame.is_in_system_module() => frame.module.clone(),
            _ => frame.name(),
        };
        let mut frames: Vec<_> = stack.iter().rev().map(|frame| (name_of(frame), frame)).collect();
        frames.dedup_by(|inner, outer| inner.0 == outer.0 && inner.1.function.is_none());
        let Some(first) = focus.map_or(Some(0), |focus| frames.iter().position(|(name, _)| name == focus)) else {
            return;
        };

        let (mut index, mut innermost_own) = (0, 0);
        self.calls[0].total_ms += ms;
        for (name, frame) in frames.into_iter().skip(first).take(MAX_DEPTH) {
            let Some(callee) = self.callee(index, name, frame) else { break };
            self.calls[callee].total_ms += ms;
            index = callee;
            innermost_own = if frame.is_system() { innermost_own } else { callee };
        }
        let own = &mut self.calls[innermost_own];
        own.own_ms += ms;
        own.spike_id.get_or_insert_with(|| spike_id.to_owned());
    }

    /// The index of the call of `name` by the one at `caller`, unless that is new and there is no room for it.
    fn callee(&mut self, caller: usize, name: String, frame: &StackFrame) -> Option<usize> {
        let next = self.calls.len();
        let known = self.calls[caller].callees.get(&name).copied();
        if known.is_some() || next >= MAX_CALLS {
            return known;
        }
        self.calls[caller].callees.insert(name.clone(), next);
        self.calls.push(Call { name, frame: frame.clone(), ..Call::default() });
        Some(next)
    }
}
