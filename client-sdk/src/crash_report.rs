//! Crashes that a game describes itself.

use matchspool_proto::{
    limits::{MAX_STACK_FRAMES, MAX_STACK_MODULES, MAX_SYMBOL_BYTES},
    v1::{Crash, Module, Stack, StackFrame},
};

use crate::value::{cut, cut_name};

const MAX_MESSAGE_BYTES: usize = 16 << 10;
const MAX_BACKTRACE_BYTES: usize = 64 << 10;

/// The flight recorder's rows can take 700 KiB of a batch, so the names in a stack must stay within this.
const MAX_STACK_BYTES: usize = 128 << 10;

/// A crash whose stack only the game knows, such as an exception in C# or an error in a script.
///
/// ```
/// # use matchspool_sdk::{CrashReport, Telemetry};
/// # let telemetry = Telemetry::disabled();
/// let report = CrashReport::new("script error").message("attempt to index a nil value");
/// telemetry.report_crash(report.call("lua", "on_spawn", "bots.lua", 12).call("lua", "think", "bots.lua", 80));
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct CrashReport {
    pub(crate) crash: Crash,
    stack_bytes: usize,
}

impl CrashReport {
    /// The `reason` is the kind of crash, such as the type of the exception. It is part of what makes a group.
    pub fn new(reason: &str) -> Self {
        let reason = if reason.is_empty() { "crash" } else { cut_name(reason) }.to_owned();
        Self { crash: Crash { reason, ..Crash::default() }, stack_bytes: 0 }
    }

    /// What went wrong. The first 16 KiB are kept.
    pub fn message(mut self, message: &str) -> Self {
        cut(message, MAX_MESSAGE_BYTES).clone_into(&mut self.crash.message);
        self
    }

    /// The stack as the language itself prints it. The first 64 KiB are kept.
    pub fn backtrace(mut self, backtrace: &str) -> Self {
        cut(backtrace, MAX_BACKTRACE_BYTES).clone_into(&mut self.crash.backtrace);
        self
    }

    /// Adds the next call of the stack, from the innermost on. What is not known is empty or 0. The first 256 are kept.
    pub fn call(mut self, module: &str, function: &str, file: &str, line: u32) -> Self {
        let Stack { modules, frames } = self.crash.stack.get_or_insert_default();
        let [function, file] = [function, file].map(|name| cut(name, MAX_SYMBOL_BYTES).to_owned());
        self.stack_bytes = self.stack_bytes.saturating_add(function.len() + file.len());
        if frames.len() < MAX_STACK_FRAMES && self.stack_bytes <= MAX_STACK_BYTES {
            let module = number_of(cut_name(module), modules);
            frames.push(StackFrame { module, function, file, line, ..StackFrame::default() });
        }
        self
    }

    /// The process is about to end. That end is then this crash, whatever it looks like and whoever reports it.
    pub fn fatal(mut self, is_fatal: bool) -> Self {
        self.crash.fatal = is_fatal;
        self
    }

    /// `stack` stands in if the report has no calls of its own.
    pub(crate) fn or_stack(mut self, stack: impl FnOnce() -> Option<Stack>) -> Self {
        self.crash.stack = self.crash.stack.or_else(stack);
        self
    }
}

/// Modules are numbered from 1, and 0 is none.
fn number_of(name: &str, modules: &mut Vec<Module>) -> u32 {
    let index = modules.iter().position(|module| module.name == name).or_else(|| {
        (!name.is_empty() && modules.len() < MAX_STACK_MODULES).then(|| {
            modules.push(Module { name: name.to_owned(), ..Module::default() });
            modules.len() - 1
        })
    });
    index.map_or(0, |index| index as u32 + 1)
}
