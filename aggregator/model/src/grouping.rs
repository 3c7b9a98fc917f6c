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

/// An engine ends every failed check through the same few helpers, which are known by a word in their names. Those of
/// the second list are common in other names too, and count only next to the abort or to such a helper.
const FATAL_WORDS: [&str; 7] = ["abort", "assert", "assertion", "fatal", "panic", "terminate", "unreachable"];
const FAILING_WORDS: [&str; 4] = ["error", "fail", "failed", "failure"];
const MAX_HELPERS: usize = 6;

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
    let identities = telling_frames(crash).into_iter().map(|(identity, _)| identity);
    for part in [kind].into_iter().chain(identities).chain(failure(crash).map(str::to_owned)) {
        digest.update(part);
        digest.update([0]);
    }
    Some(hex::encode(&digest.finalize()[..8]))
}

/// The frame that is most likely at fault.
pub fn culprit(crash: &Crash) -> Option<&StackFrame> {
    let frames = telling_frames(crash);
    // A call through a bad pointer ends in no module, and the fault is its caller's.
    let mut suspects = frames.iter().skip(count_helpers(crash, &frames)).map(|(_, frame)| *frame);
    suspects
        .find(|frame| !frame.module.is_empty() || frame.function.is_some())
        .or(frames.first().map(|(_, frame)| *frame))
}

/// What the C or C++ library said as it aborted, if that is the end of the crash's stderr.
pub fn last_words(crash: &Crash) -> Option<String> {
    let what = last_lines(crash).find_map(|line| line.trim_start().strip_prefix("what():"));
    Some(failure(crash)?.to_owned() + &what.map(|what| format!(": {}", what.trim())).unwrap_or_default())
}

/// The assertion that failed, or the type of the exception. It tells apart those that end the game at one place.
fn failure(crash: &Crash) -> Option<&str> {
    last_lines(crash).find_map(|line| {
        let exception = line.strip_prefix("terminate called after throwing an instance of ");
        exception.map(|name| name.trim_matches('\'')).or_else(|| Some(&line[line.find("Assertion `")?..]))
    })
}

/// Last first. A shell may have added one of its own.
fn last_lines(crash: &Crash) -> impl Iterator<Item = &str> {
    let tail = crash.stderr_tail.as_deref().filter(|_| crash.reason == "SIGABRT" && !crash.stack.is_empty());
    tail.unwrap_or_default().lines().rev().take(3)
}

/// How many of the innermost `frames` only carry out the crash that a check has asked for.
fn count_helpers(crash: &Crash, frames: &[(String, &StackFrame)]) -> usize {
    let has = |words: &[&str], (_, frame): &(String, &StackFrame)| {
        frame.function.as_deref().is_some_and(|function| words_of(function).any(|word| words.contains(&word.as_str())))
    };
    let fatal =
        frames.iter().take(MAX_HELPERS).rposition(|frame| has(&FATAL_WORDS, frame)).map_or(0, |index| index + 1);
    // A fault in a function that handles errors is that function's own.
    let was_asked_for = fatal > 0 || !["SIGSEGV", "SIGBUS", "SIGFPE", "hang"].contains(&crash.reason.as_str());
    let failing = frames.iter().skip(fatal).take(MAX_HELPERS).take_while(|frame| has(&FAILING_WORDS, frame));
    fatal + if was_asked_for { failing.count() } else { 0 }
}

/// The words of a function's own name, in lower case. `eng::AssertFailed` has `assert` and `failed`.
fn words_of(function: &str) -> impl Iterator<Item = String> {
    let own = function.split('<').next().and_then(|plain| plain.rsplit("::").next()).unwrap_or_default();
    let words = own.as_bytes().chunk_by(|one, next| {
        one.is_ascii_alphabetic()
            && next.is_ascii_alphabetic()
            && !(one.is_ascii_lowercase() && next.is_ascii_uppercase())
    });
    words.map(|word| String::from_utf8_lossy(word).to_ascii_lowercase())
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
    let frames = crash.stack.iter().enumerate().skip(start_of_cause(crash).max(spinning.unwrap_or(0)));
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
    if crash.stack_overflow
        && let Some(cycle) = recursion(&own)
    {
        return cycle;
    }

    own.dedup_by(|later, earlier| later.0 == earlier.0);
    // The helpers stay, in case one of them is at fault after all, and the names are counted from their caller.
    let mut named =
        own.iter().enumerate().skip(count_helpers(crash, &own)).filter(|(_, (_, frame))| frame.function.is_some());
    own.truncate(named.nth(NAMED_FRAMES - 1).map_or(MAX_FRAMES, |(index, _)| MAX_FRAMES.min(index + 1)));
    own
}

/// The index of the first frame that is neither a signal handler's nor on the way out.
fn start_of_cause(Crash { stack, reason, .. }: &Crash) -> usize {
    let is_way_out = |frame: &StackFrame| {
        let last_part = frame.function.as_deref().filter(|_| frame.is_system() || frame.name().contains("matchspool_"));
        last_part.and_then(|function| function.rsplit("::").next()).is_some_and(|name| WAYS_OUT.contains(&name))
    };
    let interrupted = stack.iter().rposition(|frame| frame.interrupted);
    let inlined_there = |index: usize| stack.iter().take(index).rev().take_while(|frame| frame.inlined).count();
    let after_handler = interrupted.map_or(0, |index| index - inlined_there(index));
    let after_throw = if reason == "SIGABRT" { end_of_terminate(stack) } else { 0 };
    after_handler.max(after_throw).max(stack.iter().rposition(is_way_out).map_or(0, |index| index + 1))
}

/// The system's C++ library seldom has symbols. Where the game has called into it, and it has gone on calling itself until
/// the abort, that is the way from a `throw` to the game's own terminate handler.
fn end_of_terminate(stack: &[StackFrame]) -> usize {
    let is_of_cpp = |frame: &StackFrame| {
        frame.function.is_none() && ["libstdc++", "libc++"].iter().any(|start| frame.module.starts_with(start))
    };
    let is_way_in = |frames: &[StackFrame]| match frames {
        [inner, outer, caller] => is_of_cpp(inner) && is_of_cpp(outer) && !caller.is_in_system_module(),
        _ => false,
    };
    stack.windows(3).rposition(is_way_in).map_or(0, |index| index + 2)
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
            (
                "panic",
                "g!core::panicking::panic g!<usize_as_core::slice::SliceIndex>::index g!a g!b g!c",
                "g!a g!b g!c",
            ),
            ("overflow", "g!helper g!a g!b g!a g!b g!a g!b g!a g!b", "g!b g!a g!b g!a g!b g!a g!b g!a"),
            ("hang", "~g!distance g!search g!step g!main", "g!search g!step g!main"),
            ("hang", "g+100 g+7 g+8", "g+104 g+7 g+8"),
            (
                "SIGSEGV",
                "g!work libstdc++.so.6+1 libc.so.6+2",
                "g!work g!execute__native__thread__routine g!start__thread",
            ),
            ("SIGABRT", "libc.so.6+1 g!flush libstdc++.so.6+1 libstdc++.so.6+2 g!load g!main", "g!load g!main"),
        ] {
            assert!(are_one(reason, one, other), "{one} / {other}");
        }
    }

    #[test]
    fn two_bugs_are_two() {
        for (reason, one, other) in [
            ("SIGABRT", "libc.so.6+11 g!die g!fail g!load", "libc.so.6+11 g!die g!fail g!save"),
            (
                "SIGABRT",
                "g!stop g!eng::Fatal g!eng::CheckFailed g!load",
                "g!stop g!eng::Fatal g!eng::CheckFailed g!save",
            ),
            ("SIGSEGV", "g!core::Physics::step g!main", "g!core::Inventory::add g!main"),
            ("SIGSEGV", "libc.so.6+11 g+100 g+7", "libc.so.6+11 g+200 g+7"),
            ("SIGSEGV", "g!<game::Car_as_core::Drop>::drop g!a g!b g!c", "g!a g!b g!c"),
            ("overflow", "g!a g!a g!a g!a g!a", "g!b g!b g!b g!b g!b"),
            ("hang", "libc.so.6+9 g!lock g!save", "libc.so.6+9 g!lock g!load"),
        ] {
            assert!(!are_one(reason, one, other), "{one} / {other}");
        }
        assert_ne!(fingerprint(&crash("SIGFPE", "g!a")), fingerprint(&crash("SIGSEGV", "g!a")));

        let asserting = |condition| {
            let stderr_tail = Some(format!("game: a.c:7: step: Assertion `{condition}' failed.\nAborted\n"));
            Crash { stderr_tail, ..crash("SIGABRT", "g!step") }
        };
        assert_ne!(fingerprint(&asserting("a > 0")), fingerprint(&asserting("b > 0")));
        assert_eq!(last_words(&asserting("a > 0")).unwrap(), "Assertion `a > 0' failed.");
    }

    #[test]
    fn the_culprit_is_the_function_that_went_wrong() {
        for (reason, frames, function) in [
            ("SIGABRT", "libc.so.6+11 g!check g!main", "check"),
            ("SIGABRT", "libc.so.6+11 g!stop g!eng::Fatal g!eng::CheckFailed g!load g!main", "load"),
            ("SIGABRT", "g!Sys__Error g!Com__Error g!load g!main", "load"),
            ("SIGSEGV", "g!onError g!main", "onError"),
            ("SIGSEGV", "+0 g!notify g!main", "notify"),
        ] {
            assert_eq!(culprit(&crash(reason, frames)).unwrap().name(), function);
        }
    }
}
