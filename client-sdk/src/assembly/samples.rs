//! Making one stack of the several at which a thread was found.

use matchspool_proto::{
    limits::MAX_STACK_SAMPLES,
    v1::{Stack, StackSample},
};

use crate::{
    lane::Sample,
    unwind::{Call, ModuleIdentity, Trace},
};

/// The stack at which the most time went. From the outermost frame in, it follows the call that has the most, so a function
/// that spreads its time over many helpers is not outweighed by one that has none.
pub(super) fn heaviest(samples: &[Sample]) -> Option<Stack> {
    let mut candidates: Vec<&Sample> = samples.iter().collect();
    for depth in 0..samples.iter().map(|sample| sample.trace.calls.len()).max()? {
        candidates = with_most_time(&candidates, |trace| function_at(trace, depth));
        candidates = with_most_time(&candidates, |trace| call_at(trace, depth).map(|call| call.offset));
    }
    candidates.first().map(|sample| sample.trace.to_wire())
}

/// The time in each function, by the way that led there, the most first. It is empty if there is only one.
pub(super) fn merged(samples: &[Sample]) -> Vec<StackSample> {
    let mut all: Vec<(&Trace, i64)> = Vec::new();
    for Sample { trace, span_us, .. } in samples {
        match all.iter_mut().find(|(other, _)| shared_depth(trace, other) == trace.calls.len().max(other.calls.len())) {
            Some((_, total_us)) => *total_us += span_us,
            None => all.push((trace, *span_us)),
        }
    }
    if all.len() < 2 {
        return Vec::new();
    }
    all.sort_by_key(|&(_, span_us)| std::cmp::Reverse(span_us));
    let to_wire =
        |(trace, span_us): (&Trace, i64)| StackSample { stack: Some(trace.to_wire()), seconds: span_us as f64 / 1e6 };
    all.into_iter().take(MAX_STACK_SAMPLES).map(to_wire).collect()
}

/// The first of `traces`, as far in as all are in the same functions. For a thread that goes round in a loop, that
/// ends at the loop, whichever of its helpers each sample found.
pub(super) fn common_part(traces: &[Trace]) -> Option<Trace> {
    let mut first = traces.first()?.clone();
    let whole = traces.iter().filter(|trace| trace.is_whole && first.is_whole);
    if let Some(depth) = whole.map(|trace| shared_depth(&first, trace)).min().filter(|&depth| depth > 0) {
        first.calls.drain(..first.calls.len() - depth);
    }
    Some(first)
}

/// Those of `samples` that have the key with the most time.
fn with_most_time<'a, K: PartialEq>(samples: &[&'a Sample], key: impl Fn(&'a Trace) -> K) -> Vec<&'a Sample> {
    let alike = |sample: &'a Sample| -> Vec<_> {
        samples.iter().copied().filter(|it| key(&it.trace) == key(&sample.trace)).collect()
    };
    let groups = samples.iter().copied().map(alike);
    groups.max_by_key(|group| group.iter().map(|sample| sample.span_us).sum::<i64>()).unwrap_or_default()
}

/// How many frames, from the outermost, are in the same functions.
fn shared_depth(one: &Trace, other: &Trace) -> usize {
    (0..one.calls.len()).take_while(|&depth| function_at(one, depth) == function_at(other, depth)).count()
}

fn call_at(trace: &Trace, depth: usize) -> Option<&Call> {
    trace.calls.iter().nth_back(depth)
}

fn function_at(trace: &Trace, depth: usize) -> Option<(Option<&ModuleIdentity>, u64)> {
    let call = call_at(trace, depth)?;
    Some((call.module.and_then(|index| trace.modules.get(usize::from(index))), call.function))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A trace through these functions, innermost first.
    fn trace(functions: &[u64]) -> Trace {
        let calls = functions.iter().map(|&function| Call { function, offset: function, ..Call::default() });
        Trace { calls: calls.collect(), is_whole: true, ..Trace::default() }
    }

    fn offsets(stack: &Stack) -> Vec<u64> {
        stack.frames.iter().map(|frame| frame.offset).collect()
    }

    #[test]
    fn time_that_is_spread_over_helpers_still_counts_for_their_caller() {
        let found = [([7, 2, 1], 2000), ([8, 2, 1], 3000), ([9, 3, 1], 2000), ([9, 3, 1], 2000)];
        let samples = found.map(|(functions, span_us)| Sample { frame: 1, span_us, trace: trace(&functions) });

        assert_eq!(offsets(&heaviest(&samples).unwrap()), [8, 2, 1]);
        let merged: Vec<_> =
            merged(&samples).iter().map(|it| (offsets(it.stack.as_ref().unwrap())[0], it.seconds)).collect();
        assert_eq!(merged, [(9, 0.004), (8, 0.003), (7, 0.002)]);
    }

    #[test]
    fn an_endless_loop_is_blamed_rather_than_what_it_calls() {
        let common = common_part(&[trace(&[9, 7, 2, 1]), trace(&[8, 2, 1]), trace(&[7, 2, 1])]).unwrap();
        assert_eq!(offsets(&common.to_wire()), [2, 1]);
    }
}
