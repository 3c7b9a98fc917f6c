#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| matchspool_fuzz_checks::symbols::check(input));
