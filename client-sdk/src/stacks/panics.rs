//! Noting where a panic began. By the time that it is known to be fatal, the stack has been unwound.

use std::{panic::PanicHookInfo, sync::Once};

use matchspool_proto::v1::Stack;

use super::{native, witness};
use crate::{Stacks, ring::Panic, shared::Shared};

/// The hook only takes a note, since the game may catch the panic. It does nothing once the last session has ended.
pub(super) fn install_hook() {
    static INSTALLED: Once = Once::new();
    if std::thread::panicking() {
        return;
    }
    INSTALLED.call_once(|| {
        let earlier = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            earlier(panic);
            witness::visit(|shared| note(shared, &describe_panic(panic)));
        }));
    });
}

pub(crate) fn describe_panic(panic: &PanicHookInfo<'_>) -> String {
    let place = panic.location().map(|place| format!(" at {place}")).unwrap_or_default();
    format!("{}{place}", panic.payload_as_str().unwrap_or("a panic without a message"))
}

/// The message and the stack of the panic that this thread is unwinding from, if it was noted.
pub(crate) fn own_panic(shared: &Shared) -> Option<(String, Option<Stack>)> {
    if shared.stacks == Stacks::Off { None } else { shared.ring.notes().panic_of(native::thread_id()) }
}

fn note(shared: &Shared, message: &str) {
    let panic = Panic { time_us: shared.clock.now_us(), thread_id: native::thread_id() };
    native::with_own_trace(|trace| shared.ring.notes().note_panic(&panic, message, trace));
}
