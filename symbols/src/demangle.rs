//! Symbols as people write them. As in a debugger's backtrace, a function has neither parameters nor a hash.

use std::fmt::{self, Write};

use cpp_demangle::{DemangleOptions, Symbol};

/// Templates make names of many KiB, whose start says enough.
const MAX_NAME_BYTES: usize = 512;

/// Refuses what is past the limit, which also ends the work on a name that expands without end.
#[derive(Default)]
struct Limited(String);

pub(crate) fn demangle(symbol: &[u8]) -> String {
    let (symbol, mut name) = (String::from_utf8_lossy(symbol), Limited::default());
    if let Ok(rust) = rustc_demangle::try_demangle(&symbol) {
        let _ = write!(name, "{rust:#}");
        return name.0;
    }
    // Compilers name a function's parts and copies like `step.cold`, and linkers its versions like `memcpy@GLIBC_2.14`.
    let plain = symbol.split(['.', '@']).next().unwrap_or_default();
    if let Some(cpp) = Some(plain).filter(|plain| plain.starts_with("_Z")).and_then(|plain| Symbol::new(plain).ok()) {
        let is_whole = cpp.structured_demangle(&mut name, &DemangleOptions::new().no_params().no_return_type()).is_ok();
        if is_whole || name.0.len() + size_of::<char>() >= MAX_NAME_BYTES {
            return name.0;
        }
    }
    shortened(plain)
}

pub(crate) fn shortened(name: &str) -> String {
    name[..name.floor_char_boundary(MAX_NAME_BYTES)].to_owned()
}

impl Write for Limited {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let fitting = &text[..text.floor_char_boundary(MAX_NAME_BYTES - self.0.len())];
        self.0.push_str(fitting);
        if fitting.len() == text.len() { Ok(()) } else { Err(fmt::Error) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_the_same_from_build_to_build() {
        for (symbol, name) in [
            ("_ZN4game7Physics4stepEf", "game::Physics::step"),
            ("_ZN4game7Physics4stepEf.cold", "game::Physics::step"),
            ("_Z5clampIiET_S0_", "clamp<int>"),
            ("_ZN4game4step17h0123456789abcdefE.llvm.123", "game::step"),
            ("_RNvCs1234_4game4step", "game::step"),
            ("G_RunFrame.isra.0", "G_RunFrame"),
            ("memcpy@GLIBC_2.14", "memcpy"),
            ("f", "f"),
            ("_Z!", "_Z!"),
        ] {
            assert_eq!(demangle(symbol.as_bytes()), name);
        }
        assert_eq!(demangle(format!("_Z900{}v", "x".repeat(900)).as_bytes()), "x".repeat(MAX_NAME_BYTES));
    }
}
