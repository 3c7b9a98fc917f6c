//! C and C++ games for Windows, for ARM64 and for an old Linux, with the libraries that `.ci/targets.sh` is given.

use std::process::Command;

use crate::{
    bindings::cpp::play_the_example,
    c_abi::{Installed, assert_everything_has_come, given_path, play_everything, succeed},
    harness::{Pipeline, eventually, platform::Platform, proxy::Proxy},
    stacks::{
        crashes::{BUGS_IN_C, assert_crashes},
        games::Game,
    },
};

#[test]
#[ignore = "needs Wine, qemu and their compilers"]
fn every_function_works_and_the_session_describes_its_host() {
    for (platform, system, processor) in [
        (Platform::Windows, "windows ", "x86_64"),
        (Platform::Arm64, "linux ", "aarch64"),
        (Platform::OldLinux, "linux ", "x86_64"),
    ] {
        let pipeline = play_everything(platform);
        let host = pipeline.items("sessions?server=c-1").remove(0)["host"].take();
        assert!(host["os"].as_str().unwrap().starts_with(system) && host["arch"] == processor, "{host}");
        assert!(host["memoryBytes"].as_u64() > Some(0), "{host}");
    }
}

#[test]
#[ignore = "needs Wine, qemu and their compilers"]
fn the_cpp_example_finds_each_platforms_package() {
    [Platform::Windows, Platform::Arm64].into_iter().for_each(play_the_example);
}

/// A static library has no symbol versions to check. It links only if the old glibc has all that it needs.
#[test]
#[ignore = "needs an old glibc"]
fn the_static_library_links_and_runs_with_the_oldest_glibc() {
    let pipeline = Pipeline::start();
    let sdk = Installed::on(Platform::OldLinux, &pipeline);
    let (library, source) = (sdk.prefix.join("lib/libmatchspool.a"), "tests/everything.c");
    let flags = [
        "-Wl,--as-needed,--whole-archive",
        library.to_str().unwrap(),
        "-Wl,--no-whole-archive,--allow-multiple-definition",
    ];
    let game = sdk.compile("cc", &flags, source, "everything");

    let loaded = succeed(Command::new(&game).env("LD_TRACE_LOADED_OBJECTS", "1").env_remove("LD_LIBRARY_PATH"));
    assert!(loaded.contains("sysroot/lib64/libc.so.6") && !loaded.contains("libmatchspool"), "{loaded}");
    succeed(&mut sdk.play(&pipeline, &game));
    assert_everything_has_come(&pipeline);
}

#[test]
#[ignore = "needs qemu, an old glibc and their compilers"]
fn crashes_hangs_and_slow_frames_have_their_lines() {
    // With that flag, return addresses are signed, as they are in the libraries of many distributions.
    let signing = ["-mbranch-protection=standard"];
    for (platform, flags) in [(Platform::Arm64, &[][..]), (Platform::Arm64, &signing), (Platform::OldLinux, &[])] {
        println!("{platform:?} {flags:?}");
        let pipeline = Pipeline::start();
        let game = Game::build_for(platform, &pipeline, "bugs.c", "1.0", flags);
        game.upload();
        // ARM64 divides by zero without a fault, and the old glibc does not notice that double free.
        let harmless = if platform == Platform::Arm64 { "divide" } else { "heap" };
        let bugs = BUGS_IN_C.into_iter().filter(|(bug, ..)| *bug != harmless);
        assert_crashes(&game, &Vec::from_iter(bugs));

        for (bug, function) in [("deadlock", "save_world"), ("spin", "search_forever")] {
            let (mut watch, hang) = game.hang(&[bug]);
            watch.signal("TERM");
            watch.finish();
            game.assert_at(&hang, bug, &[function, "run_frame", "main"]);
        }
        game.assert_at(&game.lag(), "slow", &["find_path", "run_frame"]);
    }
}

#[test]
#[ignore = "needs MinGW"]
fn the_dll_needs_none_of_its_compilers_libraries() {
    let dll = given_path("INSTALLED_SDKS").join("x86_64-pc-windows-gnu/bin/matchspool.dll");
    let headers = succeed(Command::new("x86_64-w64-mingw32-objdump").arg("-p").arg(dll));
    assert!(headers.contains("DLL Name: ntdll.dll") && !headers.contains("DLL Name: lib"), "it needs such as libgcc_s");
}

/// Plays so many maps with a module that is built from `source`, and returns what the engine says at its end.
fn change_maps(compiler: &str, source: &str, maps: usize) -> String {
    let pipeline = Pipeline::start();
    let sdk = Installed::on(Platform::Windows, &pipeline);
    let module = sdk.compile(compiler, &["-shared"], source, "module.dll");
    let mut engine = sdk.play(&pipeline, &sdk.compile("cc", &[], "tests/windows_engine.c", "engine.exe"));
    // A host name takes a thread to look it up.
    let proxy = Proxy::start(&pipeline.grpc);
    engine.env("MATCHSPOOL_ENDPOINT", proxy.url.replace("127.0.0.1", "localhost"));
    let said = succeed(engine.arg(module).arg(maps.to_string()));

    let ended = || pipeline.items("sessions?limit=1000").into_iter().filter(|session| session["endTime"].is_string());
    eventually("every session's end", || (ended().count() == maps).then_some(()));
    assert_eq!(pipeline.items("crashes").len(), 0);
    said.trim().into()
}

#[test]
#[ignore = "needs Wine and MinGW"]
fn the_dll_unloads_with_a_game_module_and_leaves_nothing_behind() {
    assert_eq!(change_maps("cc", "tests/module.c", 150), "stayed 0 times, lost 0 slots");
}

#[test]
#[ignore = "needs Wine and MinGW"]
fn a_global_that_shuts_down_while_its_module_is_unloaded_does_not_hang() {
    assert!(change_maps("c++", "tests/global_module.cpp", 3).starts_with("stayed 0 times"));
}
