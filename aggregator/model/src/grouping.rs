//! What makes two stacks the same bug.
//!
//! It is the innermost few functions of the game's own code, by name. Lines, addresses and the system's frames change from
//! build to build and from host to host, and inlined calls count like others, so none of those splits a group.

use std::collections::BTreeMap;

use sha2::{Digest, Sha256};

use crate::documents::{Crash, StackFrame};

/// So many names tell two bugs apart that end in one helper. Further out, a stack only says how the game got there.
const NAMED_FRAMES: usize = 3;

/// Without names, a runtime's frames look like the game's, so it takes more to get past them.
const MAX_FRAMES: usize = 20;

/// A function that is so often on a stack that has overflowed is part of the recursion.
const RECURSIVE_CALLS: usize = 4;

/// What runs above one of these only carries out a crash that has been decided on.
const WAYS_OUT: [&str; 6] =
    ["abort", "__assert_fail", "__cxa_throw", "rust_begin_unwind", "matchspool_crash", "matchspool_note_death"];

/// The fingerprint of `crash`, or `None` if it has no stack that says more than its text.
pub fn fingerprint(crash: &Crash) -> Option<String> {
    let has_names = crash.stack.iter().any(|frame| frame.function.is_some() && !frame.is_system());
    let has_named_text = crash.reason == "panic" && crash.backtrace.as_ref().is_some_and(|text| text.contains("::"));
    if crash.stack.is_empty() || (has_named_text && !has_names) {
        return None;
    }

    let mut digest = Sha256::new();
    // A wild pointer gives either of these, depending on where it points.
    let kind = crash.reason.replace("SIGBUS", "SIGSEGV").replace(|c: char| c.is_ascii_digit(), "");
    for part in [kind].into_iter().chain(telling_frames(crash).into_iter().map(|(identity, _)| identity)) {
        digest.update(part);
        digest.update([0]);
    }
    Some(hex::encode(&digest.finalize()[..8]))
}

/// The frame that is most likely at fault.
pub fn culprit(crash: &Crash) -> Option<&StackFrame> {
    telling_frames(crash).first().map(|(_, frame)| *frame)
}

/// The innermost frame of the game's own code, or else the innermost.
pub fn innermost_own(stack: &[StackFrame]) -> Option<&StackFrame> {
    stack.iter().find(|frame| !frame.is_system()).or(stack.first())
}

/// The frames that make the fingerprint, each with what it adds to that.
fn telling_frames(crash: &Crash) -> Vec<(String, &StackFrame)> {
    // A thread that spins is found anywhere in its function, and in whatever was inlined there.
    let is_hang = crash.reason == "hang";
    let spinning = crash.stack.iter().position(|frame| !frame.inlined).filter(|_| is_hang);
    let frames = crash.stack.iter().enumerate().skip(start_of_cause(&crash.stack).max(spinning.unwrap_or(0)));
    let own = frames.filter(|(_, frame)| !frame.is_system());
    let mut own: Vec<_> = own.map(|(index, frame)| (identity(frame, Some(index) != spinning), frame)).collect();
    if own.is_empty() {
        return crash
            .stack
            .first()
            .map(|frame| (frame.function.clone().unwrap_or_default(), frame))
            .into_iter()
            .collect();
    }
    if let Some(cycle) = recursion(&own).filter(|_| crash.stack_overflow) {
        return cycle;
    }

    own.dedup_by(|later, earlier| later.0 == earlier.0);
    let mut named = own.iter().enumerate().filter(|(_, (_, frame))| frame.function.is_some());
    own.truncate(named.nth(NAMED_FRAMES - 1).map_or(MAX_FRAMES, |(index, _)| MAX_FRAMES.min(index + 1)));
    own
}

/// The index of the first frame that is neither a signal handler's nor on the way out.
fn start_of_cause(stack: &[StackFrame]) -> usize {
    let is_way_out = |frame: &StackFrame| {
        let last_part = frame.function.as_deref().filter(|_| frame.is_system() || frame.name().contains("matchspool_"));
        last_part.and_then(|function| function.rsplit("::").next()).is_some_and(|name| WAYS_OUT.contains(&name))
    };
    let interrupted = stack.iter().rposition(|frame| frame.interrupted);
    let inlined_there = |index: usize| stack.iter().take(index).rev().take_while(|frame| frame.inlined).count();
    let after_handler = interrupted.map_or(0, |index| index - inlined_there(index));
    after_handler.max(stack.iter().rposition(is_way_out).map_or(0, |index| index + 1))
}

/// The frames that come again and again, in an order that does not depend on where the stack ran out.
fn recursion<'a>(frames: &[(String, &'a StackFrame)]) -> Option<Vec<(String, &'a StackFrame)>> {
    let mut counts = BTreeMap::new();
    for (identity, frame) in frames {
        counts
            .entry(identity)
            .and_modify(|(count, last)| (*count, *last) = (*count + 1, *frame))
            .or_insert((1, *frame));
    }
    let repeated = counts.into_iter().filter(|(_, (count, _))| *count >= RECURSIVE_CALLS);
    let cycle: Vec<_> = repeated.map(|(identity, (_, frame))| (identity.clone(), frame)).collect();
    Some(cycle).filter(|cycle| !cycle.is_empty())
}

/// An offset means something only within one build of its module.
fn identity(frame: &StackFrame, has_steady_offset: bool) -> String {
    let module = frame.build_id.as_ref().unwrap_or(&frame.module);
    frame.function.clone().unwrap_or_else(|| format!("{module}+{}", if has_steady_offset { frame.offset } else { 0 }))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Frames are `module!function` or `module+offset`, after `~` if inlined or `*` if interrupted.
    fn crash(reason: &str, frames: &str) -> Crash {
        let frame = |text: &str| {
            let plain = text.trim_start_matches(['~', '*']);
            let (module, rest) = plain.split_once('!').or(plain.rsplit_once('+')).unwrap();
            StackFrame {
                module: module.into(),
                offset: rest.parse().unwrap_or(0),
                function: plain.contains('!').then(|| rest.replace('_', " ").replace("  ", "_")),
                inlined: text.starts_with('~'),
                interrupted: text.starts_with('*'),
                ..StackFrame::default()
            }
        };
        let stack = frames.split(' ').map(frame).collect();
        Crash {
            reason: reason.replace("overflow", "SIGSEGV"),
            stack_overflow: reason == "overflow",
            stack,
            ..Crash::default()
        }
    }

    fn are_one(reason: &str, one: &str, other: &str) -> bool {
        fingerprint(&crash(reason, one)).unwrap() == fingerprint(&crash(reason, other)).unwrap()
    }

    #[test]
    fn one_bug_is_one_group() {
        for (reason, one, other) in [
            ("SIGABRT", "libc.so.6+11 libc.so.6+22 g!check g!step g!main", "libc-2.17.so!raise g!check g!step g!main"),
            ("SIGSEGV", "~g!aim ~g!think g!step g!main", "g2!aim g2!think g2!step g2!worker"),
            ("SIGSEGV", "g!walk g!walk g!walk g!load g!main", "g!walk g!load g!main"),
            ("SIGSEGV", "g!on-fault libc.so.6+5 ~g!aim *g!think g!step", "g!aim g!think g!step"),
            ("panic", "g!core::panicking::panic g!<usize_as_core::SliceIndex>::index g!a g!b g!c", "g!a g!b g!c"),
            ("overflow", "g!helper g!a g!b g!a g!b g!a g!b g!a g!b", "g!b g!a g!b g!a g!b g!a g!b g!a"),
            ("hang", "~g!distance g!search g!step g!main", "g!search g!step g!main"),
            ("hang", "g+100 g+7 g+8", "g+104 g+7 g+8"),
        ] {
            assert!(are_one(reason, one, other), "{one} / {other}");
        }
    }

    #[test]
    fn two_bugs_are_two() {
        for (reason, one, other) in [
            ("SIGABRT", "libc.so.6+11 g!die g!fail g!load", "libc.so.6+11 g!die g!fail g!save"),
            ("SIGSEGV", "libc.so.6+11 g+100 g+7", "libc.so.6+11 g+200 g+7"),
            ("SIGSEGV", "g!<game::Car_as_core::Drop>::drop g!a g!b g!c", "g!a g!b g!c"),
            ("overflow", "g!a g!a g!a g!a g!a", "g!b g!b g!b g!b g!b"),
            ("hang", "libc.so.6+9 g!lock g!save", "libc.so.6+9 g!lock g!load"),
        ] {
            assert!(!are_one(reason, one, other), "{one} / {other}");
        }
        assert_ne!(fingerprint(&crash("SIGFPE", "g!a")), fingerprint(&crash("SIGSEGV", "g!a")));
        assert_eq!(culprit(&crash("SIGABRT", "libc.so.6+11 g!check g!main")).unwrap().name(), "check");
    }
}
