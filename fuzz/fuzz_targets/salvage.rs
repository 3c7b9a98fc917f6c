#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| matchsalvage_fuzz_checks::spool::check(input));
