#![no_main]

// The fuzzer's own hook aborts at any panic, but a store catches those of redb and takes them for damage. One that
// nothing catches still ends the run.
libfuzzer_sys::fuzz_target!(init: drop(std::panic::take_hook()), |input: &[u8]| {
    matchspool_fuzz_checks::salvage::check(input);
});
